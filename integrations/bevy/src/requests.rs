//! Carries each `StreamedScene` to the library, and its answers back.

use std::collections::VecDeque;
use std::time::Duration;

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::relationship::RelationshipTarget;
use bevy::prelude::*;
use bevy::transform::helper::TransformHelper;
use hitchless::scene::{self, Group, Scene, SceneLoad, Scenes, Stage};
use hitchless::{EventKind, Priority, Streamer};

use crate::components::{
    HoldActivation, LoadPriority, LoadProgress, Role, SceneFailed, SceneGroup, SceneLoaded,
    SceneReady, SceneUnloaded, StreamedScene,
};
use crate::costs::Chore;
use crate::host::Host;
use crate::resource::Hitchless;
use crate::timing::Timing;

/// On an entity whose load has not ended.
#[derive(Component)]
pub(crate) struct UnderWay {
    load: SceneLoad,
    /// After a hot reload. The scene that is there stays if this fails.
    is_rebuild: bool,
}

/// With hot reload, on an entity whose load has failed. It is loaded again when its files are saved.
#[derive(Component)]
pub(crate) struct Broken(hitchless::Handle<Scene>);

#[derive(Resource, Default)]
pub(crate) struct Requests {
    /// The entities whose `StreamedScene` has come, changed or gone since it was last followed, each once.
    queue: VecDeque<Entity>,
    queued: EntityHashSet,
    groups: EntityHashMap<Vec<Group>>,
}

impl Requests {
    fn enqueue(&mut self, entity: Entity, is_urgent: bool) {
        match self.queued.insert(entity) {
            true if is_urgent => self.queue.push_front(entity),
            true => self.queue.push_back(entity),
            false => {}
        }
    }

    fn adopt(&mut self, entity: Entity, group: Group, host: &mut Host) {
        self.groups.entry(entity).or_default().push(group);
        host.owners.insert(group, entity);
    }

    /// Takes out the entity's scenes. With `keeps_running`, the running scene goes on until the change that
    /// takes its place has been revealed.
    fn release(
        &mut self,
        entity: Entity,
        keeps_running: bool,
        scenes: &mut Scenes,
        host: &mut Host,
    ) {
        let Some(own) = self.groups.get_mut(&entity) else { return };
        let running = scenes.current_scene().map(|(group, _)| group).filter(|_| keeps_running);
        own.iter().for_each(|group| _ = host.owners.remove(group));
        for group in own.extract_if(.., |group| Some(*group) != running) {
            host.abandon(group);
            scenes.unload(group);
        }
        if own.is_empty() {
            self.groups.remove(&entity);
        }
    }

