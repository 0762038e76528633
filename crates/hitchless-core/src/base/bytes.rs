//! Byte buffers that are shared without copying and recycled when done with.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};

use super::pool::{Pool, Storage};

/// A buffer to fill. It may be a recycled one, so its first content is unspecified.
pub struct BytesMut {
    storage: Storage,
    len: usize,
    home: Weak<Pool>,
}

impl BytesMut {
    pub(crate) fn from_pool(pool: &Arc<Pool>, storage: Storage, len: usize) -> Self {
        Self { storage, len, home: Arc::downgrade(pool) }
    }

    /// Shortens the buffer to `len` bytes, if it is longer.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Makes the buffer immutable and shareable.
    pub fn freeze(self) -> Bytes {
        Bytes { range: 0..self.len, buffer: Arc::new(self) }
    }
}

impl Drop for BytesMut {
    fn drop(&mut self) {
        let storage = std::mem::replace(&mut self.storage, Storage::Heap(Vec::new()));
        if let (Storage::Pages(pages), Some(pool)) = (storage, self.home.upgrade()) {
            pool.give(pages);
        }
    }
}

impl Deref for BytesMut {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[..self.len]
    }
}

impl DerefMut for BytesMut {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[..self.len]
    }
}

/// Immutable bytes. Cloning and slicing share the memory.
#[derive(Clone)]
pub struct Bytes {
    buffer: Arc<BytesMut>,
    range: Range<usize>,
}

impl Bytes {
    /// The bytes of `owner`, such as a mapped file, with no copy. It is dropped on whichever thread
    /// lets go of them last.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let storage = Storage::Foreign(AssertUnwindSafe(Box::new(owner)));
        BytesMut { len: storage.len(), storage, home: Weak::new() }.freeze()
    }

    /// A part of these bytes, or `None` if `range` is not inside them.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let start = self.range.start;
        Some(Self { buffer: self.buffer.clone(), range: start + range.start..start + range.end })
    }

    /// How much memory dropping this may give back.
    pub(crate) fn footprint(&self) -> usize {
        self.buffer.storage.len()
    }

    pub(crate) fn mark(&self) -> BytesMark {
        BytesMark { buffer: Arc::downgrade(&self.buffer), range: self.range.clone() }
    }
}

/// Recognises the parts of some [`Bytes`], without keeping their memory.
pub(crate) struct BytesMark {
    buffer: Weak<BytesMut>,
    range: Range<usize>,
}

impl BytesMark {
    pub(crate) fn len(&self) -> usize {
        self.range.len()
    }

    /// Where `part` lies in them, if it is a slice of them.
    pub(crate) fn locate(&self, part: &Bytes) -> Option<Range<usize>> {
        let is_inside = self.buffer.as_ptr() == Arc::as_ptr(&part.buffer)
            && self.range.start <= part.range.start
            && part.range.end <= self.range.end;
        is_inside.then(|| part.range.start - self.range.start..part.range.end - self.range.start)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(storage: Vec<u8>) -> Self {
        BytesMut { len: storage.len(), storage: Storage::Heap(storage), home: Weak::new() }.freeze()
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Bytes {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer.storage[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({})", self.len())
    }
}
