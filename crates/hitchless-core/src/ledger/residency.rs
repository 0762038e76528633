//! Keeps the GPU within its budget, and carries out the plans of which level each streamed asset has.
//!
//! An asset's coarsest level stays on the GPU beside any finer one. So detail can be given up at once,
//! with no read and no memory, and making room never waits for something that itself needs room.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::holders::{Holder, Holders};
use crate::base::error::{Error, ErrorKind};
use crate::base::inbox::Inbox;
use crate::base::priority::Priority;
use crate::base::trace::Step;
use crate::gpu::room::{Grant, Refusal, Room};
use crate::graph::attempt::Attempt;
use crate::graph::detail::DetailChange;
use crate::graph::shared::Graph;
use crate::graph::slot::{Content, Slot};
use crate::graph::version::Version;
use crate::residency::survey::{Plan, Streamed, Survey};
use crate::work::executor::Executor;
use crate::work::job::{Job, JobSpec};

/// A plan leaves this part of the budget free, for swaps and new loads.
const HEADROOM: u64 = 8;
/// More changes wait their turn, so that a new plan is soon followed.
const MOST_CHANGES: usize = 64;
const MOST_BYTES_IN_CHANGES: u64 = 64 << 20;
/// Sharpening goes after what is needed now, and before what may be needed later.
const SHARPENING: Priority = Priority(-500);
/// After a plan, there is one pump without planning for this many items that it has looked at.
const ITEMS_FOR_A_PUMP: usize = 50_000;
/// What has been given up is counted on for this many pumps. After that the game is taken to be holding it.
const PUMPS_TO_COME_FREE: usize = 8;
/// An upload that nothing can make room for fails once all has settled, or else after this many pumps.
const PUMPS_TO_REFUSE: u32 = 60;

/// The wait after a failure that has had so many before it.
pub(super) fn pause_after(failures: u32) -> Duration {
    Duration::from_secs(2_u64.saturating_pow(failures).min(30))
}

/// What the ledger is to do.
pub(super) enum Order {
    Start(Arc<Attempt>, Arc<Grant>),
    GiveUp(Arc<Attempt>),
    EvictOldest,
    /// Tell the game that a slot no longer shows this.
    Swapped(Arc<Slot>, Arc<Content>),
    Failed(Arc<Slot>, Error),
}

/// How things stand when a pump, or a round of a blocking call, begins.
#[derive(Clone, Copy, Default)]
pub(crate) struct Round {
    pub(crate) now: Duration,
    pub(crate) is_blocked: bool,
    /// Whether nothing that has been let go is still on its way to being freed.
    pub(crate) is_settled: bool,
}

/// The next unit of work.
enum Action {
    TakePlan,
    MakePlan,
    EvictOldest,
    Cancel(u64),
    DropDetail(u64),
    /// These three are about the plan's first order, and about its least worthy slot.
    StartOrder,
    SkipOrder,
    SkipVictim,
}

struct Change {
    attempt: Arc<Attempt>,
    level: usize,
    grant: Arc<Grant>,
    bytes: u64,
}

pub(super) struct Residency {
    graph: Arc<Graph>,
    executor: Arc<Executor>,
    room: Arc<Room>,
    holders: Holders,
    streamed: Arc<Streamed>,
    round: Round,
    /// By the id of the slot, and the sum of their grants.
    changes: BTreeMap<u64, Change>,
    bytes_in_changes: u64,
    /// The bytes given up in each of the last pumps, the latest first.
    given_up: [u64; PUMPS_TO_COME_FREE],
    /// What the room holds and no version accounts for: loads under way, the rest of shared buffers, and
    /// old versions that the game has kept.
    unbooked: u64,
    room_for_detail: Option<u64>,
    pumps_without_room: u32,
    plan: Plan,
    new_plans: Arc<Inbox<Plan>>,
    is_planning: bool,
    /// The count of the wants' changes when the latest plan began, and when `plan` did.
    planned_changes: u64,
    changes_in_plan: u64,
    pumps_to_next_plan: usize,
}

/// The books.
impl Residency {
    pub(super) fn new(graph: &Arc<Graph>, executor: &Arc<Executor>, room: &Arc<Room>) -> Self {
        Self {
            graph: graph.clone(),
            executor: executor.clone(),
            room: room.clone(),
            holders: Holders::default(),
            streamed: Arc::default(),
            round: Round::default(),
            changes: BTreeMap::new(),
            bytes_in_changes: 0,
            given_up: [0; PUMPS_TO_COME_FREE],
            unbooked: 0,
            room_for_detail: None,
            pumps_without_room: 0,
            plan: Plan::default(),
            new_plans: Arc::default(),
            is_planning: false,
            planned_changes: 0,
            changes_in_plan: 0,
            pumps_to_next_plan: 0,
        }
    }

