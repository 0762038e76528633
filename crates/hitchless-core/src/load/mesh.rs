//! Packs geometry into the vertex and index buffers that an engine asked for.

use std::sync::Arc;

use super::context::LoadContext;
use crate::base::error::{Error, ErrorKind, Result};
use crate::gpu::backend::Shape;
use crate::gpu::buffer::Buffer;
use crate::gpu::mesh::{IndexFormat, Indices, Mesh, MeshSettings, VertexFormat, VertexStream};
use crate::gpu::mesh_data::{Attribute, MeshData};
use crate::gpu::shape::{BufferDesc, Usage};

/// Vertices between checkpoints; four times as many indices.
pub(super) const STRETCH: usize = 4096;

pub(super) async fn upload_mesh(
    ctx: &LoadContext,
    data: MeshData,
    settings: &MeshSettings,
) -> Result<Mesh> {
    data.check()?;
    check_indices(ctx, &data).await?;
    let (indices, vertices, layout) = if settings.upload {
        let layout = layout(&data, settings);
        let indices = pack_indices(ctx, &data, settings).await?;
        (indices, pack_vertices(ctx, &data, &layout, settings.usage).await?, layout)
    } else {
        let nothing = Shape::Buffer(BufferDesc { size: 0, usage: Usage::VERTEX });
        (None, Buffer(ctx.resource(nothing, None)), Arc::default())
    };

    let mut bounds = [[f32::INFINITY; 3], [f32::NEG_INFINITY; 3]];
    for positions in data.positions().chunks(8 * STRETCH) {
        for position in positions {
            bounds[0] = std::array::from_fn(|axis| bounds[0][axis].min(position[axis]));
            bounds[1] = std::array::from_fn(|axis| bounds[1][axis].max(position[axis]));
        }
        ctx.checkpoint().await;
    }
    let (topology, vertex_count) = (data.topology, data.positions().len() as u32);
    let uv_span = data.uv_span();
    let keep_data = settings.keep_data || !settings.upload;
    if keep_data {
        ctx.attempt().add_footprint(data.byte_len());
    }
    let data = keep_data.then(|| Arc::new(data));
    Ok(Mesh { topology, vertex_count, vertices, layout, indices, bounds, uv_span, data })
}

async fn check_indices(ctx: &LoadContext, data: &MeshData) -> Result<()> {
    let vertices = data.positions().len();
    for indices in data.indices.iter().flat_map(|indices| indices.chunks(32 * STRETCH)) {
        let highest = indices.iter().copied().fold(0, u32::max);
        if highest as usize >= vertices {
            let cause = format!("an index is {highest}, and there are only {vertices} vertices");
            return Err(Error::malformed(cause));
        }
        ctx.checkpoint().await;
    }
    Ok(())
}

async fn pack_vertices(
    ctx: &LoadContext,
    data: &MeshData,
    layout: &[VertexStream],
    usage: Usage,
) -> Result<Buffer> {
    let count = data.positions().len();
    let vertex_bytes: u64 = layout.iter().map(|stream| stream.format.size()).sum();
    let mut bytes = ctx.buffer(vertex_bytes * count as u64).await?;
    for first in (0..count).step_by(STRETCH) {
        for stream in layout {
            let (stride, width) = (stream.stride as usize, stream.attribute.components());
            let out = bytes[stream.offset as usize + first * stride..].chunks_mut(stride);
            let out = out.take(STRETCH.min(count - first));
            let fallback = stream.attribute.default_value();
            match data.get(&stream.attribute) {
                Some(values) => write(stream.format, out, values[first * width..].chunks(width)),
                None => write(stream.format, out, std::iter::repeat(&fallback[..width])),
            }
        }
        ctx.checkpoint().await;
    }
    ctx.upload_buffer(usage | Usage::VERTEX, bytes.freeze(), false)
}

