//! The task pool: the game's own work, on the workers that load its assets.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::priority::Priority;
use crate::base::trace::Step;
use crate::engine::hub::Hub;
use crate::engine::tasks::{Cancel, TaskList, Ticket};
use crate::graph::shared::Waiter;
use crate::work::job::{Job, JobSpec, catching};
use crate::work::promise::{Outcome, promise};
use crate::work::threads::Duty;

/// Runs the game's closures and futures on a streamer's workers, in order of priority among its
/// loads. With zero workers they run inside the pump. Cheap to clone, usable on any thread.
///
/// A task can take what is `Send`:
///
/// ```
/// # use hitchless_core::{Priority, Streamer};
/// let mut streamer = Streamer::builder().build();
/// let (tasks, assets) = (streamer.assets().tasks(), streamer.assets().clone());
/// let task = tasks.spawn(Priority::NORMAL, move |_| assets.pending());
/// assert_eq!(task.wait(), Ok(0));
/// ```
///
/// It cannot reach what stays on the engine thread: neither the streamer that is pumped there,
///
/// ```compile_fail,E0382
/// # use hitchless_core::{Priority, Streamer};
/// let mut streamer = Streamer::builder().build();
/// let tasks = streamer.assets().tasks();
/// let task = tasks.spawn(Priority::NORMAL, move |_| streamer.flush());
/// streamer.pump();
/// ```
///
/// nor the state that is lent to a post:
///
/// ```compile_fail,E0521
/// # use hitchless_core::{Priority, Streamer};
/// let streamer = Streamer::builder().build();
/// let tasks = streamer.assets().tasks();
/// streamer.assets().dispatcher().post_with(move |scene: &mut Vec<u32>| {
///     tasks.spawn(Priority::NORMAL, move |_| scene.push(1));
/// });
/// ```
#[derive(Clone)]
pub struct TaskPool {
    pub(super) hub: Arc<Hub>,
}

/// What [`TaskPool::shut_down`] does with the tasks that have not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shutdown {
    /// They run to their end.
    Finish,
    /// They are cancelled.
    Cancel,
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the task was cancelled")
}

/// Ends a task whose future is dropped unfinished.
struct Unfinished<T>(Arc<Ticket<T>>);

impl<T> Drop for Unfinished<T> {
    fn drop(&mut self) {
        self.0.end(None);
    }
}

pub(super) fn new_job(hub: &Hub, priority: Priority, is_upkeep: bool) -> Arc<Job> {
    let id = hub.loads.graph.next_id();
    let spec = JobSpec { name: "".into(), step: Step::Task, priority, id, order: id, is_upkeep };
    Job::new(&hub.loads.executor, spec)
}

/// Has `job` run the future that `work` makes, as one of the tasks of `list`.
pub(super) fn start<F>(
    hub: &Arc<Hub>,
    list: &Arc<TaskList>,
    job: Arc<Job>,
    work: impl FnOnce(TaskContext) -> F + Send + 'static,
) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send,
{
    let (promise, outcome) = promise(Error::shut_down);
    let ticket = list.admit(&job, promise);
    if !job.is_cancelled() {
        let unfinished = Unfinished(ticket.clone());
        let ctx = TaskContext { job: job.clone(), hub: hub.clone() };
        job.start(async move {
            if unfinished.0.start() {
                let result = catching("the task", async { Ok(work(ctx).await) }).await;
                unfinished.0.end(Some(result));
            }
            drop(unfinished);
        });
    }
    Task { hub: hub.clone(), ticket, outcome }
}

impl TaskPool {
    /// Runs a closure. With zero workers it is one step that cannot be cut; prefer
    /// [`spawn_async`](Self::spawn_async) for long work there.
    pub fn spawn<T: Send + 'static>(
        &self,
        priority: Priority,
        work: impl FnOnce(&TaskContext) -> T + Send + 'static,
    ) -> Task<T> {
        let job = new_job(&self.hub, priority, false);
        job.mark_uncut();
        start(&self.hub, &self.hub.tasks, job, |ctx| async move { work(&ctx) })
    }

    /// Runs the future that `work` makes. While it awaits, it holds no worker.
    pub fn spawn_async<F>(
        &self,
        priority: Priority,
        work: impl FnOnce(TaskContext) -> F + Send + 'static,
    ) -> Task<F::Output>
    where
        F: Future<Output: Send + 'static> + Send,
    {
        start(&self.hub, &self.hub.tasks, new_job(&self.hub, priority, false), work)
    }

    /// How many tasks have not started. Loads are not counted.
    pub fn queue_size(&self) -> usize {
        self.hub.tasks.unstarted()
    }

    /// Sets the number of workers, and takes tasks again after a shutdown. A new streamer's pool
    /// needs no start.
    pub fn start(&self, workers: usize) {
        self.hub.tasks.set_closed(self.hub.loads.graph.is_closed());
        self.hub.set_workers(workers);
    }

    /// Refuses new tasks, blocks until the others have ended, and stops the workers. Loads go on
    /// inside the pump.
    ///
    /// It blocks as [`Task::wait`] does, and is likewise an error on a worker or inside a pump.
    pub fn shut_down(&self, how: Shutdown) -> Result<()> {
        Duty::may_block()?;
        let tasks = &self.hub.tasks;
        tasks.set_closed(true);
        if how == Shutdown::Cancel {
            tasks.cancel_all(&cancelled());
        }
        self.hub.block_until(&mut |waker| tasks.poll_empty(waker))?;
        self.hub.set_workers(0);
        Ok(())
    }
}

