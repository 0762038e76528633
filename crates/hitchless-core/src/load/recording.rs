//! Keeps the uploads of async scopes back until they are committed. Nothing here takes a lock.

use std::sync::{Arc, Weak};

use crossbeam_queue::SegQueue;
use crossbeam_skiplist::SkipMap;

use crate::base::inbox::Inbox;
use crate::base::sync::{AtomicBool, AtomicUsize, SeqCst};
use crate::gpu::resource::Upload;
use crate::graph::claim::Claim;
use crate::graph::message::Message;
use crate::work::threads::KnownThread;

/// What the async scopes of one thread have made and not yet committed.
pub(crate) struct Recording {
    id: u64,
    thread: KnownThread,
    arrivals: Arc<Inbox<Upload>>,
    /// Whether another thread has asked for an asset that is being recorded.
    is_awaited: AtomicBool,
    open_scopes: AtomicUsize,
    /// The asset of each call, with the uploads of that call in their order.
    made: SegQueue<(Claim, Vec<Upload>)>,
}

impl Recording {
    pub(super) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn add(&self, asset: &Claim, uploads: Vec<Upload>) {
        let another = || Claim::new(asset.slot(), asset.priority());
        self.made.push((another(), uploads));
        // After the uploads, so that a flush that knows of the asset finds them.
        asset.slot().graph().messages.push(Message::Keep(another()));
        if self.is_awaited.swap(false, SeqCst) {
            self.commit();
        }
    }

    /// Hands the uploads to the pump, and returns the assets that they are for.
    pub(crate) fn commit(&self) -> Vec<Claim> {
        let mut assets = Vec::new();
        while let Some((asset, uploads)) = self.made.pop() {
            uploads.into_iter().for_each(|upload| self.arrivals.push(upload));
            assets.push(asset);
        }
        assets
    }
}

/// Every open recording of a streamer, by id.
pub(crate) struct Recordings {
    arrivals: Arc<Inbox<Upload>>,
    open: SkipMap<u64, Weak<Recording>>,
}

impl Recordings {
    pub(crate) fn new(arrivals: Arc<Inbox<Upload>>) -> Self {
        Self { arrivals, open: SkipMap::new() }
    }

    fn all_open(&self) -> impl Iterator<Item = Arc<Recording>> {
        self.open.iter().filter_map(|entry| entry.value().upgrade())
    }

    /// The calling thread's recording, if it is inside a scope.
    pub(crate) fn current(&self) -> Option<Arc<Recording>> {
        self.all_open().find(|recording| recording.thread.is_current())
    }

    /// Opens a scope on the calling thread. `id` is for its recording, if that is a new one.
    pub(crate) fn enter(&self, id: u64) -> Arc<Recording> {
        let recording = self.current().unwrap_or_else(|| {
            let recording = Arc::new(Recording {
                id,
                thread: KnownThread::of_current(),
                arrivals: self.arrivals.clone(),
                is_awaited: AtomicBool::new(false),
                open_scopes: AtomicUsize::new(0),
                made: SegQueue::new(),
            });
            self.open.insert(id, Arc::downgrade(&recording));
            recording
        });
        recording.open_scopes.fetch_add(1, SeqCst);
        recording
    }

    /// Closes a scope. The thread's outermost one commits.
    pub(crate) fn leave(&self, recording: &Recording) {
        if recording.open_scopes.fetch_sub(1, SeqCst) == 1 {
            recording.commit();
            self.open.remove(&recording.id);
        }
    }

    /// Commits a recording unless it is the calling thread's, so that a scope that stays open holds
    /// up nobody else.
    pub(super) fn commit_for_other_thread(&self, id: u64) {
        let open = if id == 0 { None } else { self.open.get(&id) };
        if let Some(recording) = open.and_then(|entry| entry.value().upgrade())
            && !recording.thread.is_current()
        {
            recording.is_awaited.store(true, SeqCst);
            recording.commit();
        }
    }

    pub(crate) fn commit_all(&self) {
        for recording in self.all_open() {
            recording.commit();
        }
    }
}
