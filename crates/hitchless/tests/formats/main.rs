//! The formats, the sources and the wgpu uploader, through the public API.
#![cfg(all(feature = "formats", feature = "hecs-0_11", feature = "zip", feature = "wgpu-29"))]

mod allocations;
mod alpha;
mod archives;
mod bad_models;
mod compressed_models;
mod corpus;
mod exporters;
mod files;
mod fixtures;
mod geometry;
mod gpu;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "project")]
mod manual;
mod models;
mod music;
mod pictures;
mod reload;
#[cfg(feature = "http")]
mod server;
mod shaders;
mod sounds;
#[cfg(feature = "project")]
mod stored;
mod terrain;
mod textures;
