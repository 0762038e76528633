//! Loads, and the handles of their assets.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use hitchless::{AnyHandle, Priority, State};

use crate::boundary::*;
use crate::handles::{hl_asset, hl_streamer};
use crate::loaders::Custom;
use crate::names::{Names, join_lines};
use crate::owner::Owner;
use crate::requests::{Request, TypeTest, hl_asset_options};
use crate::table;

/// How far an asset has come.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_state {
    HL_STATE_QUEUED,
    HL_STATE_READING,
    HL_STATE_DECODING,
    HL_STATE_UPLOADING,
    HL_STATE_WAITING,
    HL_STATE_READY,
    HL_STATE_FAILED,
}

/// An asset, as it is now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_asset_info {
    pub size: u32,
    /// An hl_state.
    pub state: u32,
    /// An hl_type.
    pub asset_type: u32,
    /// From 0 to 1, with its dependencies. It never falls, and is 1 only at the end.
    pub progress: f64,
    /// The same for every handle of the asset.
    pub asset_id: u64,
    pub path: *const c_char,
    /// Why it has failed, or HL_OK.
    pub status: hl_status,
    /// That in words, or null.
    pub error: *const c_char,
    /// What it does without, one a line.
    pub problems: *const c_char,
    /// One a line.
    pub warnings: *const c_char,
}

impl Sized32 for hl_asset_info {}

pub(crate) fn lines(items: &[impl ToString]) -> *const c_char {
    lend(&join_lines(items))
}

impl hl_asset {
    pub(crate) fn new(owner: &Arc<Owner>, handle: impl Into<AnyHandle>) -> Self {
        Self { id: table::insert(owner, handle.into()) }
    }

    pub(crate) fn handle(self) -> Outcome<AnyHandle> {
        Ok((*table::get::<AnyHandle>(self.id)?).clone())
    }
}

/// Starts a load, or finds the asset. `options` may be null. A file that cannot be loaded fails the
/// asset, not this call. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load(
    streamer: hl_streamer,
    path: *const c_char,
    options: *const hl_asset_options,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let shared = streamer.shared()?;
            let handle =
                Request::new(options, &shared.models)?.load(&shared.assets, path.text("path")?);
            Ok(hl_asset::new(&shared.owner, handle))
        })
    })
}

/// Makes another handle of the same asset, which is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_clone(asset: hl_asset, out: *mut hl_asset) -> hl_status {
    call(|| put(out, || Ok(hl_asset::new(&table::owner(asset.id)?, asset.handle()?))))
}

fn state_of(handle: &AnyHandle) -> u32 {
    use State::{Decoding, Failed, Queued, Reading, Ready, Uploading, Waiting};
    code(&[Queued, Reading, Decoding, Uploading, Waiting, Ready, Failed], &handle.state())
}

/// Gives an hl_state, with none of the work of hl_asset_get_info. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_state(asset: hl_asset, out: *mut u32) -> hl_status {
    call(|| put(out, || Ok(state_of(&asset.handle()?))))
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_info(asset: hl_asset, out: *mut hl_asset_info) -> hl_status {
    call(|| {
        fill(out, |out| {
            let it = asset.handle()?;
            out.state = state_of(&it);
            let names = it.companion::<Arc<Names>>();
            lend_from(names.clone());
            (out.asset_type, out.progress) = (it.first_type() as u32, it.progress());
            (out.asset_id, out.path) = (it.id().to_bits(), names.keep(it.path()));
            if let Some(Failure(status, text)) = it.error().map(Failure::from) {
                (out.status, out.error) = (status, names.keep(&text));
            }
            (out.problems, out.warnings) = if it.is_done() {
                (names.keep_lines(&it.problems()), names.keep_lines(&it.warnings()))
            } else {
                (c"".as_ptr(), c"".as_ptr())
            };
            Ok(())
        })
    })
}

/// Blocks until the load has ended, and returns how. On the engine thread it does the pump's work
/// meanwhile. Any thread but a worker; not in a callback.
#[unsafe(no_mangle)]
pub extern "C" fn hl_asset_wait(asset: hl_asset) -> hl_status {
    call(|| Ok(asset.handle()?.wait()?))
}

/// Raises the priority of a load and its dependencies. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_asset_raise_priority(asset: hl_asset, priority: i16) -> hl_status {
    call(|| asset.handle().map(|handle| handle.raise_priority(Priority(priority))))
}

/// Raises or lowers the priority of this handle and its clones. An asset and its dependencies load at the
/// highest priority that anyone asks for. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_asset_set_priority(asset: hl_asset, priority: i16) -> hl_status {
    call(|| {
        asset.handle()?.set_priority(Priority(priority));
        Ok(())
    })
}

fn custom(handle: &AnyHandle) -> Option<Arc<Custom>> {
    handle.typed::<Custom>()?.partial()
}

/// Gives the number of assets that this one has named so far. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_dependency_count(
    asset: hl_asset,
    out: *mut u32,
) -> hl_status {
    call(|| {
        put(out, || {
            let handle = asset.handle()?;
            let count = custom(&handle).map(|custom| custom.dependencies.len());
            Ok(count.unwrap_or_else(|| handle.dependencies().len()) as u32)
        })
    })
}

/// Gives one of the assets that this one names, in order. An asset of one of the engine's loaders has one
/// for each call that named or made one, repeats included. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_dependency(
    asset: hl_asset,
    index: u32,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let handle = asset.handle()?;
            let dependency = match custom(&handle) {
                Some(custom) => item(&custom.dependencies, index, "index")?.into(),
                None => item(&handle.dependencies(), index, "index")?.clone(),
            };
            Ok(hl_asset::new(&table::owner(asset.id)?, dependency))
        })
    })
}

/// Has a pump call `done` with an hl_status, once, when the load has ended or been cancelled. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_on_done(
    asset: hl_asset,
    done: Option<extern "C" fn(user: *mut c_void, status: hl_status)>,
    user: *mut c_void,
    destroy: Option<extern "C" fn(user: *mut c_void)>,
) -> hl_status {
    call(|| {
        let user = User::new(user, destroy);
        let done = done.ok_or_else(|| bad_argument("done", "is null"))?;
        asset.handle()?.on_done(move |outcome| {
            done(
                user.get(),
                outcome.map_or_else(|error| Failure::from(error).0, |()| hl_status::HL_OK),
            )
        });
        Ok(())
    })
}
