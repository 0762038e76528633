//! An asset's identity, and what its handles give now.

use std::any::Any;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use arc_swap::{ArcSwap, ArcSwapOption, Guard};
use once_cell::race::OnceBox;

use super::attempt::{Asker, Attempt, Dependencies};
use super::detail::Detail;
use super::event::{AssetId, State};
use super::findings::FindingsNode;
use super::key::Key;
use super::message::{Callback, Message};
use super::meter::Share;
use super::shared::Graph;
use super::version::{Value, Version};
use crate::base::error::{Error, Result};
use crate::base::flat_drop::Flat;
use crate::base::sync::{AtomicBool, AtomicUsize, SeqCst};
use crate::base::work_count::count_work;

/// Added to the count of claims once the ledger has let go of the slot, which no request finds then.
const RETIRED: usize = 1 << (usize::BITS - 1);

/// What a slot stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Asset,
    /// Only gathers other slots. It has no events, and no failure of a member fails it.
    Batch,
    /// Work of the game, which reports on it under this id or else through a guard.
    GameWork(Option<u64>),
}

/// What a slot is, whatever version it has. Its attempts share it.
pub(crate) struct Identity {
    pub(crate) id: u64,
    pub(crate) key: Key,
    /// `path` or `path#part`.
    pub(crate) name: Arc<str>,
    pub(crate) role: Role,
    /// Of its key, if it is an asset from a file. Only such a one is cached and reloaded.
    pub(crate) digest: Option<u64>,
    pub(crate) graph: Arc<Graph>,
    /// As its first asker said.
    pub(crate) streams: bool,
    /// For an embedded asset: what loading it again takes. It is kept if the asset streams. Otherwise the
    /// loader around it gives it when it is awaited, for a new device.
    pub(crate) recipe: ArcSwapOption<Box<dyn Any + Send + Sync>>,
    pub(crate) awaits_recipe: AtomicBool,
    /// What a front end keeps for as long as the asset lives.
    pub(crate) companion: OnceBox<Box<dyn Any + Send + Sync>>,
}

/// What a slot shows. It goes from loading to ended once, and after that from version to version.
pub(crate) enum Content {
    Loading(Arc<Attempt>),
    Ended(Version),
}

impl Content {
    /// The id of the attempt that is making it, or has made it.
    pub(crate) fn attempt_id(&self) -> u64 {
        match self {
            Self::Loading(attempt) => attempt.id(),
            Self::Ended(version) => version.attempt_id,
        }
    }

    pub(crate) fn version(&self) -> Option<&Version> {
        match self {
            Self::Loading(_) => None,
            Self::Ended(version) => Some(version),
        }
    }

    pub(crate) fn dependencies(&self) -> &Arc<Dependencies> {
        match self {
            Self::Loading(attempt) => attempt.dependencies(),
            Self::Ended(version) => &version.dependencies,
        }
    }

    pub(crate) fn findings(&self) -> &Arc<FindingsNode> {
        match self {
            Self::Loading(attempt) => attempt.findings(),
            Self::Ended(version) => &version.findings,
        }
    }

    /// The decoded value or the failure, as soon as there is one.
    pub(crate) fn decoded(&self) -> Option<Result<Value>> {
        match self {
            Self::Loading(attempt) => attempt.decoded(),
            Self::Ended(version) => Some(version.outcome.clone()),
        }
    }

    pub(crate) fn file_bytes(&self) -> Option<u64> {
        match self {
            Self::Loading(attempt) => attempt.meter().file_bytes(),
            Self::Ended(version) => version.file_bytes,
        }
    }

    pub(crate) fn gpu_bytes(&self) -> u64 {
        match self {
            Self::Loading(_) => 0,
            Self::Ended(version) => version.gpu_bytes,
        }
    }

    /// CPU and GPU memory that evicting it gives back.
    pub(crate) fn footprint(&self) -> u64 {
        match self {
            Self::Loading(attempt) => attempt.footprint(),
            Self::Ended(version) => version.footprint,
        }
    }

    /// Its own part in a sum of progress.
    pub(super) fn share(&self) -> Share {
        match self {
            Self::Loading(attempt) => attempt.meter().share(),
            Self::Ended(version) => Share::of(version.file_bytes, 1.0),
        }
    }
}

pub(crate) struct Slot {
    identity: Arc<Identity>,
    content: Flat<ArcSwap<Content>>,
    /// How many claims there are, and [`RETIRED`].
    claims: AtomicUsize,
    /// Whether a [`Message::Touched`] for it is on its way, so that there is at most one.
    is_touched: AtomicBool,
}

impl Slot {
    /// A slot that counts the claim which [`Claim::first`](super::claim::Claim::first) will make.
    pub(super) fn new(attempt: &Arc<Attempt>) -> Arc<Self> {
        Arc::new(Self {
            identity: attempt.identity().clone(),
            content: Flat::new(ArcSwap::from_pointee(Content::Loading(attempt.clone()))),
            claims: AtomicUsize::new(1),
            is_touched: AtomicBool::new(false),
        })
    }

    pub(crate) fn identity(&self) -> &Arc<Identity> {
        &self.identity
    }

    pub(crate) fn id(&self) -> u64 {
        self.identity.id
    }

    pub(crate) fn asset_id(&self) -> AssetId {
        AssetId(self.identity.id)
    }

    pub(crate) fn name(&self) -> &Arc<str> {
        &self.identity.name
    }

    pub(crate) fn graph(&self) -> &Arc<Graph> {
        &self.identity.graph
    }

