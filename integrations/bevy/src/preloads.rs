//! Carries `Preload` components to the library, and their progress back.

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use hitchless::scene::{SceneRef, Scenes, Stage};

use crate::components::{LoadProgress, Preload};
use crate::timing::Timing;

pub(crate) fn follow(
    mut preloads: Query<(Entity, Ref<Preload>, &mut LoadProgress)>,
    mut gone: RemovedComponents<Preload>,
    timing: Res<Timing>,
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
    let mut has_time = true;
    for (entity, preload, mut progress) in &mut preloads {
        if preload.is_changed() {
            *progress = default();
        }
        let is_new = !started.contains_key(&entity);
        if is_new && !has_time {
            continue;
        } else if is_new || kept.contains(&entity) {
            started.insert(entity, preload.0.clone());
            if let Err(error) = scenes.preload_scene(preload.0.clone()) {
                error!("{error}");
                progress.stage = Stage::Failed;
            }
            has_time = timing.has_time_to_start(default());
        }
        if matches!(progress.stage, Stage::Reading | Stage::Loading) {
            if let Some(error) = scenes.preload_error(preload.0.clone()) {
                error!("{error}");
                progress.stage = Stage::Failed;
                continue;
            }
            let (now, before) = (scenes.preload_progress(preload.0.clone()), progress.fraction);
            // It falls only when the scene has been entered, or has failed just now.
            let is_entered = now < before && scenes.preload_error(preload.0.clone()).is_none();
            let fraction = if is_entered && ended.is_empty() { 1.0 } else { now.max(before) };
            let stage = if fraction == 1.0 { Stage::Done } else { Stage::Loading };
            progress.set_if_neq(LoadProgress { stage, fraction });
        }
    }
}
