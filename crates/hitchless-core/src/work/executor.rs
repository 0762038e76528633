//! The queue of runnable jobs, and the workers that empty it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::job::{Job, Place, Runner};
use super::threads::{self, Duty, SHUTDOWN_PATIENCE};
use crate::base::priority::Rank;
use crate::base::sync::{
    AtomicBool, AtomicI32, AtomicUsize, Condvar, Mutex, MutexGuard, Relaxed, SeqCst, Signal,
};
use crate::base::trace::Timer;

/// How long a lent thread is kept from its owner.
const LENT_TURN: Duration = Duration::from_millis(2);

pub(crate) struct Executor {
    this: Weak<Self>,
    queue: Mutex<Queue>,
    work_arrived: Condvar,
    worker_left: Condvar,
    /// Raised when the engine thread has to run a job itself.
    signal: Arc<Signal>,
    timer: Timer,
    /// False under the test kit, which plays the workers by hand.
    real_threads: bool,
    /// Lends threads in place of our own.
    job_system: Option<JobSystem>,
    // Copies of what is in `queue`, for reading without the lock.
    wanted: AtomicUsize,
    queued: AtomicUsize,
    running: AtomicUsize,
    unserved_priority: AtomicI32,
    too_many: AtomicBool,
}

#[derive(Default)]
struct Queue {
    ready: BTreeMap<Rank, Arc<Job>>,
    wanted: usize,
    alive: usize,
    /// Workers that wait for a job and have not been told of one.
    asleep: usize,
    /// Workers that have been told of a job and are not yet awake.
    roused: usize,
    /// Workers that are started and have not yet looked at the queue.
    starting: usize,
    running: usize,
    ever_started: usize,
    closed: bool,
}

