//! The cooked forms of models and pictures, as docs/pack-format.md describes them. The cooker writes them
//! with this module too, so that each is read and written in one place.

#[cfg(feature = "gltf")]
pub mod codec;
#[cfg(feature = "gltf")]
pub mod geometry;
#[cfg(feature = "gltf")]
pub mod model;
#[cfg(feature = "gltf")]
mod model_check;
#[cfg(feature = "gltf")]
mod model_fields;
pub mod picture;
