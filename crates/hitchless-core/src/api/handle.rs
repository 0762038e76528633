//! Counted references to assets.

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::base::error::{Error, ErrorKind, Result, Warning};
use crate::base::priority::Priority;
use crate::graph::edges::{progress, raise};
use crate::graph::event::{AssetId, State};
use crate::graph::findings::Findings;
use crate::graph::node::{Lease, Node};
use crate::load::asset::Asset;
use crate::load::dependency::{Dependency, value_of};

/// A counted reference to an asset of any type. Usable on any thread.
///
/// When the last handle to an asset goes, the next pump cancels its load or, if it is ready,
/// moves it to the cache.
#[derive(Clone)]
#[must_use = "dropping the last handle cancels the load"]
pub struct AnyHandle {
    pub(super) lease: Lease,
    pub(super) strict: bool,
}

/// Why the request has failed, if it has. A strict one takes a problem for a failure.
fn failure(node: &Node, strict: bool) -> Option<Error> {
    if strict && node.state() == State::Ready {
        return node.inner.lock().first_problem.clone();
    }
    node.failure()
}

fn outcome<T: Asset>(node: &Node, strict: bool) -> Result<Arc<T>> {
    let missing =
        || Error::new(ErrorKind::Other, "the asset is of another type").in_file(&node.name);
    failure(node, strict).map_or_else(|| value_of(node).ok_or_else(missing), Err)
}

impl AnyHandle {
    pub(super) fn of(lease: Lease) -> Self {
        Self { lease, strict: false }
    }

    pub(super) fn node(&self) -> &Arc<Node> {
        self.lease.node()
    }

    /// The asset's id, as events give it.
    pub fn id(&self) -> AssetId {
        self.node().asset_id()
    }

    /// The asset's normalised path, or `path#part`.
    pub fn path(&self) -> &str {
        &self.node().name
    }

    /// How far the load has come.
    pub fn state(&self) -> State {
        match self.node().state() {
            State::Ready if self.error().is_some() => State::Failed,
            state => state,
        }
    }

    /// Whether the asset can be used.
    pub fn is_ready(&self) -> bool {
        self.state() == State::Ready
    }

    /// Whether the load has ended, either way.
    pub fn is_done(&self) -> bool {
        self.node().is_done()
    }

    /// From 0 to 1, over the asset and its dependencies. It never falls, and is 1 only when done.
    pub fn progress(&self) -> f64 {
        if self.is_done() { 1.0 } else { progress(self.node()) }
    }

    /// Why the load failed, if it has.
    pub fn error(&self) -> Option<Error> {
        failure(self.node(), self.strict)
    }

    /// The dependencies, at any depth, that failed and are done without.
    pub fn problems(&self) -> Vec<Error> {
        Findings::below(self.node()).problems
    }

    /// The warnings about the asset and its dependencies.
    pub fn warnings(&self) -> Vec<Warning> {
        Findings::below(self.node()).warnings
    }

    /// Raises the priority of the load and its dependencies, if it is lower.
    pub fn raise_priority(&self, priority: Priority) {
        raise(self.node(), priority);
    }

    /// Blocks until the load has ended. See [`Handle::wait`].
    pub fn wait(&self) -> Result<()> {
        self.node().wait()?;
        self.error().map_or(Ok(()), Err)
    }

    /// See [`Handle::on_done`].
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let strict = self.strict;
        self.node()
            .on_done(Box::new(move |node| callback(failure(node, strict).map_or(Ok(()), Err))));
    }

    /// The assets that it has named so far, each once.
    pub fn dependencies(&self) -> Vec<Self> {
        let mut seen = std::collections::HashSet::new();
        let nodes = (0..).map_while(|index| self.node().dependency(index));
        nodes.filter(|node| seen.insert(node.id)).map(|node| Self::of(Lease::new(&node))).collect()
    }

    /// The bytes of the files that it has read, without those of its dependencies.
    pub fn file_bytes(&self) -> u64 {
        self.node().inner.lock().meter.file_bytes()
    }

    /// The CPU and GPU bytes that it takes, without those of its dependencies.
    pub fn memory_bytes(&self) -> u64 {
        self.node().inner.lock().footprint
    }

    /// A typed handle, if the asset is a `T`.
    pub fn typed<T: Asset>(&self) -> Option<Handle<T>> {
        (self.node().key.asset_type == TypeId::of::<T>()).then(|| Handle::of(self.clone()))
    }
}

/// A counted reference to a `T`, with all the methods of [`AnyHandle`]. Usable on any thread.
///
/// Poll it with [`get`](Self::get), give it a callback, or await it. The `Arc<T>` that these give
/// stays valid by itself, but only a handle keeps the asset out of the cache: await a clone.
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
        value_of(self.node())
    }

    /// Has a pump run `callback`, once, after the load has ended or been cancelled. It may start
    /// loads. It does not keep the load alive, and is dropped uncalled if the streamer is.
    pub fn on_done(&self, callback: impl FnOnce(Result<Arc<T>>) + Send + 'static) {
        let strict = self.strict;
        self.node().on_done(Box::new(move |node| callback(outcome(node, strict))));
    }

    /// Blocks until the load has ended.
    ///
    /// On the engine thread this does the pump's work, without a budget and without running
    /// callbacks. On another thread of the game it waits for the engine thread's pumps. On a
    /// worker or inside a pump it is an error of the kind [`ErrorKind::WrongThread`].
    pub fn wait(&self) -> Result<Arc<T>> {
        self.node().wait()?;
        outcome(self.node(), self.strict)
    }
}

impl<T: Asset> Future for Handle<T> {
    type Output = Result<Arc<T>>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.node().poll_done(cx.waker()));
        Poll::Ready(outcome(self.node(), self.strict))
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
        Self::of(Lease::new(&dependency.node))
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self { any: self.any.clone(), asset_type: PhantomData }
    }
}

impl PartialEq for AnyHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.node(), other.node())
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
