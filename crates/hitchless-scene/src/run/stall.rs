//! Finds what a stalled load waits for.

use std::collections::BTreeSet;

use hitchless_core::{AnyHandle, AssetId, Assets};

use super::LOOKS_AT_ONCE;

const MOST_NAMED: usize = 10;

/// A search, depth first, for the unfinished assets that wait for no other.
pub(super) struct StallSearch {
    /// The unfinished assets from the root down to where the search is.
    trail: Vec<AnyHandle>,
    /// One for each of `trail`.
    visits: Vec<Visit>,
    seen: BTreeSet<AssetId>,
    found: Vec<String>,
}

#[derive(Default)]
struct Visit {
    next_dependency: usize,
    waits_for_another: bool,
}

impl StallSearch {
    pub(super) fn below(root: AnyHandle) -> Self {
        let visits = vec![Visit::default()];
        Self { trail: vec![root], visits, seen: BTreeSet::new(), found: Vec::new() }
    }

    /// Follows the next few edges. At the end of the search, returns the paths of up to ten assets.
    pub(super) fn step(&mut self) -> Option<Vec<String>> {
        for _ in 0..LOOKS_AT_ONCE {
            let (Some(asset), Some(visit)) = (self.trail.last(), self.visits.last_mut()) else {
                break;
            };
            let dependency = asset.dependency(visit.next_dependency);
            visit.next_dependency += 1;
            match dependency {
                Some(dependency) if dependency.is_done() => {}
                Some(dependency) => {
                    visit.waits_for_another = true;
                    if self.seen.insert(dependency.id()) {
                        self.trail.push(dependency);
                        self.visits.push(Visit::default());
                    }
                }
                None => {
                    if !visit.waits_for_another && self.found.len() < MOST_NAMED {
                        self.found.push(asset.path().to_owned());
                    }
                    self.trail.pop();
                    self.visits.pop();
                }
            }
        }
        let is_over = self.trail.is_empty() || self.found.len() == MOST_NAMED;
        is_over.then(|| std::mem::take(&mut self.found))
    }

    pub(super) fn into_handles(self, assets: &Assets) -> Vec<AnyHandle> {
        assets.discard(self.seen);
        self.trail
    }
}
