//! Starts the library's threads, and knows what the calling thread is in the middle of.

use std::cell::Cell;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::{AtomicU64, Relaxed, thread, thread_local};

/// Unoptimised, as a game's dependencies are in a debug build, a shader's parser overflows the usual
/// 2 MiB. Only what is used takes memory.
const STACK_BYTES: usize = 32 << 20;

/// Starts a thread, and says whether that worked.
///
/// It has the game's priority. A lower one would starve the load in a game that keeps every core
/// busy, and would hold up the engine thread whenever it waits for a lock of the driver or the
/// allocator that this thread has. What protects the frame is the number of threads that run.
pub(crate) fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> bool {
    thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(body).is_ok()
}

/// What a thread may be inside of, during which it must not block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Duty {
    Free,
    Worker,
    Pump,
}

thread_local! {
    static DUTY: Cell<Duty> = const { Cell::new(Duty::Free) };
    static TOKEN: Cell<u64> = const { Cell::new(0) };
}

/// Restores the thread's duty when dropped.
pub(crate) struct OnDuty(Duty);

impl Duty {
    pub(crate) fn current() -> Self {
        DUTY.with(Cell::get)
    }

    pub(crate) fn begin(self) -> OnDuty {
        OnDuty(DUTY.with(|duty| duty.replace(self)))
    }

    pub(crate) fn may_block() -> Result<()> {
        let cause = match Self::current() {
            Self::Free if cfg!(target_family = "wasm") => {
                "nothing may block in a browser; poll, await or use a callback instead"
            }
            Self::Free => return Ok(()),
            Self::Worker => "a worker must not block; await instead",
            Self::Pump => "nothing may block inside a pump; poll or use a callback instead",
        };
        Err(Error::new(ErrorKind::WrongThread, cause))
    }
}

impl Drop for OnDuty {
    fn drop(&mut self) {
        DUTY.with(|duty| duty.set(self.0));
    }
}

/// Remembers one thread, or none.
#[derive(Default)]
pub(crate) struct KnownThread(AtomicU64);

impl KnownThread {
    pub(crate) fn of_current() -> Self {
        Self(AtomicU64::new(token()))
    }

    pub(crate) fn set_to_current(&self) {
        self.0.store(token(), Relaxed);
    }

    pub(crate) fn is_current(&self) -> bool {
        self.0.load(Relaxed) == token()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

/// A number for the calling thread that, unlike a `ThreadId`, fits an atomic. Never 0.
fn token() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    TOKEN.with(|token| {
        if token.get() == 0 {
            token.set(NEXT.fetch_add(1, Relaxed));
        }
        token.get()
    })
}
