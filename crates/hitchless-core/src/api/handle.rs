//! Counted references to assets.

use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::priority::Priority;
use crate::graph::claim::Claim;
use crate::graph::detail::Detail;
use crate::graph::event::{AssetId, State};
use crate::graph::findings::Findings;
use crate::graph::slot::{Content, Slot};
use crate::graph::version::Pinned;
use crate::graph::want::Want;
use crate::load::asset::Asset;
use crate::load::dependency::Dependency;

/// A request for an asset of any type. Usable on any thread; only [`wait`](Self::wait) blocks, and
/// asking for the state, the progress or the value never waits for another thread.
///
/// Clones are the same request, and share its priority. When the last handle to an asset goes, the
/// next pump cancels its load or, if it is ready, moves it to the cache.
#[derive(Clone)]
#[must_use = "dropping the last handle cancels the load"]
pub struct AnyHandle {
    claim: Arc<Claim>,
    is_strict: bool,
}

/// Why the request has failed, if it has. A strict one takes a problem for a failure.
fn failure(slot: &Slot, is_strict: bool) -> Option<Error> {
    if is_strict && slot.state() == State::Ready {
        return Findings::detached(slot).each_problem().next();
    }
    slot.failure()
}

fn outcome<T: Asset>(slot: &Slot, is_strict: bool) -> Result<Arc<T>> {
    let missing =
        || Error::new(ErrorKind::Other, "the asset is of another type").in_file(slot.name());
    failure(slot, is_strict).map_or_else(|| value_of(slot).ok_or_else(missing), Err)
}

fn value_of<T: Asset>(slot: &Slot) -> Option<Arc<T>> {
    slot.content().decoded()?.ok()?.downcast().ok()
}

impl AnyHandle {
    pub(super) fn new(claim: Claim, is_strict: bool) -> Self {
        claim.set_want(Want::WHOLE);
        Self { claim: Arc::new(claim), is_strict }
    }

    /// For an asset that somebody else has asked for.
    pub(super) fn to(slot: &Arc<Slot>) -> Self {
        Self { claim: Arc::new(Claim::modest(slot)), is_strict: false }
    }

    pub(super) fn claim(&self) -> &Arc<Claim> {
        &self.claim
    }

    pub(super) fn slot(&self) -> &Arc<Slot> {
        self.claim.slot()
    }

    /// The asset's id, as events give it.
    pub fn id(&self) -> AssetId {
        self.slot().asset_id()
    }

    /// The asset's normalised path, or `path#part`.
    pub fn path(&self) -> &str {
        self.slot().name()
    }

    /// How far the load has come.
    pub fn state(&self) -> State {
        match self.slot().state() {
            State::Ready if self.is_strict && self.slot().content().findings().has_problems() => {
                State::Failed
            }
            state => state,
        }
    }

    /// Whether the asset can be used.
    pub fn is_ready(&self) -> bool {
        self.state() == State::Ready
    }

    /// Whether the load has ended, either way.
    pub fn is_done(&self) -> bool {
        self.slot().is_done()
    }

    /// From 0 to 1, over the asset and its dependencies. It never falls, and is 1 only when done.
    pub fn progress(&self) -> f64 {
        match &**self.slot().content() {
            Content::Loading(attempt) => attempt.progress(),
            Content::Ended(_) => 1.0,
        }
    }

    /// Why the load failed, if it has.
    pub fn error(&self) -> Option<Error> {
        failure(self.slot(), self.is_strict)
    }

    /// The dependencies, at any depth, that failed and are done without.
    pub fn problems(&self) -> Vec<Error> {
        Findings::of(self.slot()).problems()
    }

    /// The warnings about the asset and its dependencies.
    pub fn warnings(&self) -> Vec<Warning> {
        Findings::of(self.slot()).warnings()
    }

    /// What [`problems`](Self::problems) and [`warnings`](Self::warnings) give, to be listed later.
    /// It takes constant time and holds no asset.
    #[doc(hidden)]
    pub fn findings(&self) -> Findings {
        Findings::detached(self.slot())
    }

