//! A cook from start to end.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use hitchless::__private::lock;
use hitchless::pack_format::{ENTRY, Hash, Index};
use hitchless::scene::Project;
use hitchless::{AssetPath, Error, ErrorKind, Result};

use crate::jobs::runner::Runner;
use crate::jobs::{Job, Task, read};
use crate::outcome::{Name, Role};
use crate::output::store::Store;
use crate::output::{Output, about, foreign_file};
use crate::picture::Target;
use crate::plan::Plan;
use crate::report::{Failure, Report};
use crate::rules::Rules;
use crate::tree::Tree;

/// How far a cook has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The bytes of the source files that are done.
    pub done_bytes: u64,
    /// The bytes of all that are known so far. It grows as files name more.
    pub total_bytes: u64,
    /// The file that was done last.
    pub path: &'a str,
}

type Listener = dyn Fn(Progress<'_>) + Send + Sync;

/// What to cook from, and where to. The rules come from the root's hitchless.toml.
///
/// ```no_run
/// use hitchless_cook::{Cook, Target};
///
/// let report = Cook::new("my-game", "build").with_target(Target::Web).run(["."])?;
/// println!("{} bytes to download", report.download_bytes);
/// # Ok::<(), hitchless_cook::Failure>(())
/// ```
#[must_use]
pub struct Cook {
    roots: Vec<PathBuf>,
    out: PathBuf,
    target: Target,
    listener: Box<Listener>,
}

impl Cook {
    /// Cooks from the folder `root` into the folder `out`, over the builds that are there.
    pub fn new(root: impl Into<PathBuf>, out: impl Into<PathBuf>) -> Self {
        Self {
            roots: vec![root.into()],
            out: out.into(),
            target: Target::default(),
            listener: Box::new(|_| {}),
        }
    }

    /// Puts another folder on top of the root. Its files win.
    pub fn with_root(mut self, root: impl Into<PathBuf>) -> Self {
        self.roots.push(root.into());
        self
    }

    /// Sets the devices that the build is for. Default: the desktop.
    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Has `listener` called after each file, on any thread.
    pub fn with_progress(self, listener: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    /// Makes a build of `paths` and all that they name, and makes it the current one. A folder stands for
    /// all files in it, and `"."` for the whole project. It blocks, and uses every core.
    pub fn run(&self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Report, Failure> {
        let (output, tree) = (self.open_output()?, Tree::new(&self.roots));
        let (project, rules, mut warnings) = read_project(&tree)?;
        let (hashes, builds) = earlier_builds(&output, &mut warnings)?;
        let (store, lost) = Store::new(&output, &builds)?;
        warnings.extend(
            lost.iter().map(|pack| format!("{}: it was damaged or missing", pack.pack_path())),
        );

        let (done_bytes, total_bytes) = (AtomicU64::new(0), AtomicU64::new(0));
        let on_done = |job: &Job| {
            let is_last =
                matches!(job.task, Task::Model | Task::Scene | Task::Picture { .. } | Task::Copy);
            let bytes = tree.size(&job.path).filter(|_| is_last).unwrap_or(0);
            let total_bytes = total_bytes.load(Relaxed);
            let done_bytes = total_bytes.min(done_bytes.fetch_add(bytes, Relaxed) + bytes);
            (self.listener)(Progress { done_bytes, total_bytes, path: &job.path });
        };
        let runner = Runner {
            tree: &tree,
            rules: &rules,
            store: &store,
            target: self.target,
            earlier: Mutex::new(output.notes()),
            on_done: &on_done,
            has_failed: AtomicBool::new(false),
            cooked: Mutex::default(),
        };
        let names = project.iter().flat_map(|project| project.scenes.iter().cloned());
        let mut plan = Plan::new(&runner, names.collect::<BTreeMap<_, _>>(), &total_bytes);
        plan.warnings.extend(warnings);
        for given in paths {
            add_given(&mut plan, &runner, given.as_ref(), project.as_ref(), &output.folder);
        }
        if let Some(project) = &project {
            plan.visit(&name(Project::FILE, Role::Given), None);
            if let Some(scene) = &project.loading_scene {
                plan.visit(&name(scene, Role::LinkedScene), Some(Project::FILE));
            }
        }
        plan.run();
        project.iter().for_each(|project| warn_of_absent_scenes(&mut plan, project));
        if !plan.errors.is_empty() {
            let mut seen = HashSet::new();
            plan.errors
                .retain(|error| seen.insert((error.path().to_owned(), error.cause().to_owned())));
            return Err(Failure { errors: plan.errors });
        }

        let hash = crate::layout::write(&plan, &store, &output)?;
        let mut report =
            crate::summary::summarize(&plan, &tree, &output.index(hash)?, builds.first());
        report.cooked_files = lock(&runner.cooked).len();
        // An earlier build is dropped if it has lost a pack that this cook has not made again.
        let is_gone =
            |pack: Hash| lost.contains(&pack) && output.read(&pack.pack_path(), pack).is_err();
        let is_whole =
            |index: &Index| !(0..index.pack_count()).any(|it| is_gone(index.pack(it).hash));
        let kept =
            hashes.into_iter().zip(&builds).filter(|&(it, index)| it != hash && is_whole(index));
        let hashes = std::iter::once(hash).chain(kept.map(|(it, _)| it)).collect();
        output.write_notes(
            &plan.outcomes.into_iter().map(|(job, it)| (runner.recipe(&job), it)).collect(),
        )?;
        output.publish(hashes)?;
        Ok(report)
    }

    fn open_output(&self) -> Result<Output> {
        let refuse = |path: &Path, cause: &str| {
            Error::new(ErrorKind::BadPath, cause).in_file(&path.to_string_lossy())
        };
        for root in &self.roots {
            if !root.is_dir() {
                return Err(refuse(root, "the root is no folder"));
            } else if root.join(ENTRY).exists() {
                return Err(refuse(root, "the root is a cooked build; cook from the source files"));
            } else if root.canonicalize().ok() == self.out.canonicalize().ok() {
                return Err(refuse(
                    &self.out,
                    "the build needs a folder of its own, and this is the root",
                ));
            } else if let (Ok(root), Ok(out)) = (root.canonicalize(), self.out.canonicalize())
                && let Some(file) = foreign_file(&out).filter(|_| out.starts_with(root))
            {
                // A folder that holds a build is left out of every cook.
                let cause = format!(
                    "the build needs a folder of its own, and this one of the project has {file}"
                );
                return Err(refuse(&self.out, &cause));
            }
        }
        std::fs::create_dir_all(&self.out).map_err(about(&self.out))?;
        Output::open(&self.out)
    }
}

/// The hashes and indexes of the builds in the folder that can be read, newest first.
fn earlier_builds(output: &Output, warnings: &mut Vec<String>) -> Result<(Vec<Hash>, Vec<Index>)> {
    let hashes = match output.builds() {
        Err(error) if error.kind() == ErrorKind::Malformed => {
            warnings.push(format!("{error}; the earlier builds are dropped"));
            Vec::new()
        }
        hashes => hashes?,
    };
    let with_index = |hash: Hash| {
        let note = |error: &Error| warnings.push(format!("{error}; its build is dropped"));
        Some((hash, output.index(hash).inspect_err(note).ok()?))
    };
    Ok(hashes.into_iter().filter_map(with_index).unzip())
}

/// Warns of each scene that hitchless.toml names and that the given paths have not led to.
fn warn_of_absent_scenes(plan: &mut Plan<'_>, project: &Project) {
    let is_name = |scene: &&String| project.scenes.iter().any(|(name, _)| name == *scene);
    let start = project.start_scene.iter().filter(|scene| !is_name(scene));
    for scene in start.chain(project.scenes.iter().map(|(_, path)| path)) {
        if !plan.holds(scene) {
            plan.warnings
                .insert(format!("{}: it names {scene}, which is not in this build", Project::FILE));
        }
    }
}

fn name(path: &str, role: Role) -> Name {
    Name { path: path.to_owned(), role, position: None }
}

/// The project's settings if it has any, its rules, and the warnings of both.
fn read_project(tree: &Tree) -> Result<(Option<Project>, Rules, Vec<String>)> {
    if tree.size(Project::FILE).is_none() {
        return Ok(Default::default());
    }
    let streamer = hitchless::builder().source(tree.source.clone()).workers(0).build();
    let handle = streamer.assets().load::<Project>(Project::FILE);
    let project = (*handle.wait()?).clone();
    let bytes = read(tree.source.clone(), Project::FILE)?;
    let rules = Rules::parse(&hitchless::decode_text(&bytes));
    let warnings = handle.warnings().iter().map(ToString::to_string).collect();
    Ok((Some(project), rules.map_err(|error| error.in_file(Project::FILE))?, warnings))
}

/// Takes in a path that was given to the cooker.
fn add_given(
    plan: &mut Plan<'_>,
    runner: &Runner<'_>,
    given: &str,
    project: Option<&Project>,
    out: &Path,
) {
    let found = AssetPath::new(given).ok().and_then(|path| runner.tree.find(&path));
    let is_project =
        found.as_ref().is_some_and(|path| ["", Project::FILE].contains(&path.as_str()));
    if let Some(project) = project.filter(|_| is_project) {
        for scene in project.start_scene.iter().chain(project.scenes.iter().map(|(name, _)| name)) {
            plan.visit(&name(scene, Role::LinkedScene), Some(Project::FILE));
        }
    }
    let Some(folder) = found.filter(|path| runner.tree.size(path.as_str()).is_none()) else {
        return plan.visit(&name(given, Role::Given), None);
    };
    let (files, errors) = runner.tree.walk(&folder, out);
    let files: Vec<String> = files.into_iter().collect();
    if files.is_empty() && errors.is_empty() {
        plan.fail(Error::new(ErrorKind::NotFound, "the folder has no file").in_file(given));
    }
    let errors = errors.into_iter().filter(|error| !runner.rules.of(error.path()).skip);
    errors.for_each(|error| plan.fail(error));
    files.iter().for_each(|file| plan.visit(&name(file, Role::InFolder), None));
    for patterns in runner.rules.unused(&files).filter(|_| folder.as_str().is_empty()) {
        plan.warnings
            .insert(format!("{}: the rule for {patterns:?} matches no file", Project::FILE));
    }
}

hitchless::__opaque_debug!(Cook);