    /// One with nothing in its books.
    pub(super) fn emptied(&self) -> Self {
        Self::new(&self.graph, &self.executor, &self.room)
    }

    pub(super) fn holders(&self) -> &Holders {
        &self.holders
    }

    /// When the round began.
    pub(super) fn now(&self) -> Duration {
        self.round.now
    }

    pub(super) fn blurred(&self) -> usize {
        self.plan.blurred
    }

    pub(super) fn set_room(&mut self, room: &Arc<Room>) {
        self.room = room.clone();
    }

    /// Takes note of a load or a reload that has been published. Any earlier version must be forgotten.
    pub(super) fn note_published(&mut self, slot: &Arc<Slot>) {
        self.holders.add(slot);
        if let Some(levels) = self.holders.get(slot.id()).and_then(Holder::levels) {
            self.streamed.insert(slot.id(), Arc::downgrade(levels));
        }
        self.graph.wants.note_change();
    }

    pub(super) fn set_cached(&mut self, id: u64, is_cached: bool) {
        self.holders.change(id, |holder| holder.is_cached = is_cached);
        if let Some(levels) = self.holders.get(id).and_then(Holder::levels) {
            levels.set_in_use(!is_cached);
            self.graph.wants.note_change();
        }
    }

    /// Returns the slot's coarsest version, for the caller to drop. Its change must have been cancelled.
    pub(super) fn forget(&mut self, id: u64) -> Option<Arc<Content>> {
        let holder = self.holders.remove(id)?;
        self.given_up[0] += holder.bytes();
        if holder.levels().is_some() {
            self.streamed.remove(&id);
        }
        Some(holder.into_garbage())
    }

    /// Returns the attempt of the slot's change of detail, if it has one, for the caller to give up.
    pub(super) fn cancel(&mut self, id: u64) -> Option<Arc<Attempt>> {
        let (change, used) = self.take_change(id)?;
        self.given_up[0] += used;
        Some(change.attempt)
    }

    /// With the bytes of its grant that it has used.
    fn take_change(&mut self, id: u64) -> Option<(Change, u64)> {
        let change = self.changes.remove(&id)?;
        self.bytes_in_changes -= change.bytes;
        if let Some(holder) = self.holders.get(id) {
            holder.levels().inspect(|levels| levels.set_planned(holder.level));
        }
        self.graph.wants.note_change();
        let used = change.bytes - change.grant.release();
        Some((change, used))
    }

    /// Takes a change of detail that has just been closed.
    pub(super) fn note_closed(&mut self, attempt: &Attempt) -> Option<Order> {
        let id = attempt.identity().id;
        let (change, used) = self.take_change(id)?;
        let changed = || Error::malformed("its file has changed").in_file(attempt.name());
        let Some(error) = attempt.failure().or_else(|| (!attempt.has_levels()).then(changed))
        else {
            let version =
                self.holders.get(id)?.coarsest().with_detail(change.level, attempt.version());
            return self.show(id, version);
        };
        self.given_up[0] += used;
        let now = self.round.now;
        self.holders.change(id, |holder| {
            holder.levels()?.set_retry_at(now + pause_after(holder.failures));
            holder.failures += 1;
            // The budget and the device are told of in other ways.
            let is_news =
                !matches!(error.kind(), ErrorKind::OutOfGpuMemory | ErrorKind::DeviceLost);
            (is_news && holder.failures == 1).then(|| Order::Failed(holder.slot.clone(), error))
        })?
    }

    fn show(&mut self, id: u64, version: Version) -> Option<Order> {
        self.graph.wants.note_change();
        self.holders.change(id, |holder| {
            holder.levels().inspect(|levels| levels.set_planned(version.level));
            let detail_bytes = version.gpu_bytes - holder.coarsest().gpu_bytes;
            self.given_up[0] += std::mem::replace(&mut holder.detail_bytes, detail_bytes);
            (holder.level, holder.failures) = (version.level, 0);
            Order::Swapped(holder.slot.clone(), holder.slot.show(version))
        })
    }
}

/// The pump.
impl Residency {
    pub(super) fn begin_round(&mut self, round: Round) {
        self.round = round;
        // A blocking call cannot wait for frames to pass.
        if !round.is_blocked || self.room.awaited() > 0 {
            self.room.count_pump();
        }
        if round.is_settled {
            self.given_up.fill(0);
        } else if !round.is_blocked {
            self.given_up.rotate_right(1);
            self.given_up[0] = 0;
        }
        self.pumps_to_next_plan = self.pumps_to_next_plan.saturating_sub(1);
        self.measure_room_for_detail();
        if self.plan.expires_at.take_if(|at| *at <= round.now).is_some() {
            self.graph.wants.note_change();
        }

        self.refuse_if_there_is_no_room();
    }

