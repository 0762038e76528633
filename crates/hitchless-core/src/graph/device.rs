//! One device, from when its uploader is given to the streamer until it is lost or replaced.

use std::sync::Arc;

use crate::base::sync::{AtomicBool, AtomicU64, SeqCst};

pub(crate) struct Device {
    /// When it came, on the scale of ids.
    since: AtomicU64,
    is_lost: AtomicBool,
}

impl Device {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { since: AtomicU64::new(0), is_lost: AtomicBool::new(false) })
    }

    pub(crate) fn begin_at(&self, id: u64) {
        self.since.store(id, SeqCst);
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    pub(crate) fn note_lost(&self) {
        self.is_lost.store(true, SeqCst);
    }

    /// Whether it works, and has come since the attempt with this id began.
    pub(crate) fn is_new_to(&self, attempt: u64) -> bool {
        !self.is_lost() && attempt < self.since.load(SeqCst)
    }
}
