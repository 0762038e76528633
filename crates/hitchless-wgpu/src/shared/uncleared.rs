//! Makes a texture that wgpu does not clear.
//!
//! wgpu clears a whole level before the first write to a part of it. A software device does that on
//! the processor while the game's next submit waits. We write every texel before the game sees any.
#![allow(unsafe_code)]

use wgpu::hal::api::Vulkan;
use wgpu::hal::{self, Device as _};
use wgpu::{TextureFormat, TextureUsages, TextureUses};

use super::wgpu;

/// `None` if it fails, or is not the plain kind that every Vulkan device has: nothing is validated here.
pub(super) fn create(
    device: &wgpu::Device,
    desc: &wgpu::TextureDescriptor<'_>,
) -> Option<wgpu::Texture> {
    let wgpu::Extent3d { width, height, depth_or_array_layers: layers } = desc.size;
    let is_plain = matches!(desc.format, TextureFormat::Rgba8Unorm | TextureFormat::Rgba8UnormSrgb)
        && (desc.usage - TextureUsages::COPY_SRC)
            == TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST
        && (desc.dimension, layers) == (wgpu::TextureDimension::D2, 1)
        && width.min(height) > 0
        && width.max(height) <= device.limits().max_texture_dimension_2d
        && (1..=desc.size.max_mips(desc.dimension)).contains(&desc.mip_level_count);
    let raw_desc = is_plain.then(|| {
        super::bridge::for_view!(
            wgpu::TextureViewDimension::D2,
            hal::TextureDescriptor {
                label: desc.label,
                size: desc.size,
                mip_level_count: desc.mip_level_count,
                sample_count: 1,
                dimension: desc.dimension,
                format: desc.format,
                usage: TextureUses::RESOURCE | TextureUses::COPY_DST | TextureUses::COPY_SRC,
                memory_flags: hal::MemoryFlags::empty(),
                view_formats: Vec::new(),
            }
        )
    })?;
    // SAFETY: the description is valid, as checked above. The raw texture is of this device and
    // agrees with `desc`, and wgpu takes it over.
    unsafe {
        let raw = device.as_hal::<Vulkan>()?.create_texture(&raw_desc).ok()?;
        Some(super::bridge::adopt(device, raw, desc))
    }
}
