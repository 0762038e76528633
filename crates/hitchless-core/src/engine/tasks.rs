//! Keeps count of the game's tasks, so that they can be waited for and cancelled together.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

use crate::base::error::Error;
use crate::base::sync::{AtomicBool, AtomicUsize, Mutex, SeqCst};
use crate::work::job::Job;
use crate::work::promise::Promise;

/// A task with its result's type erased.
pub(crate) trait Cancel: Send + Sync {
    fn cancel(&self, why: Error);
}

#[derive(Default)]
pub(crate) struct Roster {
    state: Mutex<State>,
    unstarted: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// Tasks that have not ended, by id.
    live: BTreeMap<u64, Arc<dyn Cancel>>,
    closed: bool,
    /// To wake when the last has ended.
    watchers: Vec<Waker>,
}

impl Roster {
    pub(crate) fn unstarted(&self) -> usize {
        self.unstarted.load(SeqCst)
    }

    pub(crate) fn set_closed(&self, closed: bool) {
        self.state.lock().closed = closed;
    }

    pub(crate) fn cancel_all(&self, why: &Error) {
        let mut after = 0;
        loop {
            let state = self.state.lock();
            let Some((&id, task)) = state.live.range(after..).next() else { return };
            let task = task.clone();
            drop(state);
            task.cancel(why.clone());
            after = id + 1;
        }
    }

    pub(crate) fn poll_empty(&self, waker: &Waker) -> bool {
        let mut state = self.state.lock();
        if !state.live.is_empty() {
            crate::base::sync::remember(&mut state.watchers, waker);
        }
        state.live.is_empty()
    }

    /// A ticket for a task that will run on `job`, or `None` if the pool is shut down.
    pub(crate) fn admit<T: Send + 'static>(
        self: &Arc<Self>,
        id: u64,
        job: &Arc<Job>,
        promise: Promise<T>,
    ) -> Option<Arc<Ticket<T>>> {
        let mut state = self.state.lock();
        if state.closed {
            return None;
        }
        let (roster, job, promise) = (self.clone(), job.clone(), Mutex::new(Some(promise)));
        let ticket = Arc::new(Ticket {
            id,
            roster,
            job,
            promise,
            started: AtomicBool::new(false),
            why: Mutex::new(None),
        });
        self.unstarted.fetch_add(1, SeqCst);
        state.live.insert(id, ticket.clone());
        Some(ticket)
    }
}

/// One task's entry.
pub(crate) struct Ticket<T> {
    id: u64,
    roster: Arc<Roster>,
    job: Arc<Job>,
    promise: Mutex<Option<Promise<T>>>,
    /// Set by whichever comes first, its start or its cancellation.
    started: AtomicBool,
    why: Mutex<Option<Error>>,
}

impl<T> Ticket<T> {
    /// Takes the task out of the queue. False if that has happened already.
    pub(crate) fn claim(&self) -> bool {
        let first = !self.started.swap(true, SeqCst);
        self.roster.unstarted.fetch_sub(usize::from(first), SeqCst);
        first
    }

    /// Delivers the reason that the task was cancelled, or else `result`. Only the first call counts.
    pub(crate) fn end(&self, result: Option<Result<T, Error>>) {
        let Some(promise) = self.promise.lock().take() else { return };
        self.claim();
        let cancelled = self.why.lock().take().map(Err);
        promise.keep(cancelled.or(result).unwrap_or_else(|| Err(Error::shut_down())));
        let mut state = self.roster.state.lock();
        let entry = state.live.remove(&self.id);
        let watchers =
            if state.live.is_empty() { std::mem::take(&mut state.watchers) } else { Vec::new() };
        drop((state, entry));
        watchers.into_iter().for_each(Waker::wake);
    }
}

impl<T: Send> Cancel for Ticket<T> {
    fn cancel(&self, why: Error) {
        self.why.lock().get_or_insert(why);
        // One that has not started ends now, without waiting for a worker to come by.
        if self.claim() {
            self.end(None);
        }
        self.job.cancel();
    }
}
