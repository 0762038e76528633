//! Mapped buffers that workers fill, and the copies from them that the pump records.

use std::any::Any;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hitchless_core::__private::{StagedRows, Staging, StagingFactory, lock};
use hitchless_core::TextureRegion;

use super::device::{is_lost, scoped};
use super::texture::WgpuTexture;
use super::{bridge, wgpu};

/// Sizes are rounded up to this, so that a buffer fits other pieces too.
const GRAIN: u64 = 256 << 10;
/// When no spare buffer fits a piece, the oldest are dropped until this much is left.
const MOST_UNFITTING_BYTES: u64 = 16 << 20;

/// wgpu 29 and 31 free the mapped buffers of a device that is destroyed. So a worker asks whether the device
/// is still there before it writes, unless it has asked within this time.
const PROBE_INTERVAL: Duration = Duration::from_micros(500);

/// Buffers that are mapped again after the GPU has read them. The engine thread only sends to it.
#[derive(Debug)]
struct Spares {
    returned: Receiver<wgpu::Buffer>,
    mapped: Vec<wgpu::Buffer>,
}

impl Spares {
    /// The smallest that has `size`, unless that would waste most of it.
    fn take(&mut self, size: u64) -> Option<wgpu::Buffer> {
        self.mapped.extend(self.returned.try_iter());
        let fitting = self.mapped.iter().enumerate();
        let fitting = fitting.filter(|(_, buffer)| (size..=4 * size).contains(&buffer.size()));
        if let Some((index, _)) = fitting.min_by_key(|(_, buffer)| buffer.size()) {
            return Some(self.mapped.remove(index));
        }
        while self.mapped.iter().map(wgpu::Buffer::size).sum::<u64>() > MOST_UNFITTING_BYTES {
            self.mapped.remove(0);
        }
        None
    }
}

/// A buffer that is in use. It goes back to the spares when the last copy from it is submitted.
#[derive(Debug)]
struct Lease {
    buffer: wgpu::Buffer,
    home: Sender<wgpu::Buffer>,
}

struct Filled {
    device: wgpu::Device,
    /// Until the worker has finished.
    view: Option<wgpu::BufferViewMut>,
    lease: Arc<Lease>,
    probed_at: Instant,
}

impl Staging for Filled {
    fn write(&mut self, offset: usize, data: &[u8]) {
        if self.probed_at.elapsed() > PROBE_INTERVAL {
            self.view.take_if(|_| is_lost(&self.device));
            self.probed_at = Instant::now();
        }
        if let Some(view) = &mut self.view {
            view.slice(offset..offset + data.len()).copy_from_slice(data);
        }
    }

    fn finish(&mut self) {
        self.view = None;
        // A lost device shows in the copy, where it has an asset to fail.
        drop(scoped(&self.device, || self.lease.buffer.unmap()));
    }
}

/// The engine thread's side.
#[derive(Debug)]
pub(super) struct Copier {
    spares: Arc<Mutex<Spares>>,
    home: Sender<wgpu::Buffer>,
    /// In a lock only so that the uploader stays `Sync`.
    encoder: Mutex<Option<wgpu::CommandEncoder>>,
    /// What the recorded copies read from.
    sources: Vec<Arc<Lease>>,
}

impl Copier {
    pub(super) fn new() -> Self {
        let (home, returned) = channel();
        let spares = Arc::new(Mutex::new(Spares { returned, mapped: Vec::new() }));
        Self { spares, home, encoder: Mutex::default(), sources: Vec::new() }
    }

    pub(super) fn factory(&self, device: wgpu::Device) -> StagingFactory {
        let (spares, home) = (self.spares.clone(), self.home.clone());
        Box::new(move |size| {
            let descriptor = wgpu::BufferDescriptor {
                label: Some("hitchless staging"),
                size: size.next_multiple_of(GRAIN),
                usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: true,
            };
            let spare = lock(&spares).take(descriptor.size);
            let buffer =
                spare.or_else(|| scoped(&device, || device.create_buffer(&descriptor)).ok())?;
            if is_lost(&device) {
                return None;
            }
            let view = Some(bridge::mapped_mut(&buffer)?);
            let lease = Arc::new(Lease { buffer, home: home.clone() });
            Some(Box::new(Filled {
                device: device.clone(),
                view,
                lease,
                probed_at: Instant::now(),
            }))
        })
    }

    pub(super) fn record(
        &mut self,
        device: &wgpu::Device,
        to: &WgpuTexture,
        region: &TextureRegion,
        (staging, rows): (&dyn Staging, StagedRows),
    ) {
        let Some(Filled { lease, .. }) = (staging as &dyn Any).downcast_ref() else { return };
        let layout = wgpu::TexelCopyBufferLayout {
            offset: rows.offset,
            bytes_per_row: Some(rows.stride),
            rows_per_image: None,
        };
        let (target, size) = to.locate(region);
        let source = wgpu::TexelCopyBufferInfo { buffer: &lease.buffer, layout };
        lock(&self.encoder)
            .get_or_insert_with(|| device.create_command_encoder(&Default::default()))
            .copy_buffer_to_texture(source, target, size);
        self.sources.push(lease.clone());
    }

    pub(super) fn submit(&mut self, queue: &wgpu::Queue) {
        let encoder = lock(&self.encoder).take();
        queue.submit(encoder.map(wgpu::CommandEncoder::finish));
        // One that still has rows to be copied is held elsewhere too.
        for Lease { buffer, home } in self.sources.drain(..).filter_map(Arc::into_inner) {
            buffer.clone().map_async(wgpu::MapMode::Write, .., move |mapped| {
                drop(mapped.map(|()| home.send(buffer)));
            });
        }
    }

    pub(super) fn take_spares(&self) -> Vec<wgpu::Buffer> {
        let Ok(mut spares) = self.spares.try_lock() else { return Vec::new() };
        let mut all = std::mem::take(&mut spares.mapped);
        all.extend(spares.returned.try_iter());
        all
    }
}