    fn refuse_if_there_is_no_room(&mut self) {
        let (sums, awaited) = (self.holders.sums(), self.room.awaited());
        let has_nothing_to_give = sums.cached + sums.detail == 0 && self.changes.is_empty();
        let above = if has_nothing_to_give { 0 } else { self.most_that_could_fit() };
        let has_no_room = awaited > above && self.room.excess_with(awaited) > 0;
        let is_final =
            has_no_room && (self.round.is_settled || self.pumps_without_room >= PUMPS_TO_REFUSE);
        self.pumps_without_room = match has_no_room && !is_final {
            true => self.pumps_without_room + u32::from(!self.round.is_blocked),
            false => 0,
        };
        let refusal = || Refusal { above, largest_holders: self.holders.name_largest() };
        self.room.set_refusal(is_final.then(refusal));
    }

    /// With the cache empty and all at its coarsest.
    fn most_that_could_fit(&self) -> u64 {
        self.room.limit().map_or(u64::MAX, |limit| limit.saturating_sub(self.holders.sums().fixed))
    }

    /// What an upload waits for, unless nothing that could be given up would be enough.
    fn awaited(&self) -> u64 {
        Some(self.room.awaited()).filter(|&bytes| bytes <= self.most_that_could_fit()).unwrap_or(0)
    }

    fn measure_room_for_detail(&mut self) {
        let sums = self.holders.sums();
        let unbooked = self.room.held().saturating_sub(sums.cached + sums.detail + sums.fixed);
        // While detail comes or goes, both its old and its new level are held.
        let is_calm = self.changes.is_empty() && self.coming_free() == 0;
        self.unbooked = if is_calm { unbooked } else { unbooked.min(self.unbooked) };
        let left =
            |limit: u64| (limit - limit / HEADROOM).saturating_sub(sums.fixed + self.unbooked);
        let room = self.room.limit().map(left);
        if std::mem::replace(&mut self.room_for_detail, room) != room {
            self.graph.wants.note_change();
        }
    }

    pub(super) fn end_round(&self) {
        if self.plan.orders.is_empty() && self.changes.is_empty() {
            self.graph.wants.note_fulfilled(self.changes_in_plan);
        }
    }

    fn coming_free(&self) -> u64 {
        self.given_up.iter().sum()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.graph.wants.are_fulfilled() && self.plan.orders.is_empty() && self.changes.is_empty()
    }

    pub(super) fn has_work(&self) -> bool {
        self.next_action().is_some()
    }

    fn next_action(&self) -> Option<Action> {
        if !self.graph.wants.is_streaming() {
            return None;
        } else if !self.new_plans.is_empty() {
            return Some(Action::TakePlan);
        }
        let excess = self.room.excess_with(self.awaited());
        if excess > 0
            && let Some(action) = self.make_room(excess)
        {
            return Some(action);
        } else if self.round.is_blocked {
            return None;
        }
        let is_due = self.graph.wants.changes() != self.planned_changes;
        if is_due && !self.is_planning && self.pumps_to_next_plan == 0 {
            return Some(Action::MakePlan);
        }
        self.follow_plan()
    }

    /// For an upload that waits, or a budget that has been lowered.
    fn make_room(&self, excess: u64) -> Option<Action> {
        // More than is needed now, so that the next uploads do not each wait for frames.
        let ahead = self.room.limit()? / (2 * HEADROOM);
        if self.holders.sums().cached > 0 && self.coming_free() < excess + ahead {
            return Some(Action::EvictOldest);
        } else if self.coming_free() >= excess {
            return None;
        } else if let Some(&id) = self.changes.keys().next_back() {
            return Some(Action::Cancel(id));
        }
        let any = self.holders.any_with_detail()?;
        let has_detail = |id: u64| self.holders.get(id).is_some_and(|it| it.detail_bytes > 0);
        // What the plan is about to take detail from matters less than all that it keeps.
        let shrinking = self.plan.orders.front().filter(|(id, level)| {
            self.holders.get(*id).is_some_and(|holder| holder.level < *level) && has_detail(*id)
        });
        Some(match shrinking.map(|(id, _)| id).or(self.plan.by_worth.last()) {
            Some(&id) if has_detail(id) => Action::DropDetail(id),
            Some(_) => Action::SkipVictim,
            None => Action::DropDetail(any),
        })
    }

