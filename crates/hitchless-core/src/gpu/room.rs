//! The GPU budget of one device: every object takes its bytes here before it is created.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use crate::base::error::{Error, ErrorKind};
use crate::base::sync::{AtomicU64, SeqCst};
use crate::base::wakers::Wakers;

/// A destroyed object counts for this many more pumps, since frames in flight may keep it alive.
const LINGERING_PUMPS: usize = 2;

/// Any thread.
pub(crate) struct Room {
    /// The game's limit, and the one that the driver has taught. `u64::MAX` is none.
    budget: Arc<AtomicU64>,
    driver_limit: AtomicU64,
    /// What is held, lingers or is granted. It only grows within the limit.
    taken: AtomicU64,
    /// By objects that exist, and the most that this has been.
    held: AtomicU64,
    peak: AtomicU64,
    /// By objects that have been destroyed, the latest first.
    lingering: [AtomicU64; LINGERING_PUMPS],
    /// What the uploads that are next in line are waiting for.
    awaited: AtomicU64,
    refusal: ArcSwapOption<Refusal>,
    blocked: Arc<Wakers>,
}

/// The ledger's word that it cannot make room, upon which the uploads that wait for it fail.
pub(crate) struct Refusal {
    /// It is about objects of more bytes than this.
    pub(crate) above: u64,
    /// The end of the error's sentence.
    pub(crate) largest_holders: String,
}

/// Room that is set aside for a change of detail, so that it never waits with half of its work done.
pub(crate) struct Grant {
    room: Arc<Room>,
    left: AtomicU64,
}

impl Room {
    pub(crate) fn new(budget: &Arc<AtomicU64>, blocked: &Arc<Wakers>) -> Arc<Self> {
        Arc::new(Self {
            budget: budget.clone(),
            driver_limit: AtomicU64::new(u64::MAX),
            taken: AtomicU64::new(0),
            held: AtomicU64::new(0),
            peak: AtomicU64::new(0),
            lingering: Default::default(),
            awaited: AtomicU64::new(0),
            refusal: ArcSwapOption::empty(),
            blocked: blocked.clone(),
        })
    }

    pub(crate) fn limit(&self) -> Option<u64> {
        Some(self.budget.load(SeqCst).min(self.driver_limit.load(SeqCst)))
            .filter(|&limit| limit < u64::MAX)
    }

    pub(crate) fn set_budget(&self, bytes: Option<u64>) {
        self.budget.store(bytes.unwrap_or(u64::MAX), SeqCst);
        self.driver_limit.store(u64::MAX, SeqCst);
        self.refusal.store(None);
        self.blocked.wake_all();
    }

    /// The driver has run out, so the limit goes to an eighth below what it has given.
    pub(super) fn lower_limit(&self) {
        self.driver_limit.fetch_min(self.held() - self.held() / 8, SeqCst);
    }

    pub(crate) fn held(&self) -> u64 {
        self.held.load(SeqCst)
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak.load(SeqCst)
    }

    /// By how much `bytes` more would pass the limit.
    pub(crate) fn excess_with(&self, bytes: u64) -> u64 {
        let all = self.taken.load(SeqCst).saturating_add(bytes);
        self.limit().map_or(0, |limit| all.saturating_sub(limit))
    }

    fn try_take(&self, bytes: u64) -> bool {
        let limit = self.limit().unwrap_or(u64::MAX);
        let more = |taken: u64| taken.checked_add(bytes).filter(|&all| all <= limit || bytes == 0);
        self.taken.fetch_update(SeqCst, SeqCst, more).is_ok()
    }

    /// Takes the bytes of an object that is about to be created, first from `grant`. False if they do not fit.
    pub(super) fn hold(&self, bytes: u64, grant: Option<&Grant>) -> bool {
        // A grant from before the limit was lowered no longer counts.
        if bytes > 0 && self.excess_with(0) > 0 {
            return false;
        }
        // One of an earlier device is of no use here.
        let grant = grant.filter(|grant| std::ptr::eq(&*grant.room, self));
        let granted = grant.map_or(0, |grant| grant.draw(bytes));
        if !self.try_take(bytes - granted) {
            self.taken.fetch_sub(granted, SeqCst);
            return false;
        }
        self.held.fetch_add(bytes, SeqCst);
        true
    }

