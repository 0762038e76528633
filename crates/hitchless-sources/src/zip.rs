//! Files in a zip archive, read in place.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, OpenFile, ReadContext, Result, Source};
use rawzip::{CompressionMethod, FileReader, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder};

use crate::stamp::Stamp;

/// Bytes between checkpoints.
const STRETCH: usize = 64 << 10;
/// No deflate stream expands by more than this.
const MOST_EXPANSION: u64 = 1032;
/// The upper half of code page 437, which names are in unless they are in UTF-8.
const CODE_PAGE: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// The files in a zip archive, stored or deflated. Any number are read at once through one file
/// descriptor. Clones share the archive.
#[derive(Clone)]
pub struct ZipSource(Arc<Archive>);

struct Archive {
    zip: ZipArchive<FileReader>,
    entries: BTreeMap<String, Entry>,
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

fn decode_name(bytes: &[u8]) -> String {
    let character = |&byte: &u8| match byte.checked_sub(128) {
        Some(index) => CODE_PAGE.chars().nth(index.into()).unwrap_or_default(),
        None => byte.into(),
    };
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(character).collect(), String::from)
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
            let name = decode_name(record.file_path().as_bytes());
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
        let path = std::path::absolute(path)?;
        Ok(Self(Arc::new(Archive { zip, entries, path, stamp: Stamp::of(&metadata) })))
    }

    /// The paths of all its files, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.entries.keys().map(String::as_str)
    }
}

impl Source for ZipSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let entry = self.0.entries.get(path.as_str()).ok_or_else(crate::not_found)?;
        let unsupported = |cause: &str| Error::new(ErrorKind::Unsupported, cause);
        if entry.is_encrypted {
            return Err(unsupported("the file is encrypted in its archive"));
        }
        let size = entry.place.uncompressed_size_hint();
        let stored = self.0.zip.get_entry(entry.place).map_err(damaged)?.reader();
        let mut reader: Box<dyn Read + Send> = match entry.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(stored)),
            other => {
                return Err(unsupported(&format!(
                    "the file is packed with {other}; only stored and deflated ones are read"
                )));
            }
        };
        if size <= ctx.limits().file_bytes
            && size / MOST_EXPANSION > entry.place.compressed_size_hint()
        {
            return Err(damaged("the file's size is impossible"));
        }
        let (mut bytes, mut checksum) = (ctx.buffer(size).await?, crc32fast::Hasher::new());
        for stretch in bytes.chunks_mut(STRETCH) {
            reader.read_exact(stretch).map_err(damaged)?;
            checksum.update(stretch);
            ctx.checkpoint().await;
        }
        let is_sound = checksum.finalize() == entry.checksum;
        is_sound.then(|| bytes.freeze()).ok_or_else(|| damaged("the file's checksum is wrong"))
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        Some(self.0.entries.get(path.as_str())?.place.uncompressed_size_hint())
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        Some(crate::listing::names_in(folder, |from| {
            self.0.entries.range((from, Bound::Unbounded)).next().map(|(path, _)| path.clone())
        }))
    }

    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        let is_plain =
            |entry: &&Entry| entry.method == CompressionMethod::STORE && !entry.is_encrypted;
        let entry = self.0.entries.get(path.as_str()).filter(is_plain)?;
        // Pieces have no checksum, so a file in an archive that may have changed is read whole.
        self.0.stamp.check_held(&self.0.path).ok()?;
        let (start, end) = self.0.zip.get_entry(entry.place).ok()?.compressed_data_range();
        Some(Arc::new(Stored(self.0.clone(), start..end)))
    }
}

struct Stored(Arc<Archive>, std::ops::Range<u64>);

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
