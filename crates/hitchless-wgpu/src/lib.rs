//! Puts Hitchless's textures and buffers on a wgpu device. Games use it through the `hitchless`
//! crate. Each major version of wgpu has a feature and a module of its own.

#[cfg(feature = "wgpu-29")]
pub mod wgpu_29;
