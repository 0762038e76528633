//! What a source of cooked builds offers besides plain files, and how a loader reads that.
//!
//! A build holds a file in one or more *forms*, each under a label: a picture as colour and as data,
//! or a model with the pictures that were inside it. Only the crates of Hitchless know the labels.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::asset::Asset;
use super::context::LoadContext;
use super::read::ReadContext;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::AssetPath;
use crate::work::job::BoxFuture;

/// The label of the form that is the file as it was before cooking.
pub const SOURCE_FORM: &str = "";

/// The labels of a model's geometry that has levels of detail: the coarsest level, and how the label of
/// each other begins, which its number ends.
pub const COARSEST_GEOMETRY: &str = "model coarsest";
/// See [`COARSEST_GEOMETRY`].
pub const GEOMETRY_LEVEL: &str = "model level ";

/// How much of the form with this label a first load reads.
pub fn bytes_to_fetch_ahead(label: &str, is_streaming: bool) -> u64 {
    /// A picture's header and its coarsest levels, in blocks.
    const PICTURE_HEAD: u64 = 6 << 10;
    let is_picture = ["color", "coverage", "data"].iter().any(|meaning| label.ends_with(meaning));
    match label.strip_prefix(GEOMETRY_LEVEL) {
        Some(level) if is_streaming || level != "0" => 0,
        None if label == COARSEST_GEOMETRY && !is_streaming => 0,
        None if is_picture && is_streaming => PICTURE_HEAD,
        _ => u64::MAX,
    }
}

/// What a source has at a path.
pub enum Content {
    /// The file itself.
    Plain(Bytes),
    /// Forms of the file.
    Cooked(Arc<dyn CookedFile>),
}

/// Keeps downloads going until it is dropped.
pub type Ahead = Box<dyn Any + Send>;

/// A [`Source`](crate::Source) that is, or may turn out to be, a cooked build.
pub trait CookedSource: Send + Sync {
    /// Loads the index, so that sizes and listings are known. With a path, it also starts to download
    /// all that the file needs.
    fn prepare<'a>(
        &'a self,
        path: Option<&'a AssetPath>,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Option<Ahead>>>;

    /// Like [`Source::read`](crate::Source::read), for a loader that knows cooked forms.
    fn find<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Content>>;

    /// Measures what `paths` need, and with `fetch` puts it into the cache first.
    fn download<'a>(
        &'a self,
        paths: &'a [AssetPath],
        fetch: bool,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Download>>;
}

/// The forms of one file.
pub trait CookedFile: Send + Sync {
    /// Whether it has a form with this label.
    fn has(&self, label: &str) -> bool;

    /// The form with this label. Of several, it is the one that suits the device.
    fn open(&self, label: &str, ctx: &ReadContext<'_>) -> Option<Box<dyn Chunks>>;
}

/// The bytes of one form.
pub trait Chunks: Send {
    /// How many there are.
    fn size(&self) -> u64;

    /// Says which range will be asked for next, so that it is downloaded in few requests.
    fn want(&mut self, range: Range<u64>);

    /// The bytes from `offset`, which is inside the form, to the end of their chunk.
    fn at<'a>(
        &'a mut self,
        offset: u64,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<&'a [u8]>>;
}

/// Reads a form a chunk at a time, with a checkpoint before each.
pub struct FormReader<'a> {
    ctx: ReadContext<'a>,
    chunks: Box<dyn Chunks>,
    position: u64,
}

impl<'a> FormReader<'a> {
    /// Waits for a turn at the source, and keeps it until the reader is dropped.
    pub async fn open(load: &'a LoadContext, file: &dyn CookedFile, label: &str) -> Result<Self> {
        let ctx = ReadContext::with_turn(load, true).await;
        let missing = || Error::malformed(format_args!("the build lacks its form \"{label}\""));
        let chunks = file.open(label, &ctx).ok_or_else(missing)?;
        ctx.count(chunks.size())?;
        Ok(Self { ctx, chunks, position: 0 })
    }

    /// The size of the form.
    pub fn size(&self) -> u64 {
        self.chunks.size()
    }

    /// Says that a range will be read, so that it is downloaded in few requests.
    pub fn want(&mut self, range: Range<u64>) {
        self.chunks.want(range);
    }

    /// Moves to `position`.
    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// The next bytes: at least one, and at most `most`.
    pub async fn next(&mut self, most: usize) -> Result<&[u8]> {
        self.check_has(1)?;
        self.ctx.checkpoint().await;
        let bytes = self.chunks.at(self.position, &self.ctx).await?;
        let len = bytes.len().min(most);
        self.position += len as u64;
        Ok(&bytes[..len])
    }

    /// The next `len` bytes, in a buffer of the load.
    pub async fn read(&mut self, len: u64) -> Result<Bytes> {
        self.check_has(len)?;
        let (mut bytes, mut filled) = (self.ctx.load().buffer(len).await?, 0);
        while filled < bytes.len() {
            let piece = self.next(bytes.len() - filled).await?;
            bytes[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        }
        Ok(bytes.freeze())
    }

    /// The whole form.
    pub async fn read_all(&mut self) -> Result<Bytes> {
        self.want(0..self.size());
        self.seek(0);
        self.read(self.size()).await
    }

    fn check_has(&self, len: u64) -> Result<()> {
        let cut_off = || Error::new(ErrorKind::CutOff, "its cooked form is cut off");
        (len <= self.size().saturating_sub(self.position)).then_some(()).ok_or_else(cut_off)
    }
}

/// How much of a cooked build some assets need. See [`Assets::download`](crate::Assets::download).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// The bytes that they and all that they need take in the build.
    pub total_bytes: u64,
    /// How many of those are on a server, and not in the cache.
    pub missing_bytes: u64,
}

impl Asset for Download {
    type Settings = ();
}

pub(crate) async fn download(
    load: &LoadContext,
    paths: &[String],
    fetch: bool,
) -> Result<Download> {
    let paths = paths.iter().map(|path| AssetPath::new(path)).collect::<Result<Vec<_>>>()?;
    let Some(source) = load.loads().source.as_cooked() else { return Ok(Download::default()) };
    source.download(&paths, fetch, &ReadContext::new(load, true)).await
}

/// Has a cooked source load its index before a top-level loader runs. Unless that is in a scope, all
/// that the asset needs is also fetched ahead, until the asset has ended.
pub(super) async fn prepare(load: &LoadContext, source: &dyn CookedSource) -> Result<()> {
    let path = load.scope().is_none().then(|| load.path());
    let Some(ahead) = source.prepare(path, &ReadContext::new(load, false)).await? else {
        return Ok(());
    };
    let attempt = load.attempt().clone();
    // A job holds it, so that what was downloaded is freed on a worker.
    load.loads().job_for(&attempt, load.job().spec().order, None).start(async move {
        let has_ended = std::future::poll_fn(move |cx| {
            attempt.waiters().register(cx.waker());
            if attempt.is_closed() { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
        });
        has_ended.await;
        drop(ahead);
    });
    Ok(())
}
