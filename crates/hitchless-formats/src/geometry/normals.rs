//! Flat normals, which glTF prescribes for a mesh that has none.

use glam::Vec3;
use hitchless_core::{Attribute, LoadContext, Result};

use super::{Geometry, STRETCH, stretches};

impl Geometry<'_> {
    /// Gives each triangle three vertices of its own, with its normal. Each morph target gets
    /// the change in that normal. Stored tangents are dropped, as the specification says.
    pub(crate) async fn make_flat_normals(&mut self) -> Result<()> {
        let stale = |(attribute, _): &(Attribute, _)| {
            matches!(attribute, Attribute::Normal | Attribute::Tangent)
        };
        self.mesh.attributes.retain(|entry| !stale(entry));
        self.targets.iter_mut().for_each(|target| target.offsets.retain(|entry| !stale(entry)));
        self.unfold_strip().await?;
        if let Some(indices) = self.mesh.indices.take() {
            self.copy_vertices(&indices, false).await?;
        }

        let positions = self.mesh.positions();
        let at_rest = |first: usize| normal(|corner| positions[first + corner].into());
        for target in &mut self.targets {
            let moved =
                target.offsets.iter().find(|(attribute, _)| *attribute == Attribute::Position);
            let Some(offsets) = moved.map(|(_, values)| values.as_chunks::<3>().0) else {
                continue;
            };
            let change = |first: usize| {
                normal(|c| Vec3::from(positions[first + c]) + Vec3::from(offsets[first + c]))
                    - at_rest(first)
            };
            let changes = for_each_triangle(self.ctx, positions.len(), change).await?;
            target.offsets.push((Attribute::Normal, changes));
        }
        let normals = for_each_triangle(self.ctx, positions.len(), at_rest).await?;
        self.mesh.attributes.push((Attribute::Normal, normals));
        Ok(())
    }
}

fn normal(corner: impl Fn(usize) -> Vec3) -> Vec3 {
    (corner(1) - corner(0)).cross(corner(2) - corner(0)).normalize_or(Vec3::Z)
}

/// The value of each triangle, given its first vertex, on all three of its vertices.
async fn for_each_triangle(
    ctx: &LoadContext,
    vertices: usize,
    value: impl Fn(usize) -> Vec3,
) -> Result<Vec<f32>> {
    let mut values: Vec<[f32; 3]> = ctx.vec_with_capacity(vertices as u64).await?;
    for triangles in stretches(vertices / 3, STRETCH) {
        triangles.for_each(|triangle| values.extend([value(3 * triangle).to_array(); 3]));
        ctx.checkpoint().await;
    }
    values.resize(vertices, [0.0, 0.0, 1.0]);
    Ok(values.into_flattened())
}
