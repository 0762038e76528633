//! The table in which requests find their nodes, and the mail to the engine thread.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

use super::{Asker, Callback, Inner, Lease, Node, Notice, Role, Waiter};
use crate::base::error::{Error, ErrorKind};
use crate::base::priority::Priority;
use crate::base::sync::{AtomicU8, AtomicU64, AtomicUsize, Inbox, Mutex, Relaxed, SeqCst, Signal};
use crate::graph::event::{BuildKind, State};
use crate::graph::key::Key;
use crate::graph::tally::{Meter, Tally};

pub(crate) struct Graph {
    pub(crate) notices: Inbox<Notice>,
    pub(crate) callbacks: Inbox<(Arc<Node>, Callback)>,
    /// Nodes whose uploads need a new place in the queue, or none.
    pub(crate) upload_changes: Inbox<Arc<Node>>,
    /// Taken to add an edge, so that two threads cannot close a cycle unseen.
    pub(in crate::graph) linking: Mutex<()>,
    pub(crate) waiter: OnceLock<Weak<dyn Waiter>>,
    /// Trees, not hash maps: growing a hash map would stall whoever holds the lock.
    table: Mutex<Table>,
    pending_assets: AtomicUsize,
    /// The build that last began or reported.
    current: AtomicU64,
    next_id: AtomicU64,
}

#[derive(Default)]
struct Table {
    /// By the digest of the key, then the id.
    shared: BTreeMap<(u64, u64), Arc<Node>>,
    /// Assets and jobs that have not ended, by id.
    builds: BTreeMap<u64, Arc<Node>>,
    /// Likewise.
    batches: BTreeMap<u64, Arc<Node>>,
    period: Period,
    closed: bool,
}

/// The builds since there last was none.
#[derive(Clone, Default)]
pub(crate) struct Period {
    pub(crate) tally: Arc<Tally>,
    pub(crate) started: usize,
    pub(crate) completed: usize,
    pub(crate) failed: usize,
}

impl Graph {
    pub(crate) fn new(signal: &Arc<Signal>) -> Arc<Self> {
        Arc::new(Self {
            notices: Inbox::new(signal.clone()),
            callbacks: Inbox::new(signal.clone()),
            upload_changes: Inbox::new(signal.clone()),
            linking: Mutex::default(),
            waiter: OnceLock::new(),
            table: Mutex::default(),
            pending_assets: AtomicUsize::new(0),
            current: AtomicU64::new(0),
            next_id: AtomicU64::new(1),
        })
    }

    pub(crate) fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// A request that the game makes now.
    pub(crate) fn asker(&self, priority: Priority) -> Asker {
        Asker { priority, since: self.next_id(), recording: 0 }
    }

    pub(crate) fn pending_assets(&self) -> usize {
        self.pending_assets.load(SeqCst)
    }

    /// The node for `key`, and whether it is new and so needs a loader. A failure is shared only
    /// with requests that are older than it: a later one tries again.
    pub(crate) fn share(self: &Arc<Self>, key: Key, asker: Asker) -> (Lease, bool) {
        let digest = key.digest();
        let mut table = self.table.lock();
        let same = table.shared.range((digest, 0)..=(digest, u64::MAX)).rev();
        let newest = same.map(|(_, node)| node).find(|node| node.key == key);
        if let Some(node) = newest.filter(|node| !node.failed_before(asker.since)) {
            return (Lease::new(node), false);
        }
        let lease = self.insert(&mut table, key, Some(digest), Role::Asset, asker);
        let is_new = !table.closed;
        if is_new {
            table.shared.insert((digest, lease.0.id), lease.0.clone());
        }
        (lease, is_new)
    }

    /// A node that no other request will find.
    pub(crate) fn unshared(self: &Arc<Self>, key: Key, role: Role, asker: Asker) -> Lease {
        self.insert(&mut self.table.lock(), key, None, role, asker)
    }

    /// A second node for a shared asset. No request finds it, but it is cached, as a dependency must be.
    pub(crate) fn duplicate(self: &Arc<Self>, key: Key, asker: Asker) -> Lease {
        let digest = key.digest();
        self.insert(&mut self.table.lock(), key, Some(digest), Role::Asset, asker)
    }

