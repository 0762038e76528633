//! Files in memory.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard};

use hitchless_core::{AssetPath, Bytes, ReadContext, Result, Source};

/// Files in memory. Clones share them, so files can be added while a streamer reads. Any thread.
///
/// ```
/// # mod hitchless { pub fn builder() -> hitchless_core::Builder { hitchless_core::Streamer::builder() } }
/// # use hitchless_sources::MemorySource;
/// let files = MemorySource::new();
/// let builder = hitchless::builder().loader_fn(&["txt"], |bytes| Ok(bytes.to_vec()));
/// let streamer = builder.source(files.clone()).build();
/// files.insert("greeting.txt", b"hello".to_vec())?;
/// assert_eq!(*streamer.assets().load::<Vec<u8>>("greeting.txt").wait()?, b"hello");
/// # Ok::<(), hitchless_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MemorySource(Arc<Mutex<BTreeMap<String, Bytes>>>);

impl MemorySource {
    /// A source with no files.
    pub fn new() -> Self {
        Self::default()
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<String, Bytes>> {
        hitchless_core::__private::lock(&self.0)
    }

    /// Adds or replaces a file. It fails if `path` is not one that could be asked for.
    pub fn insert(&self, path: &str, content: impl Into<Bytes>) -> Result<()> {
        let (path, content) = (AssetPath::new(path)?.to_string(), content.into());
        let replaced = self.files().insert(path, content);
        drop(replaced);
        Ok(())
    }

    /// Takes a file out, and returns it.
    pub fn remove(&self, path: &str) -> Option<Bytes> {
        let path = AssetPath::new(path).ok()?;
        self.files().remove(path.as_str())
    }
}

impl Source for MemorySource {
    async fn read(&self, path: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        let file = self.files().get(path.as_str()).cloned();
        file.ok_or_else(crate::not_found)
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        self.files().get(path.as_str()).map(|bytes| bytes.len() as u64)
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        Some(crate::listing::names_in(folder, |from| {
            self.files().range((from, Bound::Unbounded)).next().map(|(path, _)| path.clone())
        }))
    }
}
