//! Uploads many small textures through one staging buffer and one submit.
//!
//! `Queue::write_texture` makes a staging buffer for each level, which costs more than the copy. It
//! also leaves wgpu tracking each level by itself, in a table whose growth is one long step.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hitchless_core::WholeTexture;

use super::device::{is_lost, scoped};
use super::texture::WgpuTexture;
use super::{bridge, wgpu};

/// Direct3D 12 copies from any other offset by way of a second buffer.
const OFFSET_ALIGNMENT: usize = 512;
/// The size of the staging buffers that are kept, and their number.
const KEPT_BYTES: u64 = 1 << 20;
const MOST_KEPT: usize = 3;

/// One level of one texture, and its place in the staging buffer.
struct Level<'a> {
    target: wgpu::TexelCopyTextureInfo<'a>,
    size: wgpu::Extent3d,
    data: &'a [u8],
    rows_in_a_layer: u32,
    row_bytes: usize,
    padded_row_bytes: usize,
    offset: usize,
}

/// All levels, and the size of the staging buffer.
fn lay_out<'a>(batch: &'a [WholeTexture<'_, WgpuTexture>]) -> (Vec<Level<'a>>, usize) {
    let (mut levels, mut offset) = (Vec::new(), 0);
    for whole in batch {
        let texture = whole.texture.raw();
        for mip_level in 0..whole.desc.levels {
            let size = texture.size().mip_level_size(mip_level, texture.dimension());
            let size = size.physical_size(texture.format());
            let data = &whole.data[whole.desc.level_range(mip_level)];
            let rows_in_a_layer = size.height / texture.format().block_dimensions().1;
            let rows = (rows_in_a_layer * size.depth_or_array_layers) as usize;
            let row_bytes = data.len() / rows;
            let padded_row_bytes =
                row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
            let target = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
            levels.push(Level {
                target,
                size,
                data,
                rows_in_a_layer,
                row_bytes,
                padded_row_bytes,
                offset,
            });
            offset += (rows * padded_row_bytes).next_multiple_of(OFFSET_ALIGNMENT);
        }
    }
    (levels, offset)
}

/// A few staging buffers that are used again and again.
#[derive(Debug, Default)]
pub(super) struct Staging {
    /// Each with whether it is mapped again, after the GPU has read it.
    kept: Vec<(wgpu::Buffer, Arc<AtomicBool>)>,
}

impl Staging {
    /// A mapped buffer of at least `size` bytes.
    fn take(&mut self, device: &wgpu::Device, size: u64) -> Option<wgpu::Buffer> {
        let is_free = |(_, is_mapped): &(_, Arc<AtomicBool>)| is_mapped.load(SeqCst);
        if let Some(index) = self.kept.iter().position(is_free).filter(|_| size <= KEPT_BYTES) {
            return Some(self.kept.swap_remove(index).0);
        }
        let descriptor = wgpu::BufferDescriptor {
            label: Some("small textures"),
            size: size.max(KEPT_BYTES),
            usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        scoped(device, || device.create_buffer(&descriptor)).ok()
    }

    /// Takes a buffer whose copies have been submitted.
    fn give_back(&mut self, buffer: wgpu::Buffer) {
        if buffer.size() == KEPT_BYTES && self.kept.len() < MOST_KEPT {
            let is_mapped = Arc::new(AtomicBool::new(false));
            let flag = is_mapped.clone();
            buffer.map_async(wgpu::MapMode::Write, .., move |result| {
                flag.store(result.is_ok(), SeqCst)
            });
            self.kept.push((buffer, is_mapped));
        }
    }
}

/// False if there is no staging memory.
pub(super) fn upload(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    buffers: &mut Staging,
    batch: &[WholeTexture<'_, WgpuTexture>],
) -> bool {
    let (levels, size) = lay_out(batch);
    let staging = buffers.take(device, size as u64).filter(|_| !is_lost(device));
    let Some(staging) = staging else { return false };
    let Some(mut view) = bridge::mapped_mut(&staging) else { return false };
    for level in &levels {
        for (index, row) in level.data.chunks(level.row_bytes).enumerate() {
            let start = level.offset + index * level.padded_row_bytes;
            view.slice(start..start + row.len()).copy_from_slice(row);
        }
    }
    drop(view);
    staging.unmap();

    let mut encoder = device.create_command_encoder(&Default::default());
    for level in levels {
        let layout = wgpu::TexelCopyBufferLayout {
            offset: level.offset as u64,
            bytes_per_row: Some(level.padded_row_bytes as u32),
            rows_per_image: Some(level.rows_in_a_layer),
        };
        let source = wgpu::TexelCopyBufferInfo { buffer: &staging, layout };
        encoder.copy_buffer_to_texture(source, level.target, level.size);
    }
    let whole_textures = batch.iter().map(|whole| wgpu::TextureTransition {
        texture: whole.texture.raw(),
        selector: None,
        state: wgpu::TextureUses::RESOURCE,
    });
    // From here on wgpu tracks each texture as a whole.
    encoder.transition_resources(std::iter::empty(), whole_textures);
    queue.submit([encoder.finish()]);
    buffers.give_back(staging);
    true
}
