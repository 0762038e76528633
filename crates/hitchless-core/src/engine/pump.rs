//! One frame's work on the engine thread, as lanes that take turns.

use std::any::Any;
use std::sync::Arc;

use crate::base::sync::{AtomicBool, AtomicU64, SeqCst};
use crate::base::trace::Step;
use crate::budget::cost::Cost;
use crate::budget::frame::{Frame, Lanes, Offer};
use crate::budget::work::{SlicedWork, WorkCosts};
use crate::dispatch::queue::Drain;
use crate::gpu::queue::UploadQueue;
use crate::ledger::Ledger;
use crate::ledger::residency::Round;
use crate::load::loads::Loads;
use crate::work::job::Pausing;
use crate::work::sweeper::Sweeper;

/// Spare buffers are given back after this many pumps in a row with nothing pending.
const IDLE_PUMPS_TO_TRIM: u32 = 120;

/// Of those that fall due during a pump, so that one that renews itself cannot keep it going.
const MOST_NEW_CALLBACKS: usize = 4096;

/// With zero workers, how many new jobs one step sorts into their queue.
const JOBS_SORTED_IN_A_STEP: usize = 64;

#[derive(Clone, Copy)]
enum Lane {
    Settle,
    Callbacks,
    Posts,
    Uploads,
    Decode,
    Sweep,
    Shared,
}

const LANES: [Lane; 7] = [
    Lane::Settle,
    Lane::Callbacks,
    Lane::Posts,
    Lane::Uploads,
    Lane::Decode,
    Lane::Sweep,
    Lane::Shared,
];

/// What the game has said about the cache, from any thread.
pub(crate) struct CacheOrders {
    pub(crate) limit: AtomicU64,
    pub(crate) clearing: AtomicBool,
}

/// Who is pumping.
pub(crate) enum Caller<'a, 'b, S> {
    Game {
        /// Those that were queued when the pump began.
        posts: Option<&'a mut Drain<'b>>,
        state: &'a mut S,
        work: Option<&'a mut dyn SlicedWork<S>>,
    },
    /// A blocking call, which runs none of the game's posts and callbacks.
    Blocked,
}

/// The state that only the engine thread touches.
pub(crate) struct Pump {
    ledger: Ledger,
    loads: Arc<Loads>,
    sweeper: Arc<Sweeper>,
    orders: Arc<CacheOrders>,
    lanes: Lanes,
    costs: [Cost; LANES.len()],
    work_costs: WorkCosts,
    idle_pumps: u32,
}

impl Pump {
    pub(crate) fn new(
        loads: &Arc<Loads>,
        sweeper: &Arc<Sweeper>,
        orders: &Arc<CacheOrders>,
    ) -> Self {
        Self {
            ledger: Ledger::new(
                loads.graph.clone(),
                sweeper.clone(),
                &loads.executor,
                &loads.port.load().room,
            ),
            loads: loads.clone(),
            sweeper: sweeper.clone(),
            orders: orders.clone(),
            lanes: Lanes::default(),
            costs: Default::default(),
            work_costs: WorkCosts::default(),
            idle_pumps: 0,
        }
    }

    pub(crate) fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    /// Fills `frame`. `uploads` is `None` when another thread pumps them.
    pub(crate) fn run<S: Any>(
        &mut self,
        frame: &mut Frame<'_>,
        mut uploads: Option<&mut UploadQueue>,
        mut caller: Caller<'_, '_, S>,
    ) {
        let blocked = matches!(caller, Caller::Blocked);
        let clearing = self.orders.clearing.load(SeqCst);
        let cache_limit = if clearing { 0 } else { self.orders.limit.load(SeqCst) };
        let mut callbacks_left = self.ledger.due_callbacks().len()
            + self.loads.graph.messages.len()
            + MOST_NEW_CALLBACKS;
        let port = self.loads.port.load_full();
        // In the order in which one hands memory to the next.
        let is_settled = self.sweeper.is_idle() && !port.is_giving_back();
        let round = Round { now: frame.start(), is_blocked: blocked, is_settled };
        self.ledger.begin_round(round, port.room.awaited() > 0);
        let mut lanes = std::mem::take(&mut self.lanes);
        lanes.share(frame, LANES.len(), |lane, frame| match LANES[lane] {
            Lane::Settle => self.settle(frame, cache_limit),
            Lane::Callbacks if blocked || callbacks_left == 0 => Offer::NothingToDo,
            Lane::Callbacks => self.call_back(frame, &mut callbacks_left),
            Lane::Posts => match &mut caller {
                Caller::Game { posts: Some(drain), state, .. } => {
                    self.run_post(frame, drain, *state)
                }
                _ => Offer::NothingToDo,
            },
            Lane::Shared => match &mut caller {
                Caller::Game { work: Some(work), state, .. } => {
                    self.work_costs.step(*work, state, frame)
                }
                _ => Offer::NothingToDo,
            },
            Lane::Uploads => uploads.as_mut().map_or(Offer::NothingToDo, |queue| queue.step(frame)),
            Lane::Decode => self.decode(frame, blocked),
            Lane::Sweep => self.sweep(frame),
        });
        self.lanes = lanes;
        self.ledger.end_round();

        // Jobs that the pump has left, and upkeep where it has no thread of its own.
        self.loads.executor.staff();
        let cleared = clearing && !self.ledger.has_work(0);
        if cleared {
            self.orders.clearing.store(false, SeqCst);
        }
        self.trim(cleared);
    }

