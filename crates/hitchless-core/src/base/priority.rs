//! What goes first.

use std::cmp::Reverse;

use super::sync::{AtomicI32, SeqCst};

/// How soon work is wanted. Higher goes first; equal priorities go in the order of asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Priority(pub i16);

impl Priority {
    /// For what may be needed later.
    pub const LOW: Self = Self(-1000);
    /// The default.
    pub const NORMAL: Self = Self(0);
    /// For what is needed soon.
    pub const HIGH: Self = Self(1000);
    /// For what the player is waiting for.
    pub const URGENT: Self = Self(2000);

    /// For what a thread stands still for.
    pub(crate) const HIGHEST: Self = Self(i16::MAX);
    /// For a claim that leaves the priority to the others.
    pub(crate) const LOWEST: Self = Self(i16::MIN);
}

/// A priority that any thread can read and change.
pub(crate) struct AtomicPriority(AtomicI32);

impl AtomicPriority {
    pub(crate) fn new(priority: Priority) -> Self {
        Self(AtomicI32::new(priority.0.into()))
    }

    pub(crate) fn get(&self) -> Priority {
        Priority(self.0.load(SeqCst) as i16)
    }

    /// Returns what it was.
    pub(crate) fn replace(&self, priority: Priority) -> Priority {
        Priority(self.0.swap(priority.0.into(), SeqCst) as i16)
    }

    /// Raises it if it is lower, and returns what it was.
    pub(crate) fn raise(&self, priority: Priority) -> Priority {
        Priority(self.0.fetch_max(priority.0.into(), SeqCst) as i16)
    }
}

/// A place in a queue; the smallest is served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) priority: Reverse<i32>,
    /// The age of the request. Work that frees a parent's memory shares the parent's age.
    pub(crate) order: u64,
    /// Makes ranks unique.
    pub(crate) id: u64,
}
