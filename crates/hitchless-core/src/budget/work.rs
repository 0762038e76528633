//! Work from outside the core that shares the pump's budget.

use std::sync::Arc;

use super::cost::Cost;
use super::frame::{Frame, Offer};
use crate::base::trace::Step;

/// Work on the game's state that a pump cuts into slices, such as building a scene. It comes in
/// units of about equal cost for each kind of step, and the pump learns that cost. See
/// [`Streamer::pump_sharing`](crate::Streamer::pump_sharing).
pub trait SlicedWork<S> {
    /// The kind of the next step and how many units it could take on, or `None` if there is
    /// nothing to do in this pump. It is asked often, and must be quick.
    fn next_step(&mut self, state: &S) -> Option<(Step, usize)>;

    /// Does that step, for at least one and at most `units` units, and returns what it was for.
    fn run(&mut self, state: &mut S, units: usize) -> Arc<str>;
}

/// For the cost model a unit is this many bytes, which starts it at about 65 µs.
const UNIT: u64 = 8192;
const MOST_UNITS: u64 = 512;

/// What each kind of sliced step costs.
#[derive(Default)]
pub(crate) struct WorkCosts(Vec<(Step, Cost)>);

impl WorkCosts {
    pub(crate) fn step<S>(
        &mut self,
        work: &mut dyn SlicedWork<S>,
        state: &mut S,
        frame: &mut Frame<'_>,
    ) -> Offer {
        let Some((step, waiting)) = work.next_step(state) else { return Offer::NothingToDo };
        let known = self.0.iter().position(|(kind, _)| *kind == step).unwrap_or(self.0.len());
        if known == self.0.len() {
            self.0.push((step, Cost::default()));
        }
        let cost = &mut self.0[known].1;
        let aim = cost.bytes_in(frame.slice_time() / 2) / UNIT;
        let units = aim.min(MOST_UNITS).min(waiting as u64).max(1);
        let Some(permit) = frame.admit(cost, units * UNIT) else { return Offer::NoRoom };
        let name = work.run(state, units as usize);
        frame.learn(permit, cost, step, &name);
        Offer::Stepped
    }
}
