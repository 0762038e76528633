//! Shares one frame's budget among the plugin's systems, the pump and the uploads.

use std::time::Duration;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use hitchless::Budget;

use crate::render::Report;

/// Runs after all of the main world's other schedules.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FrameEnd;

/// Its moments are by the library's clock.
#[derive(Resource)]
pub(crate) struct Timing {
    assets: hitchless::Assets,
    /// Whether uploads take their time from the game's thread, as they do without pipelined rendering.
    shares_thread: bool,
    budget: Budget,
    began_at: Duration,
    pump_ended_at: Duration,
    systems_ended_at: Duration,
    frame_ended_at: Duration,
    /// What the pump has charged for the rest of this frame.
    charged: Duration,
    /// What the last frame spent after its pump, and this one is expected to.
    expected_after_pump: Duration,
    has_skipped_uploads: bool,
}

impl Timing {
    pub(crate) fn new(assets: &hitchless::Assets, shares_thread: bool) -> Self {
        let now = assets.now();
        Self {
            assets: assets.clone(),
            shares_thread,
            budget: assets.budget(),
            began_at: now,
            pump_ended_at: now,
            systems_ended_at: now,
            frame_ended_at: now,
            charged: Duration::ZERO,
            expected_after_pump: Duration::ZERO,
            has_skipped_uploads: false,
        }
    }

    /// Returns what the last frame took after the plugin's systems, without its uploads, and without the
    /// drawing, which waits for the screen.
    pub(crate) fn begin_frame(&mut self, budget: Budget, report: Option<&Report>) -> Duration {
        let (end, uploads) = match report.filter(|_| self.shares_thread) {
            Some(report) => (report.prepared_at, report.upload_time),
            None => (self.frame_ended_at, Duration::ZERO),
        };
        self.expected_after_pump =
            self.systems_ended_at.saturating_sub(self.pump_ended_at) + uploads;
        (self.budget, self.began_at) = (budget, self.assets.now());
        end.saturating_sub(self.systems_ended_at + uploads)
    }

    fn spent(&self) -> Duration {
        self.assets.now().saturating_sub(self.began_at)
    }

    /// Whether one more load may be started or released, besides those that will cost `later`.
    pub(crate) fn has_time_to_start(&self, later: Duration) -> bool {
        self.spent().saturating_add(later) < self.budget.time() / 2
    }

    /// What comes off the pump's budget. The pump keeps three eighths of it in any case.
    pub(crate) fn owed_before_pump(&self) -> Duration {
        self.spent() + self.expected_after_pump
    }

    pub(crate) fn note_pump(&mut self, charged: Duration) {
        (self.pump_ended_at, self.charged) = (self.assets.now(), charged);
    }

    /// Returns the budget for uploads: on the game's thread, what is left. With nothing left they wait,
    /// but never two frames in a row.
    pub(crate) fn end_systems(&mut self) -> Option<Budget> {
        self.systems_ended_at = self.assets.now();
        if !self.shares_thread {
            return Some(self.budget);
        }
        let left = self.budget.time().saturating_sub(self.spent().saturating_add(self.charged));
        self.has_skipped_uploads = left.is_zero() && !self.has_skipped_uploads;
        let budget = Budget::new(left).with_byte_cap(self.budget.byte_cap());
        (!self.has_skipped_uploads).then_some(budget)
    }
}

pub(crate) fn note_frame_end(mut timing: ResMut<Timing>) {
    timing.frame_ended_at = timing.assets.now();
}
