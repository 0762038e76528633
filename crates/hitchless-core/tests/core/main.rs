//! The core's behaviour, through its public API.

mod batches;
mod budget;
mod cache;
mod failures;
mod loading;
mod meshes;
mod pictures;
mod priorities;
mod random_graphs;
mod script;
mod threads;
