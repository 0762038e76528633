//! One frame's work on the engine thread, as lanes that take turns.

use std::any::Any;
use std::sync::Arc;

use crate::base::sync::{AtomicBool, AtomicU64, SeqCst};
use crate::base::trace::Step;
use crate::budget::cost::Cost;
use crate::budget::frame::{Frame, Rota, Turn};
use crate::budget::work::{SlicedWork, WorkCosts};
use crate::dispatch::queue::Drain;
use crate::gpu::queue::UploadQueue;
use crate::graph::settle::Settler;
use crate::load::shared::Loads;
use crate::work::sweeper::Sweeper;

/// Spare buffers are given back after this many pumps in a row with nothing pending.
const IDLE_PUMPS_TO_TRIM: u32 = 120;

/// Of those that fall due during a pump, so that one that renews itself cannot keep it going.
const MOST_NEW_CALLBACKS: usize = 4096;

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
    pub(crate) settler: Settler,
    loads: Arc<Loads>,
    sweeper: Arc<Sweeper>,
    orders: Arc<CacheOrders>,
    rota: Rota,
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
            settler: Settler::new(loads.graph.clone(), sweeper.clone()),
            loads: loads.clone(),
            sweeper: sweeper.clone(),
            orders: orders.clone(),
            rota: Rota::default(),
            costs: Default::default(),
            work_costs: WorkCosts::default(),
            idle_pumps: 0,
        }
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
        let mut callbacks_left = self.loads.graph.callbacks.len() + MOST_NEW_CALLBACKS;
        let mut rota = std::mem::take(&mut self.rota);
        rota.share(frame, LANES.len(), |lane, frame| match LANES[lane] {
            Lane::Settle => self.settle(frame, cache_limit),
            Lane::Callbacks if blocked || callbacks_left == 0 => Turn::NothingToDo,
            Lane::Callbacks => self.call_back(frame, &mut callbacks_left),
            Lane::Posts => match &mut caller {
                Caller::Game { posts: Some(drain), state, .. } => {
                    self.run_post(frame, drain, *state)
                }
                _ => Turn::NothingToDo,
            },
            Lane::Shared => match &mut caller {
                Caller::Game { work: Some(work), state, .. } => {
                    self.work_costs.step(*work, state, frame)
                }
                _ => Turn::NothingToDo,
            },
            Lane::Uploads => uploads.as_mut().map_or(Turn::NothingToDo, |queue| queue.step(frame)),
            Lane::Decode => self.decode(frame, blocked),
            Lane::Sweep => self.sweep(frame),
        });
        self.rota = rota;

        let cleared = clearing && !self.settler.has_work(0) && !self.loads.recordings.has_ended();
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
            self.loads.pool.take_all().into_iter().for_each(|spare| self.sweeper.throw(spare));
        }
        if idle && let Some(listings) = self.loads.lookup.forget() {
            self.sweeper.throw(listings);
        }
    }

    fn settle(&mut self, frame: &mut Frame<'_>, cache_limit: u64) -> Turn {
        let release = self.loads.recordings.has_ended();
        if !release && !self.settler.has_work(cache_limit) {
            return Turn::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Settle as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Turn::NoRoom };
        if release {
            self.loads.recordings.release_oldest();
        }
        let asset =
            self.settler.has_work(cache_limit).then(|| self.settler.step(cache_limit)).flatten();
        frame.learn(permit, cost, Step::Settle, asset.as_deref().unwrap_or_default());
        Turn::Stepped
    }

    fn call_back(&mut self, frame: &mut Frame<'_>, left: &mut usize) -> Turn {
        let callbacks = &self.loads.graph.callbacks;
        if callbacks.is_empty() {
            return Turn::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Callbacks as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Turn::NoRoom };
        let Some((node, callback)) = callbacks.pop() else { return Turn::NothingToDo };
        *left -= 1;
        callback(&node);
        frame.learn(permit, cost, Step::Callback, &node.name);
        Turn::Stepped
    }

    fn run_post(
        &mut self,
        frame: &mut Frame<'_>,
        drain: &mut Drain<'_>,
        state: &mut dyn Any,
    ) -> Turn {
        if drain.is_empty() {
            return Turn::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Posts as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Turn::NoRoom };
        drain.step(state);
        frame.learn(permit, cost, Step::Post, "");
        Turn::Stepped
    }

    fn decode(&mut self, frame: &mut Frame<'_>, blocked: bool) -> Turn {
        let executor = &self.loads.executor;
        let ours = if blocked { executor.is_unmanned() } else { executor.workers() == 0 };
        if !ours || executor.queued() == 0 {
            return Turn::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Decode as usize];
        let (mut permit, mut declared) = (None, None);
        let job = executor.take_if(|job| {
            declared = job.declared().filter(|_| !job.is_cancelled());
            let usual = cost.predict(0);
            permit = frame.admit_time(declared.map_or(usual, |declared| declared.max(usual)));
            permit.is_some()
        });
        let (Some(job), Some(permit)) = (job, permit) else { return Turn::NoRoom };
        executor.run_one_stretch(&job);
        let took = frame.spend(permit, job.step, &job.name);
        // A stretch that was declared says nothing about the usual ones.
        if declared.is_none() {
            cost.observe(0, took);
        }
        Turn::Stepped
    }

    fn sweep(&mut self, frame: &mut Frame<'_>) -> Turn {
        if !self.sweeper.needs_pump() {
            return Turn::NothingToDo;
        }
        let cost = &mut self.costs[Lane::Sweep as usize];
        let Some(permit) = frame.admit(cost, 0) else { return Turn::NoRoom };
        if !self.sweeper.sweep_one() {
            return Turn::NothingToDo;
        }
        frame.learn(permit, cost, Step::Free, "");
        Turn::Stepped
    }
}
