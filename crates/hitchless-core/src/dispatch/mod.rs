//! Runs closures on the engine thread for other threads.

pub(crate) mod dispatcher;
pub(crate) mod queue;
pub(crate) mod reply;
