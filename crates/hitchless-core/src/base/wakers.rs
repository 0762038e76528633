//! Lists of those who wait for something, and the parking of a thread.

use std::sync::Arc;
use std::sync::atomic::fence;
use std::task::{Context, Poll, Wake, Waker};

use super::sync::{AtomicBool, Mutex, SeqCst, thread};
use super::work_count::count_work;

/// Those who wait for one thing. A waiter registers first and then looks whether it has happened.
///
/// Waking never waits for the lock: if a registering thread holds it, that thread does the waking.
#[derive(Default)]
pub(crate) struct Wakers {
    list: Mutex<Vec<Waker>>,
    has_any: AtomicBool,
    /// Somebody wanted to wake the list, and may have found it locked.
    is_due: AtomicBool,
}

impl Wakers {
    pub(crate) fn register(&self, waker: &Waker) {
        let mut list = self.list.lock();
        remember(&mut list, waker);
        self.has_any.store(true, SeqCst);
        drop(list);
        fence(SeqCst);
        if self.is_due.load(SeqCst) {
            self.wake_all();
        }
    }

    /// Empties the list, for a caller that wakes a few at a time.
    pub(crate) fn take(&self) -> Vec<Waker> {
        if !self.has_any.load(SeqCst) {
            return Vec::new();
        }
        self.is_due.store(true, SeqCst);
        fence(SeqCst);
        let Some(mut list) = self.list.try_lock() else { return Vec::new() };
        self.is_due.store(false, SeqCst);
        self.has_any.store(false, SeqCst);
        std::mem::take(&mut *list)
    }

    pub(crate) fn wake_all(&self) {
        for waker in self.take() {
            count_work(1);
            waker.wake();
        }
    }
}

/// Adds `waker` to a list unless it is there already, so that polling again costs no memory.
pub(crate) fn remember(wakers: &mut Vec<Waker>, waker: &Waker) {
    if !wakers.iter().rev().take(8).any(|known| known.will_wake(waker)) {
        wakers.push(waker.clone());
    }
}

struct Unpark(thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// A waker that unparks the calling thread.
pub(crate) fn thread_waker() -> Waker {
    Arc::new(Unpark(thread::current())).into()
}

/// Parks the calling thread until `future` ends.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    let waker = thread_waker();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
