//! Several requests with one progress.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::handle::AnyHandle;
use crate::base::error::{Error, Result, Warning};
use crate::base::priority::Priority;
use crate::base::sync::{AtomicUsize, SeqCst};
use crate::graph::edges::{link, progress, raise};
use crate::graph::findings::Findings;
use crate::graph::key::Key;
use crate::graph::node::{Asker, Lease, Node, Notice, Role};
use crate::graph::settle::end;
use crate::load::launch::Origin;
use crate::load::registry::Wanted;
use crate::load::shared::{Loads, Running};

/// The most that making a batch takes from its caller. A worker makes the rest of its requests.
const INLINE_TIME: Duration = Duration::from_micros(500);
/// Requests between looks at the clock, or between checkpoints.
const STRIDE: usize = 32;

/// Several requests with one progress. Cheap to clone and usable on any thread.
///
/// Dropping it cancels what is still loading. What it has loaded stays in the cache, until the
/// cache needs the room or is cleared. Awaiting it gives what [`Batch::wait`] gives.
#[derive(Clone)]
#[must_use = "dropping a batch cancels what it is still loading"]
pub struct Batch {
    lease: Lease,
    loads: Arc<Loads>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    /// The members that it was made with.
    first: usize,
    /// Those of them that had ended before they joined, and so are in no tally.
    at_once: AtomicUsize,
    added: AtomicUsize,
}

/// What a batch is to hold.
pub(super) trait Members: Send + 'static {
    fn remaining(&self) -> usize;
    fn next(&mut self, loads: &Arc<Loads>, asker: Asker) -> Option<Lease>;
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

    fn next(&mut self, loads: &Arc<Loads>, asker: Asker) -> Option<Lease> {
        let start = self.taken.checked_sub(1).map_or(0, |last| self.ends[last]);
        let path = &self.text[start..*self.ends.get(self.taken)?];
        self.taken += 1;
        Some(loads.request(Wanted::any(path), Origin::Game(asker)))
    }
}

impl Members for std::vec::IntoIter<AnyHandle> {
    fn remaining(&self) -> usize {
        self.len()
    }

    fn next(&mut self, _: &Arc<Loads>, _: Asker) -> Option<Lease> {
        Iterator::next(self).map(|handle| handle.lease)
    }
}

/// Adds members to a batch's node, a stride at a time.
struct Filler<M> {
    loads: Arc<Loads>,
    node: Arc<Node>,
    asker: Asker,
    members: M,
    counts: Arc<Counts>,
}

impl<M: Members> Filler<M> {
    /// True when there are no more.
    fn stride(&mut self) -> bool {
        for _ in 0..STRIDE {
            let Some(member) = self.members.next(&self.loads, self.asker) else { break };
            self.counts.at_once.fetch_add(usize::from(member.node().is_done()), SeqCst);
            // Only an asset can close a cycle.
            drop(link(&self.node, member, false));
        }
        self.members.remaining() == 0
    }

    fn finish(&self) {
        self.node.deliver(Ok((Arc::new(()), 0)));
    }
}

impl Batch {
    pub(super) fn start(loads: &Arc<Loads>, members: impl Members, priority: Priority) -> Self {
        Self::begin(loads, members, priority, true)
    }

    fn begin(loads: &Arc<Loads>, members: impl Members, priority: Priority, may_end: bool) -> Self {
        let asker = loads.graph.asker(priority);
        let lease = loads.graph.unshared(Key::unshared(""), Role::Batch, asker);
        let node = lease.node().clone();
        let counts = Arc::new(Counts { first: members.remaining(), ..Counts::default() });
        let batch = Self { lease, loads: loads.clone(), counts };
        // Members join the tally as they are added, which is cheaper than a walk later.
        progress(&node);

        let counts = batch.counts.clone();
        let mut filler = Filler { loads: loads.clone(), node, asker, members, counts };
        let deadline = loads.timer.now() + INLINE_TIME;
        while !filler.stride() {
            if loads.timer.now() >= deadline {
                // Before its own members, however urgent they are.
                let job = loads.job_for(batch.node(), asker.since, None);
                let (this, running) = (job.clone(), Running::new(loads, None));
                job.start(async move {
                    while !filler.stride() {
                        this.checkpoint().await;
                    }
                    drop(running);
                    filler.finish();
                });
                batch.node().adopt(&job);
                return batch;
            }
        }
        if may_end && batch.counts.at_once.load(SeqCst) == batch.counts.first {
            batch.node().inner.lock().blockers -= 1;
            end(batch.node(), None);
        } else {
            filler.finish();
        }
        batch
    }

