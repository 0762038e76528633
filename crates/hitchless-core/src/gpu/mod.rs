//! Textures, buffers and meshes in terms that no graphics API owns, and their way to the GPU.

pub(crate) mod backend;
pub(crate) mod buffer;
mod copies;
pub(crate) mod format;
pub(crate) mod memory;
pub(crate) mod mesh;
pub(crate) mod mesh_data;
pub(crate) mod mips;
pub(crate) mod port;
pub(crate) mod queue;
pub(crate) mod resource;
pub(crate) mod room;
pub(crate) mod shape;
pub(crate) mod staging;
pub(crate) mod texture;
pub(crate) mod uploader;
