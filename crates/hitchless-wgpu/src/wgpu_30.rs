//! The uploader for wgpu 30.

#[path = "shared/mod.rs"]
mod shared;

pub use shared::*;
use wgpu30 as wgpu;

mod bridge {
    #[cfg(any(feature = "wgsl", not(target_family = "wasm")))]
    use super::wgpu;

    /// A texture's descriptor, for views of this dimension.
    macro_rules! for_view {
        ($view:expr, $module:ident::$kind:ident { $($fields:tt)* }) => { $module::$kind { $($fields)* } };
    }
    pub(super) use for_view;

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn mapped_mut(buffer: &wgpu::Buffer) -> Option<wgpu::BufferViewMut> {
        buffer.get_mapped_range_mut(..).ok()
    }

    #[cfg(feature = "wgsl")]
    pub(super) fn slot(
        layout: wgpu::VertexBufferLayout<'_>,
    ) -> Option<wgpu::VertexBufferLayout<'_>> {
        Some(layout)
    }

    /// Has wgpu take a new texture for one that needs no clearing.
    ///
    /// # Safety
    /// `raw` is of this device, and agrees with `desc`.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub(super) unsafe fn adopt(
        device: &wgpu::Device,
        raw: wgpu::hal::vulkan::Texture,
        desc: &wgpu::TextureDescriptor<'_>,
    ) -> wgpu::Texture {
        // SAFETY: as the caller promises.
        unsafe {
            device.create_texture_from_hal::<wgpu::hal::api::Vulkan>(
                raw,
                desc,
                wgpu::TextureUses::UNINITIALIZED,
            )
        }
    }
}