    fn insert(
        self: &Arc<Self>,
        table: &mut Table,
        key: Key,
        digest: Option<u64>,
        role: Role,
        asker: Asker,
    ) -> Lease {
        let name = key.name();
        let failure = table.closed.then(|| Error::shut_down().in_file(&name));
        let state = if table.closed { State::Failed } else { State::Queued };
        let meter = if role == Role::Batch { Meter::weightless() } else { Meter::default() };
        let mut inner =
            Inner { priority: asker.priority, blockers: 1, failure, meter, ..Inner::default() };
        if role != Role::Batch && !table.closed {
            if table.builds.is_empty() {
                table.period = Period::default();
            }
            table.period.started += 1;
            inner.meter.follow(&table.period.tally);
        }
        let node = Arc::new(Node {
            id: self.next_id(),
            key,
            name,
            role,
            since: asker.since,
            recording: asker.recording,
            graph: self.clone(),
            inner: Mutex::new(inner),
            digest,
            leases: AtomicUsize::new(1),
            uses: AtomicU64::new(1),
            state: AtomicU8::new(state as u8),
            work_ns: AtomicU64::new(0),
        });
        if !table.closed {
            let unfinished =
                if role == Role::Batch { &mut table.batches } else { &mut table.builds };
            unfinished.insert(node.id, node.clone());
            self.pending_assets.fetch_add(usize::from(role == Role::Asset), SeqCst);
        }
        Lease(node)
    }

    /// Takes `node` out of the table unless it is wanted again. True if it is out.
    pub(in crate::graph) fn forget_if_unwanted(&self, node: &Node) -> bool {
        let mut table = self.table.lock();
        let unwanted = !node.is_wanted();
        if let (true, Some(digest)) = (unwanted, node.digest) {
            table.shared.remove(&(digest, node.id));
        }
        unwanted
    }

    pub(in crate::graph) fn note_ended(&self, node: &Node, failure: Option<ErrorKind>) {
        let table = &mut *self.table.lock();
        table.batches.remove(&node.id);
        if table.builds.remove(&node.id).is_some() {
            self.pending_assets.fetch_sub(usize::from(node.role == Role::Asset), SeqCst);
            match failure {
                None => table.period.completed += 1,
                Some(ErrorKind::Cancelled) => table.period.started -= 1,
                Some(_) => table.period.failed += 1,
            }
        }
    }

    /// The shared node that follows `after` in the table.
    pub(crate) fn next_shared(&self, after: Option<&Node>) -> Option<Arc<Node>> {
        let from = after.and_then(|node| Some((node.digest?, node.id + 1))).unwrap_or_default();
        self.table.lock().shared.range(from..).next().map(|(_, node)| node.clone())
    }

    /// Keeps later requests from finding `node`.
    pub(crate) fn unshare(&self, node: &Node) {
        let removed = node.digest.map(|digest| self.table.lock().shared.remove(&(digest, node.id)));
        drop(removed);
    }

    pub(crate) fn note_current(&self, node: &Node) {
        self.current.store(node.id, Relaxed);
    }

    /// The oldest active build with an id above `after`.
    pub(crate) fn next_build(&self, after: u64) -> Option<Arc<Node>> {
        self.table.lock().builds.range(after + 1..).next().map(|(_, node)| node.clone())
    }

    /// The busy period, and a build to show if it is still going on.
    pub(crate) fn period(&self) -> (Period, Option<Arc<Node>>) {
        let table = self.table.lock();
        let current = table
            .builds
            .get(&self.current.load(Relaxed))
            .into_iter()
            .chain(table.builds.values().take(16))
            // A scene only stands for its assets, which say more.
            .min_by_key(|node| node.key.kind == BuildKind::Scene);
        (table.period.clone(), current.cloned())
    }

    /// Makes every later request fail at once, and returns the nodes that have not ended.
    pub(in crate::graph) fn close(&self) -> Vec<Arc<Node>> {
        let mut table = self.table.lock();
        table.closed = true;
        let shared = std::mem::take(&mut table.shared);
        let unfinished = table.builds.values().chain(table.batches.values()).cloned().collect();
        drop(table);
        drop(shared);
        unfinished
    }
}
