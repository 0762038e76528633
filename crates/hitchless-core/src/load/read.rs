//! Reads a file for a loader: takes turns at the source, counts the bytes, spots impostors.

use std::sync::Arc;

use super::file::OpenFile;
use super::shared::{LoadContext, ReadContext};
use crate::base::bytes::{Bytes, BytesMut};
use crate::base::error::{Error, ErrorKind, Result, WarningKind};
use crate::base::limits::{Limits, within};
use crate::base::path::AssetPath;
use crate::base::sync::{AtomicU64, Mutex, Relaxed};
use crate::graph::event::State;
use crate::work::gate::{Charge, Gate};

/// The share of a node's progress that reading its own file stands for.
const READ_SHARE: f64 = 0.05;
/// The same for a source that is slow enough to report its progress.
const DOWNLOAD_SHARE: f64 = 0.7;
/// A download of unknown size counts as half done after this many bytes.
const LIKELY_SIZE: f64 = 1e6;

/// Limits how many of a source's slow reads are under way, and lets them in by priority.
pub struct Turns(Arc<Gate>);

/// One of some [`Turns`], until it is dropped on any thread.
pub struct Turn {
    _charge: Charge,
}

impl Turns {
    /// This many at once. Requests above normal priority get half as many again.
    pub fn new(count: usize) -> Self {
        Self(Gate::new(count as u64))
    }
}

impl ReadContext<'_> {
    /// A recycled buffer for a file of `len` bytes. It refuses a file that is past the limit, and
    /// waits while too many decoded bytes are on their way to the GPU.
    pub async fn buffer(&self, len: u64) -> Result<BytesMut> {
        self.count(len)?;
        self.reserved.fetch_add(len, Relaxed);
        self.load.buffer(len).await
    }

    /// For a slow source: says how many bytes have come, and of how many if that is known. It
    /// refuses a file that is past the limit.
    pub fn progress(&self, received: u64, size: Option<u64>) -> Result<()> {
        self.count(size.unwrap_or(received))?;
        let whole = size.map_or(received as f64 + LIKELY_SIZE, |size| size.max(1) as f64);
        let share = (received as f64 / whole).min(1.0);
        self.load.node.inner.lock().meter.advance(DOWNLOAD_SHARE * share);
        Ok(())
    }

    /// For a slow source: waits for one of its own `turns`. The read then no longer counts against
    /// [`concurrency`](crate::Source::concurrency), and so holds up no other layer of an overlay.
    pub async fn take_turn(&self, turns: &Turns) -> Turn {
        let general = self.turn.lock().take();
        drop(general);
        Turn { _charge: self.load.gate(&turns.0).acquire(&self.load.job, 1, || 0).await }
    }

    /// See [`LoadContext::on_main_thread`].
    #[cfg(target_family = "wasm")]
    pub async fn on_main_thread<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.load.on_main_thread(call).await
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
    fn count(&self, len: u64) -> Result<()> {
        within("the file's size", len, "file_bytes", self.load.limits().file_bytes)?;
        let more = len.saturating_sub(self.counted.fetch_max(len, Relaxed));
        self.load.run.bytes_read.fetch_add(more, Relaxed);
        let meter = &mut self.load.node.inner.lock().meter;
        if !self.own {
            meter.add_unread_bytes(more);
        } else if len > meter.file_bytes() || !meter.is_weighed() {
            meter.add_bytes(len - meter.file_bytes());
        }
        Ok(())
    }
}

impl LoadContext {
    /// The asset's own bytes: its file, or what [`embed`](Self::embed) was given.
    pub async fn read(&self) -> Result<Bytes> {
        if let Some(bytes) = &self.run.embedded {
            self.suspect(&self.node.name, bytes)?;
            return Ok(bytes.clone());
        }
        self.node.set_state(&mut self.node.inner.lock(), State::Reading);
        let bytes = self.fetch(self.path(), true).await;
        self.node.set_state(&mut self.node.inner.lock(), State::Decoding);
        bytes
    }