async fn pack_indices(
    ctx: &LoadContext,
    data: &MeshData,
    settings: &MeshSettings,
) -> Result<Option<Indices>> {
    let vertices = data.positions().len();
    let narrow_fits = vertices <= usize::from(u16::MAX);
    let format = match (settings.index_format, &data.indices) {
        (None, None) => return Ok(None),
        (Some(IndexFormat::U16), _) if !narrow_fits => {
            let cause = format!("a mesh has {vertices} vertices, too many for 16-bit indices");
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        (Some(format), _) => format,
        (None, Some(_)) if narrow_fits => IndexFormat::U16,
        (None, Some(_)) => IndexFormat::U32,
    };
    let count = data.indices.as_ref().map_or(vertices, Vec::len);
    let width = if format == IndexFormat::U16 { 2 } else { 4 };
    let mut bytes = ctx.buffer((count as u64 * width as u64).next_multiple_of(4)).await?;
    bytes[count * width..].fill(0);
    let mut counting = Vec::new();
    for first in (0..count).step_by(4 * STRETCH) {
        let range = first..count.min(first + 4 * STRETCH);
        let out = &mut bytes[first * width..];
        let indices = match &data.indices {
            Some(indices) => &indices[range],
            None => {
                counting.clear();
                counting.extend(range.map(|index| index as u32));
                &counting
            }
        };
        if format == IndexFormat::U16 {
            let out = out.as_chunks_mut().0.iter_mut();
            out.zip(indices).for_each(|(out, &index)| *out = (index as u16).to_ne_bytes());
        } else {
            out[..4 * indices.len()].copy_from_slice(bytemuck::cast_slice(indices));
        }
        ctx.checkpoint().await;
    }
    let buffer = ctx.upload_buffer(settings.usage | Usage::INDEX, bytes.freeze(), false)?;
    Ok(Some(Indices { buffer, format, count: count as u32 }))
}

fn layout(data: &MeshData, settings: &MeshSettings) -> Arc<[VertexStream]> {
    let attributes: Vec<Attribute> = settings.attributes.clone().unwrap_or_else(|| {
        let mut own: Vec<_> = data.attributes.iter().map(|(known, _)| known.clone()).collect();
        own.sort_unstable();
        own
    });
    streams(attributes, data.positions().len(), settings.interleaved)
}

/// Where each attribute of `count` vertices lies.
pub(super) fn streams(
    attributes: Vec<Attribute>,
    count: usize,
    interleaved: bool,
) -> Arc<[VertexStream]> {
    let vertex_bytes = attributes.iter().map(|attribute| VertexFormat::of(attribute).size()).sum();
    let mut next = 0;
    let stream = |attribute| {
        let (format, offset) = (VertexFormat::of(&attribute), next);
        let run = if interleaved { 1 } else { count as u64 };
        next += format.size() * run;
        let stride = if interleaved { vertex_bytes } else { format.size() };
        VertexStream { attribute, format, offset, stride }
    };
    attributes.into_iter().map(stream).collect()
}

/// Writes each value to the start of its slot.
fn write<'a>(
    format: VertexFormat,
    slots: impl Iterator<Item = &'a mut [u8]>,
    values: impl Iterator<Item = &'a [f32]>,
) {
    /// With the length known, the copy is a move or two rather than a call.
    fn floats<const BYTES: usize>((slot, value): (&mut [u8], &[f32])) {
        slot[..BYTES].copy_from_slice(&bytemuck::cast_slice(value)[..BYTES]);
    }
    let pairs = slots.zip(values);
    match format {
        VertexFormat::Float32 => pairs.for_each(floats::<4>),
        VertexFormat::Float32x2 => pairs.for_each(floats::<8>),
        VertexFormat::Float32x3 => pairs.for_each(floats::<12>),
        VertexFormat::Float32x4 => pairs.for_each(floats::<16>),
        VertexFormat::Uint16x4 => pairs.for_each(|(slot, value)| {
            let joints: [u16; 4] = std::array::from_fn(|i| value[i] as u16);
            slot[..8].copy_from_slice(bytemuck::bytes_of(&joints));
        }),
    }
}
