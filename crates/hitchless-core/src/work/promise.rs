//! Carries one result from whoever makes it to whoever waits for it.

use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::Mutex;

enum Slot<T> {
    Empty(Option<Waker>),
    /// Whoever makes the result passes it on.
    Forwarded(Box<dyn FnOnce(Result<T>) + Send>),
    Full(Result<T>),
    Taken,
}

/// The making end. Dropped unkept, it delivers the error that `broken` makes.
pub(crate) struct Promise<T> {
    slot: Option<Arc<Mutex<Slot<T>>>>,
    broken: fn() -> Error,
}

/// The waiting end.
pub(crate) struct Outcome<T>(Arc<Mutex<Slot<T>>>);

pub(crate) fn promise<T>(broken: fn() -> Error) -> (Promise<T>, Outcome<T>) {
    let slot = Arc::new(Mutex::new(Slot::Empty(None)));
    (Promise { slot: Some(slot.clone()), broken }, Outcome(slot))
}

impl<T> Promise<T> {
    pub(crate) fn keep(mut self, result: Result<T>) {
        self.deliver(result);
    }

    fn deliver(&mut self, result: Result<T>) {
        let Some(shared) = self.slot.take() else { return };
        let mut slot = shared.lock();
        match std::mem::replace(&mut *slot, Slot::Taken) {
            Slot::Forwarded(forward) => {
                drop(slot);
                forward(result);
            }
            before => {
                *slot = Slot::Full(result);
                drop(slot);
                if let Slot::Empty(Some(waker)) = before {
                    waker.wake();
                }
            }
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
    pub(crate) fn is_done(&self) -> bool {
        matches!(*self.0.lock(), Slot::Full(_) | Slot::Taken)
    }

    /// The result if it is there. If it is still to come, `waiting` takes its place.
    fn exchange(&self, waiting: Slot<T>) -> (Option<Result<T>>, Slot<T>) {
        let mut slot = self.0.lock();
        match std::mem::replace(&mut *slot, Slot::Taken) {
            Slot::Full(result) => (Some(result), waiting),
            Slot::Taken => {
                (Some(Err(Error::new(ErrorKind::Other, "the result was taken already"))), waiting)
            }
            before => {
                *slot = waiting;
                (None, before)
            }
        }
    }

    pub(crate) fn take(&self) -> Option<Result<T>> {
        let is_full = matches!(*self.0.lock(), Slot::Full(_));
        is_full.then(|| self.exchange(Slot::Taken).0)?
    }

    pub(crate) fn poll(&self, waker: &Waker) -> Poll<Result<T>> {
        self.exchange(Slot::Empty(Some(waker.clone()))).0.map_or(Poll::Pending, Poll::Ready)
    }

    /// Has `forward` called with the result: now if it is there, else by whoever makes it.
    pub(crate) fn forward(self, forward: impl FnOnce(Result<T>) + Send + 'static) {
        if let (Some(result), Slot::Forwarded(forward)) =
            self.exchange(Slot::Forwarded(Box::new(forward)))
        {
            forward(result);
        }
    }
}
