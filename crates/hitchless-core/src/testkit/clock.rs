//! Time that moves only when told to.

use std::sync::Arc;
use std::time::Duration;

use crate::base::clock::{Clock, nanos};
use crate::base::sync::{AtomicU64, SeqCst};

/// A clock that moves only when told to. Clones share the time.
#[derive(Clone, Default)]
pub struct VirtualClock(Arc<AtomicU64>);

impl VirtualClock {
    /// A clock at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves the clock on. A loader or callback under test calls this to stand for its work.
    pub fn advance(&self, time: Duration) {
        self.0.fetch_add(nanos(time), SeqCst);
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.load(SeqCst))
    }
}
