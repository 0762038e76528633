//! Puts a streamer's roots and the engine's source on top of each other.

use std::path::Path;
use std::sync::Arc;

use hitchless::{FolderSource, OverlaySource, Source};

use crate::boundary::*;
use crate::owner::Owner;
use crate::source::EngineSource;
use crate::streamer::hl_streamer_options;

/// A folder for downloads, and the most bytes that it may hold.
type Cache<'a> = Option<(&'a str, u64)>;

/// Adds a layer that holds raw files or a cooked build.
#[cfg(feature = "pack")]
fn with_root(all: OverlaySource, root: impl Source, cache: Cache<'_>) -> OverlaySource {
    let root = hitchless::PackSource::new(root);
    all.with(match cache {
        Some((folder, limit)) => root.with_cache(folder, limit),
        None => root,
    })
}

#[cfg(not(feature = "pack"))]
fn with_root(all: OverlaySource, root: impl Source, _: Cache<'_>) -> OverlaySource {
    all.with(root)
}

pub(crate) fn overlay(options: &hl_streamer_options, owner: &Arc<Owner>) -> Outcome<OverlaySource> {
    let limit = if options.cache_bytes == 0 { 4 << 30 } else { options.cache_bytes };
    let cache = options.cache_folder.optional_text("cache_folder")?.map(|folder| (folder, limit));
    let roots = options.roots.slice(options.root_count, "roots")?;
    let mut all = OverlaySource::new();
    for root in roots {
        all = match root.text("roots")? {
            #[cfg(feature = "http")]
            url if url.contains("://") => with_root(all, hitchless::HttpSource::new(url)?, cache),
            #[cfg(not(feature = "http"))]
            url if url.contains("://") => return Err(not_built("a URL as a root", "http")),
            #[cfg(feature = "zip")]
            file if Path::new(file).is_file() => match hitchless::ZipSource::new(file)? {
                // Nothing lies below the first, so its top folder can hide no other root's files.
                zip if std::ptr::eq(root, &roots[0]) => {
                    with_root(all, zip.with_top_folder_as_root(), cache)
                }
                zip => with_root(all, zip, cache),
            },
            #[cfg(not(feature = "zip"))]
            file if Path::new(file).is_file() => {
                return Err(not_built(&format!("{file}: an archive as a root"), "zip"));
            }
            folder => with_root(all, FolderSource::new(folder), cache),
        };
    }
    let Some(callbacks) = options.source.optional("source")? else { return Ok(all) };
    let own = EngineSource::new(callbacks, owner)?;
    Ok(if callbacks.read_range.is_some() { with_root(all, own, None) } else { all.with(own) })
}
