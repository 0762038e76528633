//! What a game holds: the streamer, `Assets`, handles, batches, tasks, scopes and the tracker.

pub(crate) mod assets;
pub(crate) mod batch;
pub(crate) mod builder;
pub(crate) mod handle;
pub(crate) mod scope;
pub(crate) mod streamer;
pub(crate) mod task;
pub(crate) mod tracker;
