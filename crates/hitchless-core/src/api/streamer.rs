//! The streamer, which the engine thread owns and pumps.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::assets::Assets;
use super::builder::Builder;
use crate::base::error::{Error, Result};
use crate::base::sync::{Relaxed, SeqCst};
use crate::budget::Budget;
use crate::budget::frame::{Frame, Offer, Overrun};
use crate::budget::work::SlicedWork;
use crate::engine::hub::{Hub, Uploading};
use crate::engine::pump::Caller;
use crate::engine::stats::Stats;
use crate::gpu::backend::Shape;
use crate::gpu::format::TextureFormat;
use crate::gpu::queue::UploadQueue;
use crate::gpu::shape::TextureDesc;
use crate::gpu::texture::Texture;
use crate::gpu::uploader::Uploader;
use crate::graph::event::Event;
use crate::ledger::holders::GpuHolder;
use crate::work::engine_core::Pumping;
use crate::work::pace::FrameHistory;
use crate::work::threads::Duty;

/// How long dropping a streamer waits for a thread. One that is stuck in a read is left behind.
const SHUTDOWN_PATIENCE: Duration = Duration::from_millis(500);
/// More events than this, which blocking calls can leave, are dropped by the sweeper.
const MOST_EVENTS_DROPPED_IN_A_PUMP: usize = 4096;

/// The engine thread's side of the library: call [`pump`](Self::pump) once a frame.
///
/// Dropping it fails every pending request and stops the workers, waiting at most half a second
/// for one that is stuck. Assets that are ready stay usable through their handles.
///
/// ```
/// let mut streamer = hitchless_core::Streamer::builder().build();
/// let level = streamer.assets().preload(["dock.glb"]);
/// while !level.is_done() {
///     streamer.pump();
///     for event in streamer.events() {
///         println!("{:?}: {}", event.kind, event.path);
///     }
/// }
/// ```
pub struct Streamer {
    assets: Assets,
    events: Vec<Event>,
    overrun: Option<Overrun>,
    stats: Stats,
    placeholders: HashMap<[u8; 4], Texture>,
    history: FrameHistory,
    /// The most units of work in any step so far.
    heaviest_step: u64,
    shutdown_patience: Option<Duration>,
}

impl Streamer {
    pub(super) fn new(assets: Assets) -> Self {
        Self {
            assets,
            events: Vec::new(),
            overrun: None,
            stats: Stats::default(),
            placeholders: HashMap::new(),
            history: FrameHistory::default(),
            heaviest_step: 0,
            shutdown_patience: Some(SHUTDOWN_PATIENCE),
        }
    }

    /// A builder with no source and no loader.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Drops it, and waits without a limit until its threads have ended.
    #[doc(hidden)]
    pub fn drop_and_join(mut self) {
        self.shutdown_patience = None;
    }

    pub(crate) fn heaviest_step(&self) -> u64 {
        self.heaviest_step
    }

    /// Where loads are started. Clone it for other threads.
    pub fn assets(&self) -> &Assets {
        &self.assets
    }

    /// Does one frame's share of the work, within the budget: takes results, runs callbacks and
    /// posts, uploads slices and frees. The calling thread becomes the engine thread.
    ///
    /// It never waits for a worker. A panic in a callback or a post comes out of this call and leaves the
    /// streamer usable.
    pub fn pump(&mut self) {
        self.pump_with(&mut ());
    }

    /// Like [`pump`](Self::pump), lending `state` to the posts that
    /// [borrow](crate::Dispatcher::post_with) an `S`.
    pub fn pump_with<S: Any>(&mut self, state: &mut S) {
        self.frame(state, None, self.assets.budget());
    }

    /// Like [`pump_with`](Self::pump_with), under `budget`, with `work` taking turns in it. Scenes
    /// are built this way.
    #[doc(hidden)]
    pub fn pump_sharing<S: Any>(
        &mut self,
        state: &mut S,
        work: &mut dyn SlicedWork<S>,
        budget: Budget,
    ) {
        self.frame(state, Some(work), budget);
    }

