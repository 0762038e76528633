//! The loading screen.

use std::time::Duration;

use hitchless_core::{Budget, Priority};

use super::host::SceneHost;
use super::load::{LoadOptions, SceneLoad};
use super::scene_ref::SceneRef;
use super::state::{Role, Scenes};
use crate::group::Group;

impl Scenes {
    /// Sends every [`load_scene`](Self::load_scene) through this scene, and keeps its assets loaded.
    pub fn set_loading_scene(&mut self, scene: impl Into<SceneRef>) {
        let scene = scene.into();
        let handle =
            self.resolve(&scene).ok().map(|scene| self.request(&scene, Priority::HIGH, false));
        self.cover.scene = Some((scene, handle));
    }

    /// Goes back to having no loading scene.
    pub fn clear_loading_scene(&mut self) {
        self.cover.scene = None;
    }

    /// How long the loading screen is up, at least, before the scenes are swapped under it.
    pub fn loading_delay(&self) -> Duration {
        self.cover.delay
    }

    /// Sets the [`loading_delay`](Self::loading_delay). Default: 0.
    pub fn set_loading_delay(&mut self, delay: Duration) {
        self.cover.delay = delay;
    }

    /// Sets a budget for while the loading screen is up, in place of the streamer's.
    pub fn set_covered_budget(&mut self, budget: Option<Budget>) {
        self.cover.budget = budget;
    }

    /// Changes to a scene behind the loading screen. With no loading scene this is
    /// [`load_async`](Self::load_async), and with async loading off it is [`load`](Self::load).
    pub fn load_scene(
        &mut self,
        host: &mut impl SceneHost,
        scene: impl Into<SceneRef>,
    ) -> SceneLoad {
        self.load_scene_with(host, scene, LoadOptions::default())
    }

    /// Like [`load_scene`](Self::load_scene), with options. One that is to wait, for activation or for
    /// the old scene to go first, never blocks.
    pub fn load_scene_with(
        &mut self,
        host: &mut impl SceneHost,
        scene: impl Into<SceneRef>,
        options: LoadOptions,
    ) -> SceneLoad {
        if self.assets.async_loading() || !options.allow_activation || options.unload_first {
            return self.load_covered_async(scene, options);
        }
        let load = self.load_async_with(scene, options);
        self.finish(host, load)
    }

    /// Starts changing to a scene behind the loading screen, where the host is not at hand. Even with
    /// async loading off, the scene is built by the pumps.
    pub fn load_covered_async(
        &mut self,
        scene: impl Into<SceneRef>,
        options: LoadOptions,
    ) -> SceneLoad {
        if let (Some((cover, _)), None) = (self.cover.scene.clone(), &self.cover.load) {
            let options = LoadOptions::default().with_priority(Priority::URGENT);
            (self.cover.load, self.cover.shown_at) =
                (Some(self.start_at(&cover, Role::Cover, options)), None);
        }
        let change = self.load_async_with(scene, options);
        self.cover.change = self.cover.is_in_use().then(|| change.clone());
        change
    }

    /// Keeps the loading screen up after the swap, as for a fade, until it is released.
    pub fn hold_loading(&mut self) {
        self.cover.held = true;
    }

    /// Lets the loading screen go once its scene change has ended.
    pub fn release_loading(&mut self) {
        self.cover.held = false;
    }

    /// Whether the loading screen is up, or a scene change is under way that is not to wait for
    /// activation.
    pub fn is_loading(&self) -> bool {
        self.cover.is_in_use()
            || self
                .change
                .as_ref()
                .is_some_and(|change| !change.is_done() && change.allow_activation())
    }

    /// The progress of the scene change behind the loading screen, or else of the latest; 0 before
    /// the first.
    pub fn loading_progress(&self) -> f64 {
        self.cover.change.as_ref().or(self.change.as_ref()).map_or(0.0, SceneLoad::progress)
    }

    /// Whether the loading screen is drawn over this group, which goes on under it.
    pub fn is_covered(&self, group: Group) -> bool {
        self.is_cover_up() && self.cover.load.as_ref().is_some_and(|cover| cover.group != group)
    }

    /// Whether a group is to get a UI input. A covered one gets only releases, so that no button
    /// stays pressed.
    pub fn gets_input(&self, group: Group, is_release: bool) -> bool {
        self.shown.contains_key(&group) && (is_release || !self.is_covered(group))
    }

    pub(super) fn is_cover_up(&self) -> bool {
        self.cover.load.as_ref().is_some_and(|cover| self.shown.contains_key(&cover.group))
    }

    pub(super) fn is_cover_coming(&self) -> bool {
        self.cover.load.as_ref().is_some_and(|cover| !cover.is_done())
    }

    /// A loading scene that has failed holds nothing up.
    pub(super) fn cover_lets_swap(&self) -> bool {
        let waited =
            self.cover.shown_at.is_none_or(|at| self.assets.now() - at >= self.cover.delay);
        !self.is_cover_coming() && (waited || !self.is_cover_up())
    }

    pub(super) fn note_revealed(&mut self, group: Group) {
        if self.cover.load.as_ref().is_some_and(|cover| cover.group == group) {
            self.cover.shown_at = Some(self.assets.now());
        }
    }

    pub(super) fn tend_cover(&mut self) {
        let over = self.cover.change.as_ref().is_none_or(SceneLoad::is_done)
            && self.unannounced.is_empty();
        let held = self.cover.held && self.is_cover_up();
        if let Some(cover) = self.cover.load.take_if(|_| over && !held) {
            self.unload(cover.group);
        }
        self.forget_covered_change();
    }

    /// Only once the cover is hidden, so that its bar stays full to its last frame.
    pub(super) fn forget_covered_change(&mut self) {
        if !self.cover.is_in_use() && self.agenda.to_hide.is_empty() {
            self.cover.change = None;
        }
    }
}
