//! Runs a folder's scenes: a small renderer, a UI, sound and scripts.
//!
//! It loads through the public API of Hitchless, so it is also the worked example of an integration.
//! Start with `player.rs`, which holds the frame, and `stage.rs`, which is the scene host.
//! The crate itself serves the `hitchless` program and the web demo, and is no part of the API.
#![doc(hidden)]
// What only scripts and tours use.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod audio;
#[cfg(target_family = "wasm")]
mod browser;
mod components;
#[cfg(not(target_family = "wasm"))]
mod desktop;
mod gpu;
mod input;
mod launch;
mod overlay;
mod player;
mod render;
mod script_file;
#[cfg(not(target_family = "wasm"))]
mod scripts;
mod stage;
mod ui;
mod zone_map;

#[cfg(target_family = "wasm")]
pub use browser::Canvas;
pub use components::{components, load_file_of};
#[cfg(not(target_family = "wasm"))]
pub use desktop::{Mark, Report, Run, Tour};
pub use gpu::Gpu;
pub use input::Input;
pub use launch::no_start_scene;
pub use overlay::FrameTime;
pub use player::{Options, Player, add_loaders, add_plain_loaders};
pub use script_file::Script;
pub use zone_map::ZoneState;
