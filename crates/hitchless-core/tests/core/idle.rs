//! What a streamer with nothing to do costs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hitchless_core::*;

use crate::script::{Script, sim};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are those that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: likewise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn an_idle_pump_allocates_nothing() {
    let mut sim = sim(&[("a.s", "texture 4 4")]);
    let start = ALLOCATIONS.get();
    let _held = sim.assets().load::<Script>("a.s");
    sim.assets().dispatcher().defer(|| ());
    sim.assets().tasks().spawn(Priority::NORMAL, |_| ());
    sim.run_until_idle();
    let busy = ALLOCATIONS.get();
    (0..500).for_each(|_| sim.streamer.pump());
    assert!(busy > start && ALLOCATIONS.get() == busy);
}
