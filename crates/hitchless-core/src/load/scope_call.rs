//! Runs a loader and its dependencies on the calling thread, and records their uploads for later.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::recording::Recording;
use crate::base::sync::{AtomicUsize, Mutex, SeqCst, thread};
use crate::base::trace::Timer;
use crate::base::wakers::{Wakers, thread_waker};
use crate::gpu::resource::Upload;
use crate::graph::attempt::Asker;
use crate::graph::claim::Claim;
use crate::graph::key::Key;
use crate::graph::shared::{Found, Graph};
use crate::graph::slot::Slot;
use crate::work::executor::{Executor, Threads};
use crate::work::gate::Gate;
use crate::work::job::Pausing;
use crate::work::threads::Duty;

/// One synchronous call of an async scope. Only the calling thread takes its locks.
pub(crate) struct ScopeCall {
    recording: u64,
    /// It has no threads. The calling thread runs its jobs, and sleeps in `blocked` between them.
    executor: Arc<Executor>,
    blocked: Arc<Wakers>,
    /// Loaders of this call that have not ended.
    runs: AtomicUsize,
    /// In place of the streamer's gates, which would have this thread wait for others.
    open_gate: Arc<Gate>,
    uploads: Mutex<Vec<Upload>>,
    /// The assets that this call decodes, by the digest of their keys.
    own: Mutex<HashMap<u64, Vec<Claim>>>,
}

impl ScopeCall {
    pub(crate) fn new(recording: &Recording, timer: &Timer) -> Arc<Self> {
        let blocked = Arc::<Wakers>::default();
        Arc::new(Self {
            recording: recording.id(),
            executor: Executor::new(Threads::None, 1, timer.clone(), blocked.clone()),
            blocked,
            runs: AtomicUsize::new(0),
            open_gate: Gate::new(u64::MAX),
            uploads: Mutex::default(),
            own: Mutex::default(),
        })
    }

    pub(super) fn executor(&self) -> &Arc<Executor> {
        &self.executor
    }

    pub(super) fn runs(&self) -> &AtomicUsize {
        &self.runs
    }

    pub(super) fn open_gate(&self) -> &Arc<Gate> {
        &self.open_gate
    }

    pub(super) fn record(&self, upload: Upload) {
        self.uploads.lock().push(upload);
    }

    /// Like [`Graph::share`], but never a slot that another thread has yet to decode. Such an
    /// asset is decoded again here, into a slot that nobody else finds.
    pub(super) fn share(&self, graph: &Arc<Graph>, key: Key, asker: Asker) -> Found {
        let asker = Asker { recording: self.recording, streams: false, ..asker };
        let mut own = self.own.lock();
        let same = own.entry(key.digest()).or_default();
        if let Some(known) = same.iter().find(|known| known.slot().identity().key == key) {
            return (Claim::new(known.slot(), asker.priority), None);
        }
        let found = match graph.share(key.clone(), asker) {
            (claim, None) if is_decoded_throughout(claim.slot()) => return (claim, None),
            (_, None) => graph.duplicate(key, asker),
            new => new,
        };
        same.push(Claim::new(found.0.slot(), asker.priority));
        found
    }

    /// Runs every loader of this call to its end, and returns the uploads that they queued.
    pub(crate) fn finish(&self) -> Vec<Upload> {
        let _duty = Duty::Worker.begin();
        let mut is_listening = false;
        while self.runs.load(SeqCst) > 0 {
            if let Some(job) = self.executor.take_next() {
                self.executor.run(&job, Pausing::WhenOutranked);
                is_listening = false;
            } else if std::mem::replace(&mut is_listening, false) {
                thread::park();
            } else {
                self.blocked.register(&thread_waker());
                is_listening = true;
            }
        }
        self.executor.close();
        let own = std::mem::take(&mut *self.own.lock());
        drop(own);
        std::mem::take(&mut *self.uploads.lock())
    }
}

fn is_decoded_throughout(root: &Arc<Slot>) -> bool {
    let mut open = vec![root.clone()];
    let mut seen = HashSet::new();
    while let Some(slot) = open.pop() {
        let Some(attempt) = slot.loading().filter(|_| seen.insert(slot.id())) else { continue };
        if !attempt.has_value() && attempt.failure().is_none() {
            return false;
        }
        open.extend(attempt.dependencies().edges().iter().map(|edge| edge.slot.clone()));
    }
    true
}
