//! Asking for assets, and the settings that can change while the game runs.

use std::sync::Arc;

use super::batch::{Batch, Members, Paths};
use super::handle::{AnyHandle, Handle};
use super::scope::AsyncScope;
use super::task::{self, TaskContext, TaskPool};
use super::tracker::ProgressTracker;
use crate::base::clock::nanos;
use crate::base::error::Result;
use crate::base::path::AssetPath;
use crate::base::priority::Priority;
use crate::base::sync::SeqCst;
use crate::budget::Budget;
use crate::dispatch::dispatcher::Dispatcher;
use crate::engine::hub::Hub;
use crate::graph::attempt::Asker;
use crate::graph::key::Part;
use crate::load::asset::Asset;
use crate::load::cooked::{self, Download};
use crate::load::file::Watch;
use crate::load::loads::Origin;
use crate::load::registry::Wanted;
use crate::work::threads::Duty;

/// Starts loads and steers the streamer. Cheap to clone and usable on any thread.
///
/// No call here blocks, except a load on the engine thread while
/// [async loading](Self::set_async_loading) is off. Paths start at the source's root.
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// let assets = streamer.assets().clone();
/// let level = std::thread::spawn(move || assets.preload(["dock.glb", "sky.png"]));
/// assert_eq!(level.join().unwrap().total(), 2);
/// ```
#[derive(Clone)]
pub struct Assets {
    pub(crate) hub: Arc<Hub>,
}

impl Assets {
    /// Starts loading a `T` with default settings, or finds it if it was asked for before.
    pub fn load<T: Asset>(&self, path: &str) -> Handle<T> {
        self.request(path).load()
    }

    /// A load with choices: settings, a priority, a part, strictness.
    pub fn request<'a, T: Asset>(&'a self, path: &'a str) -> Request<'a, T> {
        Request {
            assets: self,
            path,
            part: Part::Whole,
            settings: T::Settings::default(),
            priority: Priority::NORMAL,
            strict: false,
        }
    }

    /// Like [`load`](Self::load), with the type that the file's extension stands for.
    pub fn load_any(&self, path: &str) -> AnyHandle {
        self.start(Wanted::any(path), Priority::NORMAL, false)
    }

    /// Whether a loader knows the extension of `path`.
    pub fn can_load(&self, path: &str) -> bool {
        let registry = &self.hub.loads.registry;
        AssetPath::new(path).is_ok_and(|path| registry.by_extension(&path).is_some())
    }

    /// Whether the extension of `path` makes it a `T`.
    pub fn loads_as<T: Asset>(&self, path: &str) -> bool {
        self.hub.loads.registry.loads_as::<T>(path)
    }

    fn start(&self, wanted: Wanted<'_>, priority: Priority, is_strict: bool) -> AnyHandle {
        let loads = &self.hub.loads;
        let asker = Asker { is_strict, ..loads.graph.asker(priority) };
        let claim = loads.request(wanted, Origin::Game(asker));
        self.hub.finish_if_synchronous(&claim);
        AnyHandle::new(claim, is_strict)
    }

