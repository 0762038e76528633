//! A mesh that was packed before the load, as by the cooker.

use super::context::LoadContext;
use super::mesh::{STRETCH, streams};
use crate::base::bytes::Bytes;
use crate::base::error::{Error, Result};
use crate::gpu::mesh::{IndexFormat, Indices, Mesh, MeshSettings, VertexFormat};
use crate::gpu::mesh_data::{Attribute, MeshData, Topology};
use crate::gpu::shape::Usage;

/// Geometry in the form that the default [`MeshSettings`] give. Its numbers are little-endian.
pub struct PackedMesh {
    /// How the vertices join up.
    pub topology: Topology,
    /// What each vertex has, in order.
    pub attributes: Vec<Attribute>,
    /// The vertices, interleaved.
    pub vertices: Bytes,
    /// The width and number of the indices, and those, padded to a multiple of 4 bytes.
    pub indices: Option<(IndexFormat, u32, Bytes)>,
    /// See [`Mesh::bounds`].
    pub bounds: [[f32; 3]; 2],
    /// See [`Mesh::uv_span`].
    pub uv_span: f32,
}

fn index_bytes(format: IndexFormat) -> usize {
    if format == IndexFormat::U16 { 2 } else { 4 }
}

/// Appends the indices that `bytes` hold.
fn widen(format: IndexFormat, bytes: &[u8], indices: &mut Vec<u32>) {
    match format {
        IndexFormat::U16 => {
            indices.extend(bytes.as_chunks().0.iter().map(|&it| u32::from(u16::from_le_bytes(it))));
        }
        IndexFormat::U32 => {
            indices.extend(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)))
        }
    }
}

impl PackedMesh {
    /// Whether it can be uploaded as it is.
    pub fn fits(&self, settings: &MeshSettings) -> bool {
        let index_format = self.indices.as_ref().map(|(format, ..)| *format);
        settings.upload
            && settings.interleaved
            && !settings.keep_data
            && settings.attributes.as_ref().is_none_or(|wanted| *wanted == self.attributes)
            && settings.index_format.is_none_or(|wanted| Some(wanted) == index_format)
    }

    /// Queues the uploads of a mesh that [fits](Self::fits).
    pub async fn upload(self, ctx: &LoadContext, usage: Usage) -> Result<Mesh> {
        let count = self.checked_count()?;
        let mut indices = None;
        if let Some((format, index_count, bytes)) = self.indices {
            let mut wide = Vec::new();
            for stretch in bytes[..index_count as usize * index_bytes(format)].chunks(32 * STRETCH)
            {
                wide.clear();
                widen(format, stretch, &mut wide);
                if wide.iter().copied().fold(0, u32::max) as usize >= count {
                    return Err(Error::malformed("an index of a cooked mesh is past its vertices"));
                }
                ctx.checkpoint().await;
            }
            let buffer = ctx.upload_buffer(usage | Usage::INDEX, bytes, false)?;
            indices = Some(Indices { buffer, format, count: index_count });
        }
        Ok(Mesh {
            topology: self.topology,
            vertex_count: count as u32,
            vertices: ctx.upload_buffer(usage | Usage::VERTEX, self.vertices, false)?,
            layout: streams(self.attributes, count, true),
            indices,
            bounds: self.bounds,
            uv_span: self.uv_span,
            data: None,
        })
    }

    /// Takes it apart, for settings that it does not fit.
    pub async fn unpack(self, ctx: &LoadContext) -> Result<MeshData> {
        let count = self.checked_count()?;
        let mut data = MeshData { topology: self.topology, ..MeshData::default() };
        for stream in streams(self.attributes, count, true).iter() {
            let (stride, width) = (stream.stride as usize, stream.attribute.components());
            let mut values = ctx.vec_with_capacity(count as u64 * width as u64).await?;
            for stretch in self.vertices.chunks(STRETCH * stride) {
                for vertex in stretch.chunks(stride) {
                    let own = &vertex[stream.offset as usize..][..stream.format.size() as usize];
                    if stream.format == VertexFormat::Uint16x4 {
                        let joints = own.as_chunks().0.iter();
                        values.extend(joints.map(|&it| f32::from(u16::from_le_bytes(it))));
                    } else {
                        values.extend(own.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)));
                    }
                }
                ctx.checkpoint().await;
            }
            data.attributes.push((stream.attribute.clone(), values));
        }
        if let Some((format, count, bytes)) = self.indices {
            let indices = data.indices.insert(ctx.vec_with_capacity(count.into()).await?);
            for stretch in bytes[..count as usize * index_bytes(format)].chunks(32 * STRETCH) {
                widen(format, stretch, indices);
                ctx.checkpoint().await;
            }
        }
        Ok(data)
    }

    /// The number of vertices, if the parts fit each other.
    pub fn checked_count(&self) -> Result<usize> {
        let stride: u64 = self.attributes.iter().map(|it| VertexFormat::of(it).size()).sum();
        let count = (self.vertices.len() as u64).checked_div(stride).unwrap_or(0);
        let indices_fit = self.indices.as_ref().is_none_or(|(format, count, bytes)| {
            let len = u64::from(*count) * index_bytes(*format) as u64;
            *count > 0 && len.next_multiple_of(4) == bytes.len() as u64
        });
        let is_whole = self.attributes.first() == Some(&Attribute::Position)
            && self.attributes.is_sorted_by(|one, next| one < next)
            && (1..=u32::MAX.into()).contains(&count)
            && count * stride == self.vertices.len() as u64
            && indices_fit;
        let broken = || Error::malformed("the parts of a cooked mesh do not fit each other");
        is_whole.then_some(count as usize).ok_or_else(broken)
    }
}
