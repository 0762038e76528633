//! Passes each stated want down to the streamed assets below it, and has the planner make a plan of that.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_skiplist::SkipMap;

use super::planner::{Candidate, Planner};
use crate::graph::detail::Levels;
use crate::graph::shared::Graph;
use crate::graph::slot::Role;
use crate::graph::want::Want;
use crate::work::job::Job;

/// A want counts for this long after it has fallen, so that one that comes and goes uploads nothing.
const HOLD: Duration = Duration::from_secs(2);
/// Items between checkpoints.
const STRETCH: usize = 256;

/// The levels of every streamed asset, by the id of its slot. Only the ledger changes it.
pub(crate) type Streamed = SkipMap<u64, Weak<Levels>>;

/// What a plan is made of.
pub(crate) struct Survey {
    pub(crate) graph: Arc<Graph>,
    pub(crate) streamed: Arc<Streamed>,
    /// For levels finer than the coarsest.
    pub(crate) room: Option<u64>,
    pub(crate) now: Duration,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// The id of a slot and its new level: first those that free memory, and then the most visible.
    pub(crate) orders: VecDeque<(u64, usize)>,
    /// The slots that are to have detail, the one that would miss it most first.
    pub(crate) by_worth: Vec<u64>,
    /// How many assets it leaves below their wanted level.
    pub(crate) blurred: usize,
    /// When a want or a pause runs out, so that another plan is due.
    pub(crate) expires_at: Option<Duration>,
    /// How many items it has looked at.
    pub(crate) size: usize,
}

/// Counts items, and gives way now and then.
struct Pace<'a> {
    job: &'a Job,
    items: usize,
}

impl Pace<'_> {
    async fn count(&mut self) {
        self.items += 1;
        if self.items.is_multiple_of(STRETCH) {
            self.job.checkpoint().await;
        }
    }
}

impl Plan {
    fn expire_by(&mut self, time: Duration) {
        self.expires_at = Some(self.expires_at.map_or(time, |known| known.min(time)));
    }
}

impl Survey {
    pub(crate) async fn plan(self, job: &Job) -> Plan {
        let (mut plan, pace) = (Plan::default(), &mut Pace { job, items: 0 });
        let has_cut = self.graph.wants.take_cut();
        let mut wants = self.pass_wants_down(pace).await;
        let count = self.streamed.len();
        let (mut planner, mut ids) = (Planner::new(self.room, count), Vec::with_capacity(count));
        for (id, levels) in self.streamed.iter().map(|it| (*it.key(), it.value().upgrade())) {
            let want = wants.remove(&id).unwrap_or(Want::COARSEST);
            if let Some(levels) = levels.filter(|levels| levels.is_in_use()) {
                planner.add(self.candidate(&levels, want, has_cut, &mut plan));
                ids.push((id, levels.wanted()));
            }
            pace.count().await;
        }
        while wants.pop_first().is_some() || planner.step() {
            pace.count().await;
        }
        for (index, &(id, wanted)) in ids.iter().enumerate() {
            let (resident, planned) = planner.levels_of(index);
            plan.blurred += usize::from(planned > wanted);
            plan.orders.extend((planned > resident).then_some((id, planned)));
            pace.count().await;
        }
        for &index in &planner.to_sharpen {
            plan.orders.push_back((ids[index].0, planner.levels_of(index).1));
            pace.count().await;
        }
        plan.by_worth = planner.by_worth.iter().map(|&index| ids[index].0).collect();
        Plan { size: pace.items, ..plan }
    }

    /// What is wanted of each slot. An asset passes nothing on until it is ready, so that all is drawable
    /// before any of it sharpens.
    async fn pass_wants_down(&self, pace: &mut Pace<'_>) -> BTreeMap<u64, Want> {
        let (mut wants, mut open) = (BTreeMap::new(), Vec::new());
        for stated in self.graph.wants.stated() {
            open.push(stated);
            while let Some((slot, want)) = open.pop() {
                pace.count().await;
                let known = wants.entry(slot.id()).or_insert(Want::COARSEST);
                let want = want.and(*known);
                let is_open = slot.is_done() || slot.identity().role == Role::Batch;
                if std::mem::replace(known, want) == want || !is_open {
                    continue;
                }
                let dependencies = slot.content().dependencies().clone();
                for index in 0..dependencies.edges().len() {
                    let Some(edge) = dependencies.edges().get(index) else { break };
                    let below = want.passed_on(dependencies.span_of(edge.slot.asset_id()));
                    open.extend((below != Want::COARSEST).then(|| (edge.slot.clone(), below)));
                    pace.count().await;
                }
            }
        }
        wants
    }

    fn candidate(&self, levels: &Levels, want: Want, has_cut: bool, plan: &mut Plan) -> Candidate {
        let mut candidate = Candidate {
            levels: levels.all.clone(),
            resident: levels.planned(),
            want,
            may_sharpen: levels.retry_at() <= self.now,
        };
        levels.set_wanted(candidate.wanted());
        if !candidate.may_sharpen {
            plan.expire_by(levels.retry_at());
        }

        let (held, fell_at) = &mut *levels.held_want.lock();
        let until = *fell_at.get_or_insert(self.now) + HOLD;
        if has_cut || want.and(*held) == want || until <= self.now {
            (*held, *fell_at) = (want, None);
        } else {
            *held = want.and(*held);
            plan.expire_by(until);
            // An old want keeps what is there, and fetches nothing more.
            candidate.may_sharpen &= candidate.resident > levels.wanted();
        }
        candidate.want = *held;
        candidate
    }
}
