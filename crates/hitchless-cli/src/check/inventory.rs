//! The files that a check has met: their sizes, and which uses which.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hitchless::scene::{Scene, is_scene_file};
use hitchless::{AnyHandle, AssetId, AssetPath, OverlaySource, Source};

use crate::root::{self, Root};

#[derive(Default)]
pub(super) struct File {
    pub(super) path: String,
    /// In a cooked build, its bytes in the packs.
    pub(super) disk_bytes: u64,
    pub(super) memory_bytes: u64,
    pub(super) gpu_bytes: u64,
    /// Whether anything has tried to load it.
    pub(super) is_checked: bool,
    pub(super) has_failed: bool,
    /// The files that are loaded with it.
    pub(super) parts: BTreeSet<usize>,
    /// Those that it names for later, such as a zone's scene.
    pub(super) links: BTreeSet<usize>,
}

pub(super) struct Inventory {
    pub(super) title: String,
    pub(super) files: Vec<File>,
    /// The files that are loaded as scenes, each with its registered name or else its path.
    pub(super) scenes: BTreeMap<usize, String>,
    /// What the game starts from. `None` unless all of it has been checked.
    pub(super) entries: Option<Vec<usize>>,
    by_path: HashMap<String, usize>,
    source: OverlaySource,
    stored_sizes: HashMap<String, u64>,
    walked: HashSet<AssetId>,
    /// The names and sizes of the assets that are counted. One that has left the cache has a new id.
    counted: HashSet<(String, u64)>,
}

impl Inventory {
    /// The indexes of cooked roots have been read.
    pub(super) fn new(title: String, roots: &[Root]) -> Self {
        let mut stored_sizes = HashMap::new();
        for root in roots {
            let Root::Build(build, _) = root else { continue };
            let mut own = HashMap::new();
            for (path, bytes) in build.stored_sizes().into_iter().flatten() {
                *own.entry(path.to_owned()).or_default() += bytes;
            }
            stored_sizes.extend(own);
        }
        Self {
            title,
            files: Vec::new(),
            scenes: BTreeMap::new(),
            entries: None,
            by_path: HashMap::new(),
            source: root::source(roots),
            stored_sizes,
            walked: HashSet::new(),
            counted: HashSet::new(),
        }
    }

    /// `None` if there is no such file, or the source cannot tell.
    pub(super) fn size_of(&self, path: &str) -> Option<u64> {
        let path = AssetPath::new(path).ok()?;
        self.stored_sizes.get(path.as_str()).copied().or_else(|| self.source.size(&path))
    }

    /// The index of a file, which is added if it is new.
    pub(super) fn file(&mut self, path: &str) -> usize {
        let path = AssetPath::new(path).map_or(path.to_owned(), |path| path.to_string());
        if let Some(&index) = self.by_path.get(&path) {
            return index;
        }
        let disk_bytes = self.size_of(&path).unwrap_or(0);
        self.by_path.insert(path.clone(), self.files.len());
        self.files.push(File { path, disk_bytes, ..File::default() });
        self.files.len() - 1
    }

    /// The file of an asset, whose name is `path#part` if it is a part of one.
    pub(super) fn file_of(&mut self, name: &str) -> usize {
        let ends = name.match_indices('#').map(|(at, _)| &name[..at]);
        let whole = ends.rev().find_map(|path| self.by_path.get(path).copied());
        whole.unwrap_or_else(|| self.file(name))
    }

    pub(super) fn add_part(&mut self, whole: usize, part: usize) {
        self.files[part].is_checked = true;
        if whole != part {
            self.files[whole].parts.insert(part);
        }
    }

    /// Adds an asset that has ended, and all below it. Returns those that are new.
    pub(super) fn add(&mut self, top: AnyHandle) -> Vec<AnyHandle> {
        let (mut open, mut new) = (vec![top], Vec::new());
        while let Some(handle) = open.pop() {
            if !self.walked.insert(handle.id()) {
                continue;
            }
            let index = self.file_of(handle.path());
            let file = &mut self.files[index];
            file.is_checked = true;
            file.has_failed |= handle.error().is_some();
            if self.counted.insert((handle.path().to_owned(), handle.memory_bytes())) {
                file.memory_bytes += handle.memory_bytes();
                file.gpu_bytes += handle.gpu_bytes();
            }
            // A server tells a file's size only by sending it.
            if file.disk_bytes == 0 && file.path == handle.path() {
                file.disk_bytes = handle.file_bytes();
            }
            // A scene depends on all that its prefabs name too, so its files tell better who uses what.
            let scene = handle.typed::<Scene>().and_then(|scene| scene.get());
            for (user, used) in scene.iter().flat_map(|scene| scene.references()) {
                let (user, used) = (self.file(user), self.file(used));
                self.add_part(user, used);
            }
            for dependency in handle.dependencies() {
                if scene.is_none() && !is_scene_file(handle.path()) {
                    let part = self.file_of(dependency.path());
                    self.add_part(index, part);
                }
                open.push(dependency);
            }
            new.push(handle);
        }
        new
    }

    /// For each file, whether the game can never come to it.
    pub(super) fn unused(&self) -> Vec<bool> {
        let mut is_unused = vec![self.entries.is_some(); self.files.len()];
        let mut open = self.entries.clone().unwrap_or_default();
        while let Some(index) = open.pop() {
            if std::mem::replace(&mut is_unused[index], false) {
                open.extend(self.files[index].parts.iter().chain(&self.files[index].links));
            }
        }
        is_unused
    }
}
