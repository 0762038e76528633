//! The engine's source, and the reads that it has yet to answer.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex};

use hitchless::__private::{Promise, promise};
use hitchless::{AssetPath, Bytes, Error, ErrorKind, ReadContext, Result, Source};

use crate::boundary::*;
use crate::handles::hl_read;
use crate::owner::Owner;
use crate::table::{self, EndedBy};

/// The engine's own files.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_source {
    pub size: u32,
    pub user: *mut c_void,
    /// Called on workers, up to 16 at once. It must lead to one hl_read_finish or hl_read_fail, then or later,
    /// even after hl_streamer_destroy.
    pub read: Option<extern "C" fn(user: *mut c_void, path: *const c_char, read: hl_read)>,
}

impl Sized32 for hl_source {}

/// A read that the engine has yet to answer. It outlives its streamer, since the engine's own I/O may.
pub(crate) struct PendingRead(Mutex<Option<Promise<Bytes>>>);

impl PendingRead {
    /// Only the first call counts. One that finds the lock taken is not the first, so none waits.
    fn end(&self, result: Result<Bytes>) {
        let promise = self.0.try_lock().ok().and_then(|mut promise| promise.take());
        if let Some(promise) = promise {
            promise.keep(result);
        }
    }

    /// Fails the reads of a closed streamer. A scope on another thread may be waiting for one that
    /// only the engine thread would answer.
    pub(crate) fn fail_all_of(owner: &Owner) {
        debug_assert!(owner.is_closed());
        for read in table::all_of::<Self>(owner) {
            read.end(Err(destroyed()));
        }
    }
}

fn destroyed() -> Error {
    Error::new(ErrorKind::ShutDown, "the streamer was destroyed")
}

pub(crate) struct EngineSource {
    user: User,
    read: extern "C" fn(*mut c_void, *const c_char, hl_read),
    owner: Arc<Owner>,
}

impl EngineSource {
    pub(crate) fn new(source: &hl_source, owner: &Arc<Owner>) -> Outcome<Self> {
        let read = source.read.ok_or_else(|| bad_argument("source", "has no `read`"))?;
        Ok(Self { user: User::new(source.user, None), read, owner: owner.clone() })
    }
}

impl Source for EngineSource {
    async fn read(&self, path: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        let (promise, answer) = promise(destroyed);
        let id = table::new_id();
        table::insert_as(id, &self.owner, EndedBy::OwnCall, PendingRead(Mutex::new(Some(promise))));
        // After the insertion, so that either this or `fail_all_of` ends the read.
        if self.owner.is_closed() {
            table::remove(id);
            return Err(destroyed());
        }
        guarded(|| (self.read)(self.user.get(), c_text(path.as_str()).as_ptr(), hl_read { id }));
        answer.await
    }
}

/// A load that has been cancelled meanwhile is no fault of the source.
fn answer(read: hl_read, result: Result<Bytes>) -> Outcome {
    table::take::<PendingRead>(read.id)?.end(result);
    Ok(())
}

/// Ends a read with the file, which is copied. The handle is then gone. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_read_finish(read: hl_read, data: *const u8, size: usize) -> hl_status {
    call(|| answer(read, Ok(data.slice(size, "data")?.into())))
}

/// Ends a read with an hl_status and a message, which may be null. After HL_ERROR_NOT_FOUND the roots
/// are tried. The handle is then gone. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_read_fail(
    read: hl_read,
    status: u32,
    message: *const c_char,
) -> hl_status {
    call(|| answer(read, Err(error_of(status, message.text("message").unwrap_or_default()))))
}
