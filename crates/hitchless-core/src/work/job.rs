//! One future on the workers, and the points at which it gives way.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use super::executor::Executor;
use super::queue::Place;
use super::spare::give_way;
use crate::base::clock::nanos;
use crate::base::error::{Error, Result};
use crate::base::flat_drop::drop_flat;
use crate::base::priority::{AtomicPriority, Priority, Rank};
use crate::base::sync::{AtomicBool, AtomicU8, AtomicU64, Mutex, Relaxed, SeqCst};
use crate::base::trace::Step;

/// A future that a trait object returns.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

// The states of a job. Only the thread that has made it `RUNNING` touches its future.
const UNSTARTED: u8 = 0;
const PARKED: u8 = 1;
const QUEUED: u8 = 2;
const RUNNING: u8 = 3;
/// Woken while it ran, so it is queued again when it pauses.
const WOKEN: u8 = 4;
const ENDED: u8 = 5;

/// At which checkpoints a running job pauses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pausing {
    /// When more urgent work waits for its thread.
    WhenOutranked,
    /// Then too, and before the engine thread needs its core back.
    BeforeNextFrame,
    /// At every one, so that whoever runs it decides whether more fits.
    Always,
}

/// What a job is, apart from its future.
pub(crate) struct JobSpec {
    pub(crate) name: Arc<str>,
    pub(crate) step: Step,
    pub(crate) priority: Priority,
    /// See [`Rank`].
    pub(crate) id: u64,
    pub(crate) order: u64,
    /// Whether it goes before all loads and tasks, as decoding music and freeing memory do.
    pub(crate) is_upkeep: bool,
}

pub(crate) struct Job {
    spec: JobSpec,
    executor: Arc<Executor>,
    place: Place,
    state: AtomicU8,
    future: Mutex<Option<BoxFuture<'static, ()>>>,
    priority: AtomicPriority,
    pausing: AtomicU8,
    is_cancelled: AtomicBool,
    /// Whether the last poll ended at a checkpoint, rather than to wait for something.
    gave_way: AtomicBool,
    /// What the job has declared about its next stretch, in nanoseconds.
    declared: AtomicU64,
    /// Whether it may never reach a checkpoint, as a closure of the game.
    is_uncut: AtomicBool,
}

impl Job {
    pub(crate) fn new(executor: &Arc<Executor>, spec: JobSpec) -> Arc<Self> {
        Arc::new(Self {
            priority: AtomicPriority::new(spec.priority),
            spec,
            executor: executor.clone(),
            place: Place::default(),
            state: AtomicU8::new(UNSTARTED),
            future: Mutex::new(None),
            pausing: AtomicU8::new(Pausing::WhenOutranked as u8),
            is_cancelled: AtomicBool::new(false),
            gave_way: AtomicBool::new(false),
            declared: AtomicU64::new(0),
            is_uncut: AtomicBool::new(false),
        })
    }

    pub(crate) fn spec(&self) -> &JobSpec {
        &self.spec
    }

