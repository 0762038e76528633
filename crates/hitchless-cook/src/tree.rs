//! The source files: folders on top of each other, of which a later one wins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hitchless::__private::{fold, lock};
use hitchless::pack_format::{ENTRY, Hash};
use hitchless::{
    AssetPath, Bytes, Error, ErrorKind, FolderSource, OverlaySource, ReadContext, Result, Source,
};
use walkdir::{DirEntry, WalkDir};

use crate::outcome::Input;

#[derive(Clone)]
pub(crate) struct Tree {
    roots: Vec<PathBuf>,
    pub(crate) source: OverlaySource,
    /// Each folder that has been searched.
    listings: Arc<Mutex<BTreeMap<String, Arc<Listing>>>>,
}

/// The names in a folder, by how they are spelled without letter case.
type Listing = BTreeMap<String, Vec<String>>;

impl Tree {
    pub(crate) fn new(roots: &[PathBuf]) -> Self {
        let source =
            roots.iter().map(FolderSource::new).fold(OverlaySource::new(), OverlaySource::with);
        Self { roots: roots.to_vec(), source, listings: Arc::default() }
    }

    pub(crate) fn size(&self, path: &str) -> Option<u64> {
        self.source.size(&AssetPath::new(path).ok()?)
    }

    /// The path of a file or a folder as it is spelled on disk, which may differ in letter case.
    pub(crate) fn find(&self, path: &AssetPath) -> Option<AssetPath> {
        if path.as_str().is_empty() || self.source.size(path).is_some() {
            return Some(path.clone());
        }
        path.as_str().split('/').try_fold(AssetPath::new("").ok()?, |folder, wanted| {
            let listing = self.listing(&folder);
            let name = match &listing.get(&fold(wanted))?[..] {
                [only] => only,
                alike => alike.iter().find(|name| *name == wanted)?,
            };
            AssetPath::new(&format!("./{folder}/{name}")).ok()
        })
    }

    fn listing(&self, folder: &AssetPath) -> Arc<Listing> {
        let list = || {
            let mut listing = Listing::new();
            for name in self.source.list(folder).unwrap_or_default() {
                listing.entry(fold(&name)).or_default().push(name);
            }
            Arc::new(listing)
        };
        lock(&self.listings).entry(folder.to_string()).or_insert_with(list).clone()
    }

    /// The files below a folder. Hidden ones, `out` and other builds are no content.
    pub(crate) fn walk(&self, folder: &AssetPath, out: &Path) -> (BTreeSet<String>, Vec<Error>) {
        let (mut files, mut errors) = (BTreeSet::new(), Vec::new());
        let is_build = |path: &Path| {
            path.join(ENTRY).exists() || path.canonicalize().is_ok_and(|it| it == out)
        };
        let is_content = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0
                || !(is_hidden || (entry.file_type().is_dir() && is_build(entry.path())))
        };
        for root in self.roots.iter().filter(|root| root.join(folder.as_str()).is_dir()) {
            let name = |path: &Path| {
                path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
            };
            for entry in WalkDir::new(root.join(folder.as_str()))
                .follow_links(true)
                .into_iter()
                .filter_entry(is_content)
            {
                match entry {
                    Ok(entry) if entry.file_type().is_file() => {
                        _ = files.insert(name(entry.path()))
                    }
                    Ok(_) => {}
                    // A link back up leads only to files that are found anyway.
                    Err(error) => {
                        let path = name(error.path().unwrap_or(root));
                        errors.extend(
                            error.into_io_error().map(|error| Error::from(error).in_file(&path)),
                        );
                    }
                }
            }
        }
        (files, errors)
    }

    /// Whether all files are as they were seen.
    pub(crate) fn still_has(&self, inputs: &BTreeMap<String, Input>) -> bool {
        // A file that is missing under one spelling may have been read under another.
        let is_news = |found: AssetPath| {
            self.source.size(&found).is_some()
                && inputs.get(found.as_str()).is_none_or(|seen| *seen == Input::Missing)
        };
        inputs.iter().all(|(path, input)| match input {
            Input::Missing => {
                !AssetPath::new(path).ok().and_then(|it| self.find(&it)).is_some_and(is_news)
            }
            Input::Present => self.size(path).is_some(),
            Input::Read(hash) => self.hash(path) == Some(*hash),
        })
    }

    fn hash(&self, path: &str) -> Option<Hash> {
        const STRETCH: usize = 256 << 10;
        let file = self.source.open(&AssetPath::new(path).ok()?)?;
        let (mut hasher, mut stretch) = (blake3::Hasher::new(), Vec::new());
        for start in (0..file.size()).step_by(STRETCH) {
            stretch.resize((file.size() - start).min(STRETCH as u64) as usize, 0);
            file.read_at(start, &mut stretch).ok()?;
            hasher.update(&stretch);
        }
        Some(hasher.finalize().into())
    }
}

/// The files, as a source that notes which of them a job has seen.
#[derive(Clone)]
pub(crate) struct Watched {
    source: OverlaySource,
    inputs: Arc<Mutex<BTreeMap<String, Input>>>,
}

impl Watched {
    pub(crate) fn new(tree: &Tree) -> Self {
        Self { source: tree.source.clone(), inputs: Arc::default() }
    }

    pub(crate) fn inputs(&self) -> BTreeMap<String, Input> {
        lock(&self.inputs).clone()
    }
}

impl Source for Watched {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        let read = self.source.read(path, ctx).await;
        let input = match &read {
            Ok(bytes) => Input::Read(Hash::of(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Input::Missing,
            Err(_) => Input::Present,
        };
        lock(&self.inputs).insert(path.to_string(), input);
        read
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        let size = self.source.size(path);
        let input = if size.is_some() { Input::Present } else { Input::Missing };
        lock(&self.inputs).entry(path.to_string()).or_insert(input);
        size
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        self.source.list(folder)
    }
}