    pub(crate) fn note_unloaded(world: &mut World, group: Group) {
        let Some(entity) = world.non_send_mut::<Host>().owners.remove(&group) else { return };
        let mut requests = world.resource_mut::<Self>();
        let own = requests.groups.entry(entity).or_default();
        own.retain(|other| *other != group);
        let others = own.clone();
        let is_rebuilt = others.iter().any(|&it| world.non_send::<Scenes>().scene_of(it).is_some());
        if !is_rebuilt && world.get::<LoadProgress>(entity).is_some_and(|it| it.fraction == 1.0) {
            world.trigger(SceneUnloaded { entity });
        }
    }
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

pub(crate) fn queue_changes(
    mut asked: Query<(Entity, &mut LoadProgress, Option<&LoadPriority>), Changed<StreamedScene>>,
    mut gone: RemovedComponents<StreamedScene>,
    followed: Query<(), Or<(With<UnderWay>, With<Broken>)>>,
    mut requests: ResMut<Requests>,
    mut commands: Commands,
) {
    let mut enqueue = |entity, is_urgent| {
        requests.enqueue(entity, is_urgent);
        if followed.contains(entity) {
            commands.entity(entity).try_remove::<(UnderWay, Broken)>();
        }
    };
    gone.read().for_each(|entity| enqueue(entity, false));
    for (entity, mut progress, priority) in &mut asked {
        *progress = default();
        enqueue(entity, priority.is_some_and(|it| it.0 > Priority::NORMAL));
    }
}

/// Starts and releases as many loads as fit. Scenes and labelled parts take turns.
pub(crate) fn start_loads(
    asked: Query<(&StreamedScene, Option<&LoadPriority>, Has<HoldActivation>)>,
    places: TransformHelper,
    (mut scenes, mut host): (NonSendMut<Scenes>, NonSendMut<Host>),
    (timing, hitchless): (Res<Timing>, Res<Hitchless>),
    mut requests: ResMut<Requests>,
    mut commands: Commands,
) {
    let mut later = Duration::ZERO;
    loop {
        let (has_started_a_part, next) =
            (hitchless.labels.start_next(&scenes, &mut host), requests.queue.pop_front());
        if let Some(entity) = next {
            requests.queued.remove(&entity);
            let asked = asked.get(entity).ok();
            let changes = asked.is_some_and(|(new, ..)| !matches!(new.role, Role::Additive));
            requests.release(entity, changes, &mut scenes, &mut host);
            if let Some((asked, priority, held)) = asked {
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
                let load = start(&mut scenes, asked.scene.clone(), options);
                requests.adopt(entity, load.group(), &mut host);
                commands.entity(entity).insert(UnderWay { load, is_rebuild: false });
                // For the entity at the top of its group.
                later = later.saturating_add(host.costs.count(Chore::Spawn, 1.0));
            }
        }
        if (next.is_none() && !has_started_a_part) || !timing.has_time_to_start(later) {
            return host.assets.charge(later);
        }
    }
}

pub(crate) fn steer_loads(
    loads: Query<(&UnderWay, Option<Ref<LoadPriority>>, Has<HoldActivation>)>,
    mut scenes: NonSendMut<Scenes>,
) {
    for (UnderWay { load, is_rebuild }, priority, held) in &loads {
        load.set_allow_activation(!held || *is_rebuild);
        if let Some(priority) = priority.filter(Ref::is_changed) {
            scenes.set_priority(load.group(), priority.0);
        }
    }
}

pub(crate) fn report_loads(
    mut loads: Query<(Entity, &UnderWay, &StreamedScene, &mut LoadProgress)>,
    scenes: NonSend<Scenes>,
    server: Res<AssetServer>,
    mut commands: Commands,
) {
    for (entity, UnderWay { load, is_rebuild }, asked, mut progress) in &mut loads {
        let (before, stage) = (progress.stage, load.stage());
        if !is_rebuild || stage == Stage::Done {
            progress.set_if_neq(LoadProgress { stage, fraction: load.progress() });
        }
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
            None => commands.trigger(SceneLoaded { entity, problems }),
            Some(_) if *is_rebuild => {}
            Some(error) => {
                let is_watched = stage == Stage::Failed && server.watching_for_changes();
                if let Some(Ok(scene)) = is_watched.then(|| scenes.request(asked.scene.clone())) {
                    commands.entity(entity).try_insert(Broken(scene));
                }
                commands.trigger(SceneFailed { entity, error });
            }
        }
    }
}

/// Builds the scenes anew whose files have been saved.
pub(crate) fn follow_edits(
    broken: Query<(Entity, &Broken)>,
    (streamer, mut scenes, mut host): (NonSend<Streamer>, NonSendMut<Scenes>, NonSendMut<Host>),
    mut requests: ResMut<Requests>,
    mut commands: Commands,
) {
    for (old, load) in scenes.rebuild_edited(streamer.events()) {
        if let Some(&entity) = host.owners.get(&old) {
            requests.adopt(entity, load.group(), &mut host);
            commands.entity(entity).try_insert(UnderWay { load, is_rebuild: true });
        }
    }
    for event in streamer.events() {
        match event.kind {
            EventKind::ReloadFailed => event.error.iter().for_each(|error| error!("{error}")),
            EventKind::Reloaded | EventKind::Changed => {
                let is_mended =
                    |(_, it): &(Entity, &Broken)| it.0.id() == event.id && it.0.is_ready();
                for (entity, _) in broken.iter().filter(is_mended) {
                    requests.enqueue(entity, false);
                    commands.entity(entity).try_remove::<Broken>();
                }
            }
            _ => {}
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
