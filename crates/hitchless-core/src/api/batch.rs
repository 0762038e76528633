//! Several requests with one progress.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::handle::AnyHandle;
use crate::base::error::{Error, Result, Warning};
use crate::base::priority::Priority;
use crate::base::sync::{AtomicFraction, AtomicUsize, SeqCst};
use crate::graph::attempt::{Attempt, Dependencies};
use crate::graph::claim::Claim;
use crate::graph::findings::Findings;
use crate::graph::key::Key;
use crate::graph::message::Message;
use crate::graph::progress::ALMOST;
use crate::graph::slot::{Role, Slot};
use crate::graph::want::Want;
use crate::load::loads::{Loads, Origin, Running};
use crate::load::registry::Wanted;

/// The most that making a batch takes from its caller. A worker makes the rest of its requests.
const INLINE_TIME: Duration = Duration::from_micros(500);
/// Requests between looks at the clock, or between checkpoints.
const STRIDE: usize = 32;

/// Several requests with one progress. Cheap to clone and usable on any thread.
///
/// Dropping it cancels what is still loading. What it has loaded stays in the cache, until the
/// cache needs the room or is cleared. Awaiting it gives what [`Batch::wait`] gives.
///
/// ```
/// # use hitchless_core::{Streamer, testkit::Sim};
/// # let text = |bytes: &[u8]| Ok(String::from_utf8_lossy(bytes).into_owned());
/// # let mut sim = Sim::new(0, Streamer::builder().loader_fn(&["txt"], text));
/// # sim.source.insert("intro.txt", "");
/// # let assets = sim.assets().clone();
/// let texts = assets.preload(["intro.txt", "missing.txt"]);
/// # sim.run_until_idle();
/// // Some pumps later:
/// assert_eq!((texts.progress(), texts.loaded()), (1.0, 1));
/// assert_eq!(texts.failures()[0].path(), "missing.txt");
/// ```
#[derive(Clone)]
#[must_use = "dropping a batch cancels what it is still loading"]
pub struct Batch(Arc<Shared>);

/// A batch is a slot whose edges are its members. One that has begun anew has the batch that it
/// goes on from as its first edge, which stands for all the members of that.
struct Shared {
    claim: Claim,
    loads: Arc<Loads>,
    earlier: Option<Counts>,
    /// The members that it was made with or given since, whether or not they have edges yet.
    members: AtomicUsize,
    /// How many of its edges have lost the priority that their members were requested with.
    overridden: AtomicUsize,
    shown: AtomicFraction,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    total: usize,
    loaded: usize,
    failed: usize,
}

/// What a batch is to hold.
pub(super) trait Members: Send + 'static {
    fn remaining(&self) -> usize;
    /// Gives `batch` an edge to the next one.
    fn link_next(&mut self, loads: &Arc<Loads>, batch: &Arc<Attempt>);
}

fn link(batch: &Arc<Attempt>, claim: Claim, request: Option<Arc<Claim>>) {
    let linked = batch.link(claim, request);
    debug_assert!(linked.is_ok(), "only an asset can close a cycle");
}

fn link_request(batch: &Arc<Attempt>, member: &AnyHandle) {
    link(batch, Claim::new(member.slot(), batch.priority()), Some(member.claim().clone()));
}

/// Paths in one allocation, since a batch may be given very many.
#[derive(Default)]
pub(super) struct Paths {
    text: String,
    ends: Vec<usize>,
    taken: usize,
}

impl<P: AsRef<str>> FromIterator<P> for Paths {
    fn from_iter<I: IntoIterator<Item = P>>(all: I) -> Self {
        let mut paths = Self::default();
        for path in all {
            paths.text.push_str(path.as_ref());
            paths.ends.push(paths.text.len());
        }
        paths
    }
}

impl Members for Paths {
    fn remaining(&self) -> usize {
        self.ends.len() - self.taken
    }

    fn link_next(&mut self, loads: &Arc<Loads>, batch: &Arc<Attempt>) {
        let start = self.taken.checked_sub(1).map_or(0, |last| self.ends[last]);
        let path = &self.text[start..self.ends[self.taken]];
        self.taken += 1;
        link(batch, loads.request(Wanted::any(path), Origin::Game(batch.asker())), None);
    }
}

