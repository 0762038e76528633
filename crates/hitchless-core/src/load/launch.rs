//! Turns a request into a node with a job that loads it.

use std::any::TypeId;
use std::sync::Arc;

use super::asset::Asset;
use super::inline::Inline;
use super::registry::Wanted;
use super::shared::{AnyLoader, LoadContext, Loads, Run};
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::priority::Priority;
use crate::base::sync::{Relaxed, SeqCst};
use crate::base::trace::Step;
use crate::graph::event::State;
use crate::graph::key::{Key, Part};
use crate::graph::node::{Asker, Lease, Node, Role, Value};
use crate::work::job::{Job, JobSpec, Runner};

/// Where a request comes from.
pub(crate) enum Origin<'a> {
    Game(Asker),
    Scope(Asker, &'a Arc<Inline>),
    /// A loader, with the asset's bytes if it holds them.
    Loader(&'a LoadContext, Option<Bytes>),
}

impl Loads {
    /// Finds the asset, or starts loading it.
    pub(crate) fn request(self: &Arc<Self>, wanted: Wanted<'_>, origin: Origin<'_>) -> Lease {
        let (asker, inline, parent, embedded) = match origin {
            Origin::Game(asker) => (asker, None, None, None),
            Origin::Scope(asker, inline) => (asker, Some(inline), None, None),
            Origin::Loader(ctx, bytes) => {
                let priority = ctx.node.inner.lock().priority;
                (
                    Asker { priority, since: ctx.node.since, recording: 0 },
                    ctx.inline(),
                    Some(ctx),
                    bytes,
                )
            }
        };
        let (key, loader) = self.registry.resolve(wanted);
        // The source is asked before the node exists, so that its panic cannot strand one.
        let size = match (&embedded, parent, &key.part, &loader) {
            (Some(bytes), ..) => Some(bytes.len() as u64),
            (None, Some(_), Part::Whole, Ok(_)) => self.source.size_of(&key.path),
            _ => None,
        };
        let (lease, is_new) = match inline {
            Some(inline) => inline.share(&self.graph, key, asker),
            None => self.graph.share(key, asker),
        };
        if !is_new && !lease.node().is_done() {
            self.recordings.release(lease.node().recording);
        }
        if is_new {
            let node = lease.node();
            if let Some(size) = size {
                node.inner.lock().meter.add_bytes(size);
            }
            // Embedded bytes pin their parent's file, so they go before younger requests do.
            let order = parent.filter(|_| embedded.is_some()).map_or(node.id, |ctx| ctx.job.order);
            let ctx = LoadContext::new(self, node, order, inline, Arc::new(Run::new(embedded)));
            launch(ctx, |ctx| async move { decode(&ctx, loader).await });
        }
        lease
    }

    /// Starts loading the asset of `key` again, into a node that no request finds.
    pub(super) fn start_understudy(self: &Arc<Self>, key: &Key) -> Lease {
        let asker = self.graph.asker(Priority::NORMAL);
        let lease = self.graph.unshared(key.clone(), Role::Understudy, asker);
        let loader = self.registry.loader_of(key, "asset of this type");
        let ctx = LoadContext::new(self, lease.node(), lease.node().id, None, Arc::default());
        launch(ctx, |ctx| async move { decode(&ctx, loader).await });
        lease
    }

    /// Starts making an asset that comes from no file, in a scope's call.
    pub(crate) fn create<T: Asset, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        name: &str,
        inline: &Arc<Inline>,
        make: impl FnOnce(Arc<LoadContext>) -> F + Send + 'static,
    ) -> Lease {
        let key = Key { asset_type: TypeId::of::<T>(), kind: T::KIND, ..Key::unshared(name) };
        let lease = self.graph.unshared(key, Role::Asset, self.graph.asker(Priority::NORMAL));
        let ctx = LoadContext::new(self, lease.node(), 0, Some(inline), Arc::default());
        launch(ctx, |ctx| async move { Ok((Arc::new(make(ctx).await?) as Value, 0)) });
        lease
    }

    /// A job of `node`, at its priority, on the workers or in a scope's call.
    pub(crate) fn job_for(
        &self,
        node: &Node,
        order: u64,
        inline: Option<&Arc<Inline>>,
    ) -> Arc<Job> {
        let (name, id, priority) =
            (node.name.clone(), self.graph.next_id(), node.inner.lock().priority);
        let runner: Arc<dyn Runner> = match inline {
            Some(inline) => inline.clone(),
            None => self.executor.clone(),
        };
        Job::new(runner, JobSpec { name, step: Step::Decode, priority, id, order })
    }

    /// Queued, decoding, uploading or waiting; or cancelled with a loader still running.
    pub(crate) fn pending(&self) -> usize {
        // A loader adds its dependencies before it ends, so it is read first.
        let runs = self.runs.load(SeqCst);
        self.graph.pending_assets().max(runs.min(1))
    }
}

/// Starts the job of `ctx`, which delivers to its node what `work` gives.
fn launch<F>(ctx: Arc<LoadContext>, work: impl FnOnce(Arc<LoadContext>) -> F + Send + 'static)
where
    F: Future<Output = Result<(Value, u64)>> + Send,
{
    let (job, node) = (ctx.job.clone(), ctx.node.clone());
    job.start(async move {
        let node = ctx.node.clone();
        node.set_state(&mut node.inner.lock(), State::Decoding);
        node.graph.note_current(&node);
        let decoded = ctx.attend(work(ctx.clone())).await;
        // First, so that the load no longer counts as pending by the time it ends.
        drop(ctx);
        node.deliver(decoded);
    });
    node.adopt(&job);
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
