//! Finds threads for the queued jobs.
//!
//! Workers have the game's priority, and one core is left to the engine thread. When as many
//! workers are asked for as there are cores, the last is the [spare](super::spare), which
//! works only while the engine thread leaves its core idle.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_queue::SegQueue;

use super::job::{Job, Pausing};
use super::pace::Pace;
use super::queue::JobQueue;
use super::side_thread::SideThread;
use super::spare::{self, Spare};
use super::standby;
use super::threads::{self, Duty};
use crate::base::sync::{AtomicBool, AtomicUsize, Relaxed, SeqCst, thread};
use crate::base::trace::Timer;
use crate::base::wakers::{Wakers, thread_waker};

/// How long a lent thread is kept from its owner.
const LENT_TURN: Duration = Duration::from_millis(2);
/// How many upkeep jobs can be woken without allocating.
const UPKEEP_ROOM: usize = 256;

/// Hands work to the host's job system.
pub(crate) type JobSystem = Box<dyn Fn(LentWork) + Send + Sync>;

/// Where an executor gets its threads.
pub(crate) enum Threads {
    Own,
    Lent(JobSystem),
    /// Its owner runs the jobs, as a scope and the test kit do.
    None,
}

/// A worker that has nothing to do.
struct Sleeper {
    thread: thread::Thread,
    is_roused: AtomicBool,
}

pub(crate) struct Executor {
    this: Weak<Self>,
    queue: JobQueue,
    threads: Threads,
    standby: SideThread,
    spare: Spare,
    pace: Pace,
    timer: Timer,
    cores: usize,
    /// Woken when a thread that is blocked has to run a job itself.
    blocked: Arc<Wakers>,
    sleepers: SegQueue<Arc<Sleeper>>,
    /// The number of workers that the game has asked for.
    wanted: AtomicUsize,
    /// Workers and lent turns, from when they are asked for. The spare is not counted.
    alive: AtomicUsize,
    /// Whether one of those has yet to look at the queue. They are started one after another, so
    /// that the engine thread never pays for more than one.
    is_starting: AtomicBool,
    ever_started: AtomicUsize,
    /// Jobs that are queued or running, and those of them that are running.
    active: AtomicUsize,
    running: AtomicUsize,
    /// Set whenever a worker passes a checkpoint or takes a job. The spare clears it.
    workers_move: AtomicBool,
    /// Whether all workers yield as often as the spare one does.
    pub(crate) workers_yield: AtomicBool,
    /// Whether the engine has work of its own for one core, besides its frames.
    leaves_a_core: AtomicBool,
    /// Threads that a shutdown waits for, and whoever waits.
    present: AtomicUsize,
    leavers: Wakers,
    is_closed: AtomicBool,
}

