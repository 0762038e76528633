//! Nodes, and the leases that keep them wanted.

mod table;

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};
use std::time::Duration;
use std::vec::IntoIter;

pub(crate) use self::table::Graph;
use super::event::{AssetId, EventKind, State};
use super::key::Key;
use super::tally::{Meter, Tally};
use crate::base::clock::nanos;
use crate::base::error::{Error, Result, Warning};
use crate::base::path::AssetPath;
use crate::base::priority::Priority;
use crate::base::sync::{AtomicU8, AtomicU64, AtomicUsize, Mutex, Relaxed, SeqCst, remember};
use crate::work::job::Job;
use crate::work::promise::Promise;

pub(crate) type Value = Arc<dyn Any + Send + Sync>;
pub(crate) type Callback = Box<dyn FnOnce(&Arc<Node>) + Send>;

/// The share of a node's progress that reading and decoding stand for; the rest is its uploads.
pub(crate) const DECODE_SHARE: f64 = 0.8;

/// Blocks the calling thread, doing the pump's work meanwhile if it is the engine thread.
pub(crate) trait Waiter: Send + Sync {
    /// `done` is asked again whenever the waker that it was given is woken.
    fn block_until(&self, done: &mut dyn FnMut(&Waker) -> bool) -> Result<()>;

    /// Puts `node` before all else, since a thread stands still for it.
    fn wait_for(&self, node: &Arc<Node>) -> Result<()>;
}

/// Tells the engine thread of something to do. Each takes constant time, or comes back for more.
pub(crate) enum Notice {
    /// The node's loader has returned, or a batch has been added to.
    Decoded(Arc<Node>),
    /// One of the node's uploads has ended.
    Uploaded(Arc<Node>, Result<()>),
    /// The node has got its first lease or lost its last.
    Touched(Arc<Node>),
    /// The node has ended, and these have yet to hear of it.
    Ended(Arc<Node>, IntoIter<Parent>),
    /// The node's dependencies from this index on have yet to get its priority.
    Raised(Arc<Node>, usize),
    /// Leases to give up.
    Release(IntoIter<Lease>),
    /// The first takes over what its understudy has loaded.
    Swap(Arc<Node>, Arc<Node>, Promise<()>),
    /// The game is to hear of these reloads; the leases keep the old values alive until it has.
    Reloads(IntoIter<(EventKind, Arc<Node>, Option<Error>)>, Vec<Lease>),
}

/// What a node stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Asset,
    /// Loads an asset again, to take its place. It has no events.
    Understudy,
    /// Only gathers other nodes. It has no events, and no failure of a member fails it.
    Batch,
    /// A job of the game, which reports on it under this id or else through a guard.
    Job(Option<u64>),
}

/// Who is asking for a node.
#[derive(Clone, Copy)]
pub(crate) struct Asker {
    pub(crate) priority: Priority,
    /// When the game made the request that led here, on the scale of ids.
    pub(crate) since: u64,
    /// The recording that will hold a new node's uploads, or 0.
    pub(crate) recording: u64,
}

