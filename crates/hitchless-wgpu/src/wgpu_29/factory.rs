//! Creates large textures on workers.

use std::sync::Mutex;

use hitchless_core::TextureFactory;

use super::device::scoped;
use super::texture::WgpuTexture;

/// Creates textures on workers, where a new block of GPU memory costs the frame nothing.
pub(super) fn factory(device: wgpu::Device) -> TextureFactory<WgpuTexture> {
    let in_software = device.adapter_info().device_type == wgpu::DeviceType::Cpu;
    // Another texture created in between could open a block that the allocator then prefers.
    let one_at_a_time = Mutex::new(());
    Box::new(move |label, desc| {
        if !in_software {
            return WgpuTexture::new(&device, label, desc);
        }
        let _turn = one_at_a_time.lock();
        // A failure to touch memory is only a lost head start.
        let _pins = touch_place_for(&device, desc.byte_len());
        let texture = WgpuTexture::new(&device, label, desc);
        // The texture may have taken the place of the staging memory, which then moves on.
        let pieces = (desc.byte_len() / STAGING_PIECE).min(STAGING_PIECES);
        drop(scoped(&device, || {
            (0..pieces).map(|_| touched(&device, STAGING_PIECE)).collect::<Vec<_>>()
        }));
        texture
    })
}

/// About what a frame stages.
const STAGING_PIECES: u64 = 5;
const STAGING_PIECE: u64 = 2 << 20;

/// A buffer whose pages the calling thread has touched: wgpu clears a mapped one at once.
fn touched(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: true,
    })
}

/// Has the pages for a texture of `bytes` mapped, on a device that draws in main memory.
///
/// Such a driver otherwise takes those page faults on its queue, when the first write clears a
/// level, and the game's next submit waits for them. The next object of a dropped buffer's size is
/// given its place. The small buffers that are returned keep the allocator from releasing the
/// block in between.
fn touch_place_for(device: &wgpu::Device, bytes: u64) -> Option<[wgpu::Buffer; 2]> {
    // The slack covers the padding of small levels.
    let size = (bytes + (64 << 10)).next_multiple_of(4);
    let touch = || (touched(device, size), touched(device, 256)).1;
    // Touching is slow, and uploads may move the best place meanwhile. If they have not, touching
    // it again is quick.
    (size <= device.limits().max_buffer_size).then(|| scoped(device, || [touch(), touch()]).ok())?
}
