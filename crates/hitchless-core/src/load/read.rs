//! Reads a file for a loader: takes turns at the source, and counts the bytes.

use std::sync::Arc;

use super::context::LoadContext;
use super::cooked::Content;
use super::recipe::FilePart;
use crate::base::bytes::{Bytes, BytesMut};
use crate::base::error::{Error, ErrorKind, Result, WarningKind};
use crate::base::limits::{Limits, within};
use crate::base::path::AssetPath;
use crate::base::priority::Priority;
use crate::base::sync::{AtomicU64, Mutex, Relaxed};
use crate::gpu::uploader::Capabilities;
use crate::work::gate::{Download, Gate, Reservation};

/// The share of an attempt's progress that reading its own file stands for.
const READ_SHARE: f64 = 0.05;
/// The same for a source that is slow enough to report its progress.
const DOWNLOAD_SHARE: f64 = 0.7;
/// A download of unknown size counts as half done after this many bytes.
const LIKELY_SIZE: f64 = 1e6;

/// Limits how many of a source's slow reads are under way, and lets them in by priority.
pub struct Turns(Arc<Gate>);

/// One of some [`Turns`], until it is dropped on any thread.
pub struct Turn {
    _reservation: Reservation,
}

impl Turns {
    /// This many at once. Requests above normal priority get half as many again.
    pub fn new(count: usize) -> Self {
        Self(Gate::new(count as u64))
    }
}

/// What a [`Source`](crate::Source) can ask for while it reads one file.
pub struct ReadContext<'a> {
    load: &'a LoadContext,
    /// Whether this is the asset's own file, which may have been weighed already.
    is_own: bool,
    counted: AtomicU64,
    /// What it has taken of the memory allowance, for buffers and for a download.
    reserved: AtomicU64,
    download: Download,
    /// Its turn among the reads of the whole source.
    turn: Mutex<Option<Reservation>>,
}

impl<'a> ReadContext<'a> {
    pub(super) fn new(load: &'a LoadContext, is_own: bool) -> Self {
        Self {
            load,
            is_own,
            counted: AtomicU64::new(0),
            reserved: AtomicU64::new(0),
            download: Download::new(load.memory()),
            turn: Mutex::default(),
        }
    }

    /// Waits for a turn among the reads of the whole source.
    pub(super) async fn with_turn(load: &'a LoadContext, is_own: bool) -> Self {
        let turn = load.gate(&load.loads().reads).reserve(load.job(), 1, || 0).await;
        Self { turn: Mutex::new(Some(turn)), ..Self::new(load, is_own) }
    }

    pub(super) fn load(&self) -> &'a LoadContext {
        self.load
    }

    /// See [`LoadContext::capabilities`].
    #[doc(hidden)]
    pub fn capabilities(&self) -> &Capabilities {
        self.load.capabilities()
    }

    /// See [`LoadContext::is_streaming`].
    #[doc(hidden)]
    pub fn is_streaming(&self) -> bool {
        self.load.attempt().asker().streams
    }

    /// A recycled buffer for a file of `len` bytes. It refuses a file that is past the limit, and
    /// waits while too many decoded bytes are on their way to the GPU.
    pub async fn buffer(&self, len: u64) -> Result<BytesMut> {
        self.count(len)?;
        self.reserved.fetch_add(len, Relaxed);
        self.load.buffer(len).await
    }

    /// For a slow source: waits until `bytes` more fit the in-flight limit. Until the read returns
    /// they hold back other such reads, and no decoder.
    #[doc(hidden)]
    pub async fn reserve(&self, bytes: u64) -> Result<()> {
        let all = self.reserved.fetch_add(bytes, Relaxed).saturating_add(bytes);
        let limit = self.limits().file_bytes;
        // A file may be reserved for twice: as it comes, and unpacked.
        within("the file's size", all / 2, "file_bytes", limit)?;
        let (gate, own) = (self.load.memory(), || self.load.held());
        gate.reserve_download(self.load.job(), bytes, own, &self.download).await;
        Ok(())
    }

    /// For a slow source: says how many bytes have come, and of how many if that is known. It
    /// refuses a file that is past the limit.
    pub fn progress(&self, received: u64, size: Option<u64>) -> Result<()> {
        self.count(size.unwrap_or(received))?;
        let whole = size.map_or(received as f64 + LIKELY_SIZE, |size| size.max(1) as f64);
        let share = (received as f64 / whole).min(1.0);
        self.load.attempt().meter().advance(DOWNLOAD_SHARE * share);
        Ok(())
    }

    /// Says how much is done of work that is not one file, from 0 to 1.
    #[doc(hidden)]
    pub fn report_share(&self, share: f64) {
        self.load.attempt().meter().advance(share);
    }

    /// For a slow source: waits for one of its own `turns`. The read then no longer counts against
    /// [`concurrency`](crate::Source::concurrency), and so holds up no other layer of an overlay.
    pub async fn take_turn(&self, turns: &Turns) -> Turn {
        let general = self.turn.lock().take();
        drop(general);
        self.take_second_turn(turns).await
    }

    /// Like [`take_turn`](Self::take_turn), for a read that goes on counting against the whole source.
    #[doc(hidden)]
    pub async fn take_second_turn(&self, turns: &Turns) -> Turn {
        Turn { _reservation: self.load.gate(&turns.0).reserve(self.load.job(), 1, || 0).await }
    }

    /// See [`LoadContext::on_main_thread`].
    #[cfg(target_family = "wasm")]
    pub async fn on_main_thread<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.load.on_main_thread(call).await
    }

    /// How urgent the read is now. Its future is polled again whenever that changes.
    pub fn priority(&self) -> Priority {
        self.load.job().priority()
    }

    /// The name of the asset that the file is read for.
    #[doc(hidden)]
    pub fn asset(&self) -> &str {
        self.load.name()
    }

    /// The sizes past which input is refused.
    pub fn limits(&self) -> &Limits {
        self.load.limits()
    }

    /// See [`LoadContext::checkpoint`]. Call it between the pieces of a large file.
    pub async fn checkpoint(&self) {
        self.load.checkpoint().await;
    }

    /// Counts the file as at least `len` bytes long.
    pub(super) fn count(&self, len: u64) -> Result<()> {
        within("the file's size", len, "file_bytes", self.load.limits().file_bytes)?;
        let more = len.saturating_sub(self.counted.fetch_max(len, Relaxed));
        self.load.input().count_read(more);
        let meter = self.load.attempt().meter();
        if self.is_own {
            meter.weigh(len)
        } else {
            meter.add_unread_bytes(more)
        }
        Ok(())
    }
}

