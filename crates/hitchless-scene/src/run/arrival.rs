//! How far the zones around a place have loaded, and the loading screen's wait for them.

use glam::Vec3;

use super::load::{SceneLoad, Stage};

/// How far the zones that are within their load distance of a place have come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ZoneProgress {
    /// How many there are.
    pub zones: usize,
    /// How many of them are revealed.
    pub loaded: usize,
    /// How many have failed, even if they are being tried again.
    pub failed: usize,
    /// The sum of the progress of the others.
    under_way: f64,
}

impl ZoneProgress {
    /// Whether every one has loaded or failed. It is true if there are none.
    pub fn is_done(&self) -> bool {
        self.loaded + self.failed == self.zones
    }

    /// From 0 to 1, and exactly 1 when it [is done](Self::is_done).
    pub fn progress(&self) -> f64 {
        let ended = (self.loaded + self.failed) as f64;
        if self.is_done() { 1.0 } else { (ended + self.under_way) / self.zones as f64 }
    }

    pub(super) fn add_waiting(&mut self) {
        self.zones += 1;
    }

    pub(super) fn add(&mut self, load: &SceneLoad, has_failed_before: bool) {
        self.zones += 1;
        match load.stage() {
            Stage::Done => self.loaded += 1,
            Stage::Failed => self.failed += 1,
            _ if has_failed_before => self.failed += 1,
            _ => self.under_way += load.progress(),
        }
    }
}

/// The wait for the zones around the places where the viewers begin in a new scene.
#[derive(Default)]
pub(super) struct Arrival {
    /// Fixed by the first survey, so that a viewer who moves on cannot make the wait endless. While
    /// there are any, the survey under way is counting for this arrival.
    pub(super) places: Vec<Vec3>,
    pub(super) counted: ZoneProgress,
    /// The most that any survey has found.
    pub(super) progress: f64,
}
