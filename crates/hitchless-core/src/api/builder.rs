//! Sets up a streamer.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::assets::Assets;
use super::streamer::Streamer;
use crate::base::clock::{Clock, SystemClock};
use crate::base::error::Result;
use crate::base::inbox::Inbox;
use crate::base::limits::Limits;
use crate::base::sync::{AtomicBool, AtomicU64, AtomicUsize, Mutex, SeqCst};
use crate::base::trace::{Timer, Tracer};
use crate::base::wakers::Wakers;
use crate::budget::Budget;
use crate::dispatch::dispatcher::Dispatcher;
use crate::engine::hub::{Hub, Uploading};
use crate::engine::pump::{CacheOrders, Pump};
use crate::gpu::backend::Backend;
use crate::gpu::memory::MemoryUploader;
use crate::gpu::port::Port;
use crate::gpu::queue::UploadQueue;
use crate::gpu::uploader::Uploader;
use crate::graph::shared::{Graph, Waiter};
use crate::load::asset::Asset;
use crate::load::loader::{FnLoader, Loader};
use crate::load::loads::Loads;
use crate::load::lookup::Lookup;
use crate::load::recording::Recordings;
use crate::load::registry::Registry;
use crate::load::source::{AnySource, NoSource, Source};
use crate::work::executor::{Executor, LentWork, Threads};
use crate::work::gate::Gate;
use crate::work::sweeper::Sweeper;
use crate::work::threads::KnownThread;

/// Sets up a [`Streamer`]. Everything is optional.
///
/// ```
/// use hitchless_core::{Budget, Streamer};
///
/// let streamer = Streamer::builder().budget(Budget::from_millis(2.0)).workers(3).cache_limit(64 << 20).build();
/// assert_eq!(streamer.assets().workers(), 3);
/// ```
#[must_use]
pub struct Builder {
    source: Option<Box<dyn AnySource>>,
    registry: Registry,
    backend: Box<dyn Backend>,
    is_streaming: bool,
    gpu_budget: Option<u64>,
    budget: Budget,
    workers: usize,
    cores: usize,
    threads: Threads,
    workers_yield: bool,
    async_loading: bool,
    cache_limit: u64,
    allowance: Option<u64>,
    limits: Limits,
    timer: Timer,
}

impl Default for Builder {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map(usize::from).ok();
        Self {
            source: None,
            registry: Registry::default(),
            backend: Box::new(MemoryUploader),
            is_streaming: false,
            gpu_budget: None,
            budget: Budget::default(),
            workers: cores.unwrap_or(usize::from(!cfg!(target_family = "wasm"))),
            cores: cores.unwrap_or(1),
            threads: Threads::Own,
            workers_yield: false,
            async_loading: true,
            cache_limit: 512 << 20,
            allowance: None,
            limits: Limits::default(),
            timer: Timer { clock: Arc::new(SystemClock::new()), tracer: None },
        }
    }
}

impl Builder {
    /// Sets where files come from.
    pub fn source(self, source: impl Source) -> Self {
        Self { source: Some(Box::new(source)), ..self }
    }

    /// Whether it has been given a source.
    #[doc(hidden)]
    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// Adds a loader. Of two for the same extension, the later wins.
    pub fn loader(mut self, loader: impl Loader) -> Self {
        self.registry.add(loader);
        self
    }

