//! What Bevy pays later in the frame for each thing that the plugin does, and how that is learned.
//!
//! The rest of a frame has work of its own, which grows with the world. So costs are learned from the
//! difference between two frames in a row, in which that work is about the same.

use std::time::Duration;

use bevy::prelude::*;

/// A smaller difference in charges between two frames is lost in their noise.
const SMALLEST_SIGNAL: f64 = 0.000_3;
/// One frame changes a cost by at most two to the power of this.
const LARGEST_CHANGE: f64 = 0.6;
/// Learned costs stay within these multiples of the defaults.
const RANGE: [f64; 2] = [0.25, 64.0];
/// While the charges fill the budget, one frame in this many gets half, so that frames differ.
const FRAMES_IN_A_TRIAL: u32 = 8;

/// What Bevy's systems and the game's spend later in the frame on each thing that the plugin adds or
/// removes. It counts against the budget. The plugin learns these as it goes, and keeps this resource
/// up to date. Values that the game writes are the least that it assumes from then on.
#[derive(Resource, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct LaterCosts {
    /// For a new, dormant entity.
    pub spawn: Duration,
    /// For revealing or hiding one.
    pub toggle: Duration,
    /// For despawning one.
    pub despawn: Duration,
    /// For a new material, mesh, image, skin or animation.
    pub asset: Duration,
    /// For each MiB of a new mesh that Bevy copies and uploads whole.
    pub mesh_mib: Duration,
}

impl Default for LaterCosts {
    fn default() -> Self {
        Self {
            spawn: Duration::from_nanos(1500),
            toggle: Duration::from_nanos(500),
            despawn: Duration::from_nanos(1000),
            asset: Duration::from_micros(30),
            mesh_mib: Duration::from_micros(1500),
        }
    }
}

/// One for each field of [`LaterCosts`].
#[derive(Clone, Copy)]
pub(crate) enum Chore {
    Spawn,
    Toggle,
    Despawn,
    Asset,
    MeshMib,
}

/// A number for each [`Chore`].
type PerChore = [f64; 5];

impl LaterCosts {
    fn seconds(&self) -> PerChore {
        [self.spawn, self.toggle, self.despawn, self.asset, self.mesh_mib]
            .map(|it| it.as_secs_f64())
    }
}

pub(crate) struct CostModel {
    /// In seconds.
    costs: PerChore,
    least: PerChore,
    /// What the resource held when it was last written here.
    published: LaterCosts,
    /// The chores of this frame; and those of the last, with the seconds that its rest took.
    counts: PerChore,
    last_frame: Option<(PerChore, f64)>,
    full_frames: u32,
}

impl Default for CostModel {
    fn default() -> Self {
        let costs = LaterCosts::default().seconds();
        Self {
            costs,
            least: costs.map(|cost| cost * RANGE[0]),
            published: default(),
            counts: default(),
            last_frame: None,
            full_frames: 0,
        }
    }
}

impl CostModel {
    /// Notes chores of this frame, and returns what they will cost.
    pub(crate) fn count(&mut self, chore: Chore, count: f64) -> Duration {
        self.counts[chore as usize] += count;
        Duration::try_from_secs_f64(self.costs[chore as usize] * count).unwrap_or(Duration::MAX)
    }

    /// Ends a frame whose rest, after the pump, took `later`. Returns whether the next is to get only
    /// half of `budget`.
    pub(crate) fn end_frame(&mut self, later: Duration, budget: Duration) -> bool {
        let (counts, later) = (std::mem::take(&mut self.counts), later.as_secs_f64());
        let charged: f64 = counts.iter().zip(self.costs).map(|(count, cost)| count * cost).sum();
        if let Some((before, later_before)) = self.last_frame.replace((counts, later)) {
            self.learn(std::array::from_fn(|at| counts[at] - before[at]), later - later_before);
        }
        let is_full = charged > budget.as_secs_f64() / 4.0;
        self.full_frames = if is_full { self.full_frames + 1 } else { 0 };
        is_full && self.full_frames.is_multiple_of(FRAMES_IN_A_TRIAL)
    }

    fn learn(&mut self, more_chores: PerChore, more_time: f64) {
        let parts: PerChore = std::array::from_fn(|at| more_chores[at] * self.costs[at]);
        let (expected, size): (f64, f64) =
            (parts.iter().sum(), parts.iter().map(|it| it.abs()).sum());
        // Where one chore has taken the place of another, the difference says little about either.
        if size < SMALLEST_SIGNAL || expected.abs() < size / 2.0 {
            return;
        }
        let error = ((more_time / expected - 1.0) / 2.0).clamp(-1.0, 1.0);
        for (at, usual) in LaterCosts::default().seconds().into_iter().enumerate() {
            let share = parts[at] * expected.signum() / size;
            let learned = self.costs[at] * (LARGEST_CHANGE * share * error).exp2();
            self.costs[at] = learned.min(usual * RANGE[1]).max(self.least[at]);
        }
    }

    /// Takes what the game has written into the resource, and then writes what has been learned.
    pub(crate) fn exchange(&mut self, resource: &mut LaterCosts) {
        for (at, (now, before)) in
            resource.seconds().into_iter().zip(self.published.seconds()).enumerate()
        {
            if now != before {
                (self.costs[at], self.least[at]) = (now, now);
            }
        }
        let [spawn, toggle, despawn, asset, mesh_mib] =
            self.costs.map(|cost| Duration::try_from_secs_f64(cost).unwrap_or(Duration::MAX));
        *resource = LaterCosts { spawn, toggle, despawn, asset, mesh_mib };
        self.published = *resource;
    }
}
