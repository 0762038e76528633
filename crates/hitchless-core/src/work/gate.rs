//! Rations something scarce among jobs, in order of rank: decoded bytes, or reads at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};

use arc_swap::ArcSwapOption;

use super::job::Job;
use crate::base::priority::Rank;
use crate::base::sync::{AtomicU64, Mutex, SeqCst};

/// A job is let in while others are using less than the limit, whatever it asks for, so use can
/// pass the limit by one request and a large request never starves.
///
/// Only what will come back by itself counts. What the asking job holds does not, nor what parked
/// jobs hold: they may be waiting for this one. What downloads hold counts only against other
/// downloads that are no more urgent, so that a slow server holds up no decoder and no urgent file.
pub(crate) struct Gate {
    limit: AtomicU64,
    used: AtomicU64,
    /// The part of `used` that parked jobs and downloads hold.
    parked: AtomicU64,
    /// The part of `parked` that is held by downloads that are not waiting here, by [`urgency`].
    downloading: [AtomicU64; 3],
    lines: [Line; 2],
}

/// Who is asking. Each has a line of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Asking {
    Job,
    Download,
}

#[derive(Default)]
struct Line {
    /// Only the waiting jobs take this lock.
    waiting: Mutex<Waiting>,
    /// A copy of the first of them, so that giving something back takes no lock.
    first: ArcSwapOption<(Rank, Waker)>,
}

#[derive(Default)]
struct Waiting {
    /// By rank, and then by a ticket that makes the key unique.
    jobs: BTreeMap<(Rank, u64), Arc<(Rank, Waker)>>,
    tickets: u64,
}

/// 0 below normal priority, 1 at it, and 2 above it.
fn urgency(rank: Rank) -> usize {
    (rank.priority.0.signum() + 1) as usize
}

impl Gate {
    pub(crate) fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self {
            limit: AtomicU64::new(limit),
            used: AtomicU64::new(0),
            parked: AtomicU64::new(0),
            downloading: Default::default(),
            lines: Default::default(),
        })
    }

    pub(crate) fn used(&self) -> u64 {
        self.used.load(SeqCst)
    }

    pub(crate) fn set_limit(&self, limit: u64) {
        self.limit.store(limit, SeqCst);
        self.wake_first();
    }

    /// `own` is what the asking job holds already.
    fn admits(&self, asking: Asking, rank: Rank, own: u64) -> bool {
        let limit = self.limit.load(SeqCst);
        // Priorities above normal have room of their own, so they need not wait for a drain.
        let headroom = if rank.priority.0 > 0 { limit.div_ceil(2) } else { 0 };
        let downloads: u64 = match asking {
            Asking::Download => {
                self.downloading[urgency(rank)..].iter().map(|it| it.load(SeqCst)).sum()
            }
            Asking::Job => 0,
        };
        let of_others = self.used().saturating_sub(self.parked.load(SeqCst).saturating_add(own));
        of_others.saturating_add(downloads) < limit.saturating_add(headroom).max(1)
    }

    /// Wakes the first of each line if it can come in. Call it after whatever makes room.
    fn wake_first(&self) {
        for asking in [Asking::Job, Asking::Download] {
            let first = self.lines[asking as usize].first.load_full();
            if let Some((_, waker)) = first.as_deref().filter(|it| self.admits(asking, it.0, 0)) {
                waker.wake_by_ref();
            }
        }
    }

    /// Takes `amount` without waiting, for memory that exists already.
    pub(crate) fn take(self: &Arc<Self>, amount: u64) -> Reservation {
        self.used.fetch_add(amount, SeqCst);
        Reservation { gate: self.clone(), amount }
    }

    /// Waits for the turn of `job`, which holds `own()` already, and takes `amount`.
    pub(crate) async fn reserve(
        self: &Arc<Self>,
        job: &Job,
        amount: u64,
        own: impl Fn() -> u64,
    ) -> Reservation {
        self.wait(Asking::Job, job, own, || self.take(amount)).await
    }

    /// Likewise, for more room for a download.
    pub(crate) async fn reserve_download(
        self: &Arc<Self>,
        job: &Job,
        amount: u64,
        own: impl Fn() -> u64,
        download: &Download,
    ) {
        // Or downloads that come in pieces would wait for each other.
        let held = download.uncount();
        self.wait(Asking::Download, job, own, || {
            download.amount.fetch_add(amount, SeqCst);
            let urgency = urgency(job.rank());
            download.counted[urgency].fetch_add(held + amount, SeqCst);
            self.downloading[urgency].fetch_add(held + amount, SeqCst);
            self.parked.fetch_add(amount, SeqCst);
            self.used.fetch_add(amount, SeqCst);
        })
        .await;
    }

    async fn wait<T>(
        &self,
        asking: Asking,
        job: &Job,
        own: impl Fn() -> u64,
        take: impl Fn() -> T,
    ) -> T {
        let line = &self.lines[asking as usize];
        let mut place = PlaceInLine { gate: self, line, key: None };
        std::future::poll_fn(|cx| {
            let (rank, own) = (job.rank(), own());
            let mut waiting = line.waiting.lock();
            if let Some(key) = place.key.take() {
                waiting.jobs.remove(&key);
            }
            let is_first = waiting.jobs.keys().next().is_none_or(|(other, _)| rank <= *other);
            let taken = (is_first && self.admits(asking, rank, own)).then(&take);
            if taken.is_none() {
                waiting.tickets += 1;
                let key = *place.key.insert((rank, waiting.tickets));
                waiting.jobs.insert(key, Arc::new((rank, cx.waker().clone())));
            }
            let is_anyone_waiting = line.publish(&waiting);
            drop(waiting);
            // Room may have come before the line's new first could be seen.
            if is_anyone_waiting {
                self.wake_first();
            }
            taken.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Notes that a job holding `amount` waits for something, until the result is dropped.
    pub(crate) fn park(self: &Arc<Self>, amount: u64) -> Parked {
        if amount > 0 {
            self.parked.fetch_add(amount, SeqCst);
            self.wake_first();
        }
        Parked { gate: self.clone(), amount }
    }
}

impl Line {
    /// Brings `first` up to date, and says whether there is one.
    fn publish(&self, waiting: &Waiting) -> bool {
        let first = waiting.jobs.values().next();
        if self.first.load().as_ref().map(Arc::as_ptr) != first.map(Arc::as_ptr) {
            self.first.store(first.cloned());
        }
        first.is_some()
    }
}

/// Leaves the line when the waiting job is dropped.
struct PlaceInLine<'a> {
    gate: &'a Gate,
    line: &'a Line,
    key: Option<(Rank, u64)>,
}

impl Drop for PlaceInLine<'_> {
    fn drop(&mut self) {
        let Some(key) = self.key else { return };
        let mut waiting = self.line.waiting.lock();
        waiting.jobs.remove(&key);
        self.line.publish(&waiting);
        drop(waiting);
        self.gate.wake_first();
    }
}

