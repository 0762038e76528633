//! The plugin in real Bevy apps: without a renderer, and beside Bevy's own loader on a real device.

mod assets;
mod budget;
mod drawing;
mod editing;
mod game;
#[path = "../../../../crates/hitchless-cli/src/content/glb.rs"]
mod glb;
mod gltf;
mod moving_over;
mod rendering;
mod scenes;
mod screen;
