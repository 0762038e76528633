//! The progress of an attempt with all that it waits for, as one number that never falls.
//!
//! Whoever asks adds it up, so loads that nobody watches pay nothing, and an asset that thousands
//! wait for has nobody to tell. One reading looks at a bounded number of assets. A larger graph is
//! covered over several readings, starting with the oldest assets, which end first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::attempt::{Attempt, Dependencies};
use super::meter::Share;
use super::slot::{Role, Slot};
use crate::base::sync::{AtomicFraction, Mutex};

/// Progress stays below this until the request is done.
pub(crate) const ALMOST: f64 = 0.999;
/// In one reading: the most edges that are followed for the first time, the most of the oldest
/// assets that are looked at, and how many of the others are.
const NEW_EDGES: usize = 128;
const OLDEST_ASSETS: usize = 256;
const OTHER_ASSETS: usize = 64;
/// The look at the oldest stops after this many that have not ended.
const UNFINISHED_OLDEST: usize = 32;

/// A bar that is moved by a sum, which `S` keeps. A reading never waits: while another thread is
/// moving the bar, it gives what the bar shows.
#[derive(Default)]
pub(super) struct Bar<S> {
    shown: AtomicFraction,
    /// The sum when the bar last moved, and whatever it takes to find the next.
    state: Mutex<(Share, S)>,
}

impl<S> Bar<S> {
    /// Moves the bar by the share of the outstanding work that was done since it last moved. Work
    /// that is found late thus slows the bar and never sets it back.
    pub(super) fn read(&self, sum: impl FnOnce(&mut S) -> Share) -> f64 {
        let Some(mut state) = self.state.try_lock() else { return self.shown.get() };
        let (before, now) = (state.0, sum(&mut state.1));
        let average = if now.weighed > 0.0 { now.weight / now.weighed } else { 1.0 };
        let gained =
            now.done - before.done + (now.unweighed_done - before.unweighed_done) * average;
        let shown = self.shown.get();
        if gained <= 0.0 {
            return shown;
        }
        state.0 = now;
        let outstanding = now.weight - now.done + (now.unweighed - now.unweighed_done) * average;
        let moved = shown + (1.0 - shown) * gained / (gained + outstanding.max(0.0));
        self.shown.raise(moved.min(ALMOST))
    }
}

#[derive(Default)]
pub(super) struct Progress(Bar<Survey>);

impl Progress {
    pub(super) fn read(&self, root: &Attempt) -> f64 {
        self.0.read(|survey| survey.update(root))
    }
}

/// What is known of the assets below one attempt. Each counts once.
#[derive(Default)]
struct Survey {
    root: Counted,
    /// Those that have not ended or have edges yet to be followed, by the id of their slot.
    open: BTreeMap<u64, (Arc<Slot>, Counted)>,
    /// The id from which the next reading looks at the others.
    next: u64,
    totals: Totals,
}

/// What one asset adds to the sum.
#[derive(Default)]
struct Counted {
    share: Share,
    /// Edges that have been followed, and how many of those had ended before they were made.
    followed: usize,
    followed_ended_before: usize,
}

#[derive(Default)]
struct Totals {
    sum: Share,
    seen: BTreeSet<u64>,
    /// Seen in this reading and not yet counted.
    found: Vec<Arc<Slot>>,
    edges_left: usize,
}

impl Survey {
    fn update(&mut self, root: &Attempt) -> Share {
        self.totals.edges_left = NEW_EDGES;
        let is_batch = root.identity().role == Role::Batch;
        let own = if is_batch { Share::default() } else { root.meter().share() };
        self.totals.count(&mut self.root, own, root.dependencies());

        let (mut from, mut unfinished) = (0, 0);
        for _ in 0..OLDEST_ASSETS {
            let Some((id, is_finished)) = self.look_at_first(from) else { break };
            from = id + 1;
            unfinished += usize::from(!is_finished);
            if unfinished == UNFINISHED_OLDEST {
                break;
            }
        }
        self.next = if self.open.len() > OTHER_ASSETS { self.next.max(from) } else { from };
        for _ in 0..OTHER_ASSETS {
            self.next = self.look_at_first(self.next).map_or(0, |(id, _)| id + 1);
            if self.next == 0 {
                break;
            }
        }

        while let Some(slot) = self.totals.found.pop() {
            let mut counted = Counted::default();
            if !self.totals.count_slot(&slot, &mut counted) {
                self.open.insert(slot.id(), (slot, counted));
            }
        }
        self.totals.sum
    }

    /// Counts anew the first open asset whose id is at least `from`. Returns that id, and whether
    /// the asset is finished.
    fn look_at_first(&mut self, from: u64) -> Option<(u64, bool)> {
        let (&id, (slot, counted)) = self.open.range_mut(from..).next()?;
        let is_finished = self.totals.count_slot(slot, counted);
        if is_finished {
            self.open.remove(&id);
        }
        Some((id, is_finished))
    }
}

impl Totals {
    /// True if nothing about the asset can change any more.
    fn count_slot(&mut self, slot: &Slot, counted: &mut Counted) -> bool {
        let content = slot.content();
        self.count(counted, content.share(), content.dependencies());
        content.version().is_some() && counted.followed >= content.dependencies().edges().len()
    }

    fn count(&mut self, counted: &mut Counted, own: Share, dependencies: &Dependencies) {
        while self.edges_left > 0
            && let Some(edge) = dependencies.edges().get(counted.followed)
        {
            self.edges_left -= 1;
            counted.followed += 1;
            if edge.had_ended {
                counted.followed_ended_before += 1;
            } else if self.seen.insert(edge.slot.id()) {
                self.found.push(edge.slot.clone());
            }
        }
        // The edges that are left count as average assets. If more dependencies have ended than have
        // been followed, the rest of those must be among them.
        let ended = dependencies.ready() + dependencies.failed();
        let skipped = dependencies.ended_before().saturating_sub(counted.followed_ended_before);
        let left = dependencies.edges().len().saturating_sub(counted.followed + skipped);
        let left_done = ended.saturating_sub(counted.followed + skipped).min(left);
        let rest =
            Share { unweighed: left as f64, unweighed_done: left_done as f64, ..Share::default() };
        let before = std::mem::replace(&mut counted.share, own + rest);
        self.sum = self.sum + (counted.share - before);
    }
}
