//! All that a streamer and its `Assets` share, and the calls that block.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::pump::{CacheOrders, Caller, Pump};
use super::tasks::Roster;
use crate::base::error::{Error, Result};
use crate::base::priority::Priority;
use crate::base::sync::{AtomicBool, AtomicU64, Mutex, SeqCst, Signal, block_on};
use crate::budget::Budget;
use crate::budget::frame::Frame;
use crate::dispatch::dispatcher::Dispatcher;
use crate::gpu::queue::UploadQueue;
use crate::graph::edges::raise;
use crate::graph::node::{Lease, Node, Waiter};
use crate::load::shared::Loads;
use crate::work::sweeper::Sweeper;
use crate::work::threads::{Duty, ThreadSlot};

/// A blocking call looks at its request after this much work on others.
const BLOCKED_ROUND: Duration = Duration::from_millis(1);
/// A blocking call flushes the uploader after this many bytes.
const BLOCKED_FLUSH_BYTES: u64 = 16 << 20;

/// Who pumps the uploads.
#[derive(PartialEq, Eq)]
pub(crate) enum Uploading {
    InPump,
    /// An `UploadPump`, on its thread alone.
    Tied,
    /// An `UploadPump`, and blocking calls.
    Untied,
}

pub(crate) struct Hub {
    pub(crate) loads: Arc<Loads>,
    pub(crate) sweeper: Arc<Sweeper>,
    pub(crate) signal: Arc<Signal>,
    /// These two locks are ownership: only a change of engine thread or a blocking call contends.
    pub(crate) pump: Mutex<Pump>,
    pub(crate) uploads: Mutex<Option<UploadQueue>>,
    pub(crate) budget: Mutex<Budget>,
    /// Nanoseconds that count toward the step that is running or, between pumps, the next pump.
    pub(crate) charges: AtomicU64,
    pub(crate) cache: Arc<CacheOrders>,
    pub(crate) async_loading: AtomicBool,
    /// A fixed allowance for decoded bytes, in place of one that follows the worker count.
    pub(crate) allowance: Option<u64>,
    /// It also knows the engine thread.
    pub(crate) dispatcher: Dispatcher,
    pub(crate) tasks: Arc<Roster>,
    /// The active jobs of the game, by the ids that it gave them.
    pub(crate) jobs: Mutex<BTreeMap<u64, Lease>>,
    /// Stands in for the engine thread in blocking calls until one is bound.
    pub(crate) creator: ThreadSlot,
    pub(crate) uploading: Mutex<Uploading>,
    /// The thread that an `UploadPump` was last pumped on.
    pub(crate) upload_thread: ThreadSlot,
}

impl Hub {
    pub(crate) fn set_workers(&self, count: usize) {
        // For each worker a picture's file and its mips, and a frame's worth of bands.
        let allowance = self.allowance.unwrap_or((count.max(2) as u64).saturating_mul(16 << 20));
        self.loads.memory.set_limit(allowance);
        self.loads.pool.set_limit(allowance.saturating_add(allowance / 4));
        self.loads.executor.set_workers(count);
    }

    pub(crate) fn may_pump_here(&self) -> bool {
        let bound = &self.dispatcher.posts.engine_thread;
        if bound.is_empty() { self.creator.is_current() } else { bound.is_current() }
    }

    /// Finishes a request that was just made, if async loading is off and this thread may block.
    pub(crate) fn finish_if_synchronous(&self, node: &Arc<Node>) {
        if !self.async_loading.load(SeqCst) && Duty::may_block().is_ok() && self.may_pump_here() {
            drop(self.wait_for(node));
        }
    }

    /// Uploads all that async scopes have recorded, and waits until those assets have ended.
    pub(crate) fn flush(&self) {
        let recordings = &self.loads.recordings;
        recordings.commit_all();
        let mut assets = recordings.take_committed();
        assets.iter().for_each(|asset| raise(asset.node(), Priority(i16::MAX)));
        if cfg!(target_family = "wasm") {
            return;
        }
        self.pump_until(&mut |_| {
            while assets.pop_front_if(|asset| asset.node().is_done()).is_some() {}
            // One of them may depend on what another thread's scope has recorded since.
            if !assets.is_empty() {
                recordings.commit_all();
            }
            assets.is_empty()
        });
    }

    fn pump_until(&self, done: &mut dyn FnMut(&Waker) -> bool) {
        let _duty = Duty::Pump.begin();
        let waker = Waker::from(self.signal.clone());
        let round = Budget::new(BLOCKED_ROUND).with_byte_cap(u64::MAX);
        let mut unflushed = 0;
        loop {
            let epoch = self.signal.epoch();
            if done(&waker) {
                return;
            }
            // Another thread has become the engine thread meanwhile.
            if !self.may_pump_here() {
                self.signal.wait(epoch);
                continue;
            }
            let posts_wait = self.dispatcher.posts.hold();
            let ours = *self.uploading.lock() != Uploading::Tied || self.upload_thread.is_current();
            let mut pump = self.pump.lock();
            let mut uploads = ours.then(|| self.uploads.lock());
            let mut queue = uploads.as_mut().and_then(|queue| queue.as_mut());
            let mut frame = Frame::begin(&self.loads.timer, round);
            pump.run(&mut frame, queue.as_deref_mut(), Caller::<()>::Blocked);
            unflushed += frame.bytes_uploaded;
            if let Some(queue) = queue.filter(|_| unflushed >= BLOCKED_FLUSH_BYTES) {
                queue.flush();
                unflushed = 0;
            }
            drop((pump, uploads, posts_wait));
            if frame.is_empty() {
                self.signal.wait(epoch);
            }
        }
    }

    /// Fails what is pending, stops the threads, and destroys the GPU objects that nobody holds.
    pub(crate) fn shut_down(&self) {
        let _duty = Duty::Pump.begin();
        self.pump.lock().settler.shut_down();
        self.signal.raise();
        drop(self.loads.graph.callbacks.close());
        self.dispatcher.shut_down();
        self.tasks.set_closed(true);
        self.tasks.cancel_all(&Error::shut_down());
        let held = (std::mem::take(&mut *self.jobs.lock()), self.loads.recordings.take_committed());
        drop(held);
        self.loads.executor.close();
        self.sweeper.close();
        let queue = self.uploads.lock().take();
        if let Some(mut queue) = queue {
            queue.abandon_all();
        }
        drop(self.loads.pool.take_all());
    }
}

impl Waiter for Hub {
    fn block_until(&self, done: &mut dyn FnMut(&Waker) -> bool) -> Result<()> {
        Duty::may_block()?;
        // What is waited for may be among what this thread's scope has only recorded.
        if let Some(recording) = self.loads.recordings.current() {
            drop(self.loads.recordings.commit(&recording));
        }
        if self.may_pump_here() {
            self.pump_until(done);
        } else {
            block_on(std::future::poll_fn(|cx| {
                if done(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }
            }));
        }
        Ok(())
    }

    fn wait_for(&self, node: &Arc<Node>) -> Result<()> {
        Duty::may_block()?;
        raise(node, Priority(i16::MAX));
        self.block_until(&mut |waker| node.poll_done(waker).is_ready())
    }
}
