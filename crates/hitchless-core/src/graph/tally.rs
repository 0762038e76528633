//! Adds up the progress of many nodes into one number that never falls.

use std::sync::Arc;

use crate::base::sync::Mutex;

/// Progress stays below this until the request is done.
const ALMOST: f64 = 0.999;

/// One node's part in a tally, or the sum of many.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Share {
    /// Bytes of work, where known.
    pub(crate) weight: f64,
    pub(crate) done: f64,
    pub(crate) weighed: f64,
    /// Nodes of unknown size, which are taken to be average ones, and how many of them are done.
    pub(crate) unweighed: f64,
    pub(crate) unweighed_done: f64,
}

#[derive(Default)]
pub(crate) struct Tally(Mutex<Sum>);

#[derive(Default)]
struct Sum {
    total: Share,
    shown: f64,
    when_shown: Share,
}

impl Tally {
    pub(crate) fn replace(&self, old: Share, new: Share) {
        let total = &mut self.0.lock().total;
        total.weight += new.weight - old.weight;
        total.done += new.done - old.done;
        total.weighed += new.weighed - old.weighed;
        total.unweighed += new.unweighed - old.unweighed;
        total.unweighed_done += new.unweighed_done - old.unweighed_done;
    }

    /// Moves the bar by the share of the outstanding work that was done since the last reading.
    /// Work that is found late thus slows the bar and never sets it back.
    pub(crate) fn read(&self) -> f64 {
        let sum = &mut *self.0.lock();
        let (now, before) = (sum.total, sum.when_shown);
        let average = if now.weighed > 0.0 { now.weight / now.weighed } else { 1.0 };
        let gained =
            now.done - before.done + (now.unweighed_done - before.unweighed_done) * average;
        if gained > 0.0 {
            let outstanding =
                now.weight - now.done + (now.unweighed - now.unweighed_done) * average;
            sum.shown += (1.0 - sum.shown) * gained / (gained + outstanding.max(0.0));
            sum.shown = sum.shown.min(ALMOST);
            sum.when_shown = now;
        }
        sum.shown
    }
}

/// How far one node has come, and the tallies that follow it.
#[derive(Default)]
pub(crate) struct Meter {
    /// The size of the files that the node reads, once any is known.
    file_bytes: Option<u64>,
    /// From 0 to 1.
    fraction: f64,
    /// The fraction when it last finished reading a file.
    after_reading: f64,
    /// Whether the node only gathers others, and so is no work itself.
    weightless: bool,
    share: Share,
    tallies: Vec<Arc<Tally>>,
}

impl Meter {
    /// What a file costs whatever its size, as bytes.
    const OVERHEAD: u64 = 4096;

    pub(crate) fn weightless() -> Self {
        Self { weightless: true, ..Self::default() }
    }

    /// Starts reporting to `tally`. False if it did already.
    pub(crate) fn follow(&mut self, tally: &Arc<Tally>) -> bool {
        if self.tallies.iter().any(|known| Arc::ptr_eq(known, tally)) {
            return false;
        }
        self.report();
        tally.replace(Share::default(), self.share);
        self.tallies.push(tally.clone());
        true
    }

    pub(crate) fn tallies(&self) -> &[Arc<Tally>] {
        &self.tallies
    }

    pub(crate) fn file_bytes(&self) -> u64 {
        self.file_bytes.unwrap_or(0)
    }

    pub(crate) fn fraction(&self) -> f64 {
        self.fraction
    }

    pub(crate) fn is_weighed(&self) -> bool {
        self.file_bytes.is_some()
    }

    pub(crate) fn add_bytes(&mut self, bytes: u64) {
        self.file_bytes = Some(self.file_bytes.unwrap_or(0).saturating_add(bytes));
        self.report();
    }

    /// Adds a further file, without counting any of it as done.
    pub(crate) fn add_unread_bytes(&mut self, bytes: u64) {
        let before = self.file_bytes().saturating_add(Self::OVERHEAD) as f64;
        self.fraction *= before / (before + bytes as f64);
        self.add_bytes(bytes);
    }

    pub(crate) fn end_reading(&mut self, at_least: f64) {
        self.advance(at_least);
        self.after_reading = self.fraction;
    }

    /// Advances by `share` of the way from the end of reading to `end`.
    pub(crate) fn advance_towards(&mut self, end: f64, share: f64) {
        self.advance(self.after_reading + (end - self.after_reading) * share);
    }

    pub(crate) fn advance(&mut self, fraction: f64) {
        if fraction > self.fraction {
            self.fraction = fraction.min(1.0);
            self.report();
        }
    }

    pub(crate) fn finish(&mut self) {
        self.advance(1.0);
        self.tallies = Vec::new();
    }

    fn report(&mut self) {
        let share = match self.file_bytes {
            _ if self.weightless => Share::default(),
            None => Share { unweighed: 1.0, unweighed_done: self.fraction, ..Share::default() },
            Some(bytes) => {
                let weight = bytes.saturating_add(Self::OVERHEAD) as f64;
                Share { weight, done: weight * self.fraction, weighed: 1.0, ..Share::default() }
            }
        };
        let old = std::mem::replace(&mut self.share, share);
        self.tallies.iter().for_each(|tally| tally.replace(old, share));
    }
}
