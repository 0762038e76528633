//! The core's behaviour, through its public API.

mod backlogs;
mod batches;
mod budget;
mod cache;
mod dispatcher;
mod failures;
mod idle;
mod loading;
mod lost_device;
mod meshes;
mod pictures;
mod priorities;
mod random_graphs;
mod reloads;
mod scale;
mod scopes;
mod script;
mod shutdown;
mod streaming;
mod tasks;
mod threads;
mod tracker;
