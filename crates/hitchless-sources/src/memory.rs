//! Files in memory.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hitchless_core::{AssetPath, Bytes, ReadContext, Result, Source};

/// Files in memory. Clones share them, so files can be added while a streamer reads. Any thread.
#[derive(Clone, Debug, Default)]
pub struct MemorySource(Arc<Mutex<BTreeMap<String, Bytes>>>);

impl MemorySource {
    /// A source with no files.
    pub fn new() -> Self {
        Self::default()
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<String, Bytes>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
        Ok(file.ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))?)
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        self.files().get(path.as_str()).map(|bytes| bytes.len() as u64)
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        let prefix = if folder.as_str().is_empty() { String::new() } else { format!("{folder}/") };
        let mut names = Vec::new();
        // One look-up for each name, so that the lock is never held for long.
        let mut from = Bound::Included(prefix.clone());
        loop {
            let next = self.files().range((from, Bound::Unbounded)).next().map(|(p, _)| p.clone());
            let Some(below) = next.as_deref().and_then(|path| path.strip_prefix(&prefix)) else {
                return Some(names);
            };
            let (name, rest) = match below.split_once('/') {
                // '0' follows '/', so this skips all that is in the subfolder.
                Some((name, _)) => (name, Bound::Included(format!("{prefix}{name}0"))),
                None => (below, Bound::Excluded(format!("{prefix}{below}"))),
            };
            names.push(name.to_owned());
            from = rest;
        }
    }
}