pub(crate) struct Node {
    pub(crate) id: u64,
    pub(crate) key: Key,
    pub(crate) name: Arc<str>,
    pub(crate) role: Role,
    pub(crate) since: u64,
    pub(crate) recording: u64,
    pub(crate) graph: Arc<Graph>,
    pub(crate) inner: Mutex<Inner>,
    /// Of its key, if it is an asset from a file.
    pub(super) digest: Option<u64>,
    leases: AtomicUsize,
    /// How often it has gone from unwanted to wanted.
    pub(super) uses: AtomicU64,
    state: AtomicU8,
    work_ns: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Inner {
    pub(crate) value: Option<Value>,
    pub(crate) failure: Option<Error>,
    pub(crate) priority: Priority,
    /// What must end first: the loader, each upload, each dependency.
    pub(crate) blockers: usize,
    pub(crate) dependencies: Vec<Arc<Node>>,
    /// On the first so many dependencies. A cached node holds none, so they count as unused.
    pub(crate) leases: Vec<Lease>,
    pub(crate) parents: Vec<Parent>,
    pub(crate) jobs: Vec<Arc<Job>>,
    pub(crate) wakers: Vec<Waker>,
    pub(crate) callbacks: Vec<Callback>,
    pub(crate) meter: Meter,
    /// The progress of this node with all below it, once somebody has asked.
    pub(crate) tally: Option<Arc<Tally>>,
    pub(crate) origins: Origins,
    pub(crate) warnings: Vec<Warning>,
    /// Whether something below has failed, or has a warning.
    pub(crate) has_findings: bool,
    pub(crate) first_problem: Option<Error>,
    pub(crate) dependencies_ready: usize,
    pub(crate) dependencies_failed: usize,
    pub(crate) upload_bytes: u64,
    pub(crate) uploaded_bytes: u64,
    /// CPU and GPU memory that evicting the node gives back.
    pub(crate) footprint: u64,
    pub(crate) cache_slot: Option<u64>,
    pub(crate) evicted: bool,
    /// On the scale of ids.
    pub(crate) failed_at: Option<u64>,
    /// The node's `uses` when it last entered the cache.
    pub(crate) uses_when_cached: u64,
    /// The last pump that has a `Changed` event for this node.
    pub(crate) changed_in: u64,
}

/// What a node's value was made from.
#[derive(Clone, Default)]
pub(crate) struct Origins {
    pub(crate) own_file: bool,
    pub(crate) other_files: Vec<AssetPath>,
    /// The ids of the dependencies whose values its loader saw.
    pub(crate) needed: Vec<u64>,
}

#[derive(Clone)]
pub(crate) struct Parent {
    pub(crate) node: Weak<Node>,
    /// Whether the parent fails with the child, rather than doing without it.
    pub(crate) required: bool,
}

/// Says that a node is wanted. One without leases is cancelled, or cached if it is ready.
pub(crate) struct Lease(Arc<Node>);

impl Lease {
    pub(crate) fn new(node: &Arc<Node>) -> Self {
        if node.leases.fetch_add(1, SeqCst) == 0 {
            node.uses.fetch_add(1, SeqCst);
            node.graph.notices.push(Notice::Touched(node.clone()));
        }
        Self(node.clone())
    }

    pub(crate) fn node(&self) -> &Arc<Node> {
        &self.0
    }
}

impl Clone for Lease {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.0.leases.fetch_sub(1, SeqCst) == 1 {
            self.0.graph.notices.push(Notice::Touched(self.0.clone()));
        }
    }
}

impl Node {
    pub(crate) fn asset_id(&self) -> AssetId {
        AssetId(self.id)
    }

    pub(crate) fn state(&self) -> State {
        use State::{Decoding, Failed, Queued, Reading, Ready, Uploading, Waiting};
        [Queued, Reading, Decoding, Uploading, Waiting, Ready, Failed]
            [usize::from(self.state.load(SeqCst))]
    }

