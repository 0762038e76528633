//! One streaming zone, and its distance from the viewers.

use glam::{DMat4, DVec3, Mat4, Vec3};
use hitchless_core::Priority;
use hitchless_formats::model::extent::moved_bounds;

use super::load::Stage;
use crate::data::StreamingZone;
use crate::group::Group;

/// A zone that was added from code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ZoneId(pub(super) u64);

/// A zone or its stand-in, as it is now. See [`Scenes::zones`](crate::Scenes::zones).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ZoneInfo<'a> {
    /// A path, or a registered name.
    pub scene: &'a str,
    /// The least and the greatest corner of its box in the world.
    pub bounds: [[f32; 3]; 2],
    /// Whether it stands in for the zone that is listed before it.
    pub is_stand_in: bool,
    /// How far its load has come; `None` if it is not wanted, or waits for its turn.
    pub stage: Option<Stage>,
}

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

    /// Its way in the next `seconds`, unless its position is no number.
    pub(super) fn way(&self, seconds: f32) -> Option<Way> {
        let from = Vec3::from(self.position);
        let to = from + Vec3::from(self.velocity) * seconds;
        from.is_finite().then_some([from, if to.is_finite() { to } else { from }])
    }
}

/// From where a viewer is to where it soon will be.
pub(super) type Way = [Vec3; 2];

/// What a zone is to the one with the id beside its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pairing {
    Alone,
    /// The next is its stand-in.
    HasStandIn,
    /// It stands in for the one before.
    StandIn,
}

/// A zone or its stand-in, with its [fixed](super::places) place.
pub(super) struct Zone {
    settings: StreamingZone,
    placement: DMat4,
    bounds: [Vec3; 2],
    /// The group that it is a component in.
    owner: Option<Group>,
    pairing: Pairing,
}

impl Zone {
    /// The zone itself, and then its stand-in if it has one.
    pub(super) fn pair(
        settings: StreamingZone,
        placement: DMat4,
        owner: Option<Group>,
    ) -> impl Iterator<Item = Self> {
        let far = settings.stand_in_distance.max(settings.load_distance);
        let stand_in =
            settings.stand_in.as_ref().map(|it| StreamingZone::new(it, settings.bounds, far));
        let pairing = if stand_in.is_some() { Pairing::HasStandIn } else { Pairing::Alone };
        let both = [(Some(settings), pairing), (stand_in, Pairing::StandIn)];
        both.into_iter().filter_map(move |(settings, pairing)| {
            let mut zone =
                Self { settings: settings?, placement, bounds: [Vec3::ZERO; 2], owner, pairing };
            zone.place(placement);
            Some(zone)
        })
    }

    pub(super) fn place(&mut self, placement: DMat4) {
        // Corners that are swapped, or far enough out to overflow, still make a box.
        let [a, b] = self
            .settings
            .bounds
            .map(|corner| Vec3::from(corner).clamp(Vec3::splat(-1e18), Vec3::splat(1e18)));
        let matrix: Mat4 = placement.as_mat4();
        (self.placement, self.bounds) =
            (placement, moved_bounds([a.min(b).into(), a.max(b).into()], &matrix));
    }

    pub(super) fn info(&self, origin: DVec3, stage: Option<Stage>) -> ZoneInfo<'_> {
        let bounds = self.bounds.map(|corner| (corner.as_dvec3() - origin).as_vec3().into());
        ZoneInfo {
            scene: self.scene(),
            bounds,
            is_stand_in: self.pairing == Pairing::StandIn,
            stage,
        }
    }

    pub(super) fn pairing(&self) -> Pairing {
        self.pairing
    }

    pub(super) fn scene(&self) -> &str {
        &self.settings.scene
    }

    pub(super) fn placement(&self) -> DMat4 {
        self.placement
    }

    pub(super) fn owner(&self) -> Option<Group> {
        self.owner
    }

    /// The box outside which no viewer makes it load.
    pub(super) fn reach(&self) -> [Vec3; 2] {
        let far = self.settings.load_distance.max(0.0);
        [(self.bounds[0] - far).max(Vec3::MIN), (self.bounds[1] + far).min(Vec3::MAX)]
    }

    pub(super) fn should_load(&self, ways: &[Way]) -> bool {
        self.is_within(self.settings.load_distance, ways)
    }

    /// Whether a viewer who stands at `place` makes it load.
    pub(super) fn reaches(&self, place: Vec3) -> bool {
        self.distance_to(place) <= self.settings.load_distance
    }

    pub(super) fn should_stay(&self, ways: &[Way]) -> bool {
        self.is_within(self.settings.unload_distance.max(self.settings.load_distance), ways)
    }

    /// The distance to the nearest viewer.
    pub(super) fn distance(&self, ways: &[Way]) -> f32 {
        ways.iter().map(|way| self.distance_to(way[0])).fold(f32::MAX, f32::min)
    }

    /// Normal with a viewer inside, and falling toward low with the distance.
    pub(super) fn priority(&self, ways: &[Way]) -> Priority {
        let distance = self.distance(ways);
        let share = distance / (distance + self.settings.load_distance).max(f32::MIN_POSITIVE);
        Priority((-900.0 * share) as i16)
    }

    fn is_within(&self, reach: f32, ways: &[Way]) -> bool {
        ways.iter()
            .any(|&way| self.distance_to(way[0]) <= reach || self.distance_along(way) <= reach)
    }

    fn distance_to(&self, point: Vec3) -> f32 {
        point.distance(point.max(self.bounds[0]).min(self.bounds[1]))
    }

    /// The least distance to any point of a way. It is convex along the way, so thirds find it.
    fn distance_along(&self, [from, to]: Way) -> f32 {
        let at = |share: f32| self.distance_to(from.lerp(to, share));
        let (mut near, mut far) = (0.0, 1.0);
        for _ in 0..if from == to { 0 } else { 16 } {
            let third = (far - near) / 3.0;
            if at(near + third) <= at(far - third) { far -= third } else { near += third }
        }
        at(near).min(at(far))
    }
}
