//! What any thread tells the ledger.

use std::sync::Arc;

use super::attempt::Attempt;
use super::claim::Claim;
use super::key::FileId;
use super::slot::Slot;
use crate::base::error::Result;
use crate::base::priority::Priority;

/// Run by a pump once the asset has ended.
pub(crate) type Callback = Box<dyn FnOnce(&Slot) + Send>;

/// Messages arrive in the order in which they were sent. So the ledger hears that an attempt has
/// started before anything else about it, and of all its edges before its loader has returned.
pub(crate) enum Message {
    /// A new slot, with its first attempt and the priority of its first claim.
    Started(Arc<Slot>, Arc<Attempt>, Priority),
    /// The slot has got its first claim or lost its last.
    Touched(Arc<Slot>),
    /// A claim on a slot that is loading has been made, changed or dropped.
    Priority {
        slot: Arc<Slot>,
        from: Option<Priority>,
        to: Option<Priority>,
    },
    /// The attempt with this id has a new edge.
    Linked(u64, NewEdge),
    /// The loader of an attempt has waited for a dependency, and has seen the result of the attempt
    /// `seen`.
    Needed {
        slot: u64,
        attempt: u64,
        dependency: Arc<Slot>,
        seen: u64,
        got_value: bool,
    },
    /// The slot with this id is about to be made from a file.
    Reads(u64, FileId),
    /// One of the things that the attempt with this id waits for has ended: its loader, or an upload.
    Unblocked(u64, Result<()>),
    /// The attempt with this id was ended by another thread, which a job or a batch can be.
    Ended(u64),
    /// The batch with this id has been given a priority, in place of those of its members from this
    /// edge on.
    Overridden(u64, usize),
    /// Keep this claim until its asset has ended.
    Keep(Claim),
    Callback(Arc<Slot>, Callback),
    /// The version that the attempt with this id made has lost its last pin.
    Unpinned(u64),
    Saved(FileId),
    /// An embedded slot that has lost its device has been given its recipe.
    Recoverable(Arc<Slot>),
}

/// What the ledger takes over of an edge.
pub(crate) struct NewEdge {
    pub(crate) index: usize,
    pub(crate) claim: Claim,
    /// The request that a batch was given as this member, whose priority goes on counting.
    pub(crate) request: Option<Arc<Claim>>,
    /// Whether the attempt waits for the dependency, which had not ended.
    pub(crate) is_awaited: bool,
}
