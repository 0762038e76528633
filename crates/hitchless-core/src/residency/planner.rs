//! Fits wants into a budget. It knows no asset and no GPU, and gives the same plan for the same input.
//!
//! Every asset begins at its coarsest level. The step to a finer level that is worth most is then taken
//! if it fits, again and again. So what is left out is first the detail that nobody wants, and then one
//! level at a time of what matters least.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::graph::detail::Level;
use crate::graph::want::Want;

/// A level that is there stays wanted until the size on the screen has fallen by this much below the size
/// that called for it.
const SIZE_MARGIN: f32 = std::f32::consts::SQRT_2;
/// A step that has been taken is worth this many times as much, so that two assets do not take turns.
const WORTH_OF_STAYING: f64 = 8.0;
/// It puts in order the steps that nobody wants.
const NEARLY_NOTHING: f64 = 1e-9;

/// One streamed asset.
pub(crate) struct Candidate {
    /// At least two, finest first.
    pub(crate) levels: Arc<[Level]>,
    pub(crate) resident: usize,
    pub(crate) want: Want,
    /// False while it waits to try again after a failure.
    pub(crate) may_sharpen: bool,
}

impl Candidate {
    fn coarsest(&self) -> usize {
        self.levels.len() - 1
    }

    /// The pixels per unit that are wanted, of those that it can serve.
    fn pixels(&self, margin: f32) -> f32 {
        let by_level = self.levels[self.coarsest().min(self.want.level as usize)].pixels;
        by_level.max(self.want.pixels * margin).min(self.levels[0].pixels)
    }

    /// The coarsest level that is enough.
    pub(crate) fn wanted(&self) -> usize {
        self.levels.iter().rposition(|level| level.pixels >= self.pixels(1.0)).unwrap_or(0)
    }

    fn bytes_at(&self, level: usize) -> u64 {
        if level == self.coarsest() { 0 } else { self.levels[level].bytes }
    }

    /// The step from `level` to the next finer one, if that may be taken.
    fn step_from(&self, level: usize, index: usize, keeps_unwanted: bool) -> Option<Step> {
        let is_taken = level.checked_sub(1)? >= self.resident;
        let enough = self.levels[level].pixels;
        let is_wanted = self.pixels(if is_taken { SIZE_MARGIN } else { 1.0 }) > enough;
        let is_allowed =
            if is_taken { is_wanted || keeps_unwanted } else { is_wanted && self.may_sharpen };
        let blur = f64::from(self.pixels(1.0)) / f64::from(enough);
        let worth = (f64::from(self.want.importance) + NEARLY_NOTHING)
            * (blur * blur)
            * if is_taken { WORTH_OF_STAYING } else { 1.0 };
        // The bits of positive floats are in the same order as the floats.
        is_allowed.then_some(Step { is_wanted, worth: worth.to_bits(), index: Reverse(index) })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    is_wanted: bool,
    worth: u64,
    index: Reverse<usize>,
}

/// Add every candidate, and then step until it is done. Each call takes a bounded time.
pub(crate) struct Planner {
    /// The bytes left for levels finer than the coarsest. With no limit, unwanted detail is not kept.
    room: Option<u64>,
    /// Each with the level that it has reached.
    candidates: Vec<(Candidate, usize)>,
    steps: BinaryHeap<Step>,
    /// Indices of candidates, in the order in which they have left their coarsest level, and in which
    /// they have passed their resident one.
    pub(crate) by_worth: Vec<usize>,
    pub(crate) to_sharpen: Vec<usize>,
}

impl Planner {
    /// With room for `count` candidates, so that no call has to move them.
    pub(crate) fn new(room: Option<u64>, count: usize) -> Self {
        Self {
            room,
            candidates: Vec::with_capacity(count),
            steps: BinaryHeap::with_capacity(count),
            by_worth: Vec::with_capacity(count),
            to_sharpen: Vec::with_capacity(count),
        }
    }

    pub(crate) fn add(&mut self, candidate: Candidate) {
        let (level, index) = (candidate.coarsest(), self.candidates.len());
        self.steps.extend(candidate.step_from(level, index, self.room.is_some()));
        self.candidates.push((candidate, level));
    }

