//! Turns a request into a slot, and an attempt into a job that runs its loader.

use std::any::TypeId;
use std::sync::Arc;

use arc_swap::ArcSwap;

use super::asset::Asset;
use super::context::LoadContext;
use super::input::Input;
use super::lookup::Lookup;
use super::recipe::Recipe;
use super::recording::Recordings;
use super::registry::{AnyLoader, Registry, Wanted};
use super::scope_call::ScopeCall;
use super::source::AnySource;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::inbox::Inbox;
use crate::base::limits::Limits;
use crate::base::path::AssetPath;
use crate::base::pool::Pool;
use crate::base::priority::Priority;
use crate::base::sync::{AtomicUsize, SeqCst};
use crate::base::trace::{Step, Timer};
use crate::dispatch::dispatcher::Dispatcher;
use crate::gpu::port::Port;
use crate::gpu::resource::Upload;
use crate::gpu::room::Grant;
use crate::graph::attempt::{Asker, Attempt, Stage};
use crate::graph::claim::Claim;
use crate::graph::key::{FileId, Key, Part};
use crate::graph::message::Message;
use crate::graph::shared::Graph;
use crate::graph::slot::Role;
use crate::graph::version::Value;
use crate::work::executor::Executor;
use crate::work::gate::Gate;
use crate::work::job::{Job, JobSpec};

/// All that a load needs, shared by every thread. Each part guards its own state.
pub(crate) struct Loads {
    pub(crate) graph: Arc<Graph>,
    pub(crate) executor: Arc<Executor>,
    /// That of the latest uploader, and the way to the upload queue.
    pub(crate) port: ArcSwap<Port>,
    pub(crate) arrivals: Arc<Inbox<Upload>>,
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
    /// It also knows the engine thread.
    pub(crate) dispatcher: Dispatcher,
}

