//! The file formats that Hitchless reads, one feature each. Games use them through the
//! `hitchless` crate.

#[cfg(feature = "pack")]
#[doc(hidden)]
pub mod cooked;
#[cfg(all(any(feature = "fbx", feature = "obj"), not(target_family = "wasm")))]
mod fbx;
#[cfg(feature = "gltf")]
mod geometry;
#[cfg(feature = "gltf")]
mod gltf;
#[doc(hidden)]
pub mod identity;
#[cfg(feature = "gltf")]
pub mod model;
mod picture;
#[cfg(feature = "wgsl")]
mod shader;
#[cfg(feature = "sound")]
mod sound;
#[cfg(feature = "terrain")]
mod terrain;
#[doc(hidden)]
pub mod text;
#[cfg(feature = "gltf")]
mod value;

pub use picture::TextureLoader;
#[cfg(feature = "wgsl")]
pub use shader::{Shader, ShaderLoader};
#[cfg(feature = "kira-0_12")]
pub use sound::kira_0_12;
#[cfg(feature = "sound")]
pub use sound::{Music, MusicControl, MusicLoader, MusicStream, Sound, SoundLoader};
#[cfg(feature = "terrain")]
pub use terrain::{Terrain, TerrainLoader, TerrainSettings};
#[cfg(feature = "gltf")]
pub use {
    gltf::GltfLoader,
    model::{Model, ModelLoader, ModelSettings, PartLoader},
    value::Value,
};

/// The error for a file that ends too early.
fn cut_off(detail: impl std::fmt::Display) -> hitchless_core::Error {
    let cause = format!("the file is cut off: {detail}");
    hitchless_core::Error::new(hitchless_core::ErrorKind::CutOff, cause)
}

/// Whether `bytes` begin with `signature`, as far as they go. In that, `?` is any byte.
fn has_signature(bytes: &[u8], signature: &[u8]) -> bool {
    signature.iter().zip(bytes).all(|(wanted, byte)| wanted == byte || *wanted == b'?')
}
