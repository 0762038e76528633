//! The formats, the sources and the wgpu uploader, through the public API.
#![cfg(all(feature = "formats", feature = "hecs-0_11", feature = "zip", feature = "wgpu-29"))]

mod allocations;
mod alpha;
mod archives;
mod bad_models;
mod channels;
mod compressed_models;
#[cfg(all(feature = "pack", feature = "project"))]
mod cooked;
mod corpus;
mod exporters;
#[cfg(all(feature = "fbx", feature = "obj"))]
mod fbx;
mod files;
mod fixtures;
mod geometry;
mod gpu;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "project")]
mod manual;
mod memory;
mod models;
mod music;
#[cfg(unix)]
mod picture_sweep;
mod pictures;
mod reload;
mod samples;
#[cfg(feature = "http")]
mod server;
mod shaders;
#[cfg(unix)]
mod sound_sweep;
mod sounds;
#[cfg(feature = "project")]
mod stored;
mod terrain;
mod textures;
#[cfg(unix)]
mod tools;
