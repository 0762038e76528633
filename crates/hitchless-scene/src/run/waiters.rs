//! The tasks that await a scene load.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, fence};
use std::sync::{Mutex, TryLockError};
use std::task::Waker;

/// Wakers that are woken once, by a thread that must not wait.
///
/// If that thread finds the list locked, it leaves the waking to the lock's holder, who looks at
/// `woken` after unlocking. The two fences make sure that at least one of them sees the other.
#[derive(Default)]
pub(super) struct Waiters {
    wakers: Mutex<Vec<Waker>>,
    woken: AtomicBool,
}

impl Waiters {
    /// Has `waker` woken by [`wake_all`](Self::wake_all), or at once if that has been called.
    pub(super) fn add(&self, waker: &Waker) {
        let mut wakers = hitchless_core::__private::lock(&self.wakers);
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
        drop(wakers);
        fence(SeqCst);
        if self.woken.load(SeqCst) {
            self.wake_all();
        }
    }

    /// Never waits.
    pub(super) fn wake_all(&self) {
        self.woken.store(true, SeqCst);
        fence(SeqCst);
        let wakers = match self.wakers.try_lock() {
            Ok(mut wakers) => std::mem::take(&mut *wakers),
            Err(TryLockError::Poisoned(poisoned)) => std::mem::take(&mut *poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => return,
        };
        wakers.into_iter().for_each(Waker::wake);
    }
}
