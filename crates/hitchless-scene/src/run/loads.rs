//! The loads that have not ended, and whose turn it is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hitchless_core::Priority;

use super::active::ActiveLoad;
use super::load::SceneLoad;
use crate::group::Group;

/// Each pump has one round, in which every load is advanced once, as far as the budget allows.
#[derive(Default)]
pub(super) struct Loads {
    active: BTreeMap<Group, ActiveLoad>,
    /// Those of `active` that have entities left to build, each under its present priority.
    to_build: BTreeSet<(Reverse<Priority>, Group)>,
    /// Those of `active` that can go on without waiting for the next round.
    due: BTreeSet<Group>,
    /// How many turns are left in this round, and the id of the group that had the last.
    turns_left: usize,
    last_turn: u64,
}

impl Loads {
    pub(super) fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    pub(super) fn get(&self, group: Group) -> Option<&ActiveLoad> {
        self.active.get(&group)
    }

    pub(super) fn get_mut(&mut self, group: Group) -> Option<&mut ActiveLoad> {
        self.active.get_mut(&group)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &SceneLoad> {
        self.active.values().map(ActiveLoad::load)
    }

    /// The load that rebuilds `group`. It looks at every load.
    pub(super) fn rebuild_of(&self, group: Group) -> Option<Group> {
        self.active.iter().find(|(_, it)| it.replaces() == Some(group)).map(|(&own, _)| own)
    }

    pub(super) fn is_revealing(&self, group: Group) -> bool {
        self.get(group).is_some_and(ActiveLoad::is_revealing)
    }

    pub(super) fn insert(&mut self, active: ActiveLoad) {
        self.active.insert(active.load().group(), active);
    }

    pub(super) fn remove(&mut self, group: Group) -> Option<ActiveLoad> {
        let active = self.active.remove(&group)?;
        self.to_build.remove(&(Reverse(active.priority()), group));
        self.due.remove(&group);
        Some(active)
    }

    pub(super) fn set_priority(&mut self, group: Group, priority: Priority) {
        let Some(active) = self.active.get_mut(&group) else { return };
        if self.to_build.remove(&(Reverse(active.priority()), group)) {
            self.to_build.insert((Reverse(priority), group));
        }
        active.set_priority(priority);
    }

    /// Queues a load to be built if it has entities left, and takes it off the queue if not.
    pub(super) fn update_build_queue(&mut self, group: Group) {
        let Some(active) = self.active.get_mut(&group) else { return };
        let place = (Reverse(active.priority()), group);
        if active.walk().is_some() {
            self.to_build.insert(place);
        } else if self.to_build.remove(&place) {
            self.due.insert(group);
        }
    }

    /// The most urgent load that has entities left to build, and how many.
    pub(super) fn next_to_build(&mut self) -> Option<(Group, usize)> {
        let &(_, group) = self.to_build.first()?;
        Some((group, self.active.get_mut(&group)?.walk()?.remaining() as usize))
    }

    pub(super) fn start_round(&mut self) {
        self.turns_left = self.active.len();
    }

    /// Gives a load another turn in this round.
    pub(super) fn make_due(&mut self, group: Group) {
        self.due.insert(group);
    }

    pub(super) fn waiting_to_advance(&self) -> usize {
        self.due.len() + self.turns_left
    }

    /// A round goes on where the last one stopped, so that with more loads than fit a frame each
    /// still gets its turn.
    pub(super) fn next_to_advance(&mut self) -> Option<Group> {
        if let Some(group) = self.due.pop_first() {
            return Some(group);
        }
        self.turns_left = self.turns_left.checked_sub(1)?;
        let later = self.active.range(Group(self.last_turn + 1)..).next();
        let (&group, _) = later.or(self.active.first_key_value())?;
        self.last_turn = group.0;
        Some(group)
    }
}
