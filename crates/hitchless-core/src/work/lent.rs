//! Work for a thread that the host's job system lends.

use std::sync::Arc;

use super::executor::Executor;

/// Hands work to the host's job system.
pub(crate) type JobSystem = Box<dyn Fn(LentWork) + Send + Sync>;

/// A turn for one of the host's threads. See [`Builder::job_system`](crate::Builder::job_system).
///
/// Dropping it unrun counts as a worker that could not be started. When none is left, the pump
/// does the work.
#[must_use = "the work is done by `run`"]
pub struct LentWork(pub(super) Option<Arc<Executor>>);

impl LentWork {
    /// Works until nothing is queued, or to the first checkpoint after 2 ms. Any thread.
    pub fn run(mut self) {
        if let Some(executor) = self.0.take() {
            executor.work_a_while();
        }
    }
}

impl Drop for LentWork {
    fn drop(&mut self) {
        if let Some(executor) = self.0.take() {
            executor.note_failed_start();
        }
    }
}
