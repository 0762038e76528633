//! The levels of detail of a streamed asset.

use std::sync::Arc;
use std::time::Duration;

use super::version::Value;
use super::want::Want;
use crate::base::clock::nanos;
use crate::base::sync::{AtomicBool, AtomicU64, AtomicUsize, Mutex, SeqCst};

/// Which level of a streamed texture or model is on the GPU. Level 0 is the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detail {
    /// The level that its handles give now.
    pub resident: u32,
    /// The level that is wanted. If it is less than `resident`, that is still coming or does not fit.
    pub wanted: u32,
    /// Its last level, which stays on the GPU beside any other.
    pub coarsest: u32,
}

/// One level of detail, as a loader describes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// What it takes on the GPU, beside the coarsest level.
    pub bytes: u64,
    /// The most [pixels per unit](Want::pixels_per_unit) for which it is enough.
    pub pixels: f32,
}

/// What all the versions of one load of a streamed asset share.
pub(crate) struct Levels {
    /// At least two, finest first.
    pub(crate) all: Arc<[Level]>,
    /// The planner sets this.
    wanted: AtomicUsize,
    /// The ledger sets these: the level that is on its way, or else the resident one; whether the asset
    /// is claimed; and, after a change has failed, when the next may be tried.
    planned: AtomicUsize,
    is_in_use: AtomicBool,
    retry_at_ns: AtomicU64,
    /// The want that still counts, and since when less has been wanted. Only the planner takes the lock.
    pub(crate) held_want: Mutex<(Want, Option<Duration>)>,
}

impl Levels {
    pub(crate) fn new(all: Arc<[Level]>) -> Arc<Self> {
        debug_assert!(all.len() >= 2, "there is nothing to choose from");
        Arc::new(Self {
            wanted: AtomicUsize::new(all.len() - 1),
            planned: AtomicUsize::new(all.len() - 1),
            is_in_use: AtomicBool::new(true),
            retry_at_ns: AtomicU64::new(0),
            held_want: Mutex::new((Want::COARSEST, None)),
            all,
        })
    }

    pub(crate) fn coarsest(&self) -> usize {
        self.all.len() - 1
    }

    pub(crate) fn wanted(&self) -> usize {
        self.wanted.load(SeqCst)
    }

    pub(crate) fn set_wanted(&self, level: usize) {
        self.wanted.store(level, SeqCst);
    }

    pub(crate) fn planned(&self) -> usize {
        self.planned.load(SeqCst)
    }

    pub(crate) fn set_planned(&self, level: usize) {
        self.planned.store(level, SeqCst);
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.is_in_use.load(SeqCst)
    }

    pub(crate) fn set_in_use(&self, is_in_use: bool) {
        self.is_in_use.store(is_in_use, SeqCst);
    }

    pub(crate) fn retry_at(&self) -> Duration {
        Duration::from_nanos(self.retry_at_ns.load(SeqCst))
    }

    pub(crate) fn set_retry_at(&self, time: Duration) {
        self.retry_at_ns.store(nanos(time), SeqCst);
    }
}

/// What an attempt that changes an asset's detail is to make.
pub(crate) struct DetailChange {
    pub(crate) level: usize,
    pub(crate) levels: Arc<Levels>,
    /// The asset at its coarsest level.
    pub(crate) coarsest: Value,
}
