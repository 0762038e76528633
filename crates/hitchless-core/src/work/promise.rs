//! Carries one result from whoever makes it to whoever waits for it.

use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::base::error::{Error, Result};
use crate::base::sync::Mutex;

struct Slot<T> {
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

/// The making end. Dropped unkept, it delivers the error that `broken` makes.
pub(crate) struct Promise<T> {
    slot: Option<Arc<Mutex<Slot<T>>>>,
    broken: fn() -> Error,
}

/// The waiting end.
pub(crate) struct Outcome<T>(Arc<Mutex<Slot<T>>>);

pub(crate) fn promise<T>(broken: fn() -> Error) -> (Promise<T>, Outcome<T>) {
    let slot = Arc::new(Mutex::new(Slot { result: None, waker: None }));
    (Promise { slot: Some(slot.clone()), broken }, Outcome(slot))
}

impl<T> Promise<T> {
    pub(crate) fn keep(mut self, result: Result<T>) {
        self.deliver(result);
    }

    fn deliver(&mut self, result: Result<T>) {
        let Some(shared) = self.slot.take() else { return };
        let mut slot = shared.lock();
        slot.result = Some(result);
        let waker = slot.waker.take();
        drop(slot);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        if self.slot.is_some() {
            self.deliver(Err((self.broken)()));
        }
    }
}

impl<T> Outcome<T> {
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<Result<T>> {
        let waker = waker.clone();
        let mut slot = self.0.lock();
        if let Some(result) = slot.result.take() {
            return Poll::Ready(result);
        }
        let old = slot.waker.replace(waker);
        drop((slot, old));
        Poll::Pending
    }
}
