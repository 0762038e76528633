//! Small value types and primitives that every other module builds on.

pub(crate) mod append_list;
pub(crate) mod bytes;
pub(crate) mod clock;
pub(crate) mod error;
pub(crate) mod flat_drop;
pub(crate) mod inbox;
pub(crate) mod limits;
pub(crate) mod path;
pub(crate) mod pool;
pub(crate) mod priority;
pub(crate) mod spelling;
pub(crate) mod sync;
pub(crate) mod trace;
pub(crate) mod wakers;
pub(crate) mod work_count;
