//! Runs work off the engine thread: the workers, their queue, and what they wait on.
//!
//! Starting, waking, steering and cancelling a job take no lock, and neither does giving back a
//! reservation. The locks here are taken only by threads that run jobs.

pub(crate) mod engine_core;
pub(crate) mod executor;
pub(crate) mod gate;
pub(crate) mod job;
pub(crate) mod pace;
pub(crate) mod promise;
pub(crate) mod queue;
pub(crate) mod side_thread;
pub(crate) mod spare;
pub(crate) mod standby;
pub(crate) mod sweeper;
pub(crate) mod threads;
