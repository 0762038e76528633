//! What `Scenes` tells the game after each pump.

use std::sync::Arc;

use hitchless_core::Error;

use crate::group::Group;

/// Something that happened to a scene in the last pump, or in a blocking load before it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SceneEvent {
    /// A scene change has revealed its scene.
    #[non_exhaustive]
    Changed {
        /// What the load adds.
        group: Group,
        /// Its registered name, or else its path.
        scene: Arc<str>,
    },
    /// A load of any kind has failed.
    #[non_exhaustive]
    Failed {
        /// What the load adds.
        group: Group,
        /// Why.
        error: Error,
    },
    /// A load has made no progress for the [set time](crate::Scenes::set_stall_time). It goes on waiting.
    #[non_exhaustive]
    Stalled {
        /// What the load adds.
        group: Group,
        /// The paths of up to ten assets.
        waiting_for: Vec<String>,
    },
    /// The last entity of a group has been taken down.
    #[non_exhaustive]
    Unloaded {
        /// Which.
        group: Group,
    },
}
