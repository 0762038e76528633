//! The jobs that can run, in order of rank.
//!
//! Any thread adds a job without a lock. The threads that run jobs sort what has arrived.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_queue::{ArrayQueue, SegQueue};

use super::job::Job;
use crate::base::priority::Rank;
use crate::base::sync::{AtomicBool, AtomicI32, AtomicIsize, Mutex, MutexGuard, Relaxed, SeqCst};
use crate::base::work_count::count_work;

/// In place of a priority, where there is no job.
const NONE: i32 = i32::MIN;

/// Where a job is in the queue.
pub(super) struct Place {
    /// Whether it is among the arrivals, which hold it at most once.
    is_arriving: AtomicBool,
    /// The priority that it is sorted under. It changes only under the queue's lock.
    sorted_under: AtomicI32,
}

impl Default for Place {
    fn default() -> Self {
        Self { is_arriving: AtomicBool::new(false), sorted_under: AtomicI32::new(NONE) }
    }
}

pub(crate) struct JobQueue {
    /// Jobs that have become runnable or have a new rank.
    arrivals: SegQueue<Arc<Job>>,
    sorted: Mutex<BTreeMap<Rank, Arc<Job>>>,
    /// Upkeep has a ring, so that an audio thread can add to it without allocating. What does not
    /// fit goes with the other jobs, at their head.
    upkeep: ArrayQueue<Arc<Job>>,
    /// At least the highest priority among the arrivals, and that among the sorted jobs.
    top_arrived: AtomicI32,
    top_sorted: AtomicI32,
    /// A job is counted after it is added, so this can be below zero for a moment.
    len: AtomicIsize,
}

impl JobQueue {
    pub(super) fn new(upkeep_room: usize) -> Self {
        Self {
            arrivals: SegQueue::new(),
            sorted: Mutex::default(),
            upkeep: ArrayQueue::new(upkeep_room),
            top_arrived: AtomicI32::new(NONE),
            top_sorted: AtomicI32::new(NONE),
            len: AtomicIsize::new(0),
        }
    }

    /// Without upkeep.
    pub(crate) fn len(&self) -> usize {
        self.len.load(SeqCst).max(0) as usize
    }

    pub(crate) fn has_upkeep(&self) -> bool {
        !self.upkeep.is_empty()
    }

    /// Whether a queued job should take the thread of `job`. Upkeep jobs take turns.
    pub(crate) fn outranks(&self, job: &Job) -> bool {
        let top = self.top_arrived.load(Relaxed).max(self.top_sorted.load(Relaxed));
        top > job.rank().priority.0 || self.has_upkeep()
    }

    /// True if the job has gone into the ring for upkeep.
    pub(super) fn push(&self, job: &Arc<Job>) -> bool {
        if job.spec().is_upkeep && self.upkeep.push(job.clone()).is_ok() {
            return true;
        }
        self.refile(job);
        self.len.fetch_add(1, SeqCst);
        false
    }

    /// Has a queued job sorted under the rank that it has now.
    pub(super) fn refile(&self, job: &Arc<Job>) {
        count_work(1);
        if !job.place().is_arriving.swap(true, SeqCst) {
            self.arrivals.push(job.clone());
        }
        self.top_arrived.fetch_max(job.rank().priority.0, SeqCst);
    }

    pub(crate) fn take_upkeep(&self) -> Option<Arc<Job>> {
        self.upkeep.pop().inspect(|job| job.mark_running())
    }

    /// The queue with all arrivals sorted in.
    pub(crate) fn lock(&self) -> SortedJobs<'_> {
        let mut jobs = SortedJobs { queue: self, sorted: self.sorted.lock() };
        jobs.sort(self.arrivals.len());
        jobs
    }

    /// For the pump, which waits for nobody and sorts a little at a time.
    pub(crate) fn try_lock(&self) -> Option<SortedJobs<'_>> {
        Some(SortedJobs { queue: self, sorted: self.sorted.try_lock()? })
    }
}

/// The queue, while a thread that runs jobs has it locked.
pub(crate) struct SortedJobs<'a> {
    queue: &'a JobQueue,
    sorted: MutexGuard<'a, BTreeMap<Rank, Arc<Job>>>,
}

impl SortedJobs<'_> {
    pub(crate) fn unsorted(&self) -> usize {
        self.queue.arrivals.len()
    }

    /// Sorts in up to `count` arrivals.
    pub(crate) fn sort(&mut self, count: usize) {
        let top = self.queue.top_arrived.swap(NONE, SeqCst);
        for job in std::iter::from_fn(|| self.queue.arrivals.pop()).take(count) {
            count_work(1);
            let place = job.place();
            place.is_arriving.store(false, SeqCst);
            let rank = job.rank();
            let before = place.sorted_under.swap(NONE, Relaxed);
            if before != NONE {
                self.sorted.remove(&Rank { priority: Reverse(before), ..rank });
            }
            // One that got a new rank may have been taken since.
            if job.is_queued() {
                place.sorted_under.store(rank.priority.0, Relaxed);
                self.sorted.insert(rank, job);
            }
        }
        if !self.queue.arrivals.is_empty() {
            self.queue.top_arrived.fetch_max(top, SeqCst);
        }
    }

    /// The sorted jobs, first to last.
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<Job>> {
        self.sorted.values()
    }

    /// Takes out the job at a position. Pass it to [`Executor::run`](super::executor::Executor::run).
    pub(crate) fn take(&mut self, position: usize) -> Option<Arc<Job>> {
        let rank = *self.sorted.keys().nth(position)?;
        let job = self.sorted.remove(&rank)?;
        job.place().sorted_under.store(NONE, Relaxed);
        job.mark_running();
        self.queue.len.fetch_sub(1, SeqCst);
        Some(job)
    }
}

impl Drop for SortedJobs<'_> {
    fn drop(&mut self) {
        let top = self.sorted.keys().next().map_or(NONE, |rank| rank.priority.0);
        self.queue.top_sorted.store(top, Relaxed);
    }
}
