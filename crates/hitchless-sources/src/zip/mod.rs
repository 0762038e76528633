//! Files in a zip archive, read in place.

mod names;
mod unpack;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, OpenFile, ReadContext, Result, Source};
use rawzip::{CompressionMethod, FileReader, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder};

use unpack::{Inflaters, Method};

use crate::stamp::Stamp;

/// Bytes between checkpoints.
const STRETCH: usize = 64 << 10;

/// The files in a zip archive: stored, or packed with Deflate or Deflate64. Any number are read at once
/// through one file descriptor. Clones share the archive.
///
/// ```no_run
/// # mod hitchless { pub fn builder() -> hitchless_core::Builder { hitchless_core::Streamer::builder() } }
/// # use hitchless_sources::ZipSource;
/// let streamer = hitchless::builder().source(ZipSource::new("assets.zip")?).build();
/// # Ok::<(), hitchless_core::Error>(())
/// ```
#[derive(Clone)]
pub struct ZipSource {
    archive: Arc<Archive>,
    looks_in_top_folder: bool,
}

struct Archive {
    zip: ZipArchive<FileReader>,
    entries: BTreeMap<String, Entry>,
    top_folder: Option<String>,
    inflaters: Inflaters,
    path: PathBuf,
    /// From before the index was read.
    stamp: Stamp,
}

#[derive(Clone, Copy)]
struct Entry {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    checksum: u32,
    is_encrypted: bool,
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::malformed(format_args!("the archive is damaged: {error}"))
}

impl ZipSource {
    /// Opens an archive and reads its index, which blocks. A name that would lead out of the archive
    /// is left out, and of two equal names the later wins.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        Self::index(path.as_ref()).map_err(|error| error.in_file(&path.as_ref().to_string_lossy()))
    }

    fn index(path: &Path) -> Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(Error::new(ErrorKind::Io, "this is not a file"));
        }
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let zip = ZipArchive::from_file(std::fs::File::open(path)?, &mut buffer)
            .map_err(|_| Error::malformed("this is not a zip archive, or it is cut off"))?;
        let (mut entries, mut records) = (BTreeMap::new(), zip.entries(&mut buffer));
        while let Some(record) = records.next_entry().map_err(damaged)? {
            let name = names::of_record(&record);
            if let (Ok(path), false) = (AssetPath::new(&name), name.ends_with(['/', '\\'])) {
                let entry = Entry {
                    place: record.wayfinder(),
                    method: record.compression_method(),
                    checksum: record.crc32(),
                    is_encrypted: record.flags().is_encrypted(),
                };
                entries.insert(path.to_string(), entry);
            }
        }
        let (path, top_folder) = (std::path::absolute(path)?, names::top_folder(&entries));
        let (inflaters, stamp) = (Inflaters::default(), Stamp::of(&metadata));
        let archive = Arc::new(Archive { zip, entries, top_folder, inflaters, path, stamp });
        Ok(Self { archive, looks_in_top_folder: false })
    }

    /// If all its files are in one folder, as when a folder is zipped, also finds them by their paths
    /// inside that. Leave it off for a patch, whose only folder may well be one of the game's.
    #[must_use]
    pub fn with_top_folder_as_root(self) -> Self {
        Self { looks_in_top_folder: true, ..self }
    }

    /// The paths of all its files, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.archive.entries.keys().map(String::as_str)
    }

    fn in_top_folder(&self, path: &AssetPath) -> Option<AssetPath> {
        AssetPath::new(&format!("{}/{path}", self.archive.top_folder.as_ref()?)).ok()
    }

    fn entry(&self, path: &AssetPath) -> Option<&Entry> {
        let entries = &self.archive.entries;
        entries.get(path.as_str()).or_else(|| {
            entries.get(self.looks_in_top_folder.then(|| self.in_top_folder(path))??.as_str())
        })
    }

    fn not_found(&self, path: &AssetPath) -> Error {
        let has = |path: &AssetPath| self.archive.entries.contains_key(path.as_str());
        self.in_top_folder(path).filter(has).map_or_else(crate::not_found, |real| {
            let cause =
                format!("no such file; the archive has all in one folder, and this as \"{real}\"");
            Error::new(ErrorKind::NotFound, cause)
        })
    }

    fn stored(&self, entry: &Entry) -> Result<Stored> {
        let place = self.archive.zip.get_entry(entry.place).map_err(damaged)?;
        let (start, end) = place.compressed_data_range();
        Ok(Stored(self.archive.clone(), start..end))
    }
}

impl Source for ZipSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let entry = self.entry(path).ok_or_else(|| self.not_found(path))?;
        if entry.is_encrypted {
            return Err(Error::new(ErrorKind::Unsupported, "the file is encrypted in its archive"));
        }
        let (size, method) = (entry.place.uncompressed_size_hint(), Method::new(entry.method)?);
        if size <= ctx.limits().file_bytes
            && size / method.most_expansion() > entry.place.compressed_size_hint()
        {
            return Err(damaged("the file's size is impossible"));
        }
        let (mut bytes, mut checksum) = (ctx.buffer(size).await?, crc32fast::Hasher::new());
        let mut unpacker = self.archive.inflaters.unpacker(method, Box::new(self.stored(entry)?));
        for (index, stretch) in bytes.chunks_mut(STRETCH).enumerate() {
            if index > 0 {
                ctx.checkpoint().await;
            }
            unpacker.read_exact(stretch).map_err(damaged)?;
            checksum.update(stretch);
        }
        self.archive.inflaters.give_back(unpacker);
        ctx.checkpoint().await;
        let is_sound = checksum.finalize() == entry.checksum;
        is_sound.then(|| bytes.freeze()).ok_or_else(|| damaged("the file's checksum is wrong"))
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        Some(self.entry(path)?.place.uncompressed_size_hint())
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        let first_from = |from: Bound<String>| {
            self.archive
                .entries
                .range((from, Bound::Unbounded))
                .next()
                .map(|(path, _)| path.clone())
        };
        let mut names = crate::listing::names_in(folder, first_from);
        if let Some(inner) = self.in_top_folder(folder).filter(|_| self.looks_in_top_folder) {
            names.extend(crate::listing::names_in(&inner, first_from));
            names.sort_unstable();
            names.dedup();
        }
        Some(names)
    }

    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        let is_plain =
            |entry: &&Entry| entry.method == CompressionMethod::STORE && !entry.is_encrypted;
        let entry = self.entry(path).filter(is_plain)?;
        // Pieces have no checksum, so a file in an archive that may have changed is read whole.
        self.archive.stamp.check_held(&self.archive.path).ok()?;
        Some(Arc::new(self.stored(entry).ok()?))
    }
}

/// A file's bytes as they lie in the archive.
struct Stored(Arc<Archive>, std::ops::Range<u64>);

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.size().min(buffer.len() as u64) as usize;
        let len = self.0.zip.get_ref().read_at(&mut buffer[..len], self.1.start)?;
        self.1.start += len as u64;
        Ok(len)
    }
}

impl OpenFile for Stored {
    fn size(&self) -> u64 {
        self.1.end - self.1.start
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size() && !buffer.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let read = self.0.zip.get_ref().read_exact_at(buffer, self.1.start.saturating_add(offset));
        self.0.stamp.check_held(&self.0.path).and(read)
    }
}

hitchless_core::__opaque_debug!(ZipSource);
