//! Scenes on the engine thread.
//!
//! [`Scenes`](scenes::Scenes) is made of parts, each of which owns its state: the registry, the
//! loads, the groups, their places, the loading screen, the views that decide about detail, and the
//! zones and scene loaders that start loads by themselves.
//! A part may read another, but only `Scenes` and an active load change more than one.
//!
//! No step's cost grows with the size of a scene, or with the number of groups, loads or zones. A walk
//! over any of those keeps its place, and goes on in the next step.

mod active;
pub(crate) mod arrival;
pub(crate) mod event;
mod grid;
mod groups;
mod guard;
pub(crate) mod host;
mod kept;
mod lineage;
pub(crate) mod load;
mod loading_screen;
mod loads;
pub(crate) mod options;
mod placeholder;
mod places;
mod registry;
mod releases;
pub(crate) mod scene_loaders;
pub(crate) mod scene_ref;
pub(crate) mod scenes;
mod slices;
mod stall;
mod views;
mod waiters;
mod walk;
pub(crate) mod zone;
mod zones;

/// How many assets or zones a walk looks at before the budget is asked again.
const LOOKS_AT_ONCE: usize = 16;
