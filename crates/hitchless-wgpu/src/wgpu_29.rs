//! The uploader for wgpu 29. The modules for other versions have the same items.
//!
//! ```
//! # use wgpu29 as wgpu;
//! # use hitchless_core::{Builder, Texture};
//! # use hitchless_wgpu::wgpu_29::{TextureExt, WgpuUploader};
//! # fn play(builder: Builder, device: &wgpu::Device, queue: &wgpu::Queue) {
//! let mut streamer = builder.uploader(WgpuUploader::new(device, queue)).build();
//! let sign = streamer.assets().load::<Texture>("ui/sign.png");
//! while !sign.is_done() {
//!     streamer.pump();
//!     queue.submit([]);
//! }
//! if let Some(texture) = sign.get() {
//!     let view: Option<&wgpu::TextureView> = texture.view();
//! }
//! # }
//! ```

#[path = "shared/mod.rs"]
mod shared;

pub use shared::*;
use wgpu29 as wgpu;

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
        Some(buffer.get_mapped_range_mut(..))
    }

    #[cfg(feature = "wgsl")]
    pub(super) fn slot(layout: wgpu::VertexBufferLayout<'_>) -> wgpu::VertexBufferLayout<'_> {
        layout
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
        unsafe { device.create_texture_from_hal::<wgpu::hal::api::Vulkan>(raw, desc) }
    }
}
