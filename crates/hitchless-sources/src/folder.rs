//! Files in a folder on disk.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hitchless_core::{
    AssetPath, Bytes, BytesMut, ChangeListener, Error, ErrorKind, OpenFile, ReadContext, Result,
    Source, Watch,
};
use unicode_normalization::UnicodeNormalization;

use crate::stamp::Stamp;

/// Bytes between checkpoints.
const STRETCH: usize = 256 << 10;
/// A read gives up on a file that it has seen with this many sizes.
const MOST_SIZES: usize = 4;

/// The files below a folder. Symbolic links in it are followed.
///
/// ```no_run
/// # mod hitchless { pub fn builder() -> hitchless_core::Builder { hitchless_core::Streamer::builder() } }
/// # use hitchless_sources::FolderSource;
/// let streamer = hitchless::builder().source(FolderSource::new("assets")).build();
/// # Ok::<(), hitchless_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FolderSource {
    root: PathBuf,
}

impl FolderSource {
    /// A source whose root is `root`. A relative root is fixed to the current folder now.
    pub fn new(root: impl AsRef<Path>) -> Self {
        let root = root.as_ref();
        Self { root: std::path::absolute(root).unwrap_or_else(|_| root.to_owned()) }
    }

    fn explain(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::NotFound || !self.root.join(crate::BUILD_FILE).exists() {
            return error;
        }
        let cause = "no such file; the folder is a cooked build, which a `PackSource` reads";
        Error::new(ErrorKind::NotFound, cause)
    }

    fn locate(&self, path: &AssetPath) -> Result<PathBuf> {
        let relative = Path::new(path.as_str());
        // Normalising leaves no other kind of component, except on systems with drive letters.
        if relative.components().all(|part| matches!(part, Component::Normal(_))) {
            let decomposed = || self.root.join(path.as_str().nfd().collect::<String>());
            let other =
                (!path.as_str().is_ascii() && !self.root.join(relative).exists()).then(decomposed);
            Ok(other.filter(|other| other.exists()).unwrap_or_else(|| self.root.join(relative)))
        } else {
            Err(Error::new(ErrorKind::BadPath, "the path leads out of the asset root"))
        }
    }
}

impl Source for FolderSource {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let (wanted, path) = (path, self.locate(path)?);
        // The library then finds the file and warns, as on the systems where it would be missing.
        if cfg!(any(windows, target_vendor = "apple")) && differs_in_case(wanted, &path) {
            return Err(crate::not_found());
        }
        // Looked at before it is opened, since opening a pipe would wait for a writer.
        let metadata = fs::metadata(&path).map_err(|error| self.explain(error.into()))?;
        if !metadata.is_file() {
            let what = if metadata.is_dir() { "a folder" } else { "a device or a pipe" };
            return Err(Error::new(ErrorKind::Io, format_args!("this is {what}, not a file")));
        }
        let (mut file, mut bytes) = open_with_buffer(&path, metadata.len(), ctx).await?;
        for (index, stretch) in bytes.chunks_mut(STRETCH).enumerate() {
            if index > 0 {
                ctx.checkpoint().await;
            }
            file.read_exact(stretch)?;
        }
        Ok(bytes.freeze())
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        let metadata = fs::metadata(self.locate(path).ok()?).ok()?;
        metadata.is_file().then_some(metadata.len())
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        if folder.as_str().is_empty() && !self.root.exists() {
            return Some(Vec::new());
        }
        let entries = fs::read_dir(self.locate(folder).ok()?).ok()?;
        Some(entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
    }

    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        let path = self.locate(path).ok()?;
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some(Arc::new(OnDisk { path, size: metadata.len(), stamp: Stamp::of(&metadata) }))
    }

    #[cfg(all(feature = "watch", not(target_family = "wasm")))]
    fn watch(&self, listener: ChangeListener) -> Result<Watch> {
        crate::watch::watch(&self.root, listener)
    }

    #[cfg(any(not(feature = "watch"), target_family = "wasm"))]
    fn watch(&self, _: ChangeListener) -> Result<Watch> {
        Err(Error::new(ErrorKind::Unsupported, "watching a folder needs the feature `watch`"))
    }
}

/// Opens a file, with a buffer of the size that it has by then. The wait for the buffer can be long,
/// and holds no file descriptor.
async fn open_with_buffer(
    path: &Path,
    mut size: u64,
    ctx: &ReadContext<'_>,
) -> Result<(File, BytesMut)> {
    for _ in 0..MOST_SIZES {
        let buffer = ctx.buffer(size).await?;
        let file = File::open(path)?;
        size = file.metadata()?.len();
        if size == buffer.len() as u64 {
            return Ok((file, buffer));
        }
    }
    Err(Error::new(ErrorKind::Io, "the file's size keeps changing; is it still being written?"))
}

/// Whether a file system that ignores letter case spells `wanted`, which is at `path`, in another.
fn differs_in_case(wanted: &AssetPath, path: &Path) -> bool {
    let Ok(real) = fs::canonicalize(path) else { return false };
    let names = real.iter().rev().map(|name| name.to_string_lossy().nfc().collect::<String>());
    let pairs: Vec<(String, String)> =
        names.zip(wanted.as_str().rsplit('/').map(|name| name.nfc().collect())).collect();
    // Names that differ in more are those of a link and its target.
    pairs.iter().all(|(real, wanted)| real.to_lowercase() == wanted.to_lowercase())
        && pairs.iter().any(|(real, wanted)| real != wanted)
}

/// Opened for each piece, so that any number of these take no file descriptor.
struct OnDisk {
    path: PathBuf,
    size: u64,
    stamp: Stamp,
}

impl OpenFile for OnDisk {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        let read = file.read_exact(buffer);
        self.stamp.check(&file.metadata()?).and(read)
    }
}
