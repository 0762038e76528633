//! What a loader can ask of the library.

use std::any::Any;
use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::asset::Asset;
use super::dependency::Dependency;
use super::inline::Inline;
use super::launch::Origin;
use super::registry::Wanted;
use super::shared::{LoadContext, Loads, Run, Running};
use crate::base::bytes::{Bytes, BytesMut};
use crate::base::error::{Error, ErrorKind, Result, Warning, WarningKind};
use crate::base::limits::{Limits, within};
use crate::base::path::AssetPath;
use crate::base::sync::{Mutex, Relaxed};
use crate::gpu::backend::Shape;
use crate::gpu::buffer::Buffer;
use crate::gpu::resource::{Resource, Upload};
use crate::gpu::shape::{TextureDesc, Usage};
use crate::gpu::texture::Texture;
use crate::gpu::uploader::Capabilities;
use crate::graph::edges::link;
use crate::graph::key::Part;
use crate::graph::node::{DECODE_SHARE, Lease, Node};
use crate::work::gate::{Charge, Gate};
use crate::work::job::{Job, catching};
use crate::work::promise::{Outcome, promise};
use crate::work::threads::Duty;

/// An asset's warnings beyond this many are dropped.
const MOST_WARNINGS: usize = 100;

impl LoadContext {
    /// A context with a job of its own, which is yet to be started.
    pub(super) fn new(
        loads: &Arc<Loads>,
        node: &Arc<Node>,
        order: u64,
        inline: Option<&Arc<Inline>>,
        run: Arc<Run>,
    ) -> Arc<Self> {
        let held = Mutex::new(inline.map_or(&loads.memory, |inline| &inline.open_gate).charge(0));
        let (job, running) = (loads.job_for(node, order, inline), Running::new(loads, inline));
        Arc::new(Self { loads: loads.clone(), node: node.clone(), job, run, held, running })
    }

    /// The scope's call that this runs in, if it does not run on the workers.
    pub(super) fn inline(&self) -> Option<&Arc<Inline>> {
        self.running.inline.as_ref()
    }

    /// One of the streamer's gates, unless this runs in a scope, which waits for no other thread.
    pub(super) fn gate<'a>(&'a self, gate: &'a Arc<Gate>) -> &'a Arc<Gate> {
        self.inline().map_or(gate, |inline| &inline.open_gate)
    }

