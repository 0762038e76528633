//! The state that loads share, and the contexts through which loaders and sources reach it.
//!
//! A loader starts other loaders, so these types refer to each other. What they do is in the files
//! that use this one.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::file::{ChangeListener, OpenFile, Watch};
use super::inline::Inline;
use super::lookup::Lookup;
use super::recording::Recordings;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::path::AssetPath;
use crate::base::pool::Pool;
use crate::base::sync::{AtomicU64, AtomicUsize, Mutex, SeqCst};
use crate::base::trace::Timer;
use crate::gpu::resource::Port;
use crate::graph::event::BuildKind;
use crate::graph::key::AnySettings;
use crate::graph::node::{Graph, Node, Value};
use crate::work::executor::Executor;
use crate::work::gate::{Charge, Gate};
use crate::work::job::{BoxFuture, Job};

/// All that a load needs, shared by every thread.
pub(crate) struct Loads {
    pub(crate) graph: Arc<Graph>,
    pub(crate) executor: Arc<Executor>,
    pub(crate) port: Arc<Port>,
    pub(crate) registry: Registry,
    pub(crate) source: Box<dyn AnySource>,
    pub(crate) lookup: Lookup,
    /// Bytes that have been read or decoded and are not yet on the GPU.
    pub(crate) memory: Arc<Gate>,
    pub(crate) reads: Arc<Gate>,
    pub(crate) pool: Arc<Pool>,
    pub(crate) limits: Limits,
    pub(crate) timer: Timer,
    /// Loaders that have not returned or been dropped, cancelled ones included.
    pub(crate) runs: AtomicUsize,
    pub(crate) recordings: Recordings,
    pub(crate) changes: Changes,
}

/// The folded paths that wait for the job, or `None` while there is no job.
pub(crate) type Changes = Mutex<Option<BTreeSet<String>>>;

/// The loaders, in the order in which they were added.
#[derive(Default)]
pub(crate) struct Registry(pub(super) Vec<Arc<dyn AnyLoader>>);

/// A loader with its types erased.
pub(crate) trait AnyLoader: Send + Sync {
    fn asset_type(&self) -> TypeId;
    fn kind(&self) -> BuildKind;
    fn endings(&self) -> &[&str];
    fn serves_parts(&self) -> bool;
    fn default_settings(&self) -> Arc<dyn AnySettings>;
    /// The value, and the main memory that it takes if it knows.
    fn run<'a>(&'a self, ctx: &'a LoadContext) -> BoxFuture<'a, Result<(Value, Option<u64>)>>;
}

/// A source with its future's type erased.
pub(crate) trait AnySource: Send + Sync {
    fn fetch<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>>;
    fn size_of(&self, path: &AssetPath) -> Option<u64>;
    fn names_in(&self, folder: &AssetPath) -> Option<Vec<String>>;
    fn reads_at_once(&self) -> usize;
    fn open_file(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>>;
    fn watch_files(&self, listener: ChangeListener) -> Result<Watch>;
}

/// A loader's link to the library. Nothing here blocks a thread: waiting parks the loader.
pub struct LoadContext {
    pub(super) loads: Arc<Loads>,
    pub(super) node: Arc<Node>,
    pub(super) job: Arc<Job>,
    pub(super) run: Arc<Run>,
    /// What this job holds of the memory allowance.
    pub(super) held: Mutex<Charge>,
    pub(super) running: Running,
}

/// What a loader and its children share.
#[derive(Default)]
pub(super) struct Run {
    pub(super) embedded: Option<Bytes>,
    pub(super) bytes_read: AtomicU64,
    /// What to report instead if the loader cannot make sense of its input.
    pub(super) suspicion: Mutex<Option<Error>>,
    pub(super) reserved: AtomicU64,
}

impl Run {
    pub(super) fn new(embedded: Option<Bytes>) -> Self {
        let bytes_read = AtomicU64::new(embedded.as_ref().map_or(0, |bytes| bytes.len() as u64));
        Self { embedded, bytes_read, ..Self::default() }
    }
}

/// What a [`Source`](crate::Source) can ask for while it reads one file.
pub struct ReadContext<'a> {
    pub(super) load: &'a LoadContext,
    /// Whether this is the asset's own file, which may have been weighed already.
    pub(super) own: bool,
    pub(super) counted: AtomicU64,
    /// What it holds of the memory allowance.
    pub(super) reserved: AtomicU64,
    /// Its turn among the reads of the whole source.
    pub(super) turn: Mutex<Option<Charge>>,
}

/// Counts in [`Loads::runs`], and in its scope's call if it has one, while it lives.
pub(crate) struct Running {
    loads: Arc<Loads>,
    pub(super) inline: Option<Arc<Inline>>,
}

impl Running {
    pub(crate) fn new(loads: &Arc<Loads>, inline: Option<&Arc<Inline>>) -> Self {
        let running = Self { loads: loads.clone(), inline: inline.cloned() };
        running.counters().for_each(|runs| _ = runs.fetch_add(1, SeqCst));
        running
    }

    fn counters(&self) -> impl Iterator<Item = &AtomicUsize> {
        self.inline.iter().map(|inline| &inline.runs).chain([&self.loads.runs])
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.counters().for_each(|runs| _ = runs.fetch_sub(1, SeqCst));
    }
}
