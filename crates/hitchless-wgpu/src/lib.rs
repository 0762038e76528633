//! Puts Hitchless's textures and buffers on a wgpu device. Games use it through the `hitchless`
//! crate. Each major version of wgpu has a feature and a module of its own.
#![allow(clippy::duplicate_mod)]

#[cfg(feature = "wgpu-29")]
pub mod wgpu_29;
#[cfg(feature = "wgpu-30")]
pub mod wgpu_30;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;