    pub(super) fn node(&self) -> &Arc<Node> {
        self.lease.node()
    }

    /// Adds a request, or a [job of the game](crate::ProgressTracker::handle), so that one bar
    /// covers both. A batch that is done begins anew, apart from its clones.
    pub fn add(&mut self, member: impl Into<AnyHandle>) {
        let (member, node) = (member.into(), self.node().clone());
        let mut inner = node.inner.lock();
        if node.is_done() {
            drop(inner);
            // It stays open until the next pump, so that more can be added without doing this again.
            let mut members = self.handles();
            members.push(member);
            *self = Self::begin(&self.loads, members.into_iter(), Priority(i16::MIN), false);
            return;
        }
        // Keeps a pump on another thread from ending the batch in between.
        inner.blockers += 1;
        drop(inner);
        self.counts.added.fetch_add(1, SeqCst);
        drop(link(&node, member.lease, false));
        node.graph.notices.push(Notice::Decoded(node.clone()));
    }

    /// From 0 to 1. It never falls, and is 1 only when every member has ended.
    pub fn progress(&self) -> f64 {
        if self.is_done() {
            return 1.0;
        }
        let at_once = self.counts.at_once.load(SeqCst) as f64 / self.counts.first.max(1) as f64;
        (1.0 - (1.0 - at_once) * (1.0 - progress(self.node()))).min(0.999)
    }

    /// Whether every member has ended, either way.
    pub fn is_done(&self) -> bool {
        self.node().is_done()
    }

    /// The number of requests.
    pub fn total(&self) -> usize {
        self.counts.first + self.counts.added.load(SeqCst)
    }

    /// How many of them are ready.
    pub fn loaded(&self) -> usize {
        self.node().inner.lock().dependencies_ready
    }

    /// How many of them have failed.
    pub fn failed(&self) -> usize {
        self.node().inner.lock().dependencies_failed
    }

    /// Why they failed.
    pub fn failures(&self) -> Vec<Error> {
        let mut failures = Findings::below(self.node()).failures;
        failures.extend(self.node().failure());
        failures
    }

    /// The members' dependencies, at any depth, that failed and are done without.
    pub fn problems(&self) -> Vec<Error> {
        Findings::below(self.node()).problems
    }

    /// The warnings about the members and their dependencies.
    pub fn warnings(&self) -> Vec<Warning> {
        Findings::below(self.node()).warnings
    }

    /// A handle for each request, in order. A very large batch may lack some until it is done.
    pub fn handles(&self) -> Vec<AnyHandle> {
        let members = (0..).map_while(|index| self.node().dependency(index));
        members.map(|member| AnyHandle::of(Lease::new(&member))).collect()
    }

    /// Raises the priority of every member, if it is lower.
    pub fn raise_priority(&self, priority: Priority) {
        raise(self.node(), priority);
    }

    /// Has a pump run `callback`, once, when the batch is done or cancelled, with what
    /// [`wait`](Self::wait) would give.
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        self.node().on_done(Box::new(move |node| callback(outcome(node))));
    }

    /// Blocks, as [`Handle::wait`](crate::Handle::wait) does, until every member has ended. The
    /// error is that of the first member that failed.
    pub fn wait(&self) -> Result<()> {
        self.node().wait()?;
        outcome(self.node())
    }
}

fn outcome(node: &Arc<Node>) -> Result<()> {
    let any_failed = node.inner.lock().dependencies_failed > 0;
    let members = (0..).map_while(|index| node.dependency(index).filter(|_| any_failed));
    node.failure().into_iter().chain(members.filter_map(|m| m.failure())).next().map_or(Ok(()), Err)
}

impl Future for Batch {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        ready!(self.node().poll_done(cx.waker()));
        Poll::Ready(outcome(self.node()))
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch({} loaded, {} failed, of {})", self.loaded(), self.failed(), self.total())
    }
}
