//! Turns a request into a node with a job that loads it.

use std::sync::Arc;

use super::context::{LoadContext, Run};
use super::lookup::Lookup;
use super::registry::{AnyLoader, Registry, Wanted};
use super::source::AnySource;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::pool::Pool;
use crate::base::priority::Priority;
use crate::base::sync::{AtomicUsize, Relaxed, SeqCst};
use crate::base::trace::{Step, Timer};
use crate::gpu::resource::Port;
use crate::graph::event::State;
use crate::graph::key::Part;
use crate::graph::node::{Asker, Graph, Lease, Node, Value};
use crate::work::executor::Executor;
use crate::work::gate::Gate;
use crate::work::job::{Job, JobSpec};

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
}

/// Where a request comes from.
pub(crate) enum Origin<'a> {
    Game(Asker),
    /// A loader, with the asset's bytes if it holds them.
    Loader(&'a LoadContext, Option<Bytes>),
}

/// Counts in [`Loads::runs`] while it lives.
pub(crate) struct Running(Arc<Loads>);

impl Running {
    pub(crate) fn new(loads: &Arc<Loads>) -> Self {
        loads.runs.fetch_add(1, SeqCst);
        Self(loads.clone())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.runs.fetch_sub(1, SeqCst);
    }
}

impl Loads {
    /// Finds the asset, or starts loading it.
    pub(crate) fn request(self: &Arc<Self>, wanted: Wanted<'_>, origin: Origin<'_>) -> Lease {
        let (asker, parent, embedded) = match origin {
            Origin::Game(asker) => (asker, None, None),
            Origin::Loader(ctx, bytes) => {
                let priority = ctx.node.inner.lock().priority;
                (Asker { priority, since: ctx.node.since }, Some(ctx), bytes)
            }
        };
        let (key, loader) = self.registry.resolve(wanted);
        // The source is asked before the node exists, so that its panic cannot strand one.
        let size = match (&embedded, parent, &key.part, &loader) {
            (Some(bytes), ..) => Some(bytes.len() as u64),
            (None, Some(_), Part::Whole, Ok(_)) => self.source.size_of(&key.path),
            _ => None,
        };
        let (lease, is_new) = self.graph.share(key, asker);
        if is_new {
            let node = lease.node();
            if let Some(size) = size {
                node.inner.lock().meter.add_bytes(size);
            }
            // Embedded bytes pin their parent's file, so they go before younger requests do.
            let order = parent.filter(|_| embedded.is_some()).map_or(node.id, |ctx| ctx.job.order);
            let job = self.job_for(node, order, asker.priority);
            let ctx = LoadContext::new(self, node, &job, Arc::new(Run::new(embedded)));
            job.start(async move {
                ctx.node.set_state(&mut ctx.node.inner.lock(), State::Decoding);
                let decoded = ctx.attend(decode(&ctx, loader)).await;
                let node = ctx.node.clone();
                // First, so that the load no longer counts as pending by the time it ends.
                drop(ctx);
                node.deliver(decoded);
            });
            node.adopt(&job);
        }
        lease
    }

    pub(crate) fn job_for(&self, node: &Node, order: u64, priority: Priority) -> Arc<Job> {
        let (name, id) = (node.name.clone(), self.graph.next_id());
        Job::new(self.executor.clone(), JobSpec { name, step: Step::Decode, priority, id, order })
    }

    /// Queued, decoding, uploading or waiting; or cancelled with a loader still running.
    pub(crate) fn pending(&self) -> usize {
        // A loader adds its dependencies before it ends, so it is read first.
        let runs = self.runs.load(SeqCst);
        self.graph.pending_assets().max(runs.min(1))
    }
}

async fn decode(ctx: &LoadContext, loader: Result<Arc<dyn AnyLoader>>) -> Result<(Value, u64)> {
    let explain = |error: Error| {
        use ErrorKind::{CutOff, Malformed, Unsupported};
        let unreadable = matches!(error.kind(), CutOff | Malformed | Unsupported);
        ctx.run.suspicion.lock().take().filter(|_| unreadable).unwrap_or(error)
    };
    let loader = match loader {
        Ok(loader) => loader,
        Err(refusal) if refusal.kind() == ErrorKind::BadPath => return Err(refusal),
        // A mistyped extension is better reported as a missing file, with a suggestion.
        Err(refusal) if ctx.file_size(ctx.path().as_str()).is_some() => return Err(refusal),
        Err(refusal) => {
            let missing = Box::pin(ctx.read()).await.err();
            return Err(missing.filter(|e| e.kind() == ErrorKind::NotFound).unwrap_or(refusal));
        }
    };
    let (value, bytes) = loader.run(ctx).await.map_err(explain)?;
    Ok((value, bytes.unwrap_or_else(|| ctx.run.bytes_read.load(Relaxed))))
}
