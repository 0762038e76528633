//! Where each group is, and where the game's origin is.
//!
//! A *fixed* position is relative to the origin that the game began with. Placements are kept so, in double
//! precision. Moving the origin thus changes none of them, and what is near it is exact.

use std::collections::BTreeMap;

use glam::{DMat4, DVec3, Mat4, Vec3};

use crate::group::Group;

#[derive(Default)]
pub(super) struct Places {
    origin: DVec3,
    /// From when a load starts until it has ended badly with nothing built, or its group has been taken down.
    /// Each with where the origin was when its load started.
    of_groups: BTreeMap<Group, (DMat4, DVec3)>,
}

impl Places {
    pub(super) fn origin(&self) -> DVec3 {
        self.origin
    }

    pub(super) fn move_origin(&mut self, offset: DVec3) {
        self.origin += offset;
    }

    /// Of a placement that the game has given.
    pub(super) fn fixed(&self, placement: [[f32; 4]; 4]) -> DMat4 {
        DMat4::from_translation(self.origin) * Mat4::from_cols_array_2d(&placement).as_dmat4()
    }

    /// Good for distances, which need less precision than what is drawn.
    pub(super) fn fixed_point(&self, point: [f32; 3]) -> Vec3 {
        (self.origin + Vec3::from(point).as_dvec3()).as_vec3()
    }

    pub(super) fn set(&mut self, group: Group, placement: DMat4) {
        self.of_groups.entry(group).or_insert((placement, self.origin)).0 = placement;
    }

    pub(super) fn shift(&mut self, group: Group, offset: DVec3) {
        if let Some((placement, _)) = self.of_groups.get_mut(&group) {
            placement.w_axis += offset.extend(0.0);
        }
    }

    /// The origin for which a group's scene was laid out, as a placement.
    pub(super) fn first_origin_of(&self, group: Option<Group>) -> DMat4 {
        let origin = group.and_then(|group| self.of_groups.get(&group)).map(|(_, origin)| *origin);
        DMat4::from_translation(origin.unwrap_or_default())
    }

    pub(super) fn remove(&mut self, group: Group) {
        self.of_groups.remove(&group);
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = Group> {
        self.of_groups.keys().copied()
    }

    /// The fixed placement of a group.
    pub(super) fn of(&self, group: Group) -> DMat4 {
        self.of_groups.get(&group).map_or(DMat4::IDENTITY, |(placement, _)| *placement)
    }

    /// The placement of a group, as the game sees it now.
    pub(super) fn for_host(&self, group: Group) -> Mat4 {
        (DMat4::from_translation(-self.origin) * self.of(group)).as_mat4()
    }
}
