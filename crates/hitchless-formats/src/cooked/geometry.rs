//! The vertices and indices of a cooked model, ready to copy, and their levels of detail.
//!
//! A primitive with one level has it in the model's own form. Of one with more, the last is in the form of
//! the coarsest geometry, and each other is in the form of its number. At a level past its last, a model
//! has a primitive's last.

use std::collections::BTreeMap;

use hitchless_core::__private::{
    COARSEST_GEOMETRY, CookedFile, FormReader, GEOMETRY_LEVEL, Level, PackedMesh,
};
use hitchless_core::{Attribute, IndexFormat, LoadContext, Mesh, MeshSettings, Result, Topology};

use super::codec::damaged;
use crate::geometry::{Geometry, Needs};
use crate::model::{Material, MorphTarget};
use crate::{__stored_struct as stored_struct, Value};

/// The most levels that a model may have.
const MOST_LEVELS: usize = 16;

/// A coarser level of a primitive, as the cooker makes it.
pub struct Simplified {
    /// In the layout of the primitive.
    pub vertices: Vec<u8>,
    /// Of the same width as the primitive's.
    pub indices: Vec<u8>,
    /// How many of them there are, since they are padded to a multiple of 4 bytes.
    pub index_count: u32,
}

/// A model's levels of detail, from level 1 on.
#[derive(Default)]
pub struct Simplifications {
    /// How far each level strays from level 0, in metres of the model's space. They rise.
    pub errors: Vec<f32>,
    /// By the index of a mesh and of a primitive in it.
    pub primitives: BTreeMap<(usize, usize), Vec<Simplified>>,
}

/// The sizes of one level of a primitive.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub(super) vertex_bytes: u64,
    pub(super) indices: Option<(IndexFormat, u32)>,
}

/// A primitive without its vertices and indices.
#[derive(Debug)]
pub(super) struct Outline {
    pub(super) topology: Topology,
    pub(super) attributes: Vec<Attribute>,
    /// Finest first.
    pub(super) levels: Vec<Sizes>,
    pub(super) bounds: [[f32; 3]; 2],
    pub(super) uv_span: f32,
    pub(super) material: Option<usize>,
    pub(super) variants: BTreeMap<usize, usize>,
    pub(super) stored_vertices: u32,
    pub(super) stored_indices: u32,
    pub(super) extensions: Value,
    pub(super) extras: Value,
}

stored_struct!(Sizes { vertex_bytes, indices });
stored_struct!(Outline {
    topology,
    attributes,
    levels,
    bounds,
    uv_span,
    material,
    variants,
    stored_vertices,
    stored_indices,
    extensions,
    extras
});

/// The primitives of a model that have several levels.
#[derive(Debug, Default)]
pub(crate) struct Outlines {
    /// Each with the index of its mesh, and its own in that.
    pub(super) primitives: Vec<((usize, usize), Outline)>,
    pub(super) errors: Vec<f32>,
}

/// The label of the form that holds this level of a primitive that has `count` of them.
pub(super) fn label_of(level: usize, count: usize) -> String {
    if level + 1 == count { COARSEST_GEOMETRY.into() } else { format!("{GEOMETRY_LEVEL}{level}") }
}

fn index_bytes((format, count): (IndexFormat, u32)) -> u64 {
    (u64::from(count) * if format == IndexFormat::U16 { 2 } else { 4 }).next_multiple_of(4)
}

impl Outline {
    pub(super) fn is_sound(&self, materials: &[Material], variants: usize, levels: usize) -> bool {
        let mut used = self.material.iter().chain(self.variants.values());
        (1..=levels).contains(&self.levels.len())
            && self.variants.keys().all(|&variant| variant < variants)
            && used.all(|&index| index < materials.len())
    }

    /// About what a level takes on the GPU.
    fn gpu_bytes(&self, level: usize, settings: &MeshSettings) -> u64 {
        let stride = |all: &[Attribute]| -> u64 {
            let size = |it: &Attribute| {
                if matches!(it, Attribute::Joints(_)) { 8 } else { 4 * it.components() }
            };
            all.iter().map(size).sum::<usize>() as u64
        };
        let Sizes { vertex_bytes, indices } = self.levels[level];
        let vertices =
            vertex_bytes.checked_div(stride(&self.attributes)).unwrap_or(0).min(u32::MAX.into());
        let widened = indices.map(|(own, count)| (settings.index_format.unwrap_or(own), count));
        vertices * stride(settings.attributes.as_ref().unwrap_or(&self.attributes))
            + widened.map_or(0, index_bytes)
    }

