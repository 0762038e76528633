//! What goes first.

use std::cmp::Reverse;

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