/// A task's link to its pool.
#[derive(Clone)]
pub struct TaskContext {
    job: Arc<Job>,
    hub: Arc<Hub>,
}

impl TaskContext {
    /// In a future: lets more urgent work, or the end of the budget, take its thread. A cancelled
    /// task is dropped here.
    pub async fn checkpoint(&self) {
        self.job.checkpoint().await;
    }

    /// In a closure: runs any more urgent work on this thread, and fails if the task is cancelled,
    /// so that `?` ends it. Hold no lock across it that other tasks take.
    pub fn checkpoint_blocking(&self) -> Result<()> {
        let loads = &self.hub.loads;
        loads.executor.note_worker_moves();
        // Other work must not find itself inside this task's scope.
        if Duty::current() == Duty::Worker
            && loads.executor.queue().outranks(&self.job)
            && loads.recordings.current().is_none()
        {
            loads.executor.run_more_urgent(&self.job);
        }
        if self.job.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }
}

/// A task's result to come. Poll it, await it or wait on it, on any thread. A panic or a
/// cancellation is its error. Dropping this lets the task run on.
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// # let assets = streamer.assets();
/// let task = assets.tasks().spawn(Default::default(), |_| (1..=100).sum::<u32>());
/// assert_eq!(task.wait(), Ok(5050));
/// ```
pub struct Task<T> {
    hub: Arc<Hub>,
    ticket: Arc<Ticket<T>>,
    outcome: Outcome<T>,
}

impl<T: Send + 'static> Task<T> {
    /// Whether it has ended.
    pub fn is_done(&self) -> bool {
        self.outcome.is_done()
    }

    /// The result, once, if it has ended.
    pub fn try_take(&mut self) -> Option<Result<T>> {
        self.outcome.take()
    }

    /// Ends it now if it has not started, else at its next checkpoint or await.
    pub fn cancel(&self) {
        self.ticket.cancel(cancelled());
    }

    /// Changes its priority, up or down.
    pub fn set_priority(&self, priority: Priority) {
        self.ticket.job().set_priority(priority);
    }

    /// Raises its priority, if it is lower.
    pub fn raise_priority(&self, priority: Priority) {
        self.set_priority(priority.max(self.ticket.job().priority()));
    }

    /// Blocks until it has ended, as [`Handle::wait`](crate::Handle::wait) does. The engine thread
    /// runs no posts meanwhile, so it must not wait for a task that awaits one.
    pub fn wait(self) -> Result<T> {
        self.wait_in_place()?
    }

    /// For bindings, which keep the task. The outer error is that this thread cannot block.
    #[doc(hidden)]
    pub fn wait_in_place(&self) -> Result<Result<T>> {
        let mut result = self.outcome.take();
        if result.is_none() {
            Duty::may_block()?;
            self.set_priority(Priority::HIGHEST);
            self.hub.block_until(&mut |waker| {
                if let Poll::Ready(ended) = self.outcome.poll(waker) {
                    result = Some(ended);
                }
                result.is_some()
            })?;
        }
        result.ok_or_else(Error::shut_down)
    }

    /// Has the result delivered to `callback` on the engine thread, in a pump or a drain.
    pub fn on_done(self, callback: impl FnOnce(Result<T>) + Send + 'static) {
        let dispatcher = self.hub.loads.dispatcher.clone();
        self.outcome.forward(move |result| dispatcher.defer(move || callback(result)));
    }

    /// Like [`on_done`](Self::on_done), with the game's state lent as to
    /// [`Dispatcher::post_with`](crate::Dispatcher::post_with).
    pub fn on_done_with<S: Any>(self, callback: impl FnOnce(&mut S, Result<T>) + Send + 'static) {
        let dispatcher = self.hub.loads.dispatcher.clone();
        self.outcome
            .forward(move |result| dispatcher.post_with(move |state| callback(state, result)));
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        self.outcome.poll(cx.waker())
    }
}