    fn frame<S: Any>(
        &mut self,
        state: &mut S,
        work: Option<&mut dyn SlicedWork<S>>,
        budget: Budget,
    ) {
        let hub = &*self.assets.hub;
        let _duty = Duty::Pump.begin();
        let _pumping = Pumping::begin();
        hub.loads.dispatcher.bind_to_current_thread();
        let mut posts = hub.loads.dispatcher.posts.drain(TypeId::of::<S>());
        let mut frame = Frame::begin(&hub.loads.timer, budget);
        frame.take_charges_from(&hub.charges);
        let executor = &hub.loads.executor;
        let has_spare_worker = executor.has_spare_worker();
        if has_spare_worker {
            self.history.begin_pump(executor.pace());
        }
        if self.events.len() > MOST_EVENTS_DROPPED_IN_A_PUMP {
            hub.sweeper.throw(std::mem::take(&mut self.events));
        }
        self.events.clear();
        let mut pump = hub.pump.lock();
        let mut uploads = (*hub.uploading.lock() == Uploading::InPump).then(|| hub.uploads.lock());
        pump.run(
            &mut frame,
            uploads.as_mut().and_then(|queue| queue.as_mut()),
            Caller::Game { posts: posts.as_mut(), state, work: work.map(|work| work as _) },
        );
        pump.ledger().hand_over_events(&mut self.events);
        let is_busy = !executor.is_idle() || hub.loads.pending() > 0;
        if has_spare_worker && is_busy && self.history.end_pump(executor.pace()) {
            executor.spare().thread().wake();
        }

        let stats = &mut self.stats;
        stats.frames += 1;
        stats.cached_bytes = pump.ledger().cached_bytes() + hub.sweeper.bytes();
        let (sums, blurred) = pump.ledger().gpu_use();
        (stats.gpu_cached_bytes, stats.gpu_detail_bytes, stats.blurred) =
            (sums.cached, sums.detail, blurred);
        stats.last_upload_bytes = frame.bytes_uploaded;
        stats.last_charged = frame.charged;
        stats.overruns += u64::from(frame.overrun.is_some());
        stats.last_pump = frame.end();
        stats.worst_pump = stats.worst_pump.max(stats.last_pump);
        self.heaviest_step = self.heaviest_step.max(frame.heaviest_step);
        self.overrun = frame.overrun;
    }

    /// Uploads all that [async scopes](crate::AsyncScope) have recorded, on any thread, committed or
    /// not, and blocks until those assets have ended. It ignores the budget and runs no posts or
    /// callbacks. The calling thread becomes the engine thread.
    pub fn flush(&mut self) {
        self.assets.hub.loads.dispatcher.bind_to_current_thread();
        self.assets.hub.flush();
    }

    /// What happened to assets in the last pump, and in blocking calls before it, in order. Blocking
    /// calls leave at most 65,536 events for one pump.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The step that took the last pump past its budget, if one did. No step follows it.
    pub fn overrun(&self) -> Option<&Overrun> {
        self.overrun.as_ref()
    }

    /// Figures to show.
    pub fn stats(&self) -> Stats {
        let loads = &self.assets.hub.loads;
        let port = loads.port.load();
        Stats {
            gpu_budget: port.room.limit(),
            peak_gpu_bytes: port.room.peak(),
            is_device_lost: port.device.is_lost(),
            pending: loads.pending(),
            queued_jobs: loads.executor.queue().len(),
            busy_workers: loads.executor.running(),
            in_flight_bytes: loads.memory.used().saturating_sub(self.assets.hub.sweeper.bytes()),
            gpu_bytes: port.gpu_bytes.load(Relaxed),
            ..self.stats
        }
    }

    /// Up to `most` of the assets that hold GPU memory, the largest first.
    pub fn gpu_holders(&self, most: usize) -> Vec<GpuHolder> {
        self.assets.hub.pump.lock().ledger().gpu_holders().take(most).collect()
    }

