//! Starts the library's threads, and knows what the calling thread is in the middle of.

use std::cell::Cell;
use std::time::Duration;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::{AtomicU64, Relaxed, thread, thread_local};

/// How long a shutdown waits for a thread. One that is stuck in a read is left behind.
pub(crate) const SHUTDOWN_PATIENCE: Duration = Duration::from_millis(500);

/// Unoptimised, as a game's dependencies are in a debug build, a shader's parser overflows the usual
/// 2 MiB. Only what is used takes memory.
const STACK_BYTES: usize = 32 << 20;

/// Starts a thread at the lowest OS priority, so that it never takes a core from the game.
pub(crate) fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> bool {
    let thread = thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(move || {
        // Where the system refuses, the work still gets done, at the game's priority.
        #[cfg(all(any(unix, windows), not(test)))]
        let _ = thread_priority::set_current_thread_priority(thread_priority::ThreadPriority::Min);
        body();
    });
    thread.is_ok()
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
pub(crate) struct ThreadSlot(AtomicU64);

impl ThreadSlot {
    pub(crate) fn of_current() -> Self {
        Self(AtomicU64::new(token()))
    }

    pub(crate) fn claim(&self) {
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
