//! Runs a loader and its dependencies on the calling thread, and records their uploads for later.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Weak};

use super::launch::Loads;
use crate::base::sync::{AtomicBool, AtomicUsize, Mutex, SeqCst, Signal};
use crate::gpu::resource::Upload;
use crate::graph::key::Key;
use crate::graph::node::{Asker, Graph, Lease, Node};
use crate::work::gate::Gate;
use crate::work::job::{Job, Runner};
use crate::work::threads::{Duty, ThreadSlot};

/// One synchronous call of an async scope.
pub(crate) struct Inline {
    recording: u64,
    runnable: Mutex<VecDeque<Arc<Job>>>,
    woken: Signal,
    /// Loaders of this call that have not ended.
    pub(super) runs: AtomicUsize,
    /// In place of the streamer's gates, which would have this thread wait for others.
    pub(super) open_gate: Arc<Gate>,
    pub(super) uploads: Mutex<Vec<Upload>>,
    /// The nodes that this call decodes, by the digest of their keys.
    own: Mutex<HashMap<u64, Vec<Arc<Node>>>>,
}

impl Inline {
    pub(crate) fn new(recording: &Recording) -> Arc<Self> {
        let (runnable, woken, uploads, own) = Default::default();
        Arc::new(Self {
            recording: recording.id,
            runnable,
            woken,
            runs: AtomicUsize::new(0),
            open_gate: Gate::new(u64::MAX),
            uploads,
            own,
        })
    }

    /// Like [`Graph::share`], but never a node that another thread has yet to decode. Such an
    /// asset is decoded again here, into a node that nobody else finds.
    pub(super) fn share(&self, graph: &Arc<Graph>, key: Key, asker: Asker) -> (Lease, bool) {
        let asker = Asker { recording: self.recording, ..asker };
        let mut own = self.own.lock();
        let same = own.entry(key.digest()).or_default();
        if let Some(node) = same.iter().find(|node| node.key == key) {
            return (Lease::new(node), false);
        }
        let lease = match graph.share(key.clone(), asker) {
            (lease, true) => lease,
            (lease, false) if is_decoded_throughout(lease.node()) => return (lease, false),
            _ => graph.duplicate(key, asker),
        };
        same.push(lease.node().clone());
        (lease, true)
    }

    /// Runs every loader of this call to its end, and returns the uploads that they queued.
    pub(crate) fn finish(&self) -> Vec<Upload> {
        let _duty = Duty::Worker.begin();
        loop {
            let epoch = self.woken.epoch();
            let next = self.runnable.lock().pop_front();
            match next {
                Some(job) => drop(job.poll()),
                None if self.runs.load(SeqCst) == 0 => break,
                None => self.woken.wait(epoch),
            }
        }
        // These nodes hold their jobs, which hold this.
        let own = std::mem::take(&mut *self.own.lock());
        drop(own);
        std::mem::take(&mut *self.uploads.lock())
    }
}

impl Runner for Inline {
    fn schedule(&self, job: &Arc<Job>) {
        // A job that is woken after the call has ended would only keep itself alive here.
        if self.runs.load(SeqCst) > 0 {
            self.runnable.lock().push_back(job.clone());
            self.woken.raise();
        }
    }

    fn wants_thread_from(&self, _: i32) -> bool {
        false
    }
}

fn is_decoded_throughout(root: &Arc<Node>) -> bool {
    let (mut open, mut seen) = (vec![root.clone()], HashSet::new());
    while let Some(node) = open.pop() {
        if node.is_done() || !seen.insert(node.id) {
            continue;
        }
        if !node.is_decoded() {
            return false;
        }
        open.extend((0..).map_while(|index| node.dependency(index)));
    }
    true
}

/// What the async scopes of one thread have made and not yet committed.
pub(crate) struct Recording {
    id: u64,
    thread: ThreadSlot,
    /// Whether another thread has asked for an asset that is being recorded.
    awaited: AtomicBool,
    /// How many scopes are open on it.
    pub(crate) depth: AtomicUsize,
    made: Mutex<(Vec<Upload>, Vec<Lease>)>,
}

/// Every open recording of a streamer, and what they have committed.
#[derive(Default)]
pub(crate) struct Recordings {
    open: Mutex<Vec<Weak<Recording>>>,
    /// Keeps committed assets wanted until they have ended, whatever the game holds.
    committed: Mutex<VecDeque<Lease>>,
}

impl Recording {
    pub(crate) fn add(&self, uploads: Vec<Upload>, asset: Lease, loads: &Loads) {
        let mut made = self.made.lock();
        made.0.extend(uploads);
        made.1.push(asset);
        drop(made);
        if self.awaited.swap(false, SeqCst) {
            drop(self.commit(loads));
        }
    }

    /// Hands the uploads to the pump, and returns the assets that they are for.
    pub(crate) fn commit(&self, loads: &Loads) -> Vec<Lease> {
        let mut made = self.made.lock();
        // Under the lock, so that a flush cannot come between the two and miss them.
        for asset in &made.1 {
            loads.recordings.committed.lock().push_back(asset.clone());
        }
        let (uploads, assets) = std::mem::take(&mut *made);
        drop(made);
        uploads.into_iter().for_each(|upload| loads.port.arrivals.push(upload));
        assets
    }
}

impl Recordings {
    fn all_open(&self) -> Vec<Arc<Recording>> {
        self.open.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// The calling thread's recording, if it is inside a scope.
    pub(crate) fn current(&self) -> Option<Arc<Recording>> {
        self.all_open().into_iter().find(|recording| recording.thread.is_current())
    }

    pub(crate) fn begin(&self, id: u64) -> Arc<Recording> {
        let recording = Arc::new(Recording {
            id,
            awaited: AtomicBool::new(false),
            thread: ThreadSlot::of_current(),
            depth: AtomicUsize::new(0),
            made: Mutex::default(),
        });
        self.open.lock().push(Arc::downgrade(&recording));
        recording
    }

    pub(crate) fn end(&self, recording: &Arc<Recording>) {
        self.open.lock().retain(|open| open.as_ptr() != Arc::as_ptr(recording));
    }

    /// Commits another thread's recording, so that a scope that stays open holds up nobody else.
    pub(super) fn release(&self, id: u64, loads: &Loads) {
        let open = if id == 0 { Vec::new() } else { self.all_open() };
        if let Some(recording) = open.iter().find(|open| open.id == id && !open.thread.is_current())
        {
            recording.awaited.store(true, SeqCst);
            drop(recording.commit(loads));
        }
    }

    pub(crate) fn commit_all(&self, loads: &Loads) {
        self.all_open().iter().for_each(|recording| drop(recording.commit(loads)));
    }

    /// Whether the oldest committed asset has ended.
    pub(crate) fn has_ended(&self) -> bool {
        self.committed.lock().front().is_some_and(|asset| asset.node().is_done())
    }

    pub(crate) fn release_oldest(&self) {
        let oldest = self.committed.lock().pop_front();
        drop(oldest);
    }

    pub(crate) fn take_committed(&self) -> VecDeque<Lease> {
        std::mem::take(&mut *self.committed.lock())
    }
}
