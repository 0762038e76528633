//! Counts small units of work, so that a test can find a step whose cost grows with the graph.

use std::cell::Cell;

std::thread_local! {
    static UNITS: Cell<u64> = const { Cell::new(0) };
}

/// Adds to the calling thread's count.
#[inline]
pub fn count_work(units: u64) {
    UNITS.set(UNITS.get().wrapping_add(units));
}

/// The units of work that the library has done on the calling thread. Each look at an asset, each
/// message and each edge counts one, so the count stands for time where the clock is virtual.
pub fn work_done() -> u64 {
    UNITS.get()
}
