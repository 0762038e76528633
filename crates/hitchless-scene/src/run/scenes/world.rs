//! What the game calls about zones, viewers and the origin.

use std::time::Duration;

use glam::{DMat4, DVec3};
use hitchless_formats::model::Transform;

use super::Scenes;
use crate::data::StreamingZone;
use crate::group::{EntityId, Group};
use crate::run::arrival::ZoneProgress;
use crate::run::host::SceneHost;
use crate::run::load::SceneLoad;
use crate::run::zone::{Viewer, ZoneId, ZoneInfo};

/// World streaming.
impl Scenes {
    /// Adds a zone whose bounds are in the world. It stays through scene changes, until it is removed.
    pub fn add_zone(&mut self, zone: StreamingZone) -> ZoneId {
        self.add_zone_at(zone, Transform::default())
    }

    /// Like [`add_zone`](Self::add_zone), with its bounds and its scene placed at a transform.
    pub fn add_zone_at(&mut self, zone: StreamingZone, transform: Transform) -> ZoneId {
        self.zones.insert(zone, self.places.fixed(transform.matrix()), None)
    }

    /// Removes a zone, and unloads its scene.
    pub fn remove_zone(&mut self, zone: ZoneId) {
        for group in self.zones.remove(zone) {
            self.unload(group);
        }
    }

    /// Moves a zone, and has the host [move](SceneHost::place) what it has loaded.
    pub fn move_zone(&mut self, host: &mut impl SceneHost, zone: ZoneId, transform: Transform) {
        self.place_zone(host, zone, self.places.fixed(transform.matrix()));
    }

    /// Says where in the world an entity is now, as the columns of a matrix. Its zone follows it, and so
    /// does the detail of what it draws. Call it for the descendants too.
    pub fn move_entity(
        &mut self,
        host: &mut impl SceneHost,
        entity: EntityId,
        world: [[f32; 4]; 4],
    ) {
        let places = &self.places;
        let in_group = || (places.of(entity.group).inverse() * places.fixed(world)).as_mat4();
        self.views.move_entity(entity, in_group);
        if let Some(zone) = self.zones.move_entity(entity, in_group) {
            self.place_zone(host, zone, self.places.fixed(world));
        }
    }

    fn place_zone(&mut self, host: &mut impl SceneHost, zone: ZoneId, placement: DMat4) {
        let mut open = vec![(zone, placement)];
        while let Some((zone, placement)) = open.pop() {
            for group in self.zones.place(zone, placement) {
                // A load that has failed has no place.
                if self.groups.has(group) || self.loads.get(group).is_some() {
                    self.places.set(group, placement);
                    self.tell_place(host, group);
                    self.views.note_group_moved();
                    let inner = self.zones.in_group(group);
                    open.extend(
                        inner.map(|(zone, in_group)| (zone, placement * in_group.as_dmat4())),
                    );
                }
            }
        }
    }

    fn tell_place(&self, host: &mut impl SceneHost, group: Group) {
        if self.groups.has(group) {
            host.place(group, self.places.for_host(group).to_cols_array_2d());
        }
    }

    /// Moves the world's origin to what is now the position `offset`, so that all near it is precise.
    ///
    /// The host is told the new [placement](SceneHost::place) of every group but the loading screen at once.
    /// From then on, all positions that the game gives and gets are relative to the new origin.
    pub fn move_origin(&mut self, host: &mut impl SceneHost, offset: [f64; 3]) {
        if DVec3::from(offset).is_finite() {
            self.places.move_origin(offset.into());
            let screen = self.loading_screen.group();
            if let Some(screen) = screen {
                self.places.shift(screen, offset.into());
            }
            for group in self.places.groups().filter(|&group| Some(group) != screen) {
                self.tell_place(host, group);
            }
        }
    }

    /// The sum of all [moves of the origin](Self::move_origin).
    pub fn origin(&self) -> [f64; 3] {
        self.places.origin().into()
    }

    /// The zone of an entity's `StreamingZone` component.
    pub fn zone_of(&self, entity: EntityId) -> Option<ZoneId> {
        self.zones.of_entity(entity)
    }

    /// Every zone and stand-in, as for a debug view.
    pub fn zones(&self) -> impl Iterator<Item = ZoneInfo<'_>> {
        self.zones.list(self.places.origin())
    }

    /// The load of a zone that a viewer is near.
    pub fn zone_load(&self, zone: ZoneId) -> Option<&SceneLoad> {
        self.zones.load_of(zone)
    }

    /// How far the zones around `position` have come, as for the end of a teleport. They load only if
    /// a viewer is near. This looks at every zone near that place.
    pub fn zone_progress(&self, position: [f32; 3]) -> ZoneProgress {
        self.zones.progress_at(self.places.fixed_point(position), &self.groups)
    }

    /// Sets the places that the world is streamed around. Call it whenever they move.
    pub fn set_viewers(&mut self, viewers: &[Viewer]) {
        let fixed = |viewer: &Viewer| self.places.fixed_point(viewer.position);
        if !self.has_cameras {
            self.views.set_eyes(viewers.iter().map(fixed));
        }
        self.zones.set_viewers(
            viewers.iter().map(|it| Viewer::new(fixed(it).into()).with_velocity(it.velocity)),
        );
    }

    /// Has detail follow these positions from now on, and only zones the viewers. Call it whenever they move.
    pub fn set_cameras(&mut self, positions: &[[f32; 3]]) {
        self.has_cameras = true;
        self.views.set_eyes(positions.iter().map(|&it| self.places.fixed_point(it)));
    }

    /// Sets the height of the viewers' screen in pixels, and their vertical field of view in radians. In a
    /// game that [streams](hitchless_core::Assets::start_streaming), these and the distances decide how much detail is
    /// wanted. With no viewers, all is wanted whole. Default: 1080 pixels and 60 degrees.
    pub fn set_screen(&mut self, height: f32, field_of_view: f32) {
        self.views.set_focal_pixels(height / 2.0 / (field_of_view / 2.0).tan());
    }

    /// Whether what is built has the detail that the viewers need where they are now, or the most that
    /// fits the GPU budget.
    pub fn is_sharp(&self) -> bool {
        self.views.is_sharp()
    }

    /// Sets how far along each viewer's motion zones are loaded in advance. Default: 1 s.
    pub fn set_look_ahead(&mut self, time: Duration) {
        self.zones.set_look_ahead(time);
    }
}
