//! The standby thread, which works only where that costs the frame nothing, or nobody else will.
//!
//! - It does upkeep when a core is free, or when the workers have left it waiting.
//! - As the spare worker, it runs loads and tasks while the engine thread leaves its core idle.
//! - As the spare worker, it also keeps them moving while all other workers are stuck.

use std::sync::OnceLock;
use std::time::Duration;

use super::executor::Executor;
use super::job::Pausing;
use super::spare::work_as_spare;
use crate::base::sync::{AtomicBool, AtomicU8, SeqCst, thread};

/// How long upkeep waits for a worker's next checkpoint.
const UPKEEP_PATIENCE: Duration = Duration::from_millis(20);
/// Workers that pass no checkpoint for this long count as stuck.
const STUCK_AFTER: Duration = Duration::from_millis(100);
/// While they are, it does one stretch after each pause of this length.
const TRICKLE_PAUSE: Duration = Duration::from_millis(2);
/// It looks among this many jobs for one whose next stretch fits.
const JOBS_CONSIDERED: usize = 8;

const NOT_STARTED: u8 = 0;
const STARTED: u8 = 1;
const UNAVAILABLE: u8 = 2;

pub(crate) struct Standby {
    state: AtomicU8,
    thread: OnceLock<thread::Thread>,
    /// Whether it sleeps with no time set to wake up.
    is_idle: AtomicBool,
}

impl Standby {
    pub(super) fn new(has_threads: bool) -> Self {
        let is_available = has_threads && !cfg!(target_family = "wasm");
        Self {
            state: AtomicU8::new(if is_available { NOT_STARTED } else { UNAVAILABLE }),
            thread: OnceLock::new(),
            is_idle: AtomicBool::new(false),
        }
    }

    /// Where it is not, the pump frees memory and sees to other upkeep.
    pub(crate) fn is_available(&self) -> bool {
        self.state.load(SeqCst) != UNAVAILABLE
    }

    pub(super) fn start_with(&self, spawn: impl FnOnce() -> bool) -> bool {
        if self.state.compare_exchange(NOT_STARTED, STARTED, SeqCst, SeqCst).is_ok() && !spawn() {
            self.state.store(UNAVAILABLE, SeqCst);
        }
        self.is_available()
    }

    /// Has it look at the queue. It neither allocates nor locks. False if there is no such thread.
    pub(crate) fn wake(&self) -> bool {
        std::sync::atomic::fence(SeqCst);
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
        self.is_available()
    }

    pub(super) fn wake_if_idle(&self) {
        if self.is_idle.load(SeqCst) && self.is_idle.swap(false, SeqCst) {
            self.wake();
        }
    }

    /// The thread's life.
    pub(super) fn work(executor: &Executor) {
        let standby = executor.standby();
        standby.thread.get_or_init(thread::current);
        std::sync::atomic::fence(SeqCst);
        let mut shift = Shift { executor, upkeep_since: None, workers_still_since: None };
        while !executor.is_closed() {
            let pauses = [shift.do_upkeep(), shift.work_as_spare()];
            match pauses.into_iter().flatten().min() {
                Some(Duration::ZERO) => {}
                Some(pause) => thread::park_timeout(pause),
                None => {
                    standby.is_idle.store(true, SeqCst);
                    if !shift.has_spare_work() {
                        thread::park();
                    }
                    standby.is_idle.store(false, SeqCst);
                }
            }
        }
        executor.hand_over();
    }
}

/// What the thread remembers from one look at the queue to the next. Each of its two duties runs
/// at most one job, and returns how long until it should be asked again, if at all.
struct Shift<'a> {
    executor: &'a Executor,
    upkeep_since: Option<Duration>,
    workers_still_since: Option<Duration>,
}

impl Shift<'_> {
    fn do_upkeep(&mut self) -> Option<Duration> {
        let executor = self.executor;
        if !executor.queue().has_upkeep() {
            self.upkeep_since = None;
            return None;
        }
        let now = executor.pace().now();
        let waited = now.saturating_sub(*self.upkeep_since.get_or_insert(now));
        let has_core = executor.has_free_core() || executor.pace().has_room_for(Duration::ZERO);
        if waited < UPKEEP_PATIENCE && !has_core {
            return Some(UPKEEP_PATIENCE - waited);
        }
        let job = executor.queue().take_upkeep()?;
        executor.run_traced(&job, Pausing::Always);
        Some(Duration::ZERO)
    }

    fn has_spare_work(&self) -> bool {
        self.executor.has_spare_worker() && self.executor.queue().len() > 0
    }

    fn work_as_spare(&mut self) -> Option<Duration> {
        if !self.has_spare_work() {
            self.workers_still_since = None;
            return None;
        }
        let (executor, pace) = (self.executor, self.executor.pace());
        let now = pace.now();
        if executor.have_workers_moved() {
            self.workers_still_since = None;
        }
        let are_stuck = now - *self.workers_still_since.get_or_insert(now) >= STUCK_AFTER;

        if pace.has_room_for(Duration::ZERO) {
            let mut jobs = executor.queue().lock();
            let mut first = jobs.iter().take(JOBS_CONSIDERED);
            let fitting = first.position(|job| pace.has_room_for(job.longest_stretch()));
            drop(first);
            let job = fitting.and_then(|position| jobs.take(position));
            drop(jobs);
            if let Some(job) = job {
                work_as_spare(|| executor.run_traced(&job, Pausing::BeforeNextFrame));
                executor.staff();
                return Some(Duration::ZERO);
            }
        }
        if !are_stuck {
            return Some(pace.time_to_next_room().min(STUCK_AFTER));
        }
        let job = executor.queue().lock().take(0)?;
        executor.run_traced(&job, Pausing::Always);
        executor.staff();
        Some(TRICKLE_PAUSE)
    }
}