    /// The priority of this request.
    pub fn priority(&self) -> Priority {
        self.claim.priority()
    }

    /// Changes the priority of this request, up or down. An asset and its dependencies load at the
    /// highest priority of all that want them.
    pub fn set_priority(&self, priority: Priority) {
        self.claim.set_priority(priority);
    }

    /// Like [`set_priority`](Self::set_priority), unless the priority is higher already.
    pub fn raise_priority(&self, priority: Priority) {
        self.claim.raise_priority(priority);
    }

    /// Sets how much detail this request wants of the asset and its dependencies, in a game that
    /// [streams](crate::Assets::start_streaming). An asset gets the most that any request wants.
    ///
    /// A load wants it whole until this is called. A handle that is made of a dependency wants nothing.
    pub fn set_want(&self, want: Want) {
        self.claim.set_want(want);
    }

    /// Which level of detail the asset itself has, if it is ready and streamed.
    pub fn detail(&self) -> Option<Detail> {
        self.slot().detail()
    }

    /// Keeps loaded the dependencies of the value that the asset has now, whatever a reload does.
    #[doc(hidden)]
    pub fn pin(&self) -> Pinned {
        Pinned::new(&self.claim)
    }

    /// A value that lives as long as the asset, through its reloads. An asset has one, of one type.
    #[doc(hidden)]
    pub fn companion<T: Any + Default + Send + Sync>(&self) -> &T {
        let any = self.slot().identity().companion.get_or_init(|| Box::new(Box::<T>::default()));
        any.downcast_ref().expect("an asset's companion is always of the same type")
    }

    /// Blocks until the load has ended. See [`Handle::wait`].
    pub fn wait(&self) -> Result<()> {
        self.claim.wait()?;
        self.error().map_or(Ok(()), Err)
    }

    /// See [`Handle::on_done`].
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let is_strict = self.is_strict;
        self.slot()
            .on_done(Box::new(move |slot| callback(failure(slot, is_strict).map_or(Ok(()), Err))));
    }

    /// The assets that it has named so far, each once.
    pub fn dependencies(&self) -> Vec<Self> {
        let dependencies = self.slot().content().dependencies().clone();
        let mut seen = HashSet::new();
        let slots = dependencies.edges().iter().map(|edge| &edge.slot);
        slots.filter(|slot| seen.insert(slot.id())).map(Self::to).collect()
    }

    /// The asset that it has named in this place, counting repeats.
    #[doc(hidden)]
    pub fn dependency(&self, index: usize) -> Option<Self> {
        self.slot().content().dependencies().edges().get(index).map(|edge| Self::to(&edge.slot))
    }

    /// How many assets it has named so far, counting repeats, and how many of those have ended.
    #[doc(hidden)]
    pub fn dependency_counts(&self) -> (usize, usize) {
        let content = self.slot().content();
        let dependencies = content.dependencies();
        let ended = dependencies.ready() + dependencies.failed();
        (dependencies.edges().len(), ended)
    }

    /// The bytes of the files that it has read, without those of its dependencies.
    pub fn file_bytes(&self) -> u64 {
        self.slot().content().file_bytes().unwrap_or(0)
    }

    /// The CPU and GPU bytes that it takes, without those of its dependencies.
    pub fn memory_bytes(&self) -> u64 {
        self.slot().content().footprint()
    }

    /// The part of [`memory_bytes`](Self::memory_bytes) that is in textures and buffers, once it is ready.
    #[doc(hidden)]
    pub fn gpu_bytes(&self) -> u64 {
        self.slot().content().gpu_bytes()
    }

    /// A typed handle, if the asset is a `T`.
    pub fn typed<T: Asset>(&self) -> Option<Handle<T>> {
        (self.slot().identity().key.asset_type == TypeId::of::<T>())
            .then(|| Handle::of(self.clone()))
    }
}

