//! What a loader and its children have read, what was odd about it, and where their uploads go.

use std::sync::Arc;

use once_cell::race::OnceBox;

use super::recipe::{FilePart, Recipe};
use crate::base::bytes::{Bytes, BytesMark};
use crate::base::error::{Error, Result};
use crate::base::path::AssetPath;
use crate::base::sync::{AtomicU64, Mutex, Relaxed};
use crate::gpu::port::Port;
use crate::gpu::room::Grant;
use crate::graph::key::{Key, Part};

/// Embedded bytes are looked for in this many of the files that were read last.
const FILES_SEARCHED: usize = 16;

#[derive(Default)]
pub(super) struct Input {
    /// In place of a file of its own.
    embedded: Option<Bytes>,
    /// Its own file, from when a cooked form of it was looked for until the loader asks for it.
    read_early: Mutex<Option<Bytes>>,
    bytes_read: AtomicU64,
    bytes_reserved: AtomicU64,
    /// The latest save of any file that it has read, on the scale of ids.
    last_save: AtomicU64,
    /// What to report instead if the loader cannot make sense of its input.
    suspicion: Mutex<Option<Error>>,
    files: Mutex<Vec<(AssetPath, BytesMark)>>,
    /// That of the uploader which the streamer had when the loader first needed one.
    pub(super) port: OnceBox<Arc<Port>>,
    pub(super) grant: Option<Arc<Grant>>,
    /// In place of a file of its own, for an embedded asset that is loaded again.
    pub(super) file_part: Option<FilePart>,
}

impl Input {
    pub(super) fn new(embedded: Option<Bytes>, key: &Key) -> Self {
        let len = embedded.as_ref().map_or(0, |bytes| bytes.len() as u64);
        let last_save = if let Part::Embedded(_, last_save) = key.part { last_save } else { 0 };
        Self {
            embedded,
            bytes_read: AtomicU64::new(len),
            last_save: AtomicU64::new(last_save),
            ..Self::default()
        }
    }

    /// For any attempt but the first.
    pub(super) fn again(recipe: Option<Recipe>, grant: Option<Arc<Grant>>, key: &Key) -> Self {
        let (embedded, file_part) = match recipe {
            Some(Recipe::Bytes(bytes)) => (Some(bytes), None),
            Some(Recipe::InFile(part)) => (None, Some(part)),
            Some(Recipe::Loader(_)) | None => (None, None),
        };
        Self { grant, file_part, ..Self::new(embedded, key) }
    }

    pub(super) fn has_own_file(&self) -> bool {
        self.embedded.is_none() && self.file_part.is_none()
    }

    pub(super) fn note_file(&self, path: AssetPath, bytes: &Bytes) {
        self.files.lock().push((path, bytes.mark()));
    }

    /// How to come by `bytes` again.
    pub(super) fn recipe_for(&self, bytes: &Bytes) -> Recipe {
        let in_file =
            self.files.lock().iter().rev().take(FILES_SEARCHED).find_map(|(path, file)| {
                Some(FilePart {
                    range: file.locate(bytes)?,
                    path: path.clone(),
                    file_len: file.len(),
                })
            });
        in_file.map_or_else(|| Recipe::Bytes(bytes.clone()), Recipe::InFile)
    }

    pub(super) fn embedded(&self) -> Option<&Bytes> {
        self.embedded.as_ref()
    }

    pub(super) fn keep_read_early(&self, bytes: Bytes) {
        *self.read_early.lock() = Some(bytes);
    }

    pub(super) fn take_read_early(&self) -> Option<Bytes> {
        self.read_early.lock().take()
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    pub(super) fn count_read(&self, bytes: u64) {
        self.bytes_read.fetch_add(bytes, Relaxed);
    }

    /// Returns the bytes that were reserved before these.
    pub(super) fn count_reserved(&self, bytes: u64) -> u64 {
        self.bytes_reserved.fetch_add(bytes, Relaxed)
    }

    pub(super) fn last_save(&self) -> u64 {
        self.last_save.load(Relaxed)
    }

    pub(super) fn note_save(&self, at: u64) {
        self.last_save.fetch_max(at, Relaxed);
    }

    pub(super) fn take_suspicion(&self) -> Option<Error> {
        self.suspicion.lock().take()
    }

    /// Refuses a Git LFS pointer. An empty file or a web page may be what the loader wants, so it
    /// is only noted, to explain a failure.
    pub(super) fn inspect(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let head = &bytes[..bytes.len().min(512)];
        let head = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        let begins =
            |text: &[u8]| head.get(..text.len()).is_some_and(|h| h.eq_ignore_ascii_case(text));
        if bytes.len() < 1024 && begins(b"version https://git-lfs.github.com/spec/") {
            let cause = "this is a Git LFS pointer, not the file itself; run `git lfs pull`";
            return Err(Error::malformed(cause));
        }
        let cause = if bytes.is_empty() {
            "the file is empty"
        } else if begins(b"<!doctype html")
            || begins(b"<html")
            || (begins(b"<!--") && head.windows(5).any(|tag| tag.eq_ignore_ascii_case(b"<html")))
        {
            "this is an HTML page, not the asset; a download may have failed"
        } else {
            return Ok(());
        };
        *self.suspicion.lock() = Some(Error::malformed(cause).in_file(name));
        Ok(())
    }
}
