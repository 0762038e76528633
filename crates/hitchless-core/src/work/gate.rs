//! Rations something scarce among jobs, in order of rank: decoded bytes, or reads at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::job::Job;
use crate::base::priority::Rank;
use crate::base::sync::Mutex;

/// A job is let in while others are using less than the limit, whatever it asks for, so use can
/// pass the limit by one request and a large request never starves.
///
/// Only what will come back by itself counts. What the asking job holds does not, nor what parked
/// jobs hold: they may be waiting for this one.
pub(crate) struct Gate(Mutex<State>);

#[derive(Default)]
struct State {
    limit: u64,
    used: u64,
    parked: u64,
    tickets: u64,
    waiting: BTreeMap<(Rank, u64), Waker>,
}

impl State {
    /// `own` is what the asking job holds already.
    fn admits(&self, rank: Rank, own: u64) -> bool {
        // Priorities above normal have room of their own, so they need not wait for a drain.
        let headroom = if rank.priority.0 > 0 { self.limit.div_ceil(2) } else { 0 };
        self.used.saturating_sub(self.parked + own) < self.limit.saturating_add(headroom).max(1)
    }
}

impl Gate {
    pub(crate) fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { limit, ..State::default() })))
    }

    pub(crate) fn used(&self) -> u64 {
        self.0.lock().used
    }

    pub(crate) fn set_limit(&self, limit: u64) {
        self.change(|state| state.limit = limit);
    }

    /// Applies a change, then wakes the first in line if it can come in.
    fn change<T>(&self, apply: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock();
        let result = apply(&mut state);
        let first = state.waiting.first_key_value().filter(|((rank, _), _)| state.admits(*rank, 0));
        let waker = first.map(|(_, waker)| waker.clone());
        drop(state);
        if let Some(waker) = waker {
            waker.wake();
        }
        result
    }

    /// Takes `amount` without waiting, for memory that exists already.
    pub(crate) fn charge(self: &Arc<Self>, amount: u64) -> Charge {
        self.0.lock().used += amount;
        Charge { gate: self.clone(), amount }
    }

    /// Waits for the turn of `job`, which holds `own()` already, and takes `amount`.
    pub(crate) async fn acquire(
        self: &Arc<Self>,
        job: &Job,
        amount: u64,
        own: impl Fn() -> u64,
    ) -> Charge {
        let mut line = InLine { gate: self, key: None };
        std::future::poll_fn(|cx| {
            let (rank, own, waker) = (job.rank(), own(), cx.waker().clone());
            self.change(|state| {
                if let Some(key) = line.key.take() {
                    state.waiting.remove(&key);
                }
                let first = state.waiting.first_key_value().is_none_or(|((r, _), _)| rank <= *r);
                if first && state.admits(rank, own) {
                    state.used += amount;
                    return Poll::Ready(Charge { gate: self.clone(), amount });
                }
                state.tickets += 1;
                state.waiting.insert(*line.key.insert((rank, state.tickets)), waker);
                Poll::Pending
            })
        })
        .await
    }

    /// Notes that a job holding `amount` waits for something, until the result is dropped.
    pub(crate) fn park(self: &Arc<Self>, amount: u64) -> Parked {
        self.change(|state| state.parked += amount);
        Parked { gate: self.clone(), amount }
    }
}

struct InLine<'a> {
    gate: &'a Gate,
    key: Option<(Rank, u64)>,
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.gate.change(|state| state.waiting.remove(&key));
        }
    }
}

/// A share of a gate, given back when dropped.
pub(crate) struct Charge {
    gate: Arc<Gate>,
    amount: u64,
}

impl Charge {
    pub(crate) fn amount(&self) -> u64 {
        self.amount
    }

    pub(crate) fn absorb(&mut self, mut other: Self) {
        self.amount += std::mem::take(&mut other.amount);
    }

    /// Moves `amount` into a charge of its own, taking from the gate whatever this one lacks.
    pub(crate) fn split(&mut self, amount: u64) -> Self {
        let moved = amount.min(self.amount);
        self.amount -= moved;
        let mut part = self.gate.charge(amount - moved);
        part.amount = amount;
        part
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.gate.change(|state| state.used -= self.amount);
        }
    }
}

pub(crate) struct Parked {
    gate: Arc<Gate>,
    amount: u64,
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.gate.0.lock().parked -= self.amount;
    }
}