    /// Loads each path as [`load_any`](Self::load_any) does, under one progress.
    pub fn preload(&self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Batch {
        self.preload_at(paths, Priority::NORMAL)
    }

    /// Like [`preload`](Self::preload), at another priority.
    pub fn preload_at(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
        priority: Priority,
    ) -> Batch {
        self.start_batch(|| paths.into_iter().collect::<Paths>(), priority)
    }

    /// Puts requests that were made one by one, with their own settings, under one progress.
    /// They must be of this streamer. The batch counts a strict one's problems as problems.
    pub fn batch(&self, handles: impl IntoIterator<Item = impl Into<AnyHandle>>) -> Batch {
        let handles: Vec<AnyHandle> = handles.into_iter().map(Into::into).collect();
        self.start_batch(|| handles.into_iter(), Priority::LOWEST)
    }

    fn start_batch<M: Members>(&self, members: impl FnOnce() -> M, priority: Priority) -> Batch {
        let timer = &self.hub.loads.timer;
        let start = timer.now();
        let batch = Batch::start(&self.hub.loads, members(), priority);
        if Duty::current() == Duty::Free && self.hub.may_pump_here() {
            self.charge(timer.now().saturating_sub(start));
        }
        self.hub.finish_if_synchronous(batch.claim());
        batch
    }

    /// Finds out how many bytes of a cooked build `paths` need, with all that they name, and how many
    /// of those are not in the cache yet. It fetches only the index. Raw files count as 0.
    pub fn download_size(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Handle<Download> {
        self.start_download(paths, false, Priority::NORMAL)
    }

    /// Fetches those missing bytes into the cache, at a low priority, and loads nothing. Dropping the
    /// handle stops it, and keeps what has come. It fails if there is no cache with room for them.
    pub fn download(&self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Handle<Download> {
        self.start_download(paths, true, Priority::LOW)
    }

    fn start_download(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<str>>,
        fetch: bool,
        priority: Priority,
    ) -> Handle<Download> {
        let paths: Vec<String> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let name = paths.first().cloned().unwrap_or_default();
        let claim = self.hub.loads.create(&name, priority, None, move |ctx| async move {
            cooked::download(&ctx, &paths, fetch).await
        });
        self.hub.finish_if_synchronous(&claim);
        Handle::of(AnyHandle::new(claim, false))
    }

    /// Loads again, in the background, every asset that was made from the file at `path`. Each is
    /// swapped in behind its handles when it is ready, or stays as it is if that fails;
    /// [events](crate::EventKind::Reloaded) tell which.
    pub fn reload(&self, path: &str) {
        if let Ok(path) = AssetPath::new(path) {
            self.hub.loads.note_saved(&path);
        }
    }

    /// How many files have been saved so far, in use or not. When it changes, a load that has failed is worth
    /// another try.
    #[doc(hidden)]
    pub fn saves(&self) -> usize {
        self.hub.loads.graph.save_count.load(SeqCst)
    }

    /// Turns hot reload on: [reloads](Self::reload) each file as it is saved, until the result is
    /// dropped. It blocks while the source's folders are walked.
    pub fn watch(&self) -> Result<Watch> {
        let hub = Arc::downgrade(&self.hub);
        self.hub.loads.source.watch_files(Arc::new(move |path| {
            if let Some(hub) = hub.upgrade() {
                Self { hub }.reload(path);
            }
        }))
    }

    /// How many assets are on their way. It is 0 only when nothing is queued, decoding, uploading
    /// or waiting for a dependency.
    pub fn pending(&self) -> usize {
        self.hub.loads.pending()
    }

    /// Runs closures on the engine thread. The pump drains it, within the budget.
    pub fn dispatcher(&self) -> Dispatcher {
        self.hub.loads.dispatcher.clone()
    }

    /// Runs the game's own work on the workers.
    pub fn tasks(&self) -> TaskPool {
        TaskPool { hub: self.hub.clone() }
    }

    /// Runs a long-lived future ahead of all loads and tasks, until it ends or the streamer does.
    /// Its waker stays the same, and `wake_by_ref` on that neither allocates nor locks.
    #[doc(hidden)]
    pub fn spawn_upkeep<F>(&self, work: impl FnOnce(TaskContext) -> F + Send + 'static)
    where
        F: Future<Output = ()> + Send,
    {
        let hub = &self.hub;
        hub.loads.executor.start_standby();
        task::start(hub, &hub.upkeep_tasks, task::new_job(hub, Priority::HIGHEST, true), work);
    }

    /// Follows every load, and the jobs that the game reports.
    pub fn tracker(&self) -> ProgressTracker {
        ProgressTracker { hub: self.hub.clone() }
    }

    /// Begins a scope in which the calling thread can load and make assets synchronously.
    pub fn scope(&self) -> AsyncScope {
        AsyncScope::begin(self.clone())
    }

    /// Whether the calling thread is inside a [scope](Self::scope) of this streamer.
    pub fn is_async_thread(&self) -> bool {
        self.hub.loads.recordings.current().is_some()
    }

    /// The time by the streamer's [clock](crate::Builder::clock).
    pub fn now(&self) -> std::time::Duration {
        self.hub.loads.timer.now()
    }

    /// Counts `time` that the engine will spend later in its frame, because of the post, callback or
    /// scene host call that is running, against the pump's budget. Engine thread.
    pub fn charge(&self, time: std::time::Duration) {
        self.hub.charges.fetch_add(nanos(time), SeqCst);
    }

    /// Drops something that is slow to drop away from the engine thread.
    pub fn discard(&self, garbage: impl Send + 'static) {
        self.hub.sweeper.throw(garbage);
    }

    /// What a pump may spend.
    pub fn budget(&self) -> Budget {
        **self.hub.budget.load()
    }

    /// Changes the budget, from the next pump on.
    pub fn set_budget(&self, budget: Budget) {
        self.hub.budget.store(Arc::new(budget));
    }

    /// The most workers that run at once.
    pub fn workers(&self) -> usize {
        self.hub.loads.executor.workers()
    }

    /// Changes the number of workers, without waiting for them and without losing work. With
    /// zero, loaders run inside the pump, within the budget.
    pub fn set_workers(&self, count: usize) {
        self.hub.set_workers(count);
    }

    /// For an engine that compiles pipelines on a thread of its own: while it does, the workers leave it
    /// a core, which it would otherwise take from the frame.
    #[doc(hidden)]
    pub fn leave_a_core(&self, leaves: bool) {
        self.hub.loads.executor.leave_a_core(leaves);
    }

    /// Whether loads return at once.
    pub fn async_loading(&self) -> bool {
        self.hub.async_loading.load(SeqCst)
    }

    /// With this off, a load on the engine thread blocks and returns a handle that is done. On
    /// other threads, and inside a pump, loads still return at once.
    pub fn set_async_loading(&self, on: bool) {
        self.hub.async_loading.store(on, SeqCst);
    }

    /// The most CPU and GPU bytes that unused assets may keep.
    pub fn cache_limit(&self) -> u64 {
        self.hub.cache.limit.load(SeqCst)
    }

    /// Changes the cache's limit. The next pumps evict what is over it.
    pub fn set_cache_limit(&self, bytes: u64) {
        self.hub.cache.limit.store(bytes, SeqCst);
    }

    /// Has the next pumps evict every unused asset, within the budget.
    pub fn clear_cache(&self) {
        self.hub.cache.clearing.store(true, SeqCst);
    }
}

/// Streaming, the GPU budget, and a lost device.
impl Assets {
    /// Turns streaming on, for good. A texture or a cooked model that is asked for from now on is ready
    /// at its coarsest level, and then sharpens as far as it is [wanted](AnyHandle::set_want). Each step
    /// gives a [`Swapped`](crate::EventKind::Swapped) event.
    pub fn start_streaming(&self) {
        self.hub.loads.graph.wants.start_streaming();
    }

    /// Whether streaming is on.
    pub fn is_streaming(&self) -> bool {
        self.hub.loads.graph.wants.is_streaming()
    }

    /// The most bytes that textures and buffers may take, which is lower than was set if the driver has
    /// run out.
    pub fn gpu_budget(&self) -> Option<u64> {
        self.hub.loads.port.load().room.limit()
    }

    /// Sets the most bytes that textures and buffers may take. A budget turns streaming on.
    ///
    /// Nothing is created that would pass it. Room is made from the cache, then from detail that nobody
    /// wants, then from what matters least. A load that does not fit even so fails with
    /// [`OutOfGpuMemory`](crate::ErrorKind::OutOfGpuMemory). After it is lowered, the next pumps give up
    /// what is over it.
    pub fn set_gpu_budget(&self, bytes: Option<u64>) {
        if bytes.is_some() {
            self.start_streaming();
        }
        self.hub.loads.port.load().room.set_budget(bytes);
        self.hub.loads.graph.wants.note_change();
    }

    /// Whether each streamed asset that is ready has the level that is wanted, or the best that it can have.
    /// It is false from any change of a want until the pumps have followed that.
    pub fn is_sharp(&self) -> bool {
        self.hub.loads.graph.wants.are_fulfilled()
    }

    /// How often the wants have changed, and how many of those changes the pumps have followed.
    #[doc(hidden)]
    pub fn wants_stated_and_followed(&self) -> (u64, u64) {
        let wants = &self.hub.loads.graph.wants;
        (wants.changes(), wants.fulfilled())
    }

    /// Says that the view has jumped, so that earlier wants stop counting now, and not after two seconds.
    pub fn note_camera_cut(&self) {
        self.hub.loads.graph.wants.note_cut();
    }

    /// Says that the uploader's device is lost, for a game that hears of it before the uploader does.
    /// Loads that need the device then fail, until it is [replaced](crate::Streamer::replace_uploader).
    pub fn note_device_lost(&self) {
        self.hub.loads.port.load().device.note_lost();
        self.hub.blocked.wake_all();
    }
}

/// A load that is being put together. See [`Assets::request`].
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// # let assets = streamer.assets();
/// use hitchless_core::{Priority, Texture};
///
/// let cursor = assets.request::<Texture>("ui/cursor.png").priority(Priority::URGENT).load();
/// assert_eq!(cursor.priority(), Priority::URGENT);
/// ```
#[must_use = "nothing is loaded until `load` is called"]
pub struct Request<'a, T: Asset> {
    assets: &'a Assets,
    path: &'a str,
    part: Part,
    settings: T::Settings,
    priority: Priority,
    strict: bool,
}

impl<T: Asset> Request<'_, T> {
    /// Sets how the asset is made.
    pub fn settings(self, settings: T::Settings) -> Self {
        Self { settings, ..self }
    }

    /// Sets the priority of this request. An asset and its dependencies load at the highest priority
    /// of all that want them.
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// Asks for a named part of the file, such as one mesh of a model.
    pub fn part(self, name: &str) -> Self {
        Self { part: Part::Named(name.into()), ..self }
    }

    /// Makes this request fail if the asset has a problem, rather than do without what is missing.
    /// What was missing when the asset was loaded before is tried again.
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Starts the load.
    pub fn load(self) -> Handle<T> {
        let wanted = Wanted::of::<T>(self.path, self.part, self.settings);
        Handle::of(self.assets.start(wanted, self.priority, self.strict))
    }
}
