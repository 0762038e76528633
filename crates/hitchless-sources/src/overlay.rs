//! Several sources as one, where a later one wins.

use std::collections::BTreeSet;
use std::sync::Arc;

use hitchless_core::__private::AnySource;
use hitchless_core::{
    AssetPath, Bytes, ChangeListener, ErrorKind, OpenFile, ReadContext, Result, Source, Watch,
};

/// Sources on top of each other, such as a game, its patch and a mod. A file comes from the last
/// that has it. Any other error than a missing file ends the search.
#[derive(Clone, Default)]
pub struct OverlaySource {
    /// From the top down, each with whether it can tell what files it has.
    layers: Vec<(Arc<dyn AnySource>, bool)>,
    concurrency: usize,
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
        let lists: Vec<_> =
            self.layers.iter().filter_map(|(layer, _)| layer.names_in(folder)).collect();
        (!lists.is_empty())
            .then(|| lists.into_iter().flatten().collect::<BTreeSet<_>>().into_iter().collect())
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
        watches.filter(is_there).collect::<Result<Vec<_>>>().map(Watch::new)
    }
}

hitchless_core::__opaque_debug!(OverlaySource);
