//! Works round a fault of Bevy 0.19 that the stand-ins of the pipeline warm-up would bring out.
//!
//! A mesh with morph targets gets the place of its weights only in its second frame in view, and takes
//! that up only if it changes. Until then it reads the last place, which is right by chance while no other
//! such mesh has ever been drawn beside it.

use bevy::mesh::morph::MeshMorphWeights;
use bevy::prelude::*;

/// Runs in each frame before visibility is worked out, and so finds the last frame's changes.
pub(crate) fn touch_newly_seen(
    mut meshes: Query<&mut GlobalTransform, (With<MeshMorphWeights>, Changed<ViewVisibility>)>,
) {
    meshes.iter_mut().for_each(|mut place| place.set_changed());
}
