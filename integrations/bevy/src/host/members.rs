//! The entities of one group, and what they are given when they wake.

use std::collections::{BTreeMap, HashMap};

use bevy::camera::visibility::RenderLayers;
use bevy::prelude::*;

use super::assembly::Assembly;
use super::reflect::Reflected;
use super::warm_up::Variant;
use crate::components::ModelAnimations;
use crate::convert::Notes;

/// A loading scene is on this layer, and its cameras come this much later than the game's.
pub(crate) const LOADING_SCREEN_LAYER: usize = 30;
const LOADING_SCREEN_ORDER: isize = 1000;

/// What a dormant entity must not have yet.
pub(super) enum Withheld {
    Reflected(Reflected),
    Notes(Notes),
    Player(ModelAnimations),
    ActiveCamera,
    /// For a node that its file hides, which stays hidden when the others wake.
    Concealment,
}

pub(super) struct Members {
    pub(super) root: Entity,
    /// Whether the root is below an entity that has asked for the group.
    pub(super) has_owner: bool,
    pub(super) is_loading_screen: bool,
    pub(super) is_shown: bool,
    pub(super) is_abandoned: bool,
    /// Those that the scene names, by its indices.
    pub(super) named: Vec<Entity>,
    /// Those and the parts of their models, parents first.
    pub(super) all: Vec<Entity>,
    /// How many members, from the first, are revealed.
    pub(super) awake: usize,
    /// The glTF whose nodes are coming.
    pub(super) assembly: Option<Assembly>,
    /// How many of its jobs wait for an asset or for a mesh's upload.
    pub(super) parked: usize,
    /// What its entities need pipelines for, by key.
    pub(super) variants: HashMap<u64, Variant>,
    /// Whether it has been found prepared while it was dormant, which then holds until its reveal.
    pub(super) was_prepared: bool,
    /// Whether revealing it changes the views, and the frame in which that was last done.
    pub(super) changes_views: bool,
    pub(super) toggled_in: u64,
    withheld: BTreeMap<Entity, Vec<Withheld>>,
}

impl Members {
    pub(super) fn new(root: Entity, has_owner: bool, is_loading_screen: bool) -> Self {
        Self {
            root,
            has_owner,
            is_loading_screen,
            is_shown: false,
            is_abandoned: false,
            named: Vec::new(),
            all: Vec::new(),
            awake: 0,
            assembly: None,
            parked: 0,
            variants: HashMap::new(),
            was_prepared: false,
            changes_views: false,
            toggled_in: 0,
            withheld: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, mut entity: EntityWorldMut<'_>) -> Entity {
        if self.is_loading_screen && !entity.is_despawned() {
            entity.insert(RenderLayers::layer(LOADING_SCREEN_LAYER));
        }
        self.all.push(entity.id());
        entity.id()
    }

    pub(super) fn withhold(&mut self, entity: Entity, part: Withheld) {
        self.withheld.entry(entity).or_default().push(part);
    }

    /// Like `withhold`, for a member that is awake already if its model came late.
    pub(super) fn give(&mut self, world: &mut World, entity: Entity, part: Withheld) {
        if self.is_shown {
            part.switch(world, entity, true);
        }
        self.withhold(entity, part);
    }

    /// Reveals or hides one more member: parents first, or last. False if there is none.
    pub(super) fn toggle_next(&mut self, world: &mut World) -> bool {
        let next = if self.is_shown { Some(self.awake) } else { self.awake.checked_sub(1) };
        let Some(&entity) = next.and_then(|next| self.all.get(next)) else { return false };
        self.awake = if self.is_shown { self.awake + 1 } else { self.awake - 1 };
        if !self.is_shown && !self.has(world, entity) {
            return true;
        }
        // What the game has set while it was dormant stays.
        let is_ours = |it: &Mut<'_, Visibility>| !self.is_shown || it.last_changed() == it.added();
        if let Some(mut visibility) = world.get_mut::<Visibility>(entity).filter(is_ours) {
            *visibility = if self.is_shown { Visibility::Inherited } else { Visibility::Hidden };
        }
        for part in self.withheld.get(&entity).into_iter().flatten() {
            part.switch(world, entity, self.is_shown);
            self.changes_views |= world.get::<Camera>(entity).is_some();
        }
        if self.is_loading_screen && self.is_shown {
            world
                .get_mut::<Camera>(entity)
                .into_iter()
                .for_each(|mut it| it.order += LOADING_SCREEN_ORDER);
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
        let last = (self.all.len() > keep).then(|| self.all.pop()).flatten();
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

impl Withheld {
    fn switch(&self, world: &mut World, entity: Entity, awake: bool) {
        let Ok(mut entity) = world.get_entity_mut(entity) else { return };
        match self {
            Self::Reflected(component) if awake => component.insert(&mut entity),
            Self::Reflected(component) => component.remove(&mut entity),
            Self::Notes(notes) if awake => notes.insert(&mut entity),
            Self::Player(clips) if awake => {
                entity.insert((AnimationPlayer::default(), clips.clone()));
            }
            Self::Player(_) => _ = entity.remove::<AnimationPlayer>(),
            Self::Concealment => _ = entity.insert(Visibility::Hidden),
            Self::Notes(_) | Self::ActiveCamera => {}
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