    /// Lets go of what only speeds up a busy period.
    fn trim(&mut self, cleared: bool) {
        let idle = self.loads.pending() == 0;
        self.idle_pumps = if idle { self.idle_pumps.saturating_add(1) } else { 0 };
        if (cleared || self.idle_pumps >= IDLE_PUMPS_TO_TRIM) && !self.loads.pool.is_empty() {
            self.loads.pool.try_take_all().into_iter().for_each(|spare| self.sweeper.throw(spare));
        }
        if idle && let Some(listings) = self.loads.lookup.forget() {
            self.sweeper.throw(listings);
        }
    }

    fn settle(&mut self, frame: &mut Frame<'_>, cache_limit: u64) -> Offer {
        if !self.ledger.has_work(cache_limit) {
            return Offer::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Settle as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Offer::NoRoom };
        let asset = self
            .ledger
            .step(cache_limit, &|attempt, grant| self.loads.launch_again(attempt, grant));
        frame.learn(permit, cost, Step::Settle, asset.as_deref().unwrap_or_default());
        Offer::Stepped
    }

    fn call_back(&mut self, frame: &mut Frame<'_>, left: &mut usize) -> Offer {
        if self.ledger.due_callbacks().len() == 0 {
            return Offer::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Callbacks as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Offer::NoRoom };
        let Some((slot, callback)) = self.ledger.due_callbacks().take_next() else {
            return Offer::NothingToDo;
        };
        *left -= 1;
        callback(&slot);
        frame.learn(permit, cost, Step::Callback, slot.name());
        self.ledger.discard(slot);
        Offer::Stepped
    }

    fn run_post(
        &mut self,
        frame: &mut Frame<'_>,
        drain: &mut Drain<'_>,
        state: &mut dyn Any,
    ) -> Offer {
        if drain.is_empty() {
            return Offer::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Posts as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Offer::NoRoom };
        drain.step(state);
        frame.learn(permit, cost, Step::Post, "");
        Offer::Stepped
    }

    fn decode(&mut self, frame: &mut Frame<'_>, blocked: bool) -> Offer {
        let executor = &self.loads.executor;
        let ours = if blocked { executor.is_unmanned() } else { executor.workers() == 0 };
        let has_upkeep = executor.queue().has_upkeep() && !executor.standby().is_available();
        if !ours || (executor.queue().len() == 0 && !has_upkeep) {
            return Offer::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Decode as usize];
        let usual = cost.predict(0);
        let Some(mut permit) = frame.admit_time(usual) else { return Offer::NoRoom };
        let mut declared = None;
        let job = if has_upkeep {
            executor.queue().take_upkeep()
        } else {
            // A worker that is about to leave may have the lock.
            let Some(mut jobs) = executor.queue().try_lock() else { return Offer::NothingToDo };
            jobs.sort(JOBS_SORTED_IN_A_STEP);
            if jobs.unsorted() > 0 {
                drop(jobs);
                frame.spend(permit, Step::Settle, "");
                return Offer::Stepped;
            }
            declared = jobs.iter().next().and_then(|job| job.declared());
            if let Some(declared) = declared {
                let Some(longer) = frame.admit_time(declared.max(usual)) else {
                    return Offer::NoRoom;
                };
                permit = longer;
            }
            jobs.take(0)
        };
        let Some(job) = job else { return Offer::NothingToDo };
        executor.run(&job, Pausing::Always);
        let took = frame.spend(permit, job.spec().step, &job.spec().name);
        // A stretch that was declared says nothing about the usual ones.
        if declared.is_none() {
            cost.observe(0, took);
        }
        Offer::Stepped
    }

    fn sweep(&mut self, frame: &mut Frame<'_>) -> Offer {
        if !self.sweeper.needs_pump() {
            return Offer::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Sweep as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Offer::NoRoom };
        if !self.sweeper.sweep_one() {
            return Offer::NothingToDo;
        }
        frame.learn(permit, cost, Step::Free, "");
        Offer::Stepped
    }
}