    /// Whether the same threads run both.
    pub(crate) fn runs_beside(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.executor, &other.executor)
    }

    pub(super) fn place(&self) -> &Place {
        &self.place
    }

    /// Gives the job its future, which first runs when the job is woken.
    pub(crate) fn prepare(&self, future: impl Future<Output = ()> + Send + 'static) {
        *self.future.lock() = Some(Box::pin(future));
        let before = self.state.swap(PARKED, SeqCst);
        debug_assert_eq!(before, UNSTARTED, "a job gets one future");
    }

    /// Gives the job its future and queues it.
    pub(crate) fn start(self: &Arc<Self>, future: impl Future<Output = ()> + Send + 'static) {
        self.prepare(future);
        self.wake_by_ref();
    }

    /// A cancelled job goes before all others: dropping it frees what it holds.
    pub(crate) fn rank(&self) -> Rank {
        let is_first = self.spec.is_upkeep || self.is_cancelled();
        let priority = if is_first { i32::MAX } else { self.priority.get().0.into() };
        Rank { priority: Reverse(priority), order: self.spec.order, id: self.spec.id }
    }

    pub(crate) fn priority(&self) -> Priority {
        self.priority.get()
    }

    pub(crate) fn set_priority(self: &Arc<Self>, priority: Priority) {
        if self.priority.replace(priority) != priority {
            self.take_new_rank();
        }
    }

    pub(crate) fn cancel(self: &Arc<Self>) {
        if !self.is_cancelled.swap(true, SeqCst) {
            self.take_new_rank();
        }
    }

    /// A parked job is woken, so that it also takes its new place at a gate that it waits at.
    fn take_new_rank(self: &Arc<Self>) {
        if self.is_queued() && !self.spec.is_upkeep {
            self.executor.queue().refile(self);
        }
        self.wake_by_ref();
    }

    pub(super) fn is_queued(&self) -> bool {
        self.state.load(SeqCst) == QUEUED
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(SeqCst)
    }

    pub(crate) fn gave_way(&self) -> bool {
        self.gave_way.load(Relaxed)
    }

    /// The time that the job says its next stretch takes, if it has said.
    pub(crate) fn declared(&self) -> Option<Duration> {
        let ns = self.declared.load(Relaxed);
        (ns > 0 && !self.is_cancelled()).then(|| Duration::from_nanos(ns))
    }

    pub(crate) fn mark_uncut(&self) {
        self.is_uncut.store(true, Relaxed);
    }

    /// The longest that its next stretch may take beyond the usual.
    pub(super) fn longest_stretch(&self) -> Duration {
        if self.is_uncut.load(Relaxed) {
            Duration::MAX
        } else {
            self.declared().unwrap_or_default()
        }
    }

    /// Called by whoever takes it out of the queue.
    pub(super) fn mark_running(&self) {
        let before = self.state.swap(RUNNING, SeqCst);
        debug_assert_eq!(before, QUEUED, "a job is taken once each time that it is queued");
    }

    /// Runs a job that has been taken to its next pause, or drops it if it is cancelled. True if it
    /// is to be queued again at once.
    pub(super) fn poll(self: &Arc<Self>, pausing: Pausing) -> bool {
        let mut future = self.future.lock().take();
        self.pausing.store(pausing as u8, Relaxed);
        self.gave_way.store(false, Relaxed);
        self.declared.store(0, Relaxed);
        let waker = Waker::from(self.clone());
        // Futures report their own panics. This keeps the thread alive if a destructor panics.
        let is_pending = catch_unwind(AssertUnwindSafe(|| {
            let live = future.as_mut().filter(|_| !self.is_cancelled());
            live.is_some_and(|it| it.as_mut().poll(&mut Context::from_waker(&waker)).is_pending())
        }));
        if !is_pending.unwrap_or(false) || self.is_cancelled() {
            self.state.store(ENDED, SeqCst);
            drop_flat(future);
            return false;
        }
        *self.future.lock() = future;
        let was_woken = self.state.compare_exchange(RUNNING, PARKED, SeqCst, SeqCst).is_err();
        if was_woken {
            self.state.store(QUEUED, SeqCst);
        }
        was_woken
    }

    /// Makes the next poll drop the future, for an executor that has shut down.
    pub(super) fn abandon(&self) {
        self.is_cancelled.store(true, SeqCst);
    }

    fn should_pause(&self) -> bool {
        let pausing = self.pausing.load(Relaxed);
        if pausing == Pausing::Always as u8 || self.is_cancelled() {
            return true;
        }
        give_way();
        if pausing == Pausing::BeforeNextFrame as u8 {
            let has_room = self.executor.pace().has_room_for(self.longest_stretch());
            return !has_room || self.executor.wants_thread_from(self);
        }
        self.executor.note_worker_moves();
        self.executor.wants_thread_from(self)
    }

    /// Pauses if the job is cancelled or its thread is wanted for something else.
    pub(crate) async fn checkpoint(&self) {
        let mut pause = self.should_pause();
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
        self.declared.store(0, Relaxed);
    }
}

impl Wake for Job {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let next = |state| match state {
            PARKED => Some(QUEUED),
            RUNNING => Some(WOKEN),
            _ => None,
        };
        if self.state.fetch_update(SeqCst, SeqCst, next) == Ok(PARKED) {
            self.executor.schedule(self);
        }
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
