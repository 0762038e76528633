//! What a source can give besides whole files: a file to read in pieces, and word of changes.

use std::sync::Arc;

use crate::base::bytes::Bytes;
use crate::base::error::Error;

/// A file that can be read in pieces, on any thread.
pub trait OpenFile: Send + Sync + 'static {
    /// Its size in bytes.
    fn size(&self) -> u64;

    /// Fills `buffer` from `offset` on. It may block for as long as a local disk does.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()>;
}

impl OpenFile for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        std::io::Read::read_exact(&mut rest.unwrap_or_default(), buffer)
    }
}

/// Is told the path, from the root, of a file that has changed.
pub type ChangeListener = Arc<dyn Fn(&str) + Send + Sync>;

/// Keeps a source's files watched until it is dropped.
#[must_use = "watching stops when this is dropped"]
pub struct Watch {
    _guard: Box<dyn Send>,
    errors: Vec<Box<dyn Fn() -> Option<Error> + Send>>,
}

impl Watch {
    /// Wraps whatever stops the watching when it is dropped.
    pub fn new(guard: impl Send + 'static) -> Self {
        Self { _guard: Box::new(guard), errors: Vec::new() }
    }

    /// Adds a function that gives the next thing that has gone wrong in the watching. It must not block.
    pub fn with_errors(mut self, next: impl Fn() -> Option<Error> + Send + 'static) -> Self {
        self.errors.push(Box::new(next));
        self
    }

    /// What has gone wrong since the last call, such as a folder that is gone. Watching goes on where it
    /// can. It does not block.
    pub fn take_errors(&self) -> Vec<Error> {
        std::iter::from_fn(|| self.take_error()).collect()
    }

    /// The first of those errors, for C, whose calls give one at a time.
    #[doc(hidden)]
    pub fn take_error(&self) -> Option<Error> {
        self.errors.iter().find_map(|next| next())
    }
}

/// One watch for several sources.
impl FromIterator<Self> for Watch {
    fn from_iter<I: IntoIterator<Item = Self>>(watches: I) -> Self {
        let mut watches: Vec<_> = watches.into_iter().collect();
        let errors = watches.iter_mut().flat_map(|watch| watch.errors.drain(..)).collect();
        Self { _guard: Box::new(watches), errors }
    }
}
