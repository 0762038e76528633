//! The entities of one group, and what they are given when they wake.

use std::collections::BTreeMap;

use bevy::camera::visibility::RenderLayers;
use bevy::prelude::*;

use super::assembly::Assembly;
use super::reflect::Reflected;
use crate::components::ModelAnimations;

/// A loading scene is on this layer, and its cameras come this much later than the game's.
const COVER_LAYER: usize = 30;
const COVER_ORDER: isize = 1000;

/// What a dormant entity must not have yet.
pub(super) enum Sleeper {
    Reflected(Reflected),
    Player(ModelAnimations),
    ActiveCamera,
}

pub(super) struct Troupe {
    pub(super) root: Entity,
    pub(super) is_cover: bool,
    pub(super) is_shown: bool,
    pub(super) is_abandoned: bool,
    /// Those that the scene names, by its indices.
    pub(super) named: Vec<Entity>,
    /// Those and the parts of their models, parents first.
    pub(super) members: Vec<Entity>,
    /// How many members, from the first, are revealed.
    pub(super) awake: usize,
    /// The glTF whose nodes are coming.
    pub(super) assembly: Option<Assembly>,
    sleepers: BTreeMap<Entity, Vec<Sleeper>>,
}

impl Troupe {
    pub(super) fn new(root: Entity, is_cover: bool) -> Self {
        let (is_shown, is_abandoned, named, members, awake, assembly, sleepers) = default();
        Self { root, is_cover, is_shown, is_abandoned, named, members, awake, assembly, sleepers }
    }

    pub(super) fn add(&mut self, mut entity: EntityWorldMut<'_>) -> Entity {
        if self.is_cover && !entity.is_despawned() {
            entity.insert(RenderLayers::layer(COVER_LAYER));
        }
        self.members.push(entity.id());
        entity.id()
    }

    pub(super) fn put_to_sleep(&mut self, entity: Entity, sleeper: Sleeper) {
        self.sleepers.entry(entity).or_default().push(sleeper);
    }

    /// Like `put_to_sleep`, for a member that is awake already if its model came late.
    pub(super) fn give(&mut self, world: &mut World, entity: Entity, sleeper: Sleeper) {
        if self.is_shown {
            sleeper.switch(world, entity, true);
        }
        self.put_to_sleep(entity, sleeper);
    }

    /// Reveals or hides one more member: parents first, or last. False if there is none.
    pub(super) fn toggle_next(&mut self, world: &mut World) -> bool {
        let next = if self.is_shown { Some(self.awake) } else { self.awake.checked_sub(1) };
        let Some(&entity) = next.and_then(|next| self.members.get(next)) else { return false };
        self.awake = if self.is_shown { self.awake + 1 } else { self.awake - 1 };
        if !self.is_shown && !self.has(world, entity) {
            return true;
        }
        // What the game has set while it was dormant stays.
        let is_ours = |it: &Mut<'_, Visibility>| !self.is_shown || it.last_changed() == it.added();
        if let Some(mut visibility) = world.get_mut::<Visibility>(entity).filter(is_ours) {
            *visibility = if self.is_shown { Visibility::Inherited } else { Visibility::Hidden };
        }
        for sleeper in self.sleepers.get(&entity).into_iter().flatten() {
            sleeper.switch(world, entity, self.is_shown);
        }
        if self.is_cover && self.is_shown {
            world.get_mut::<Camera>(entity).into_iter().for_each(|mut it| it.order += COVER_ORDER);
        }
        true
    }

    /// False also for one that the game has moved out, such as a sword that was picked up.
    fn has(&self, world: &World, entity: Entity) -> bool {
        let parent = |&entity: &Entity| world.get::<ChildOf>(entity).map(ChildOf::parent);
        std::iter::successors(Some(entity), parent).any(|above| above == self.root)
    }

    /// False if no more than `keep` are left.
    pub(super) fn despawn_next(&mut self, world: &mut World, keep: usize) -> bool {
        let last = (self.members.len() > keep).then(|| self.members.pop()).flatten();
        if let Some(entity) = last.filter(|&entity| self.has(world, entity)) {
            despawn(world, entity);
        }
        last.is_some()
    }
}

/// The game may have despawned it first.
pub(super) fn despawn(world: &mut World, entity: Entity) {
    world.get_entity_mut(entity).into_iter().for_each(EntityWorldMut::despawn);
}

impl Sleeper {
    fn switch(&self, world: &mut World, entity: Entity, awake: bool) {
        let Ok(mut entity) = world.get_entity_mut(entity) else { return };
        match self {
            Self::Reflected(component) if awake => component.insert(&mut entity),
            Self::Reflected(component) => component.remove(&mut entity),
            Self::Player(clips) if awake => {
                entity.insert((AnimationPlayer::default(), clips.clone()));
            }
            Self::Player(_) => _ = entity.remove::<AnimationPlayer>(),
            Self::ActiveCamera => {}
        }
        // A camera that came as the requirement of another component must stop too.
        if (!awake || matches!(self, Self::ActiveCamera))
            && !entity.is_despawned()
            && let Some(mut camera) = entity.get_mut::<Camera>()
        {
            camera.is_active = awake;
        }
    }
}
