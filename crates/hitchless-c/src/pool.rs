//! The task pool, which runs the engine's functions on the workers.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock, TryLockError};

use hitchless::__private::lock;
use hitchless::{Priority, Shutdown, Task, TaskContext};

use crate::boundary::hl_status::HL_ERROR_WRONG_THREAD;
use crate::boundary::*;
use crate::handles::{hl_streamer, hl_task};
use crate::owner::Call;
use crate::table;

/// A task whose outcome can be asked for more than once.
struct SharedTask {
    task: Task<hitchless::Result<()>>,
    /// Held while waiting for `task`, which gives its result only once.
    waiting: Mutex<()>,
    outcome: OnceLock<Outcome>,
}

impl SharedTask {
    /// Only a caller that `may_queue` waits for another thread that is waiting already.
    fn wait(&self, may_queue: bool) -> Outcome {
        if let Some(outcome) = self.outcome.get() {
            return outcome.clone();
        }
        let refuse = |why: &str| Err(Failure(HL_ERROR_WRONG_THREAD, why.into()));
        if is_in_callback() && !self.task.is_done() {
            return refuse("a callback must not block");
        }
        let _waiting = match self.waiting.try_lock() {
            Ok(waiting) => waiting,
            Err(TryLockError::WouldBlock) if !may_queue => {
                return refuse("another thread is waiting for the task");
            }
            Err(_) => lock(&self.waiting),
        };
        if let Some(outcome) = self.outcome.get() {
            return outcome.clone();
        }
        let result = self.task.wait_in_place()?.flatten();
        self.outcome.get_or_init(|| result.map_err(Failure::from)).clone()
    }
}

thread_local! {
    /// The task that this thread is running.
    static TASK: RefCell<Option<TaskContext>> = const { RefCell::new(None) };
}

/// Has a worker call `run`. `out` is yours, or may be null. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_task_spawn(
    streamer: hl_streamer,
    priority: i16,
    run: Option<extern "C" fn(user: *mut c_void) -> u32>,
    user: *mut c_void,
    destroy: Option<extern "C" fn(user: *mut c_void)>,
    out: *mut hl_task,
) -> hl_status {
    call(|| {
        let user = User::new(user, destroy);
        let run = run.ok_or_else(|| bad_argument("run", "is null"))?;
        let shared = streamer.shared()?;
        let task = shared.assets.tasks().spawn(Priority(priority), move |ctx| {
            let outer = TASK.replace(Some(ctx.clone()));
            let outcome = guarded(|| fallible(|| run(user.get())));
            TASK.set(outer);
            outcome
        });
        if out.is_null() {
            return Ok(());
        }
        let task = SharedTask { task, waiting: Mutex::new(()), outcome: OnceLock::new() };
        put(out, || Ok(hl_task { id: table::insert(&shared.owner, task) }))
    })
}

/// Inside a task: lets more urgent work run, and returns HL_ERROR_CANCELLED once the task is.
#[unsafe(no_mangle)]
pub extern "C" fn hl_task_checkpoint() -> hl_status {
    call(|| {
        let ctx = TASK
            .with_borrow(Clone::clone)
            .ok_or_else(|| Failure(HL_ERROR_WRONG_THREAD, "this call is for a task".into()))?;
        Ok(ctx.checkpoint_blocking()?)
    })
}

/// Tells whether a task has ended. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_task_is_done(task: hl_task, out: *mut bool) -> hl_status {
    call(|| put(out, || Ok(table::get::<SharedTask>(task.id)?.task.is_done())))
}

/// Blocks as hl_asset_wait does, until a task has ended, and returns how.
#[unsafe(no_mangle)]
pub extern "C" fn hl_task_wait(task: hl_task) -> hl_status {
    let is_nested = Call::begin().is_nested();
    call(|| {
        let assets = hl_streamer::of(task.id)?.assets()?;
        // The other thread may be waiting for work that only this one does.
        let is_only_worker = assets.workers() == 0 && assets.dispatcher().is_on_engine_thread();
        let may_queue = !(is_nested || is_in_callback() || is_only_worker);
        table::get::<SharedTask>(task.id)?.wait(may_queue)
    })
}

/// Ends a task that has not started, and tells one that has at its next checkpoint. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_task_cancel(task: hl_task) -> hl_status {
    call(|| {
        table::get::<SharedTask>(task.id)?.task.cancel();
        Ok(())
    })
}

/// Raises or lowers the priority of a task. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_task_set_priority(task: hl_task, priority: i16) -> hl_status {
    call(|| {
        table::get::<SharedTask>(task.id)?.task.set_priority(Priority(priority));
        Ok(())
    })
}

/// Gives the number of tasks that have not started. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_pool_get_queue_size(
    streamer: hl_streamer,
    out: *mut usize,
) -> hl_status {
    call(|| put(out, || Ok(streamer.assets()?.tasks().queue_size())))
}

/// Finishes or cancels the tasks, blocks until they have ended, and stops the workers. Loads go on in
/// the pump. Any thread but a worker.
#[unsafe(no_mangle)]
pub extern "C" fn hl_pool_shut_down(streamer: hl_streamer, cancel: bool) -> hl_status {
    call(|| {
        let how = if cancel { Shutdown::Cancel } else { Shutdown::Finish };
        Ok(streamer.assets()?.tasks().shut_down(how)?)
    })
}

/// Takes tasks again, on this many workers. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_pool_start(streamer: hl_streamer, workers: u16) -> hl_status {
    call(|| {
        streamer.assets()?.tasks().start(workers.into());
        Ok(())
    })
}
