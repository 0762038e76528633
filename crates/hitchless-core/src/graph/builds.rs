//! The attempts that have not ended, as the progress tracker shows them.

use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
use crossbeam_skiplist::SkipMap;

use super::attempt::Attempt;
use super::event::BuildKind;
use super::meter::AtomicShare;
use super::progress::Bar;
use super::slot::Role;
use crate::base::error::ErrorKind;
use crate::base::sync::{AtomicU64, AtomicUsize, Relaxed, SeqCst};

/// Every attempt but a batch's is a build. Any thread.
#[derive(Default)]
pub(crate) struct Builds {
    /// By the id of the attempt.
    active: SkipMap<u64, Weak<Attempt>>,
    /// How many of them are first loads of assets.
    assets: AtomicUsize,
    /// The one that last began or reported.
    current: AtomicU64,
    period: ArcSwap<Period>,
}

/// The builds since there last was none. Once none is active it never changes again.
#[derive(Default)]
pub(crate) struct Period {
    active: AtomicUsize,
    started: AtomicUsize,
    completed: AtomicUsize,
    failed: AtomicUsize,
    sum: AtomicShare,
    bar: Bar<()>,
}

impl Period {
    pub(super) fn sum(&self) -> &AtomicShare {
        &self.sum
    }

    /// Short of 1.
    pub(crate) fn progress(&self) -> f64 {
        self.bar.read(|()| self.sum.get())
    }

    /// The builds that have started and are not cancelled, have completed, and have failed.
    pub(crate) fn counts(&self) -> [usize; 3] {
        let (failed, completed) = (self.failed.load(SeqCst), self.completed.load(SeqCst));
        [self.started.load(SeqCst), completed, failed]
    }
}

fn is_first_load(attempt: &Attempt) -> bool {
    attempt.identity().role == Role::Asset && !attempt.is_reload()
}

impl Builds {
    pub(super) fn begin(&self, attempt: &Arc<Attempt>) {
        if attempt.identity().role == Role::Batch {
            return;
        }
        let period = self.join_period();
        period.started.fetch_add(1, SeqCst);
        attempt.meter().count_in(period);
        self.active.insert(attempt.id(), Arc::downgrade(attempt));
        self.assets.fetch_add(usize::from(is_first_load(attempt)), SeqCst);
    }

    fn join_period(&self) -> Arc<Period> {
        loop {
            let latest = self.period.load_full();
            let one_more = |active| (active > 0).then_some(active + 1);
            if latest.active.fetch_update(SeqCst, SeqCst, one_more).is_ok() {
                return latest;
            }
            let next = Arc::new(Period { active: AtomicUsize::new(1), ..Period::default() });
            if Arc::ptr_eq(&self.period.compare_and_swap(&latest, next.clone()), &latest) {
                return next;
            }
        }
    }

    /// Only the first call for an attempt counts.
    pub(crate) fn end(&self, attempt: &Attempt) {
        let Some(period) = attempt.meter().period() else { return };
        if self.active.remove(&attempt.id()).is_none() {
            return;
        }
        attempt.meter().advance(1.0);
        match attempt.failure().map(|failure| failure.kind()) {
            None => period.completed.fetch_add(1, SeqCst),
            Some(ErrorKind::Cancelled) => period.started.fetch_sub(1, SeqCst),
            Some(_) => period.failed.fetch_add(1, SeqCst),
        };
        period.active.fetch_sub(1, SeqCst);
        self.assets.fetch_sub(usize::from(is_first_load(attempt)), SeqCst);
    }

    pub(crate) fn pending_assets(&self) -> usize {
        self.assets.load(SeqCst)
    }

    pub(crate) fn note_current(&self, attempt: &Attempt) {
        self.current.store(attempt.id(), Relaxed);
    }

    /// Oldest first.
    pub(crate) fn active(&self) -> impl Iterator<Item = Arc<Attempt>> {
        self.active.iter().filter_map(|entry| entry.value().upgrade())
    }

    /// The present period or the last.
    pub(crate) fn period(&self) -> Arc<Period> {
        self.period.load_full()
    }

    /// A build to show, if any is active.
    pub(crate) fn current(&self) -> Option<Arc<Attempt>> {
        let latest = self.active.get(&self.current.load(Relaxed));
        let candidates =
            latest.and_then(|it| it.value().upgrade()).into_iter().chain(self.active().take(16));
        // A scene only stands for its assets, which say more.
        candidates.min_by_key(|attempt| attempt.identity().key.kind == BuildKind::Scene)
    }
}
