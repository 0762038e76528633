//! The core's behaviour, through its public API.

mod batches;
mod budget;
mod cache;
mod dispatcher;
mod failures;
mod idle;
mod loading;
mod meshes;
mod pictures;
mod priorities;
mod random_graphs;
mod scopes;
mod script;
mod tasks;
mod threads;
mod tracker;
