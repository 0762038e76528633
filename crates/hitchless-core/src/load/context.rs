//! What a loader can ask of the library.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::asset::Asset;
use super::cooked::{Content, CookedFile};
use super::dependency::Dependency;
use super::file::OpenFile;
use super::input::Input;
use super::loader::Loader;
use super::loads::{Loads, Origin, Running};
use super::picture::{self, Picture};
use super::registry::Wanted;
use super::scope_call::ScopeCall;
use super::{mesh, read, streaming};
use crate::base::bytes::{Bytes, BytesMut};
use crate::base::error::{Error, ErrorKind, Result, Warning, WarningKind};
use crate::base::limits::{Limits, within};
use crate::base::path::AssetPath;
use crate::base::pool;
use crate::base::sync::Mutex;
use crate::gpu::backend::Shape;
use crate::gpu::buffer::Buffer;
use crate::gpu::mesh::{Mesh, MeshSettings};
use crate::gpu::mesh_data::MeshData;
use crate::gpu::port::Port;
use crate::gpu::resource::{Payload, Resource, Upload};
use crate::gpu::shape::{TextureDesc, TextureKind, Usage};
use crate::gpu::staging::{StagingFactory, StagingLayout};
use crate::gpu::texture::{Texture, TextureSettings};
use crate::gpu::uploader::Capabilities;
use crate::graph::attempt::{Attempt, Stage};
use crate::graph::claim::Claim;
use crate::graph::detail::Level;
use crate::graph::event::AssetId;
use crate::graph::key::{FileId, Part};
use crate::graph::message::Message;
use crate::graph::meter::DECODE_SHARE;
use crate::work::gate::{Gate, Reservation};
use crate::work::job::{Job, catching};
use crate::work::promise::{Outcome, promise};
use crate::work::threads::Duty;

/// Less than this is quicker to copy in the pump than to find staging memory for.
const WORTH_STAGING: usize = 128 << 10;
/// Bytes that are in main memory already are copied to staging memory in one step, of up to this size.
const MOST_STAGED_AT_ONCE: usize = 6 << 20;

/// A loader's link to the library. Nothing here blocks a thread: waiting parks the loader.
pub struct LoadContext {
    attempt: Arc<Attempt>,
    job: Arc<Job>,
    /// Shared with its children.
    input: Arc<Input>,
    /// What this job holds of the memory allowance.
    held: Mutex<Reservation>,
    running: Running,
}

impl LoadContext {
    /// A context with a job of its own, which is yet to be started.
    pub(super) fn new(
        loads: &Arc<Loads>,
        attempt: Arc<Attempt>,
        order: u64,
        scope: Option<&Arc<ScopeCall>>,
        input: Arc<Input>,
    ) -> Arc<Self> {
        let memory = scope.map_or(&loads.memory, |scope| scope.open_gate());
        Arc::new(Self {
            job: loads.job_for(&attempt, order, scope),
            attempt,
            input,
            held: Mutex::new(memory.take(0)),
            running: Running::new(loads, scope),
        })
    }

    pub(super) fn loads(&self) -> &Arc<Loads> {
        self.running.loads()
    }

    pub(super) fn attempt(&self) -> &Arc<Attempt> {
        &self.attempt
    }

    pub(super) fn job(&self) -> &Arc<Job> {
        &self.job
    }

    pub(super) fn input(&self) -> &Input {
        &self.input
    }

    pub(super) fn port(&self) -> &Arc<Port> {
        self.input.port.get_or_init(|| Box::new(self.loads().port.load_full()))
    }

    /// A resource with no object yet.
    pub(super) fn resource(&self, shape: Shape, kept: Option<Bytes>) -> Arc<Resource> {
        Resource::new(self.port(), shape, kept, self.input.grant.clone())
    }

    /// The scope's call that this runs in, if it does not run on the workers.
    pub(super) fn scope(&self) -> Option<&Arc<ScopeCall>> {
        self.running.scope()
    }

    /// One of the streamer's gates, unless this runs in a scope, which waits for no other thread.
    pub(super) fn gate<'a>(&'a self, gate: &'a Arc<Gate>) -> &'a Arc<Gate> {
        self.scope().map_or(gate, |scope| scope.open_gate())
    }

