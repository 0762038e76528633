//! What `--root` names: a folder, a zip archive or a URL, any of which may hold a cooked build.

use std::path::{Path, PathBuf};

use hitchless::pack_format::ENTRY;
use hitchless::{
    AssetPath, Builder, FolderSource, HttpSource, OverlaySource, PackSource, SoundLoader, Source,
    ZipSource,
};

/// The most that is kept of the builds on servers, in the user's cache folder.
const CACHE_BYTES: u64 = 4 << 30;

#[derive(Clone)]
pub(crate) enum Root {
    Folder(PathBuf),
    Zip(ZipSource),
    /// A cooked build, or a server, of which only a load can tell whether it has one.
    Build(PackSource),
}

impl Root {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let opened = match Path::new(text) {
            path if path.join(ENTRY).is_file() => {
                Ok(Self::Build(PackSource::new(FolderSource::new(path))))
            }
            path if path.is_dir() => Ok(Self::Folder(path.into())),
            path if path.exists() => ZipSource::new(path).map(Self::of_archive),
            _ if text.contains("://") => HttpSource::new(text).map(Self::of_server),
            _ => return Err("there is no such folder or archive".into()),
        };
        opened.map_err(|error| error.cause().to_owned())
    }

    fn of_archive(zip: ZipSource) -> Self {
        let below_top = zip.clone().with_top_folder_as_root();
        let is_build = AssetPath::new(ENTRY).is_ok_and(|entry| below_top.size(&entry).is_some());
        if is_build { Self::Build(PackSource::new(below_top)) } else { Self::Zip(zip) }
    }

    fn of_server(server: HttpSource) -> Self {
        let source = PackSource::new(server);
        Self::Build(match dirs::cache_dir() {
            Some(cache) => source.with_cache(cache.join("hitchless/packs"), CACHE_BYTES),
            None => source,
        })
    }
}

/// A builder that reads from all of `roots`, of which a later one wins.
pub(crate) fn builder(roots: &[Root]) -> Builder {
    let add = |all: OverlaySource, (index, root): (usize, &Root)| match root {
        Root::Folder(path) => all.with(FolderSource::new(path)),
        // Nothing lies below the first, so its top folder can hide no other root's files.
        Root::Zip(zip) if index == 0 => all.with(zip.clone().with_top_folder_as_root()),
        Root::Zip(zip) => all.with(zip.clone()),
        Root::Build(build) => all.with(build.clone()),
    };
    // The later of two loaders wins, so a sound that no type is asked for is a plain one.
    hitchless_player::add_loaders(hitchless::builder())
        .loader(SoundLoader::new())
        .source(roots.iter().enumerate().fold(OverlaySource::new(), add))
}
