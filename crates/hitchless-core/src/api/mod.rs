//! What a game holds: the streamer, `Assets`, handles and batches.

pub(crate) mod assets;
pub(crate) mod batch;
pub(crate) mod builder;
pub(crate) mod handle;
pub(crate) mod streamer;