impl Executor {
    pub(crate) fn new(
        workers: usize,
        real_threads: bool,
        job_system: Option<JobSystem>,
        timer: Timer,
        signal: Arc<Signal>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            queue: Mutex::new(Queue { wanted: workers, ..Queue::default() }),
            work_arrived: Condvar::default(),
            worker_left: Condvar::default(),
            signal,
            timer,
            real_threads,
            job_system,
            wanted: AtomicUsize::new(workers),
            queued: AtomicUsize::new(0),
            running: AtomicUsize::new(0),
            unserved_priority: AtomicI32::new(i32::MIN),
            too_many: AtomicBool::new(false),
        })
    }

    pub(crate) fn workers(&self) -> usize {
        self.wanted.load(SeqCst)
    }

    pub(crate) fn queued(&self) -> usize {
        self.queued.load(SeqCst)
    }

    pub(crate) fn running(&self) -> usize {
        self.running.load(SeqCst)
    }

    /// Whether a blocked engine thread has to run jobs itself.
    pub(crate) fn is_unmanned(&self) -> bool {
        !self.real_threads || self.workers() == 0
    }

    /// Surplus workers leave at their next checkpoint; missing ones start when there is work.
    pub(crate) fn set_workers(&self, count: usize) {
        let mut queue = self.queue.lock();
        queue.wanted = count;
        self.rouse_all(&mut queue);
        self.staff(queue);
    }

    fn rouse_all(&self, queue: &mut Queue) {
        queue.roused += std::mem::take(&mut queue.asleep);
        self.work_arrived.notify_all();
    }

    fn publish(&self, queue: &Queue) {
        let coming = queue.roused + queue.starting;
        let first = queue.ready.first_key_value().filter(|_| coming == 0);
        self.unserved_priority.store(first.map_or(i32::MIN, |(rank, _)| rank.priority.0), Relaxed);
        self.too_many.store(queue.closed || queue.alive > queue.wanted, Relaxed);
        self.wanted.store(queue.wanted, SeqCst);
        self.running.store(queue.running, SeqCst);
        self.queued.store(queue.ready.len(), SeqCst);
    }

    /// Finds one more thread for the queue if it needs one. Each worker that takes a job calls
    /// this again, so the engine thread never pays for starting more than one.
    fn staff(&self, mut queue: MutexGuard<'_, Queue>) {
        let needed = queue.ready.len() > queue.roused + queue.starting && !queue.closed;
        let rouse = needed && queue.asleep > 0;
        let start = needed
            && !rouse
            && self.real_threads
            && queue.starting == 0
            && queue.alive < queue.wanted;
        if rouse {
            queue.asleep -= 1;
            queue.roused += 1;
        } else if start {
            queue.alive += 1;
            queue.starting += 1;
            queue.ever_started += 1;
        }
        self.publish(&queue);
        let number = queue.ever_started;
        let waiting = !queue.ready.is_empty();
        drop(queue);
        if rouse {
            self.work_arrived.notify_one();
        } else if start {
            self.start_worker(number);
        }
        if waiting && self.is_unmanned() {
            self.signal.raise();
        }
    }

    fn start_worker(&self, number: usize) {
        let Some(this) = self.this.upgrade() else { return };
        if let Some(job_system) = &self.job_system {
            job_system(LentWork(Some(this)));
        } else if !threads::spawn(format!("hitchless-{number}"), move || this.work()) {
            self.note_failed_start();
        }
    }

    /// There are no more threads to be had. With none at all, the pump takes over.
    fn note_failed_start(&self) {
        let mut queue = self.queue.lock();
        queue.starting -= 1;
        queue.alive -= 1;
        queue.wanted = queue.wanted.min(queue.alive);
        self.staff(queue);
    }

    /// A worker's life on a lent thread: it never sleeps, and leaves when its turn is over.
    fn work_a_while(&self) {
        let duty = Duty::Worker.begin();
        let until = self.timer.now() + LENT_TURN;
        let mut queue = self.queue.lock();
        queue.starting -= 1;
        let mut start = Duration::ZERO;
        while !queue.closed && queue.alive <= queue.wanted && start < until {
            let Some((_, job)) = queue.ready.pop_first() else { break };
            self.begin(queue, &job);
            start = self.timer.now();
            self.run_one_stretch(&job);
            start += self.timer.end(job.step, &job.name, start);
            drop(job);
            queue = self.queue.lock();
        }
        drop(duty);
        self.leave(queue);
    }

    fn leave(&self, mut queue: MutexGuard<'_, Queue>) {
        queue.alive -= 1;
        self.staff(queue);
        self.worker_left.notify_all();
    }

    fn work(&self) {
        let _duty = Duty::Worker.begin();
        let mut queue = self.queue.lock();
        queue.starting -= 1;
        while !queue.closed && queue.alive <= queue.wanted {
            if let Some((_, job)) = queue.ready.pop_first() {
                self.begin(queue, &job);
                self.run(job);
                queue = self.queue.lock();
                continue;
            }
            queue.asleep += 1;
            self.publish(&queue);
            queue = self.work_arrived.wait(queue);
            while queue.roused == 0 {
                queue = self.work_arrived.wait(queue);
            }
            queue.roused -= 1;
            // Two notifications can reach the same waiter, as seen under Wine.
            if queue.roused > 0 {
                self.work_arrived.notify_one();
            }
        }
        self.leave(queue);
    }

    fn begin(&self, mut queue: MutexGuard<'_, Queue>, job: &Job) {
        *job.place.lock() = Place::Running { woken: false };
        queue.running += 1;
        self.staff(queue);
    }

    /// Takes the first runnable job if `accept` agrees. Pass it to a `run` method next.
    pub(crate) fn take_if(&self, accept: impl FnOnce(&Job) -> bool) -> Option<Arc<Job>> {
        let mut queue = self.queue.lock();
        let job = queue.ready.first_entry().filter(|first| accept(first.get()))?.remove();
        self.begin(queue, &job);
        Some(job)
    }

    /// Takes the runnable job at the position that `choose` picks, given their number.
    pub(crate) fn take_any(&self, choose: impl FnOnce(usize) -> usize) -> Option<Arc<Job>> {
        let mut queue = self.queue.lock();
        let count = Some(queue.ready.len()).filter(|&count| count > 0)?;
        let rank = *queue.ready.keys().nth(choose(count))?;
        let job = queue.ready.remove(&rank)?;
        self.begin(queue, &job);
        Some(job)
    }

    fn run(&self, job: Arc<Job>) {
        let start = self.timer.now();
        let ended = job.poll();
        self.timer.end(job.step, &job.name, start);
        self.put_back(&job, ended);
    }

    pub(crate) fn has_more_urgent(&self, than: &Job) -> bool {
        self.unserved_priority.load(Relaxed) > than.rank().priority.0
    }

    /// Runs what outranks `than` on the calling thread, for a job that cannot give its thread up.
    pub(crate) fn run_more_urgent(&self, than: &Job) {
        while let Some(job) = self.take_if(|job| job.rank().priority < than.rank().priority) {
            self.run(job);
        }
    }

    /// Runs a taken job on the calling thread, as far as its next checkpoint.
    pub(crate) fn run_one_stretch(&self, job: &Arc<Job>) {
        job.in_pump.store(true, Relaxed);
        let ended = job.poll();
        job.in_pump.store(false, Relaxed);
        self.put_back(job, ended);
    }

    fn put_back(&self, job: &Arc<Job>, ended: bool) {
        let mut queue = self.queue.lock();
        queue.running -= 1;
        let mut place = job.place.lock();
        let again = !ended && *place == Place::Running { woken: true };
        *place = if ended { Place::Done } else { Place::Parked };
        drop(place);
        if again {
            self.enqueue(queue, job);
        } else {
            self.publish(&queue);
        }
    }

    fn enqueue(&self, mut queue: MutexGuard<'_, Queue>, job: &Arc<Job>) {
        let mut place = job.place.lock();
        match *place {
            Place::Done => return,
            Place::Running { .. } => return *place = Place::Running { woken: true },
            Place::Queued(old) => drop(queue.ready.remove(&old)),
            Place::Parked => {}
        }
        if queue.closed {
            *place = Place::Done;
            self.publish(&queue);
            drop((place, queue));
            return job.abandon();
        }
        let rank = job.rank();
        *place = Place::Queued(rank);
        drop(place);
        queue.ready.insert(rank, job.clone());
        self.staff(queue);
    }

    /// Drops every queued job, now and from now on, and waits briefly for the workers to leave.
    pub(crate) fn close(&self) {
        let mut queue = self.queue.lock();
        queue.closed = true;
        let queued = std::mem::take(&mut queue.ready);
        self.rouse_all(&mut queue);
        self.publish(&queue);
        drop(queue);
        queued.values().for_each(|job| self.schedule(job));
        self.worker_left
            .wait_at_most(self.queue.lock(), SHUTDOWN_PATIENCE, |q| q.alive > q.starting);
    }
}

impl Runner for Executor {
    fn schedule(&self, job: &Arc<Job>) {
        self.enqueue(self.queue.lock(), job);
    }

    fn wants_thread_from(&self, priority: i32) -> bool {
        self.unserved_priority.load(Relaxed) > priority || self.too_many.load(Relaxed)
    }
}

/// Hands work to the host's job system.
pub(crate) type JobSystem = Box<dyn Fn(LentWork) + Send + Sync>;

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
            executor.work_a_while();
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
