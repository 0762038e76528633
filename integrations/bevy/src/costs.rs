//! What Bevy pays later in the frame for each thing that the plugin does.

use std::time::Duration;

use bevy::prelude::*;

/// What Bevy's own systems spend later in the frame on each thing that the plugin adds or removes.
/// It counts against the budget. The defaults suit an optimised build on a desktop; raise them if
/// the game's own systems react to new entities.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaterCosts {
    /// For a new, dormant entity.
    pub spawn: Duration,
    /// For revealing or hiding one.
    pub toggle: Duration,
    /// For despawning one.
    pub despawn: Duration,
    /// For a new material, mesh, image, skin or animation.
    pub asset: Duration,
    /// For each MiB of a new mesh, which Bevy copies and uploads whole.
    pub mesh_mib: Duration,
}

impl Default for LaterCosts {
    fn default() -> Self {
        Self {
            spawn: Duration::from_nanos(1500),
            toggle: Duration::from_nanos(500),
            despawn: Duration::from_nanos(1000),
            asset: Duration::from_micros(30),
            mesh_mib: Duration::from_micros(1500),
        }
    }
}