/// Reads a whole file for the loader of `load`.
pub(super) async fn read_file(load: &LoadContext, path: &AssetPath, is_own: bool) -> Result<Bytes> {
    match read_content(load, path, is_own, false).await? {
        Content::Plain(bytes) => Ok(bytes),
        Content::Cooked(_) => unreachable!("no cooked form was asked for"),
    }
}

/// Reads the bytes of an embedded asset again.
pub(super) async fn read_part(load: &LoadContext, part: &FilePart) -> Result<Bytes> {
    let FilePart { path, file_len, range } = part;
    let (source, ctx) = (&load.loads().source, ReadContext::with_turn(load, true).await);
    let bytes = source.fetch_range(path, range.start as u64..range.end as u64, &ctx).await?;
    load.hold(ctx.download.finish());
    let has_its_size = source.size_of(path).is_none_or(|size| size == *file_len as u64);
    // A source may answer with the whole file.
    let found = if bytes.len() == *file_len { bytes.slice(range.clone()) } else { Some(bytes) };
    found
        .filter(|bytes| has_its_size && bytes.len() == range.len())
        .ok_or_else(|| Error::malformed("the file has changed").in_file(path.as_str()))
}

/// Like [`read_file`]. With `takes_forms`, a file that has cooked forms is found and not read.
pub(super) async fn read_content(
    load: &LoadContext,
    path: &AssetPath,
    is_own: bool,
    takes_forms: bool,
) -> Result<Content> {
    load.note_reading(path);
    let loads = load.loads();
    let read = async {
        let ctx = ReadContext::with_turn(load, is_own).await;
        let source = &*loads.source;
        let fetch = |path: AssetPath| {
            let ctx = &ctx;
            async move {
                match source.as_cooked().filter(|_| takes_forms) {
                    Some(cooked) => cooked.find(&path, ctx).await,
                    None => source.fetch(&path, ctx).await.map(Content::Plain),
                }
            }
        };
        let mut found_at = path.clone();
        let content = match fetch(path.clone()).await {
            Err(missing) if missing.kind() == ErrorKind::NotFound => {
                let list = |folder: &AssetPath| source.names_in(folder);
                let real = loads.lookup.real_name(&list, path, missing)?;
                let content = fetch(real.clone()).await?;
                if AssetPath::new(real.as_str()).as_ref() != Ok(path) {
                    let message = format!("the letter case differs: the file is \"{real}\"");
                    load.warn_about(WarningKind::LetterCase, path.as_str(), message);
                }
                found_at = real;
                content
            }
            other => other?,
        };
        let Content::Plain(bytes) = &content else { return Ok(content) };
        ctx.count(bytes.len() as u64)?;
        load.input().note_file(found_at, bytes);
        let reserved = ctx.reserved.load(Relaxed);
        let unreserved = (bytes.len() as u64).saturating_sub(reserved);
        load.hold(ctx.download.finish());
        if reserved == 0 {
            // The source has not waited for room, and the loader may not either.
            drop(ctx.turn.lock().take());
            load.hold(load.memory().reserve(load.job(), unreserved, || load.held()).await);
        } else {
            load.hold(load.memory().take(unreserved));
        }
        load.attempt().meter().end_reading(READ_SHARE);
        load.input().inspect(path.as_str(), bytes)?;
        Ok(content)
    };
    read.await.map_err(|error: Error| error.in_file(path.as_str()))
}
