//! The engine's source, and the reads that it has yet to answer.

use std::ffi::{c_char, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI16};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use hitchless::__private::{Promise, promise};
use hitchless::{AssetPath, Bytes, Error, ErrorKind, ReadContext, Result, Source, Turn, Turns};

use crate::boundary::*;
use crate::handles::{hl_listing, hl_read};
use crate::owner::Owner;
use crate::table::{self, EndedBy};

/// The engine's own files. All but `read` are optional.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_source {
    pub size: u32,
    pub user: *mut c_void,
    /// Called on workers. It must lead to one hl_read_finish, hl_read_finish_owned or hl_read_fail, then or later,
    /// even after `cancel` or hl_streamer_destroy.
    pub read: Option<extern "C" fn(user: *mut c_void, path: *const c_char, read: hl_read)>,
    /// Like `read`, for a part of a file; fewer bytes if the file ends early. With it the files may be a cooked build.
    pub read_range: Option<
        extern "C" fn(
            user: *mut c_void,
            path: *const c_char,
            offset: u64,
            length: u64,
            read: hl_read,
        ),
    >,
    /// Says that nobody wants a read any more, so that it can be failed at once. This and `set_priority` are called
    /// on any thread, and may cross with the read's end: ignore a read that you do not know.
    pub cancel: Option<extern "C" fn(user: *mut c_void, read: hl_read)>,
    /// Says that a read's priority has changed from what hl_read_get_priority gave.
    pub set_priority: Option<extern "C" fn(user: *mut c_void, read: hl_read, priority: i16)>,
    /// Gives the size of a file and returns true, if it exists and you can tell at once. Progress is weighed by it.
    /// This and `list` are called on any thread.
    pub get_size:
        Option<extern "C" fn(user: *mut c_void, path: *const c_char, out: *mut u64) -> bool>,
    /// Calls hl_listing_add for each file and folder in `folder`, which is empty for the root, and returns whether
    /// it exists. With it, a name in another letter case is found, and a wrong one gets a suggestion.
    /// It needs `get_size` too.
    pub list: Option<
        extern "C" fn(user: *mut c_void, folder: *const c_char, listing: hl_listing) -> bool,
    >,
    /// How many reads may be unanswered at once, cancelled ones included. Those above normal priority get half as
    /// many again. 0 for 16.
    pub concurrency: u32,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 4],
}

impl Sized32 for hl_source {}

/// A read that the engine has yet to answer. It outlives its streamer, since the engine's own I/O may.
pub(crate) struct PendingRead {
    promise: Mutex<Option<Promise<Bytes>>>,
    interest: Arc<Interest>,
    _turn: Turn,
}

/// How much a read is still wanted, which the engine is told.
struct Interest {
    read: hl_read,
    callbacks: Callbacks,
    priority: AtomicI16,
    /// Whether the read has been answered or cancelled, so that there is nothing more to tell.
    is_over: AtomicBool,
}

impl Interest {
    fn cancel(&self) {
        let Callbacks(source) = self.callbacks;
        if !self.is_over.swap(true, SeqCst)
            && let Some(cancel) = source.cancel
        {
            guarded(|| cancel(source.user, self.read));
        }
    }

    fn set_priority(&self, priority: i16) {
        let Callbacks(source) = self.callbacks;
        if self.priority.swap(priority, SeqCst) != priority
            && !self.is_over.load(SeqCst)
            && let Some(tell) = source.set_priority
        {
            guarded(|| tell(source.user, self.read, priority));
        }
    }
}

