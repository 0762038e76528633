//! All that a streamer and its `Assets` share, and the calls that block.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use arc_swap::ArcSwap;

use super::pump::{CacheOrders, Caller, Pump};
use super::tasks::TaskList;
use crate::base::error::{Error, Result};
use crate::base::sync::{AtomicBool, AtomicU64, Mutex, SeqCst, thread};
use crate::base::wakers::{Wakers, block_on, thread_waker};
use crate::budget::Budget;
use crate::budget::frame::Frame;
use crate::gpu::backend::Backend;
use crate::gpu::port::Port;
use crate::gpu::queue::UploadQueue;
use crate::graph::claim::Claim;
use crate::graph::device::Device;
use crate::graph::shared::Waiter;
use crate::load::loads::Loads;
use crate::work::sweeper::Sweeper;
use crate::work::threads::{Duty, KnownThread};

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
    /// Threads that are blocked until there is something for them to pump.
    pub(crate) blocked: Arc<Wakers>,
    /// These two locks are ownership: only a change of engine thread or a blocking call contends.
    pub(crate) pump: Mutex<Pump>,
    pub(crate) uploads: Mutex<Option<UploadQueue>>,
    pub(crate) budget: ArcSwap<Budget>,
    /// Nanoseconds that count toward the step that is running or, between pumps, the next pump.
    pub(crate) charges: AtomicU64,
    pub(crate) cache: Arc<CacheOrders>,
    pub(crate) async_loading: AtomicBool,
    /// A fixed allowance for decoded bytes, in place of one that follows the worker count.
    pub(crate) allowance: Option<u64>,
    pub(crate) tasks: Arc<TaskList>,
    /// Such as the decoding of music. Only the end of the streamer stops them.
    pub(crate) upkeep_tasks: Arc<TaskList>,
    /// The work that the game reports on, by the ids that it gave. No pump takes the lock.
    pub(crate) game_work: Mutex<BTreeMap<u64, Claim>>,
    /// Stands in for the engine thread in blocking calls until one is bound.
    pub(crate) creator: KnownThread,
    pub(crate) uploading: Mutex<Uploading>,
    /// The thread that an `UploadPump` was last pumped on.
    pub(crate) upload_thread: KnownThread,
}

impl Hub {
    pub(crate) fn set_workers(&self, count: usize) {
        // For each worker a picture's file and its mips, and a frame's worth of bands.
        let allowance = self.allowance.unwrap_or((count.max(2) as u64).saturating_mul(16 << 20));
        self.loads.memory.set_limit(allowance);
        self.loads.pool.set_limit(allowance / 2);
        self.loads.executor.set_workers(count);
    }

    pub(crate) fn may_pump_here(&self) -> bool {
        let bound = &self.loads.dispatcher.posts.engine_thread;
        if bound.is_empty() { self.creator.is_current() } else { bound.is_current() }
    }

    /// Finishes a request that was just made, if async loading is off and this thread may block.
    pub(crate) fn finish_if_synchronous(&self, claim: &Claim) {
        if !self.async_loading.load(SeqCst) && Duty::may_block().is_ok() && self.may_pump_here() {
            drop(claim.wait());
        }
    }

    /// Uploads all that async scopes have recorded, and waits until those assets have ended.
    pub(crate) fn flush(&self) {
        let recordings = &self.loads.recordings;
        recordings.commit_all();
        if cfg!(target_family = "wasm") {
            return;
        }
        let mut assets = self.pump.lock().ledger().hurry_kept();
        self.pump_until(&mut |_| {
            while assets.pop_front_if(|asset| asset.slot().is_done()).is_some() {}
            // One of them may depend on what another thread's scope has recorded since.
            if !assets.is_empty() {
                recordings.commit_all();
            }
            assets.is_empty()
        });
    }

    fn pump_until(&self, done: &mut dyn FnMut(&Waker) -> bool) {
        let _duty = Duty::Pump.begin();
        let waker = thread_waker();
        let round = Budget::new(BLOCKED_ROUND).with_byte_cap(u64::MAX);
        let mut unflushed = 0;
        loop {
            self.blocked.register(&waker);
            if done(&waker) {
                break;
            }
            // Another thread has become the engine thread meanwhile.
            if !self.may_pump_here() {
                thread::park();
                continue;
            }
            self.loads.executor.pace().note_blocked();
            let posts_wait = self.loads.dispatcher.posts.hold();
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
            if frame.is_empty() && self.loads.port.load().room.awaited() > 0 {
                // Room comes free, or is found not to, by rounds passing.
                thread::park_timeout(BLOCKED_ROUND);
            } else if frame.is_empty() {
                thread::park();
            }
        }
        self.loads.executor.pace().note_busy();
    }

    /// Goes on with another uploader, and has all that is claimed loaded again for it.
    pub(crate) fn replace_uploader(&self, backend: Box<dyn Backend>) {
        let (mut pump, mut uploads) = (self.pump.lock(), self.uploads.lock());
        let (loads, Some(queue)) = (&self.loads, uploads.as_mut()) else { return };
        let device = Device::new();
        let port = Port::new(&*backend, device.clone(), &loads.graph, &self.blocked);
        loads.port.swap(port.clone()).device.note_lost();
        // Afterwards, so that every later attempt is sure to use the new port.
        device.begin_at(loads.graph.next_id());
        loads.graph.device.store(device);
        pump.ledger().note_new_device(&port.room);
        queue.replace(backend, port);
    }

    /// Fails what is pending, stops the threads, and destroys the GPU objects that nobody holds. A
    /// thread that has not ended within `patience` is left behind.
    pub(crate) fn shut_down(&self, patience: Option<Duration>) {
        let _duty = Duty::Pump.begin();
        let loads = &self.loads;
        self.pump.lock().ledger().shut_down();
        self.blocked.wake_all();
        loads.dispatcher.shut_down();
        for tasks in [&self.tasks, &self.upkeep_tasks] {
            tasks.set_closed(true);
            tasks.cancel_all(&Error::shut_down());
        }
        let game_work = std::mem::take(&mut *self.game_work.lock());
        drop(game_work);
        self.sweeper.close();
        loads.executor.close();
        loads.executor.join(patience);
        let queue = self.uploads.lock().take();
        if let Some(queue) = queue {
            queue.shut_down();
        }
        loads.pool.set_limit(0);
        drop(loads.pool.try_take_all());
    }
}

impl Waiter for Hub {
    fn block_until(&self, done: &mut dyn FnMut(&Waker) -> bool) -> Result<()> {
        Duty::may_block()?;
        // What is waited for may be among what this thread's scope has only recorded.
        if let Some(recording) = self.loads.recordings.current() {
            recording.commit();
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
}
