//! Keeps downloaded files on disk.
//!
//! An entry is a line with its ETag, four bytes of checksum, and the content. It is written under
//! another name and renamed, and checked when it is read, so a game that is killed, or two that share
//! the folder, cannot spoil it. A cache that cannot be used is no error: the file is downloaded.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// Of every file that is ours to delete, finished or not.
const EXTENSION: &str = "hitchless-cache";

pub(super) struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// At least the bytes in the folder, once they have been counted.
    used: Mutex<Option<u64>>,
}

impl DiskCache {
    pub(super) fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, used: Mutex::new(None) }
    }

    fn path(&self, url: &str) -> PathBuf {
        let name: String =
            Sha256::digest(url)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(name).with_extension(EXTENSION)
    }

    fn open(&self, url: &str) -> Option<(String, BufReader<File>)> {
        let file = File::options().read(true).write(true).open(self.path(url)).ok()?;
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

    pub(super) fn read(&self, url: &str, etag: &str) -> Option<Vec<u8>> {
        let (_, mut file) = self.open(url).filter(|(found, _)| found == etag)?;
        let (mut checksum, mut content) = ([0; 4], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut content)).ok()?;
        drop(file.get_ref().set_modified(SystemTime::now()));
        (crc32fast::hash(&content).to_le_bytes() == checksum).then_some(content)
    }

    pub(super) fn write(&self, url: &str, etag: &str, content: &[u8]) {
        let size = (etag.len() + 5 + content.len()) as u64;
        let draft = self.folder.join(format!("draft-{:x}.{EXTENSION}", fastrand::u64(..)));
        // Held throughout, so that the count stays true.
        let mut used = hitchless_core::__private::lock(&self.used);
        let mut write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            self.make_room(&mut used, size)?;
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

    fn make_room(&self, used: &mut Option<u64>, size: u64) -> io::Result<()> {
        if used.is_none_or(|used| used + size > self.limit) {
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
            *used = Some(total);
        }
        *used = used.map(|used| used + size);
        Ok(())
    }
}
