//! Batches: several loads under one progress.

use std::ffi::c_char;
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;
use hitchless::{Batch, Priority};

use crate::assets::lines;
use crate::boundary::hl_status::HL_ERROR_WRONG_THREAD;
use crate::boundary::*;
use crate::handles::{hl_batch, hl_streamer};
use crate::requests::{Request, hl_asset_options};
use crate::table;

/// A batch, as it is now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_batch_info {
    pub size: u32,
    pub progress: f64,
    pub is_done: bool,
    pub total: usize,
    pub loaded: usize,
    pub failed: usize,
    /// One a line.
    pub failures: *const c_char,
}

impl Sized32 for hl_batch_info {}

/// Adding to a batch that is done makes a new one, so the handle's batch can be exchanged.
struct SharedBatch {
    current: ArcSwap<Batch>,
    /// Held during an exchange. It is only ever tried, so no thread waits for it.
    adding: Mutex<()>,
}

impl hl_batch {
    pub(crate) fn current(self) -> Outcome<Arc<Batch>> {
        Ok(table::get::<SharedBatch>(self.id)?.current.load_full())
    }
}

/// Loads files under one progress. What they load stays cached after the batch is released.
/// `options` may be null. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_preload(
    streamer: hl_streamer,
    paths: *const *const c_char,
    count: usize,
    options: *const hl_asset_options,
    out: *mut hl_batch,
) -> hl_status {
    call(|| {
        put(out, || {
            let shared = streamer.shared()?;
            let request = Request::new(options, &shared.models)?;
            let mut handles = Vec::new();
            for path in paths.slice(count, "paths")? {
                handles.push(request.load(&shared.assets, path.text("paths")?));
            }
            let current = ArcSwap::from_pointee(shared.assets.batch(handles));
            let batch = SharedBatch { current, adding: Mutex::new(()) };
            Ok(hl_batch { id: table::insert(&shared.owner, batch) })
        })
    })
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_batch_get_info(batch: hl_batch, out: *mut hl_batch_info) -> hl_status {
    call(|| {
        fill(out, |out| {
            let batch = batch.current()?;
            out.progress = batch.progress();
            out.is_done = batch.is_done();
            out.total = batch.total();
            out.loaded = batch.loaded();
            out.failed = batch.failed();
            out.failures = if out.failed > 0 { lines(&batch.failures()) } else { c"".as_ptr() };
            Ok(())
        })
    })
}

/// Blocks as hl_asset_wait does, until all have ended, and returns the first failure.
#[unsafe(no_mangle)]
pub extern "C" fn hl_batch_wait(batch: hl_batch) -> hl_status {
    call(|| Ok(batch.current()?.wait()?))
}

/// Raises or lowers the priority at which a batch asks for its loads. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_batch_set_priority(batch: hl_batch, priority: i16) -> hl_status {
    call(|| {
        batch.current()?.set_priority(Priority(priority));
        Ok(())
    })
}

/// Adds an active job to a batch, so that one bar covers both. Any thread, but one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn hl_batch_add_build(batch: hl_batch, id: u64) -> hl_status {
    call(|| {
        let assets = hl_streamer::of(batch.id)?.assets()?;
        let Some(job) = assets.tracker().handle(id) else {
            return Err(bad_argument("id", "is of no active job"));
        };
        let shared = table::get::<SharedBatch>(batch.id)?;
        let Ok(_adding) = shared.adding.try_lock() else {
            let cause = "another thread is adding to the batch";
            return Err(Failure(HL_ERROR_WRONG_THREAD, cause.into()));
        };
        let mut batch = Batch::clone(&shared.current.load());
        batch.add(job);
        shared.current.store(Arc::new(batch));
        Ok(())
    })
}
