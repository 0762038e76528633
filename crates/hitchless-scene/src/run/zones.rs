//! World streaming: loads the zones near the viewers, and unloads those that are left behind.

use std::collections::BTreeSet;
use std::ops::Range;

use glam::Mat4;
use hitchless_core::Priority;

use super::load::{LoadOptions, SceneLoad, Stage};
use super::state::{Role, Scenes};
use super::zone_table::{Viewer, Zone, ZoneId};
use crate::data::StreamingZone;
use crate::group::EntityId;

/// More zones wait their turn, so that a nearer one never queues behind many.
const LOADS_AT_ONCE: usize = 8;

impl Scenes {
    /// Adds a zone whose bounds are in the world. It stays through scene changes, until it is removed.
    pub fn add_zone(&mut self, zone: StreamingZone) -> ZoneId {
        self.zones.insert(zone, Mat4::IDENTITY, None)
    }

    /// Removes a zone, and unloads its scene.
    pub fn remove_zone(&mut self, zone: ZoneId) {
        if let Some(removed) = self.zones.all.remove(&zone.0) {
            self.zones.grid.remove(zone.0, removed.reach());
        }
        self.leave_zone(zone.0);
    }

    /// The zone of an entity's `StreamingZone` component.
    pub fn zone_of(&self, entity: EntityId) -> Option<ZoneId> {
        self.zones.of_entities.get(&entity).copied().map(ZoneId)
    }

    /// The load of a zone that a viewer is near.
    pub fn zone_load(&self, zone: ZoneId) -> Option<&SceneLoad> {
        self.zones.entered.get(&zone.0)
    }

    /// Sets the places that the world is streamed around. Call it whenever they move.
    pub fn set_viewers(&mut self, viewers: &[Viewer]) {
        viewers.clone_into(&mut self.zones.viewers);
    }

    /// Sets how far along each viewer's motion zones are loaded in advance. Default: 1 s.
    pub fn set_look_ahead(&mut self, time: std::time::Duration) {
        self.zones.look_ahead = time.as_secs_f32();
    }

    pub(super) fn remove_zones_of(&mut self, entities: Range<EntityId>) {
        let zones: Vec<_> = self.zones.of_entities.extract_if(entities, |_, _| true).collect();
        zones.into_iter().for_each(|(_, id)| self.remove_zone(ZoneId(id)));
    }

    fn leave_zone(&mut self, id: u64) {
        if let Some(load) = self.zones.entered.remove(&id) {
            self.unload(load.group);
        }
    }

    pub(super) fn tend_zones(&mut self) {
        let (zones, ways) = (&self.zones, self.zones.ways());
        let within = |id: &u64, reach: fn(&StreamingZone) -> f32| {
            let zone = zones
                .all
                .get(id)
                .filter(|zone| zone.owner.is_none_or(|owner| self.shown.contains_key(&owner)));
            zone.filter(|zone| {
                let reach = reach(&zone.settings);
                ways.iter()
                    .any(|&way| zone.distance(way[0]) <= reach || zone.distance_along(way) <= reach)
            })
        };
        // One that failed is not tried again until it has been left. One that a scene change took
        // away is.
        let is_there = |load: &SceneLoad| {
            load.stage() == Stage::Failed || !load.is_done() || self.shown.contains_key(&load.group)
        };
        let stays = |id, load| {
            within(id, |z| z.unload_distance.max(z.load_distance)).is_some() && is_there(load)
        };
        let left: Vec<u64> =
            zones.entered.iter().filter(|(id, load)| !stays(id, load)).map(|(id, _)| *id).collect();

        let near: BTreeSet<u64> = ways
            .iter()
            .flat_map(|&way| zones.grid.along(way))
            .filter(|id| !zones.entered.contains_key(id))
            .collect();
        let distance = |zone: &Zone| {
            zones.viewers.iter().map(|v| zone.distance(v.position.into())).fold(f32::MAX, f32::min)
        };
        let mut wanted: Vec<_> = near
            .iter()
            .filter_map(|id| within(id, |z| z.load_distance).map(|zone| (distance(zone), *id)))
            .collect();
        wanted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let wanted: Vec<_> = wanted.into_iter().take(LOADS_AT_ONCE).collect();

        left.into_iter().for_each(|id| self.leave_zone(id));
        let loading = self.zones.entered.values().filter(|load| !load.is_done()).count();
        for (distance, id) in wanted.into_iter().take(LOADS_AT_ONCE.saturating_sub(loading)) {
            let zone = &self.zones.all[&id];
            // From normal priority down toward low, so that nearer zones go first.
            let share = distance / (distance + zone.settings.load_distance).max(f32::MIN_POSITIVE);
            let options = LoadOptions::default().with_priority(Priority((-900.0 * share) as i16));
            let lasts = zone
                .owner
                .is_none_or(|owner| self.shown.get(&owner).is_some_and(|built| built.persistent));
            let owner = zone.owner;
            let load = self.start(
                &zone.settings.scene.as_str().into(),
                Role::Additive,
                options.with_persistent(lasts),
                zone.placement,
            );
            owner.into_iter().for_each(|owner| self.note_added_by(load.group, owner));
            self.zones.entered.insert(id, load);
        }
    }
}
