//! Finds the project that some paths lie in, and reads its settings.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use hitchless::pack_format::ENTRY;
use hitchless::scene::{Components, Project};
use hitchless::{Error, ErrorKind, Warning};

use crate::files::Files;
use crate::root::{self, Root};

/// For paths with no `--root`: they start at the project that they all lie in, or else here.
pub(crate) fn find(paths: &[String]) -> io::Result<Files> {
    if let [only] = paths
        && !Path::new(only).is_dir()
    {
        match Root::parse(only) {
            Ok(root) => return Ok(Files { roots: vec![root], paths: vec![".".into()] }),
            Err(cause) if only.contains("://") => {
                return Err(io::Error::other(format!("{only}: {cause}")));
            }
            Err(_) => {}
        }
    }
    let split = |path: &String| {
        let path = std::path::absolute(path).ok()?;
        let is_top =
            |folder: &&Path| [Project::FILE, ENTRY].iter().any(|it| folder.join(it).is_file());
        let top = path.ancestors().find(is_top)?;
        let below = path.strip_prefix(top).ok()?.to_str()?;
        Some((top.to_owned(), if below.is_empty() { "." } else { below }.to_owned()))
    };
    let found = paths.iter().map(split).collect::<Option<Vec<_>>>().unwrap_or_default();
    Ok(match found.first().filter(|(top, _)| found.iter().all(|(other, _)| other == top)) {
        Some((top, _)) => Files {
            roots: vec![Root::of_folder(top)],
            paths: found.into_iter().map(|it| it.1).collect(),
        },
        None => Files { roots: vec![Root::of_folder(Path::new("."))], paths: paths.to_vec() },
    })
}

/// What has come of reading `hitchless.toml`.
pub(crate) struct Settings {
    pub(crate) outcome: Result<Arc<Project>, Error>,
    pub(crate) warnings: Vec<Warning>,
}

impl Settings {
    pub(crate) fn read(roots: &[Root]) -> Self {
        let streamer = root::builder(root::source(roots)).build();
        let file = streamer.assets().load::<Project>(Project::FILE);
        Self { outcome: file.wait(), warnings: file.warnings() }
    }

    pub(crate) fn project(&self) -> Option<&Project> {
        self.outcome.as_deref().ok()
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    pub(crate) fn is_for_player(&self) -> bool {
        self.project().is_none_or(|project| project.player != Some(false))
    }

    /// Those that the project's scenes are held to.
    pub(crate) fn components(&self) -> Components {
        let own = self.project().map(|project| project.components.clone()).unwrap_or_default();
        if self.is_for_player() { hitchless_player::components().with(&own) } else { own }
    }
}

/// `hitchless schema`.
pub(crate) fn print_schema(project: &str) -> io::Result<bool> {
    let settings = Settings::read(&find(&[project.to_owned()])?.roots);
    match &settings.outcome {
        Err(error) if !settings.is_absent() || project != "." => {
            Err(io::Error::other(format!("{project}: {error}")))
        }
        _ => writeln!(io::stdout(), "{}", settings.components().scene_schema()).map(|()| true),
    }
}
