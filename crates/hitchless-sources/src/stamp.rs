//! Tells whether a file on disk is still the one that was opened.

use std::fs::Metadata;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

/// What changes when a file is written to or replaced.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    inode: u64,
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: metadata.ino(),
        }
    }

    /// Fails if `now` shows a change. Call it after a read, so that it sees a write during that.
    pub(crate) fn check(&self, now: &Metadata) -> io::Result<()> {
        if *self == Self::of(now) {
            Ok(())
        } else {
            Err(io::Error::other("the file has changed while it was in use"))
        }
    }

    /// Like [`check`](Self::check), for a file that is held open: to remove it, or to put another
    /// at its path, leaves its content as it is.
    #[cfg(feature = "zip")]
    pub(crate) fn check_held(&self, path: &std::path::Path) -> io::Result<()> {
        match path.metadata() {
            #[cfg(unix)]
            Ok(now) if now.ino() != self.inode => Ok(()),
            Ok(now) => self.check(&now),
            Err(_) => Ok(()),
        }
    }
}
