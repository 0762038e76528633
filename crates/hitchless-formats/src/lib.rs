//! The file formats that Hitchless reads, one feature each. Games use them through the
//! `hitchless` crate.

#[cfg(feature = "gltf")]
mod geometry;
#[cfg(feature = "gltf")]
mod gltf;
#[cfg(feature = "gltf")]
pub mod model;
mod picture;
#[cfg(feature = "gltf")]
#[doc(hidden)]
pub mod text;
#[cfg(feature = "gltf")]
mod value;

pub use picture::TextureLoader;
#[cfg(feature = "gltf")]
pub use {
    gltf::{GltfLoader, PartLoader},
    model::{Model, ModelSettings},
    value::Value,
};

/// The error for a file that ends too early.
#[cfg(any(feature = "gltf", feature = "jpeg", feature = "png"))]
fn cut_off(detail: impl std::fmt::Display) -> hitchless_core::Error {
    let cause = format!("the file is cut off: {detail}");
    hitchless_core::Error::new(hitchless_core::ErrorKind::CutOff, cause)
}
