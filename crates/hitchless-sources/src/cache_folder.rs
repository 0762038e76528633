//! A folder of files with a limit on their size, from which the least recently used go first.
//!
//! A file is written under another name and renamed, so a game that is killed, or two that share the
//! folder, cannot leave half of one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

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
        let mut room = hitchless_core::__private::lock(&self.room);
        fs::create_dir_all(&self.folder)?;
        self.make_room(&mut room, size)?;
        let path = self.path(&format!("draft-{:x}", fastrand::u64(..)));
        let draft = Draft { file: File::create_new(&path)?, path: RemovedOnDrop(path) };
        draft.file.set_len(size).map(|()| draft)
    }

    fn make_room(&self, room: &mut u64, size: u64) -> io::Result<()> {
        if size > *room {
            let ours = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
            let ours = ours.filter(|path| path.extension().is_some_and(|found| found == EXTENSION));
            let mut files: Vec<_> = ours
                .filter_map(|path| {
                    path.metadata().ok().map(|about| (about.modified().ok(), about.len(), path))
                })
                .collect();
            files.sort();
            let mut total: u64 = files.iter().map(|(_, len, _)| len).sum();
            // A tenth more than is needed goes, so that the folder is not listed for every file.
            let aim =
                if total + size > self.limit { self.limit - self.limit / 10 } else { self.limit };
            for (_, len, path) in files {
                if total + size > aim && fs::remove_file(path).is_ok() {
                    total -= len;
                }
            }
            // No more than a tenth is taken unseen, since another game may be writing here too.
            *room = self.limit.saturating_sub(total).min(self.limit / 10);
        }
        *room = room.saturating_sub(size);
        Ok(())
    }
}
