//! Runs a folder's scenes: a small renderer, a UI, sound and scripts.
//!
//! It uses only the public API of Hitchless, so it is also the worked example of an integration.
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
mod overlay;
mod player;
mod render;
#[cfg(not(target_family = "wasm"))]
mod scripts;
mod stage;
mod ui;
#[cfg(not(target_family = "wasm"))]
mod watchdog;

#[cfg(target_family = "wasm")]
pub use browser::Canvas;
#[cfg(not(target_family = "wasm"))]
pub use desktop::{Mark, Report, Run, Tour};
pub use gpu::Gpu;
pub use input::Input;
pub use overlay::FrameTime;
pub use player::{Options, Player, add_loaders};
