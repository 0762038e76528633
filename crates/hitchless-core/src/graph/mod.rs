//! The asset graph: one node for each asset, shared by all who ask for it.
//!
//! Any thread may add nodes and edges and deliver a decoded value. Only the engine thread ends a
//! node, in [`settle`], told of what happened by [`Notice`]s.

pub(crate) mod cache;
pub(crate) mod edges;
pub(crate) mod event;
pub(crate) mod findings;
pub(crate) mod key;
pub(crate) mod node;
pub(crate) mod settle;
pub(crate) mod tally;
