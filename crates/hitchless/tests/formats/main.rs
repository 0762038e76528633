//! The formats, the sources and the wgpu uploader, through the public API.
#![cfg(all(feature = "gltf", feature = "jpeg", feature = "png", feature = "wgpu-29"))]

mod bad_models;
mod corpus;
mod files;
mod fixtures;
mod geometry;
mod gpu;
mod models;
mod pictures;
