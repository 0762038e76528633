//! Keeps count of the game's tasks, so that they can be waited for and cancelled together.

use std::sync::{Arc, Weak};
use std::task::Waker;

use arc_swap::ArcSwapOption;
use crossbeam_skiplist::SkipMap;

use crate::base::error::{Error, Result};
use crate::base::sync::{AtomicBool, AtomicUsize, Mutex, SeqCst};
use crate::base::wakers::Wakers;
use crate::work::job::Job;
use crate::work::promise::Promise;

/// A task with its result's type erased.
pub(crate) trait Cancel: Send + Sync {
    fn cancel(&self, why: Error);
}

/// The tasks that have not ended. It has no lock, since a pump may spawn one.
#[derive(Default)]
pub(crate) struct TaskList {
    /// By id. A task's future holds its ticket, and the ticket its job, until it has ended.
    live: SkipMap<u64, Weak<dyn Cancel>>,
    count: AtomicUsize,
    unstarted: AtomicUsize,
    is_closed: AtomicBool,
    /// To wake when the last has ended.
    waiters: Wakers,
}

impl TaskList {
    pub(crate) fn unstarted(&self) -> usize {
        self.unstarted.load(SeqCst)
    }

    pub(crate) fn set_closed(&self, is_closed: bool) {
        self.is_closed.store(is_closed, SeqCst);
    }

    pub(crate) fn cancel_all(&self, why: &Error) {
        for task in self.live.iter().filter_map(|entry| entry.value().upgrade()) {
            task.cancel(why.clone());
        }
    }

    pub(crate) fn poll_empty(&self, waker: &Waker) -> bool {
        self.waiters.register(waker);
        self.count.load(SeqCst) == 0
    }

    /// A ticket for a task that will run on `job`. If the list is closed, the task has ended already.
    pub(crate) fn admit<T: Send + 'static>(
        self: &Arc<Self>,
        job: &Arc<Job>,
        promise: Promise<T>,
    ) -> Arc<Ticket<T>> {
        let ticket = Arc::new(Ticket {
            list: self.clone(),
            job: job.clone(),
            promise: Mutex::new(Some(promise)),
            has_started: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
            why_cancelled: ArcSwapOption::empty(),
        });
        self.count.fetch_add(1, SeqCst);
        self.unstarted.fetch_add(1, SeqCst);
        self.live.insert(job.spec().id, Arc::downgrade(&ticket) as Weak<dyn Cancel>);
        // Afterwards, so that a shutdown either sees the task or is seen by it.
        std::sync::atomic::fence(SeqCst);
        if self.is_closed.load(SeqCst) {
            ticket.cancel(Error::shut_down());
        }
        ticket
    }
}

/// One task's entry.
pub(crate) struct Ticket<T> {
    list: Arc<TaskList>,
    job: Arc<Job>,
    /// Only the thread that sets `has_ended` takes the lock.
    promise: Mutex<Option<Promise<T>>>,
    /// Set by whichever comes first, its start or its cancellation.
    has_started: AtomicBool,
    has_ended: AtomicBool,
    why_cancelled: ArcSwapOption<Error>,
}

impl<T> Ticket<T> {
    pub(crate) fn job(&self) -> &Arc<Job> {
        &self.job
    }

    /// Counts the task as started. False if that has happened already.
    pub(crate) fn start(&self) -> bool {
        let is_first = !self.has_started.swap(true, SeqCst);
        self.list.unstarted.fetch_sub(usize::from(is_first), SeqCst);
        is_first
    }

    /// Delivers the reason that the task was cancelled, or else `result`. Only the first call counts.
    pub(crate) fn end(&self, result: Option<Result<T>>) {
        if self.has_ended.swap(true, SeqCst) {
            return;
        }
        self.start();
        // Delivering may drop the result, whose destructor may panic.
        let _unlist = Unlist(self);
        let cancelled = self.why_cancelled.load_full().map(|why| Err(Error::clone(&why)));
        let promise = self.promise.lock().take();
        if let Some(promise) = promise {
            promise.keep(cancelled.or(result).unwrap_or_else(|| Err(Error::shut_down())));
        }
    }
}

/// Takes a task off its list when dropped.
struct Unlist<'a, T>(&'a Ticket<T>);

impl<T> Drop for Unlist<'_, T> {
    fn drop(&mut self) {
        let list = &self.0.list;
        list.live.remove(&self.0.job.spec().id);
        if list.count.fetch_sub(1, SeqCst) == 1 {
            list.waiters.wake_all();
        }
    }
}

impl<T: Send> Cancel for Ticket<T> {
    fn cancel(&self, why: Error) {
        self.why_cancelled.compare_and_swap(&None::<Arc<_>>, Some(Arc::new(why)));
        self.job.cancel();
        // One that has not started ends now, without waiting for a worker to come by.
        if self.start() {
            self.end(None);
        }
    }
}
