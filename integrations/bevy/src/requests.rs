//! Carries what components ask for to the library, and its answers back.

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::relationship::RelationshipTarget;
use bevy::prelude::*;
use bevy::transform::helper::TransformHelper;
use hitchless::Priority;
use hitchless::scene::{self, Group, SceneHost, SceneLoad, SceneRef, Scenes, Stage};

use crate::components::{
    HoldActivation, LoadPriority, LoadProgress, Preload, Role, SceneFailed, SceneGroup,
    SceneLoaded, SceneReady, StreamedScene,
};
use crate::host::Host;

/// On an entity whose load has not ended.
#[derive(Component)]
pub(crate) struct UnderWay {
    load: SceneLoad,
    /// Its last models are then spawned after the library has called it done.
    shown_at_once: bool,
}

/// Where an entity is in the world now, also if Bevy has yet to work that out.
pub(crate) fn place_of(entity: Entity, places: &TransformHelper) -> scene::Transform {
    let place = places.compute_global_transform(entity).unwrap_or_default().compute_transform();
    scene::Transform {
        position: place.translation.into(),
        rotation: place.rotation.into(),
        scale: place.scale.into(),
    }
}

pub(crate) fn start_loads(
    asked: Query<
        (Entity, &StreamedScene, Option<&LoadPriority>, Has<HoldActivation>),
        Changed<StreamedScene>,
    >,
    mut gone: RemovedComponents<StreamedScene>,
    places: TransformHelper,
    (mut scenes, mut host): (NonSendMut<Scenes>, NonSendMut<Host>),
    mut groups: Local<EntityHashMap<Vec<Group>>>,
    mut commands: Commands,
) {
    for entity in gone.read().chain(asked.iter().map(|(entity, ..)| entity)) {
        let Some(own) = groups.get_mut(&entity) else { continue };
        // A running scene goes on until the change that takes its place has been revealed.
        let changes =
            asked.get(entity).is_ok_and(|(_, new, ..)| !matches!(new.role, Role::Additive));
        let running = scenes.current_scene().map(|(group, _)| group).filter(|_| changes);
        own.iter().for_each(|group| _ = host.owners.remove(group));
        for group in own.extract_if(.., |group| Some(*group) != running) {
            host.abandon(group);
            scenes.unload(group);
        }
        if own.is_empty() {
            groups.remove(&entity);
        }
        commands.entity(entity).try_remove::<UnderWay>();
    }
    for (entity, asked, priority, held) in &asked {
        let options = (asked.options.clone())
            .with_transform(place_of(entity, &places))
            .with_persistent(true)
            .with_allow_activation(!held)
            .with_priority(priority.map_or(Priority::NORMAL, |priority| priority.0));
        let start = match asked.role {
            Role::Additive => Scenes::load_additive_async_with,
            Role::Change => Scenes::load_async_with,
            Role::CoveredChange => Scenes::load_covered_async,
        };
        let shown_at_once = options.show_at_once;
        let load = start(&mut scenes, asked.scene.clone(), options);
        groups.entry(entity).or_default().push(load.group());
        host.owners.insert(load.group(), entity);
        let under_way = UnderWay { load, shown_at_once };
        commands.entity(entity).insert((under_way, LoadProgress::default()));
    }
}

pub(crate) fn steer_loads(
    loads: Query<(&UnderWay, Option<Ref<LoadPriority>>, Has<HoldActivation>)>,
    mut scenes: NonSendMut<Scenes>,
) {
    for (UnderWay { load, .. }, priority, held) in &loads {
        load.set_allow_activation(!held);
        if let Some(priority) = priority.filter(Ref::is_changed) {
            scenes.set_priority(load.group(), priority.0);
        }
    }
}

pub(crate) fn report_loads(
    mut loads: Query<(Entity, &UnderWay, &mut LoadProgress)>,
    host: NonSend<Host>,
    mut commands: Commands,
) {
    for (entity, UnderWay { load, shown_at_once }, mut progress) in &mut loads {
        let (before, stage) = (progress.stage, load.stage());
        if stage == Stage::Done && *shown_at_once && host.is_behind() {
            continue;
        }
        progress.set_if_neq(LoadProgress { stage, fraction: load.progress() });
        if stage == Stage::Ready && before != stage {
            commands.trigger(SceneReady { entity });
        }
        if !load.is_done() {
            continue;
        }
        commands.entity(entity).try_remove::<UnderWay>();
        let problems = load.problems();
        load.warnings().iter().for_each(|warning| warn!("{warning}"));
        problems.iter().for_each(|problem| warn!("{problem}"));
        match load.error() {
            Some(error) => commands.trigger(SceneFailed { entity, error }),
            None => commands.trigger(SceneLoaded { entity, problems }),
        }
    }
}

/// Takes a scene off an entity that is being despawned, before Bevy despawns all of it at once.
pub(crate) fn detach_scene(
    event: On<Despawn, StreamedScene>,
    mut owners: Query<(&mut Children, &InheritedVisibility)>,
    roots: Query<(), With<SceneGroup>>,
    mut commands: Commands,
) {
    let Ok((mut children, visible)) = owners.get_mut(event.entity) else { return };
    let visibility = if visible.get() { Visibility::Inherited } else { Visibility::Hidden };
    for root in children.collection_mut_risky().extract_if(.., |child| roots.contains(*child)) {
        // With no transform above them, its entities stay where they are, at no cost.
        commands
            .entity(root)
            .try_remove::<(ChildOf, Transform, GlobalTransform)>()
            .try_insert(visibility);
    }
}

pub(crate) fn follow_preloads(
    mut preloads: Query<(Entity, Ref<Preload>, &mut LoadProgress)>,
    mut gone: RemovedComponents<Preload>,
    mut scenes: NonSendMut<Scenes>,
    mut started: Local<EntityHashMap<SceneRef>>,
) {
    let replaced = preloads.iter().filter(|(_, it, _)| it.is_changed()).map(|(entity, ..)| entity);
    let ended: Vec<_> = gone.read().chain(replaced).filter_map(|it| started.remove(&it)).collect();
    // Another entity may have asked for the same scene as one that is gone.
    let is_kept = |(_, it, progress): &(Entity, Ref<Preload>, &LoadProgress)| {
        progress.stage == Stage::Loading || scenes.preload_progress(it.0.clone()) > 0.0
    };
    let others = preloads.iter().take_while(|_| !ended.is_empty());
    let kept: EntityHashSet = others.filter(is_kept).map(|(entity, ..)| entity).collect();
    ended.iter().for_each(|scene| scenes.cancel_preload(scene.clone()));
    for (entity, preload, mut progress) in &mut preloads {
        if preload.is_changed() {
            *progress = default();
        }
        if preload.is_changed() || kept.contains(&entity) {
            started.insert(entity, preload.0.clone());
            if let Err(error) = scenes.preload_scene(preload.0.clone()) {
                error!("{error}");
                progress.stage = Stage::Failed;
            }
        }
        if matches!(progress.stage, Stage::Reading | Stage::Loading) {
            let (now, before) = (scenes.preload_progress(preload.0.clone()), progress.fraction);
            // It falls only when the scene has been entered.
            let fraction = if now < before && ended.is_empty() { 1.0 } else { now.max(before) };
            let stage = if fraction == 1.0 { Stage::Done } else { Stage::Loading };
            progress.set_if_neq(LoadProgress { stage, fraction });
        }
    }
}
