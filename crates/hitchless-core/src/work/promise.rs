//! Carries one result from whoever makes it to whoever waits for it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::{AtomicU8, Mutex, SeqCst};
use crate::base::wakers::Wakers;

const DONE: u8 = 1;
const FORWARDED: u8 = 2;

type Forward<T> = Box<dyn FnOnce(Result<T>) + Send>;

/// The two ends never meet at a lock: one fills a cell and then sets its flag, and the other opens
/// the cell only after it has seen the flag.
struct Shared<T> {
    flags: AtomicU8,
    result: Mutex<Option<Result<T>>>,
    forward: Mutex<Option<Forward<T>>>,
    waiters: Wakers,
}

impl<T> Shared<T> {
    /// Whichever end sets the second flag passes the result on.
    fn set(&self, flag: u8) {
        if self.flags.fetch_or(flag, SeqCst) | flag == DONE | FORWARDED {
            let forward = self.forward.lock().take();
            if let Some(forward) = forward {
                forward(self.take());
            }
        }
    }

    fn take(&self) -> Result<T> {
        let result = self.result.lock().take();
        result.unwrap_or_else(|| Err(Error::new(ErrorKind::Other, "the result was taken already")))
    }
}

/// The making end. Dropped unkept, it delivers the error that `broken` makes.
pub struct Promise<T> {
    shared: Option<Arc<Shared<T>>>,
    broken: fn() -> Error,
}

/// The waiting end.
pub struct Outcome<T>(Arc<Shared<T>>);

/// The two ends of one result.
pub fn promise<T>(broken: fn() -> Error) -> (Promise<T>, Outcome<T>) {
    let shared = Arc::new(Shared {
        flags: AtomicU8::new(0),
        result: Mutex::new(None),
        forward: Mutex::new(None),
        waiters: Wakers::default(),
    });
    (Promise { shared: Some(shared.clone()), broken }, Outcome(shared))
}

impl<T> Promise<T> {
    /// Delivers the result.
    pub fn keep(mut self, result: Result<T>) {
        self.deliver(result);
    }

    fn deliver(&mut self, result: Result<T>) {
        let Some(shared) = self.shared.take() else { return };
        *shared.result.lock() = Some(result);
        shared.set(DONE);
        shared.waiters.wake_all();
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        if self.shared.is_some() {
            self.deliver(Err((self.broken)()));
        }
    }
}

impl<T> Outcome<T> {
    /// Whether the result has come.
    pub fn is_done(&self) -> bool {
        self.0.flags.load(SeqCst) & DONE != 0
    }

    /// The result, once, if it has come.
    pub fn take(&self) -> Option<Result<T>> {
        if self.is_done() { self.0.result.lock().take() } else { None }
    }

    /// The result if it has come. Otherwise `waker` is woken when it does.
    pub fn poll(&self, waker: &Waker) -> Poll<Result<T>> {
        if !self.is_done() {
            self.0.waiters.register(waker);
        }
        if self.is_done() { Poll::Ready(self.0.take()) } else { Poll::Pending }
    }

    /// Has `forward` called with the result: now if it is there, else by whoever makes it.
    pub(crate) fn forward(self, forward: impl FnOnce(Result<T>) + Send + 'static) {
        *self.0.forward.lock() = Some(Box::new(forward));
        self.0.set(FORWARDED);
    }
}

impl<T> Future for Outcome<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        Self::poll(&self, cx.waker())
    }
}
