//! The dispatcher, which runs the engine's functions on the engine thread.

use std::ffi::c_void;

use crate::boundary::hl_status::HL_ERROR_POST;
use crate::boundary::*;
use crate::handles::hl_streamer;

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
        let user = User::new(user, destroy);
        let dispatcher = streamer.assets()?.dispatcher();
        if let Some(run) = run {
            dispatcher.post(posted(run, user));
        }
        Ok(())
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
        let user = User::new(user, destroy);
        let dispatcher = streamer.assets()?.dispatcher();
        if let Some(run) = run {
            dispatcher.defer(posted(run, user));
        }
        Ok(())
    })
}

/// Runs all that was posted before this call, whatever the budget. Unlike in a pump, those functions may
/// make the engine thread's calls. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_drain(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.with_engine(|_| Ok(()))?;
        streamer.assets()?.dispatcher().drain()?;
        Ok(())
    })
}
