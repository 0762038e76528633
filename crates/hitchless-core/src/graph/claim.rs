//! One reason to keep an asset.

use std::sync::Arc;

use once_cell::race::OnceBox;

use super::message::Message;
use super::slot::Slot;
use super::want::{StatedWant, Want};
use crate::base::error::Result;
use crate::base::priority::{AtomicPriority, Priority};
use crate::work::threads::Duty;

/// A slot without claims is cancelled, or cached if it is ready. While it loads, its priority is
/// the highest of its claims. A rise takes effect on its own loader at once; a fall, and all that
/// concerns its dependencies, takes effect in the next pump.
pub(crate) struct Claim {
    slot: Arc<Slot>,
    priority: AtomicPriority,
    /// Only the claims of the game have one, and only when it streams.
    want: OnceBox<Arc<StatedWant>>,
}

impl Claim {
    /// The claim that a new slot counts already, and that the ledger hears of with the slot.
    pub(super) fn first(slot: Arc<Slot>, priority: Priority) -> Self {
        Self { slot, priority: AtomicPriority::new(priority), want: OnceBox::new() }
    }

    pub(crate) fn new(slot: &Arc<Slot>, priority: Priority) -> Self {
        slot.add_claim();
        Self::counted(slot, priority)
    }

    pub(super) fn unless_retired(slot: &Arc<Slot>, priority: Priority) -> Option<Self> {
        slot.try_add_claim().then(|| Self::counted(slot, priority))
    }

    /// For a handle that the game has made of a dependency or a member. It hurries nothing, and it
    /// keeps the load from falling behind all others when it is the last claim.
    pub(crate) fn modest(slot: &Arc<Slot>) -> Self {
        let now = slot.loading().map_or(Priority::NORMAL, |attempt| attempt.priority());
        Self::new(slot, now.min(Priority::NORMAL))
    }

    fn counted(slot: &Arc<Slot>, priority: Priority) -> Self {
        let claim = Self::first(slot.clone(), priority);
        claim.announce(None, Some(priority));
        claim
    }

    pub(crate) fn slot(&self) -> &Arc<Slot> {
        &self.slot
    }

    pub(crate) fn priority(&self) -> Priority {
        self.priority.get()
    }

    pub(crate) fn set_priority(&self, priority: Priority) {
        let before = self.priority.replace(priority);
        if before != priority {
            self.announce(Some(before), Some(priority));
        }
    }

    pub(crate) fn raise_priority(&self, priority: Priority) {
        let before = self.priority.raise(priority);
        if before < priority {
            self.announce(Some(before), Some(priority));
        }
    }

    pub(crate) fn set_want(&self, want: Want) {
        if self.slot.graph().wants.is_streaming() {
            self.want.get_or_init(|| Box::new(StatedWant::new(&self.slot))).set(want);
        }
    }

    fn announce(&self, from: Option<Priority>, to: Option<Priority>) {
        let Some(attempt) = self.slot.loading() else { return };
        // Before the message, so that the ledger has the last word.
        if let Some(priority) = to {
            attempt.raise_priority(priority);
        }
        self.slot.graph().messages.push(Message::Priority { slot: self.slot.clone(), from, to });
    }

    /// Blocks until the slot has ended. Meanwhile it goes before all else.
    pub(crate) fn wait(&self) -> Result<()> {
        if self.slot.is_done() {
            return Ok(());
        }
        let waited = Duty::may_block().and_then(|()| {
            let _hurry = Self::new(&self.slot, Priority::HIGHEST);
            self.slot.block_until_done()
        });
        waited.map_err(|error| error.in_file(self.slot.name()))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.announce(Some(self.priority()), None);
        self.slot.remove_claim();
    }
}