    /// Reads one of its levels, which is next in `reader`, and queues the uploads.
    pub(super) async fn read(
        &self,
        ctx: &LoadContext,
        (reader, level): (&mut FormReader<'_>, usize),
        targets: Vec<MorphTarget>,
        materials: &[Material],
        settings: &MeshSettings,
    ) -> Result<(Mesh, Vec<MorphTarget>)> {
        let Sizes { vertex_bytes, indices: sizes } = self.levels[level];
        let (vertices, mut indices) = (reader.read(vertex_bytes).await?, None);
        if let Some((format, count)) = sizes {
            indices = Some((format, count, reader.read(index_bytes((format, count))).await?));
        }
        let Self { topology, bounds, uv_span, .. } = *self;
        let attributes = self.attributes.clone();
        let packed = PackedMesh { topology, attributes, vertices, indices, bounds, uv_span };
        let count = packed.checked_count()?;
        let mut offsets = targets.iter().flat_map(|target| &target.offsets);
        if offsets.any(|(attribute, values)| values.len() != count * attribute.components()) {
            return Err(damaged());
        } else if packed.fits(settings) {
            return Ok((packed.upload(ctx, settings.usage).await?, targets));
        }
        let mut geometry = Geometry::new(ctx, packed.unpack(ctx).await?, targets).await?;
        if matches!(geometry.mesh.topology, Topology::Triangles | Topology::TriangleStrip) {
            let of = |index: Option<usize>| Needs::of(index.map(|index| &materials[index]));
            let variants = self.variants.values();
            let needs =
                variants.fold(of(self.material), |needs, &index| needs.and(of(Some(index))));
            Box::pin(needs.meet(&mut geometry, settings)).await?;
        }
        let mut mesh = ctx.upload_mesh(geometry.mesh, settings).await?;
        (mesh.bounds, mesh.uv_span) = (bounds, uv_span);
        Ok((mesh, geometry.targets))
    }
}

impl Outlines {
    /// The level of the model that this load is to make.
    pub(super) fn choose_level(&self, ctx: &LoadContext, settings: &MeshSettings) -> Result<usize> {
        if self.errors.len() >= MOST_LEVELS
            || !self.errors.is_sorted_by(|one, next| one < next)
            || self.errors.iter().any(|it| !(it.is_finite() && *it > 0.0))
        {
            return Err(damaged());
        }
        let Some(first) = self.errors.first().filter(|_| settings.allow_streaming()) else {
            return Ok(0);
        };
        // A level is enough while it strays by less than a pixel.
        let errors = std::iter::once(first / 2.0).chain(self.errors.iter().copied());
        let level = |(level, error): (usize, f32)| {
            let finer = self.primitives.iter().filter(|(_, it)| level + 1 < it.levels.len());
            let bytes = finer.map(|(_, outline)| outline.gpu_bytes(level, settings)).sum();
            Level { bytes, pixels: 1.0 / error }
        };
        Ok(ctx.choose_level(&errors.enumerate().map(level).collect::<Vec<_>>()))
    }

    /// The meshes that a level of the model has in a form of its own, by their place in
    /// [`primitives`](Self::primitives). Those of level 0 and of the coarsest level are all there are.
    pub(super) async fn read_level(
        &self,
        ctx: &LoadContext,
        (file, level): (&dyn CookedFile, usize),
        materials: &[Material],
        settings: &MeshSettings,
    ) -> Result<Vec<(usize, Mesh)>> {
        let (mut meshes, is_coarsest) = (Vec::new(), level == self.errors.len());
        if self.primitives.is_empty() {
            return Ok(meshes);
        }
        let mut reader =
            FormReader::open(ctx, file, &label_of(level, self.errors.len() + 1)).await?;
        reader.want(0..reader.size());
        for (place, (_, outline)) in self.primitives.iter().enumerate() {
            let last = outline.levels.len() - 1;
            if is_coarsest || level < last {
                let from = (&mut reader, level.min(last));
                meshes.push((
                    place,
                    outline.read(ctx, from, Vec::new(), materials, settings).await?.0,
                ));
            }
        }
        Ok(meshes)
    }
}
