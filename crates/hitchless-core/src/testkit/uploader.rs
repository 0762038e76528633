//! An uploader that notes every call, charges virtual time, and fails when told to.

use std::sync::Arc;
use std::time::Duration;

use super::clock::VirtualClock;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::Mutex;
use crate::base::trace::Step;
use crate::gpu::shape::{BufferDesc, TextureDesc, TextureRegion};
use crate::gpu::uploader::{Capabilities, Uploader};

/// One call to a [`RecordingUploader`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// Create, write, seal or destroy.
    pub step: Step,
    /// The number of the object, counted from 0.
    pub object: usize,
    /// The label that the object was created with.
    pub label: String,
    /// The bytes that a write carried.
    pub bytes: usize,
}

/// A texture or buffer of a [`RecordingUploader`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// What was written, each slice at the place that it named.
    pub bytes: Vec<u8>,
    number: usize,
    label: String,
    texture: Option<TextureDesc>,
}

/// An uploader for tests. Clones share the record and the settings.
#[derive(Clone)]
pub struct RecordingUploader {
    clock: VirtualClock,
    record: Arc<Mutex<Record>>,
}

#[derive(Default)]
struct Record {
    calls: Vec<Call>,
    created: usize,
    per_call: Duration,
    per_mib: Duration,
    failures: Vec<(Step, String)>,
    capabilities: Capabilities,
    /// In objects that are created and not destroyed, and the most that this has been.
    bytes: u64,
    peak_bytes: u64,
    memory: Option<u64>,
    is_lost: bool,
}

impl RecordingUploader {
    /// One that charges `clock` 10 µs a call and 500 µs a MiB.
    pub fn new(clock: &VirtualClock) -> Self {
        let uploader = Self { clock: clock.clone(), record: Arc::default() };
        uploader.set_costs(Duration::from_micros(10), Duration::from_micros(500));
        uploader
    }

    /// Sets what each call costs, and what each MiB written costs on top.
    pub fn set_costs(&self, per_call: Duration, per_mib: Duration) {
        let mut record = self.record.lock();
        (record.per_call, record.per_mib) = (per_call, per_mib);
    }

    /// Sets what a streamer that is built after this is told about the device.
    pub fn set_capabilities(&self, capabilities: Capabilities) {
        self.record.lock().capabilities = capabilities;
    }

    /// Makes the next call of this step on an object with this label fail.
    pub fn fail_once(&self, step: Step, label: &str) {
        self.record.lock().failures.push((step, label.to_owned()));
    }

    /// Makes creating fail as a driver's does, when the objects would take more than `bytes`.
    pub fn set_memory(&self, bytes: Option<u64>) {
        self.record.lock().memory = bytes;
    }

    /// Makes every later call but a destroy fail as on a lost device.
    pub fn lose_device(&self) {
        self.record.lock().is_lost = true;
    }

    /// The bytes in the objects that are created and not destroyed.
    pub fn live_bytes(&self) -> u64 {
        self.record.lock().bytes
    }

    /// The most that [`live_bytes`](Self::live_bytes) has been since the last call.
    pub fn take_peak_bytes(&self) -> u64 {
        let record = &mut *self.record.lock();
        std::mem::replace(&mut record.peak_bytes, record.bytes)
    }

    /// Every call that succeeded, in order.
    pub fn calls(&self) -> Vec<Call> {
        self.record.lock().calls.clone()
    }

    /// How many objects are created and not destroyed.
    pub fn live_objects(&self) -> usize {
        let record = self.record.lock();
        record.created - record.calls.iter().filter(|call| call.step == Step::Destroy).count()
    }

    fn note(&self, step: Step, object: &Recorded, bytes: usize) -> Result<()> {
        let mut record = self.record.lock();
        self.clock.advance(record.per_call + record.per_mib.mul_f64(bytes as f64 / 1_048_576.0));
        let due = |(s, label): &(Step, String)| *s == step && *label == object.label;
        if let Some(index) = record.failures.iter().position(due) {
            record.failures.remove(index);
            return Err(Error::new(ErrorKind::Upload, format_args!("{} failed", step.name())));
        }
        let size = object.bytes.len() as u64;
        match step {
            Step::Destroy => record.bytes -= size,
            _ if record.is_lost => return Err(Error::device_lost()),
            Step::Create if record.memory.is_some_and(|memory| record.bytes + size > memory) => {
                return Err(Error::new(ErrorKind::OutOfGpuMemory, "out of memory"));
            }
            Step::Create => record.bytes += size,
            _ => {}
        }
        record.peak_bytes = record.peak_bytes.max(record.bytes);
        record.created += usize::from(step == Step::Create);
        record.calls.push(Call { step, object: object.number, label: object.label.clone(), bytes });
        Ok(())
    }

    fn create(&self, label: &str, len: u64, texture: Option<TextureDesc>) -> Result<Recorded> {
        let (bytes, number) = (vec![0; len as usize], self.record.lock().created);
        let object = Recorded { bytes, number, label: label.to_owned(), texture };
        self.note(Step::Create, &object, 0).map(|()| object)
    }
}

impl Uploader for RecordingUploader {
    type Texture = Recorded;
    type Buffer = Recorded;

    fn capabilities(&self) -> Capabilities {
        self.record.lock().capabilities
    }

    fn create_texture(&mut self, label: &str, desc: &TextureDesc) -> Result<Recorded> {
        self.create(label, desc.byte_len(), Some(*desc))
    }

    fn write_texture(&mut self, to: &mut Recorded, at: &TextureRegion, data: &[u8]) -> Result<()> {
        let offset = to.texture.map_or(0, |desc| {
            let row = u64::from(at.layer) * desc.rows(at.level)
                + u64::from(at.y / desc.format.block_size().1);
            desc.level_range(at.level).start as u64 + row * u64::from(at.row_bytes)
        });
        self.write_buffer(to, offset, data)
    }

    fn seal_texture(&mut self, texture: &mut Recorded) -> Result<()> {
        self.seal_buffer(texture)
    }

    fn destroy_texture(&mut self, texture: &mut Recorded) {
        self.destroy_buffer(texture);
    }

    fn create_buffer(&mut self, label: &str, desc: &BufferDesc) -> Result<Recorded> {
        self.create(label, desc.size, None)
    }

    fn write_buffer(&mut self, buffer: &mut Recorded, offset: u64, data: &[u8]) -> Result<()> {
        buffer.bytes[offset as usize..][..data.len()].copy_from_slice(data);
        self.note(Step::Write, buffer, data.len())
    }

    fn seal_buffer(&mut self, buffer: &mut Recorded) -> Result<()> {
        self.note(Step::Seal, buffer, 0)
    }

    fn destroy_buffer(&mut self, buffer: &mut Recorded) {
        drop(self.note(Step::Destroy, buffer, 0));
    }
}
