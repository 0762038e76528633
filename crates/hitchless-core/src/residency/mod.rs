//! Decides which level of each streamed asset is to be on the GPU. The ledger carries that out.
//!
//! A plan is made on a worker, since its cost grows with the number of assets.

pub(crate) mod planner;
pub(crate) mod survey;
