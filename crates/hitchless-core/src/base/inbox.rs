//! The queue by which any thread sends something to a pump.

use std::sync::Arc;

use crossbeam_queue::SegQueue;

use super::flat_drop::drop_flat;
use super::sync::{AtomicBool, SeqCst};
use super::wakers::Wakers;
use super::work_count::count_work;

/// First in, first out, without a lock. Once it is closed it drops what it is given.
pub(crate) struct Inbox<T> {
    items: SegQueue<T>,
    is_closed: AtomicBool,
    /// Threads that are blocked until there is something to do.
    blocked: Option<Arc<Wakers>>,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { items: SegQueue::new(), is_closed: AtomicBool::new(false), blocked: None }
    }
}

impl<T: 'static> Inbox<T> {
    /// One that wakes `blocked` whenever it is given something.
    pub(crate) fn waking(blocked: &Arc<Wakers>) -> Self {
        Self { blocked: Some(blocked.clone()), ..Self::default() }
    }

    pub(crate) fn push(&self, item: T) {
        count_work(1);
        self.items.push(item);
        if self.is_closed() {
            self.close();
        } else if let Some(blocked) = &self.blocked {
            blocked.wake_all();
        }
    }

    pub(crate) fn pop(&self) -> Option<T> {
        self.items.pop()
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    /// Drops what is queued, now and from now on.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        while let Some(item) = self.items.pop() {
            drop_flat(item);
        }
    }
}
