//! Runs a loader and its dependencies on the calling thread, and records their uploads for later.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::recording::Recording;
use crate::base::sync::{AtomicUsize, Mutex, SeqCst, Signal};
use crate::gpu::resource::Upload;
use crate::graph::key::Key;
use crate::graph::node::{Asker, Graph, Lease, Node};
use crate::work::gate::Gate;
use crate::work::job::{Job, Runner};
use crate::work::threads::Duty;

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