    /// Runs `work`, timing it, catching its panics, and telling the allowance when it is parked.
    pub(super) async fn attend<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(catching("the loader", work));
        let mut parked = None;
        std::future::poll_fn(|cx| {
            drop(parked.take());
            let start = self.loads.timer.now();
            let poll = work.as_mut().poll(cx);
            self.node.add_work(self.loads.timer.now().saturating_sub(start));
            if poll.is_pending() && !self.job.gave_way() {
                let held = self.held.lock().amount();
                parked = Some(self.gate(&self.loads.memory).park(held));
            }
            poll
        })
        .await
    }

    /// The file that is being loaded.
    pub fn path(&self) -> &AssetPath {
        &self.node.key.path
    }

    /// The name of the part that is asked for, in a loader that
    /// [`loads_parts`](crate::Loader::loads_parts).
    pub fn part(&self) -> Option<&str> {
        match &self.node.key.part {
            Part::Named(name) => Some(name),
            Part::Whole | Part::Embedded(_) => None,
        }
    }

    /// The sizes past which input is refused.
    pub fn limits(&self) -> &Limits {
        &self.loads.limits
    }

    /// What the device can take.
    pub fn capabilities(&self) -> &Capabilities {
        &self.loads.port.capabilities
    }

    /// Starts loading another asset, at this one's priority. This one is ready only after that
    /// one has ended; if it fails, that is a problem and this one goes on without it. The path is
    /// from the root; see [`AssetPath::sibling`].
    pub fn depend<T: Asset>(&self, path: &str, settings: T::Settings) -> Dependency<T> {
        self.name_dependency(Wanted::of::<T>(path, Part::Whole, settings), None)
    }

    /// Like [`depend`](Self::depend), with the type that the file's extension stands for.
    pub fn depend_any(&self, path: &str) -> Dependency<dyn Any> {
        self.name_dependency(Wanted::any(path), None)
    }

    /// Like [`depend`](Self::depend), for an asset whose bytes lie inside this file. `label`
    /// tells it from the others there.
    pub fn embed<T: Asset>(
        &self,
        label: &str,
        bytes: Bytes,
        settings: T::Settings,
    ) -> Dependency<T> {
        let label = match &self.node.key.part {
            Part::Embedded(outer) => format!("{outer}/{label}").into(),
            Part::Whole | Part::Named(_) => label.into(),
        };
        let wanted = Wanted::of::<T>(self.path().as_str(), Part::Embedded(label), settings);
        self.name_dependency(wanted, Some(bytes))
    }

    fn name_dependency<T: ?Sized>(
        &self,
        wanted: Wanted<'_>,
        bytes: Option<Bytes>,
    ) -> Dependency<T> {
        let lease = self.loads.request(wanted, Origin::Loader(self, bytes));
        let node = lease.node().clone();
        if let Err(cycle) = link(&self.node, lease, false) {
            self.node.inner.lock().failure.get_or_insert(cycle);
        }
        Dependency { node, named_by: self.node.id, asset_type: PhantomData }
    }

    /// Waits for the decoded value of a dependency, whose uploads and own dependencies may still
    /// be coming. Once this has given a value, this asset fails if that one does.
    pub async fn need<T: Asset>(&self, dependency: &Dependency<T>) -> Result<Arc<T>> {
        let node = &dependency.node;
        if dependency.named_by != self.node.id {
            link(&self.node, Lease::new(node), false)?;
        }
        // A dependency that closed a cycle has no edge, and would never be decoded.
        let doomed = self.node.inner.lock().failure.clone();
        doomed.map_or(Ok(()), Err)?;
        let value = std::future::poll_fn(|cx| node.poll_decoded(cx.waker())).await?;
        link(&self.node, Lease::new(node), true)?;
        self.node.inner.lock().origins.needed.push(node.id);
        value.downcast().map_err(|_| Error::new(ErrorKind::Other, "the asset is of another type"))
    }

    /// Starts a part of this load on another worker. Dropping the result cancels it.
    pub fn child<T, F>(&self, work: impl FnOnce(Arc<Self>) -> F + Send + 'static) -> Child<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send,
    {
        let ctx =
            Self::new(&self.loads, &self.node, self.job.order, self.inline(), self.run.clone());
        let job = ctx.job.clone();
        let (promise, outcome) = promise(|| Error::new(ErrorKind::Cancelled, "cancelled"));
        job.start(async move {
            let result = ctx.attend(async { work(ctx.clone()).await }).await;
            drop(ctx);
            promise.keep(result);
        });
        self.node.adopt(&job);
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
        let callback = Box::new(move |_: &Arc<Node>| promise.keep(Ok(call())));
        self.loads.graph.callbacks.push((self.node.clone(), callback));
        std::future::poll_fn(|cx| outcome.poll(cx.waker())).await
    }

    /// Whether nobody wants the asset any more, for decoders that can be stopped but not paused.
    #[doc(hidden)]
    pub fn cancel_check(&self) -> impl Fn() -> bool + Send + Sync + 'static {
        let job = self.job.clone();
        move || job.is_cancelled()
    }

    /// Says how much of the decoding is done, from 0 to 1.
    pub fn progress(&self, fraction: f64) {
        self.node.inner.lock().meter.advance_towards(DECODE_SHARE, fraction.clamp(0.0, 1.0));
    }

    /// Notes something that the author should know.
    pub fn warn(&self, message: impl Display) {
        self.warn_about(WarningKind::Content, &self.node.name, message.to_string());
    }

    pub(super) fn warn_about(&self, kind: WarningKind, path: &str, message: String) {
        let warning = Warning { kind, path: path.to_owned(), message };
        let mut inner = self.node.inner.lock();
        inner.has_findings = true;
        if inner.warnings.len() < MOST_WARNINGS && !inner.warnings.contains(&warning) {
            inner.warnings.push(warning);
        }
    }

    /// Announces `bytes` of memory before they are allocated. It refuses an asset that is past
    /// the limit, and waits while too many decoded bytes are on their way to the GPU.
    pub async fn reserve(&self, bytes: u64) -> Result<()> {
        let limit = self.limits().decoded_bytes.min(isize::MAX as u64);
        let before = self.run.reserved.fetch_add(bytes.min(limit), Relaxed);
        within("the decoded size", before.saturating_add(bytes), "decoded_bytes", limit)?;
        let own = || self.held.lock().amount();
        self.hold(self.gate(&self.loads.memory).acquire(&self.job, bytes, own).await);
        Ok(())
    }

    pub(super) fn hold(&self, charge: Charge) {
        self.held.lock().absorb(charge);
    }

    /// [Reserves](Self::reserve) `len` bytes and gives a buffer of that size, recycled if possible.
    pub async fn buffer(&self, len: u64) -> Result<BytesMut> {
        self.reserve(len).await?;
        let (pool, on_worker) = (&self.loads.pool, Duty::current() == Duty::Worker);
        #[allow(unused_mut, reason = "where the system maps pages")]
        let mut storage = pool.take(len as usize, self.loads.memory.used(), on_worker)?;
        #[cfg(not(any(unix, windows)))]
        while storage.clear_towards(len as usize) {
            self.checkpoint().await;
        }
        Ok(BytesMut::from_pool(pool, storage, len as usize))
    }

    /// Queues a texture's upload, for which the asset then waits. `data` is laid out as `desc`
    /// says. To have mips made and a load's settings applied, use [`picture`](Self::picture).
    pub fn upload_texture(
        &self,
        desc: TextureDesc,
        data: Bytes,
        keep_data: bool,
    ) -> Result<Texture> {
        let shape = self.loads.port.texture_shape(desc)?;
        if desc.byte_len() != data.len() as u64 {
            let cause =
                format!("the texture needs {} bytes and has {}", desc.byte_len(), data.len());
            return Err(Error::malformed(cause));
        }
        Ok(Texture { resource: self.upload(shape, data, keep_data)?, desc })
    }

    /// Queues a buffer's upload, for which the asset then waits. Its size is a multiple of 4.
    pub fn upload_buffer(&self, usage: Usage, data: Bytes, keep_data: bool) -> Result<Buffer> {
        let shape = self.loads.port.buffer_shape(usage, &data)?;
        self.upload(shape, data, keep_data).map(Buffer)
    }

    fn upload(&self, shape: Shape, data: Bytes, keep_data: bool) -> Result<Arc<Resource>> {
        let kept = (keep_data || self.capabilities().in_memory).then(|| data.clone());
        let resource = Arc::new(self.loads.port.resource(shape, kept));
        self.send(&resource, 0, data).map(|()| resource)
    }

    /// Queues the next bytes of `resource`, which begin at `offset`.
    pub(super) fn send(&self, resource: &Arc<Resource>, offset: usize, data: Bytes) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        if offset == 0 && self.inline().is_none() {
            resource.create_early(&self.node.name)?;
        }
        let charge = self.held.lock().split(data.len() as u64);
        let upload = Upload::new(&self.node, resource, offset, data, charge);
        match self.inline() {
            Some(inline) => inline.uploads.lock().push(upload),
            None => self.loads.port.arrivals.push(upload),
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
