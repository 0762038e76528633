//! Tangents by the rules of MikkTSpace, which normal maps for glTF are baked against.
//!
//! The reference algorithm is one step that cannot be cut or cancelled, and takes 0.4 s for 90,000
//! triangles. This follows its rules for triangles: vertices with equal position, normal and
//! texture coordinates are one; a vertex's tangent is the mean of its triangles', projected onto
//! its tangent plane and weighted by the angle at the corner; mirrored triangles are kept apart.
//! It differs where two fans of one handedness touch only in a vertex: those share a tangent here.

use std::hash::{BuildHasher, RandomState};

use glam::{Vec2, Vec3};
use hitchless_core::{Attribute, LoadContext, Result};

use super::{Geometry, STRETCH, stretches};

const NONE: u32 = u32::MAX;

struct Vertices<'a> {
    positions: &'a [[f32; 3]],
    normals: &'a [[f32; 3]],
    uvs: &'a [[f32; 2]],
}

impl Vertices<'_> {
    fn identity(&self, vertex: usize) -> [u32; 8] {
        let ([x, y, z], [a, b, c]) = (self.positions[vertex], self.normals[vertex]);
        let [u, v] = self.uvs[vertex];
        // Adding zero makes -0 equal to 0.
        [x, y, z, a, b, c, u, v].map(|value| (value + 0.0).to_bits())
    }

    /// For each vertex, the first that is equal to it.
    async fn weld(&self, ctx: &LoadContext) -> Vec<u32> {
        let count = self.positions.len();
        let mut table = vec![0_u32; (2 * count).next_power_of_two()];
        let (hasher, mut firsts) = (RandomState::new(), Vec::with_capacity(count));
        for vertices in stretches(count, STRETCH / 4) {
            for vertex in vertices {
                let identity = self.identity(vertex);
                let mut slot = hasher.hash_one(identity) as usize % table.len();
                // Slots hold a vertex plus one, so that zero is an empty one.
                while table[slot] != 0 && self.identity(table[slot] as usize - 1) != identity {
                    slot = (slot + 1) % table.len();
                }
                if table[slot] == 0 {
                    table[slot] = vertex as u32 + 1;
                }
                firsts.push(table[slot] - 1);
            }
            ctx.checkpoint().await;
        }
        firsts
    }

    /// The direction in which u grows, and the side: 1 if the texture is not mirrored. `None` for
    /// a triangle with no area.
    fn direction(&self, triangle: [usize; 3]) -> Option<(Vec3, usize)> {
        let [p0, p1, p2] = triangle.map(|vertex| Vec3::from(self.positions[vertex]));
        let [t0, t1, t2] = triangle.map(|vertex| Vec2::from(self.uvs[vertex]));
        let area = (t1 - t0).perp_dot(t2 - t0);
        if area == 0.0 || p0 == p1 || p1 == p2 || p2 == p0 {
            return None;
        }
        let along = ((p1 - p0) * (t2.y - t0.y) - (p2 - p0) * (t1.y - t0.y)).try_normalize()?;
        Some((along * area.signum(), usize::from(area > 0.0)))
    }

    /// What a triangle adds to the tangent at one of its corners.
    fn contribution(&self, triangle: [usize; 3], corner: usize, direction: Vec3) -> Vec3 {
        let normal = Vec3::from(self.normals[triangle[corner]]);
        let flatten = |v: Vec3| (v - normal * normal.dot(v)).normalize_or_zero();
        let position = |step: usize| Vec3::from(self.positions[triangle[(corner + step) % 3]]);
        let [next, previous] = [1, 2].map(|step| flatten(position(step) - position(0)));
        flatten(direction) * next.dot(previous).clamp(-1.0, 1.0).acos()
    }
}

impl Geometry<'_> {
    /// Adds tangents to a surface that has normals and the texture coordinates `uv`. A vertex on
    /// the line where the texture is mirrored becomes two.
    pub(crate) async fn make_tangents(&mut self, uv: &Attribute) -> Result<()> {
        self.unfold_strip().await?;
        let ctx = self.ctx;
        let (count, triangles) = (self.mesh.positions().len(), self.corners() / 3);
        ctx.reserve(80 * count as u64 + triangles as u64).await?;
        let mut indices = self.mesh.indices.take();
        let vertices = Vertices {
            positions: self.mesh.positions(),
            normals: self.mesh.get(&Attribute::Normal).unwrap_or_default().as_chunks().0,
            uvs: self.mesh.get(uv).unwrap_or_default().as_chunks().0,
        };
        let firsts = vertices.weld(ctx).await;

        // For each welded vertex a sum on either side. For each vertex the side that reached it
        // first, plus one, and its copy for the other.
        let mut sums = vec![[[0.0_f32; 3]; 2]; count];
        let (mut sides, mut twins) = (vec![0_u8; count], vec![0_u32; count]);
        let mut copied: Vec<u32> = Vec::new();
        for stretch in stretches(triangles, STRETCH / 2) {
            for first in stretch.map(|triangle| 3 * triangle) {
                let vertex =
                    |c: usize| indices.as_ref().map_or(first + c, |i| i[first + c] as usize);
                let triangle = [0, 1, 2].map(vertex);
                let Some((direction, side)) = vertices.direction(triangle) else { continue };
                for (corner, vertex) in triangle.into_iter().enumerate() {
                    let sum = &mut sums[firsts[vertex] as usize][side];
                    *sum = (Vec3::from(*sum) + vertices.contribution(triangle, corner, direction))
                        .into();
                    if sides[vertex] == 0 {
                        sides[vertex] = side as u8 + 1;
                    } else if let Some(indices) = &mut indices
                        && usize::from(sides[vertex]) != side + 1
                    {
                        if twins[vertex] == 0 {
                            twins[vertex] = u32::try_from(count + copied.len()).unwrap_or(NONE);
                            copied.push(vertex as u32);
                        }
                        indices[first + corner] = twins[vertex];
                    }
                }
            }
            ctx.checkpoint().await;
        }

        let mut tangents = Vec::with_capacity(count + copied.len());
        for stretch in stretches(count + copied.len(), 2 * STRETCH) {
            tangents.extend(stretch.map(|index| {
                let vertex = index.checked_sub(count).map_or(index, |copy| copied[copy] as usize);
                let sums = sums[firsts[vertex] as usize];
                let side = match sides[vertex] {
                    0 => usize::from(sums[1] != [0.0; 3]),
                    own => usize::from(own - 1) ^ usize::from(index >= count),
                };
                let normal = Vec3::from(vertices.normals[vertex]).normalize_or(Vec3::Z);
                let tangent = Vec3::from(sums[side]).try_normalize();
                // In glTF v grows downward while the bitangent points up, so the sign is flipped.
                let handedness = if side == 1 { -1.0 } else { 1.0 };
                tangent
                    .unwrap_or_else(|| normal.any_orthonormal_vector())
                    .extend(handedness)
                    .to_array()
            }));
            ctx.checkpoint().await;
        }
        self.mesh.indices = indices;
        if !copied.is_empty() {
            self.copy_vertices(&copied, true).await?;
        }
        self.mesh.attributes.push((Attribute::Tangent, tangents.into_flattened()));
        Ok(())
    }
}
