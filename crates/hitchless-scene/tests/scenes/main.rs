//! Scenes, through the public API and in virtual time.

mod changes;
#[cfg(feature = "project")]
mod declared;
mod detail;
mod files;
mod game;
mod groups;
#[cfg(feature = "hecs-0_11")]
mod hecs;
mod loading_screen;
mod memory;
mod notation;
mod panics;
mod priorities;
#[cfg(feature = "project")]
mod project;
mod random;
mod reloads;
mod scale;
mod zones;
