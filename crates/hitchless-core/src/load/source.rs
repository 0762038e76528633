//! The trait for where bytes come from.

use super::read::ReadContext;
use crate::base::bytes::Bytes;
use crate::base::error::Result;
use crate::base::path::AssetPath;
use crate::work::job::BoxFuture;

/// Where bytes come from. Its methods run on workers or, with zero workers, inside the pump.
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
}

/// A source with its future's type erased.
pub(crate) trait AnySource: Send + Sync {
    fn fetch<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>>;
    fn size_of(&self, path: &AssetPath) -> Option<u64>;
    fn names_in(&self, folder: &AssetPath) -> Option<Vec<String>>;
    fn reads_at_once(&self) -> usize;
}

impl<S: Source> AnySource for S {
    fn fetch<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Bytes>> {
        Box::pin(self.read(path, ctx))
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
}

/// The source of a streamer that was given none.
pub(crate) struct NoSource;

impl Source for NoSource {
    async fn read(&self, _: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        let cause = "the streamer has no source; give it one with `Builder::source`";
        Err(crate::base::error::Error::new(crate::base::error::ErrorKind::Io, cause))
    }
}
