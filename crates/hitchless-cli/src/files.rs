//! Turns the paths on the command line into the paths of assets.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hitchless::{AssetPath, Assets, Builder, Error, ErrorKind};
use walkdir::WalkDir;

use crate::root::{self, Root};

/// Says whether a file in a folder is to be listed.
type Filter<'a> = &'a dyn Fn(&str) -> bool;

/// The files that a command works on.
#[derive(clap::Args)]
pub(crate) struct Files {
    /// Where paths start: a folder, a zip archive or a URL, raw or cooked. Nothing outside it is read. Of several,
    /// a later one wins
    #[arg(long = "root", value_name = "ROOT", default_value = ".", value_parser = Root::parse)]
    pub(crate) roots: Vec<Root>,
    /// Files, relative to the root. A folder means every asset in it
    #[arg(value_name = "PATH", required = true)]
    pub(crate) paths: Vec<String>,
}

fn fold(path: &str) -> Option<AssetPath> {
    AssetPath::new(&path.to_lowercase()).ok()
}

impl Files {
    pub(crate) fn builder(&self) -> Builder {
        root::builder(root::source(&self.roots))
    }

    /// Whether one of the paths is the root itself.
    pub(crate) fn has_root(&self) -> bool {
        let is_root = |given: &String| {
            AssetPath::new(&self.relative(given)).is_ok_and(|it| it.as_str().is_empty())
        };
        self.paths.iter().any(is_root)
    }

    fn relative(&self, given: &str) -> String {
        let relative = self.roots.iter().find_map(|root| match root {
            Root::Folder(root) => inside_root(root, given),
            _ => None,
        });
        relative.unwrap_or_else(|| given.to_owned())
    }

    /// Each file to load, or why a folder gave none.
    pub(crate) fn expand(&self, assets: &Assets) -> Vec<Result<String, Error>> {
        self.list(assets, &|path| assets.can_load(path))
    }

    /// Like [`expand`](Self::expand), with those files of the folders that are `wanted`.
    pub(crate) fn list(&self, assets: &Assets, wanted: Filter<'_>) -> Vec<Result<String, Error>> {
        let mut found = Vec::new();
        for given in &self.paths {
            let given = self.relative(given);
            match AssetPath::new(&given) {
                Ok(path) => match self.contents(&path, assets, wanted) {
                    Some(files) if files.is_empty() => {
                        let cause = "the folder has no file of a kind that can be loaded";
                        found.push(Err(Error::new(ErrorKind::NotFound, cause).in_file(&given)));
                    }
                    Some(files) => found.extend(files),
                    None if path.as_str().is_empty() || given.ends_with('/') => {
                        let cause =
                            "there is no such folder, or it is on a server, which cannot be listed";
                        found.push(Err(Error::new(ErrorKind::NotFound, cause).in_file(&given)));
                    }
                    None => found.push(Ok(given)),
                },
                Err(refusal) => {
                    let cause = format!("{}; --root sets the root", refusal.cause());
                    found.push(Err(Error::new(refusal.kind(), cause).in_file(&given)));
                }
            }
        }
        found
    }

    /// The assets below `path`, each once, if it is a folder in any root.
    fn contents(
        &self,
        path: &AssetPath,
        assets: &Assets,
        wanted: Filter<'_>,
    ) -> Option<Vec<Result<String, Error>>> {
        let of_root = |root: &Root| match root {
            Root::Folder(root) => {
                Some(Folder(root).walk(&Folder(root).find(path)?, wanted).collect())
            }
            Root::Zip(zip) => among(zip.paths(), path, wanted),
            Root::Build(..) if assets.can_load(path.as_str()) => None,
            Root::Build(build, _) => match assets.download_size([""; 0]).wait() {
                // That has read the index.
                Ok(_) => among(build.paths()?, path, wanted),
                Err(error) => Some(vec![Err(error.in_file(path.as_str()))]),
            },
        };
        let lists: Vec<Vec<_>> = self.roots.iter().filter_map(of_root).collect();
        let mut seen = HashSet::new();
        let is_new =
            |file: &Result<String, Error>| file.clone().map_or(true, |path| seen.insert(path));
        (!lists.is_empty()).then(|| lists.into_iter().flatten().filter(is_new).collect())
    }
}

/// The assets among `paths` that lie below `folder`, if any file does.
fn among<'a>(
    paths: impl Iterator<Item = &'a str>,
    folder: &AssetPath,
    wanted: Filter<'_>,
) -> Option<Vec<Result<String, Error>>> {
    let folder = fold(folder.as_str())?;
    let prefix = if folder.as_str().is_empty() { String::new() } else { format!("{folder}/") };
    let mut below = paths.filter(|path| path.to_lowercase().starts_with(&prefix)).peekable();
    below.peek()?;
    let is_hidden = |path: &str| {
        path.split('/').skip(prefix.matches('/').count()).any(|name| name.starts_with('.'))
    };
    Some(
        below
            .filter(|path| !is_hidden(path) && wanted(path))
            .map(|path| Ok(path.to_owned()))
            .collect(),
    )
}

/// An absolute path into `root`, as a shell completes it, made relative.
pub(crate) fn inside_root(root: &Path, given: &str) -> Option<String> {
    let roots = [std::path::absolute(root), root.canonicalize()];
    let below = roots.iter().flatten().find_map(|root| Path::new(given).strip_prefix(root).ok())?;
    below.to_str().map(|path| if path.is_empty() { "." } else { path }.to_owned())
}

/// A root on disk.
#[derive(Clone, Copy)]
struct Folder<'a>(&'a Path);

impl Folder<'_> {
    /// The folder that `path` names, in whatever letter case or Unicode form, if it names one.
    fn find(self, path: &AssetPath) -> Option<PathBuf> {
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
        path.as_str().split('/').try_fold(self.0.to_owned(), descend).filter(|found| found.is_dir())
    }

    fn walk(
        self,
        folder: &Path,
        wanted: Filter<'_>,
    ) -> impl Iterator<Item = Result<String, Error>> {
        let relative = move |path: &Path| {
            path.strip_prefix(self.0).unwrap_or(path).to_string_lossy().into_owned()
        };
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        // Hidden files are not content: version control, and macOS's `._` companions.
        let shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        walk.into_iter().filter_entry(shown).filter_map(move |entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) => Some(relative(entry.path())).filter(|path| wanted(path)).map(Ok),
            // A link back up leads only to files that are found anyway.
            Err(error) if error.loop_ancestor().is_some() => None,
            Err(error) => {
                let path = relative(error.path().unwrap_or(self.0));
                let error = Error::from(error.into_io_error()?).in_file(&path);
                // A broken link matters only if it stands for an asset.
                (error.kind() != ErrorKind::NotFound || wanted(&path)).then_some(Err(error))
            }
        })
    }
}
