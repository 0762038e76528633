//! Counts the calls that are under way on a streamer, so that its destruction can wait for them.
//!
//! A call on any thread may run the engine's callbacks: a scope runs loaders, and a call that drops
//! the last reference to an asset destroys its value. So a call counts from its first look at one of
//! the streamer's handles until it returns.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};

/// The streamer that a handle or a callback belongs to.
pub(crate) struct Owner {
    id: u64,
    /// Set when `hl_streamer_destroy` begins, and never cleared.
    is_closed: AtomicBool,
    /// The number of `Entered`s of this owner, on all threads.
    entered: AtomicUsize,
    /// The thread in `hl_streamer_destroy`. It is set before `is_closed`.
    destroyer: OnceLock<Thread>,
}

struct Entered(Arc<Owner>);

thread_local! {
    /// What this thread's calls have entered, outermost call first. Between calls it holds no memory
    /// and so needs no destructor, which lets C++ make calls from its own at the end of a thread.
    static ENTERED: ManuallyDrop<RefCell<Vec<Entered>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

impl Owner {
    pub(crate) fn new(id: u64) -> Arc<Self> {
        Arc::new(Self {
            id,
            is_closed: AtomicBool::new(false),
            entered: AtomicUsize::new(0),
            destroyer: OnceLock::new(),
        })
    }

    /// The id of the streamer's handle.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// Counts the current [`Call`] until it ends. If the owner is not closed after this, its
    /// destruction waits for the call.
    pub(crate) fn enter(self: &Arc<Self>) {
        self.entered.fetch_add(1, SeqCst);
        ENTERED.with(|entered| entered.borrow_mut().push(Entered(self.clone())));
    }

    /// If this is false, the thread that closes the owner sees all that the caller has done so far.
    pub(crate) fn is_closed(&self) -> bool {
        fence(SeqCst);
        self.is_closed.load(SeqCst)
    }

    pub(crate) fn close(&self) {
        self.destroyer.get_or_init(thread::current);
        self.is_closed.store(true, SeqCst);
        fence(SeqCst);
    }

    /// Blocks until the calls on other threads have returned. For the thread that closed the owner.
    pub(crate) fn wait_for_other_threads(&self) {
        debug_assert!(self.destroyer.get().is_some_and(|it| it.id() == thread::current().id()));
        let own =
            ENTERED.with(|entered| entered.borrow().iter().filter(|it| it.0.id == self.id).count());
        while self.entered.load(SeqCst) > own {
            thread::park();
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let owner = &self.0;
        owner.entered.fetch_sub(1, SeqCst);
        if owner.is_closed.load(SeqCst)
            && let Some(destroyer) = owner.destroyer.get()
        {
            destroyer.unpark();
        }
    }
}

/// One call of the C interface. Dropping it leaves the owners that the call has entered.
pub(crate) struct Call {
    /// How much of `ENTERED` belongs to the calls further up the stack.
    outer: usize,
}

impl Call {
    pub(crate) fn begin() -> Self {
        Self { outer: ENTERED.with(|entered| entered.borrow().len()) }
    }

    /// Whether a callback of a call further up the stack has made this call.
    pub(crate) fn is_nested(&self) -> bool {
        self.outer > 0
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        ENTERED.with(|entered| match self.outer {
            0 => drop(entered.take()),
            outer => entered.borrow_mut().truncate(outer),
        });
    }
}
