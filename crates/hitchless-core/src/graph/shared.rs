//! What the slots of one streamer have in common, and the making of new ones.

use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;

use arc_swap::{ArcSwap, ArcSwapOption};
use crossbeam_skiplist::SkipMap;

use super::attempt::{Asker, Attempt};
use super::builds::Builds;
use super::claim::Claim;
use super::device::Device;
use super::key::{FileId, Key};
use super::message::Message;
use super::slot::{Identity, Role, Slot};
use super::table::Table;
use super::want::Wants;
use crate::base::error::{Error, Result};
use crate::base::inbox::Inbox;
use crate::base::priority::Priority;
use crate::base::sync::{AtomicBool, AtomicU64, AtomicUsize, Mutex, SeqCst};
use crate::base::wakers::Wakers;

/// Blocks the calling thread, doing the pump's work meanwhile if it is the engine thread.
pub(crate) trait Waiter: Send + Sync {
    /// `done` is asked again whenever the waker that it was given is woken.
    fn block_until(&self, done: &mut dyn FnMut(&Waker) -> bool) -> Result<()>;
}

/// A claim on a slot, and its first attempt if the slot is new and so needs a loader.
pub(crate) type Found = (Claim, Option<Arc<Attempt>>);

pub(crate) struct Graph {
    pub(crate) messages: Inbox<Message>,
    /// Attempts whose uploads need a new place in the queue, or none.
    pub(crate) upload_changes: Inbox<Arc<Attempt>>,
    pub(crate) builds: Builds,
    pub(crate) table: Table,
    pub(crate) wants: Wants,
    /// That of the latest uploader.
    pub(crate) device: ArcSwap<Device>,
    /// Saves that the ledger has yet to see, and one more while it has reloads in hand.
    pub(crate) reloads: AtomicUsize,
    /// How often a file has been saved.
    pub(crate) save_count: AtomicUsize,
    pub(crate) waiter: OnceLock<Weak<dyn Waiter>>,
    /// Loaders take this to add an edge, so that two cannot close a cycle unseen.
    pub(super) linking: Mutex<()>,
    /// When each file that has been saved last was, on the scale of ids.
    saves: SkipMap<FileId, u64>,
    next_id: AtomicU64,
    is_closed: AtomicBool,
}

impl Graph {
    pub(crate) fn new(blocked: &Arc<Wakers>) -> Arc<Self> {
        let graph = Arc::new(Self {
            messages: Inbox::waking(blocked),
            upload_changes: Inbox::waking(blocked),
            builds: Builds::default(),
            table: Table::default(),
            wants: Wants::new(),
            device: ArcSwap::new(Device::new()),
            reloads: AtomicUsize::new(0),
            save_count: AtomicUsize::new(0),
            waiter: OnceLock::new(),
            linking: Mutex::default(),
            saves: SkipMap::new(),
            next_id: AtomicU64::new(1),
            is_closed: AtomicBool::new(false),
        });
        // The first look into such a map sets up what they all share. It is done before there are
        // workers, for which a browser's main thread could not wait.
        drop(graph.saves.front());
        graph
    }

    /// Ids grow with time, so they also say which of two things happened first.
    pub(crate) fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, SeqCst)
    }

    /// A request that the game makes now.
    pub(crate) fn asker(&self, priority: Priority) -> Asker {
        let streams = self.wants.is_streaming();
        Asker { priority, since: self.next_id(), is_strict: false, streams, recording: 0 }
    }

    /// Claims the slot for `key`, making one if there is none that `asker` can use.
    pub(crate) fn share(self: &Arc<Self>, key: Key, asker: Asker) -> Found {
        let digest = key.digest();
        loop {
            if let Some(slot) = self.table.find(digest, &key) {
                let usable = !slot.is_worth_retrying(&asker);
                if let Some(claim) =
                    usable.then(|| Claim::unless_retired(&slot, asker.priority)).flatten()
                {
                    return (claim, None);
                }
                self.table.remove(&slot);
                continue;
            }
            let (slot, attempt) = self.new_slot(key.clone(), Some(digest), Role::Asset, asker);
            if self.table.insert(&slot) {
                return self.start(slot, attempt);
            }
        }
    }

    /// A second slot for a shared asset. No request finds it, but it is cached, as a dependency must be.
    pub(crate) fn duplicate(self: &Arc<Self>, key: Key, asker: Asker) -> Found {
        let digest = key.digest();
        let (slot, attempt) = self.new_slot(key, Some(digest), Role::Asset, asker);
        self.start(slot, attempt)
    }

    /// A slot that no request will find, and that is never cached.
    pub(crate) fn unshared(self: &Arc<Self>, key: Key, role: Role, asker: Asker) -> Found {
        let (slot, attempt) = self.new_slot(key, None, role, asker);
        self.start(slot, attempt)
    }

    fn new_slot(
        self: &Arc<Self>,
        key: Key,
        digest: Option<u64>,
        role: Role,
        asker: Asker,
    ) -> (Arc<Slot>, Arc<Attempt>) {
        let (id, name) = (self.next_id(), key.name());
        let identity = Arc::new(Identity {
            id,
            key,
            name,
            role,
            digest,
            graph: self.clone(),
            streams: asker.streams && digest.is_some(),
            recipe: ArcSwapOption::empty(),
            awaits_recipe: AtomicBool::new(false),
            companion: Default::default(),
        });
        let attempt = Attempt::first(&identity, asker);
        (Slot::new(&attempt), attempt)
    }

    fn start(&self, slot: Arc<Slot>, attempt: Arc<Attempt>) -> Found {
        let priority = attempt.asker().priority;
        self.builds.begin(&attempt);
        self.messages.push(Message::Started(slot.clone(), attempt.clone(), priority));
        let claim = Claim::first(slot, priority);
        // The ledger fails whatever it has heard of before it closed.
        if self.is_closed.load(SeqCst) {
            attempt.fail(Error::shut_down());
            claim.slot().end_here(&attempt);
            self.table.remove(claim.slot());
            return (claim, None);
        }
        (claim, Some(attempt))
    }

    /// Has all that was made from a file loaded again.
    pub(crate) fn note_saved(&self, file: FileId) {
        if !self.is_closed.load(SeqCst) {
            let now = self.next_id();
            self.saves.compare_insert(file, now, |&before| before < now);
            self.reloads.fetch_add(1, SeqCst);
            self.messages.push(Message::Saved(file));
            self.save_count.fetch_add(1, SeqCst);
        }
    }

    /// On the scale of ids; 0 if it never was.
    pub(crate) fn last_save_of(&self, file: FileId) -> u64 {
        if self.saves.is_empty() { 0 } else { self.saves.get(&file).map_or(0, |it| *it.value()) }
    }

    /// Makes every later request fail at once.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.table.clear();
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }
}