    pub(super) fn note_created(&self) {
        self.peak.fetch_max(self.held(), SeqCst);
    }

    pub(super) fn note_not_created(&self, bytes: u64) {
        self.held.fetch_sub(bytes, SeqCst);
        self.taken.fetch_sub(bytes, SeqCst);
    }

    pub(super) fn note_destroyed(&self, bytes: u64) {
        // First, so that the bytes are never out of sight.
        self.lingering[0].fetch_add(bytes, SeqCst);
        self.held.fetch_sub(bytes, SeqCst);
    }

    pub(crate) fn has_lingering(&self) -> bool {
        self.lingering.iter().any(|bytes| bytes.load(SeqCst) > 0)
    }

    /// Counts one pump for what lingers.
    pub(crate) fn count_pump(&self) {
        let oldest = self.lingering.iter().fold(0, |later, bytes| bytes.swap(later, SeqCst));
        self.taken.fetch_sub(oldest, SeqCst);
    }

    pub(crate) fn awaited(&self) -> u64 {
        self.awaited.load(SeqCst)
    }

    pub(super) fn set_awaited(&self, bytes: u64) {
        if self.awaited.swap(bytes, SeqCst) != bytes {
            self.blocked.wake_all();
        }
    }

    pub(super) fn is_refusing(&self, bytes: u64) -> bool {
        self.refusal.load().as_ref().is_some_and(|refusal| bytes > refusal.above)
    }

    /// Why an object that has found no room fails, unless it is to wait for some.
    pub(super) fn reason_to_fail(&self, bytes: u64, may_wait: bool) -> Option<Error> {
        (self.is_refusing(bytes) || !may_wait).then(|| self.lack_of(bytes))
    }

    pub(super) fn lack_of(&self, bytes: u64) -> Error {
        let is_lowered = self.driver_limit.load(SeqCst) < self.budget.load(SeqCst);
        let cause = format!(
            "it needs {} more of the GPU, and {} of the budget of {} is in use{}{}",
            Size(bytes),
            Size(self.held()),
            Size(self.limit().unwrap_or_default()),
            if is_lowered { ", which was lowered when the driver ran out" } else { "" },
            self.refusal.load().as_deref().map_or("", |refusal| &refusal.largest_holders),
        );
        Error::new(ErrorKind::OutOfGpuMemory, cause)
    }

    pub(crate) fn set_refusal(&self, refusal: Option<Refusal>) {
        if refusal.is_some() || self.refusal.load().is_some() {
            self.refusal.store(refusal.map(Arc::new));
        }
    }

    pub(crate) fn grant(self: &Arc<Self>, bytes: u64) -> Option<Arc<Grant>> {
        let grant = || Arc::new(Grant { room: self.clone(), left: AtomicU64::new(bytes) });
        self.try_take(bytes).then(grant)
    }
}

impl Grant {
    /// Takes up to `bytes` of it, and returns how many.
    fn draw(&self, bytes: u64) -> u64 {
        let less = |left: u64| Some(left.saturating_sub(bytes));
        self.left.fetch_update(SeqCst, SeqCst, less).map_or(0, |left| left.min(bytes))
    }

    /// Gives back what has not been used, and returns how much that is.
    pub(crate) fn release(&self) -> u64 {
        let left = self.draw(u64::MAX);
        self.room.taken.fetch_sub(left, SeqCst);
        left
    }
}

/// Bytes, for people to read.
pub(crate) struct Size(pub(crate) u64);

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            ..0x10_0000 => write!(f, "{} KiB", self.0.div_ceil(1024)),
            bytes => write!(f, "{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        }
    }
}
