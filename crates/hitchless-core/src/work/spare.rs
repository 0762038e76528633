//! The spare worker, which runs jobs while the engine thread leaves its core idle, and keeps them
//! moving while all other workers are stuck.
//!
//! The idle time of a frame is only predicted. When the engine thread is awake after all, the system
//! would share the core fairly, in turns of several milliseconds. So the spare worker yields often,
//! which costs a system call when nobody is waiting.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::engine_core::is_taken_from_pump;
use super::executor::Executor;
use super::job::{Job, Pausing};
use super::side_thread::SideThread;
use super::threads::Duty;
use crate::base::sync::{AtomicBool, SeqCst, thread};

/// The longest that it works without yielding, given the chance.
const TURN: Duration = Duration::from_micros(150);
/// Workers that pass no checkpoint for this long count as stuck.
const STUCK_AFTER: Duration = Duration::from_millis(100);
/// While they are, it does one stretch after each pause of this length.
const TRICKLE_PAUSE: Duration = Duration::from_millis(2);
/// It looks among this many jobs for one whose next stretch fits.
const JOBS_CONSIDERED: usize = 8;

std::thread_local! {
    /// When its turn ends, while this thread takes turns.
    static TURN_ENDS: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub(crate) struct Spare {
    thread: SideThread,
    /// Whether it sleeps with no time set to wake up.
    is_idle: AtomicBool,
}

impl Spare {
    pub(super) fn new(has_threads: bool) -> Self {
        Self { thread: SideThread::new(has_threads), is_idle: AtomicBool::new(false) }
    }

    pub(crate) fn thread(&self) -> &SideThread {
        &self.thread
    }

    pub(super) fn wake_if_idle(&self) {
        if self.is_idle.load(SeqCst) && self.is_idle.swap(false, SeqCst) {
            self.thread.wake();
        }
    }
}

/// The thread's life.
pub(super) fn work(executor: &Executor) {
    let spare = executor.spare();
    spare.thread.report_in();
    let has_work = || executor.has_spare_worker() && executor.queue().len() > 0;
    let mut workers_still_since = None;
    while !executor.is_closed() {
        if !has_work() {
            workers_still_since = None;
            spare.is_idle.store(true, SeqCst);
            if !has_work() {
                thread::park();
            }
            spare.is_idle.store(false, SeqCst);
            continue;
        }
        let now = executor.pace().now();
        if executor.have_workers_moved() {
            workers_still_since = None;
        }
        let are_stuck = now - *workers_still_since.get_or_insert(now) >= STUCK_AFTER;

        if let Some(job) = take_fitting_job(executor) {
            take_turns();
            give_way();
            executor.run_traced(&job, Pausing::BeforeNextFrame);
            TURN_ENDS.set(None);
            executor.hand_over();
        } else if !are_stuck {
            thread::park_timeout(executor.pace().time_to_next_room().min(STUCK_AFTER));
        } else if let Some(job) = executor.take_next() {
            executor.run_traced(&job, Pausing::Always);
            executor.hand_over();
            thread::park_timeout(TRICKLE_PAUSE);
        }
    }
    executor.hand_over();
}

/// A job whose next stretch ends before the engine thread needs its core.
fn take_fitting_job(executor: &Executor) -> Option<Arc<Job>> {
    let pace = executor.pace();
    if !pace.has_room_for(Duration::ZERO) {
        return None;
    }
    executor.queue().take_upkeep().or_else(|| {
        let mut jobs = executor.queue().lock();
        let fits = |job: &Arc<Job>| pace.has_room_for(job.longest_stretch());
        let position = jobs.iter().take(JOBS_CONSIDERED).position(fits)?;
        jobs.take(position)
    })
}

/// Has the calling thread yield at its checkpoints, whenever it has worked for a turn.
pub(super) fn take_turns() {
    TURN_ENDS.set(Some(Instant::now()));
}

/// Yields if this thread takes turns and its turn is over, or any worker that has taken the core of
/// a pump. Checkpoints call it, and so does long work that cannot pause.
pub fn give_way() {
    if TURN_ENDS.get().is_some_and(|end| Instant::now() >= end) {
        std::thread::yield_now();
        TURN_ENDS.set(Some(Instant::now() + TURN));
    } else if is_taken_from_pump() && Duty::current() == Duty::Worker {
        std::thread::yield_now();
    }
}
