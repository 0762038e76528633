//! The events that the game has yet to be given.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::base::error::Error;
use crate::graph::event::{Event, EventKind};
use crate::graph::slot::{Content, Role, Slot};

/// A program that only blocks takes no events, so beyond this many, blocking calls add only those that
/// make stale what the game has been told of.
const MOST_WHILE_BLOCKED: usize = 1 << 16;

#[derive(Default)]
pub(super) struct EventLog {
    events: Vec<Event>,
    /// The slots that have a `Changed` among them.
    changed: BTreeSet<u64>,
    /// The newest slot among the events, and among those that the game has been given.
    newest: u64,
    newest_told: u64,
    /// The events that were added though the list was full, each once, by slot and kind.
    extra: BTreeSet<u64>,
    is_blocked: bool,
}

impl EventLog {
    pub(super) fn set_blocked(&mut self, is_blocked: bool) {
        self.is_blocked = is_blocked;
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_blocked && self.events.len() >= MOST_WHILE_BLOCKED
    }

    pub(super) fn record(&mut self, kind: EventKind, slot: &Slot, error: Option<Error>) {
        if slot.identity().role != Role::Asset {
            return;
        }
        let makes_stale = kind != EventKind::Ready && slot.id() <= self.newest_told;
        if self.is_full() && !(makes_stale && self.extra.insert(slot.id() << 4 | kind as u64)) {
            return;
        }
        self.newest = self.newest.max(slot.id());
        if kind == EventKind::Changed && !self.changed.insert(slot.id()) {
            return;
        }
        let work: Duration = match &**slot.content() {
            Content::Loading(attempt) => attempt.work(),
            Content::Ended(version) => version.work,
        };
        self.events.push(Event {
            kind,
            id: slot.asset_id(),
            path: slot.name().clone(),
            work,
            error,
        });
    }

    /// Moves the events into `events`, which is empty.
    pub(super) fn hand_over(&mut self, events: &mut Vec<Event>) {
        debug_assert!(events.is_empty());
        std::mem::swap(events, &mut self.events);
        self.changed.clear();
        self.extra.clear();
        self.newest_told = self.newest;
    }
}