impl Executor {
    /// One with no workers yet. `cores` is how many threads the machine runs at once.
    pub(crate) fn new(
        threads: Threads,
        cores: usize,
        timer: Timer,
        blocked: Arc<Wakers>,
    ) -> Arc<Self> {
        let has_threads = !matches!(threads, Threads::None);
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            queue: JobQueue::new(if has_threads { UPKEEP_ROOM } else { 1 }),
            threads,
            standby: SideThread::new(has_threads),
            spare: Spare::new(has_threads),
            pace: Pace::default(),
            timer,
            cores,
            blocked,
            sleepers: SegQueue::new(),
            wanted: AtomicUsize::new(0),
            alive: AtomicUsize::new(0),
            is_starting: AtomicBool::new(false),
            ever_started: AtomicUsize::new(0),
            active: AtomicUsize::new(0),
            running: AtomicUsize::new(0),
            workers_move: AtomicBool::new(false),
            workers_yield: AtomicBool::new(false),
            leaves_a_core: AtomicBool::new(false),
            present: AtomicUsize::new(0),
            leavers: Wakers::default(),
            is_closed: AtomicBool::new(false),
        })
    }

    pub(crate) fn queue(&self) -> &JobQueue {
        &self.queue
    }

    pub(crate) fn pace(&self) -> &Pace {
        &self.pace
    }

    pub(crate) fn standby(&self) -> &SideThread {
        &self.standby
    }

    pub(crate) fn spare(&self) -> &Spare {
        &self.spare
    }

    pub(crate) fn workers(&self) -> usize {
        self.wanted.load(SeqCst)
    }

    pub(crate) fn running(&self) -> usize {
        self.running.load(SeqCst)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.active.load(SeqCst) == 0
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    pub(crate) fn has_spare_worker(&self) -> bool {
        matches!(self.threads, Threads::Own)
            && self.workers() >= self.cores.max(2)
            && self.spare.thread().is_available()
    }

    fn full_time_workers(&self) -> usize {
        match self.has_spare_worker() {
            true => self.workers().saturating_sub(1 + usize::from(self.leaves_a_core.load(SeqCst))),
            false => self.workers(),
        }
    }

    /// Has one full-time worker leave, or come back. This holds only where the workers fill every
    /// core; the spare one is there then, so jobs go on even on two cores.
    pub(crate) fn leave_a_core(&self, leaves: bool) {
        if self.leaves_a_core.swap(leaves, SeqCst) != leaves {
            self.rouse_all();
            self.staff();
        }
    }

    /// Whether one more job can run without taking the engine thread's core.
    pub(super) fn has_free_core(&self) -> bool {
        self.running() < self.cores.max(2) - 1
    }

    /// Whether a blocked engine thread has to run jobs itself.
    pub(crate) fn is_unmanned(&self) -> bool {
        matches!(self.threads, Threads::None) || self.workers() == 0
    }

    /// Surplus workers leave at their next checkpoint; missing ones start when there is work.
    pub(crate) fn set_workers(&self, count: usize) {
        self.wanted.store(count, SeqCst);
        self.rouse_all();
        self.staff();
    }

    pub(crate) fn note_worker_moves(&self) {
        if !self.workers_move.load(Relaxed) {
            self.workers_move.store(true, Relaxed);
        }
    }

    /// Whether a worker has moved since the last call.
    pub(super) fn have_workers_moved(&self) -> bool {
        self.workers_move.swap(false, Relaxed)
    }

    fn has_too_many(&self) -> bool {
        self.is_closed() || self.alive.load(SeqCst) > self.full_time_workers()
    }

    pub(super) fn wants_thread_from(&self, job: &Job) -> bool {
        self.queue.outranks(job) || self.has_too_many()
    }

    /// Queues a job that has just become runnable. For upkeep this neither allocates nor locks.
    pub(super) fn schedule(&self, job: &Arc<Job>) {
        self.active.fetch_add(1, SeqCst);
        let is_upkeep = self.queue.push(job);
        if self.is_closed() {
            self.abandon_queued();
        } else if !is_upkeep {
            self.staff();
        } else if !self.standby.wake() && !self.rouse_one() {
            self.blocked.wake_all();
        }
    }

    /// Finds one more thread if jobs are queued. Each worker that takes a job calls this again.
    pub(crate) fn staff(&self) {
        let has_upkeep = self.queue.has_upkeep() && !self.standby.is_available();
        if (self.queue.len() == 0 && !has_upkeep) || self.is_closed() {
            return;
        }
        if self.is_unmanned() {
            self.blocked.wake_all();
        } else if !self.rouse_one() {
            self.start_worker();
        }
    }

    fn rouse_one(&self) -> bool {
        let Some(sleeper) = self.sleepers.pop() else { return false };
        sleeper.is_roused.store(true, SeqCst);
        sleeper.thread.unpark();
        true
    }

    fn rouse_all(&self) {
        for _ in 0..self.sleepers.len() {
            self.rouse_one();
        }
    }

    fn start_worker(&self) {
        if self.alive.load(SeqCst) >= self.full_time_workers() {
            // While a worker is starting, that one will come here.
            if self.has_spare_worker() && !self.is_starting.load(SeqCst) && self.start_spare() {
                self.spare.wake_if_idle();
            }
            return;
        }
        let Some(this) = self.this.upgrade() else { return };
        if self.is_starting.swap(true, SeqCst) {
            return;
        }
        if self.alive.load(SeqCst) >= self.full_time_workers() {
            self.is_starting.store(false, SeqCst);
            return self.staff();
        }
        self.alive.fetch_add(1, SeqCst);
        if let Threads::Lent(submit) = &self.threads {
            return submit(LentWork(Some(this)));
        }
        let number = self.ever_started.fetch_add(1, Relaxed) + 1;
        if !self.spawn(format!("hitchless-{number}"), Self::work) {
            self.note_failed_start();
        }
    }

    /// Starts the standby thread unless it runs already. False if there can be none.
    pub(crate) fn start_standby(&self) -> bool {
        self.standby.start_with(|| self.spawn("hitchless-standby".into(), standby::work))
    }

    fn start_spare(&self) -> bool {
        self.spare.thread().start_with(|| self.spawn("hitchless-spare".into(), spare::work))
    }

    fn spawn(&self, name: String, life: fn(&Self)) -> bool {
        let Some(this) = self.this.upgrade() else { return false };
        let present = Present::new(this);
        threads::spawn(name, move || {
            let _duty = Duty::Worker.begin();
            life(&present.0);
            drop(present);
        })
    }

    /// There are no more threads to be had. With none at all, the pump takes over.
    fn note_failed_start(&self) {
        let alive = self.alive.fetch_sub(1, SeqCst) - 1;
        self.wanted.fetch_min(alive, SeqCst);
        self.is_starting.store(false, SeqCst);
        self.staff();
    }

    /// Counts the calling worker out, if there are too many.
    fn try_leave(&self) -> bool {
        let fewer =
            |alive| (self.is_closed() || alive > self.full_time_workers()).then(|| alive - 1);
        self.alive.fetch_update(SeqCst, SeqCst, fewer).is_ok()
    }

    fn work(&self) {
        if self.workers_yield.load(SeqCst) {
            spare::take_turns();
        }
        let me = Arc::new(Sleeper { thread: thread::current(), is_roused: AtomicBool::new(false) });
        self.is_starting.store(false, SeqCst);
        while !self.try_leave() {
            if let Some(job) = self.take_next() {
                self.note_worker_moves();
                self.staff();
                self.run_traced(&job, Pausing::WhenOutranked);
                continue;
            }
            me.is_roused.store(false, SeqCst);
            self.sleepers.push(me.clone());
            // What came before this worker was listed has roused nobody.
            if self.has_too_many() {
                self.rouse_all();
            } else if self.queue.len() > 0 {
                self.rouse_one();
            }
            while !me.is_roused.load(SeqCst) {
                thread::park();
            }
        }
        self.hand_over();
    }

    /// A worker's life on a lent thread: it never sleeps, and leaves when its turn is over.
    fn work_a_while(&self) {
        let duty = Duty::Worker.begin();
        let until = self.timer.now() + LENT_TURN;
        self.is_starting.store(false, SeqCst);
        while !self.has_too_many() && self.timer.now() < until {
            let Some(job) = self.take_next() else { break };
            self.staff();
            self.run_traced(&job, Pausing::Always);
        }
        drop(duty);
        self.alive.fetch_sub(1, SeqCst);
        self.hand_over();
    }

    /// Sees to the jobs that the calling thread leaves in the queue.
    pub(crate) fn hand_over(&self) {
        if self.is_closed() {
            return self.abandon_queued();
        }
        if self.queue.has_upkeep() {
            self.standby.wake();
        }
        self.staff();
    }

    /// Takes the job that is to run next. Pass it to [`Self::run`].
    pub(crate) fn take_next(&self) -> Option<Arc<Job>> {
        self.queue.take_upkeep().or_else(|| self.queue.lock().take(0))
    }

    /// Runs a taken job on the calling thread until it pauses. If it can go on, it is queued again,
    /// and the caller must take more jobs or [hand them over](Self::hand_over).
    pub(crate) fn run(&self, job: &Arc<Job>, pausing: Pausing) {
        self.running.fetch_add(1, SeqCst);
        let goes_on = job.poll(pausing);
        self.running.fetch_sub(1, SeqCst);
        if goes_on {
            self.queue.push(job);
        } else {
            self.active.fetch_sub(1, SeqCst);
        }
    }

    pub(super) fn run_traced(&self, job: &Arc<Job>, pausing: Pausing) {
        let start = self.timer.now();
        self.run(job, pausing);
        self.timer.end(job.spec().step, &job.spec().name, start);
    }

    /// Runs what outranks `than` on the calling thread, for a job that cannot give its thread up.
    pub(crate) fn run_more_urgent(&self, than: &Job) {
        let take = || {
            let mut jobs = self.queue.lock();
            let is_more_urgent = jobs.iter().next()?.rank().priority < than.rank().priority;
            if is_more_urgent { jobs.take(0) } else { None }
        };
        while let Some(job) = self.queue.take_upkeep().or_else(take) {
            self.run_traced(&job, Pausing::WhenOutranked);
        }
        self.hand_over();
    }

    fn abandon_queued(&self) {
        while let Some(job) = self.take_next() {
            job.abandon();
            self.run(&job, Pausing::Always);
        }
    }

    /// Drops every queued job, now and from now on, and has the threads leave.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.rouse_all();
        self.standby.wake();
        self.spare.thread().wake();
        self.abandon_queued();
    }

    /// After [`Self::close`], waits for the threads: no longer than `patience`, if that is given,
    /// and in a browser not at all.
    pub(crate) fn join(&self, patience: Option<Duration>) {
        if cfg!(target_family = "wasm") || self.present.load(SeqCst) == 0 {
            return;
        }
        let waker = thread_waker();
        let deadline = patience.map(|patience| self.pace.now() + patience);
        loop {
            self.leavers.register(&waker);
            if self.present.load(SeqCst) == 0 {
                return;
            }
            match deadline.map(|deadline| deadline.checked_sub(self.pace.now())) {
                None => thread::park(),
                Some(Some(left)) => thread::park_timeout(left),
                Some(None) => return,
            }
        }
    }
}

/// Counts a thread as one that a shutdown waits for, while this lives.
struct Present(Arc<Executor>);

impl Present {
    fn new(executor: Arc<Executor>) -> Self {
        executor.present.fetch_add(1, SeqCst);
        Self(executor)
    }
}

impl Drop for Present {
    fn drop(&mut self) {
        self.0.present.fetch_sub(1, SeqCst);
        self.0.leavers.wake_all();
    }
}

/// A turn for one of the host's threads. See [`Builder::job_system`](crate::Builder::job_system).
///
/// Dropping it unrun counts as a worker that could not be started. When none is left, the pump
/// does the work.
#[must_use = "the work is done by `run`"]
pub struct LentWork(Option<Arc<Executor>>);

impl LentWork {
    /// Works until nothing is queued, or to the first checkpoint after 2 ms. Any thread.
    pub fn run(mut self) {
        if let Some(executor) = self.0.take() {
            Present::new(executor).0.work_a_while();
        }
    }
}

impl Drop for LentWork {
    fn drop(&mut self) {
        if let Some(executor) = self.0.take() {
            executor.note_failed_start();
        }
    }
}