/// Where a request comes from.
pub(crate) enum Origin<'a> {
    Game(Asker),
    Scope(Asker, &'a Arc<ScopeCall>),
    /// A loader, with the asset's bytes if it holds them.
    Loader(&'a LoadContext, Option<Bytes>),
    /// A loader that says how the asset is made.
    Deriver(&'a LoadContext, Arc<dyn AnyLoader>),
}

impl Loads {
    /// Finds the asset, or starts loading it.
    pub(crate) fn request(self: &Arc<Self>, wanted: Wanted<'_>, origin: Origin<'_>) -> Claim {
        let (key, mut loader) = self.registry.resolve(wanted);
        let (asker, scope, parent, embedded) = match origin {
            Origin::Game(asker) => (asker, None, None, None),
            Origin::Scope(asker, scope) => (asker, Some(scope), None, None),
            Origin::Loader(ctx, bytes) => (ctx.attempt().asker(), ctx.scope(), Some(ctx), bytes),
            Origin::Deriver(ctx, own) => {
                // A path that is refused has another key, and keeps its error.
                if key.is_embedded() {
                    loader = Ok(own);
                }
                (ctx.attempt().asker(), ctx.scope(), Some(ctx), None)
            }
        };
        // The source is asked before the slot exists, so that its panic cannot strand one.
        let size = match (&embedded, parent, &key.part, &loader) {
            (Some(bytes), ..) => Some(bytes.len() as u64),
            (None, Some(_), Part::Whole, Ok(_)) => self.source.size_of(&key.path),
            _ => None,
        };
        let (claim, new) = match scope {
            Some(scope) => scope.share(&self.graph, key, asker),
            None => self.graph.share(key, asker),
        };
        let identity = claim.slot().identity();
        if let Some(parent) = parent.filter(|_| identity.key.is_embedded()) {
            let is_awaited = identity.awaits_recipe.swap(false, SeqCst);
            if is_awaited || (new.is_some() && identity.streams) {
                let of_bytes = embedded.as_ref().map(|bytes| parent.input().recipe_for(bytes));
                let recipe = of_bytes.or_else(|| loader.clone().ok().map(Recipe::Loader));
                if let Some(recipe) = recipe {
                    recipe.keep_in(identity);
                }
            }
            if is_awaited {
                self.graph.messages.push(Message::Recoverable(claim.slot().clone()));
            }
        }
        let Some(attempt) = new else {
            if let Some(attempt) = claim.slot().loading() {
                self.recordings.commit_for_other_thread(attempt.asker().recording);
            }
            return claim;
        };
        if let Some(size) = size {
            attempt.meter().weigh(size);
        }
        // Embedded bytes pin their parent's file, so they go before younger requests do.
        let outer = parent.filter(|_| embedded.is_some());
        let order = outer.map_or(attempt.id(), |ctx| ctx.job().spec().order);
        let input = Input::new(embedded, &attempt.identity().key);
        let ctx = LoadContext::new(self, attempt, order, scope, Arc::new(input));
        let is_top_level = parent.is_none();
        launch(ctx, move |ctx| async move { decode(&ctx, loader, is_top_level).await });
        claim
    }

    /// Runs the loader for a reload or a change of detail that the ledger has begun.
    pub(crate) fn launch_again(self: &Arc<Self>, attempt: Arc<Attempt>, grant: Option<Arc<Grant>>) {
        let (key, recipe) = (&attempt.identity().key, Recipe::of(attempt.identity()));
        let loader = match &recipe {
            Some(Recipe::Loader(own)) => Ok(own.clone()),
            _ => self.registry.loader_of(key, "asset of this type"),
        };
        let (order, input) = (attempt.id(), Arc::new(Input::again(recipe, grant, key)));
        let ctx = LoadContext::new(self, attempt, order, None, input);
        launch(ctx, |ctx| async move { decode(&ctx, loader, false).await });
    }

    /// Has all that was made from a file loaded again.
    pub(crate) fn note_saved(&self, path: &AssetPath) {
        // The file may be a new one.
        drop(self.lookup.forget());
        self.graph.note_saved(FileId::of(path.as_str()));
    }

    /// Starts making an asset that comes from no file: in a scope's call, or else on the workers.
    pub(crate) fn create<T: Asset, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        name: &str,
        priority: Priority,
        scope: Option<&Arc<ScopeCall>>,
        make: impl FnOnce(Arc<LoadContext>) -> F + Send + 'static,
    ) -> Claim {
        let key = Key { asset_type: TypeId::of::<T>(), kind: T::KIND, ..Key::unshared(name) };
        let asker = self.graph.asker(priority);
        let (claim, attempt) = self.graph.unshared(key, Role::Asset, asker);
        if let Some(attempt) = attempt {
            let ctx = LoadContext::new(self, attempt.clone(), attempt.id(), scope, Arc::default());
            launch(ctx, |ctx| async move { Ok((Arc::new(make(ctx).await?) as Value, 0)) });
        }
        claim
    }

    /// A job of `attempt`, on the workers or in a scope's call. It is yet to be started.
    pub(crate) fn job_for(
        &self,
        attempt: &Attempt,
        order: u64,
        scope: Option<&Arc<ScopeCall>>,
    ) -> Arc<Job> {
        let spec = JobSpec {
            name: attempt.name().clone(),
            step: Step::Decode,
            priority: attempt.priority(),
            id: self.graph.next_id(),
            order,
            is_upkeep: false,
        };
        let job = Job::new(scope.map_or(&self.executor, |scope| scope.executor()), spec);
        attempt.adopt(&job);
        job
    }

    /// Assets that are queued, decoding, uploading or waiting; at least 1 while a reload is under
    /// way or a cancelled loader still runs.
    pub(crate) fn pending(&self) -> usize {
        // A loader adds its dependencies before it ends, so it is read first.
        let reloads = if self.graph.is_closed() { 0 } else { self.graph.reloads.load(SeqCst) };
        let others = self.runs.load(SeqCst) + reloads;
        self.graph.builds.pending_assets().max(others.min(1))
    }
}

/// Counts in [`Loads::runs`], and in its scope's call if it has one, while it lives.
pub(crate) struct Running {
    loads: Arc<Loads>,
    scope: Option<Arc<ScopeCall>>,
}

impl Running {
    pub(crate) fn new(loads: &Arc<Loads>, scope: Option<&Arc<ScopeCall>>) -> Self {
        loads.runs.fetch_add(1, SeqCst);
        if let Some(scope) = scope {
            scope.runs().fetch_add(1, SeqCst);
        }
        Self { loads: loads.clone(), scope: scope.cloned() }
    }

    pub(super) fn loads(&self) -> &Arc<Loads> {
        &self.loads
    }

    pub(super) fn scope(&self) -> Option<&Arc<ScopeCall>> {
        self.scope.as_ref()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(scope) = &self.scope {
            scope.runs().fetch_sub(1, SeqCst);
        }
        self.loads.runs.fetch_sub(1, SeqCst);
    }
}

/// Starts the job of `ctx`, which delivers to its attempt what `work` gives.
fn launch<F>(ctx: Arc<LoadContext>, work: impl FnOnce(Arc<LoadContext>) -> F + Send + 'static)
where
    F: Future<Output = Result<(Value, u64)>> + Send,
{
    ctx.job().clone().start(async move {
        let attempt = ctx.attempt().clone();
        attempt.set_stage(Stage::Decoding);
        ctx.loads().graph.builds.note_current(&attempt);
        let decoded = ctx.attend(work(ctx.clone())).await;
        // First, so that the load no longer counts as pending by the time it ends.
        drop(ctx);
        attempt.deliver(decoded);
    });
}

async fn decode(
    ctx: &LoadContext,
    loader: Result<Arc<dyn AnyLoader>>,
    is_top_level: bool,
) -> Result<(Value, u64)> {
    if is_top_level && let Some(source) = ctx.loads().source.as_cooked() {
        Box::pin(super::cooked::prepare(ctx, source)).await?;
    }
    let explain = |error: Error| {
        use ErrorKind::{CutOff, Malformed, Unsupported};
        let unreadable = matches!(error.kind(), CutOff | Malformed | Unsupported);
        ctx.input().take_suspicion().filter(|_| unreadable).unwrap_or(error)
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
    Ok((value, bytes.unwrap_or_else(|| ctx.input().bytes_read())))
}
