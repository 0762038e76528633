//! Lets go of long lists of handles, a few in each step.

use std::collections::VecDeque;

use hitchless_core::{AnyHandle, Assets};

use super::LOOKS_AT_ONCE;

#[derive(Default)]
pub(super) struct Releases {
    lists: VecDeque<Vec<AnyHandle>>,
    /// Whether the cache is cleared once the lists are empty.
    clears_cache: bool,
}

impl Releases {
    pub(super) fn add(&mut self, handles: Vec<AnyHandle>) {
        if !handles.is_empty() {
            self.lists.push_back(handles);
        }
    }

    /// Has the cache cleared once all that was added has been let go.
    pub(super) fn then_clear_cache(&mut self) {
        self.clears_cache = true;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lists.is_empty() && !self.clears_cache
    }

    pub(super) fn step(&mut self, assets: &Assets) {
        if let Some(handles) = self.lists.front_mut() {
            handles.truncate(handles.len().saturating_sub(LOOKS_AT_ONCE));
            if handles.is_empty() {
                assets.discard(self.lists.pop_front());
            }
        } else if std::mem::take(&mut self.clears_cache) {
            assets.clear_cache();
        }
    }
}
