//! A build whose index is known, and its files.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use hitchless_core::__private::{AnySource, Chunks, CookedFile, SOURCE_FORM};
use hitchless_core::{
    AssetPath, Bytes, Capabilities, Error, ErrorKind, OpenFile, ReadContext, Result, Turns,
};

use super::cache::Cache;
use super::chunks::{FormChunks, OpenForm};
use super::format::{Family, Index};
use super::plan::Downloads;

pub(super) struct Build {
    pub(super) index: Index,
    /// What holds the packs.
    pub(super) inner: Arc<dyn AnySource>,
    /// Whether that is at hand, and no download.
    pub(super) is_local: bool,
    /// Keeps to the number of reads that it takes at once.
    pub(super) turns: Turns,
    /// Keeps to as many readers that hold downloads.
    pub(super) readers: Turns,
    pub(super) cache: Option<Arc<Cache>>,
    pub(super) downloads: Downloads,
    /// The bytes that are being fetched ahead, or are held for that.
    pub(super) bytes_ahead: AtomicU64,
    /// For each record, whether it has been read. Its asset is then likely still to be loaded.
    was_read: Vec<AtomicBool>,
}

impl Build {
    pub(super) fn new(
        index: Index,
        inner: Arc<dyn AnySource>,
        is_local: bool,
        cache: Option<Arc<Cache>>,
    ) -> Self {
        let was_read = (0..index.record_count()).map(|_| AtomicBool::new(false)).collect();
        let (downloads, bytes_ahead) = (Downloads::default(), AtomicU64::new(0));
        let [turns, readers] = [inner.reads_at_once(); 2].map(Turns::new);
        Self { index, inner, is_local, turns, readers, cache, downloads, bytes_ahead, was_read }
    }

    pub(super) fn file(self: &Arc<Self>, path: &AssetPath) -> Result<File> {
        let records = self.index.records_of(path.as_str());
        if records.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, "no such file in the cooked build"));
        }
        Ok(File { build: self.clone(), records })
    }

    /// The bytes of a record, unpacked.
    pub(super) fn size_of(&self, record: u32) -> u64 {
        self.index.chunks_of(record).map(|chunk| u64::from(self.index.chunk(chunk).size)).sum()
    }

    /// If the cache has a chunk: where in its pack the cache's entry begins.
    pub(super) fn cached_at(&self, chunk: u32) -> Option<u64> {
        let chunk = self.index.chunk(chunk);
        Some(
            self.cache
                .as_ref()?
                .entry_with(self.index.pack(chunk.pack).hash, &chunk.range())?
                .start,
        )
    }

    pub(super) fn was_read(&self, record: u32) -> bool {
        self.was_read[record as usize].load(Relaxed)
    }

    /// Of the records with the path and label of `first`, the one that the device can sample, or else
    /// `first`.
    pub(super) fn record_for(&self, first: u32, device: &Capabilities) -> u32 {
        let own = self.index.record(first);
        let alike =
            (first..self.index.record_count()).map(|record| (record, self.index.record(record)));
        let mut alike =
            alike.take_while(|(_, other)| (other.path, other.label) == (own.path, own.label));
        let suits = |family: Family| match family {
            Family::Any => true,
            Family::Bc => device.bc,
            Family::Astc => device.astc,
        };
        alike.find(|(_, other)| suits(other.family)).map_or(first, |(record, _)| record)
    }
}

/// The records of one path.
pub(super) struct File {
    build: Arc<Build>,
    records: Range<u32>,
}

impl File {
    /// The form that a plain load of the file is likeliest to read: the first that is not the source.
    pub(super) fn main_record(&self) -> u32 {
        let has_source = self.has(SOURCE_FORM);
        self.records.start + u32::from(has_source && self.records.len() > 1)
    }

    /// The first record with each label.
    pub(super) fn forms(&self) -> Vec<u32> {
        let label = |record: u32| self.build.index.record(record).label;
        self.records
            .clone()
            .filter(|&it| it == self.records.start || label(it - 1) != label(it))
            .collect()
    }

    fn first_of(&self, label: &str) -> Option<u32> {
        self.build.index.forms_of(self.records.clone(), label).next()
    }

    pub(super) async fn read_source(&self, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let Some(mut chunks) = self.open(SOURCE_FORM, ctx) else {
            let cause = "the build has only the cooked form of this file; to keep the file itself too, \
                         give it `keep_source = true` in a [[cook]] rule of hitchless.toml";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        };
        let (mut bytes, mut filled) = (ctx.buffer(chunks.size()).await?, 0);
        chunks.want(0..chunks.size());
        while filled < bytes.len() {
            let piece = chunks.at(filled as u64, ctx).await?;
            bytes[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
            if !self.build.is_local {
                ctx.progress(filled as u64, Some(bytes.len() as u64))?;
            }
            ctx.checkpoint().await;
        }
        Ok(bytes.freeze())
    }

    /// For music, if the packs can be read in pieces.
    pub(super) fn open_source(&self) -> Option<Arc<dyn OpenFile>> {
        Some(Arc::new(OpenForm::new(FormChunks::new(&self.build, self.first_of(SOURCE_FORM)?))?))
    }
}

impl CookedFile for File {
    fn has(&self, label: &str) -> bool {
        self.first_of(label).is_some()
    }

    fn open(&self, label: &str, ctx: &ReadContext<'_>) -> Option<Box<dyn Chunks>> {
        let record = self.build.record_for(self.first_of(label)?, ctx.capabilities());
        self.build.was_read[record as usize].store(true, Relaxed);
        Some(Box::new(FormChunks::new(&self.build, record)))
    }
}
