//! Tells the library where zones, viewers and the origin are, and moves the scenes that follow them.

use std::collections::HashMap;

use bevy::ecs::entity::EntityHashMap;
use bevy::math::DVec3;
use bevy::prelude::*;
use bevy::transform::helper::TransformHelper;
use hitchless::scene::{Scenes, Viewer, ZoneId};

use crate::components::{Followed, MoveOrigin, SceneEntity, StreamingViewer, Zone};
use crate::host::Host;
use crate::paths;
use crate::requests::place_of;

pub(crate) fn follow_origin(
    mut moves: MessageReader<MoveOrigin>,
    (mut scenes, mut host): (NonSendMut<Scenes>, NonSendMut<Host>),
) {
    for MoveOrigin(offset) in moves.read() {
        scenes.move_origin(&mut *host, offset.to_array());
    }
}

pub(crate) fn follow_zones(
    new: Query<(Entity, &Zone), Changed<Zone>>,
    moved: Query<Entity, (With<Zone>, Changed<GlobalTransform>)>,
    mut gone: RemovedComponents<Zone>,
    places: TransformHelper,
    (mut scenes, mut host): (NonSendMut<Scenes>, NonSendMut<Host>),
    mut added: Local<EntityHashMap<ZoneId>>,
) {
    let ended = gone.read().chain(new.iter().map(|(entity, _)| entity));
    ended.filter_map(|entity| added.remove(&entity)).for_each(|zone| scenes.remove_zone(zone));
    for (entity, zone) in &new {
        let mut zone = zone.0.clone();
        for path in std::iter::once(&mut zone.scene).chain(&mut zone.stand_in) {
            *path = paths::in_source(path);
        }
        added.insert(entity, scenes.add_zone_at(zone, place_of(entity, &places)));
    }
    for (entity, &zone) in moved.iter().filter_map(|it| Some((it, added.get(&it)?))) {
        scenes.move_zone(&mut *host, zone, place_of(entity, &places));
    }
}

/// For the zones that scene files have put on their entities, and for the detail of what those draw.
pub(crate) fn follow_entities(
    moved: Query<(Entity, &SceneEntity), (With<Followed>, Changed<GlobalTransform>)>,
    places: TransformHelper,
    (mut scenes, mut host): (NonSendMut<Scenes>, NonSendMut<Host>),
) {
    for (entity, &SceneEntity(id)) in &moved {
        if let Ok(place) = places.compute_global_transform(entity) {
            scenes.move_entity(&mut *host, id, place.to_matrix().to_cols_array_2d());
        }
    }
}

pub(crate) fn move_groups(mut host: NonSendMut<Host>, mut roots: Query<&mut Transform>) {
    for (root, placement) in host.moved_roots.drain(..) {
        if let Ok(mut transform) = roots.get_mut(root) {
            *transform = Transform::from_matrix(placement);
        }
    }
}

pub(crate) fn follow_viewers(
    viewers: Query<Entity, With<StreamingViewer>>,
    places: TransformHelper,
    time: Res<Time>,
    mut scenes: NonSendMut<Scenes>,
    mut before: Local<HashMap<Entity, DVec3>>,
) {
    // A game with no viewer of this kind may set its own.
    if viewers.is_empty() && before.is_empty() {
        return;
    }
    // From the first origin, so that a move of the origin is no motion.
    let origin = DVec3::from(scenes.origin());
    let place = |it| {
        Some((it, origin + places.compute_global_transform(it).ok()?.translation().as_dvec3()))
    };
    let now: HashMap<_, _> = viewers.iter().filter_map(place).collect();
    let viewer = |(entity, &position): (&Entity, &DVec3)| {
        let moved = before.get(entity).map_or(Vec3::ZERO, |&from| (position - from).as_vec3());
        let velocity = Some(moved / time.delta_secs()).filter(|it| it.is_finite());
        Viewer::new((position - origin).as_vec3().into())
            .with_velocity(velocity.unwrap_or_default().into())
    };
    scenes.set_viewers(&now.iter().map(viewer).collect::<Vec<_>>());
    *before = now;
}
