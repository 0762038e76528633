//! The dispatcher, the task pool and async scopes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::rc::Rc;
use std::sync::{Mutex, OnceLock};

use hitchless::__private::lock;
use hitchless::{AnyHandle, Asset, AsyncScope, MeshData, Priority, Shutdown, Task, TaskContext};

use crate::assets::{Starter, hl_asset_options, start};
use crate::boundary::hl_status::{HL_ERROR_POST, HL_ERROR_UNSUPPORTED, HL_ERROR_WRONG_THREAD};
use crate::boundary::*;
use crate::content::ATTRIBUTES;
use crate::table::{self, hl_asset, hl_scope, hl_streamer, hl_task};

/// A failure is thrown, as a panic would be, so that the drain stops there.
fn posted(run: extern "C" fn(*mut c_void) -> u32, user: User) -> impl FnOnce() + Send {
    move || {
        if let Err(error) = fallible(|| run(user.get())) {
            std::panic::resume_unwind(Box::new(Failure(HL_ERROR_POST, error.to_string())));
        }
    }
}

/// Makes the caller the engine thread. Any thread, while no pump runs.
#[unsafe(no_mangle)]
pub extern "C" fn hl_bind_to_current_thread(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.assets()?.dispatcher().bind_to_current_thread();
        Ok(())
    })
}

/// Tells whether the caller is the engine thread. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_is_on_engine_thread(
    streamer: hl_streamer,
    out: *mut bool,
) -> hl_status {
    call(|| put(out, || Ok(streamer.assets()?.dispatcher().is_on_engine_thread())))
}

/// Has the engine thread call `run`: at once if that is the caller and it is not draining, else in a later
/// pump or drain, in order. If `run` fails, whichever of these ran it returns HL_ERROR_POST. With a null
/// `run` it does nothing. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_post(
    streamer: hl_streamer,
    run: Option<extern "C" fn(user: *mut c_void) -> u32>,
    user: *mut c_void,
    destroy: Option<extern "C" fn(user: *mut c_void)>,
) -> hl_status {
    call(|| {
        let (user, assets) = (User(user, destroy), streamer.assets());
        assets.map(|assets| run.map_or((), |run| assets.dispatcher().post(posted(run, user))))
    })
}

/// Like hl_post, but it always queues. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_defer(
    streamer: hl_streamer,
    run: Option<extern "C" fn(user: *mut c_void) -> u32>,
    user: *mut c_void,
    destroy: Option<extern "C" fn(user: *mut c_void)>,
) -> hl_status {
    call(|| {
        let (user, assets) = (User(user, destroy), streamer.assets());
        assets.map(|assets| run.map_or((), |run| assets.dispatcher().defer(posted(run, user))))
    })
}

/// Runs all that was posted before this call, whatever the budget. Unlike in a pump, those functions may
/// make the engine thread's calls. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_drain(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.with_engine(|_| Ok(()))?;
        Ok(streamer.assets()?.dispatcher().drain().map(drop)?)
    })
}

struct Work {
    task: Task<hitchless::Result<()>>,
    /// Held while waiting, since only one thread can.
    waiting: Mutex<()>,
    outcome: OnceLock<Outcome>,
}

thread_local! {
    static TASK: RefCell<Option<TaskContext>> = const { RefCell::new(None) };
    static SCOPES: RefCell<BTreeMap<u64, (hl_streamer, Rc<AsyncScope>)>> = RefCell::default();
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
        let user = User(user, destroy);
        let run = run.ok_or_else(|| bad_argument("run", "is null"))?;
        let task = streamer.assets()?.tasks().spawn(Priority(priority), move |ctx| {
            let outer = TASK.replace(Some(ctx.clone()));
            let outcome = guarded(|| fallible(|| run(user.get())));
            TASK.set(outer);
            outcome
        });
        let work = Work { task, waiting: Mutex::new(()), outcome: OnceLock::new() };
        if out.is_null() {
            Ok(())
        } else {
            put(out, || Ok(hl_task { id: table::insert(streamer.id, work) }))
        }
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
    call(|| put(out, || table::get::<Work>(task.id).map(|work| work.task.is_done())))
}

/// Blocks as hl_asset_wait does, until a task has ended, and returns how.
#[unsafe(no_mangle)]
pub extern "C" fn hl_task_wait(task: hl_task) -> hl_status {
    call(|| {
        let work = table::get::<Work>(task.id)?;
        if is_in_callback() && !work.task.is_done() {
            return Err(Failure(HL_ERROR_WRONG_THREAD, "a callback must not block".into()));
        }
        let _turn = lock(&work.waiting);
        if work.outcome.get().is_none() {
            let ended = work.task.wait_in_place()?;
            work.outcome.get_or_init(|| Ok(ended.flatten()?));
        }
        work.outcome.get().cloned().unwrap_or(Ok(()))
    })
}

