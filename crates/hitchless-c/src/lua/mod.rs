//! The Lua API in the engine's own Lua state.

#[cfg(feature = "lua")]
mod bound;

use std::ffi::c_char;

use crate::boundary::*;
use crate::handles::hl_streamer;

/// The engine's. The header only declares it, so that it needs no `lua.h`.
pub enum lua_State {}

#[cfg(not(feature = "lua"))]
mod bound {
    use super::*;

    pub(super) unsafe fn open(_: hl_streamer, _: *mut lua_State) -> Outcome {
        Err(not_built("Lua", "lua54 or luajit"))
    }

    pub(super) unsafe fn update(_: hl_streamer, _: *mut lua_State) -> Outcome<Vec<String>> {
        Err(not_built("Lua", "lua54 or luajit"))
    }
}

/// Sets the globals of the Lua API in the main thread of the engine's own state, whose standard libraries are
/// open. The library must be built with the feature lua54 or luajit, whichever the engine links. The state and
/// the streamer can end in either order: destroying the streamer releases what scripts hold. Engine thread, which
/// is also the only one that may run or close the state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_lua_open(streamer: hl_streamer, state: *mut lua_State) -> hl_status {
    call(|| {
        state.cast_const().checked("state")?;
        // SAFETY: the caller gives a state that is open.
        unsafe { bound::open(streamer, state) }
    })
}

/// Call it once after each pump. It runs the handlers of that pump's events, and resumes what `Engine.spawn` has
/// started. `*errors` gets those of the scripts, with file and line, one a line, and is null if there are none.
/// `errors` may be null. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_lua_update(
    streamer: hl_streamer,
    state: *mut lua_State,
    errors: *mut *const c_char,
) -> hl_status {
    call(|| {
        state.cast_const().checked("state")?;
        // SAFETY: the caller gives a state that is open.
        let found = unsafe { bound::update(streamer, state) }?;
        let text = if found.is_empty() { std::ptr::null() } else { lend(&found.join("\n")) };
        if errors.is_null() { Ok(()) } else { put(errors, || Ok(text)) }
    })
}
