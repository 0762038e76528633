//! The result of one attempt, and pins on it.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::Dependencies;
use super::claim::Claim;
use super::findings::FindingsNode;
use super::message::Message;
use crate::base::error::Result;
use crate::base::priority::Priority;

pub(crate) type Value = Arc<dyn Any + Send + Sync>;

/// It never changes, except that its findings follow the reloads of its dependencies.
pub(crate) struct Version {
    pub(crate) attempt_id: u64,
    pub(crate) outcome: Result<Value>,
    /// A failed version has none.
    pub(crate) dependencies: Arc<Dependencies>,
    pub(crate) findings: Arc<FindingsNode>,
    /// On the scale of ids. For a failure it is when that became known.
    pub(crate) ended_at: u64,
    pub(crate) file_bytes: Option<u64>,
    pub(crate) footprint: u64,
    /// The time spent on reading, decoding and uploading it.
    pub(crate) work: Duration,
}

/// Keeps an asset loaded, with the dependencies of one of its values, even after a reload has
/// replaced that value.
pub struct Pinned {
    claim: Claim,
    attempt_id: u64,
    dependencies: Arc<Dependencies>,
}

impl Pinned {
    /// A pin on what the slot of `claim` shows now.
    pub(crate) fn new(claim: &Claim) -> Self {
        let content = claim.slot().content();
        content.dependencies().add_pin();
        Self {
            claim: Claim::new(claim.slot(), Priority::LOWEST),
            attempt_id: content.attempt_id(),
            dependencies: content.dependencies().clone(),
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.dependencies.remove_pin() {
            self.claim.slot().graph().messages.push(Message::Unpinned(self.attempt_id));
        }
    }
}