    /// Hold the result only briefly.
    pub(crate) fn content(&self) -> Guard<Arc<Content>> {
        count_work(1);
        self.content.load()
    }

    /// Its first attempt, until that has ended.
    pub(crate) fn loading(&self) -> Option<Arc<Attempt>> {
        match &**self.content() {
            Content::Loading(attempt) => Some(attempt.clone()),
            Content::Ended(_) => None,
        }
    }

    pub(crate) fn state(&self) -> State {
        match &**self.content() {
            Content::Loading(attempt) => attempt.state(),
            Content::Ended(Version { outcome: Ok(_), .. }) => State::Ready,
            Content::Ended(Version { outcome: Err(_), .. }) => State::Failed,
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.content().version().is_some()
    }

    /// Why it failed, once it has ended.
    pub(crate) fn failure(&self) -> Option<Error> {
        self.content().version()?.outcome.as_ref().err().cloned()
    }

    /// A failure is shared only with requests that are older than it: a later one tries again. For
    /// a strict request a problem is a failure too.
    pub(super) fn is_worth_retrying(&self, asker: &Asker) -> bool {
        match &**self.content() {
            Content::Loading(attempt) => attempt.failed_at().is_some_and(|at| at < asker.since),
            Content::Ended(version) => {
                let has_problems = asker.is_strict && version.findings.has_problems();
                (version.outcome.is_err() || has_problems) && version.ended_at < asker.since
            }
        }
    }

    /// Shows what a closed attempt has made, and returns what the slot showed before.
    pub(crate) fn publish(&self, attempt: &Attempt) -> Arc<Content> {
        debug_assert!(attempt.is_closed() && attempt.identity().id == self.id());
        let before = self.content.swap(Arc::new(Content::Ended(attempt.version())));
        // Afterwards, so that nothing is pending only when every handle is done.
        self.graph().builds.end(attempt);
        before
    }

    /// Shows another level of detail, and returns what the slot showed before.
    pub(crate) fn show(&self, version: Version) -> Arc<Content> {
        self.content.swap(Arc::new(Content::Ended(version)))
    }

    pub(crate) fn detail(&self) -> Option<Detail> {
        self.content().version()?.detail()
    }

    /// Ends the first attempt on the calling thread, unless it has ended. It is for what has no
    /// events: work of the game, a batch, and a request after shutdown.
    pub(crate) fn end_here(&self, attempt: &Attempt) {
        if attempt.close() {
            self.publish(attempt);
            attempt.waiters().wake_all();
            self.graph().messages.push(Message::Ended(attempt.id()));
        }
    }

    /// What `look` finds in the content. If it finds nothing, `waker` is woken when that may change.
    fn poll<T>(&self, waker: &Waker, look: impl Fn(&Content) -> Option<T>) -> Poll<T> {
        let found = look(&self.content()).or_else(|| {
            if let Some(attempt) = self.loading() {
                attempt.waiters().register(waker);
            }
            look(&self.content())
        });
        found.map_or(Poll::Pending, Poll::Ready)
    }

    /// The decoded value or the failure, with the id of the attempt that it is from.
    pub(crate) fn poll_decoded(&self, waker: &Waker) -> Poll<(Result<Value>, u64)> {
        self.poll(waker, |content| Some((content.decoded()?, content.attempt_id())))
    }

    pub(crate) fn poll_done(&self, waker: &Waker) -> Poll<()> {
        self.poll(waker, |content| content.version().map(drop))
    }

    /// Has a pump run `callback` once the slot has ended.
    pub(crate) fn on_done(self: &Arc<Self>, callback: Callback) {
        self.graph().messages.push(Message::Callback(self.clone(), callback));
    }

    /// Blocks until it has ended.
    pub(crate) fn block_until_done(&self) -> Result<()> {
        let waiter = self.graph().waiter.get().and_then(Weak::upgrade);
        let waiter = waiter.ok_or_else(Error::shut_down)?;
        waiter.block_until(&mut |waker| self.poll_done(waker).is_ready())
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.claims.load(SeqCst) & !RETIRED > 0
    }

    pub(super) fn add_claim(self: &Arc<Self>) {
        if self.claims.fetch_add(1, SeqCst) == 0 {
            self.touch();
        }
    }

    /// False if it is retired.
    pub(super) fn try_add_claim(self: &Arc<Self>) -> bool {
        let one_more = |claims| (claims & RETIRED == 0).then_some(claims + 1);
        let before = self.claims.fetch_update(SeqCst, SeqCst, one_more);
        if before == Ok(0) {
            self.touch();
        }
        before.is_ok()
    }

    pub(super) fn remove_claim(self: &Arc<Self>) {
        let before = self.claims.fetch_sub(1, SeqCst);
        debug_assert!(before & !RETIRED > 0, "a claim was removed twice");
        if before == 1 {
            self.touch();
        }
    }

    fn touch(self: &Arc<Self>) {
        if !self.is_touched.swap(true, SeqCst) {
            self.graph().messages.push(Message::Touched(self.clone()));
        }
    }

    pub(crate) fn is_touched(&self) -> bool {
        self.is_touched.load(SeqCst)
    }

    /// The ledger calls this before it looks at the claims.
    pub(crate) fn clear_touched(&self) {
        self.is_touched.store(false, SeqCst);
    }

    /// Takes it out of the table unless it is claimed. True if it is out.
    pub(crate) fn try_retire(self: &Arc<Self>) -> bool {
        let is_retired = self.claims.compare_exchange(0, RETIRED, SeqCst, SeqCst).is_ok();
        if is_retired {
            self.graph().table.remove(self);
        }
        is_retired
    }
}
