//! The ledger's work on many edges or waiters, with how far it has come.

use std::sync::Arc;
use std::task::Waker;
use std::vec::IntoIter;

use super::links::EdgeId;
use crate::base::priority::Priority;
use crate::graph::attempt::Attempt;
use crate::graph::key::FileId;
use crate::graph::slot::Slot;

/// Work that is done one item at a time. Tasks take turns.
pub(super) enum Task {
    /// Tells the attempts that wait for a slot that it has ended.
    TellParents(Arc<Slot>, EdgeId),
    Wake(IntoIter<Waker>),
    /// Gives an attempt's child jobs its priority, or cancels them, from this index on.
    SteerChildren(Arc<Attempt>, usize),
    /// Does something to each edge that a slot shows, unless the slot changes again meanwhile.
    Edges {
        slot: u64,
        changes: u64,
        from: EdgeId,
        action: EdgeAction,
    },
    /// Drops the requests that the members of a batch were made with.
    Override(EdgeId),
    /// Removes the edges of the attempt with this id.
    Unlink(u64),
    /// Has the slots from this id on loaded again, if they are of a device that has been replaced.
    Recover(u64),
    /// Takes a retired slot off the lists of these files' readers.
    Unlist(u64, IntoIter<FileId>),
}

#[derive(Clone, Copy)]
pub(super) enum EdgeAction {
    SetPriority(Priority),
    Release,
    Reclaim,
}
