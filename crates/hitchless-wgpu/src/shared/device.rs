//! How textures and buffers alike talk to the device.

use std::ops::BitOr;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};

use hitchless_core::{Error, ErrorKind, Result, Usage};

use super::wgpu;

/// Says which of two things has happened first, on any threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(u64);

impl Moment {
    pub(super) fn now() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::SeqCst))
    }
}

/// Runs `call` so that an error of the device fails one asset, not the game.
pub(super) fn scoped<T>(device: &wgpu::Device, call: impl FnOnce() -> T) -> Result<T> {
    let invalid = device.push_error_scope(wgpu::ErrorFilter::Validation);
    let exhausted = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let value = call();
    // Native back ends know at once. Where the answer comes later, it is not waited for.
    let errors = [exhausted, invalid].map(|scope| {
        match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(error) => error,
            Poll::Pending => None,
        }
    });
    let Some(error) = errors.into_iter().flatten().next() else { return Ok(value) };
    let is_exhausted = matches!(error, wgpu::Error::OutOfMemory { .. });
    let text = error.to_string();
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let kind = if is_exhausted { ErrorKind::OutOfGpuMemory } else { ErrorKind::Upload };
    Err(Error::new(kind, format_args!("wgpu: {line}")))
}

/// Like [`scoped`], for a call whose failure fails a load. It tells whether a lost device is the reason.
pub(super) fn checked<T>(device: &wgpu::Device, call: impl FnOnce() -> T) -> Result<T> {
    scoped(device, call).map_err(|error| if is_lost(device) { Error::device_lost() } else { error })
}

/// Lets the device finish with earlier submits, and says whether it still works. `Device::poll` would
/// panic if it is lost.
#[cfg(not(target_family = "wasm"))]
pub(super) fn maintain(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    drop(scoped(device, || queue.submit([])));
    !is_lost(device)
}

/// Whether the device was lost by now. Its new buffers are then invalid with no error, and wgpu 29 panics
/// when the memory of such a buffer, or of one that the loss has freed, is asked for.
///
/// WebGPU answers too late for this, and tells through a callback.
pub(super) fn is_lost(device: &wgpu::Device) -> bool {
    if cfg!(target_family = "wasm") {
        return false;
    }
    let descriptor = wgpu::BufferDescriptor {
        label: Some("hitchless probe"),
        size: 0,
        usage: wgpu::BufferUsages::MAP_WRITE,
        mapped_at_creation: true,
    };
    let probed = scoped(device, || device.create_buffer(&descriptor).unmap());
    probed.is_err_and(|error| error.kind() != ErrorKind::OutOfGpuMemory)
}

/// `always`, and each flag of `table` whose usage is wanted.
pub(super) fn flags<F: BitOr<Output = F> + Copy>(
    wanted: Usage,
    always: F,
    table: &[(Usage, F)],
) -> F {
    let chosen = table.iter().filter(|(usage, _)| wanted.contains(*usage));
    chosen.fold(always, |all, &(_, flag)| all | flag)
}
