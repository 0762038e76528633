//! Keeps downloaded files on disk.
//!
//! An entry is a line with its ETag, four bytes of checksum, and the content. It is written under
//! another name and renamed, and checked when it is read, so a game that is killed, or two that share
//! the folder, cannot spoil it. A cache that cannot be used is no error: the file is downloaded.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// Of every file that is ours to delete, finished or not.
const EXTENSION: &str = "hitchless-cache";

pub(super) struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// The bytes that may be written before the folder is listed again.
    room: Mutex<u64>,
}

/// An entry that is open, with its content next to be read.
pub(super) struct Entry {
    file: BufReader<File>,
    checksum: [u8; 4],
    size: u64,
}

impl Entry {
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    /// Reads the content into an empty vector, and returns whether it is intact.
    pub(super) fn read_into(mut self, content: &mut Vec<u8>) -> bool {
        drop(self.file.get_ref().set_modified(SystemTime::now()));
        self.file.read_to_end(content).is_ok()
            && crc32fast::hash(content).to_le_bytes() == self.checksum
    }
}

impl DiskCache {
    pub(super) fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, room: Mutex::new(0) }
    }

    fn path(&self, url: &str) -> PathBuf {
        let name: String =
            Sha256::digest(url)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(name).with_extension(EXTENSION)
    }

    fn open(&self, url: &str) -> Option<(String, BufReader<File>)> {
        // Windows sets the time of use only on a file that is open for writing.
        let path = self.path(url);
        let file = File::options()
            .read(true)
            .write(true)
            .open(&path)
            .or_else(|_| File::open(&path))
            .ok()?;
        let (mut file, mut line) = (BufReader::new(file), String::new());
        file.by_ref().take(1024).read_line(&mut line).ok()?;
        let etag = line
            .strip_suffix('\n')
            .filter(|etag| etag.bytes().all(|byte| (32..127).contains(&byte)))?;
        Some((etag.to_owned(), file))
    }

    pub(super) fn etag(&self, url: &str) -> Option<String> {
        Some(self.open(url)?.0)
    }

    /// The entry for `url`, if it still has this ETag.
    pub(super) fn entry(&self, url: &str, etag: &str) -> Option<Entry> {
        let (_, mut file) = self.open(url).filter(|(found, _)| found == etag)?;
        let mut checksum = [0; 4];
        file.read_exact(&mut checksum).ok()?;
        let size =
            file.get_ref().metadata().ok()?.len().checked_sub(file.stream_position().ok()?)?;
        Some(Entry { file, checksum, size })
    }

    pub(super) fn write(&self, url: &str, etag: &str, content: &[u8]) {
        let size = (etag.len() + 5 + content.len()) as u64;
        let draft = self.folder.join(format!("draft-{:x}.{EXTENSION}", fastrand::u64(..)));
        // Held throughout, so that the count stays true.
        let mut room = hitchless_core::__private::lock(&self.room);
        let mut write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            self.make_room(&mut room, size)?;
            let mut file = File::create_new(&draft)?;
            file.write_all(
                &[etag.as_bytes(), b"\n", &crc32fast::hash(content).to_le_bytes()].concat(),
            )?;
            file.write_all(content)?;
            file.set_modified(SystemTime::now())?;
            drop(file);
            fs::rename(&draft, self.path(url))
        };
        if size <= self.limit && write().is_err() {
            drop(fs::remove_file(draft));
        }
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