/// Held by the load that waits for a read.
struct CancelOnDrop(Arc<Interest>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl PendingRead {
    /// Only the first call counts. One that finds the lock taken is not the first, so none waits.
    fn end(&self, result: Result<Bytes>) {
        self.interest.is_over.store(true, SeqCst);
        let promise = self.promise.try_lock().ok().and_then(|mut promise| promise.take());
        if let Some(promise) = promise {
            promise.keep(result);
        }
    }

    /// Fails the reads of a closed streamer. A scope on another thread may be waiting for one that
    /// only the engine thread would answer.
    pub(crate) fn fail_all_of(owner: &Owner) {
        debug_assert!(owner.is_closed());
        for read in table::all_of::<Self>(owner) {
            read.interest.cancel();
            read.end(Err(destroyed()));
        }
    }
}

fn destroyed() -> Error {
    Error::new(ErrorKind::ShutDown, "the streamer was destroyed")
}

#[derive(Clone, Copy)]
struct Callbacks(hl_source);

// SAFETY: the header says on which threads each callback is given `user`.
unsafe impl Send for Callbacks {}
// SAFETY: as above.
unsafe impl Sync for Callbacks {}

pub(crate) struct EngineSource {
    callbacks: Callbacks,
    /// A read keeps its turn until it is answered, also once its load is gone.
    turns: Turns,
    owner: Arc<Owner>,
}

impl EngineSource {
    pub(crate) fn new(mut source: hl_source, owner: &Arc<Owner>) -> Outcome<Self> {
        source.read.ok_or_else(|| bad_argument("source", "has no `read`"))?;
        // The layers below would take each listed file for one that it lacks.
        if source.list.is_some() && source.get_size.is_none() {
            return Err(bad_argument("source", "has `list` and no `get_size`"));
        }
        if source.concurrency == 0 {
            source.concurrency = 16;
        }
        let turns = Turns::new(source.concurrency as usize);
        Ok(Self { callbacks: Callbacks(source), turns, owner: owner.clone() })
    }

    fn ask(&self, path: &AssetPath, range: Option<Range<u64>>, read: hl_read) {
        let (hl_source { user, read: whole, read_range, .. }, path) =
            (self.callbacks.0, c_text(path.as_str()));
        guarded(|| match (range.zip(read_range), whole) {
            (Some((range, ask)), _) => {
                ask(user, path.as_ptr(), range.start, range.end - range.start, read)
            }
            (None, Some(ask)) => ask(user, path.as_ptr(), read),
            (None, None) => unreachable!("a source has been checked for `read`"),
        });
    }

    async fn fetch(
        &self,
        path: &AssetPath,
        range: Option<Range<u64>>,
        ctx: &ReadContext<'_>,
    ) -> Result<Bytes> {
        let turn = ctx.take_second_turn(&self.turns).await;
        let (promise, answer) = promise(destroyed);
        let read = hl_read { id: table::new_id() };
        let interest = Arc::new(Interest {
            read,
            callbacks: self.callbacks,
            priority: AtomicI16::new(ctx.priority().0),
            is_over: AtomicBool::new(false),
        });
        let pending = PendingRead {
            promise: Mutex::new(Some(promise)),
            interest: interest.clone(),
            _turn: turn,
        };
        table::insert_as(read.id, &self.owner, EndedBy::OwnCall, pending);
        // After the insertion, so that either this or `fail_all_of` ends the read.
        if self.owner.is_closed() {
            table::remove(read.id);
            return Err(destroyed());
        }
        self.ask(path, range, read);
        let waiting = CancelOnDrop(interest);
        std::future::poll_fn(|cx| {
            waiting.0.set_priority(ctx.priority().0);
            answer.poll(cx.waker())
        })
        .await
    }
}

/// What an `hl_listing` stands for: where its names go.
struct Listing(Sender<String>);

impl Source for EngineSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        self.fetch(path, None, ctx).await
    }

    async fn read_range(
        &self,
        path: &AssetPath,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Result<Bytes> {
        self.fetch(path, Some(range), ctx).await
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        let (Callbacks(source), mut size) = (self.callbacks, 0);
        let get_size = source.get_size.filter(|_| !self.owner.is_closed())?;
        guarded(|| get_size(source.user, c_text(path.as_str()).as_ptr(), &mut size)).then_some(size)
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        let Callbacks(source) = self.callbacks;
        let list = source.list.filter(|_| !self.owner.is_closed())?;
        let ((sender, names), listing) = (channel(), hl_listing { id: table::new_id() });
        table::insert_as(listing.id, &self.owner, EndedBy::OwnCall, Listing(sender));
        let exists = guarded(|| list(source.user, c_text(folder.as_str()).as_ptr(), listing));
        table::remove(listing.id);
        exists.then(|| names.try_iter().collect())
    }

    fn concurrency(&self) -> usize {
        self.callbacks.0.concurrency as usize
    }
}

/// Inside `list`: adds the name of a file or a folder, without the folder that it is in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_listing_add(listing: hl_listing, name: *const c_char) -> hl_status {
    call(|| {
        let names = table::get::<Listing>(listing.id)?;
        names.0.send(name.text("name")?.to_owned()).map_err(|_| table::stale(listing.id))
    })
}

/// Gives the priority of a read that has not ended. Higher is sooner. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_read_get_priority(read: hl_read, out: *mut i16) -> hl_status {
    call(|| put(out, || Ok(table::get::<PendingRead>(read.id)?.interest.priority.load(SeqCst))))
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

/// The engine's memory, until `_owner` frees it.
struct EngineBytes {
    bytes: &'static [u8],
    _owner: User,
}

impl AsRef<[u8]> for EngineBytes {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

/// Like hl_read_finish, with no copy. `data` must stay as it is until `destroy` is called with `user`: perhaps
/// before this returns, and for music or plain bytes only when the asset and its streams are gone. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_read_finish_owned(
    read: hl_read,
    data: *const u8,
    size: usize,
    user: *mut c_void,
    destroy: Option<extern "C" fn(user: *mut c_void)>,
) -> hl_status {
    call(|| {
        let owner = User::new(user, destroy);
        answer(
            read,
            Ok(Bytes::from_owner(EngineBytes { bytes: data.slice(size, "data")?, _owner: owner })),
        )
    })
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
