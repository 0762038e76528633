//! What a source can give besides whole files: a file to read in pieces, and word of changes.

use std::sync::Arc;

use crate::base::bytes::Bytes;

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
}

impl Watch {
    /// Wraps whatever stops the watching when it is dropped.
    pub fn new(guard: impl Send + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}
