//! The groups that the host has: which are shown, which are on their way out, and what each keeps loaded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use hitchless_core::__private::count_work;
use hitchless_core::{Assets, Handle, Pinned, Result};

use super::guard::GuardedHost;
use super::lineage::Lineage;
use super::registry::Resolved;
use crate::file::scene::Scene;
use crate::group::{Group, GroupInfo};

/// What a group is built from. It keeps the group's assets loaded until its last entity is gone.
pub(super) struct Content {
    source: Resolved,
    handle: Handle<Scene>,
    /// The value that the entities came from. A hot reload gives `handle` another, which may name
    /// other assets, so this one's are pinned.
    scene: Arc<Scene>,
    _pinned: Pinned,
    lineage: Option<Lineage>,
    /// How many entities the host has.
    entities: u32,
}

impl Content {
    /// `None` until the scene's files have been read.
    pub(super) fn new(
        source: &Resolved,
        handle: &Handle<Scene>,
        lineage: Option<Lineage>,
    ) -> Option<Self> {
        Some(Self {
            scene: handle.partial()?,
            _pinned: handle.pin(),
            source: source.clone(),
            handle: handle.clone(),
            lineage,
            entities: 0,
        })
    }

    pub(super) fn name(&self) -> &str {
        self.source.name()
    }

    pub(super) fn source(&self) -> &Resolved {
        &self.source
    }

    pub(super) fn handle(&self) -> &Handle<Scene> {
        &self.handle
    }

    pub(super) fn scene(&self) -> &Arc<Scene> {
        &self.scene
    }

    pub(super) fn lineage(&self) -> Option<Lineage> {
        self.lineage
    }
}

/// What one step of taking down has removed.
pub(super) struct TakenDown {
    pub(super) group: Group,
    pub(super) name: Arc<str>,
    pub(super) indices: Range<u32>,
    /// Whether that was the end of the group.
    pub(super) has_ended: bool,
}

/// From `begin` to `end`, a group is in exactly one of `building`, `shown` and `leaving`.
pub(super) struct Groups {
    assets: Assets,
    last_id: u64,
    building: BTreeMap<Group, Content>,
    shown: BTreeMap<Group, Content>,
    leaving: BTreeMap<Group, Content>,
    /// The keys of `leaving`, in the order in which they are taken down.
    to_take_down: VecDeque<Group>,
    /// Those of `leaving` that the host still shows.
    to_hide: VecDeque<Group>,
    /// The groups that the next scene change takes out, also those that are still loading.
    transient: BTreeSet<Group>,
    /// The groups that the last scene change has yet to take out.
    outgoing: BTreeSet<Group>,
    /// How many at the front of `to_take_down` were there when that change had taken its groups out.
    old_groups_left: usize,
    /// The scene that the last scene change revealed.
    current: Option<Group>,
}

