//! Creates textures on workers.

use std::sync::Mutex;

use hitchless_core::TextureFactory;

use super::device::scoped;
use super::pages;
use super::texture::WgpuTexture;
use super::wgpu;

/// If this variable is set, a software device is treated as any other, for benchmarks to compare.
const AS_HARDWARE: &str = "HITCHLESS_SOFTWARE_GPU_AS_HARDWARE";
/// For the padding of small levels.
const SLACK: u64 = 64 << 10;
/// The pages of a smaller texture are too few to hold up a frame.
const WORTH_MAPPING: u64 = 1 << 20;

/// Creates textures on workers, where a new block of GPU memory costs the frame nothing.
pub(super) fn factory(device: wgpu::Device) -> TextureFactory<WgpuTexture> {
    let in_software = device.adapter_info().device_type == wgpu::DeviceType::Cpu
        && std::env::var_os(AS_HARDWARE).is_none();
    // Another texture created in between would take the place.
    let one_at_a_time = Mutex::new(());
    Box::new(move |label, desc| {
        let size = (desc.byte_len() + SLACK).next_multiple_of(4);
        if !in_software || desc.byte_len() < WORTH_MAPPING || size > device.limits().max_buffer_size
        {
            return WgpuTexture::new(&device, label, desc);
        }
        let _turn = one_at_a_time.lock();
        // A failure to map memory is only a lost head start.
        let _ahead = scoped(&device, || pages::map_ahead(&device, size));
        // That was slow, and uploads may have moved the place meanwhile. If not, this is quick.
        let _place = scoped(&device, || pages::map_place(&device, size));
        WgpuTexture::made_by(&device, label, desc, |device, desc| {
            #[cfg(target_os = "linux")]
            if let Some(texture) = super::uncleared::create(device, desc) {
                return texture;
            }
            device.create_texture(desc)
        })
    })
}