    fn follow_plan(&self) -> Option<Action> {
        let &(id, level) = self.plan.orders.front()?;
        let is_usable = |it: &&Holder| !it.is_cached && !it.coarsest().has_lost_its_device();
        let holder = self.holders.get(id).filter(is_usable);
        let found = holder.and_then(|holder| Some((holder, holder.levels()?)));
        let Some((holder, levels)) = found.filter(|(_, levels)| level <= levels.coarsest()) else {
            return Some(Action::SkipOrder);
        };
        if let Some(change) = self.changes.get(&id) {
            return Some(if level > change.level { Action::Cancel(id) } else { Action::SkipOrder });
        } else if level == holder.level {
            return Some(Action::SkipOrder);
        } else if level == levels.coarsest() {
            return Some(Action::DropDetail(id));
        } else if levels.retry_at() > self.round.now {
            return Some(if level > holder.level {
                Action::DropDetail(id)
            } else {
                Action::SkipOrder
            });
        } else if self.changes.len() >= MOST_CHANGES
            || self.bytes_in_changes >= MOST_BYTES_IN_CHANGES
        {
            return None;
        }
        // Only a change that is alone may take the last of the headroom.
        let spared =
            self.room.limit().filter(|_| !self.changes.is_empty()).unwrap_or(0) / (2 * HEADROOM);
        let lacking = self.room.excess_with(levels.all[level].bytes + spared + self.awaited());
        if lacking == 0 {
            Some(Action::StartOrder)
        } else if self.holders.sums().cached > 0 && self.coming_free() < lacking {
            Some(Action::EvictOldest)
        } else if self.coming_free() > 0 || !self.changes.is_empty() {
            None
        } else if level > holder.level
            || (holder.detail_bytes >= lacking && self.graph.builds.pending_assets() == 0)
        {
            // There is no room for both levels at once, so the way leads through the coarsest.
            Some(Action::DropDetail(id))
        } else {
            Some(Action::SkipOrder)
        }
    }

    /// Does one unit of work.
    pub(super) fn step(&mut self) -> Option<Order> {
        match self.next_action()? {
            Action::TakePlan => {
                self.plan = self.new_plans.pop()?;
                (self.is_planning, self.changes_in_plan) = (false, self.planned_changes);
                self.pumps_to_next_plan =
                    self.pumps_to_next_plan.max(self.plan.size / ITEMS_FOR_A_PUMP);
            }
            Action::MakePlan => self.start_planning(),
            Action::EvictOldest => return Some(Order::EvictOldest),
            Action::Cancel(id) => return self.cancel(id).map(Order::GiveUp),
            Action::DropDetail(id) => {
                return self.show(id, self.holders.get(id)?.coarsest().clone());
            }
            Action::StartOrder => return self.start_order(),
            Action::SkipOrder => _ = self.plan.orders.pop_front(),
            Action::SkipVictim => _ = self.plan.by_worth.pop(),
        }
        None
    }

    fn start_planning(&mut self) {
        (self.is_planning, self.pumps_to_next_plan) = (true, 1);
        self.planned_changes = self.graph.wants.changes();
        let id = self.graph.next_id();
        let (name, step, priority) = ("".into(), Step::Plan, Priority::URGENT);
        let job = Job::new(
            &self.executor,
            JobSpec { name, step, priority, id, order: id, is_upkeep: false },
        );
        let survey = Survey {
            graph: self.graph.clone(),
            streamed: self.streamed.clone(),
            room: self.room_for_detail,
            now: self.round.now,
        };
        let new_plans = self.new_plans.clone();
        job.clone().start(async move { new_plans.push(survey.plan(&job).await) });
    }

    fn start_order(&mut self) -> Option<Order> {
        let &(id, level) = self.plan.orders.front()?;
        let holder = self.holders.get(id)?;
        let (levels, coarsest) =
            (holder.levels()?.clone(), holder.coarsest().outcome.clone().ok()?);
        let bytes = levels.all[level].bytes;
        // A worker may have taken the room since it was looked at.
        let grant = self.room.grant(bytes)?;
        self.plan.orders.pop_front();
        levels.set_planned(level);
        let priority = if level < holder.level { SHARPENING } else { Priority::NORMAL };
        let attempt =
            Attempt::for_detail(&holder.slot, DetailChange { level, levels, coarsest }, priority);
        self.bytes_in_changes += bytes;
        self.changes
            .insert(id, Change { attempt: attempt.clone(), level, grant: grant.clone(), bytes });
        Some(Order::Start(attempt, grant))
    }
}