    pub(super) fn memory(&self) -> &Arc<Gate> {
        self.gate(&self.loads().memory)
    }

    /// The bytes that it holds of that.
    pub(super) fn held(&self) -> u64 {
        self.held.lock().amount()
    }

    /// Runs `work`, timing it, catching its panics, and telling the allowance when it is parked.
    pub(super) async fn attend<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(catching("the loader", work));
        let mut parked = None;
        std::future::poll_fn(|cx| {
            drop(parked.take());
            let start = self.loads().timer.now();
            let poll = work.as_mut().poll(cx);
            self.attempt.add_work(self.loads().timer.now().saturating_sub(start));
            if poll.is_pending() && !self.job.gave_way() {
                parked = Some(self.memory().park(self.held()));
            }
            poll
        })
        .await
    }

    /// The file that is being loaded.
    pub fn path(&self) -> &AssetPath {
        &self.attempt.identity().key.path
    }

    /// The asset's path, or `path#part`.
    #[doc(hidden)]
    pub fn name(&self) -> &str {
        self.attempt.name()
    }

    /// The name of the part that is asked for, in a loader that
    /// [`loads_parts`](crate::Loader::loads_parts).
    pub fn part(&self) -> Option<&str> {
        match &self.attempt.identity().key.part {
            Part::Named(name) => Some(name),
            Part::Whole | Part::Embedded(..) => None,
        }
    }

    /// The sizes past which input is refused.
    pub fn limits(&self) -> &Limits {
        &self.loads().limits
    }

    /// What the device can take.
    pub fn capabilities(&self) -> &Capabilities {
        &self.port().capabilities
    }

    /// What the uploader [has for loaders](crate::Uploader::device_for_loaders), if that is a `T`. The
    /// asset then fails if the device is lost meanwhile, and is loaded again for a new one.
    pub fn device<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.attempt.note_device(&self.port().device);
        self.port().shared_with_loaders()?.downcast().ok()
    }

    /// Whether the asset may come in levels of detail.
    #[doc(hidden)]
    pub fn is_streaming(&self) -> bool {
        self.attempt.identity().streams
    }

    /// Offers the levels in which the asset can be made, finest first, and says which to make. The first
    /// load makes the coarsest, and the loader runs again for each other that is needed.
    #[doc(hidden)]
    pub fn choose_level(&self, levels: &[Level]) -> usize {
        if self.is_streaming() && levels.len() > 1 { self.attempt.choose_level(levels) } else { 0 }
    }

    /// The asset at its coarsest level, if the loader is running for another.
    #[doc(hidden)]
    pub fn coarsest<T: Asset>(&self) -> Option<Arc<T>> {
        self.attempt.change()?.coarsest.clone().downcast().ok()
    }

    /// How many levels to leave out from the top of a texture that would otherwise be `whole`: 0 unless
    /// it [streams](crate::Assets::start_streaming). The loader then runs again for each level that is
    /// needed. [`picture`](Self::picture) asks this by itself.
    pub fn streamed_level(&self, whole: &TextureDesc, settings: &TextureSettings) -> u32 {
        streaming::streamed_level(self, whole, settings)
    }

    /// Says, of some dependencies, how many of the asset's own [units](crate::Want::pixels_per_unit) one
    /// of theirs covers. With 0, nothing is wanted of one for this asset's sake. Default: 1.
    #[doc(hidden)]
    pub fn set_spans(&self, spans: BTreeMap<AssetId, f32>) {
        self.attempt.dependencies().set_spans(spans);
    }

    /// The asset's own bytes: its file, or what [`embed`](Self::embed) was given.
    pub async fn read(&self) -> Result<Bytes> {
        if let Some(bytes) = self.input.embedded() {
            self.input.inspect(self.attempt.name(), bytes)?;
            return Ok(bytes.clone());
        }
        if let Some(part) = &self.input.file_part {
            return Box::pin(read::read_part(self, part)).await;
        }
        if let Some(bytes) = self.input.take_read_early() {
            return Ok(bytes);
        }
        self.attempt.set_stage(Stage::Reading);
        let bytes = read::read_file(self, self.path(), true).await;
        self.attempt.set_stage(Stage::Decoding);
        bytes
    }

    /// The cooked forms of the asset's own file, if it has any. Otherwise [`read`](Self::read) it.
    #[doc(hidden)]
    pub async fn cooked(&self) -> Result<Option<Arc<dyn CookedFile>>> {
        if !self.input.has_own_file() || self.loads().source.as_cooked().is_none() {
            return Ok(None);
        }
        self.attempt.set_stage(Stage::Reading);
        let content = Box::pin(read::read_content(self, self.path(), true, true)).await;
        self.attempt.set_stage(Stage::Decoding);
        match content? {
            Content::Plain(bytes) => self.input.keep_read_early(bytes),
            Content::Cooked(file) => return Ok(Some(file)),
        }
        Ok(None)
    }

    /// The asset's own file, to be read in pieces for as long as the asset lives. It is read whole
    /// now if the source cannot do that.
    pub async fn open(&self) -> Result<Arc<dyn OpenFile>> {
        if self.input.has_own_file() {
            self.note_reading(self.path());
            // A small file may be an impostor, which only reading it shows.
            let file = self.loads().source.open_file(self.path());
            if let Some(file) = file.filter(|file| file.size() > 64 << 10) {
                return Ok(file);
            }
        }
        Ok(Arc::new(self.read().await?))
    }

    /// The bytes of another file that is no asset by itself, such as a glTF's buffer. The path is
    /// from the root; see [`AssetPath::sibling`].
    pub async fn read_file(&self, path: &str) -> Result<Bytes> {
        read::read_file(self, &AssetPath::new(path)?, false).await
    }

    /// The size of a file, if it exists under exactly this name and the source can tell at once.
    pub fn file_size(&self, path: &str) -> Option<u64> {
        self.loads().source.size_of(&AssetPath::new(path).ok()?)
    }

    /// Call it before the file is opened, so that the asset is reloaded by any save that it misses.
    pub(super) fn note_reading(&self, path: &AssetPath) {
        let file = FileId::of(path.as_str());
        self.attempt.tell(Message::Reads(self.attempt.identity().id, file));
        self.input.note_save(self.loads().graph.last_save_of(file));
    }

    /// Starts loading another asset, at this one's priority. This one is ready only after that
    /// one has ended; if it fails, that is a problem and this one goes on without it. The path is
    /// from the root; see [`AssetPath::sibling`].
    pub fn depend<T: Asset>(&self, path: &str, settings: T::Settings) -> Dependency<T> {
        self.name_dependency(
            Wanted::of::<T>(path, Part::Whole, settings),
            Origin::Loader(self, None),
        )
    }

    /// Like [`depend`](Self::depend), with the type that the file's extension stands for.
    pub fn depend_any(&self, path: &str) -> Dependency<dyn Any> {
        self.name_dependency(Wanted::any(path), Origin::Loader(self, None))
    }

    /// See [`Assets::loads_as`](crate::Assets::loads_as).
    #[doc(hidden)]
    pub fn loads_as<T: Asset>(&self, path: &str) -> bool {
        self.loads().registry.loads_as::<T>(path)
    }

    /// Whether the loader for the extension of `path` [makes custom models](Loader::makes_custom_models).
    #[doc(hidden)]
    pub fn is_custom_model(&self, path: &str) -> bool {
        self.loads().registry.by_extension_of(path).is_some_and(|loader| loader.serves_as_model())
    }

    /// Like [`depend`](Self::depend), for an asset whose bytes lie inside this file. `label`
    /// tells it from the others there.
    pub fn embed<T: Asset>(
        &self,
        label: &str,
        bytes: Bytes,
        settings: T::Settings,
    ) -> Dependency<T> {
        let wanted = Wanted::of::<T>(self.path().as_str(), self.inner_part(label), settings);
        self.name_dependency(wanted, Origin::Loader(self, Some(bytes)))
    }

    /// Like [`embed`](Self::embed), for an asset that `loader` makes. If that reads only other files,
    /// name one of them as `file`: assets with the same file and label are then shared.
    #[doc(hidden)]
    pub fn derive<L: Loader>(
        &self,
        file: Option<&str>,
        label: &str,
        settings: <L::Asset as Asset>::Settings,
        loader: L,
    ) -> Dependency<L::Asset> {
        let (path, part) = match file {
            Some(path) => (path, Part::Embedded(label.into(), 0)),
            None => (self.path().as_str(), self.inner_part(label)),
        };
        let wanted = Wanted::of::<L::Asset>(path, part, settings);
        self.name_dependency(wanted, Origin::Deriver(self, Arc::new(loader)))
    }

    fn inner_part(&self, label: &str) -> Part {
        let label = match &self.attempt.identity().key.part {
            Part::Embedded(outer, _) => format!("{outer}/{label}").into(),
            Part::Whole | Part::Named(_) => label.into(),
        };
        Part::Embedded(label, self.input.last_save())
    }

    fn name_dependency<T: ?Sized>(&self, wanted: Wanted<'_>, origin: Origin<'_>) -> Dependency<T> {
        let claim = self.loads().request(wanted, origin);
        let dependency = Dependency::new(claim.slot().clone(), self.attempt.id());
        if let Err(cycle) = self.attempt.link(claim, None) {
            self.attempt.fail(cycle);
        }
        dependency
    }

    /// Waits for the decoded value of a dependency, whose uploads and own dependencies may still
    /// be coming. Once this has given a value, this asset fails if that one does.
    pub async fn need<T: Asset>(&self, dependency: &Dependency<T>) -> Result<Arc<T>> {
        let (slot, attempt) = (dependency.slot(), &self.attempt);
        if dependency.named_by() != attempt.id() {
            attempt.link(Claim::new(slot, attempt.priority()), None)?;
        }
        // A dependency that closed a cycle has no edge, and would never be decoded.
        if let Some(failure) = attempt.failure() {
            return Err(failure);
        }
        let (value, seen) = std::future::poll_fn(|cx| slot.poll_decoded(cx.waker())).await;
        let (dependency, got_value) = (slot.clone(), value.is_ok());
        let slot = attempt.identity().id;
        attempt.tell(Message::Needed { slot, attempt: attempt.id(), dependency, seen, got_value });
        value?.downcast().map_err(|_| Error::new(ErrorKind::Other, "the asset is of another type"))
    }

    /// Starts a part of this load on another worker. Dropping the result cancels it.
    pub fn child<T, F>(&self, work: impl FnOnce(Arc<Self>) -> F + Send + 'static) -> Child<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send,
    {
        let (attempt, order) = (self.attempt.clone(), self.job.spec().order);
        let ctx = Self::new(self.loads(), attempt, order, self.scope(), self.input.clone());
        let job = ctx.job.clone();
        let (promise, outcome) = promise(|| Error::new(ErrorKind::Cancelled, "cancelled"));
        job.start(async move {
            let result = ctx.attend(async { work(ctx.clone()).await }).await;
            drop(ctx);
            promise.keep(result);
        });
        Child { job, outcome }
    }

    /// Lets a more urgent load, a cancellation or the end of the frame's budget take effect.
    /// It costs a few nanoseconds when there is none.
    pub async fn checkpoint(&self) {
        self.job.checkpoint().await;
    }

    /// A checkpoint before a stretch that cannot be cut and takes about `expected`. With zero
    /// workers, one that does not fit the budget gets the start of a frame and is reported.
    pub async fn indivisible(&self, expected: Duration) {
        self.job.indivisible(expected).await;
    }

    /// Whether this runs on a worker, rather than inside the pump.
    #[doc(hidden)]
    pub fn is_on_worker(&self) -> bool {
        Duty::current() == Duty::Worker
    }

    /// Runs `call` in a pump, for what only a browser's main thread can do.
    #[cfg(target_family = "wasm")]
    pub async fn on_main_thread<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        if !self.is_on_worker() {
            return Ok(call());
        }
        let (promise, outcome) = promise(Error::shut_down);
        self.loads().dispatcher.defer(move || promise.keep(Ok(call())));
        outcome.await
    }

    /// Whether nobody wants the asset any more, for decoders that can be stopped but not paused.
    #[doc(hidden)]
    pub fn cancel_check(&self) -> impl Fn() -> bool + Send + Sync + 'static {
        let job = self.job.clone();
        move || job.is_cancelled()
    }

    /// Says how much of the decoding is done, from 0 to 1.
    pub fn progress(&self, fraction: f64) {
        self.attempt.meter().advance_towards(DECODE_SHARE, fraction.clamp(0.0, 1.0));
    }

    /// Notes something that the author should know.
    pub fn warn(&self, message: impl Display) {
        self.warn_about(WarningKind::Content, self.attempt.name(), message.to_string());
    }

    pub(super) fn warn_about(&self, kind: WarningKind, path: &str, message: String) {
        self.attempt.findings().warn(Warning { kind, path: path.to_owned(), message });
    }

    /// Announces `bytes` of memory before they are allocated. It refuses an asset that is past the
    /// limit or for which the system has no memory, and waits while too many decoded bytes are on
    /// their way to the GPU.
    pub async fn reserve(&self, bytes: u64) -> Result<()> {
        self.announce(bytes).await?;
        self.check_memory(bytes)
    }

    /// Fails if the system would not give `bytes` now.
    #[doc(hidden)]
    pub fn check_memory(&self, bytes: u64) -> Result<()> {
        pool::check_available(usize::try_from(bytes).unwrap_or(usize::MAX))
    }

    pub(super) async fn announce(&self, bytes: u64) -> Result<()> {
        let limit = self.limits().decoded_bytes.min(isize::MAX as u64);
        let before = self.input.count_reserved(bytes.min(limit));
        within("the decoded size", before.saturating_add(bytes), "decoded_bytes", limit)?;
        self.hold(self.memory().reserve(&self.job, bytes, || self.held()).await);
        Ok(())
    }

    /// [Reserves](Self::reserve) room for `len` items, and gives an empty list with that room. Use it
    /// where `len` comes from a file: if there is no memory, this load fails and the process lives.
    pub async fn vec_with_capacity<T>(&self, len: u64) -> Result<Vec<T>> {
        let bytes = len.saturating_mul(size_of::<T>() as u64);
        self.announce(bytes).await?;
        let mut items = Vec::new();
        items.try_reserve_exact(len as usize).map_err(|_| pool::exhausted(bytes as usize))?;
        Ok(items)
    }

    pub(super) fn hold(&self, reservation: Reservation) {
        self.held.lock().absorb(reservation);
    }

    /// [Reserves](Self::reserve) `len` bytes and gives a buffer of that size, recycled if possible.
    pub async fn buffer(&self, len: u64) -> Result<BytesMut> {
        self.announce(len).await?;
        let (pool, on_worker) = (&self.loads().pool, Duty::current() == Duty::Worker);
        #[allow(unused_mut, reason = "where the system maps pages")]
        let mut storage = pool.take(len as usize, self.loads().memory.used(), on_worker)?;
        #[cfg(not(any(unix, windows)))]
        while storage.clear_towards(len as usize) {
            self.checkpoint().await;
        }
        Ok(BytesMut::from_pool(pool, storage, len as usize))
    }

    /// Begins a picture, refusing one that is past the limits.
    pub async fn picture(
        &self,
        width: u32,
        height: u32,
        settings: &TextureSettings,
    ) -> Result<Picture<'_>> {
        Picture::begin(self, width, height, settings).await
    }

    /// Refuses a texture that is impossible or past the limits. Otherwise says how often it must be
    /// halved to fit `settings` and the device, with a warning if the device is the reason.
    #[doc(hidden)]
    pub fn halvings_to_fit(&self, desc: &TextureDesc, settings: &TextureSettings) -> Result<u32> {
        picture::halvings_to_fit(self, desc, settings)
    }

    /// Checks `data`, packs it as `settings` say and queues the uploads, for which the asset
    /// then waits.
    pub async fn upload_mesh(&self, data: MeshData, settings: &MeshSettings) -> Result<Mesh> {
        mesh::upload_mesh(self, data, settings).await
    }

    /// Queues a texture's upload, for which the asset then waits. `data` is laid out as `desc`
    /// says. To have mips made and a load's settings applied, use [`picture`](Self::picture).
    pub fn upload_texture(
        &self,
        desc: TextureDesc,
        data: Bytes,
        keep_data: bool,
    ) -> Result<Texture> {
        let shape = self.port().texture_shape(desc)?;
        if desc.byte_len() != data.len() as u64 {
            let cause =
                format!("the texture needs {} bytes and has {}", desc.byte_len(), data.len());
            return Err(Error::malformed(cause));
        }
        Ok(Texture { resource: self.upload(shape, data, keep_data)?, desc })
    }

    /// [Uploads](Self::upload_texture) a texture, or keeps it in main memory if `settings` say so.
    #[doc(hidden)]
    pub fn finish_texture(
        &self,
        desc: TextureDesc,
        data: Bytes,
        settings: &TextureSettings,
    ) -> Result<Texture> {
        if !settings.is_in_main_memory() {
            return self.upload_texture(desc, data, settings.keep_data);
        }
        Ok(Texture { resource: self.resource(Shape::Texture(desc), Some(data)), desc })
    }

    /// Queues a buffer's upload, for which the asset then waits. Its size is a multiple of 4.
    pub fn upload_buffer(&self, usage: Usage, data: Bytes, keep_data: bool) -> Result<Buffer> {
        let shape = self.port().buffer_shape(usage, &data)?;
        self.upload(shape, data, keep_data).map(Buffer)
    }

    /// Counts `bytes` that the engine uploads itself towards the GPU budget, for as long as the result
    /// lives. The asset waits for that room, and fails if there is none.
    #[doc(hidden)]
    pub fn count_foreign_gpu_bytes(&self, bytes: usize) -> Result<Buffer> {
        let resource = self.resource(Shape::Foreign(bytes as u64), None);
        self.send_payload(&resource, 0, Payload::Foreign(bytes))?;
        Ok(Buffer(resource))
    }

    fn upload(&self, shape: Shape, data: Bytes, keep_data: bool) -> Result<Arc<Resource>> {
        let kept = (keep_data || self.capabilities().in_memory).then(|| data.clone());
        let resource = self.resource(shape, kept);
        self.send(&resource, 0, data).map(|()| resource)
    }

    /// Queues the next bytes of `resource`, which begin at `offset`.
    pub(super) fn send(&self, resource: &Arc<Resource>, offset: usize, data: Bytes) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        if let Shape::Texture(desc) = &resource.shape
            && data.len() <= MOST_STAGED_AT_ONCE
            && let Some(factory) = self.staging_factory(desc, data.len())
            && let Some(mut staged) = StagingLayout::new(desc, offset, data.len()).stage(&factory)
        {
            staged.fill(&data);
            return self.send_payload(resource, offset, Payload::Staged(staged.finish()));
        }
        self.send_payload(resource, offset, Payload::Memory(data))
    }

    /// What gives staging memory for `len` bytes of a texture, if that is possible here and pays.
    pub(super) fn staging_factory(
        &self,
        desc: &TextureDesc,
        len: usize,
    ) -> Option<Arc<StagingFactory>> {
        let pays = desc.kind == TextureKind::Flat && len >= WORTH_STAGING;
        (pays && self.scope().is_none() && self.is_on_worker())
            .then(|| self.port().staging_factory())?
    }

    pub(super) fn send_payload(
        &self,
        resource: &Arc<Resource>,
        offset: usize,
        data: Payload,
    ) -> Result<()> {
        if offset == 0 && self.scope().is_none() {
            resource.create_early(self.attempt.name())?;
        }
        let reservation = self.held.lock().split(data.len() as u64);
        let upload = Upload::new(&self.attempt, resource, offset, data, reservation);
        match self.scope() {
            Some(scope) => scope.record(upload),
            None => self.loads().arrivals.push(upload),
        }
        Ok(())
    }
}

/// A part of a load that runs in parallel. Await it for its result; drop it to cancel it.
#[must_use = "dropping a child cancels it"]
pub struct Child<T> {
    job: Arc<Job>,
    outcome: Outcome<T>,
}

impl<T> Future for Child<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        self.outcome.poll(cx.waker())
    }
}

impl<T> Drop for Child<T> {
    fn drop(&mut self) {
        self.job.cancel();
    }
}
