//! What happens on a worker: sources, loaders, and the context that ties a loader to the graph.

pub(crate) mod asset;
pub(crate) mod context;
pub(crate) mod dependency;
pub(crate) mod file;
pub(crate) mod inline;
pub(crate) mod launch;
pub(crate) mod loader;
pub(crate) mod lookup;
pub(crate) mod pack;
pub(crate) mod picture;
pub(crate) mod read;
pub(crate) mod recording;
pub(crate) mod registry;
pub(crate) mod reload;
pub(crate) mod shared;
pub(crate) mod source;
