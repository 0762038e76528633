//! Scenes, through the public API and in virtual time.

mod changes;
mod covers;
mod files;
mod game;
mod groups;
#[cfg(feature = "hecs-0_11")]
mod hecs;
#[cfg(feature = "project")]
mod project;
mod random;
mod zones;
