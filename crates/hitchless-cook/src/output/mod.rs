//! The folder of builds. Files are only ever added or replaced whole, and the entry file goes last, so a
//! cook that is killed leaves the build before it as it was.

pub(crate) mod prune;
pub(crate) mod store;

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hitchless::pack_format::{ENTRY, Entry, Hash, Index};
use hitchless::{Error, ErrorKind, Result};

use crate::outcome::Outcome;

/// What was cooked from what, by the hash of each job's recipe. Players do not need it.
const NOTES: &str = "cook-notes.json";
const LOCK: &str = "cook.lock";
/// Each file is written under this name first.
const DRAFT: &str = "cook.draft";

pub(crate) type Notes = BTreeMap<String, Outcome>;

/// The folder, which no other cook may use while this lives.
pub(crate) struct Output {
    pub(crate) folder: PathBuf,
    _lock: File,
}

/// Adds a file's name to an error about it.
pub(crate) fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::from(error).in_file(&path.to_string_lossy())
}

/// A file in `folder` that no cook has made, unless a build lies there already.
pub(crate) fn foreign_file(folder: &Path) -> Option<String> {
    let entries = fs::read_dir(folder).ok().filter(|_| !folder.join(ENTRY).exists())?;
    let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let ours = [NOTES, LOCK, DRAFT, "packs", "indexes"];
    names.filter(|name| !name.starts_with('.') && !ours.contains(&name.as_str())).min()
}

impl Output {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let lock = File::options().create(true).append(true).open(folder.join(LOCK));
        let lock = lock.map_err(about(folder))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                about(folder)(io::Error::other("another cook is writing to it"))
            }
            TryLockError::Error(error) => about(folder)(error),
        })?;
        Ok(Self { folder: folder.canonicalize().map_err(about(folder))?, _lock: lock })
    }

    /// The hashes of the indexes of its builds, newest first.
    pub(crate) fn builds(&self) -> Result<Vec<Hash>> {
        let path = self.folder.join(ENTRY);
        match fs::read(&path) {
            Ok(bytes) => {
                Ok(Entry::parse(&bytes).map_err(|it| it.in_file(&path.to_string_lossy()))?.indexes)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(about(&path)(error)),
        }
    }

    /// The bytes of a pack or an index, which must have `hash`.
    pub(crate) fn read(&self, name: &str, hash: Hash) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        let bytes = fs::read(&path).map_err(about(&path))?;
        let damaged = || {
            Error::new(ErrorKind::Malformed, "the file is damaged").in_file(&path.to_string_lossy())
        };
        (Hash::of(&bytes) == hash).then_some(bytes).ok_or_else(damaged)
    }

    pub(crate) fn index(&self, hash: Hash) -> Result<Index> {
        let name = hash.index_path();
        pollster::block_on(Index::parse(self.read(&name, hash)?.into(), &name, || async {}))
    }

    /// Notes that cannot be read only cost time.
    pub(crate) fn notes(&self) -> Notes {
        let bytes = fs::read(self.folder.join(NOTES)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(crate) fn write_notes(&self, notes: &Notes) -> Result<()> {
        self.write(NOTES, &serde_json::to_vec(notes).map_err(Error::malformed)?)
    }

    /// Makes the first of `indexes` the current build.
    pub(crate) fn publish(&self, indexes: Vec<Hash>) -> Result<()> {
        self.write(ENTRY, Entry { indexes }.to_string().as_bytes())
    }

    /// Puts a file in place, whole and on the disk. One that has these bytes already is not touched.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (path, draft) = (self.folder.join(name), self.folder.join(DRAFT));
        if fs::read(&path).is_ok_and(|there| there == bytes) {
            return Ok(());
        }
        let write = || {
            let folder = path.parent().unwrap_or(&self.folder);
            fs::create_dir_all(folder)?;
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            file.sync_all()?;
            drop(file);
            fs::rename(&draft, &path)?;
            // So that the name is on the disk before a file that refers to it. Windows cannot do this.
            drop(File::open(folder).and_then(|folder| folder.sync_all()));
            Ok(())
        };
        write().map_err(about(&path))
    }
}
