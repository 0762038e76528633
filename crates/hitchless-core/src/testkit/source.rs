//! A source whose reads end when a test says so.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::base::bytes::Bytes;
use crate::base::error::{Error, Result};
use crate::base::path::AssetPath;
use crate::base::sync::Mutex;
use crate::base::wakers::remember;
use crate::load::read::ReadContext;
use crate::load::source::Source;

/// Files in memory, whose reads can be held back and released one by one. Clones share them.
#[derive(Clone, Default)]
pub struct GatedSource(Arc<Mutex<BTreeMap<String, File>>>);

#[derive(Default)]
struct File {
    content: Option<Result<Bytes>>,
    held: bool,
    readers: Vec<Waker>,
    reads: usize,
}

impl GatedSource {
    /// A source with no files.
    pub fn new() -> Self {
        Self::default()
    }

    fn with<T>(&self, path: &str, change: impl FnOnce(&mut File) -> T) -> T {
        change(self.0.lock().entry(path.to_owned()).or_default())
    }

    /// Adds or replaces a file.
    pub fn insert(&self, path: &str, content: impl Into<Bytes>) {
        let content = content.into();
        self.with(path, |file| file.content = Some(Ok(content)));
    }

    /// Makes reads of `path` fail with `error`, until the file is inserted again.
    pub fn fail(&self, path: &str, error: Error) {
        self.with(path, |file| file.content = Some(Err(error)));
    }

    /// Makes reads of `path` wait until it is released.
    pub fn hold(&self, path: &str) {
        self.with(path, |file| file.held = true);
    }

    /// Lets reads of `path` go on.
    pub fn release(&self, path: &str) {
        let readers = self.with(path, |file| {
            file.held = false;
            std::mem::take(&mut file.readers)
        });
        readers.into_iter().for_each(Waker::wake);
    }

    /// The held paths that a read has come to, in order of name.
    pub fn waiting(&self) -> Vec<String> {
        let files = self.0.lock();
        files.iter().filter(|(_, f)| !f.readers.is_empty()).map(|(path, _)| path.clone()).collect()
    }

    /// How many reads of `path` have begun.
    pub fn reads(&self, path: &str) -> usize {
        self.with(path, |file| file.reads)
    }
}

impl Source for GatedSource {
    async fn read(&self, path: &AssetPath, _: &ReadContext<'_>) -> Result<Bytes> {
        self.with(path.as_str(), |file| file.reads += 1);
        let content = std::future::poll_fn(|cx| {
            self.with(path.as_str(), |file| {
                if !file.held {
                    return Poll::Ready(file.content.clone());
                }
                remember(&mut file.readers, cx.waker());
                Poll::Pending
            })
        });
        content.await.ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))?
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        self.with(path.as_str(), |file| Some(file.content.as_ref()?.as_ref().ok()?.len() as u64))
    }
}
