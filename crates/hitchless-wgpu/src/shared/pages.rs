//! Has the system map the memory that a software device will hand out next.
//!
//! Such a driver otherwise takes those page faults on its queue, where the game waits for them.
//! The next objects are given the places of dropped buffers, so buffers are made, touched and dropped.

use super::wgpu;

/// Where a buffer's pages cannot be reached, wgpu touches them by clearing a mapped one.
const BY_CLEARING: bool = cfg!(not(target_os = "linux"));
const PIECE: u64 = 2 << 20;
/// A larger texture may get a block of its own, so pieces would map another place.
const LARGEST_IN_PIECES: u64 = 48 << 20;

fn buffer(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
        mapped_at_creation: BY_CLEARING,
    })
}

/// A small buffer that keeps the allocator from releasing the newest block.
fn pin(device: &wgpu::Device) -> wgpu::Buffer {
    buffer(device, 256)
}

/// Maps `size` bytes for a texture. Each piece is given back at once, or uploads would be pushed past
/// it to fresh memory. Returns a pin.
pub(super) fn map_ahead(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    if size > LARGEST_IN_PIECES {
        return pin(device);
    }
    // If that needs a new block, all goes there, and no more of the old one is mapped in vain.
    let pin = (buffer(device, size), pin(device)).1;
    let pieces: Vec<_> = (0..size / PIECE).map(|_| buffer(device, PIECE)).collect();
    pieces.into_iter().for_each(|piece| touch(device, &piece));
    pin
}

/// Maps the very place of the next object of this size. Returns a pin.
pub(super) fn map_place(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let (place, pin) = (buffer(device, size), pin(device));
    touch(device, &place);
    pin
}

#[cfg(not(target_os = "linux"))]
fn touch(_: &wgpu::Device, _: &wgpu::Buffer) {}

/// By a fault on each page. Having the system populate the range would hold a lock that the game's
/// allocator waits for, and with huge pages a fault that is left to the pump takes milliseconds.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn touch(device: &wgpu::Device, buffer: &wgpu::Buffer) {
    use wgpu::hal::Device as _;
    use wgpu::hal::api::Vulkan;
    const PAGE: usize = 4096;

    // SAFETY: nothing is destroyed through the raw objects.
    let raw = unsafe { device.as_hal::<Vulkan>().zip(buffer.as_hal::<Vulkan>()) };
    let Some((device, raw)) = raw else { return };
    // SAFETY: the buffer is for mapping, and neither the GPU nor other code has it.
    let Ok(mapping) = (unsafe { device.map_buffer(&raw, 0..buffer.size()) }) else { return };
    let (start, size) = (mapping.ptr.as_ptr(), buffer.size() as usize);
    for offset in (0..size).step_by(PAGE) {
        // SAFETY: the offset is within the mapping.
        unsafe { start.add(offset).write_volatile(0) };
        hitchless_core::__private::give_way();
    }
    // SAFETY: the pointer is not used again.
    unsafe { device.unmap_buffer(&raw) };
}
