//! Makes indexed vertices of a mesh's faces, in which each corner has values of its own.

use glam::Vec3;
use hitchless_core::{Attribute, LoadContext, MeshData, Result, Topology};
use ufbx::SceneRoot;

use super::{STRETCH, vec3};
use crate::picture::texels::to_light;

/// How many vertices at one point a corner is compared with. More are rare, and only cost memory.
const MOST_COMPARED: usize = 16;
const NONE: u32 = u32::MAX;
const NANOS_PER_CORNER_OF_A_FACE: u64 = 2000;

/// The faces of one material and one topology.
#[derive(Clone, Copy)]
pub(super) struct Faces {
    pub(super) mesh: usize,
    pub(super) part: usize,
    pub(super) topology: Topology,
    /// The texture coordinates whose stored tangents are wanted.
    pub(super) tangent_set: Option<u8>,
}

impl Faces {
    fn corners(self, scene: &SceneRoot) -> usize {
        let part = &scene.meshes[self.mesh].material_parts[self.part];
        match self.topology {
            Topology::Points => part.num_point_faces,
            Topology::Lines => 2 * part.num_line_faces,
            _ => 3 * part.num_triangles,
        }
    }

    fn face(self, scene: &SceneRoot, index: usize) -> Option<ufbx::Face> {
        let mesh = &scene.meshes[self.mesh];
        Some(mesh.faces[*mesh.material_parts[self.part].face_indices.get(index)? as usize])
    }

    fn attributes(self, mesh: &ufbx::Mesh) -> Vec<Attribute> {
        let mut all = vec![Attribute::Position];
        if self.topology == Topology::Triangles && mesh.vertex_normal.exists {
            all.push(Attribute::Normal);
            let set = self.tangent_set.and_then(|set| mesh.uv_sets.get(usize::from(set)));
            if set.is_some_and(|set| set.vertex_tangent.exists && set.vertex_bitangent.exists) {
                all.push(Attribute::Tangent);
            }
        }
        let uvs = (0..=u8::MAX).zip(&mesh.uv_sets).filter(|(_, set)| set.vertex_uv.exists);
        all.extend(uvs.map(|(index, _)| Attribute::TexCoord(index)));
        let colours =
            (0..=u8::MAX).zip(&mesh.color_sets).filter(|(_, set)| set.vertex_color.exists);
        all.extend(colours.map(|(index, _)| Attribute::Color(index)));
        all
    }

    fn value(
        self,
        mesh: &ufbx::Mesh,
        attribute: &Attribute,
        face: ufbx::Face,
        corner: usize,
    ) -> [f32; 4] {
        let wide = |[x, y, z]: [f32; 3], w: f32| [x, y, z, w];
        match *attribute {
            Attribute::Normal if mesh.vertex_normal.indices[corner] == NONE => {
                let normal = ufbx::get_weighted_face_normal(&mesh.vertex_position, face);
                wide(Vec3::from(vec3(normal)).normalize_or(Vec3::Z).into(), 0.0)
            }
            Attribute::Normal => wide(vec3(mesh.vertex_normal[corner]), 0.0),
            Attribute::Tangent => {
                let set = &mesh.uv_sets[usize::from(self.tangent_set.unwrap_or(0))];
                let [normal, tangent, bitangent] =
                    [&mesh.vertex_normal, &set.vertex_tangent, &set.vertex_bitangent]
                        .map(|values| Vec3::from(vec3(values[corner])));
                wide(tangent.into(), normal.cross(tangent).dot(bitangent).signum())
            }
            Attribute::TexCoord(set) => {
                let all = &mesh.uv_sets[usize::from(set)].vertex_uv;
                let uv = all.values.get(all.indices[corner] as usize).copied().unwrap_or_default();
                [uv.x as f32, (1.0 - uv.y) as f32, 0.0, 0.0]
            }
            // Painting programs write them as the screen shows them.
            Attribute::Color(set) => {
                let all = &mesh.color_sets[usize::from(set)].vertex_color;
                all.values.get(all.indices[corner] as usize).map_or([1.0; 4], |colour| {
                    wide(
                        [colour.x, colour.y, colour.z].map(|it| to_light(it as f32)),
                        colour.w as f32,
                    )
                })
            }
            _ => wide(vec3(mesh.vertex_position[corner]), 0.0),
        }
    }
}

