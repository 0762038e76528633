//! A cooked build, on any other source.

mod build;
mod cache;
mod chunks;
mod download;
pub mod format;
mod opening;
mod plan;
mod span;
mod window;

use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use build::Build;
use cache::Cache;
use hitchless_core::__private::{Ahead, AnySource, BoxFuture, Content, CookedSource, SOURCE_FORM};
use hitchless_core::{
    AssetPath, Bytes, ChangeListener, Download, OpenFile, ReadContext, Result, Source, Watch,
};
use opening::Opening;

/// The files of a build that `hitchless cook` has made, in a folder, an archive or on a server. If no
/// build is there, it gives the files that are, so that a game's code is the same for both.
///
/// It reads the index with the first load, and keeps to that build from then on. Clones share it.
///
/// ```no_run
/// use hitchless_sources::{FolderSource, OverlaySource, PackSource};
///
/// let game = PackSource::new(FolderSource::new("build"));
/// let source = OverlaySource::new().with(game).with(FolderSource::new("mods"));
/// ```
#[derive(Clone)]
pub struct PackSource {
    opening: Arc<Opening>,
    /// What tells this root from others in a cache.
    name: String,
}

impl PackSource {
    /// A source on top of `source`, from which nothing is read yet. On an `HttpSource` it uses the cache
    /// of that one's options or, in a browser, 1 GiB of the page's cache storage.
    pub fn new(source: impl Source) -> Self {
        let (name, cache) = place_of(&source);
        let cache = cache.map(|(folder, limit)| Cache::new(folder, limit, &name));
        Self { opening: Arc::new(Opening::new(Arc::new(source), cache)), name }
    }

    /// Keeps what it downloads in `folder`, up to `limit` bytes, and starts from that when the server
    /// cannot be reached. In a browser, `folder` names a cache of the page. Raw files are not kept.
    ///
    /// Builds can share a folder only if each lies directly on an `HttpSource`, at a URL that differs
    /// in more than its query.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>, limit: u64) -> Self {
        let cache = Cache::new(folder.into(), limit, &self.name);
        Self { opening: Arc::new(Opening::new(self.opening.inner.clone(), Some(cache))), ..self }
    }

    /// Each form of each file, once a load has found a build: its path, and its bytes in the packs.
    #[doc(hidden)]
    pub fn stored_sizes(&self) -> Option<impl Iterator<Item = (&str, u64)>> {
        let index = &self.opening.build()?.index;
        Some((0..index.record_count()).map(|record| {
            let ranges = index.chunks_of(record).map(|chunk| index.chunk(chunk).range());
            (index.record(record).path, ranges.map(|range| range.end - range.start).sum())
        }))
    }

    /// The path of every file, once a load has found a build.
    pub fn paths(&self) -> Option<impl Iterator<Item = &str>> {
        let index = &self.opening.build()?.index;
        let is_first = |&record: &u32| {
            record == 0 || index.record(record - 1).path != index.record(record).path
        };
        Some((0..index.record_count()).filter(is_first).map(|record| index.record(record).path))
    }

    /// The source below, unless it is a build or looks like one.
    fn raw(&self) -> Option<&dyn AnySource> {
        (!self.opening.looks_cooked()).then_some(&*self.opening.inner)
    }
}

#[cfg(feature = "http")]
fn place_of(source: &impl Source) -> (String, Option<(PathBuf, u64)>) {
    let Some(web) = (source as &dyn std::any::Any).downcast_ref::<crate::HttpSource>() else {
        return Default::default();
    };
    let (url, cache) = web.place();
    let in_browser = cfg!(target_family = "wasm").then(|| ("hitchless".into(), 1 << 30));
    (url.to_owned(), cache.or(in_browser))
}

#[cfg(not(feature = "http"))]
fn place_of(_: &impl Source) -> (String, Option<(PathBuf, u64)>) {
    Default::default()
}

impl Source for PackSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        match self.opening.open(ctx).await? {
            Some(build) => build.file(path)?.read_source(ctx).await,
            None => self.opening.read_raw(path, ctx).await,
        }
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        match self.opening.build() {
            Some(build) => Some(build.size_of(build.file(path).ok()?.main_record())),
            None => self.raw()?.size_of(path),
        }
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        let Some(Build { index, .. }) = self.opening.build().map(|build| &**build) else {
            return self.raw()?.names_in(folder);
        };
        Some(crate::listing::names_in(folder, |from| {
            let first = index.first_record(|path| match &from {
                Bound::Included(from) => path >= from.as_bytes(),
                Bound::Excluded(from) => path > from.as_bytes(),
                Bound::Unbounded => true,
            });
            (first < index.record_count()).then(|| index.record(first).path.to_owned())
        }))
    }

    fn concurrency(&self) -> usize {
        self.opening.inner.reads_at_once()
    }

    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        match self.opening.build() {
            Some(build) => build.file(path).ok()?.open_source(),
            None => self.raw()?.open_file(path),
        }
    }

    fn watch(&self, listener: ChangeListener) -> Result<Watch> {
        self.raw().map_or_else(|| Ok(Watch::new(())), |raw| raw.watch_files(listener))
    }

    fn cooked(&self) -> Option<&dyn CookedSource> {
        if self.opening.is_raw() { self.opening.inner.as_cooked() } else { Some(self) }
    }
}

impl CookedSource for PackSource {
    fn prepare<'a>(
        &'a self,
        path: Option<&'a AssetPath>,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Option<Ahead>>> {
        Box::pin(async move {
            Ok(match (self.opening.open(ctx).await?, path) {
                (Some(build), Some(path)) => download::fetch_ahead(build, path, ctx).await,
                _ => None,
            })
        })
    }

    fn find<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Content>> {
        Box::pin(async move {
            let Some(build) = self.opening.open(ctx).await? else {
                return self.opening.read_raw(path, ctx).await.map(Content::Plain);
            };
            let file = build.file(path)?;
            if build.index.record(file.main_record()).label == SOURCE_FORM {
                return file.read_source(ctx).await.map(Content::Plain);
            }
            Ok(Content::Cooked(Arc::new(file)))
        })
    }

    fn download<'a>(
        &'a self,
        paths: &'a [AssetPath],
        fetch: bool,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Download>> {
        Box::pin(async move {
            match self.opening.open(ctx).await? {
                Some(build) => download::download(build, paths, fetch, ctx).await,
                None => self.opening.take_doubt().map_or(Ok(Download::default()), Err),
            }
        })
    }
}

hitchless_core::__opaque_debug!(PackSource);
