//! Buffers.

use std::fmt;
use std::sync::Arc;

use super::resource::Resource;

/// A GPU buffer. Cheap to clone, usable on any thread; the GPU object lives as long as any clone.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Resource>);

impl Buffer {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.shape.byte_len()
    }

    /// Whether all of it is on the GPU.
    pub fn is_uploaded(&self) -> bool {
        self.0.usable().is_some()
    }

    /// The uploader's object, once uploaded and until its device is lost. `T` is its
    /// [`Uploader::Buffer`](crate::Uploader).
    pub fn gpu<T: 'static>(&self) -> Option<&T> {
        self.0.gpu()
    }

    /// Its bytes, if they were kept.
    pub fn data(&self) -> Option<&[u8]> {
        self.0.kept.as_deref()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({})", self.size())
    }
}
