//! Locks and queues. The crate's unit tests swap them for shuttle's, to explore interleavings.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, TryLockError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

#[cfg(test)]
use shuttle as platform;
#[cfg(not(test))]
use std as platform;

pub(crate) use platform::sync::MutexGuard;
pub(crate) use platform::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU64, AtomicUsize};
pub(crate) use platform::{thread, thread_local};
pub(crate) use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Takes a lock that is only ever held briefly, whatever has panicked. In a browser it spins, since
/// waiting would trap on the main thread.
pub fn lock<T>(mutex: &platform::sync::Mutex<T>) -> MutexGuard<'_, T> {
    if cfg!(target_family = "wasm") {
        loop {
            match mutex.try_lock() {
                Ok(guard) => return guard,
                Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => std::hint::spin_loop(),
            }
        }
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A mutex without poisoning: what it guards is kept whole across a panic in user code.
#[derive(Default)]
pub(crate) struct Mutex<T>(platform::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(platform::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.0)
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct Condvar(platform::sync::Condvar);

impl Condvar {
    pub(crate) fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits while `busy` holds, but no longer than `patience`, and in a browser not at all.
    pub(crate) fn wait_at_most<T>(
        &self,
        guard: MutexGuard<'_, T>,
        patience: Duration,
        busy: impl FnMut(&mut T) -> bool,
    ) {
        if !cfg!(target_family = "wasm") {
            drop(self.0.wait_timeout_while(guard, patience, busy));
        }
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Tells blocked threads that something happened. Raising it takes no lock when nobody waits.
#[derive(Default)]
pub(crate) struct Signal {
    epoch: AtomicU64,
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    raised: Condvar,
}

impl Signal {
    /// Read this before looking for work, and pass it to [`Self::wait`] if there was none.
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    pub(crate) fn raise(&self) {
        self.epoch.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.raised.notify_all();
        }
    }

    pub(crate) fn wait(&self, epoch: u64) {
        let mut guard = self.lock.lock();
        self.sleepers.fetch_add(1, SeqCst);
        while self.epoch() == epoch {
            guard = self.raised.wait(guard);
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

/// Parks the calling thread until `future` ends.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    let signal = Arc::new(Signal::default());
    let waker = Waker::from(signal.clone());
    loop {
        let epoch = signal.epoch();
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => signal.wait(epoch),
        }
    }
}

/// Adds `waker` to a list unless it is there already, so that polling again costs no memory.
pub(crate) fn remember(wakers: &mut Vec<Waker>, waker: &Waker) {
    if !wakers.iter().rev().take(8).any(|w| w.will_wake(waker)) {
        wakers.push(waker.clone());
    }
}

/// A queue from any thread to a pump. Once closed it drops what it is given.
pub(crate) struct Inbox<T> {
    items: Mutex<Option<VecDeque<T>>>,
    len: AtomicUsize,
    signal: Arc<Signal>,
}

impl<T> Inbox<T> {
    pub(crate) fn new(signal: Arc<Signal>) -> Self {
        Self { items: Mutex::new(Some(VecDeque::new())), len: AtomicUsize::new(0), signal }
    }

    pub(crate) fn push(&self, item: T) {
        let mut items = self.items.lock();
        let Some(queue) = items.as_mut() else {
            drop(items);
            return drop(item);
        };
        queue.push_back(item);
        self.len.store(queue.len(), SeqCst);
        drop(items);
        self.signal.raise();
    }

    pub(crate) fn pop(&self) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        let mut items = self.items.lock();
        let queue = items.as_mut()?;
        let item = queue.pop_front();
        self.len.store(queue.len(), SeqCst);
        item
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(SeqCst)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Closes the inbox and returns what was in it.
    pub(crate) fn close(&self) -> VecDeque<T> {
        let mut items = self.items.lock();
        self.len.store(0, SeqCst);
        items.take().unwrap_or_default()
    }
}
