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
    pub(crate) unweighed: f64,
}

#[derive(Default)]
pub(crate) struct Tally(Mutex<Sum>);

#[derive(Default)]
struct Sum {
    total: Share,
    shown: f64,
    done_when_shown: f64,
}

impl Tally {
    pub(crate) fn replace(&self, old: Share, new: Share) {
        let total = &mut self.0.lock().total;
        total.weight += new.weight - old.weight;
        total.done += new.done - old.done;
        total.weighed += new.weighed - old.weighed;
        total.unweighed += new.unweighed - old.unweighed;
    }

    /// Moves the bar by the share of the outstanding work that was done since the last reading.
    /// Work that is found late thus slows the bar and never sets it back.
    pub(crate) fn read(&self) -> f64 {
        let sum = &mut *self.0.lock();
        let Share { weight, done, weighed, unweighed } = sum.total;
        let gained = done - sum.done_when_shown;
        if gained > 0.0 {
            // A file that has not been opened yet is taken to be an average one.
            let guessed = unweighed * weight / weighed.max(1.0);
            let outstanding = (weight - done).max(0.0) + guessed;
            sum.shown += (1.0 - sum.shown) * gained / (gained + outstanding);
            sum.shown = sum.shown.min(ALMOST);
            sum.done_when_shown = done;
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

    pub(crate) fn is_weighed(&self) -> bool {
        self.file_bytes.is_some()
    }

    pub(crate) fn add_bytes(&mut self, bytes: u64) {
        self.file_bytes = Some(self.file_bytes.unwrap_or(0).saturating_add(bytes));
        self.report();
    }

    pub(crate) fn advance(&mut self, fraction: f64) {
        if fraction > self.fraction {
            self.fraction = fraction.min(1.0);
            self.report();
        }
    }

    pub(crate) fn finish(&mut self) {
        self.fraction = 1.0;
        self.add_bytes(0);
        self.tallies = Vec::new();
    }

    fn report(&mut self) {
        let share = match self.file_bytes {
            _ if self.weightless => Share::default(),
            None => Share { unweighed: 1.0, ..Share::default() },
            Some(bytes) => {
                let weight = bytes.saturating_add(Self::OVERHEAD) as f64;
                Share { weight, done: weight * self.fraction, weighed: 1.0, unweighed: 0.0 }
            }
        };
        let old = std::mem::replace(&mut self.share, share);
        self.tallies.iter().for_each(|tally| tally.replace(old, share));
    }
}
