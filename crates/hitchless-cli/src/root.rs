//! What `--root` names: a folder, a zip archive or a URL.

use std::path::{Path, PathBuf};

use hitchless::{Builder, FolderSource, HttpSource, OverlaySource, SoundLoader, ZipSource};

#[derive(Clone)]
pub(crate) enum Root {
    Folder(PathBuf),
    Zip(ZipSource),
    Web(HttpSource),
}

impl Root {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let opened = match Path::new(text) {
            path if path.is_dir() => Ok(Self::Folder(path.into())),
            path if path.exists() => ZipSource::new(path).map(Self::Zip),
            _ if text.contains("://") => HttpSource::new(text).map(Self::Web),
            _ => return Err("there is no such folder or archive".into()),
        };
        opened.map_err(|error| error.cause().to_owned())
    }
}

/// A builder that reads from all of `roots`, of which a later one wins.
pub(crate) fn builder(roots: &[Root]) -> Builder {
    let add = |all: OverlaySource, (index, root): (usize, &Root)| match root {
        Root::Folder(path) => all.with(FolderSource::new(path)),
        // Nothing lies below the first, so its top folder can hide no other root's files.
        Root::Zip(zip) if index == 0 => all.with(zip.clone().with_top_folder_as_root()),
        Root::Zip(zip) => all.with(zip.clone()),
        Root::Web(web) => all.with(web.clone()),
    };
    // The later of two loaders wins, so a sound that no type is asked for is a plain one.
    hitchless_player::add_loaders(hitchless::builder())
        .loader(SoundLoader::new())
        .source(roots.iter().enumerate().fold(OverlaySource::new(), add))
}
