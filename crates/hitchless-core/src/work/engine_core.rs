//! Tells a worker that it has taken the core of a pump.
//!
//! Linux may wake the engine thread on a worker's core although another is idle, and then shares that
//! core in turns of several milliseconds. On other systems this never finds one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const NONE: usize = usize::MAX;

/// It is for the whole process, since the workers of one streamer can meet the pump of another.
static PUMPING_ON: AtomicUsize = AtomicUsize::new(NONE);

/// Marks the calling thread's core, while it lives.
pub(crate) struct Pumping(());

impl Pumping {
    pub(crate) fn begin() -> Self {
        PUMPING_ON.store(current_core().unwrap_or(NONE), Relaxed);
        Self(())
    }
}

impl Drop for Pumping {
    fn drop(&mut self) {
        PUMPING_ON.store(NONE, Relaxed);
    }
}

/// Whether a pump has begun on the calling thread's core, and has not ended.
pub(super) fn is_taken_from_pump() -> bool {
    let core = PUMPING_ON.load(Relaxed);
    core != NONE && current_core() == Some(core)
}

fn current_core() -> Option<usize> {
    #[cfg(target_os = "linux")]
    return Some(rustix::thread::sched_getcpu());
    #[cfg(not(target_os = "linux"))]
    None
}
