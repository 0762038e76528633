//! A folder of files with a limit on their size, from which the least recently used go first.
//!
//! A file is written under another name and renamed, so a game that is killed, or two that share the
//! folder, cannot leave half of one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::SystemTime;

use hitchless_core::__private::lock;

/// Of every file that is ours to delete, finished or not.
pub(crate) const EXTENSION: &str = "hitchless-cache";

pub(crate) struct CacheFolder {
    pub(crate) folder: PathBuf,
    pub(crate) limit: u64,
    /// The bytes that may be written before the folder is listed again.
    room: Mutex<u64>,
}

/// A file that is being written. It is deleted unless it is kept.
pub(crate) struct Draft {
    pub(crate) file: File,
    path: RemovedOnDrop,
}

struct RemovedOnDrop(PathBuf);

impl Drop for RemovedOnDrop {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.0));
    }
}

impl Draft {
    pub(crate) fn keep_as(self, path: &Path) -> io::Result<()> {
        self.file.set_modified(SystemTime::now())?;
        drop(self.file);
        fs::rename(&self.path.0, path)
    }
}

impl CacheFolder {
    pub(crate) fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, room: Mutex::new(0) }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{EXTENSION}"))
    }

    /// Opens a file for reading, and notes that it is in use if the folder may be written to.
    pub(crate) fn open(&self, name: &str) -> io::Result<File> {
        // Windows sets the time of use only on a file that is open for writing.
        let path = self.path(name);
        let file =
            File::options().read(true).write(true).open(&path).or_else(|_| File::open(&path))?;
        drop(file.set_modified(SystemTime::now()));
        Ok(file)
    }

    /// Makes room for a file of `size` bytes, and begins it.
    pub(crate) fn draft(&self, size: u64) -> io::Result<Draft> {
        if size > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // Held until the draft has its size, so that the count stays true.
        let mut room = lock(&self.room);
        if size > *room {
            let without_pauses = pin!(self.evict(size, || async {}));
            if let Poll::Ready(found) = without_pauses.poll(&mut Context::from_waker(Waker::noop()))
            {
                *room = found;
            }
        }
        *room = room.saturating_sub(size);
        fs::create_dir_all(&self.folder)?;
        let path = self.path(&format!("draft-{:x}", fastrand::u64(..)));
        let draft = Draft { file: File::create_new(&path)?, path: RemovedOnDrop(path) };
        draft.file.set_len(size).map(|()| draft)
    }

    /// Does the slow part of [`draft`](Self::draft) beforehand, with a pause after each file.
    #[cfg(feature = "pack")]
    pub(crate) async fn make_room<F: Future>(&self, size: u64, pause: impl Fn() -> F) {
        if size <= self.limit && size > *lock(&self.room) {
            let room = self.evict(size, pause).await;
            *lock(&self.room) = room;
        }
    }

    /// Lists the folder, and deletes files until `size` more bytes fit. It gives the new room.
    async fn evict<F: Future>(&self, size: u64, pause: impl Fn() -> F) -> u64 {
        let (mut oldest_first, mut total) = (BinaryHeap::new(), 0);
        for path in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.path()) {
            if path.extension().is_some_and(|found| found == EXTENSION)
                && let Ok(about) = path.metadata()
            {
                total += about.len();
                oldest_first.push(Reverse((about.modified().ok(), about.len(), path)));
            }
            pause().await;
        }
        // A tenth more than is needed goes, so that the folder is not listed for every file.
        let aim = if total + size > self.limit { self.limit - self.limit / 10 } else { self.limit };
        while let Some(Reverse((_, len, path))) = oldest_first.pop() {
            if total + size > aim && fs::remove_file(path).is_ok() {
                total -= len;
            }
            pause().await;
        }
        // No more than a tenth is taken unseen, since another game may be writing here too.
        self.limit.saturating_sub(total).min(self.limit / 10).max(size)
    }
}
