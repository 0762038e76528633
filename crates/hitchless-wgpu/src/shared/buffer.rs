//! Buffers. Small vertex and index buffers share one wgpu buffer, which spares the driver an
//! object for each of thousands of tiny meshes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use hitchless_core::{Buffer, BufferDesc, Result, Usage};
use wgpu::BufferUsages;

use super::device::{flags, scoped};
use super::local::Local;
use super::wgpu;

const LARGEST_SHARED: u64 = 8 << 10;
/// A slab lives as long as any buffer in it, so it is kept small.
const SLAB_BYTES: u64 = 64 << 10;

/// What a [`WgpuUploader`](super::WgpuUploader) makes of a buffer.
#[derive(Debug)]
pub struct WgpuBuffer {
    buffer: Arc<Local<wgpu::Buffer>>,
    range: Range<u64>,
}

/// Reaches the wgpu memory behind a [`Buffer`].
pub trait BufferExt: super::sealed::Sealed {
    /// Where its bytes are, once it is uploaded. A small buffer is a part of a larger one, unless
    /// it is for storage or uniforms.
    fn slice(&self) -> Option<wgpu::BufferSlice<'_>>;
}

impl BufferExt for Buffer {
    fn slice(&self) -> Option<wgpu::BufferSlice<'_>> {
        self.gpu::<WgpuBuffer>().map(|object| object.buffer.slice(object.range.clone()))
    }
}

impl WgpuBuffer {
    /// Four bytes that are only written to.
    pub(super) fn probe(device: &wgpu::Device) -> Result<Self> {
        let (size, usage) = (4, BufferUsages::COPY_DST);
        let desc = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let buffer = scoped(device, || Arc::new(Local::new(device.create_buffer(&desc))))?;
        Ok(Self { buffer, range: 0..size })
    }

    /// False if it has failed. A lost device says so in no other way that leaves its callback to the game.
    pub(super) fn write(&self, queue: &wgpu::Queue, offset: u64, data: &[u8]) -> bool {
        let Some(size) = wgpu::BufferSize::new(data.len() as u64) else { return true };
        let staging = queue.write_buffer_with(&self.buffer, self.range.start + offset, size);
        staging.map(|mut staging| staging.copy_from_slice(data)).is_some()
    }
}

/// For each usage, the slab that is being filled and how much of it is taken.
#[derive(Debug, Default)]
pub(super) struct Slabs(HashMap<BufferUsages, (Weak<Local<wgpu::Buffer>>, u64)>);

impl Slabs {
    pub(super) fn allocate(
        &mut self,
        device: &wgpu::Device,
        label: &str,
        desc: &BufferDesc,
    ) -> Result<WgpuBuffer> {
        let optional = [
            (Usage::COPY_SRC, BufferUsages::COPY_SRC),
            (Usage::STORAGE, BufferUsages::STORAGE),
            (Usage::VERTEX, BufferUsages::VERTEX),
            (Usage::INDEX, BufferUsages::INDEX),
            (Usage::UNIFORM, BufferUsages::UNIFORM),
        ];
        let usage = flags(desc.usage, BufferUsages::COPY_DST, &optional);
        let create = |label, size| {
            let descriptor = wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation: false,
            };
            scoped(device, || Arc::new(Local::new(device.create_buffer(&descriptor))))
        };
        if desc.size > LARGEST_SHARED
            || usage.intersects(BufferUsages::STORAGE | BufferUsages::UNIFORM)
        {
            return Ok(WgpuBuffer { buffer: create(label, desc.size)?, range: 0..desc.size });
        }
        let (slab, taken) = self.0.entry(usage).or_default();
        let buffer = match slab.upgrade().filter(|_| *taken + desc.size <= SLAB_BYTES) {
            Some(buffer) => buffer,
            None => {
                let buffer = create("small meshes", SLAB_BYTES)?;
                (*slab, *taken) = (Arc::downgrade(&buffer), 0);
                buffer
            }
        };
        let range = *taken..*taken + desc.size;
        *taken = range.end;
        Ok(WgpuBuffer { buffer, range })
    }
}
