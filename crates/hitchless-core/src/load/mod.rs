//! What happens on a worker: sources, loaders, and the context that ties a loader to the graph.

pub(crate) mod asset;
pub(crate) mod context;
pub(crate) mod cooked;
pub(crate) mod dependency;
pub(crate) mod file;
pub(crate) mod input;
pub(crate) mod loader;
pub(crate) mod loads;
pub(crate) mod lookup;
pub(crate) mod mesh;
pub(crate) mod packed_mesh;
pub(crate) mod picture;
pub(crate) mod read;
mod recipe;
pub(crate) mod recording;
pub(crate) mod registry;
pub(crate) mod scope_call;
pub(crate) mod shared_read;
pub(crate) mod source;
mod streaming;
pub(crate) mod texture_writer;
