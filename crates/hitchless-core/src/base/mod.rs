//! Small value types and primitives that every other module builds on.

pub(crate) mod bytes;
pub(crate) mod clock;
pub(crate) mod error;
pub(crate) mod limits;
pub(crate) mod path;
pub(crate) mod pool;
pub(crate) mod priority;
pub(crate) mod sync;
pub(crate) mod trace;
