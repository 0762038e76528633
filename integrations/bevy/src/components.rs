//! What a game puts on entities to ask for scenes, and what it finds on the entities that come.

use std::sync::Arc;

use bevy::prelude::*;
use hitchless::scene::{EntityId, Group, LoadOptions, SceneRef, Stage, StreamingZone};
use hitchless::{Error, Priority, Value};

use crate::paths;

/// Loads a model, a prefab or a scene below this entity. Removing or replacing it, or despawning the
/// entity, cancels the load or takes the scene down over frames. A path may be written as for Bevy:
/// `mods://town.glb#Scene1`.
#[derive(Component, Reflect, Clone)]
#[reflect(opaque, Component, Clone)]
#[component(immutable)]
#[require(Transform, Visibility, LoadProgress)]
pub struct StreamedScene {
    pub(crate) scene: SceneRef,
    pub(crate) role: Role,
    pub(crate) options: LoadOptions,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Additive,
    Change,
    CoveredChange,
}

impl StreamedScene {
    /// Adds it to what is there. It stays through scene changes.
    pub fn new(scene: impl Into<SceneRef>) -> Self {
        Self {
            scene: paths::scene(scene.into()),
            role: Role::Additive,
            options: LoadOptions::default(),
        }
    }

    /// Changes to it. The running scene goes on until this one is revealed, and stays if it fails.
    pub fn change_to(scene: impl Into<SceneRef>) -> Self {
        Self { role: Role::Change, ..Self::new(scene) }
    }

    /// Changes to it behind the [loading screen](crate::LoadingScreen).
    pub fn behind_loading_screen(scene: impl Into<SceneRef>) -> Self {
        Self { role: Role::CoveredChange, ..Self::new(scene) }
    }

    /// Sets the options. The entity stands in for four of them: its `Transform`, its lifetime, its
    /// [`LoadPriority`] and [`HoldActivation`].
    #[must_use]
    pub fn with_options(self, options: LoadOptions) -> Self {
        Self { options, ..self }
    }
}

/// How far the [`StreamedScene`] or [`Preload`] of this entity has come.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Component, Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadProgress {
    /// Its stage.
    #[reflect(ignore, clone)]
    pub stage: Stage,
    /// From 0 to 1. It never falls, and is 1 only when the load is done.
    pub fraction: f64,
}

/// The priority of this entity's [`StreamedScene`]. It can be raised or lowered while the
/// scene loads.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(opaque, Component, Clone, Debug)]
pub struct LoadPriority(pub Priority);

/// Keeps this entity's [`StreamedScene`] built and dormant, until it is removed.
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Clone, Debug, Default)]
pub struct HoldActivation;

/// Brings in all that a scene names, at low priority, and keeps it until the scene is entered or
/// this component goes.
#[derive(Component, Reflect, Clone)]
#[reflect(opaque, Component, Clone)]
#[component(immutable)]
#[require(LoadProgress)]
pub struct Preload(pub(crate) SceneRef);

impl Preload {
    /// For this scene.
    pub fn new(scene: impl Into<SceneRef>) -> Self {
        Self(paths::scene(scene.into()))
    }
}

/// A scene that is there while a [`StreamingViewer`] is near. Its bounds and its scene are placed by
/// this entity's `Transform` and follow it. With no `Transform` they are in the world.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(opaque, Component, Clone, Debug)]
#[component(immutable)]
pub struct Zone(pub StreamingZone);

/// Makes what is now this position the world's origin, so that all near it is precise. Scenes that no
/// entity has asked for, such as those of zones, are moved to match. In the same frame, before
/// [`HitchlessSystems`](crate::HitchlessSystems), subtract it from your own entities that have no parent.
#[derive(Message, Clone, Copy, Debug, PartialEq)]
pub struct MoveOrigin(pub bevy::math::DVec3);

/// On an entity of a scene whose moves the library must hear of: it has a zone, or draws what is streamed.
#[derive(Component)]
pub(crate) struct Followed;

/// Has the world streamed around this entity, and ahead of its motion.
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Clone, Debug, Default)]
#[require(Transform)]
pub struct StreamingViewer;

/// A [`StreamedScene`] is built, and waits for [`HoldActivation`] to be removed.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SceneReady {
    /// The entity that asked for it.
    pub entity: Entity,
}

/// A [`StreamedScene`] is revealed, and all of it can be drawn. It comes again after a hot reload.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SceneLoaded {
    /// The entity that asked for it.
    pub entity: Entity,
    /// The assets that failed, and have placeholders.
    pub problems: Vec<Error>,
}

/// A [`StreamedScene`] has failed, or a later scene change has won.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SceneFailed {
    /// The entity that asked for it.
    pub entity: Entity,
    /// The file and the cause.
    pub error: Error,
}

/// A scene change has replaced a [`StreamedScene`], and the last of its entities is gone.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SceneUnloaded {
    /// The entity that asked for it, which is now empty.
    pub entity: Entity,
}

/// On the entity above all that one load has added.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(opaque, Component, Clone, Debug)]
pub struct SceneGroup(pub Group);

/// On each entity that a scene names, with the id that all machines agree on.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(opaque, Component, Clone, Debug)]
pub struct SceneEntity(pub EntityId);

/// The `extras` of a glTF node.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(opaque, Component, Clone, Debug)]
pub struct Extras(pub Value);

/// A model's animations, on each of its entities that has an `AnimationPlayer`.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(opaque, Component, Clone, Debug)]
pub struct ModelAnimations(pub(crate) Arc<[(String, Handle<AnimationClip>)]>);

impl ModelAnimations {
    /// The first of this name.
    pub fn named(&self, name: &str) -> Option<&Handle<AnimationClip>> {
        self.iter().find(|(known, _)| *known == name).map(|(_, clip)| clip)
    }

    /// Each with its name, in the order of the file.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Handle<AnimationClip>)> {
        self.0.iter().map(|(name, clip)| (name.as_str(), clip))
    }
}
