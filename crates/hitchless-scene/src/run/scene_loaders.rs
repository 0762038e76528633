//! The `SceneLoader` component at run time.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::load::{SceneLoad, Stage};
use super::options::LoadOptions;
use super::scenes::Scenes;
use crate::data::SceneLoaderSettings;
use crate::group::{EntityId, Group};

struct Component {
    settings: SceneLoaderSettings,
    load: Option<SceneLoad>,
}

/// The `SceneLoader` components of all entities that are built.
#[derive(Default)]
pub(super) struct SceneLoaders {
    components: BTreeMap<EntityId, Component>,
    /// For each revealed group whose loaders have yet to be started: the entity to go on from.
    to_start: VecDeque<EntityId>,
}

impl SceneLoaders {
    pub(super) fn insert(&mut self, entity: EntityId, settings: SceneLoaderSettings) {
        self.components.insert(entity, Component { settings, load: None });
    }

    pub(super) fn contains(&self, entity: EntityId) -> bool {
        self.components.contains_key(&entity)
    }

    /// A load that is held goes with its loader, since nothing is left to activate it.
    pub(super) fn remove_of(&mut self, entities: Range<EntityId>) {
        for (_, component) in self.components.extract_if(entities, |_, _| true) {
            if let Some(held) = component.load.filter(|load| !load.allow_activation()) {
                held.cancel();
            }
        }
    }

    /// Has the loader that added `old` stand for its rebuilt group. It looks at every loader.
    pub(super) fn note_rebuilt(&mut self, old: Group, new: &SceneLoad) {
        let loads = self.components.values_mut().filter_map(|component| component.load.as_mut());
        for load in loads.filter(|load| load.group() == old) {
            *load = new.clone();
        }
    }

    /// Those that begin by themselves and have failed. It looks at every loader.
    pub(super) fn failed(&self) -> Vec<EntityId> {
        let has_failed =
            |it: &Component| it.load.as_ref().is_some_and(|load| load.stage() == Stage::Failed);
        let failed =
            self.components.iter().filter(|(_, it)| it.settings.load_on_start && has_failed(it));
        failed.map(|(entity, _)| *entity).collect()
    }

    /// Has the loaders of a group that was just revealed started, one in each step.
    pub(super) fn queue(&mut self, group: Group) {
        self.to_start.push_back(EntityId { group, index: 0 });
    }

    pub(super) fn waiting_to_start(&self) -> usize {
        self.to_start.len()
    }

    /// Moves on by one loader, and returns its entity if it is to begin by itself.
    pub(super) fn next_to_start(&mut self) -> Option<EntityId> {
        let from = self.to_start.pop_front()?;
        let (&entity, component) = self.components.range(from..).next()?;
        if entity.group != from.group {
            return None;
        }
        self.to_start.push_front(EntityId { index: entity.index + 1, ..entity });
        component.settings.load_on_start.then_some(entity)
    }
}

/// An entity's `SceneLoader` component. See [`Scenes::scene_loader`].
pub struct SceneLoader<'a> {
    scenes: &'a mut Scenes,
    /// It has a component. Only a pump removes one, and none can run while `scenes` is borrowed.
    entity: EntityId,
}

impl<'a> SceneLoader<'a> {
    pub(super) fn of(scenes: &'a mut Scenes, entity: EntityId) -> Option<Self> {
        scenes.loaders().contains(entity).then_some(Self { scenes, entity })
    }

    fn component(&mut self) -> &mut Component {
        let components = &mut self.scenes.loaders_mut().components;
        components.get_mut(&self.entity).expect("the component stays while it is borrowed")
    }

    /// Its fields. A change takes effect in the next load.
    pub fn settings(&mut self) -> &mut SceneLoaderSettings {
        &mut self.component().settings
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
        let load = if settings.additive {
            self.scenes.add_to_level(settings.scene.as_str(), options)
        } else {
            self.scenes.load_async_with(settings.scene.as_str(), options)
        };
        self.component().load = Some(load);
    }

    /// Lets the scene be revealed, and begins the load if that has not been done.
    pub fn activate(&mut self) {
        self.begin();
        if let Some(load) = self.load() {
            load.activate();
        }
    }

    /// Its latest load.
    pub fn load(&self) -> Option<&SceneLoad> {
        self.scenes.loaders().components.get(&self.entity)?.load.as_ref()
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
        self.load().map(SceneLoad::group).filter(|group| self.scenes.scene_of(*group).is_some())
    }
}

hitchless_core::__opaque_debug!(SceneLoader<'a>);