/// A counted reference to a `T`, with all the methods of [`AnyHandle`]. Usable on any thread.
///
/// Poll it with [`get`](Self::get), give it a callback, or await it. The `Arc<T>` that these give
/// stays valid by itself, but only a handle keeps the asset out of the cache: await a clone.
///
/// ```
/// # use hitchless_core::{Priority, Streamer, testkit::Sim};
/// # let text = |bytes: &[u8]| Ok(String::from_utf8_lossy(bytes).into_owned());
/// # let mut sim = Sim::new(0, Streamer::builder().loader_fn(&["txt"], text));
/// # sim.source.insert("credits.txt", "Thank you");
/// # let assets = sim.assets().clone();
/// let credits = assets.request::<String>("credits.txt").priority(Priority::HIGH).load();
/// credits.set_priority(Priority::LOW); // The player has turned away.
/// assert!(credits.get().is_none());
/// # sim.run_until_idle();
/// // Some pumps later:
/// assert_eq!(*credits.get().unwrap(), "Thank you");
/// ```
#[must_use = "dropping the last handle cancels the load"]
pub struct Handle<T> {
    any: AnyHandle,
    asset_type: PhantomData<fn() -> T>,
}

impl<T: Asset> Handle<T> {
    pub(super) fn of(any: AnyHandle) -> Self {
        Self { any, asset_type: PhantomData }
    }

    /// The asset, if it is ready.
    pub fn get(&self) -> Option<Arc<T>> {
        self.is_ready().then(|| self.partial())?
    }

    /// The asset as soon as it is decoded, when its uploads and dependencies may still be coming.
    pub fn partial(&self) -> Option<Arc<T>> {
        value_of(self.slot())
    }

    /// Like [`partial`](Self::partial), at the coarsest level, which no change of detail replaces.
    #[doc(hidden)]
    pub fn coarsest(&self) -> Option<Arc<T>> {
        let content = self.slot().content();
        let coarsest = content.version().and_then(|version| version.coarsest.clone());
        coarsest.or_else(|| content.decoded()?.ok())?.downcast().ok()
    }

    /// Has a pump run `callback`, once, after the load has ended or been cancelled. It may start
    /// loads. It does not keep the load alive, and is dropped uncalled if the streamer is.
    pub fn on_done(&self, callback: impl FnOnce(Result<Arc<T>>) + Send + 'static) {
        let is_strict = self.is_strict;
        self.slot().on_done(Box::new(move |slot| callback(outcome(slot, is_strict))));
    }

    /// Blocks until the load has ended.
    ///
    /// On the engine thread this does the pump's work, without a budget and without running
    /// callbacks. On another thread of the game it waits for the engine thread's pumps. On a
    /// worker or inside a pump it is an error of the kind [`ErrorKind::WrongThread`].
    pub fn wait(&self) -> Result<Arc<T>> {
        self.claim.wait()?;
        outcome(self.slot(), self.is_strict)
    }
}

impl<T: Asset> Future for Handle<T> {
    type Output = Result<Arc<T>>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.slot().poll_done(cx.waker()));
        Poll::Ready(outcome(self.slot(), self.is_strict))
    }
}

impl<T> Deref for Handle<T> {
    type Target = AnyHandle;

    fn deref(&self) -> &AnyHandle {
        &self.any
    }
}

impl<T> From<Handle<T>> for AnyHandle {
    fn from(handle: Handle<T>) -> Self {
        handle.any
    }
}

impl<T: Asset> From<&Dependency<T>> for Handle<T> {
    fn from(dependency: &Dependency<T>) -> Self {
        Self::of(dependency.into())
    }
}

impl<T: ?Sized> From<&Dependency<T>> for AnyHandle {
    fn from(dependency: &Dependency<T>) -> Self {
        Self::to(dependency.slot())
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self { any: self.any.clone(), asset_type: PhantomData }
    }
}

impl PartialEq for AnyHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.slot(), other.slot())
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.any == other.any
    }
}

impl Eq for AnyHandle {}

impl<T> Eq for Handle<T> {}

impl Hash for AnyHandle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.any.hash(state);
    }
}

impl fmt::Debug for AnyHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.path()).field(&self.state()).finish()
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}
