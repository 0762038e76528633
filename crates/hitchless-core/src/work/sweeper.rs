//! Drops what is slow to drop, away from the engine thread.
//!
//! It has a thread of its own, even with zero workers: giving a large block back to the system or
//! the driver is one call of 5 to 25 ms that cannot be cut. Without threads the pump sweeps.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::threads::{self, Duty, SHUTDOWN_PATIENCE};
use crate::base::sync::{AtomicBool, AtomicUsize, Condvar, Mutex, SeqCst};
use crate::base::trace::{Step, Timer};

pub(crate) struct Sweeper {
    heap: Mutex<Heap>,
    changed: Condvar,
    /// Thrown and not yet fully dropped.
    outstanding: AtomicUsize,
    threaded: AtomicBool,
    timer: Timer,
}

#[derive(Default)]
struct Heap {
    garbage: VecDeque<Box<dyn Send>>,
    alive: bool,
    asleep: bool,
    closed: bool,
}

impl Sweeper {
    pub(crate) fn new(threaded: bool, timer: Timer) -> Arc<Self> {
        Arc::new(Self {
            heap: Mutex::default(),
            changed: Condvar::default(),
            outstanding: AtomicUsize::new(0),
            threaded: AtomicBool::new(threaded),
            timer,
        })
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.outstanding.load(SeqCst) == 0
    }

    pub(crate) fn needs_pump(&self) -> bool {
        !self.threaded.load(SeqCst) && !self.is_idle()
    }

    pub(crate) fn throw(self: &Arc<Self>, garbage: impl Send + 'static) {
        let garbage = Box::new(garbage);
        let mut heap = self.heap.lock();
        if heap.closed {
            drop(heap);
            return drop(garbage);
        }
        self.outstanding.fetch_add(1, SeqCst);
        heap.garbage.push_back(garbage);
        let start = self.threaded.load(SeqCst) && !std::mem::replace(&mut heap.alive, true);
        let rouse = std::mem::take(&mut heap.asleep);
        drop(heap);
        if rouse {
            self.changed.notify_all();
        } else if start {
            let this = self.clone();
            if !threads::spawn("hitchless-free".into(), move || this.work()) {
                self.threaded.store(false, SeqCst);
                self.heap.lock().alive = false;
            }
        }
    }

    /// Drops one piece of garbage on the calling thread. False if there was none.
    pub(crate) fn sweep_one(&self) -> bool {
        let Some(garbage) = self.heap.lock().garbage.pop_front() else { return false };
        // Nobody is left to tell of a panic in a destructor, and the panic hook has printed it.
        drop(catch_unwind(AssertUnwindSafe(|| drop(garbage))));
        self.outstanding.fetch_sub(1, SeqCst);
        true
    }

    fn work(&self) {
        let _duty = Duty::Worker.begin();
        loop {
            let start = self.timer.now();
            if self.sweep_one() {
                self.timer.end(Step::Free, "", start);
                continue;
            }
            let mut heap = self.heap.lock();
            if !heap.garbage.is_empty() {
                continue;
            }
            if heap.closed {
                heap.alive = false;
                return self.changed.notify_all();
            }
            heap.asleep = true;
            drop(self.changed.wait(heap));
        }
    }

    /// Drops all that is left, and from now on whatever is thrown.
    pub(crate) fn close(&self) {
        self.heap.lock().closed = true;
        self.changed.notify_all();
        while self.sweep_one() {}
        self.changed.wait_at_most(self.heap.lock(), SHUTDOWN_PATIENCE, |heap| heap.alive);
    }
}

/// Gathers many small things to throw as one, which spares a lock and a wake-up for each.
pub(crate) struct Bin<T>(Vec<T>);

impl<T> Default for Bin<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Send + 'static> Bin<T> {
    const CAPACITY: usize = 128;

    pub(crate) fn add(&mut self, garbage: T) {
        self.0.reserve_exact(Self::CAPACITY.saturating_sub(self.0.len()));
        self.0.push(garbage);
    }

    /// Throws what is gathered, unless there is room and more is about to come.
    pub(crate) fn empty_into(&mut self, sweeper: &Arc<Sweeper>, more_coming: bool) {
        if self.0.len() >= if more_coming { Self::CAPACITY } else { 1 } {
            sweeper.throw(std::mem::take(&mut self.0));
        }
    }
}