    /// False when the plan is done.
    pub(crate) fn step(&mut self) -> bool {
        let Some(Step { index: Reverse(index), .. }) = self.steps.pop() else { return false };
        let (candidate, level) = &mut self.candidates[index];
        let cost = candidate.bytes_at(*level - 1).saturating_sub(candidate.bytes_at(*level));
        match &mut self.room {
            Some(room) if *room < cost => return true,
            Some(room) => *room -= cost,
            None => {}
        }
        self.by_worth.extend((*level == candidate.coarsest()).then_some(index));
        self.to_sharpen.extend((*level == candidate.resident).then_some(index));
        *level -= 1;
        self.steps.extend(candidate.step_from(*level, index, self.room.is_some()));
        true
    }

    /// The resident and the planned level of the candidate with this index.
    pub(crate) fn levels_of(&self, index: usize) -> (usize, usize) {
        let (candidate, planned) = &self.candidates[index];
        (candidate.resident, *planned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A texture of 1024 x 1024, at a byte a texel and without the smaller mips.
    fn texture(resident: usize, want: Want) -> Candidate {
        let level =
            |level: u32| Level { bytes: 1 << (20 - 2 * level), pixels: (1024 >> level) as f32 };
        Candidate { levels: (0..5).map(level).collect(), resident, want, may_sharpen: true }
    }

    fn plan(room: Option<u64>, candidates: impl IntoIterator<Item = Candidate>) -> Vec<usize> {
        let mut planner = Planner::new(room, 0);
        candidates.into_iter().for_each(|candidate| planner.add(candidate));
        while planner.step() {}
        (0..planner.candidates.len()).map(|index| planner.levels_of(index).1).collect()
    }

    #[test]
    fn with_room_each_gets_what_it_wants_and_no_more() {
        let wants = [Want::WHOLE, Want::level(2), Want::pixels_per_unit(300.0), Want::COARSEST];
        assert_eq!(plan(Some(1 << 30), wants.map(|want| texture(4, want))), [0, 2, 1, 4]);
    }

    #[test]
    fn what_matters_least_loses_one_level_at_a_time() {
        let both = || [1.0, 0.5].map(|it| texture(4, Want::WHOLE.with_importance(it)));
        assert_eq!(plan(Some(5 << 18), both()), [0, 1]);
        assert_eq!(plan(Some(2 << 18), both()), [1, 1]);
        assert_eq!(plan(Some(5 << 16), both()), [1, 2]);
    }

    #[test]
    fn unwanted_detail_stays_only_while_a_budget_has_room_for_it() {
        let both = || [texture(0, Want::COARSEST), texture(4, Want::WHOLE.with_importance(1e-6))];
        assert_eq!(plan(Some(2 << 20), both()), [0, 0]);
        assert_eq!(plan(Some(1 << 20), both()), [4, 0]);
        assert_eq!(plan(None, both()), [4, 0]);
    }

    #[test]
    fn a_plan_fits_and_is_not_changed_by_planning_again_or_by_small_moves() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let room = rng.u64(..8 << 20);
            let views: Vec<_> = (0..20).map(|_| (2000.0 * rng.f32(), rng.f32())).collect();
            let again = |levels: &[usize], wobble: f32| {
                let all = views.iter().zip(levels).enumerate().map(|(index, (view, &level))| {
                    let scale = if index % 2 == 0 { wobble } else { 1.0 / wobble };
                    let want = Want::pixels_per_unit(view.0 * scale);
                    texture(level, want.with_importance(view.1 * scale))
                });
                plan(Some(room), all)
            };
            let first = again(&[4; 20], 1.0);
            let bytes = first.iter().map(|&level| texture(4, Want::WHOLE).bytes_at(level));
            assert!(bytes.sum::<u64>() <= room, "seed {seed}");
            assert_eq!(again(&first, 1.0), first, "seed {seed}");

            let pace = |levels: &[usize]| again(&again(levels, 1.05), 1.0 / 1.05);
            let settled = pace(&pace(&first));
            assert_eq!(again(&settled, 1.05), settled, "seed {seed}");
            assert_eq!(pace(&settled), settled, "seed {seed}");
        }
    }
}
