//! Buffers. Small vertex and index buffers share one wgpu buffer, which spares the driver an
//! object for each of thousands of tiny meshes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use hitchless_core::{Buffer, BufferDesc, Result, Usage};
use wgpu::BufferUsages;

use super::device::{checked, flags};
use super::local::Local;
use super::wgpu;

const LARGEST_SHARED: u64 = 8 << 10;
/// A slab lives as long as any buffer in it, so it is kept small.
const SLAB_BYTES: u64 = 64 << 10;

/// What a [`WgpuUploader`](super::WgpuUploader) makes of a buffer.
#[derive(Debug)]
pub struct WgpuBuffer {
    memory: Arc<Memory>,
    range: Range<u64>,
}

/// A wgpu buffer, and how many of ours that are not destroyed lie in it.
#[derive(Debug)]
struct Memory {
    buffer: Local<wgpu::Buffer>,
    users: AtomicUsize,
}

impl Memory {
    fn new(
        device: &wgpu::Device,
        label: &str,
        size: u64,
        usage: BufferUsages,
    ) -> Result<Arc<Self>> {
        let desc =
            wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        let buffer = checked(device, || Local::new(device.create_buffer(&desc)))?;
        Ok(Arc::new(Self { buffer, users: AtomicUsize::new(0) }))
    }
}

/// Reaches the wgpu memory behind a [`Buffer`].
pub trait BufferExt: super::sealed::Sealed {
    /// Where its bytes are, once it is uploaded. A small buffer is a part of a larger one, unless
    /// it is for storage or uniforms.
    fn slice(&self) -> Option<wgpu::BufferSlice<'_>>;
}

impl BufferExt for Buffer {
    fn slice(&self) -> Option<wgpu::BufferSlice<'_>> {
        self.gpu::<WgpuBuffer>().map(|object| object.memory.buffer.slice(object.range.clone()))
    }
}

impl WgpuBuffer {
    /// Four bytes that are only written to.
    pub(super) fn probe(device: &wgpu::Device) -> Result<Self> {
        Ok(Self::within(Memory::new(device, "hitchless probe", 4, BufferUsages::COPY_DST)?, 0..4))
    }

    fn within(memory: Arc<Memory>, range: Range<u64>) -> Self {
        memory.users.fetch_add(1, Relaxed);
        Self { memory, range }
    }

    pub(super) fn destroy(&self) {
        let is_last = self.memory.users.fetch_sub(1, Relaxed) == 1;
        // A browser would keep the memory until it collects garbage.
        if is_last && cfg!(target_family = "wasm") {
            self.memory.buffer.destroy();
        }
    }

    /// The memory that goes with it, once it is destroyed.
    pub(super) fn refund(&self) -> u64 {
        if self.memory.users.load(Relaxed) == 0 { self.memory.buffer.size() } else { 0 }
    }

    /// False if it has failed. A lost device says so in no other way that leaves its callback to the game.
    pub(super) fn write(&self, queue: &wgpu::Queue, offset: u64, data: &[u8]) -> bool {
        let Some(size) = wgpu::BufferSize::new(data.len() as u64) else { return true };
        let staging = queue.write_buffer_with(&self.memory.buffer, self.range.start + offset, size);
        staging.map(|mut staging| staging.copy_from_slice(data)).is_some()
    }
}

fn usage_of(desc: &BufferDesc) -> BufferUsages {
    let optional = [
        (Usage::COPY_SRC, BufferUsages::COPY_SRC),
        (Usage::STORAGE, BufferUsages::STORAGE),
        (Usage::VERTEX, BufferUsages::VERTEX),
        (Usage::INDEX, BufferUsages::INDEX),
        (Usage::UNIFORM, BufferUsages::UNIFORM),
    ];
    flags(desc.usage, BufferUsages::COPY_DST, &optional)
}

fn is_shared(desc: &BufferDesc) -> bool {
    let is_bound = desc.usage.contains(Usage::STORAGE) || desc.usage.contains(Usage::UNIFORM);
    desc.size <= LARGEST_SHARED && !is_bound
}

/// For each usage, the slab that is being filled and how much of it is taken.
#[derive(Debug, Default)]
pub(super) struct Slabs(HashMap<Usage, (Weak<Memory>, u64)>);

impl Slabs {
    /// A slab that is in use and has room for a shared buffer, and where that room begins.
    fn with_room_for(&self, desc: &BufferDesc) -> Option<(Arc<Memory>, u64)> {
        let (slab, taken) =
            self.0.get(&desc.usage).filter(|(_, taken)| taken + desc.size <= SLAB_BYTES)?;
        Some((slab.upgrade().filter(|slab| slab.users.load(Relaxed) > 0)?, *taken))
    }

    /// The memory that allocating it now would take.
    pub(super) fn cost(&self, desc: &BufferDesc) -> u64 {
        match is_shared(desc) {
            false => desc.size,
            true if self.with_room_for(desc).is_some() => 0,
            true => SLAB_BYTES,
        }
    }

    pub(super) fn allocate(
        &mut self,
        device: &wgpu::Device,
        label: &str,
        desc: &BufferDesc,
    ) -> Result<WgpuBuffer> {
        if !is_shared(desc) {
            return Ok(WgpuBuffer::within(
                Memory::new(device, label, desc.size, usage_of(desc))?,
                0..desc.size,
            ));
        }
        let (slab, start) = match self.with_room_for(desc) {
            Some(room) => room,
            None => (Memory::new(device, "small meshes", SLAB_BYTES, usage_of(desc))?, 0),
        };
        self.0.insert(desc.usage, (Arc::downgrade(&slab), start + desc.size));
        Ok(WgpuBuffer::within(slab, start..start + desc.size))
    }
}