/// Ends a task that has not started, and tells one that has at its next checkpoint. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_task_cancel(task: hl_task) -> hl_status {
    call(|| table::get::<Work>(task.id).map(|work| work.task.cancel()))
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
        Ok(streamer.assets()?.tasks().shut_down(if cancel {
            Shutdown::Cancel
        } else {
            Shutdown::Finish
        })?)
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

fn open(scope: hl_scope) -> Outcome<(hl_streamer, Rc<AsyncScope>)> {
    table::get::<hl_scope>(scope.id)?;
    let own = SCOPES.with_borrow(|scopes| scopes.get(&scope.id).cloned());
    own.ok_or_else(|| Failure(HL_ERROR_WRONG_THREAD, "the scope is of another thread".into()))
}

impl Starter for AsyncScope {
    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> Outcome<AnyHandle> {
        Ok(self.load_with::<T>(path, settings)?.handle().clone().into())
    }
}

/// Begins a scope, in which this thread can load and make assets at once while their uploads are only
/// recorded. Scopes nest. It is yours until hl_scope_end. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_begin(streamer: hl_streamer, out: *mut hl_scope) -> hl_status {
    call(|| {
        put(out, || {
            let (scope, id) = (Rc::new(streamer.assets()?.scope()), table::new_id());
            SCOPES.with_borrow_mut(|scopes| scopes.insert(id, (streamer, scope)));
            Ok(hl_scope { id: table::insert_as(id, 0, hl_scope { id }) })
        })
    })
}

/// Ends a scope. The outermost hands what is recorded to the pumps. The scope's thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_scope_end(scope: hl_scope) -> hl_status {
    call(|| {
        let _last = open(scope)?;
        SCOPES.with_borrow_mut(|scopes| scopes.remove(&scope.id));
        table::take::<hl_scope>(scope.id).map(drop)
    })
}

/// Hands what is recorded so far to the pumps. The scope's thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_scope_commit(scope: hl_scope) -> hl_status {
    call(|| open(scope).map(|(_, scope)| drop(scope.commit())))
}

/// Tells whether the caller is inside a scope. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_is_async_thread(streamer: hl_streamer, out: *mut bool) -> hl_status {
    call(|| put(out, || Ok(streamer.assets()?.is_async_thread())))
}

/// Uploads now all that scopes have recorded, whatever the budget. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_flush(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.with_engine(|engine| {
            engine.streamer.flush();
            Ok(())
        })
    })
}

/// Reads and decodes an asset now. `options` may be null. `out` is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_load(
    scope: hl_scope,
    path: *const c_char,
    options: *const hl_asset_options,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let ((streamer, scope), path) = (open(scope)?, path.text("path")?);
            let handle = start(&*streamer.shared()?, path, &options.options("options")?, &*scope);
            let unknown = || {
                Failure(
                    HL_ERROR_UNSUPPORTED,
                    format!("{path}: a scope cannot load this kind of file"),
                )
            };
            Ok(hl_asset::new(streamer.id, handle.ok_or_else(unknown)??))
        })
    })
}

/// Makes a texture, with mips, of sRGB RGBA8 pixels from the top row down. `name` is for reports. `out`
/// is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_create_picture(
    scope: hl_scope,
    name: *const c_char,
    width: u32,
    height: u32,
    pixels: *const u8,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let ((streamer, scope), len) =
                (open(scope)?, (width as usize).saturating_mul(height as usize).saturating_mul(4));
            let made = scope.create_picture(
                name.text("name")?,
                width,
                pixels.slice(len, "pixels")?,
                streamer.shared()?.models.textures,
            )?;
            Ok(hl_asset::new(streamer.id, made.handle().clone()))
        })
    })
}

/// Triangles that the engine has made.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_mesh_data {
    pub size: u32,
    pub vertex_count: u32,
    /// The values of each hl_attribute, or null. Positions are required.
    pub attributes: [*const f32; 8],
    pub index_count: u32,
    pub indices: *const u32,
}

impl Sized32 for hl_mesh_data {}

/// Makes a mesh. `name` is for reports. `out` is yours. The scope's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scope_create_mesh(
    scope: hl_scope,
    name: *const c_char,
    data: *const hl_mesh_data,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let ((streamer, scope), data, mut mesh) =
                (open(scope)?, data.options("data")?, MeshData::default());
            for (attribute, values) in
                ATTRIBUTES.into_iter().zip(data.attributes).filter(|(_, values)| !values.is_null())
            {
                let values = values
                    .slice(data.vertex_count as usize * attribute.components(), "attributes")?;
                mesh.attributes.push((attribute, values.to_vec()));
            }
            mesh.indices = Some(data.indices.slice(data.index_count as usize, "indices")?.to_vec())
                .filter(|all| !all.is_empty());
            let made = scope.create_mesh(
                name.text("name")?,
                mesh,
                streamer.shared()?.models.meshes.clone(),
            )?;
            Ok(hl_asset::new(streamer.id, made.handle().clone()))
        })
    })
}
