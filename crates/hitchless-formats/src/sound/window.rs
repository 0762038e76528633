//! Reads a file through a buffer, so that many small reads cost few large ones.

use std::io;
use std::sync::Arc;

use hitchless_core::OpenFile;

const READ_AHEAD: usize = 32 << 10;

pub(super) struct Window {
    file: Arc<dyn OpenFile>,
    /// The offset in the file at which `bytes` begin.
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    pub(super) fn new(file: Arc<dyn OpenFile>) -> Self {
        Self { file, start: 0, bytes: Vec::new() }
    }

    pub(super) fn file_size(&self) -> u64 {
        self.file.size()
    }

    /// The `len` bytes at `offset`, or as many of them as the file has.
    pub(super) fn get(&mut self, offset: u64, len: usize) -> io::Result<&[u8]> {
        let rest = self.file.size().saturating_sub(offset);
        let len = rest.min(len as u64) as usize;
        if len == 0 {
            return Ok(&[]);
        }
        if offset < self.start || offset + len as u64 > self.start + self.bytes.len() as u64 {
            self.bytes.resize(rest.min(len.max(READ_AHEAD) as u64) as usize, 0);
            self.start = offset;
            self.file.read_at(offset, &mut self.bytes).inspect_err(|_| self.bytes.clear())?;
        }
        Ok(&self.bytes[(offset - self.start) as usize..][..len])
    }
}
