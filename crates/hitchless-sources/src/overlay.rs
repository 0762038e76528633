//! Several sources as one, where a later one wins.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hitchless_core::__private::{Ahead, AnySource, BoxFuture, Content, CookedSource};
use hitchless_core::{
    AssetPath, Bytes, ChangeListener, Download, ErrorKind, OpenFile, ReadContext, Result, Source,
    Watch,
};

/// Sources on top of each other, such as a game, its patch and a mod. A file comes from the last
/// that has it. Any other error than a missing file ends the search.
///
/// ```no_run
/// # mod hitchless { pub fn builder() -> hitchless_core::Builder { hitchless_core::Streamer::builder() } }
/// # use hitchless_sources::{FolderSource, OverlaySource};
/// let source = OverlaySource::new().with(FolderSource::new("game")).with(FolderSource::new("mods"));
/// let streamer = hitchless::builder().source(source).build();
/// # Ok::<(), hitchless_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct OverlaySource {
    /// From the top down, each with whether it can tell what files it has.
    layers: Vec<(Arc<dyn AnySource>, bool)>,
    concurrency: usize,
    /// Whether a build could not be reached. Files of the layers above then no longer wait for any.
    has_missed_a_build: Arc<AtomicBool>,
}

impl OverlaySource {
    /// A source with no layers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts `source` on top. It lists that source's root.
    #[must_use]
    pub fn with(mut self, source: impl Source) -> Self {
        let is_listable = AssetPath::new("").is_ok_and(|root| source.list(&root).is_some());
        self.concurrency = self.concurrency.max(source.concurrency());
        self.layers.insert(0, (Arc::new(source), is_listable));
        self
    }
}

impl Source for OverlaySource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let mut missing = crate::not_found();
        for (layer, _) in &self.layers {
            match layer.fetch(path, ctx).await {
                Err(error) if error.kind() == ErrorKind::NotFound => missing = error,
                found => return found,
            }
        }
        Err(missing)
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        self.layers.iter().find_map(|(layer, _)| layer.size_of(path))
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        let mut lists = self.layers.iter().filter_map(|(layer, _)| layer.names_in(folder));
        let mut names = lists.next()?;
        names.extend(lists.flatten());
        names.sort_unstable();
        names.dedup();
        Some(names)
    }

    fn concurrency(&self) -> usize {
        self.concurrency.max(1)
    }

    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        let mut layers = self.layers.iter();
        layers
            .find(|(layer, is_listable)| !is_listable || layer.size_of(path).is_some())?
            .0
            .open_file(path)
    }

    fn watch(&self, listener: ChangeListener) -> Result<Watch> {
        let watches = self.layers.iter().map(|(layer, _)| layer.watch_files(listener.clone()));
        let is_there = |watch: &Result<Watch>| !matches!(watch, Err(error) if error.kind() == ErrorKind::NotFound);
        watches.filter(is_there).collect()
    }

    fn cooked(&self) -> Option<&dyn CookedSource> {
        self.layers.iter().any(|(layer, _)| layer.as_cooked().is_some()).then_some(self)
    }
}

impl OverlaySource {
    /// Whether a layer above the one at `depth` is known to have the file.
    fn is_hidden(&self, path: &AssetPath, depth: usize) -> bool {
        self.layers[..depth].iter().any(|(layer, _)| layer.size_of(path).is_some())
    }
}

impl CookedSource for OverlaySource {
    fn prepare<'a>(
        &'a self,
        path: Option<&'a AssetPath>,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Option<Ahead>>> {
        Box::pin(async move {
            let mut all = Vec::new();
            for (depth, (layer, _)) in self.layers.iter().enumerate() {
                let Some(build) = layer.as_cooked() else { continue };
                let is_hidden = path.is_some_and(|path| self.is_hidden(path, depth));
                if is_hidden && self.has_missed_a_build.load(Relaxed) {
                    continue;
                }
                match build.prepare(path.filter(|_| !is_hidden), ctx).await {
                    Err(_) if is_hidden => self.has_missed_a_build.store(true, Relaxed),
                    ahead => all.extend(ahead?),
                }
            }
            Ok((!all.is_empty()).then(|| Box::new(all) as Ahead))
        })
    }

    fn find<'a>(
        &'a self,
        path: &'a AssetPath,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Content>> {
        Box::pin(async move {
            let mut missing = crate::not_found();
            for (layer, _) in &self.layers {
                let found = match layer.as_cooked() {
                    Some(build) => build.find(path, ctx).await,
                    None => layer.fetch(path, ctx).await.map(Content::Plain),
                };
                match found {
                    Err(error) if error.kind() == ErrorKind::NotFound => missing = error,
                    found => return found,
                }
            }
            Err(missing)
        })
    }

    fn download<'a>(
        &'a self,
        paths: &'a [AssetPath],
        fetch: bool,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<Download>> {
        Box::pin(async move {
            let (mut rest, mut sum) = (paths.to_vec(), Download::default());
            for (layer, _) in &self.layers {
                if let Some(build) = layer.as_cooked() {
                    build.prepare(None, ctx).await?;
                }
                let own: Vec<_> =
                    rest.extract_if(.., |path| layer.size_of(path).is_some()).collect();
                if let Some(build) = layer.as_cooked() {
                    let download = build.download(&own, fetch, ctx).await?;
                    sum.total_bytes += download.total_bytes;
                    sum.missing_bytes += download.missing_bytes;
                }
            }
            let root = AssetPath::new("")?;
            let are_all_known =
                || self.layers.iter().all(|(layer, _)| layer.names_in(&root).is_some());
            match rest.first() {
                Some(path) if are_all_known() => Err(crate::not_found().in_file(path.as_str())),
                _ => Ok(sum),
            }
        })
    }
}

hitchless_core::__opaque_debug!(OverlaySource);
