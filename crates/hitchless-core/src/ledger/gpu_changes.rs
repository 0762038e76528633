//! The ledger's work when an asset's GPU objects change and its content does not: for another level of
//! detail, or for a new device.

use std::sync::Arc;

use super::reloads::Cause;
use super::residency::{self, pause_after};
use super::{Launch, Ledger, UNITS_IN_A_STEP};
use crate::base::error::{Error, ErrorKind};
use crate::base::sync::SeqCst;
use crate::base::work_count::count_work;
use crate::graph::attempt::Attempt;
use crate::graph::event::{EventKind, State};
use crate::graph::slot::Slot;
use crate::graph::version::Version;

impl Ledger {
    pub(super) fn carry_out(&mut self, order: residency::Order, launch: Launch<'_>) {
        count_work(1);
        match order {
            residency::Order::Start(attempt, grant) => {
                self.running.insert(attempt.id(), attempt.clone());
                launch(attempt, Some(grant));
            }
            residency::Order::GiveUp(attempt) => self.give_up(attempt),
            residency::Order::EvictOldest if self.returning == 0 => self.evict_oldest(),
            residency::Order::EvictOldest => {}
            residency::Order::Swapped(slot, old) => {
                self.events.record(EventKind::Swapped, &slot, None);
                self.keep_until_told(old, false);
            }
            residency::Order::Failed(slot, error) => {
                self.events.record(EventKind::ReloadFailed, &slot, Some(error));
            }
        }
    }

    pub(super) fn cancel_detail_change(&mut self, id: u64) {
        if let Some(attempt) = self.residency.cancel(id) {
            self.give_up(attempt);
        }
    }

    pub(super) fn forget_holder(&mut self, id: u64) {
        self.cancel_detail_change(id);
        if let Some(coarsest) = self.residency.forget(id) {
            self.discard(coarsest);
        }
    }

    /// Empties the cache, and then looks at the slots from this id on. False at the end.
    pub(super) fn recover_next(&mut self, from: &mut u64) -> bool {
        if *from == 0 && self.cache.oldest().is_some() {
            if self.returning == 0 {
                self.evict_oldest();
            }
            return true;
        }
        let Some((&id, entry)) = self.entries.range(*from..).next() else {
            self.count_reloads();
            self.graph.reloads.fetch_sub(1, SeqCst);
            return false;
        };
        *from = id + 1;
        self.recover(&entry.slot.clone());
        true
    }

    /// Has a slot loaded again, if it has ended on a device that has since been replaced.
    pub(super) fn recover(&mut self, slot: &Arc<Slot>) {
        let is_lost = slot.content().version().is_some_and(|version| {
            is_of_a_lost_device(version) && self.graph.device.load().is_new_to(version.attempt_id)
        });
        if is_lost && slot.identity().digest.is_some() {
            self.forget_holder(slot.id());
            self.reloads.outdate(slot, Cause::NewDevice);
            self.count_reloads();
        } else if is_lost && slot.state() == State::Ready {
            self.forget_holder(slot.id());
            let error = Error::device_lost().in_file(slot.name());
            self.events.record(EventKind::ReloadFailed, slot, Some(error));
        }
    }

    /// Takes a reload that has just been closed. If it was to replace the objects of a lost device and has
    /// failed for a reason that may pass, another follows after a pause.
    pub(super) fn plan_another_recovery(&mut self, attempt: &Attempt) {
        let may_pass =
            |error: Error| matches!(error.kind(), ErrorKind::Io | ErrorKind::OutOfGpuMemory);
        if attempt.failure().is_some_and(may_pass)
            && let Some(entry) = self.entries.get_mut(&attempt.identity().id)
            && entry.slot.content().version().is_some_and(is_of_a_lost_device)
        {
            let due = self.residency.now() + pause_after(entry.failed_recoveries);
            entry.failed_recoveries += 1;
            self.recoveries.insert((due, entry.slot.id()));
        }
    }

    pub(super) fn start_due_recoveries(&mut self) {
        for _ in 0..UNITS_IN_A_STEP {
            let is_due = self.recoveries.first().is_some_and(|(at, _)| *at <= self.residency.now());
            let Some((_, id)) = is_due.then(|| self.recoveries.pop_first()).flatten() else {
                return;
            };
            if let Some(slot) = self.entries.get(&id).map(|entry| entry.slot.clone()) {
                self.recover(&slot);
            }
        }
    }
}

fn is_of_a_lost_device(version: &Version) -> bool {
    match &version.outcome {
        Ok(_) => version.has_lost_its_device(),
        Err(error) => error.kind() == ErrorKind::DeviceLost,
    }
}
