//! The loading screen: when it comes, when it lets scenes be swapped, and when it goes.

use std::time::Duration;

use hitchless_core::{Budget, Handle};

use super::groups::Groups;
use super::load::SceneLoad;
use super::scene_ref::SceneRef;
use crate::file::scene::Scene;
use crate::group::Group;

#[derive(Default)]
pub(super) struct LoadingScreen {
    /// What it shows. The handle keeps that loaded, so that the screen is up at once.
    scene: Option<(SceneRef, Option<Handle<Scene>>)>,
    delay: Duration,
    budget: Option<Budget>,
    held: bool,
    skips_zones: bool,
    waits_for_detail: bool,
    /// The load of its own scene, from `load_scene` until it goes.
    load: Option<SceneLoad>,
    /// When that load was revealed.
    shown_at: Option<Duration>,
    /// The scene change behind it. One that starts after that has ended does not keep it up.
    change: Option<SceneLoad>,
}

impl LoadingScreen {
    pub(super) fn set_scene(&mut self, scene: SceneRef, handle: Option<Handle<Scene>>) {
        self.scene = Some((scene, handle));
    }

    pub(super) fn clear_scene(&mut self) {
        self.scene = None;
    }

    pub(super) fn delay(&self) -> Duration {
        self.delay
    }

    pub(super) fn set_delay(&mut self, delay: Duration) {
        self.delay = delay;
    }

    /// The budget that takes the place of the streamer's in this frame, if any does.
    pub(super) fn budget(&self, groups: &Groups) -> Option<Budget> {
        self.budget.filter(|_| self.is_up(groups))
    }

    pub(super) fn set_budget(&mut self, budget: Option<Budget>) {
        self.budget = budget;
    }

    pub(super) fn set_held(&mut self, held: bool) {
        self.held = held;
    }

    pub(super) fn waits_for_zones(&self) -> bool {
        !self.skips_zones
    }

    pub(super) fn set_wait_for_zones(&mut self, wait: bool) {
        self.skips_zones = !wait;
    }

    pub(super) fn waits_for_detail(&self) -> bool {
        self.waits_for_detail
    }

    pub(super) fn set_wait_for_detail(&mut self, wait: bool) {
        self.waits_for_detail = wait;
    }

    /// Whether it is up for the scene change that has become this group.
    pub(super) fn is_up_for(&self, group: Group, groups: &Groups) -> bool {
        self.change.as_ref().is_some_and(|change| change.group() == group) && self.is_up(groups)
    }

    /// The scene that has to be loaded to bring it up; `None` if it is in use already or has no scene.
    pub(super) fn scene_to_load(&self) -> Option<SceneRef> {
        let (scene, _) = self.scene.as_ref().filter(|_| !self.is_in_use())?;
        Some(scene.clone())
    }

    /// Takes note of the load of its own scene.
    pub(super) fn open(&mut self, load: SceneLoad) {
        debug_assert!(!self.is_in_use(), "there is one loading screen at a time");
        self.load = Some(load);
        self.shown_at = None;
    }

    pub(super) fn note_revealed(&mut self, group: Group, now: Duration) {
        if self.group() == Some(group) {
            self.shown_at = Some(now);
        }
    }

    /// Stays up, if it is in use, until `change` has ended.
    pub(super) fn wait_for(&mut self, change: &SceneLoad) {
        self.change = self.is_in_use().then(|| change.clone());
    }

    /// A change that replaces the one behind it goes on behind it.
    pub(super) fn note_change(&mut self, change: &SceneLoad) {
        if self.change.as_ref().is_some_and(|earlier| !earlier.is_done()) {
            self.change = Some(change.clone());
        }
    }

    /// The scene change whose progress it shows.
    pub(super) fn change(&self) -> Option<&SceneLoad> {
        self.change.as_ref()
    }

    /// Whether it is coming or up, or has failed to come for a change that is still under way.
    pub(super) fn is_in_use(&self) -> bool {
        self.load.is_some()
    }

    pub(super) fn is_coming(&self) -> bool {
        self.load.as_ref().is_some_and(|load| !load.is_done())
    }

    pub(super) fn group(&self) -> Option<Group> {
        self.load.as_ref().map(SceneLoad::group)
    }

    fn is_up(&self, groups: &Groups) -> bool {
        self.group().is_some_and(|group| groups.is_shown(group))
    }

    pub(super) fn is_over(&self, group: Group, groups: &Groups) -> bool {
        self.is_up(groups) && self.group() != Some(group)
    }

    /// Whether the scenes may be swapped now. A loading screen that has failed holds nothing up.
    pub(super) fn allows_swap(&self, groups: &Groups, now: Duration) -> bool {
        let has_waited = self.shown_at.is_none_or(|at| now - at >= self.delay);
        !self.is_coming() && (has_waited || !self.is_up(groups))
    }

    /// If it is time for it to go, returns its group for the caller to unload.
    pub(super) fn close_if_due(&mut self, groups: &Groups) -> Option<Group> {
        let is_needed = self.change.as_ref().is_some_and(|change| !change.is_done());
        if self.is_in_use() && self.change.as_ref().is_some_and(|change| change.error().is_some()) {
            self.held = false;
        }
        if is_needed || (self.held && self.is_up(groups)) {
            return None;
        }
        self.load.take().map(|load| load.group())
    }

    /// Lets go of its scene change only once it is hidden, so that its bar stays full to its last frame.
    pub(super) fn forget_change_if_hidden(&mut self, groups: &Groups) {
        if !self.is_in_use() && groups.waiting_to_hide() == 0 {
            self.change = None;
        }
    }
}
