//! A thread that the executor has at most one of, and starts when it is first needed.

use std::sync::OnceLock;
use std::sync::atomic::fence;

use crate::base::sync::{AtomicU8, SeqCst, thread};

const NOT_STARTED: u8 = 0;
const STARTED: u8 = 1;
const UNAVAILABLE: u8 = 2;

pub(crate) struct SideThread {
    state: AtomicU8,
    thread: OnceLock<thread::Thread>,
}

impl SideThread {
    pub(super) fn new(has_threads: bool) -> Self {
        let is_available = has_threads && !cfg!(target_family = "wasm");
        Self {
            state: AtomicU8::new(if is_available { NOT_STARTED } else { UNAVAILABLE }),
            thread: OnceLock::new(),
        }
    }

    /// Whether it runs, or may yet be started.
    pub(crate) fn is_available(&self) -> bool {
        self.state.load(SeqCst) != UNAVAILABLE
    }

    /// Starts it unless it runs already. False if there can be none.
    pub(super) fn start_with(&self, spawn: impl FnOnce() -> bool) -> bool {
        if self.state.compare_exchange(NOT_STARTED, STARTED, SeqCst, SeqCst).is_ok() && !spawn() {
            self.state.store(UNAVAILABLE, SeqCst);
        }
        self.is_available()
    }

    /// The thread calls this before it first looks for work.
    pub(super) fn report_in(&self) {
        self.thread.get_or_init(thread::current);
        fence(SeqCst);
    }

    /// Has it look for work. This neither allocates nor locks. False if there is no such thread.
    pub(crate) fn wake(&self) -> bool {
        fence(SeqCst);
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
        self.is_available()
    }
}
