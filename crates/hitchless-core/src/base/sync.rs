//! Locks, atomics and threads. The crate's unit tests swap them for shuttle's, to explore
//! interleavings.

use std::sync::{PoisonError, TryLockError};

#[cfg(test)]
use shuttle as platform;
#[cfg(not(test))]
use std as platform;

pub(crate) use platform::sync::MutexGuard;
pub(crate) use platform::sync::atomic::{
    AtomicBool, AtomicI32, AtomicIsize, AtomicU8, AtomicU64, AtomicUsize,
};
pub(crate) use platform::{thread, thread_local};
pub(crate) use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Takes a lock that is only ever held briefly, whatever has panicked. In a browser it spins, since
/// waiting would trap on the main thread.
pub fn lock<T>(mutex: &platform::sync::Mutex<T>) -> MutexGuard<'_, T> {
    if cfg!(target_family = "wasm") {
        loop {
            match try_lock(mutex) {
                Some(guard) => return guard,
                None => std::hint::spin_loop(),
            }
        }
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn try_lock<T>(mutex: &platform::sync::Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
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

    /// `None` if another thread holds it.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        try_lock(&self.0)
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A number from 0 up, which any thread can read and raise.
#[derive(Default)]
pub(crate) struct AtomicFraction(AtomicU64);

impl AtomicFraction {
    pub(crate) fn get(&self) -> f64 {
        f64::from_bits(self.0.load(SeqCst))
    }

    pub(crate) fn set(&self, value: f64) {
        self.0.store(value.to_bits(), SeqCst);
    }

    /// Raises it to `value` if that is higher, and returns what it then is. NaN is ignored.
    pub(crate) fn raise(&self, value: f64) -> f64 {
        // The bits of positive floats are in the same order as the floats.
        let bits = if value > 0.0 { value.to_bits() } else { 0 };
        f64::from_bits(self.0.fetch_max(bits, SeqCst).max(bits))
    }
}
