//! The `SceneLoader` component at run time.

use std::ops::Range;

use super::load::{LoadOptions, SceneLoad};
use super::state::{LoaderState, Scenes};
use crate::data::SceneLoaderSettings;
use crate::group::{EntityId, Group};

/// An entity's `SceneLoader` component. See [`Scenes::scene_loader`].
pub struct SceneLoader<'a> {
    scenes: &'a mut Scenes,
    entity: EntityId,
}

impl Scenes {
    /// The `SceneLoader` of an entity that is revealed, if it has one.
    pub fn scene_loader(&mut self, entity: EntityId) -> Option<SceneLoader<'_>> {
        (self.shown.contains_key(&entity.group) && self.loaders.contains_key(&entity))
            .then_some(SceneLoader { scenes: self, entity })
    }

    /// A load that is held goes with its loader, since nothing is left to activate it.
    pub(super) fn remove_loaders_of(&mut self, entities: Range<EntityId>) {
        let loads = self.loaders.extract_if(entities, |_, _| true).filter_map(|(_, it)| it.load);
        loads.filter(|load| !load.allow_activation()).for_each(|load| load.cancel());
    }

    /// Starts the group's first loader at or after `from`, and puts the rest back on the agenda.
    pub(super) fn start_next_loader(&mut self, from: EntityId) {
        let next = self.loaders.range(from..).next().filter(|(id, _)| id.group == from.group);
        let Some((id, on_start)) = next.map(|(id, state)| (*id, state.settings.load_on_start))
        else {
            return;
        };
        if let Some(mut loader) = self.scene_loader(id) {
            if on_start {
                loader.begin();
                if let Some(group) = loader.load().map(SceneLoad::group) {
                    self.note_added_by(group, id.group);
                }
            }
            self.agenda.starting.push_front(EntityId { index: id.index + 1, ..id });
        }
    }
}

impl SceneLoader<'_> {
    fn state(&mut self) -> &mut LoaderState {
        let absent = || LoaderState { settings: SceneLoaderSettings::new(""), load: None };
        self.scenes.loaders.entry(self.entity).or_insert_with(absent)
    }

    /// Its fields. A change takes effect in the next load.
    pub fn settings(&mut self) -> &mut SceneLoaderSettings {
        &mut self.state().settings
    }

    /// Starts the load, unless one is under way or what it added is still there.
    pub fn begin(&mut self) {
        if self.load().is_some_and(|load| !load.is_done()) || self.group().is_some() {
            return;
        }
        let settings = self.settings().clone();
        let options = LoadOptions::default()
            .with_allow_activation(settings.activate_when_ready)
            .with_apply_environment(settings.apply_environment);
        let start = if settings.additive {
            Scenes::load_additive_async_with
        } else {
            Scenes::load_async_with
        };
        let load = start(self.scenes, settings.scene.as_str(), options);
        self.state().load = Some(load);
    }

    /// Lets the scene be revealed, and begins the load if that has not been done.
    pub fn activate(&mut self) {
        self.begin();
        self.load().into_iter().for_each(SceneLoad::activate);
    }

    /// Its latest load.
    pub fn load(&self) -> Option<&SceneLoad> {
        self.scenes.loaders.get(&self.entity)?.load.as_ref()
    }

    /// That load's progress; 0 before it has begun.
    pub fn progress(&self) -> f64 {
        self.load().map_or(0.0, SceneLoad::progress)
    }

    /// Whether that load has ended, in whatever way.
    pub fn finished(&self) -> bool {
        self.load().is_some_and(SceneLoad::is_done)
    }

    /// What that load has added, while it is revealed.
    pub fn group(&self) -> Option<Group> {
        self.load().map(SceneLoad::group).filter(|group| self.scenes.shown.contains_key(group))
    }
}

hitchless_core::__opaque_debug!(SceneLoader<'a>);
