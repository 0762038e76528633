//! The failures, problems and warnings below an asset.
//!
//! They form a tree of their own, which has only the branches that lead to one and holds no asset.
//! So listing them costs what there is to list, and can be done after the asset has gone.

use std::collections::HashSet;
use std::sync::Arc;

use crossbeam_skiplist::SkipMap;
use once_cell::race::OnceBox;

use super::attempt::Dependencies;
use super::slot::{Identity, Role, Slot};
use crate::base::append_list::AppendList;
use crate::base::error::{Error, Warning};
use crate::base::flat_drop::drop_flat;
use crate::base::work_count::count_work;

/// An asset's warnings beyond this many are dropped.
const MOST_WARNINGS: usize = 100;

#[derive(Clone, Copy)]
enum Sort {
    Problems,
    Warnings,
}

/// The dependencies that have ended with findings of one sort, by the index of their edge.
type Branches = OnceBox<SkipMap<usize, Arc<FindingsNode>>>;

/// What one attempt has found.
pub(crate) struct FindingsNode {
    slot_id: u64,
    name: Arc<str>,
    is_batch: bool,
    failure: Option<Error>,
    warnings: AppendList<Warning>,
    /// By [`Sort`].
    below: [Branches; 2],
}

impl FindingsNode {
    pub(super) fn new(identity: &Identity) -> Arc<Self> {
        Arc::new(Self {
            slot_id: identity.id,
            name: identity.name.clone(),
            is_batch: identity.role == Role::Batch,
            failure: None,
            warnings: AppendList::default(),
            below: Default::default(),
        })
    }

    /// What is left of it when its attempt has failed: the failure, and its own warnings.
    pub(super) fn of_failure(&self, failure: &Error) -> Arc<Self> {
        let failed = Self {
            name: self.name.clone(),
            failure: Some(failure.clone()),
            warnings: AppendList::default(),
            below: Default::default(),
            ..*self
        };
        for warning in self.warnings.iter() {
            failed.warnings.push(warning.clone());
        }
        Arc::new(failed)
    }

    pub(crate) fn warn(&self, warning: Warning) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.iter().any(|it| *it == warning) {
            self.warnings.push(warning);
        }
    }

    fn has_below(&self, sort: Sort) -> bool {
        self.below[sort as usize].get().is_some_and(|branches| !branches.is_empty())
    }

    /// Whether a dependency at any depth has failed and is done without.
    pub(crate) fn has_problems(&self) -> bool {
        self.has_below(Sort::Problems)
    }

    fn has(&self, sort: Sort) -> bool {
        let has_own = match sort {
            Sort::Problems => self.failure.is_some(),
            Sort::Warnings => self.warnings.len() > 0,
        };
        has_own || self.has_below(sort)
    }

    /// Makes `child` what the edge at `index` leads to. True if that changes which sorts this has,
    /// so that those above it must follow it anew.
    pub(crate) fn follow(&self, index: usize, child: &Arc<Self>) -> bool {
        let mut has_changed = false;
        for sort in [Sort::Problems, Sort::Warnings] {
            let (branches, had) = (&self.below[sort as usize], self.has(sort));
            if child.has(sort) {
                branches.get_or_init(Box::default).insert(index, child.clone());
            } else if let Some(branches) = branches.get() {
                branches.remove(&index);
            }
            has_changed |= had != self.has(sort);
        }
        has_changed
    }
}

impl Drop for FindingsNode {
    fn drop(&mut self) {
        if self.below.iter().any(|branches| branches.get().is_some()) {
            drop_flat(std::mem::take(&mut self.below));
        }
    }
}

/// What has been found below an asset, to be listed later. Cheap to clone and usable on any thread.
#[derive(Clone)]
pub struct Findings {
    node: Arc<FindingsNode>,
    /// For an attempt that has not ended: the way to what its unfinished dependencies have found.
    unfinished: Option<Arc<Dependencies>>,
}

impl Findings {
    /// It holds no asset, and so lacks what dependencies have found that have yet to end.
    pub(crate) fn detached(slot: &Slot) -> Self {
        Self { node: slot.content().findings().clone(), unfinished: None }
    }

    pub(crate) fn of(slot: &Slot) -> Self {
        let content = slot.content();
        let unfinished = content.version().is_none().then(|| content.dependencies().clone());
        Self { node: content.findings().clone(), unfinished }
    }

    /// The first branch whose edge has at least this index, and that index.
    fn branch_from(&self, index: usize, sort: Sort) -> Option<(usize, Self)> {
        count_work(1);
        if let Some(dependencies) = &self.unfinished {
            return Some((index, Self::of(&dependencies.edges().get(index)?.slot)));
        }
        let entry = self.node.below[sort as usize].get()?.range(index..).next()?;
        Some((*entry.key(), Self { node: entry.value().clone(), unfinished: None }))
    }

    /// Has `look` see each asset below once, in the order in which they were named, with the way
    /// down to it.
    fn walk<T>(
        &self,
        sort: Sort,
        mut look: impl FnMut(&FindingsNode, &[(Self, usize)]) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let mut seen = HashSet::new();
        let mut trail = vec![(self.clone(), 0)];
        std::iter::from_fn(move || {
            loop {
                let (above, next) = trail.last_mut()?;
                let Some((index, below)) = above.branch_from(*next, sort) else {
                    trail.pop();
                    continue;
                };
                *next = index + 1;
                // An asset may be both a failed member and another member's problem.
                let is_failed_member = matches!(sort, Sort::Problems)
                    && above.node.is_batch
                    && below.node.failure.is_some();
                if seen.insert((below.node.slot_id, is_failed_member)) {
                    let found = look(&below.node, &trail);
                    trail.push((below, 0));
                    if found.is_some() {
                        return found;
                    }
                }
            }
        })
    }

    /// Why the members of a batch have failed.
    pub(crate) fn failed_members(&self) -> impl Iterator<Item = Error> {
        self.walk(Sort::Problems, |node, trail| node.failure.clone().filter(|_| is_in_batch(trail)))
    }

    pub(crate) fn each_problem(&self) -> impl Iterator<Item = Error> {
        self.walk(Sort::Problems, |node, trail| {
            let failure = node.failure.clone().filter(|_| !is_in_batch(trail))?;
            let askers = trail.iter().rev().take(32);
            Some(askers.fold(failure, |error, (asker, _)| error.seen_from(&asker.node.name)))
        })
    }

    /// The dependencies, at any depth, that failed and are done without.
    pub fn problems(&self) -> Vec<Error> {
        self.each_problem().collect()
    }

    /// The warnings about the asset and its dependencies.
    pub fn warnings(&self) -> Vec<Warning> {
        let own = |node: &FindingsNode| node.warnings.iter().cloned().collect::<Vec<_>>();
        let below = self.walk(Sort::Warnings, |node, _| Some(own(node))).flatten();
        own(&self.node).into_iter().chain(below).collect()
    }
}

fn is_in_batch(trail: &[(Findings, usize)]) -> bool {
    trail.last().is_some_and(|(above, _)| above.node.is_batch)
}