/// Joins the corners that agree in all values.
pub(super) struct Welder {
    /// For each point of the mesh, its latest vertex. All are `NONE` between two calls of `weld`.
    latest: Vec<u32>,
    /// For each vertex, the one before it at the same point.
    earlier: Vec<u32>,
    /// For each vertex, its point.
    pub(super) points: Vec<u32>,
    data: MeshData,
    corner_values: Vec<[f32; 4]>,
}

impl Welder {
    pub(super) async fn new(ctx: &LoadContext, points: usize) -> Result<Self> {
        let mut latest = ctx.vec_with_capacity(points as u64).await?;
        latest.resize(points, NONE);
        let (earlier, points, corner_values) = Default::default();
        Ok(Self { latest, earlier, points, data: MeshData::default(), corner_values })
    }

    /// `None` if there are no such faces.
    pub(super) async fn weld(
        &mut self,
        ctx: &LoadContext,
        scene: &SceneRoot,
        faces: Faces,
    ) -> Result<Option<MeshData>> {
        let corners = faces.corners(scene) as u64;
        if corners == 0 {
            return Ok(None);
        }
        ctx.limits().check_elements("indices", corners)?;
        // Room for a vertex at every corner. Pages that stay untouched cost nothing.
        let attributes = faces.attributes(&scene.meshes[faces.mesh]);
        for attribute in attributes {
            let values = ctx.vec_with_capacity(corners * attribute.components() as u64).await?;
            self.data.attributes.push((attribute, values));
        }
        self.earlier = ctx.vec_with_capacity(corners).await?;
        self.points = ctx.vec_with_capacity(corners).await?;
        let mut indices = ctx.vec_with_capacity(corners).await?;

        let (mut of_face, mut unchecked) = (Vec::new(), 0);
        for index in 0.. {
            let Some(face) = faces.face(scene, index) else { break };
            of_face.clear();
            match (faces.topology, face.num_indices) {
                (Topology::Points, 1) | (Topology::Lines, 2) | (Topology::Triangles, 3) => {
                    of_face.extend(face.index_begin..face.index_begin + face.num_indices);
                }
                (Topology::Triangles, count @ 4..) => {
                    if count as usize > STRETCH {
                        let nanos = NANOS_PER_CORNER_OF_A_FACE * u64::from(count);
                        ctx.indivisible(std::time::Duration::from_nanos(nanos)).await;
                    }
                    let triangles =
                        ufbx::triangulate_face_vec(&mut of_face, &scene.meshes[faces.mesh], face);
                    of_face.truncate(3 * triangles as usize);
                }
                _ => {}
            }
            for &corner in &of_face {
                indices.push(self.vertex(faces, &scene.meshes[faces.mesh], face, corner as usize));
            }
            unchecked += 1 + of_face.len();
            if unchecked >= 4 * STRETCH {
                unchecked = 0;
                ctx.checkpoint().await;
            }
        }
        for &point in &self.points {
            self.latest[point as usize] = NONE;
        }
        let mut data = std::mem::take(&mut self.data).with_indices(indices);
        data.attributes.iter_mut().for_each(|(_, values)| values.shrink_to_fit());
        data.topology = faces.topology;
        Ok(Some(data))
    }

    fn vertex(&mut self, faces: Faces, mesh: &ufbx::Mesh, face: ufbx::Face, corner: usize) -> u32 {
        let (point, attributes) = (mesh.vertex_indices[corner], &mut self.data.attributes);
        self.corner_values.clear();
        self.corner_values
            .extend(attributes.iter().map(|(it, _)| faces.value(mesh, it, face, corner)));
        let is_equal = |&vertex: &u32| {
            attributes.iter().zip(&self.corner_values).all(|((attribute, all), value)| {
                let width = attribute.components();
                all[vertex as usize * width..][..width] == value[..width]
            })
        };
        let some = |vertex: u32| (vertex != NONE).then_some(vertex);
        let latest = &mut self.latest[point as usize];
        let at_point = std::iter::successors(some(*latest), |&it| some(self.earlier[it as usize]));
        if let Some(equal) = at_point.take(MOST_COMPARED).find(is_equal) {
            return equal;
        }
        for ((attribute, all), value) in attributes.iter_mut().zip(&self.corner_values) {
            all.extend_from_slice(&value[..attribute.components()]);
        }
        self.earlier.push(std::mem::replace(latest, self.points.len() as u32));
        self.points.push(point);
        *latest
    }
}