impl Members for std::vec::IntoIter<AnyHandle> {
    fn remaining(&self) -> usize {
        self.len()
    }

    fn link_next(&mut self, _: &Arc<Loads>, batch: &Arc<Attempt>) {
        if let Some(member) = self.next() {
            link_request(batch, &member);
        }
    }
}

/// Links the next few members. True when there are no more.
fn link_some(members: &mut impl Members, loads: &Arc<Loads>, batch: &Arc<Attempt>) -> bool {
    for _ in 0..members.remaining().min(STRIDE) {
        members.link_next(loads, batch);
    }
    members.remaining() == 0
}

/// Lets the next pump end the batch, once all its members have ended.
fn unblock(batch: &Attempt) {
    batch.tell(Message::Unblocked(batch.id(), Ok(())));
}

impl Batch {
    /// A batch with no edges, and its attempt, which one blocker holds open. After shutdown it has
    /// failed and has none.
    fn open(
        loads: &Arc<Loads>,
        priority: Priority,
        members: usize,
        earlier: Option<Counts>,
    ) -> (Self, Option<Arc<Attempt>>) {
        let asker = loads.graph.asker(priority);
        let (claim, attempt) = loads.graph.unshared(Key::unshared(""), Role::Batch, asker);
        claim.set_want(Want::WHOLE);
        let shared = Shared {
            claim,
            loads: loads.clone(),
            earlier,
            members: AtomicUsize::new(members),
            overridden: AtomicUsize::new(0),
            shown: AtomicFraction::default(),
        };
        (Self(Arc::new(shared)), attempt)
    }

    pub(super) fn start(loads: &Arc<Loads>, mut members: impl Members, priority: Priority) -> Self {
        let (batch, attempt) = Self::open(loads, priority, members.remaining(), None);
        let Some(attempt) = attempt else { return batch };
        let deadline = loads.timer.now() + INLINE_TIME;
        while !link_some(&mut members, loads, &attempt) {
            if loads.timer.now() >= deadline {
                // Before its own members, however urgent they are.
                let job = loads.job_for(&attempt, attempt.asker().since, None);
                let (loads, running) = (loads.clone(), Running::new(loads, None));
                job.clone().start(async move {
                    while !link_some(&mut members, &loads, &attempt) {
                        job.checkpoint().await;
                    }
                    drop(running);
                    unblock(&attempt);
                });
                return batch;
            }
        }
        if attempt.dependencies().ended_before() == batch.total() {
            batch.slot().end_here(&attempt);
        } else {
            unblock(&attempt);
        }
        batch
    }

    pub(super) fn claim(&self) -> &Claim {
        &self.0.claim
    }

    fn slot(&self) -> &Arc<Slot> {
        self.0.claim.slot()
    }

    /// Adds a request, or a [job of the game](crate::ProgressTracker::handle), so that one bar
    /// covers both. A batch that is done begins anew, apart from its clones.
    pub fn add(&mut self, member: impl Into<AnyHandle>) {
        // The blocker keeps a pump on another thread from ending the batch in between.
        let open = self.slot().loading().filter(|attempt| attempt.block());
        let Some(attempt) = open.or_else(|| self.begin_anew()) else { return };
        self.0.members.fetch_add(1, SeqCst);
        link_request(&attempt, &member.into());
        unblock(&attempt);
    }

    fn begin_anew(&mut self) -> Option<Arc<Attempt>> {
        let (next, attempt) = Self::open(&self.0.loads, Priority::LOWEST, 0, Some(self.counts()));
        if let Some(attempt) = &attempt {
            link(attempt, Claim::new(self.slot(), Priority::LOWEST), None);
        }
        *self = next;
        attempt
    }

    fn counts(&self) -> Counts {
        let content = self.slot().content();
        let (own, earlier) = (content.dependencies(), self.0.earlier.unwrap_or_default());
        Counts {
            total: earlier.total + self.0.members.load(SeqCst),
            loaded: earlier.loaded + self.without_earlier(own.ready()),
            failed: earlier.failed + own.failed(),
        }
    }

