//! The zones of a world, and where its viewers are.

use std::collections::BTreeMap;

use glam::{Mat4, Vec3};

use super::grid::Grid;
use super::load::SceneLoad;
use crate::data::StreamingZone;
use crate::group::{EntityId, Group};

/// A zone that was added from code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ZoneId(pub(super) u64);

/// A place that the world is streamed around, such as a camera or a player.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Viewer {
    /// Where it is.
    pub position: [f32; 3],
    /// How it moves, in metres a second.
    pub velocity: [f32; 3],
}

impl Viewer {
    /// One that stands still at `position`.
    pub fn new(position: [f32; 3]) -> Self {
        Self { position, velocity: [0.0; 3] }
    }

    /// Sets how it moves.
    #[must_use]
    pub fn with_velocity(self, velocity: [f32; 3]) -> Self {
        Self { velocity, ..self }
    }
}

pub(super) struct Zone {
    pub(super) settings: StreamingZone,
    pub(super) placement: Mat4,
    /// In the world.
    pub(super) bounds: [Vec3; 2],
    /// The group that it is a component in.
    pub(super) owner: Option<Group>,
}

impl Zone {
    pub(super) fn distance(&self, point: Vec3) -> f32 {
        point.distance(point.max(self.bounds[0]).min(self.bounds[1]))
    }

    /// The least distance to any point of a way. It is convex along the way, so thirds find it.
    pub(super) fn distance_along(&self, [from, to]: [Vec3; 2]) -> f32 {
        let at = |share: f32| self.distance(from.lerp(to, share));
        let (mut near, mut far) = (0.0, 1.0);
        for _ in 0..if from == to { 0 } else { 16 } {
            let third = (far - near) / 3.0;
            if at(near + third) <= at(far - third) { far -= third } else { near += third }
        }
        at(near).min(at(far))
    }

    pub(super) fn reach(&self) -> [Vec3; 2] {
        let far = self.settings.load_distance.max(0.0);
        [(self.bounds[0] - far).max(Vec3::MIN), (self.bounds[1] + far).min(Vec3::MAX)]
    }
}

pub(super) struct Zones {
    pub(super) all: BTreeMap<u64, Zone>,
    pub(super) of_entities: BTreeMap<EntityId, u64>,
    pub(super) grid: Grid,
    /// Those that are loading, loaded or have failed.
    pub(super) entered: BTreeMap<u64, SceneLoad>,
    pub(super) viewers: Vec<Viewer>,
    pub(super) look_ahead: f32,
    last_id: u64,
}

impl Default for Zones {
    fn default() -> Self {
        let (all, of_entities, grid, entered, viewers) = Default::default();
        Self { all, of_entities, grid, entered, viewers, look_ahead: 1.0, last_id: 0 }
    }
}

impl Zones {
    pub(super) fn is_in_use(&self) -> bool {
        !self.entered.is_empty() || !(self.viewers.is_empty() || self.all.is_empty())
    }

    pub(super) fn insert(
        &mut self,
        settings: StreamingZone,
        placement: Mat4,
        entity: Option<EntityId>,
    ) -> ZoneId {
        let corner =
            |pick: usize| Vec3::from([0, 1, 2].map(|axis| settings.bounds[pick >> axis & 1][axis]));
        let corners = (0..8).map(|pick| placement.transform_point3(corner(pick)));
        let bounds =
            corners.fold([Vec3::MAX, Vec3::MIN], |[min, max], at| [min.min(at), max.max(at)]);
        let zone = Zone { settings, placement, bounds, owner: entity.map(|entity| entity.group) };
        self.last_id += 1;
        self.grid.insert(self.last_id, zone.reach());
        self.all.insert(self.last_id, zone);
        self.of_entities.extend(entity.map(|entity| (entity, self.last_id)));
        ZoneId(self.last_id)
    }

    /// From where each viewer is to where it soon will be.
    pub(super) fn ways(&self) -> Vec<[Vec3; 2]> {
        let way = |viewer: &Viewer| {
            let from = Vec3::from(viewer.position);
            let to = from + Vec3::from(viewer.velocity) * self.look_ahead;
            from.is_finite().then_some([from, if to.is_finite() { to } else { from }])
        };
        self.viewers.iter().filter_map(way).collect()
    }
}
