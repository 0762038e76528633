//! Lets the spare worker step aside for any other thread that wants its core.
//!
//! The idle time of a frame is only predicted. When the engine thread is awake after all, the system
//! would share the core fairly, in turns of several milliseconds. So the spare worker yields often,
//! which costs a system call when nobody is waiting.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The longest that it works without yielding, given the chance.
const TURN: Duration = Duration::from_micros(150);

std::thread_local! {
    /// When its turn ends, while this thread is the spare worker.
    static TURN_ENDS: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs `work` on the calling thread as the spare worker.
pub(super) fn work_as_spare(work: impl FnOnce()) {
    TURN_ENDS.set(Some(Instant::now()));
    give_way();
    work();
    TURN_ENDS.set(None);
}

/// Yields if this is the spare worker and its turn is over. Checkpoints call it, and so does long
/// work that cannot pause.
pub fn give_way() {
    if TURN_ENDS.get().is_some_and(|end| Instant::now() >= end) {
        std::thread::yield_now();
        TURN_ENDS.set(Some(Instant::now() + TURN));
    }
}
