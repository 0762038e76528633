//! What happens on the engine thread: the pump, blocking waits, and shutting down.

pub(crate) mod hub;
pub(crate) mod pump;
pub(crate) mod stats;
pub(crate) mod tasks;