impl Groups {
    pub(super) fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            last_id: 0,
            building: BTreeMap::new(),
            shown: BTreeMap::new(),
            leaving: BTreeMap::new(),
            to_take_down: VecDeque::new(),
            to_hide: VecDeque::new(),
            transient: BTreeSet::new(),
            outgoing: BTreeSet::new(),
            old_groups_left: 0,
            current: None,
        }
    }

    pub(super) fn new_id(&mut self) -> Group {
        self.last_id += 1;
        Group(self.last_id)
    }

    /// Whether no group is on its way out.
    pub(super) fn is_idle(&self) -> bool {
        self.leaving.is_empty() && self.outgoing.is_empty()
    }

    pub(super) fn shown(&self, group: Group) -> Option<&Content> {
        self.shown.get(&group)
    }

    /// Whether the host has been told of it, and not yet of its end.
    pub(super) fn has(&self, group: Group) -> bool {
        [&self.building, &self.shown, &self.leaving].iter().any(|all| all.contains_key(&group))
    }

    pub(super) fn is_shown(&self, group: Group) -> bool {
        self.shown.contains_key(&group)
    }

    /// The shown groups from `first` on, oldest first.
    pub(super) fn shown_from(&self, first: Group) -> impl Iterator<Item = (Group, &Content)> {
        self.shown.range(first..).map(|(group, content)| (*group, content))
    }

    pub(super) fn current(&self) -> Option<(Group, &str)> {
        let group = self.current?;
        Some((group, self.shown.get(&group)?.name()))
    }

    pub(super) fn set_current(&mut self, group: Group) {
        self.current = Some(group);
        self.transient.insert(group);
    }

    pub(super) fn is_persistent(&self, group: Group) -> bool {
        !self.transient.contains(&group) && !self.outgoing.contains(&group)
    }

    pub(super) fn set_persistent(&mut self, group: Group, persistent: bool) {
        if persistent {
            self.transient.remove(&group);
        } else {
            self.transient.insert(group);
        }
    }

    /// Tells the host of a group. Even if that fails, the group has to be [removed](Self::remove).
    pub(super) fn begin(
        &mut self,
        group: Group,
        content: Content,
        info: &GroupInfo<'_>,
        host: &mut GuardedHost<'_>,
    ) -> Result<()> {
        self.building.insert(group, content);
        host.call("begin", |host| host.begin(group, info))
    }

    pub(super) fn note_spawned(&mut self, group: Group, count: u32) {
        if let Some(content) = self.building.get_mut(&group) {
            content.entities += count;
        }
    }

    /// Shows a group that is built. Even if that fails, it counts as shown.
    pub(super) fn reveal(
        &mut self,
        group: Group,
        with_environment: bool,
        host: &mut GuardedHost<'_>,
    ) -> Result<()> {
        debug_assert!(self.building.contains_key(&group), "{group:?} is not being built");
        if with_environment && let Some(content) = self.building.get(&group) {
            host.call("set_environment", |host| host.set_environment(&content.scene.environment))?;
        }
        self.shown.extend(self.building.remove_entry(&group));
        host.call("reveal", |host| host.reveal(group))
    }

    /// Has whatever the host has of a group hidden and taken down. Returns whether it was shown.
    pub(super) fn remove(&mut self, group: Group) -> bool {
        self.transient.remove(&group);
        self.outgoing.remove(&group);
        self.current.take_if(|current| *current == group);
        let was_shown = self.is_shown(group);
        if was_shown {
            self.to_hide.push_back(group);
        }
        if let Some(content) = self.shown.remove(&group).or_else(|| self.building.remove(&group)) {
            self.leaving.insert(group, content);
            self.to_take_down.push_back(group);
        }
        was_shown
    }

    /// Marks every group that does not outlive a scene change as outgoing, in constant time. Returns
    /// the running scene, which the caller takes out first.
    pub(super) fn start_clearing(&mut self) -> Option<Group> {
        debug_assert!(!self.is_clearing(), "no load advances while groups are outgoing");
        self.outgoing = std::mem::take(&mut self.transient);
        self.current
    }

    pub(super) fn is_clearing(&self) -> bool {
        !self.outgoing.is_empty()
    }

    pub(super) fn outgoing(&self) -> usize {
        self.outgoing.len()
    }

    /// The next group for the caller to take out.
    pub(super) fn pop_outgoing(&mut self) -> Option<Group> {
        count_work(1);
        self.outgoing.pop_first()
    }

    /// Counts all that is leaving now as part of the old scene.
    pub(super) fn mark_old_scene(&mut self) {
        self.old_groups_left = self.to_take_down.len();
    }

    pub(super) fn is_old_scene_gone(&self) -> bool {
        !self.is_clearing() && self.old_groups_left == 0
    }

    pub(super) fn waiting_to_hide(&self) -> usize {
        self.to_hide.len()
    }

    /// Hides the group that was removed first.
    pub(super) fn hide_oldest(&mut self, host: &mut GuardedHost<'_>) {
        if let Some(group) = self.to_hide.pop_front() {
            count_work(1);
            host.tell("hide", |host| host.hide(group));
        }
    }

    /// Hides `group` ahead of the others, if it is the one that was removed last.
    pub(super) fn hide_now(&mut self, group: Group, host: &mut GuardedHost<'_>) {
        if self.to_hide.pop_back_if(|last| *last == group).is_some() {
            host.tell("hide", |host| host.hide(group));
        }
    }

    /// How many units of taking down the next group needs. Nothing is taken down while it is shown.
    pub(super) fn waiting_to_take_down(&self) -> usize {
        let next = self.to_take_down.front().filter(|_| self.to_hide.is_empty());
        next.map_or(0, |group| self.leaving[group].entities.max(1) as usize)
    }

    /// Removes up to `most` entities of the group that has been leaving for longest.
    pub(super) fn take_down(&mut self, most: u32, host: &mut GuardedHost<'_>) -> Option<TakenDown> {
        let group = *self.to_take_down.front()?;
        let content = self.leaving.get_mut(&group)?;
        let name = content.source.name().clone();
        let indices = content.entities.saturating_sub(most)..content.entities;
        content.entities = indices.start;
        if !indices.is_empty() {
            host.tell("despawn", |host| host.despawn(group, indices.clone()));
        }
        let has_ended = indices.start == 0 && !host.is_behind();
        if has_ended {
            host.tell("end", |host| host.end(group));
            self.to_take_down.pop_front();
            self.old_groups_left = self.old_groups_left.saturating_sub(1);
            // After a hot reload, nothing else holds the value.
            self.assets.discard(self.leaving.remove(&group)?.scene);
        }
        Some(TakenDown { group, name, indices, has_ended })
    }
}
