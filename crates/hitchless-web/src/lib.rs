//! Web Workers and a frame loop, for a game in a browser. Games use it as `hitchless::web`; on any
//! other target it is empty.
#![cfg(target_family = "wasm")]

mod frames;
mod workers;

pub use frames::each_frame;
pub use workers::with_workers;
