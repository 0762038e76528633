//! Keeps the uploads of async scopes back until they are committed.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::base::sync::{AtomicBool, AtomicUsize, Mutex, SeqCst};
use crate::gpu::resource::{Port, Upload};
use crate::graph::node::Lease;
use crate::work::threads::ThreadSlot;

/// What the async scopes of one thread have made and not yet committed.
pub(crate) struct Recording {
    pub(super) id: u64,
    thread: ThreadSlot,
    /// Whether another thread has asked for an asset that is being recorded.
    awaited: AtomicBool,
    /// How many scopes are open on it.
    pub(crate) depth: AtomicUsize,
    made: Mutex<(Vec<Upload>, Vec<Lease>)>,
}

/// Every open recording of a streamer, and what they have committed.
pub(crate) struct Recordings {
    port: Arc<Port>,
    open: Mutex<Vec<Weak<Recording>>>,
    /// Keeps committed assets wanted until they have ended, whatever the game holds.
    committed: Mutex<VecDeque<Lease>>,
}

impl Recordings {
    pub(crate) fn new(port: Arc<Port>) -> Self {
        Self { port, open: Mutex::default(), committed: Mutex::default() }
    }

    pub(crate) fn add(&self, recording: &Recording, uploads: Vec<Upload>, asset: Lease) {
        let mut made = recording.made.lock();
        made.0.extend(uploads);
        made.1.push(asset);
        drop(made);
        if recording.awaited.swap(false, SeqCst) {
            drop(self.commit(recording));
        }
    }

    /// Hands the uploads to the pump, and returns the assets that they are for.
    pub(crate) fn commit(&self, recording: &Recording) -> Vec<Lease> {
        let mut made = recording.made.lock();
        // Under the lock, so that a flush cannot come between the two and miss them.
        for asset in &made.1 {
            self.committed.lock().push_back(asset.clone());
        }
        let (uploads, assets) = std::mem::take(&mut *made);
        drop(made);
        uploads.into_iter().for_each(|upload| self.port.arrivals.push(upload));
        assets
    }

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
    pub(super) fn release(&self, id: u64) {
        let open = if id == 0 { Vec::new() } else { self.all_open() };
        if let Some(recording) = open.iter().find(|open| open.id == id && !open.thread.is_current())
        {
            recording.awaited.store(true, SeqCst);
            drop(self.commit(recording));
        }
    }

    pub(crate) fn commit_all(&self) {
        self.all_open().iter().for_each(|recording| drop(self.commit(recording)));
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
