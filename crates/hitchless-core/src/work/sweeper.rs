//! Drops what is slow to drop, away from the engine thread.
//!
//! Giving a large block back to the system or the driver is one call of 5 to 25 ms that cannot be
//! cut. So sweeping is an upkeep job, which goes before all loads and has the standby thread when
//! there are no workers. Only where there are no threads at all does the pump sweep.

use std::sync::Arc;
use std::task::{Poll, Wake};

use super::executor::Executor;
use super::gate::{Gate, Reservation};
use super::job::{Job, JobSpec};
use crate::base::flat_drop::drop_flat;
use crate::base::inbox::Inbox;
use crate::base::priority::Priority;
use crate::base::sync::{AtomicU64, AtomicUsize, SeqCst};
use crate::base::trace::Step;
use crate::base::wakers::Wakers;

pub(crate) struct Sweeper {
    garbage: Inbox<(Box<dyn Send>, Reservation)>,
    /// How many things are thrown and not yet fully dropped, and the bytes that they were said to hold.
    outstanding: AtomicUsize,
    bytes: AtomicU64,
    /// Those bytes also count here, so that loading cannot outrun freeing.
    memory: Arc<Gate>,
    executor: Arc<Executor>,
    job: Arc<Job>,
    /// Woken when a thread that is blocked has to sweep.
    blocked: Arc<Wakers>,
}

impl Sweeper {
    pub(crate) fn new(
        executor: &Arc<Executor>,
        memory: &Arc<Gate>,
        blocked: &Arc<Wakers>,
    ) -> Arc<Self> {
        let (name, step, priority) = ("".into(), Step::Free, Priority::HIGHEST);
        let spec = JobSpec { name, step, priority, id: 0, order: 0, is_upkeep: true };
        let sweeper = Arc::new(Self {
            garbage: Inbox::default(),
            outstanding: AtomicUsize::new(0),
            bytes: AtomicU64::new(0),
            memory: memory.clone(),
            executor: executor.clone(),
            job: Job::new(executor, spec),
            blocked: blocked.clone(),
        });
        sweeper.job.prepare(sweeper.clone().sweep_for_ever());
        sweeper
    }

    async fn sweep_for_ever(self: Arc<Self>) {
        loop {
            let has_garbage = || !self.garbage.is_empty();
            std::future::poll_fn(|_| if has_garbage() { Poll::Ready(()) } else { Poll::Pending })
                .await;
            self.sweep_one();
            if has_garbage() {
                self.job.checkpoint().await;
            }
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.outstanding.load(SeqCst) == 0
    }

    /// The bytes of evicted assets that wait to be freed.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(SeqCst)
    }

    pub(crate) fn needs_pump(&self) -> bool {
        !self.garbage.is_empty() && !self.executor.standby().is_available()
    }

    pub(crate) fn throw(&self, garbage: impl Send + 'static) {
        self.throw_counting(garbage, 0);
    }

    /// Like [`Self::throw`], for something that holds `bytes` which nothing else counts.
    pub(crate) fn throw_counting(&self, garbage: impl Send + 'static, bytes: u64) {
        if self.garbage.is_closed() {
            return drop_flat(garbage);
        }
        self.outstanding.fetch_add(1, SeqCst);
        self.bytes.fetch_add(bytes, SeqCst);
        self.garbage.push((Box::new(garbage), self.memory.take(bytes)));
        if self.executor.start_standby() {
            self.job.wake_by_ref();
        } else {
            self.blocked.wake_all();
        }
    }

    /// Drops one piece of garbage on the calling thread. False if there was none.
    pub(crate) fn sweep_one(&self) -> bool {
        let Some((garbage, reservation)) = self.garbage.pop() else { return false };
        drop_flat(garbage);
        self.bytes.fetch_sub(reservation.amount(), SeqCst);
        drop(reservation);
        self.outstanding.fetch_sub(1, SeqCst);
        true
    }

    /// Drops all that is left, and from now on whatever is thrown.
    pub(crate) fn close(&self) {
        self.job.cancel();
        self.garbage.close();
    }
}

/// Gathers many small things to throw as one, which spares a wake-up for each.
pub(crate) struct Bin<T> {
    items: Vec<T>,
    bytes: u64,
}

impl<T> Default for Bin<T> {
    fn default() -> Self {
        Self { items: Vec::new(), bytes: 0 }
    }
}

impl<T: Send + 'static> Bin<T> {
    const MOST_ITEMS: usize = 128;
    const MOST_BYTES: u64 = 1 << 20;

    /// `bytes` is as in [`Sweeper::throw_counting`].
    pub(crate) fn add(&mut self, garbage: T, bytes: u64) {
        self.items.reserve_exact(Self::MOST_ITEMS.saturating_sub(self.items.len()));
        self.items.push(garbage);
        self.bytes += bytes;
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Throws what is gathered, unless there is room and more is about to come.
    pub(crate) fn empty_into(&mut self, sweeper: &Sweeper, is_more_coming: bool) {
        let is_full = self.items.len() >= Self::MOST_ITEMS || self.bytes >= Self::MOST_BYTES;
        if is_full || !(is_more_coming || self.items.is_empty()) {
            let Self { items, bytes } = std::mem::take(self);
            sweeper.throw_counting(items, bytes);
        }
    }
}
