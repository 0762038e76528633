//! The plugin in real Bevy apps: without a renderer, and beside Bevy's own loader on a real device.

mod game;
#[path = "../../../../crates/hitchless-cli/src/content/glb.rs"]
mod glb;
mod rendering;
mod scenes;