    /// Taking `Inner` proves that the lock is held. An ended node stays as it is.
    pub(crate) fn set_state(&self, _: &mut Inner, state: State) {
        if !self.is_done() {
            self.state.store(state as u8, SeqCst);
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.state().is_done()
    }

    /// Whether its loader has returned.
    pub(crate) fn is_decoded(&self) -> bool {
        let inner = self.inner.lock();
        inner.value.is_some() || inner.failure.is_some()
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.leases.load(SeqCst) > 0
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        (self.state() == State::Failed).then(|| self.inner.lock().failure.clone())?
    }

    fn failed_before(&self, moment: u64) -> bool {
        self.inner.lock().failed_at.is_some_and(|at| at < moment)
    }

    pub(crate) fn add_work(&self, time: Duration) {
        self.work_ns.fetch_add(nanos(time), Relaxed);
    }

    pub(crate) fn work(&self) -> Duration {
        Duration::from_nanos(self.work_ns.load(Relaxed))
    }

    pub(crate) fn dependency(&self, index: usize) -> Option<Arc<Node>> {
        self.inner.lock().dependencies.get(index).cloned()
    }

    /// Exchanges what the two have loaded, and makes this one ready. Both have ended.
    pub(super) fn swap_content(&self, own: &mut Inner, other: &mut Inner) {
        use std::mem::swap;
        swap(&mut own.value, &mut other.value);
        swap(&mut own.dependencies, &mut other.dependencies);
        swap(&mut own.leases, &mut other.leases);
        swap(&mut own.origins, &mut other.origins);
        swap(&mut own.warnings, &mut other.warnings);
        swap(&mut own.first_problem, &mut other.first_problem);
        swap(&mut own.footprint, &mut other.footprint);
        own.has_findings |= other.has_findings;
        (own.failure, own.failed_at) = (None, None);
        self.state.store(State::Ready as u8, SeqCst);
    }

    /// Ties `job` to this node, so that it is raised and cancelled with it.
    pub(crate) fn adopt(&self, job: &Arc<Job>) {
        let mut inner = self.inner.lock();
        if self.is_done() {
            drop(inner);
            return job.cancel();
        }
        inner.jobs.push(job.clone());
        let priority = inner.priority;
        drop(inner);
        job.raise(priority);
    }

    /// Takes what the loader returned, with the memory that it takes. Any thread.
    pub(crate) fn deliver(self: &Arc<Self>, decoded: Result<(Value, u64)>) {
        let mut inner = self.inner.lock();
        if self.is_done() {
            return;
        }
        let mut unused = None;
        match decoded {
            Ok((value, bytes)) if inner.failure.is_none() => {
                inner.value = Some(value);
                inner.footprint = inner.footprint.saturating_add(bytes);
            }
            Ok(value) => unused = Some(value),
            Err(error) => {
                inner.failure.get_or_insert(error.seen_from(&self.name));
                inner.failed_at = Some(self.graph.next_id());
            }
        }
        self.note_uploaded(&mut inner, 0);
        // Freed here, since freeing a worker's memory can make the engine thread wait for its lock.
        let (wakers, jobs) = (std::mem::take(&mut inner.wakers), std::mem::take(&mut inner.jobs));
        drop(inner);
        drop((unused, jobs));
        wakers.into_iter().for_each(Waker::wake);
        self.graph.notices.push(Notice::Decoded(self.clone()));
    }

    /// Counts `bytes` more as on the GPU, and brings state and progress up to date.
    pub(crate) fn note_uploaded(&self, inner: &mut Inner, bytes: u64) {
        inner.uploaded_bytes += bytes;
        if inner.value.is_some() {
            let left = inner.upload_bytes.saturating_sub(inner.uploaded_bytes);
            let share_left = left as f64 / inner.upload_bytes.max(1) as f64;
            inner.meter.advance(1.0 - (1.0 - DECODE_SHARE) * share_left);
            self.set_state(inner, if left > 0 { State::Uploading } else { State::Waiting });
        }
    }

    /// The decoded value or the failure, as soon as there is one.
    pub(crate) fn poll_decoded(&self, waker: &Waker) -> Poll<Result<Value>> {
        let mut inner = self.inner.lock();
        let result = inner.failure.clone().map(Err).or_else(|| inner.value.clone().map(Ok));
        if result.is_none() {
            remember(&mut inner.wakers, waker);
        }
        result.map_or(Poll::Pending, Poll::Ready)
    }

    pub(crate) fn poll_done(&self, waker: &Waker) -> Poll<()> {
        let mut inner = self.inner.lock();
        if self.is_done() {
            return Poll::Ready(());
        }
        remember(&mut inner.wakers, waker);
        Poll::Pending
    }

    /// Has a pump run `callback` once the node has ended.
    pub(crate) fn on_done(self: &Arc<Self>, callback: Callback) {
        let mut inner = self.inner.lock();
        if self.is_done() {
            drop(inner);
            self.graph.callbacks.push((self.clone(), callback));
        } else {
            inner.callbacks.push(callback);
        }
    }

    pub(crate) fn wait(self: &Arc<Self>) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let waiter = self.graph.waiter.get().and_then(Weak::upgrade).ok_or_else(Error::shut_down);
        waiter.and_then(|waiter| waiter.wait_for(self)).map_err(|error| error.in_file(&self.name))
    }
}

impl Drop for Node {
    /// Drops a chain of dependencies in a loop: it may be longer than the stack is deep.
    fn drop(&mut self) {
        std::thread_local! {
            static BACKLOG: RefCell<Option<Vec<Inner>>> = const { RefCell::new(None) };
        }
        struct Outermost;
        impl Drop for Outermost {
            fn drop(&mut self) {
                drop(BACKLOG.take());
            }
        }

        let inner = self.inner.get_mut();
        if inner.dependencies.is_empty() {
            return;
        }
        let inner = std::mem::take(inner);
        let outermost = BACKLOG.try_with(|backlog| {
            let mut backlog = backlog.borrow_mut();
            let outermost = backlog.is_none();
            backlog.get_or_insert_default().push(inner);
            outermost
        });
        if outermost == Ok(true) {
            let _outermost = Outermost;
            while let Some(inner) = BACKLOG.with_borrow_mut(|backlog| backlog.as_mut()?.pop()) {
                drop(inner);
            }
        }
    }
}