/// A share of a gate, given back when dropped.
pub(crate) struct Reservation {
    gate: Arc<Gate>,
    amount: u64,
}

impl Reservation {
    pub(crate) fn amount(&self) -> u64 {
        self.amount
    }

    pub(crate) fn absorb(&mut self, mut other: Self) {
        debug_assert!(Arc::ptr_eq(&self.gate, &other.gate));
        self.amount += std::mem::take(&mut other.amount);
    }

    /// Moves `amount` into a reservation of its own, taking from the gate whatever this one lacks.
    pub(crate) fn split(&mut self, amount: u64) -> Self {
        let moved = amount.min(self.amount);
        self.amount -= moved;
        let mut part = self.gate.take(amount - moved);
        part.amount = amount;
        part
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.gate.used.fetch_sub(self.amount, SeqCst);
            self.gate.wake_first();
        }
    }
}

/// What one download holds of a gate, given back when dropped.
pub(crate) struct Download {
    gate: Arc<Gate>,
    amount: AtomicU64,
    /// The part of that which is in the gate's `downloading`: all, or none while it waits for more.
    counted: [AtomicU64; 3],
}

impl Download {
    pub(crate) fn new(gate: &Arc<Gate>) -> Self {
        Self { gate: gate.clone(), amount: AtomicU64::new(0), counted: Default::default() }
    }

    /// Takes it out of the gate's `downloading`, and returns how much that was.
    fn uncount(&self) -> u64 {
        let mut all = 0;
        for (own, of_gate) in self.counted.iter().zip(&self.gate.downloading) {
            let amount = own.swap(0, SeqCst);
            of_gate.fetch_sub(amount, SeqCst);
            all += amount;
        }
        all
    }

    /// Turns what it holds into an ordinary reservation.
    pub(crate) fn finish(&self) -> Reservation {
        let amount = self.amount.swap(0, SeqCst);
        if amount > 0 {
            self.gate.parked.fetch_sub(amount, SeqCst);
            self.uncount();
            self.gate.wake_first();
        }
        Reservation { gate: self.gate.clone(), amount }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        drop(self.finish());
    }
}

pub(crate) struct Parked {
    gate: Arc<Gate>,
    amount: u64,
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.gate.parked.fetch_sub(self.amount, SeqCst);
    }
}
