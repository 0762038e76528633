//! Runs work off the engine thread: the workers, their queue, and what they wait on.

pub(crate) mod executor;
pub(crate) mod gate;
pub(crate) mod job;
pub(crate) mod promise;
pub(crate) mod sweeper;
pub(crate) mod threads;
