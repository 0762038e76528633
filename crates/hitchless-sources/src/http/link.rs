//! What a download and the read that waits for it tell each other.
//!
//! A download runs outside the workers, and only the read has a `ReadContext`. So the download
//! leaves its progress and its need for memory here, and the read passes them on.

use std::future::poll_fn;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use hitchless_core::__private::{Outcome, Promise, lock, promise};
use hitchless_core::{Bytes, Error, ErrorKind, ReadContext, Result, Turn};

/// A download may hold this many bytes before it has reserved any, so that a small file does not
/// wait for a worker or a pump on its way. It is reserved when the download ends.
const ALLOWANCE: u64 = 256 << 10;

struct Link {
    state: Mutex<State>,
    /// Both ends hold the turn. So a download that a cancelled load leaves behind still counts, and
    /// so does a small file that has come and waits for room.
    _turn: Turn,
}

#[derive(Default)]
struct State {
    /// Bytes received and expected, until the read has seen them.
    progress: Option<(u64, Option<u64>)>,
    /// The most memory that the download has asked for. It waits while this is above `reserved`.
    wanted: u64,
    reserved: u64,
    is_abandoned: bool,
    read: Option<Waker>,
    download: Option<Waker>,
    /// Ends a wait of the download that no waker can end.
    interrupt: Option<Box<dyn FnOnce() + Send>>,
}

/// What is downloaded.
#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    File,
    /// A file that a browser must not take from its cache without asking the server.
    ChangingFile,
    /// A pack or an index, which have a cache of their own, or a range of a pack.
    Immutable(Option<Range<u64>>),
}

impl Kind {
    /// The value of the `Range` header.
    pub(super) fn range(&self) -> Option<String> {
        let Self::Immutable(Some(range)) = self else { return None };
        Some(format!("bytes={}-{}", range.start, range.end.saturating_sub(1)))
    }
}

/// The download's end.
pub(super) struct Order {
    /// With the query, which may be a secret and so goes into no error.
    pub(super) url: String,
    pub(super) kind: Kind,
    limit: u64,
    link: Arc<Link>,
    result: Promise<Vec<u8>>,
}

/// The read's end. Dropping it abandons the download.
pub(super) struct Delivery {
    link: Arc<Link>,
    result: Outcome<Vec<u8>>,
}

/// Why a read is woken.
enum News {
    /// The download waits for this many more bytes of memory.
    NeedsRoom(u64),
    Ended(Vec<u8>),
}

impl Order {
    pub(super) fn new(url: String, kind: Kind, limit: u64, turn: Turn) -> (Self, Delivery) {
        let link = Arc::new(Link { state: Mutex::default(), _turn: turn });
        let (result, outcome) =
            promise(|| Error::new(ErrorKind::Panicked, "the download panicked"));
        (Self { url, kind, limit, link: link.clone(), result }, Delivery { link, result: outcome })
    }

