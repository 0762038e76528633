//! The game's callbacks whose requests have ended, in the order in which they are to run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::vec::IntoIter;

use crate::graph::message::Callback;
use crate::graph::slot::Slot;

#[derive(Default)]
pub(crate) struct DueCallbacks {
    /// No list in it is empty.
    lists: VecDeque<(Arc<Slot>, IntoIter<Callback>)>,
    count: usize,
}

impl DueCallbacks {
    pub(crate) fn len(&self) -> usize {
        self.count
    }

    pub(super) fn add(&mut self, slot: &Arc<Slot>, callbacks: Vec<Callback>) {
        if !callbacks.is_empty() {
            self.count += callbacks.len();
            self.lists.push_back((slot.clone(), callbacks.into_iter()));
        }
    }

    pub(crate) fn take_next(&mut self) -> Option<(Arc<Slot>, Callback)> {
        let (slot, callbacks) = self.lists.front_mut()?;
        let due = (slot.clone(), callbacks.next()?);
        if callbacks.len() == 0 {
            self.lists.pop_front();
        }
        self.count -= 1;
        Some(due)
    }
}
