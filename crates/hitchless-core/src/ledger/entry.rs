//! What the ledger knows of one slot.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cache::CachePlace;
use crate::base::priority::Priority;
use crate::graph::key::FileId;
use crate::graph::message::Callback;
use crate::graph::slot::Slot;

/// By the id of the slot. A slot is here from the first message about it until it is retired.
pub(super) type Entries = BTreeMap<u64, Entry>;

pub(super) struct Entry {
    pub(super) slot: Arc<Slot>,
    /// Only while it loads.
    pub(super) priorities: Priorities,
    pub(super) callbacks: Vec<Callback>,
    /// The files that it is listed as a reader of.
    pub(super) files: Vec<FileId>,
    /// The id of the attempt that was last started for it, whether or not that was published.
    pub(super) last_attempt: u64,
    pub(super) keeping: Keeping,
    /// Counts the changes of its priority and of `keeping`. A task that passes one on to its
    /// dependencies stops when there has been another.
    pub(super) changes: u64,
    /// How often loading it for a new device has failed.
    pub(super) failed_recoveries: u32,
}

impl Entry {
    pub(super) fn new(slot: Arc<Slot>) -> Self {
        Self {
            last_attempt: slot.id(),
            slot,
            priorities: Priorities::default(),
            callbacks: Vec::new(),
            files: Vec::new(),
            keeping: Keeping::InUse,
            changes: 0,
            failed_recoveries: 0,
        }
    }
}

/// Why a slot is still there.
pub(super) enum Keeping {
    /// It is claimed, and claims its dependencies.
    InUse,
    Cached(CachePlace),
    /// It has left the cache, and is claiming its dependencies again.
    Returning,
}

/// How many claims there are of each priority. Two threads that change one claim can be heard in
/// the wrong order, so a count can be below zero for a moment.
#[derive(Default)]
pub(super) struct Priorities {
    /// The first that was counted. Most slots have no other, and so need no tree.
    first: Option<(Priority, isize)>,
    others: BTreeMap<Priority, isize>,
}

impl Priorities {
    pub(super) fn add(&mut self, priority: Priority, count: isize) {
        let (first, first_count) = self.first.get_or_insert((priority, 0));
        if *first == priority {
            *first_count += count;
            return;
        }
        let sum = self.others.entry(priority).or_default();
        *sum += count;
        if *sum == 0 {
            self.others.remove(&priority);
        }
    }

    pub(super) fn highest(&self) -> Option<Priority> {
        let other = self.others.iter().rev().find(|(_, count)| **count > 0).map(|(it, _)| *it);
        other.max(self.first.filter(|(_, count)| *count > 0).map(|(it, _)| it))
    }
}
