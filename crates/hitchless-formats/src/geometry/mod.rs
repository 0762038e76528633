//! Reshapes geometry and fills in what it lacks, in steps short enough for a frame.

mod needs;
mod normals;
mod tangents;

use std::ops::Range;

use hitchless_core::{Error, LoadContext, MeshData, Result, Topology};

pub(crate) use needs::Needs;

use crate::model::MorphTarget;

/// Triangles or vertices between checkpoints.
const STRETCH: usize = 2048;

fn stretches(count: usize, each: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(each).map(move |first| first..count.min(first + each))
}

/// A mesh whose indices are in range, with the morph targets that must follow its vertices.
pub(crate) struct Geometry<'a> {
    ctx: &'a LoadContext,
    pub(crate) mesh: MeshData,
    pub(crate) targets: Vec<MorphTarget>,
}

impl<'a> Geometry<'a> {
    pub(crate) async fn new(
        ctx: &'a LoadContext,
        mesh: MeshData,
        targets: Vec<MorphTarget>,
    ) -> Result<Self> {
        let vertices = mesh.positions().len();
        for indices in mesh.indices.as_deref().unwrap_or_default().chunks(64 * STRETCH) {
            if let Some(index) = indices.iter().copied().max().filter(|&i| i as usize >= vertices) {
                let cause = format!("an index is {index}, and there are only {vertices} vertices");
                return Err(Error::malformed(cause));
            }
            ctx.checkpoint().await;
        }
        Ok(Self { ctx, mesh, targets })
    }

    /// How many vertices are drawn, counting each use.
    pub(crate) fn corners(&self) -> usize {
        self.mesh.indices.as_ref().map_or(self.mesh.positions().len(), Vec::len)
    }

    /// The vertex at a corner.
    fn vertex(&self, corner: usize) -> u32 {
        self.mesh.indices.as_ref().map_or(corner as u32, |indices| indices[corner])
    }

    /// Gives the mesh `count` new corners, each a copy of the old corner that `source` names.
    async fn reindex(
        &mut self,
        to: Topology,
        count: usize,
        source: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let mut indices = self.ctx.vec_with_capacity(count as u64).await?;
        for corners in stretches(count, 16 * STRETCH) {
            indices.extend(corners.map(|corner| self.vertex(source(corner))));
            self.ctx.checkpoint().await;
        }
        (self.mesh.topology, self.mesh.indices) = (to, Some(indices));
        Ok(())
    }

    /// Takes the corners for a line loop, and makes them a strip.
    pub(crate) async fn close_loop(&mut self) -> Result<()> {
        let corners = self.corners();
        self.reindex(Topology::LineStrip, corners + corners.min(1), |corner| corner % corners).await
    }

    /// Takes the corners for a triangle fan, and makes them a list.
    pub(crate) async fn unfold_fan(&mut self) -> Result<()> {
        let count = 3 * self.corners().saturating_sub(2);
        self.reindex(Topology::Triangles, count, |c| [c / 3 + 1, c / 3 + 2, 0][c % 3]).await
    }

    /// Makes a triangle strip a list, in which every triangle faces the same way.
    async fn unfold_strip(&mut self) -> Result<()> {
        if self.mesh.topology != Topology::TriangleStrip {
            return Ok(());
        }
        let count = 3 * self.corners().saturating_sub(2);
        let source = |c: usize| c / 3 + [[0, 1, 2], [0, 2, 1]][c / 3 % 2][c % 3];
        self.reindex(Topology::Triangles, count, source).await
    }

    /// Makes a copy of each vertex in `sources`, after the present vertices or in place of them.
    async fn copy_vertices(&mut self, sources: &[u32], keep_present: bool) -> Result<()> {
        let mut lists = vec![&mut self.mesh.attributes];
        lists.extend(self.targets.iter_mut().map(|target| &mut target.offsets));
        for list in lists {
            for (attribute, values) in list {
                let (width, kept) =
                    (attribute.components(), if keep_present { values.len() } else { 0 });
                let len = kept as u64 + sources.len() as u64 * width as u64;
                let mut copied = self.ctx.vec_with_capacity(len).await?;
                for present in values[..kept].chunks(32 * STRETCH) {
                    copied.extend_from_slice(present);
                    self.ctx.checkpoint().await;
                }
                for sources in sources.chunks(4 * STRETCH) {
                    for &source in sources {
                        copied.extend_from_slice(&values[source as usize * width..][..width]);
                    }
                    self.ctx.checkpoint().await;
                }
                *values = copied;
            }
        }
        Ok(())
    }
}