    fn tell_read(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.link.state);
        change(&mut state);
        let read = state.read.take();
        drop(state);
        if let Some(read) = read {
            read.wake();
        }
    }

    fn check_size(&self, size: u64) -> Result<()> {
        let cause = || format!("the file's size is past the limit file_bytes of {}", self.limit);
        if size > self.limit { Err(Error::new(ErrorKind::TooLarge, cause())) } else { Ok(()) }
    }

    /// Gives `bytes` the capacity for `len`, which is all that is expected, once the in-flight limit
    /// has room for that. `beside` is what else the download holds.
    pub(super) async fn expect(&self, bytes: &mut Vec<u8>, len: u64, beside: u64) -> Result<()> {
        self.check_size(len)?;
        let total = len.saturating_add(beside);
        if total > self.reserved().max(ALLOWANCE) {
            self.tell_read(|state| state.wanted = total);
            poll_fn(|cx| {
                self.check_wanted(cx.waker())?;
                if self.reserved() < total {
                    Poll::Pending
                } else {
                    Poll::Ready(Ok::<_, Error>(()))
                }
            })
            .await?;
        }
        let more = usize::try_from(len).unwrap_or(usize::MAX).saturating_sub(bytes.len());
        let exhausted = |_| Error::new(ErrorKind::TooLarge, "there is no memory for the file");
        bytes.try_reserve_exact(more).map_err(exhausted)
    }

    /// Like [`expect`](Self::expect), for `more` bytes after which others may come.
    pub(super) async fn grow(&self, bytes: &mut Vec<u8>, more: usize, beside: u64) -> Result<()> {
        let len = bytes.len() as u64 + more as u64;
        self.check_size(len)?;
        if len > bytes.capacity() as u64 {
            self.expect(bytes, (len + len / 2).min(self.limit), beside).await?;
        }
        Ok(())
    }

    /// The bytes that the read has reserved for the download so far.
    pub(super) fn reserved(&self) -> u64 {
        lock(&self.link.state).reserved
    }

    /// Passes progress on. It is an error if no read waits any more.
    pub(super) fn report(&self, received: u64, size: Option<u64>) -> Result<()> {
        self.tell_read(|state| state.progress = Some((received, size)));
        self.check_wanted(Waker::noop())
    }

    /// It is an error if no read waits any more. Otherwise `waker` is woken when that changes, or
    /// when memory has been reserved.
    pub(super) fn check_wanted(&self, waker: &Waker) -> Result<()> {
        let mut state = lock(&self.link.state);
        state.download = Some(waker.clone());
        if state.is_abandoned { Err(cancelled()) } else { Ok(()) }
    }

    /// Runs `work`, which blocks, and calls `interrupt` from another thread if the download is
    /// abandoned meanwhile. If this returns a result, `interrupt` is never called.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn interruptible<T>(
        &self,
        interrupt: impl FnOnce() + Send + 'static,
        work: impl FnOnce() -> T,
    ) -> Result<T> {
        lock(&self.link.state).interrupt = Some(Box::new(interrupt));
        self.check_wanted(Waker::noop())?;
        let result = work();
        let unused = lock(&self.link.state).interrupt.take();
        unused.map(|_| result).ok_or_else(cancelled)
    }

    /// The most bytes that a file may have.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    pub(super) fn finish(self, mut result: Result<Vec<u8>>) {
        if let Ok(bytes) = &mut result {
            bytes.shrink_to_fit();
        }
        self.result.keep(result);
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "cancelled")
}

impl Delivery {
    pub(super) async fn wait(mut self, ctx: &ReadContext<'_>) -> Result<Bytes> {
        loop {
            match poll_fn(|cx| self.poll_news(cx, ctx)).await? {
                News::NeedsRoom(more) => {
                    ctx.reserve(more).await?;
                    self.tell_download(|state| state.reserved += more);
                }
                News::Ended(bytes) => {
                    let reserved = lock(&self.link.state).reserved;
                    if bytes.len() as u64 > reserved {
                        ctx.reserve(bytes.len() as u64 - reserved).await?;
                    }
                    return Ok(bytes.into());
                }
            }
        }
    }

    fn poll_news(&mut self, cx: &mut Context<'_>, ctx: &ReadContext<'_>) -> Poll<Result<News>> {
        let mut state = lock(&self.link.state);
        state.read = Some(cx.waker().clone());
        let progress = state.progress.take();
        let lacking = state.wanted - state.reserved;
        drop(state);
        if let Some((received, size)) = progress {
            ctx.progress(received, size)?;
        }
        if lacking > 0 {
            return Poll::Ready(Ok(News::NeedsRoom(lacking)));
        }
        Pin::new(&mut self.result).poll(cx).map_ok(News::Ended)
    }

    fn tell_download(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.link.state);
        change(&mut state);
        let download = state.download.take();
        drop(state);
        if let Some(download) = download {
            download.wake();
        }
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let mut interrupt = None;
        self.tell_download(|state| {
            state.is_abandoned = true;
            interrupt = state.interrupt.take();
        });
        if let Some(interrupt) = interrupt {
            interrupt();
        }
    }
}