    /// Goes on with another uploader, as after a lost device. The objects of the old one are gone at once,
    /// and are destroyed through it.
    ///
    /// All that is claimed is loaded again in the background, and so is what has failed with
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost). Each comes back behind its handles with a
    /// [`Swapped`](crate::EventKind::Swapped) event, and [`Assets::pending`] is 0 when all have. What a
    /// scope has created has no file, and gets a [`ReloadFailed`](crate::EventKind::ReloadFailed) event.
    pub fn replace_uploader(&mut self, uploader: impl Uploader) {
        self.placeholders.clear();
        self.assets.hub.replace_uploader(Box::new(uploader));
    }

    /// Whether there is nothing left to load, run, evict or free.
    pub fn is_idle(&self) -> bool {
        let hub = &self.assets.hub;
        let loads = &hub.loads;
        // In the order in which one hands work to the next, so that none slips between two looks.
        loads.pending() == 0
            && loads.executor.is_idle()
            && hub.sweeper.is_idle()
            && hub.uploads.lock().as_ref().is_none_or(UploadQueue::is_idle)
            && hub.loads.dispatcher.queued() == 0
            && !hub.cache.clearing.load(SeqCst)
            && hub.pump.lock().ledger().is_idle(self.assets.cache_limit())
    }

    /// A texture of one linear texel, to draw with while the real one is missing. It is made on
    /// the spot the first time, and kept. It calls the uploader on this thread.
    pub fn placeholder(&mut self, rgba: [u8; 4]) -> Result<Texture> {
        if let Some(known) = self.placeholders.get(&rgba) {
            return Ok(known.clone());
        }
        let desc = TextureDesc::new(1, 1, TextureFormat::Rgba8);
        let mut uploads = self.assets.hub.uploads.lock();
        let queue = uploads.as_mut().ok_or_else(Error::shut_down)?;
        let resource = queue.upload_now("placeholder", Shape::Texture(desc), &rgba[..].into())?;
        let texture = Texture { resource, desc };
        Ok(self.placeholders.entry(rgba).or_insert(texture).clone())
    }

    /// Takes uploads out of [`pump`](Self::pump), for an engine with a render thread, until the
    /// result is dropped. `None` if they are out already.
    pub fn detach_uploads(&mut self) -> Option<UploadPump> {
        let hub = &self.assets.hub;
        let mut uploading = hub.uploading.lock();
        (*uploading == Uploading::InPump).then(|| {
            hub.upload_thread.set_to_current();
            *uploading = Uploading::Tied;
            UploadPump { hub: hub.clone() }
        })
    }
}

impl Drop for Streamer {
    fn drop(&mut self) {
        self.placeholders.clear();
        self.assets.hub.shut_down(self.shutdown_patience);
    }
}

/// Pumps a streamer's uploads apart from the rest. See [`Streamer::detach_uploads`].
///
/// Once it has been pumped on another thread, blocking calls rely on that thread pumping it, unless
/// it is [untied](Self::untied).
pub struct UploadPump {
    hub: Arc<Hub>,
}

impl UploadPump {
    /// Says that the uploader works on any thread. Blocking calls then upload by themselves, so
    /// they also end where the render thread waits for the engine thread.
    #[must_use]
    pub fn untied(self) -> Self {
        *self.hub.uploading.lock() = Uploading::Untied;
        self
    }

    /// Uploads and destroys what fits `budget`, and returns the step that passed it, if one did.
    pub fn pump(&mut self, budget: Budget) -> Option<Overrun> {
        let _duty = Duty::Pump.begin();
        self.hub.upload_thread.set_to_current();
        let mut frame = Frame::begin(&self.hub.loads.timer, budget);
        let mut uploads = self.hub.uploads.lock();
        let queue = uploads.as_mut()?;
        while matches!(queue.step(&mut frame), Offer::Stepped | Offer::SteppedAside) {}
        frame.end();
        frame.overrun
    }
}

impl Drop for UploadPump {
    fn drop(&mut self) {
        *self.hub.uploading.lock() = Uploading::InPump;
        self.hub.blocked.wake_all();
    }
}
