//! The result of one attempt, and pins on it.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::Dependencies;
use super::claim::Claim;
use super::detail::{Detail, Levels};
use super::device::Device;
use super::findings::FindingsNode;
use super::message::Message;
use crate::base::error::Result;
use crate::base::priority::Priority;

pub(crate) type Value = Arc<dyn Any + Send + Sync>;

/// It never changes, except that its findings follow the reloads of its dependencies.
#[derive(Clone)]
pub(crate) struct Version {
    /// A finer level has the id, the dependencies and the findings of the coarsest.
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
    /// What it has uploaded, and to which device.
    pub(crate) gpu_bytes: u64,
    pub(crate) device: Option<Arc<Device>>,
    /// Its levels if it is streamed, and which of them it is.
    pub(crate) levels: Option<Arc<Levels>>,
    pub(crate) level: usize,
    /// The value of the coarsest level, if this is a finer one.
    pub(crate) coarsest: Option<Value>,
}

impl Version {
    pub(crate) fn detail(&self) -> Option<Detail> {
        let levels = self.levels.as_ref()?;
        let [resident, wanted, coarsest] =
            [self.level, levels.wanted(), levels.coarsest()].map(|level| level as u32);
        Some(Detail { resident, wanted, coarsest })
    }

    /// This one, which is the coarsest, with the value of a finer level. Both stay in memory.
    pub(crate) fn with_detail(&self, level: usize, finer: Self) -> Self {
        Self {
            level,
            coarsest: self.outcome.clone().ok(),
            outcome: finer.outcome,
            footprint: self.footprint + finer.footprint,
            gpu_bytes: self.gpu_bytes + finer.gpu_bytes,
            work: finer.work,
            ..self.clone()
        }
    }

    pub(crate) fn has_lost_its_device(&self) -> bool {
        self.device.as_ref().is_some_and(|device| device.is_lost())
    }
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