    /// A count of edges that have ended, less the one to the earlier batch.
    fn without_earlier(&self, edges: usize) -> usize {
        edges.saturating_sub(usize::from(self.0.earlier.is_some()))
    }

    /// From 0 to 1. It never falls, and is 1 only when every member has ended.
    pub fn progress(&self) -> f64 {
        let Some(attempt) = self.slot().loading() else { return 1.0 };
        let of_the_rest = attempt.progress();
        let at_once = self.0.earlier.unwrap_or_default().total
            + self.without_earlier(attempt.dependencies().ended_before());
        let at_once = at_once as f64 / self.total().max(1) as f64;
        self.0.shown.raise((1.0 - (1.0 - at_once) * (1.0 - of_the_rest)).min(ALMOST))
    }

    /// Sets how much detail it wants of its members. Default: all. See [`AnyHandle::set_want`].
    pub fn set_want(&self, want: Want) {
        self.0.claim.set_want(want);
    }

    /// Whether every member has ended, either way.
    pub fn is_done(&self) -> bool {
        self.slot().is_done()
    }

    /// The number of requests.
    pub fn total(&self) -> usize {
        self.counts().total
    }

    /// How many of them are ready.
    pub fn loaded(&self) -> usize {
        self.counts().loaded
    }

    /// How many of them have failed.
    pub fn failed(&self) -> usize {
        self.counts().failed
    }

    /// Why they failed.
    pub fn failures(&self) -> Vec<Error> {
        Findings::of(self.slot()).failed_members().chain(self.slot().failure()).collect()
    }

    /// The members' dependencies, at any depth, that failed and are done without.
    pub fn problems(&self) -> Vec<Error> {
        Findings::of(self.slot()).problems()
    }

    /// The warnings about the members and their dependencies.
    pub fn warnings(&self) -> Vec<Warning> {
        Findings::of(self.slot()).warnings()
    }

    /// A handle for each request, in order. A very large batch may lack some until it is done.
    pub fn handles(&self) -> Vec<AnyHandle> {
        let is_batch = |slot: &Slot| slot.identity().role == Role::Batch;
        let earlier = |later: &Arc<Dependencies>| {
            let first = later.edges().get(0).filter(|edge| is_batch(&edge.slot))?;
            Some(first.slot.content().dependencies().clone())
        };
        let latest = self.slot().content().dependencies().clone();
        let newest_first: Vec<_> = std::iter::successors(Some(latest), earlier).collect();
        let edges = newest_first.iter().rev().flat_map(|batch| batch.edges().iter());
        edges.filter(|edge| !is_batch(&edge.slot)).map(|edge| AnyHandle::to(&edge.slot)).collect()
    }

    /// Changes the priority of every member, up or down. One that is wanted elsewhere too, as by a
    /// handle that the game has kept, loads at the highest priority of all that want it.
    pub fn set_priority(&self, priority: Priority) {
        self.0.claim.set_priority(priority);
        if let Some(attempt) = self.slot().loading() {
            let edges = attempt.dependencies().edges().len();
            let done = self.0.overridden.fetch_max(edges, SeqCst);
            if done < edges {
                attempt.tell(Message::Overridden(attempt.id(), done));
            }
        }
    }

    /// Raises the priority of every member, if it is lower.
    pub fn raise_priority(&self, priority: Priority) {
        self.0.claim.raise_priority(priority);
    }

    /// Has a pump run `callback`, once, when the batch is done or cancelled, with what
    /// [`wait`](Self::wait) would give.
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        self.slot().on_done(Box::new(move |slot| callback(outcome(slot))));
    }

    /// Blocks, as [`Handle::wait`](crate::Handle::wait) does, until every member has ended. The
    /// error is that of the first member that failed.
    pub fn wait(&self) -> Result<()> {
        self.0.claim.wait()?;
        outcome(self.slot())
    }
}

fn outcome(batch: &Slot) -> Result<()> {
    let failure = batch.failure().or_else(|| Findings::of(batch).failed_members().next());
    failure.map_or(Ok(()), Err)
}

impl Future for Batch {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        ready!(self.slot().poll_done(cx.waker()));
        Poll::Ready(outcome(self.slot()))
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch({} loaded, {} failed, of {})", self.loaded(), self.failed(), self.total())
    }
}
