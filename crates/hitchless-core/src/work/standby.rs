//! The standby thread, which does upkeep when a core is free or the workers have left it waiting.
//!
//! It runs no load and no task, so no long step can keep it from music. Where there can be no such
//! thread, workers and the pump do all upkeep.

use std::time::Duration;

use super::executor::Executor;
use super::job::Pausing;
use crate::base::sync::thread;

/// How long upkeep waits for a worker's next checkpoint.
const PATIENCE: Duration = Duration::from_millis(20);

/// The thread's life.
pub(super) fn work(executor: &Executor) {
    executor.standby().report_in();
    let mut waiting_since = None;
    while !executor.is_closed() {
        if !executor.queue().has_upkeep() {
            waiting_since = None;
            thread::park();
            continue;
        }
        let now = executor.pace().now();
        let waited = now.saturating_sub(*waiting_since.get_or_insert(now));
        if waited < PATIENCE && !executor.has_free_core() {
            thread::park_timeout(PATIENCE - waited);
        } else if let Some(job) = executor.queue().take_upkeep() {
            executor.run_traced(&job, Pausing::Always);
        }
    }
    executor.hand_over();
}
