//! Turns the paths on the command line into the paths of assets.

use std::path::{Path, PathBuf};

use hitchless::{AssetPath, Assets, Error, ErrorKind};
use walkdir::WalkDir;

/// The files that a command works on.
#[derive(clap::Args)]
pub(crate) struct Files {
    /// The folder that paths start from. Nothing outside it is read
    #[arg(long, value_name = "DIR", default_value = ".", value_parser = folder)]
    pub(crate) root: PathBuf,
    /// Files, relative to the root. A folder means every asset in it
    #[arg(value_name = "PATH", required = true)]
    pub(crate) paths: Vec<String>,
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Path::new(text).is_dir().then(|| text.into()).ok_or("there is no such folder")
}

impl Files {
    /// Each file to load, or why a folder gave none.
    pub(crate) fn expand(&self, assets: &Assets) -> Vec<Result<String, Error>> {
        let mut found = Vec::new();
        for given in &self.paths {
            let given = self.inside_root(given).unwrap_or_else(|| given.clone());
            match AssetPath::new(&given) {
                Ok(path) if let Some(folder) = self.folder(&path) => {
                    let before = found.len();
                    found.extend(self.walk(&folder, assets));
                    if found.len() == before {
                        let cause = "the folder has no file of a kind that can be loaded";
                        found.push(Err(Error::new(ErrorKind::NotFound, cause).in_file(&given)));
                    }
                }
                Ok(_) => found.push(Ok(given)),
                Err(refusal) => {
                    let cause = format!("{}; --root sets the root", refusal.cause());
                    found.push(Err(Error::new(refusal.kind(), cause).in_file(&given)));
                }
            }
        }
        found
    }

    /// The folder that `path` names, in whatever letter case or Unicode form, if it names one.
    fn folder(&self, path: &AssetPath) -> Option<PathBuf> {
        let fold = |name: &str| AssetPath::new(&name.to_lowercase()).ok();
        let descend = |folder: PathBuf, name: &str| {
            let exact = folder.join(name);
            if exact.exists() {
                return Some(exact);
            }
            let mut entries =
                folder.read_dir().ok()?.flatten().filter(|entry| entry.path().is_dir());
            entries
                .find(|entry| entry.file_name().to_str().and_then(fold) == fold(name))
                .map(|entry| entry.path())
        };
        path.as_str().split('/').try_fold(self.root.clone(), descend).filter(|found| found.is_dir())
    }

    /// An absolute path into the root, as a shell completes it, made relative.
    fn inside_root(&self, given: &str) -> Option<String> {
        let roots = [std::path::absolute(&self.root), self.root.canonicalize()];
        let below =
            roots.iter().flatten().find_map(|root| Path::new(given).strip_prefix(root).ok())?;
        below.to_str().map(|path| if path.is_empty() { "." } else { path }.to_owned())
    }

    fn walk(&self, folder: &Path, assets: &Assets) -> impl Iterator<Item = Result<String, Error>> {
        let relative = |path: &Path| {
            path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
        };
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        // Hidden files are not content: version control, and macOS's `._` companions.
        let shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        walk.into_iter().filter_entry(shown).filter_map(move |entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) => Some(relative(entry.path())).filter(|path| assets.can_load(path)).map(Ok),
            // A link back up leads only to files that are found anyway.
            Err(error) if error.loop_ancestor().is_some() => None,
            Err(error) => {
                let path = relative(error.path().unwrap_or(&self.root));
                let error = Error::from(error.into_io_error()?).in_file(&path);
                // A broken link matters only if it stands for an asset.
                (error.kind() != ErrorKind::NotFound || assets.can_load(&path))
                    .then_some(Err(error))
            }
        })
    }
}
