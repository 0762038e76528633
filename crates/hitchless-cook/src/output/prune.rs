//! Deletes the packs and indexes that no kept build needs.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use hitchless::pack_format::{ENTRY, Hash};
use hitchless::{Error, ErrorKind, Result};

use super::{Output, about};

/// What [`prune`] has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The builds that are left.
    pub kept_builds: usize,
    /// The packs and indexes that were deleted.
    pub deleted_files: usize,
    /// Their bytes.
    pub deleted_bytes: u64,
}

/// Keeps the newest `keep` builds in a folder, and at least one, and deletes every pack and index that
/// none of those needs. A game that still runs on an older build can then no longer load from it.
pub fn prune(folder: impl AsRef<Path>, keep: usize) -> Result<Pruned> {
    let folder = folder.as_ref();
    if !folder.join(ENTRY).exists() {
        let cause = format!("this is no cooked build: it has no {ENTRY}");
        return Err(Error::new(ErrorKind::NotFound, cause).in_file(&folder.to_string_lossy()));
    }
    let output = Output::open(folder)?;
    let (mut builds, mut needed) = (Vec::new(), HashSet::new());
    for build in output.builds()?.into_iter().take(keep.max(1)) {
        let index = match output.index(build) {
            // An older build whose index is gone serves nobody.
            Err(error) if !builds.is_empty() && error.kind() != ErrorKind::Io => continue,
            index => index?,
        };
        needed.extend((0..index.pack_count()).map(|pack| index.pack(pack).hash).chain([build]));
        builds.push(build);
    }
    let mut pruned = Pruned { kept_builds: builds.len(), ..Pruned::default() };
    output.publish(builds)?;
    for subfolder in ["indexes", "packs"] {
        for entry in fs::read_dir(folder.join(subfolder)).into_iter().flatten() {
            let path = entry.map_err(about(folder))?.path();
            let hash = path.file_stem().and_then(|stem| Hash::parse(stem.to_str()?));
            let is_ours =
                |hash: &Hash| path.ends_with(hash.pack_path()) || path.ends_with(hash.index_path());
            if hash.filter(is_ours).is_some_and(|hash| !needed.contains(&hash)) {
                pruned.deleted_bytes += path.metadata().map_or(0, |file| file.len());
                fs::remove_file(&path).map_err(about(&path))?;
                pruned.deleted_files += 1;
            }
        }
    }
    Ok(pruned)
}
