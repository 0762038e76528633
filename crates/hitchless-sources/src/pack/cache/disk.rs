//! The cache's storage in a folder.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use hitchless_core::{Bytes, ReadContext, Turns};

use crate::cache_folder::{CacheFolder, EXTENSION};

/// Bytes between checkpoints.
const STRETCH: usize = 256 << 10;

pub(super) struct Storage {
    files: CacheFolder,
    /// One writer at a time makes room.
    making_room: Turns,
}

async fn read_next(mut file: File, len: u64, ctx: &ReadContext<'_>) -> Option<Bytes> {
    let mut bytes = ctx.buffer(len).await.ok()?;
    for stretch in bytes.chunks_mut(STRETCH) {
        file.read_exact(stretch).ok()?;
        ctx.checkpoint().await;
    }
    Some(bytes.freeze())
}

impl Storage {
    pub(super) fn new(folder: PathBuf, limit: u64) -> Self {
        Self { files: CacheFolder::new(folder, limit), making_room: Turns::new(1) }
    }

    pub(super) fn limit(&self) -> u64 {
        self.files.limit
    }

    pub(super) async fn names(&self, ctx: &ReadContext<'_>) -> Vec<String> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.files.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap_or_default();
            names.extend(
                name.strip_suffix(EXTENSION).map(|name| name.trim_end_matches('.').to_owned()),
            );
            ctx.checkpoint().await;
        }
        names
    }

    pub(super) async fn read(
        &self,
        name: &str,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Option<Bytes> {
        let mut file = self.files.open(name).ok()?;
        file.seek(SeekFrom::Start(range.start)).ok()?;
        read_next(file, range.end - range.start, ctx).await
    }

    /// True if it was written.
    pub(super) async fn write(&self, name: &str, bytes: &Bytes, ctx: &ReadContext<'_>) -> bool {
        self.write_to(&self.files.path(name), bytes, ctx).await.is_some()
    }

    pub(super) async fn remove(&self, name: &str, _: &ReadContext<'_>) {
        drop(fs::remove_file(self.files.path(name)));
    }

    /// Reads a file that is never evicted.
    pub(super) async fn read_lasting(&self, name: &str, ctx: &ReadContext<'_>) -> Option<Bytes> {
        let file = File::open(self.files.folder.join(name)).ok()?;
        let len = file.metadata().ok()?.len();
        read_next(file, len, ctx).await
    }

    pub(super) async fn write_lasting(&self, name: &str, bytes: &Bytes, ctx: &ReadContext<'_>) {
        self.write_to(&self.files.folder.join(name), bytes, ctx).await;
    }

    async fn write_to(&self, path: &Path, bytes: &[u8], ctx: &ReadContext<'_>) -> Option<()> {
        let turn = ctx.take_turn(&self.making_room).await;
        self.files.make_room(bytes.len() as u64, || ctx.checkpoint()).await;
        let mut draft = self.files.draft(bytes.len() as u64).ok()?;
        drop(turn);
        for stretch in bytes.chunks(STRETCH) {
            draft.file.write_all(stretch).ok()?;
            ctx.checkpoint().await;
        }
        draft.keep_as(path).ok()
    }
}
