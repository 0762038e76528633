//! Keeps downloaded files on disk.
//!
//! An entry is a line with its ETag, four bytes of checksum, and the content. It is checked when it is
//! read. A cache that cannot be used is no error: the file is downloaded.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::cache_folder::CacheFolder;

pub(super) struct DiskCache(CacheFolder);

fn name_of(url: &str) -> String {
    Sha256::digest(url)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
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
        self.file.read_to_end(content).is_ok()
            && crc32fast::hash(content).to_le_bytes() == self.checksum
    }
}

impl DiskCache {
    pub(super) fn new(folder: PathBuf, limit: u64) -> Self {
        Self(CacheFolder::new(folder, limit))
    }

    fn open(&self, url: &str) -> Option<(String, BufReader<File>)> {
        let (mut file, mut line) =
            (BufReader::new(self.0.open(&name_of(url)).ok()?), String::new());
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

    pub(super) fn write(&self, url: &str, etag: &str, content: &[u8]) -> io::Result<()> {
        let head = [etag.as_bytes(), b"\n", &crc32fast::hash(content).to_le_bytes()].concat();
        let mut draft = self.0.draft((head.len() + content.len()) as u64)?;
        draft.file.write_all(&head)?;
        draft.file.write_all(content)?;
        draft.keep_as(&self.0.path(&name_of(url)))
    }
}
