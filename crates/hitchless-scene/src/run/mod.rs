//! Scenes on the engine thread: loads, groups, the loading screen and zones.

mod advance;
mod build;
pub(crate) mod component;
mod cover;
mod grid;
pub(crate) mod host;
pub(crate) mod load;
mod registry;
pub(crate) mod scene_ref;
mod scenes;
mod slices;
pub(crate) mod state;
pub(crate) mod zone_table;
mod zones;
