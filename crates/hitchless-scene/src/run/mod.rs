//! Scenes on the engine thread: loads, groups, the loading screen and zones.

mod advance;
mod build;
pub(crate) mod component;
mod cover;
mod grid;
pub(crate) mod load;
pub(crate) mod registry;
pub(crate) mod scenes;
mod slices;
pub(crate) mod zones;
