//! One future on the workers, and the points at which it gives way.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use crate::base::clock::nanos;
use crate::base::error::{Error, Result};
use crate::base::priority::{Priority, Rank};
use crate::base::sync::{AtomicBool, AtomicI32, AtomicU64, Mutex, Relaxed, SeqCst};
use crate::base::trace::Step;

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// What runs jobs.
pub(crate) trait Runner: Send + Sync {
    /// Makes `job` runnable, or moves it to its new rank if it is queued.
    fn schedule(&self, job: &Arc<Job>);
    /// Whether a job of this priority should give up its thread now.
    fn wants_thread_from(&self, priority: i32) -> bool;
}

/// Where a job is. Only its runner changes this, under the runner's lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Parked,
    Queued(Rank),
    Running { woken: bool },
    Done,
}

pub(crate) struct Job {
    pub(crate) name: Arc<str>,
    pub(crate) step: Step,
    pub(crate) order: u64,
    pub(super) place: Mutex<Place>,
    /// Set while the pump runs it: the pump decides at every checkpoint whether more fits.
    pub(super) in_pump: AtomicBool,
    id: u64,
    runner: Arc<dyn Runner>,
    future: Mutex<Option<BoxFuture<'static, ()>>>,
    priority: AtomicI32,
    /// Until then it has nothing to run, and raising or cancelling it does not queue it.
    started: AtomicBool,
    cancelled: AtomicBool,
    /// Whether the last poll ended at a checkpoint, rather than to wait for something.
    gave_way: AtomicBool,
    /// What the job has declared about its next stretch, in nanoseconds.
    declared: AtomicU64,
}

/// What a job is, apart from its future.
pub(crate) struct JobSpec {
    pub(crate) name: Arc<str>,
    pub(crate) step: Step,
    pub(crate) priority: Priority,
    pub(crate) id: u64,
    pub(crate) order: u64,
}

impl Job {
    pub(crate) fn new(runner: Arc<dyn Runner>, spec: JobSpec) -> Arc<Self> {
        Arc::new(Self {
            name: spec.name,
            step: spec.step,
            order: spec.order,
            place: Mutex::new(Place::Parked),
            in_pump: AtomicBool::new(false),
            id: spec.id,
            runner,
            future: Mutex::new(None),
            priority: AtomicI32::new(spec.priority.0.into()),
            started: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            gave_way: AtomicBool::new(false),
            declared: AtomicU64::new(0),
        })
    }

    /// Gives the job its future and queues it.
    pub(crate) fn start(self: &Arc<Self>, future: impl Future<Output = ()> + Send + 'static) {
        *self.future.lock() = Some(Box::pin(future));
        self.started.store(true, SeqCst);
        self.runner.schedule(self);
    }

    /// A cancelled job goes before all others: dropping it frees what it holds.
    pub(crate) fn rank(&self) -> Rank {
        let priority = if self.is_cancelled() { i32::MAX } else { self.priority.load(SeqCst) };
        Rank { priority: Reverse(priority), order: self.order, id: self.id }
    }

    /// Also wakes the job, so that it takes its new rank in whatever queue it waits in.
    pub(crate) fn raise(self: &Arc<Self>, priority: Priority) {
        let priority = i32::from(priority.0);
        if self.priority.fetch_max(priority, SeqCst) < priority && self.started.load(SeqCst) {
            self.runner.schedule(self);
        }
    }

    pub(crate) fn cancel(self: &Arc<Self>) {
        if !self.cancelled.swap(true, SeqCst) && self.started.load(SeqCst) {
            self.runner.schedule(self);
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    pub(crate) fn gave_way(&self) -> bool {
        self.gave_way.load(Relaxed)
    }

    /// The time that the job says its next stretch takes, if it has said.
    pub(crate) fn declared(&self) -> Option<Duration> {
        Some(self.declared.load(Relaxed)).filter(|&ns| ns > 0).map(Duration::from_nanos)
    }

    /// Runs the job to its next pause, or drops it if it is cancelled. True once it has ended.
    pub(crate) fn poll(self: &Arc<Self>) -> bool {
        let Some(mut future) = self.future.lock().take() else { return true };
        self.gave_way.store(false, Relaxed);
        self.declared.store(0, Relaxed);
        // Futures report their own panics. This keeps the thread alive if a destructor panics.
        let waiting = catch_unwind(AssertUnwindSafe(move || {
            let waker = Waker::from(self.clone());
            let pending = !self.is_cancelled()
                && future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending();
            (pending && !self.is_cancelled()).then_some(future)
        }));
        let waiting = waiting.unwrap_or(None);
        let ended = waiting.is_none();
        *self.future.lock() = waiting;
        ended
    }

    /// Drops the future unfinished, for a runner that has shut down.
    pub(super) fn abandon(self: &Arc<Self>) {
        self.cancelled.store(true, SeqCst);
        self.poll();
    }

    /// Pauses if the job is cancelled or its thread is wanted for something else.
    pub(crate) async fn checkpoint(&self) {
        let mut pause = self.is_cancelled()
            || self.in_pump.load(Relaxed)
            || self.runner.wants_thread_from(self.priority.load(Relaxed));
        std::future::poll_fn(move |cx| {
            if !std::mem::take(&mut pause) {
                return Poll::Ready(());
            }
            self.gave_way.store(true, Relaxed);
            cx.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }

    /// A checkpoint before a stretch that cannot be cut.
    pub(crate) async fn indivisible(&self, expected: Duration) {
        self.declared.store(nanos(expected).max(1), Relaxed);
        self.checkpoint().await;
    }
}

impl Wake for Job {
    fn wake(self: Arc<Self>) {
        self.runner.schedule(&self);
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.runner.schedule(self);
    }
}

/// Turns a panic in `future` into an error that blames `who`.
pub(crate) async fn catching<T>(who: &str, future: impl Future<Output = Result<T>>) -> Result<T> {
    let mut future = pin!(future);
    std::future::poll_fn(|cx| {
        catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(cx)))
            .unwrap_or_else(|panic| Poll::Ready(Err(Error::from_panic(who, &*panic))))
    })
    .await
}
