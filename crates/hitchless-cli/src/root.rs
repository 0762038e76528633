//! What `--root` names: a folder, a zip archive or a URL, any of which may hold a cooked build.

use std::path::{Path, PathBuf};

use hitchless::pack_format::ENTRY;
use hitchless::{
    AssetPath, Builder, FolderSource, HttpSource, OverlaySource, PackSource, Source, ZipSource,
};

use crate::tap::{Tap, Tapped, Throttle};

/// The most that is kept of the builds on servers, in the user's cache folder.
const CACHE_BYTES: u64 = 4 << 30;

#[derive(Clone)]
pub(crate) enum Root {
    Folder(PathBuf),
    Zip(ZipSource),
    /// A cooked build, or a server, of which only a load can tell whether it has one.
    Build(PackSource, Place),
}

/// Where a build lies.
#[derive(Clone)]
pub(crate) enum Place {
    Folder(PathBuf),
    Zip(ZipSource),
    Server(String),
}

impl Root {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let opened = match Path::new(text) {
            path if path.is_dir() => Ok(Self::of_folder(path)),
            path if path.exists() => ZipSource::new(path).map(Self::of_archive),
            _ if text.contains("://") && text.ends_with(".zip") => {
                return Err("a zip must be on disk; download it, or serve its files".into());
            }
            _ if text.contains("://") => Self::of_server(text),
            _ => return Err("there is no such folder or archive".into()),
        };
        opened.map_err(|error| error.cause().to_owned())
    }

    pub(crate) fn of_folder(path: &Path) -> Self {
        match path.join(ENTRY).is_file() {
            true => {
                Self::Build(PackSource::new(FolderSource::new(path)), Place::Folder(path.into()))
            }
            false => Self::Folder(path.into()),
        }
    }

    fn of_archive(zip: ZipSource) -> Self {
        let below_top = zip.clone().with_top_folder_as_root();
        match AssetPath::new(ENTRY).is_ok_and(|entry| below_top.size(&entry).is_some()) {
            true => Self::Build(PackSource::new(below_top.clone()), Place::Zip(below_top)),
            false => Self::Zip(zip),
        }
    }

    fn of_server(url: &str) -> hitchless::Result<Self> {
        let source = PackSource::new(HttpSource::new(url)?);
        let source = match dirs::cache_dir() {
            Some(cache) => source.with_cache(cache.join("hitchless/packs"), CACHE_BYTES),
            None => source,
        };
        Ok(Self::Build(source, Place::Server(url.into())))
    }

    /// A builder that reads from this root at no more than this rate, and from no cache.
    pub(crate) fn throttled(&self, bytes_per_second: f64) -> hitchless::Result<Builder> {
        let tap = Tap::Throttle(Throttle::new(bytes_per_second));
        // What is slowed down is the reading of the packs, and not their unpacking.
        let build = match self {
            Self::Build(_, Place::Folder(path)) => {
                PackSource::new(Tapped(FolderSource::new(path), tap))
            }
            Self::Build(_, Place::Zip(zip)) => PackSource::new(Tapped(zip.clone(), tap)),
            Self::Build(_, Place::Server(url)) => {
                PackSource::new(Tapped(HttpSource::new(url)?, tap))
            }
            raw => return Ok(builder(Tapped(source(std::slice::from_ref(raw)), tap))),
        };
        Ok(builder(build))
    }
}

/// All of `roots`, of which a later one wins.
pub(crate) fn source(roots: &[Root]) -> OverlaySource {
    let add = |all: OverlaySource, (index, root): (usize, &Root)| match root {
        Root::Folder(path) => all.with(FolderSource::new(path)),
        // Nothing lies below the first, so its top folder can hide no other root's files.
        Root::Zip(zip) if index == 0 => all.with(zip.clone().with_top_folder_as_root()),
        Root::Zip(zip) => all.with(zip.clone()),
        Root::Build(build, _) => all.with(build.clone()),
    };
    roots.iter().enumerate().fold(OverlaySource::new(), add)
}

/// A builder for all that the program can load.
pub(crate) fn builder(source: impl Source) -> Builder {
    hitchless_player::add_plain_loaders(hitchless::builder()).source(source)
}