    /// The asset's own file, to be read in pieces for as long as the asset lives. It is read whole
    /// now if the source cannot do that.
    pub async fn open(&self) -> Result<Arc<dyn OpenFile>> {
        let open = self.run.embedded.is_none().then(|| self.loads.source.open_file(self.path()));
        // A small file may be an impostor, which only reading it shows.
        match open.flatten().filter(|file| file.size() > 64 << 10) {
            Some(file) => {
                self.node.inner.lock().origins.own_file = true;
                Ok(file)
            }
            None => Ok(Arc::new(self.read().await?)),
        }
    }

    /// The bytes of another file that is no asset by itself, such as a glTF's buffer. The path is
    /// from the root; see [`AssetPath::sibling`].
    pub async fn read_file(&self, path: &str) -> Result<Bytes> {
        self.fetch(&AssetPath::new(path)?, false).await
    }

    /// The size of a file, if it exists under exactly this name and the source can tell at once.
    pub fn file_size(&self, path: &str) -> Option<u64> {
        self.loads.source.size_of(&AssetPath::new(path).ok()?)
    }

    async fn fetch(&self, path: &AssetPath, own: bool) -> Result<Bytes> {
        let ctx = ReadContext {
            load: self,
            own,
            counted: AtomicU64::new(0),
            reserved: AtomicU64::new(0),
            turn: Mutex::default(),
        };
        if own {
            self.node.inner.lock().origins.own_file = true;
        } else {
            self.node.inner.lock().origins.other_files.push(path.clone());
        }
        let fetch = async {
            let turn = self.gate(&self.loads.reads).acquire(&self.job, 1, || 0).await;
            *ctx.turn.lock() = Some(turn);
            let source = &*self.loads.source;
            let bytes = match source.fetch(path, &ctx).await {
                Err(missing) if missing.kind() == ErrorKind::NotFound => {
                    let list = |folder: &AssetPath| source.names_in(folder);
                    let real = self.loads.lookup.real_name(&list, path, missing)?;
                    let bytes = source.fetch(&real, &ctx).await?;
                    if AssetPath::new(real.as_str()).as_ref() != Ok(path) {
                        let message = format!("the letter case differs: the file is \"{real}\"");
                        self.warn_about(WarningKind::LetterCase, path.as_str(), message);
                    }
                    bytes
                }
                other => other?,
            };
            ctx.count(bytes.len() as u64)?;
            let unreserved = (bytes.len() as u64).saturating_sub(ctx.reserved.load(Relaxed));
            self.hold(self.gate(&self.loads.memory).charge(unreserved));
            self.node.inner.lock().meter.end_reading(READ_SHARE);
            self.suspect(path.as_str(), &bytes)?;
            Ok(bytes)
        };
        fetch.await.map_err(|error: Error| error.in_file(path.as_str()))
    }

    /// Refuses a Git LFS pointer. An empty file or a web page may be what the loader wants, so it
    /// is only noted, to explain a failure.
    fn suspect(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let head = &bytes[..bytes.len().min(512)];
        let head = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        let begins =
            |text: &[u8]| head.get(..text.len()).is_some_and(|h| h.eq_ignore_ascii_case(text));
        if bytes.len() < 1024 && begins(b"version https://git-lfs.github.com/spec/") {
            let cause = "this is a Git LFS pointer, not the file itself; run `git lfs pull`";
            return Err(Error::malformed(cause));
        }
        let cause = if bytes.is_empty() {
            "the file is empty"
        } else if begins(b"<!doctype html")
            || begins(b"<html")
            || (begins(b"<!--") && head.windows(5).any(|tag| tag.eq_ignore_ascii_case(b"<html")))
        {
            "this is an HTML page, not the asset; a download may have failed"
        } else {
            return Ok(());
        };
        *self.run.suspicion.lock() = Some(Error::malformed(cause).in_file(name));
        Ok(())
    }
}
