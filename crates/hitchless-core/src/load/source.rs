//! The trait for where bytes come from.

use std::ops::Range;
use std::sync::Arc;

use super::cooked::CookedSource;
use super::file::{ChangeListener, OpenFile, Watch};
use super::read::ReadContext;
use crate::base::bytes::Bytes;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::AssetPath;
use crate::work::job::BoxFuture;

/// Where bytes come from. Its methods run on workers or, with zero workers, inside the pump.
///
/// ```
/// use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, ReadContext, Result, Source, Streamer};
///
/// struct BuiltIn;
///
/// impl Source for BuiltIn {
///     async fn read(&self, path: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
///         match path.as_str() {
///             "credits.txt" => Ok(b"Thank you for playing".to_vec().into()),
///             _ => Err(Error::new(ErrorKind::NotFound, "no such file")),
///         }
///     }
/// }
///
/// let streamer = Streamer::builder().source(BuiltIn).build();
/// ```
#[allow(unused_variables)]
pub trait Source: Send + Sync + 'static {
    /// Reads a whole file. Write it as an `async fn`, and wait by awaiting, so that a slow source
    /// holds up no worker. A missing file is an error of the kind
    /// [`NotFound`](crate::ErrorKind::NotFound).
    fn read(
        &self,
        path: &AssetPath,
        ctx: &ReadContext<'_>,
    ) -> impl Future<Output = Result<Bytes>> + Send;

    /// Reads a part of a file, which lets a cooked build lie on this source. It may answer with the
    /// whole file instead, as it does by default, or with fewer bytes if the file ends early.
    fn read_range(
        &self,
        path: &AssetPath,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> impl Future<Output = Result<Bytes>> + Send {
        self.read(path, ctx)
    }

    /// The size of a file, if it exists and the source can tell at once. It weighs progress.
    fn size(&self, path: &AssetPath) -> Option<u64> {
        None
    }

    /// The names of the files and folders in `folder`, if the source can tell. With them the
    /// library finds a file whose letter case or Unicode form differs, and suggests near names.
    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        None
    }

    /// How many reads may be under way at once. Requests above normal priority get half as many
    /// again.
    fn concurrency(&self) -> usize {
        16
    }

    /// The file for reading in pieces, if it exists and that is quick here. Music from a source
    /// that cannot do this keeps its whole file in memory.
    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        None
    }

    /// Has `listener` called, on any thread, for each file that is saved from now on, until the
    /// result is dropped. A source whose files never change need not do anything.
    fn watch(&self, listener: ChangeListener) -> Result<Watch> {
        Ok(Watch::new(()))
    }

    /// What it offers as a cooked build, unless it is known to be none.
    #[doc(hidden)]
    fn cooked(&self) -> Option<&dyn CookedSource> {
        None
    }
}

/// A [`Source`] with its future's type erased. Each method stands for one of that trait's.
#[allow(missing_docs)]
pub trait AnySource: Send + Sync {
    fn fetch<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>>;
    fn fetch_range<'a>(
        &'a self,
        path: &'a AssetPath,
        range: Range<u64>,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>>;
    fn as_cooked(&self) -> Option<&dyn CookedSource>;
    fn size_of(&self, path: &AssetPath) -> Option<u64>;
    fn names_in(&self, folder: &AssetPath) -> Option<Vec<String>>;
    fn reads_at_once(&self) -> usize;
    fn open_file(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>>;
    fn watch_files(&self, listener: ChangeListener) -> Result<Watch>;
}

impl<S: Source> AnySource for S {
    fn fetch<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>> {
        Box::pin(self.read(path, ctx))
    }

    fn fetch_range<'a>(
        &'a self,
        path: &'a AssetPath,
        range: Range<u64>,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>> {
        Box::pin(self.read_range(path, range, ctx))
    }

    fn as_cooked(&self) -> Option<&dyn CookedSource> {
        self.cooked()
    }

    fn size_of(&self, path: &AssetPath) -> Option<u64> {
        self.size(path)
    }

    fn names_in(&self, folder: &AssetPath) -> Option<Vec<String>> {
        self.list(folder)
    }

    fn reads_at_once(&self) -> usize {
        self.concurrency()
    }

    fn open_file(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        self.open(path)
    }

    fn watch_files(&self, listener: ChangeListener) -> Result<Watch> {
        self.watch(listener)
    }
}

/// The source of a streamer that was given none.
pub(crate) struct NoSource;

impl Source for NoSource {
    async fn read(&self, _: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        let cause = "the streamer has no source; give it one with `Builder::source`";
        Err(Error::new(ErrorKind::Io, cause))
    }
}
