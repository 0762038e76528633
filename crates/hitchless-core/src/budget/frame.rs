//! One frame's account: admits steps that fit, and shares the time among kinds of work.

use std::time::Duration;

use super::Budget;
use super::cost::Cost;
use crate::base::sync::{AtomicU64, Relaxed};
use crate::base::trace::{Step, Timer};
use crate::base::work_count::work_done;

/// A step that ended after the budget did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrun {
    /// The asset that the step was for; empty if none.
    pub asset: String,
    /// The kind of step.
    pub step: Step,
    /// What the step was expected to take.
    pub predicted: Duration,
    /// What it took by the clock, which includes any time that the thread was not running, and
    /// what it [charged](crate::Assets::charge).
    pub actual: Duration,
}

/// What came of offering a kind of work one step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Offer {
    Stepped,
    /// It has made a step beside its main work, which may still be waiting for room.
    SteppedAside,
    NothingToDo,
    NoRoom,
}

/// Permission for one step to start.
#[must_use]
pub(crate) struct Permit {
    predicted: Duration,
    bytes: u64,
}

pub(crate) struct Frame<'a> {
    timer: &'a Timer,
    budget: Budget,
    start: Duration,
    /// When the last step ended, plus `charged`. The time between steps counts toward the next one.
    now: Duration,
    /// Where steps note nanoseconds that the engine will spend later, and the sum of those so far.
    charges: Option<&'a AtomicU64>,
    pub(crate) charged: Duration,
    /// Steps are planned to end by this. The rest of the budget absorbs their errors.
    deadline: Duration,
    steps: u64,
    pub(crate) bytes_uploaded: u64,
    /// Whether staged copies have been submitted, which is done once a frame.
    pub(crate) has_submitted: bool,
    /// Whether the upload queue has had nothing to do at some point.
    pub(crate) was_idle: bool,
    pub(crate) overrun: Option<Overrun>,
    /// The thread's count of work when the last step ended, and the most that one step has added.
    work_before: u64,
    pub(crate) heaviest_step: u64,
}

impl<'a> Frame<'a> {
    pub(crate) fn begin(timer: &'a Timer, budget: Budget) -> Self {
        let start = timer.now();
        let deadline = start.saturating_add(budget.time() - budget.time() / 8);
        Self {
            timer,
            budget,
            start,
            now: start,
            charges: None,
            charged: Duration::ZERO,
            deadline,
            steps: 0,
            bytes_uploaded: 0,
            has_submitted: false,
            was_idle: false,
            overrun: None,
            work_before: work_done(),
            heaviest_step: 0,
        }
    }

    /// Counts what is added to `charges` toward the step that adds it. What is there already comes
    /// off this frame, up to half of it.
    pub(crate) fn take_charges_from(&mut self, charges: &'a AtomicU64) {
        let spent = Duration::from_nanos(charges.swap(0, Relaxed));
        let floor = self.start.saturating_add(self.budget.time() / 8 * 3);
        self.deadline = self.deadline.saturating_sub(spent).max(floor);
        self.charges = Some(charges);
    }

    /// Ends the frame and returns its length.
    pub(crate) fn end(&mut self) -> Duration {
        self.weigh_step();
        self.timer.end(Step::Pump, "", self.start)
    }

    fn weigh_step(&mut self) {
        let before = std::mem::replace(&mut self.work_before, work_done());
        self.heaviest_step = self.heaviest_step.max(self.work_before.wrapping_sub(before));
    }

    pub(crate) fn start(&self) -> Duration {
        self.start
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps == 0
    }

    /// The time that a slice of cuttable work should aim at.
    pub(crate) fn slice_time(&self) -> Duration {
        self.budget.time() / 8
    }

    /// Until the moment by which steps are planned to end.
    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.now)
    }

    /// The part of the budget's time that is left, from 0 to 1.
    pub(crate) fn share_left(&self) -> f64 {
        let spent = (self.now - self.start).as_secs_f64();
        (1.0 - spent / self.budget.time().as_secs_f64()).max(0.0)
    }

    pub(crate) fn byte_cap(&self) -> u64 {
        self.budget.byte_cap()
    }

    /// The bytes that may still be handed to the GPU.
    pub(crate) fn bytes_left(&self) -> u64 {
        self.budget.byte_cap().saturating_sub(self.bytes_uploaded)
    }

    /// Admits a step that is predicted to fit, or the first of the frame.
    pub(crate) fn admit(&self, cost: &Cost, bytes: u64) -> Option<Permit> {
        self.admit_time(cost.predict(bytes)).map(|permit| Permit { bytes, ..permit })
    }

    /// Admits a step that cannot wait for another frame.
    pub(crate) fn insist(&self, cost: &Cost) -> Permit {
        Permit { predicted: cost.predict(0), bytes: 0 }
    }

    pub(crate) fn admit_time(&self, predicted: Duration) -> Option<Permit> {
        let fits = self.now.saturating_add(predicted) <= self.deadline;
        (fits || self.steps == 0).then_some(Permit { predicted, bytes: 0 })
    }

    /// Accounts for a step that has just ended, and learns from it. Returns its length.
    pub(crate) fn learn(
        &mut self,
        permit: Permit,
        cost: &mut Cost,
        step: Step,
        asset: &str,
    ) -> Duration {
        let bytes = permit.bytes;
        let actual = self.spend(permit, step, asset);
        cost.observe(bytes, actual);
        actual
    }

    /// Accounts for a step that has just ended. Returns its length.
    pub(crate) fn spend(&mut self, permit: Permit, step: Step, asset: &str) -> Duration {
        let later = Duration::from_nanos(self.charges.map_or(0, |nanos| nanos.swap(0, Relaxed)));
        let actual = self.timer.end(step, asset, self.now - self.charged) + later;
        self.charged += later;
        self.now += actual;
        self.steps += 1;
        self.weigh_step();
        if self.now - self.start > self.budget.time() {
            let Permit { predicted, .. } = permit;
            self.overrun = Some(Overrun { asset: asset.to_owned(), step, predicted, actual });
        }
        actual
    }
}

/// Shares frames among kinds of work, called lanes.
#[derive(Default)]
pub(crate) struct Lanes {
    /// The lane that opens the next frame, where a step of any size is admitted.
    first: usize,
}

impl Lanes {
    /// Gives each lane an equal share of the time that is left, round after round, so that what
    /// one does not use goes to the others. `offer` runs at most one step of the given lane.
    pub(crate) fn share(
        &mut self,
        frame: &mut Frame<'_>,
        lanes: usize,
        mut offer: impl FnMut(usize, &mut Frame<'_>) -> Offer,
    ) {
        let first = std::mem::take(&mut self.first);
        let order = (0..lanes).map(|i| (first + i) % lanes);
        let (mut served, mut refused) = (0_u32, 0_u32);
        loop {
            let steps = frame.steps;
            for (position, lane) in order.clone().enumerate() {
                let left = frame.time_left();
                let share = (left / (lanes - position).max(2) as u32).max(frame.slice_time() / 4);
                let until = frame.now.saturating_add(share);
                loop {
                    match offer(lane, frame) {
                        Offer::Stepped => served |= 1 << lane,
                        Offer::SteppedAside => {}
                        Offer::NothingToDo => break,
                        Offer::NoRoom => break refused |= 1 << lane,
                    }
                    if frame.now >= until {
                        break;
                    }
                }
            }
            if frame.steps == steps {
                break;
            }
        }
        // A lane whose step never fitted opens the next frame.
        let passed_over = refused & !served;
        self.first = order.clone().find(|lane| passed_over & (1 << lane) != 0).unwrap_or(0);
    }
}