    /// Adds a loader for a small format, as a function from a file's bytes to its value.
    pub fn loader_fn<T: Asset>(
        self,
        extensions: &'static [&'static str],
        parse: impl Fn(&[u8]) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        self.loader(FnLoader { extensions, parse })
    }

    /// Sets the settings that a `T` gets from a request that names no type: [`Assets::load_any`],
    /// [`Assets::preload`], a loader's `depend_any`, a script, or a picture in a scene's `$asset`. Give
    /// those that the game asks with, and it holds each file once.
    pub fn untyped_settings<T: Asset>(mut self, settings: T::Settings) -> Self {
        self.registry.set_untyped_settings::<T>(settings);
        self
    }

    /// Sets where textures and buffers go. Default: a [`MemoryUploader`].
    pub fn uploader(self, uploader: impl Uploader) -> Self {
        Self { backend: Box::new(uploader), ..self }
    }

    /// Turns streaming on. See [`Assets::start_streaming`].
    pub fn streaming(self) -> Self {
        Self { is_streaming: true, ..self }
    }

    /// Sets the GPU budget, and turns streaming on. See [`Assets::set_gpu_budget`].
    pub fn gpu_budget(self, bytes: u64) -> Self {
        Self { gpu_budget: Some(bytes), ..self }
    }

    /// Sets what a pump may spend. Default: 4 ms and 16 MiB.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Sets the number of workers, which start when there is work. Default: one for each core. With
    /// that many or more, the last works only while the engine thread leaves its core idle.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Has the host's job system lend its threads, in place of workers of our own. `submit` is
    /// called on any thread, and must queue the work for [`LentWork::run`] without running it or
    /// blocking. At most [`workers`](Self::workers) turns are out at once.
    pub fn job_system(self, submit: impl Fn(LentWork) + Send + Sync + 'static) -> Self {
        Self { threads: Threads::Lent(Box::new(submit)), ..self }
    }

    /// For an engine that passes its frame from thread to thread. Any of those may be woken on a worker's
    /// core, and would wait there for milliseconds, so the workers yield often.
    #[doc(hidden)]
    pub fn with_yielding_workers(self) -> Self {
        Self { workers_yield: true, ..self }
    }

    /// For the test kit, which plays the workers by hand.
    pub(crate) fn without_threads(self) -> Self {
        Self { threads: Threads::None, ..self }
    }

    /// See [`Assets::set_async_loading`]. Default: on.
    pub fn async_loading(self, async_loading: bool) -> Self {
        Self { async_loading, ..self }
    }

    /// Sets the most CPU and GPU bytes that unused assets may keep. Default: 512 MiB.
    pub fn cache_limit(self, cache_limit: u64) -> Self {
        Self { cache_limit, ..self }
    }

    /// Sets how many read and decoded bytes may wait for upload before decoders are held back.
    /// Use can pass it by one asset. Default: 16 MiB for each worker, and at least 32.
    pub fn in_flight_limit(self, bytes: u64) -> Self {
        Self { allowance: Some(bytes), ..self }
    }

    /// Sets the sizes past which input is refused.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the clock that the budget is measured by.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.timer.clock = Arc::new(clock);
        self
    }

    /// Has every piece of work, on every thread, reported to `tracer`.
    pub fn tracer(mut self, tracer: impl Tracer) -> Self {
        self.timer.tracer = Some(Arc::new(tracer));
        self
    }

    /// Makes the streamer. No thread is started yet.
    pub fn build(self) -> Streamer {
        // Before any worker can be in the middle of it, and make a browser's main thread wait.
        #[cfg(target_family = "wasm")]
        crate::gpu::mips::prepare();
        let blocked = Arc::<Wakers>::default();
        let graph = Graph::new(&blocked);
        let port = Port::new(&*self.backend, graph.device.load_full(), &graph, &blocked);
        let arrivals = Arc::new(Inbox::waking(&blocked));
        let executor = Executor::new(self.threads, self.cores, self.timer.clone(), blocked.clone());
        executor.workers_yield.store(self.workers_yield, SeqCst);
        let memory = Gate::new(0);
        let sweeper = Sweeper::new(&executor, &memory, &blocked);
        let uploads = UploadQueue::new(
            self.backend,
            port.clone(),
            arrivals.clone(),
            graph.clone(),
            sweeper.clone(),
        );
        let source = self.source.unwrap_or_else(|| Box::new(NoSource));
        let loads = Arc::new(Loads {
            graph,
            executor,
            recordings: Recordings::new(arrivals.clone()),
            arrivals,
            port: ArcSwap::new(port),
            registry: self.registry,
            reads: Gate::new(source.reads_at_once() as u64),
            source,
            lookup: Lookup::default(),
            memory,
            pool: Arc::default(),
            limits: self.limits,
            timer: self.timer,
            runs: AtomicUsize::new(0),
            dispatcher: Dispatcher::new(),
        });
        let limit = AtomicU64::new(self.cache_limit);
        let cache = Arc::new(CacheOrders { limit, clearing: AtomicBool::new(false) });
        let hub = Arc::new(Hub {
            pump: Mutex::new(Pump::new(&loads, &sweeper, &cache)),
            uploads: Mutex::new(Some(uploads)),
            loads,
            sweeper,
            blocked,
            budget: ArcSwap::from_pointee(self.budget),
            charges: AtomicU64::new(0),
            cache,
            async_loading: AtomicBool::new(self.async_loading),
            allowance: self.allowance,
            tasks: Arc::default(),
            upkeep_tasks: Arc::default(),
            game_work: Mutex::default(),
            creator: KnownThread::of_current(),
            uploading: Mutex::new(Uploading::InPump),
            upload_thread: KnownThread::default(),
        });
        hub.set_workers(self.workers);
        hub.loads.graph.waiter.get_or_init(|| Arc::downgrade(&(hub.clone() as Arc<dyn Waiter>)));
        let assets = Assets { hub };
        assets.set_gpu_budget(self.gpu_budget);
        if self.is_streaming {
            assets.start_streaming();
        }
        Streamer::new(assets)
    }
}
