//! Figures that a game can show.

use std::time::Duration;

/// A snapshot of what a streamer is doing and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Pumps so far.
    pub frames: u64,
    /// How long the last pump took.
    pub last_pump: Duration,
    /// What was [charged](crate::Assets::charge) in the last pump, besides.
    pub last_charged: Duration,
    /// How long the longest pump took.
    pub worst_pump: Duration,
    /// Pumps that passed their budget.
    pub overruns: u64,
    /// Bytes handed to the GPU in the last pump.
    pub last_upload_bytes: u64,
    /// See [`Assets::pending`](crate::Assets::pending).
    pub pending: usize,
    /// Jobs that wait for a worker.
    pub queued_jobs: usize,
    /// Workers that are running a job now.
    pub busy_workers: usize,
    /// Bytes that are read or decoded and not yet on the GPU.
    pub in_flight_bytes: u64,
    /// Bytes in the uploader's textures and buffers.
    pub gpu_bytes: u64,
    /// CPU and GPU bytes of assets that are unused: those in the cache, and those that have left it
    /// and are yet to be freed.
    pub cached_bytes: u64,
    /// The [GPU budget](crate::Assets::set_gpu_budget), or the lower one that is in force since the
    /// driver ran out.
    pub gpu_budget: Option<u64>,
    /// The most that textures and buffers have taken at once on this device, with the whole of the
    /// buffers that small meshes share.
    pub peak_gpu_bytes: u64,
    /// Of `gpu_bytes`, what unused assets take.
    pub gpu_cached_bytes: u64,
    /// Of `gpu_bytes`, what the streamed levels above the coarsest take.
    pub gpu_detail_bytes: u64,
    /// How many streamed assets are below their wanted level and have none on its way, by the latest plan.
    pub blurred: usize,
    /// Whether the uploader's device is lost.
    pub is_device_lost: bool,
}
