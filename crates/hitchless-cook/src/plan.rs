//! Follows all that the given paths name, and decides what is done with each file.
//!
//! Scenes, models and materials go first, wave after wave, since they name more. Only then is every use
//! of a picture known.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hitchless::scene::is_scene_file;
use hitchless::{AssetPath, Error, ErrorKind, Loader, ModelLoader, SoundLoader, TextureLoader};

use crate::jobs::runner::Runner;
use crate::jobs::{Job, Task, read};
use crate::outcome::{Input, Name, Outcome, Role, Use};

/// What is known of a file that the build holds.
#[derive(Default)]
struct File {
    uses: BTreeSet<Use>,
    is_picture: bool,
    has_unknown_use: bool,
    /// Whether something needs the file as it is.
    keeps_source: bool,
    /// Whether it is of no known kind, and only lies in a given folder.
    is_loose: bool,
    /// Once it has been looked at, as a model of an unknown extension.
    is_gltf: Option<bool>,
    /// The first file to name it, and where.
    asker: Option<(String, Option<(u32, u32)>)>,
}

pub(crate) struct Plan<'a> {
    runner: &'a Runner<'a>,
    /// The path of each scene that the project has a name for.
    scene_names: BTreeMap<String, String>,
    /// The bytes of the files of all jobs so far, for the progress.
    total_bytes: &'a AtomicU64,
    files: BTreeMap<String, File>,
    waiting: BTreeSet<Job>,
    started: BTreeSet<Job>,
    pub(crate) outcomes: BTreeMap<Job, Outcome>,
    /// For each file, the files that are loaded with it, as they are spelled on disk.
    pub(crate) needs: BTreeMap<String, Vec<(String, Role)>>,
    pub(crate) errors: Vec<Error>,
    pub(crate) warnings: BTreeSet<String>,
}

/// Whether a file of an unknown extension, such as `.vrm`, is a glTF by its content.
fn is_gltf(runner: &Runner<'_>, path: &AssetPath) -> bool {
    let has_version = |json: serde_json::Value| json["asset"]["version"].is_string();
    // Cooking it as a model says why it cannot be read.
    let Ok(bytes) = read(runner.tree.source.clone(), path.as_str()) else { return true };
    bytes.starts_with(b"glTF")
        || serde_json::from_str(&hitchless::decode_text(&bytes)).is_ok_and(has_version)
}

/// Whether it is a material, a picture or a sound.
fn is_of_another_kind(path: &AssetPath) -> bool {
    path.has_extension("material.json")
        || is_for(TextureLoader::new(), path)
        || is_for(SoundLoader::new(), path)
}

fn is_for(loader: impl Loader, path: &AssetPath) -> bool {
    loader.extensions().iter().any(|extension| path.has_extension(extension))
}

/// Adds to an error the file that names its file.
fn asked_by(error: Error, asker: Option<&(String, Option<(u32, u32)>)>) -> Error {
    match asker {
        Some((file, Some((line, column)))) => error.named_at(file, *line, *column),
        Some((file, None)) => error.seen_from(&file.as_str().into()),
        None => error,
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        runner: &'a Runner<'a>,
        scene_names: BTreeMap<String, String>,
        total_bytes: &'a AtomicU64,
    ) -> Self {
        Self {
            runner,
            scene_names,
            total_bytes,
            files: BTreeMap::new(),
            waiting: BTreeSet::new(),
            started: BTreeSet::new(),
            outcomes: BTreeMap::new(),
            needs: BTreeMap::new(),
            errors: Vec::new(),
            warnings: BTreeSet::new(),
        }
    }

    pub(crate) fn fail(&mut self, error: Error) {
        self.runner.has_failed.store(true, Relaxed);
        self.errors.push(error);
    }

    /// Takes in a file that `asker` names, or that was given.
    pub(crate) fn visit(&mut self, name: &Name, asker: Option<&str>) {
        let asker = asker.map(|file| (file.to_owned(), name.position));
        let Some(path) = self.resolve(name, asker.as_ref()) else { return };
        let is_scene = is_scene_file(path.as_str());
        let is_later = name.role == Role::LinkedScene || (name.role == Role::Mention && is_scene);
        if let Some((asker, _)) = asker.as_ref().filter(|_| !is_later) {
            self.needs
                .entry(asker.clone())
                .or_default()
                .push((path.to_string(), name.role.clone()));
        }
        let file = self.files.entry(path.to_string()).or_insert_with(|| {
            self.total_bytes.fetch_add(self.runner.tree.size(path.as_str()).unwrap_or(0), Relaxed);
            File { asker, ..File::default() }
        });
        let task = match &name.role {
            Role::Material => Task::Material,
            Role::Terrain(settings) => Task::Terrain(settings.clone()),
            Role::Picture(used) => {
                file.uses.insert(*used);
                return file.is_picture = true;
            }
            _ if is_for(ModelLoader::new(), &path) => Task::Model,
            Role::Model if is_scene || is_of_another_kind(&path) => Task::Model,
            Role::Model if *file.is_gltf.get_or_insert_with(|| is_gltf(self.runner, &path)) => {
                Task::Model
            }
            Role::Model => {
                let note = "it is taken for a model of the game's own format, and what it names is not followed";
                self.warnings.insert(format!("{path}: {note}"));
                return file.keeps_source = true;
            }
            Role::Prefab | Role::LinkedScene => Task::Scene,
            _ if is_scene => Task::Scene,
            _ if path.has_extension("material.json") => Task::Material,
            _ if path.has_extension("wgsl") => Task::Shader,
            _ if is_for(SoundLoader::new(), &path) => Task::Sound,
            role if is_for(TextureLoader::new(), &path) => {
                file.has_unknown_use |= matches!(role, Role::Preload | Role::Mention);
                return file.is_picture = true;
            }
            Role::InFolder => return file.is_loose = true,
            _ => return file.keeps_source = true,
        };
        file.keeps_source |= !matches!(task, Task::Model | Task::Scene);
        let job = Job { path: path.to_string(), task };
        if self.started.insert(job.clone()) {
            self.waiting.insert(job);
        }
    }

    /// The file that a name stands for. One that is missing is an error, unless it was only a guess.
    fn resolve(
        &mut self,
        name: &Name,
        asker: Option<&(String, Option<(u32, u32)>)>,
    ) -> Option<AssetPath> {
        let (tree, mut written) = (self.runner.tree, name.path.as_str());
        if name.role == Role::LinkedScene {
            // What has no extension is taken for a name that the game registers.
            let registered = self.scene_names.get(written).map(String::as_str);
            written = registered.or(written.contains('.').then_some(written))?;
        }
        let asked = AssetPath::new(written);
        let found = asked.as_ref().ok().and_then(|asked| tree.find(asked));
        let found = found.filter(|path| tree.size(path.as_str()).is_some());
        let is_optional = matches!(name.role, Role::Mention | Role::InFolder);
        match found {
            Some(path) if is_optional && self.runner.rules.of(path.as_str()).skip => None,
            Some(path) => {
                if asked.is_ok_and(|asked| asked != path) {
                    self.warnings.insert(format!(
                        "{written}: the letter case differs: the file is \"{path}\""
                    ));
                }
                Some(path)
            }
            None if name.role == Role::Mention => None,
            None if is_optional && self.runner.rules.of(written).skip => None,
            None if is_optional => {
                let cause = "no path can name it; a name must be valid Unicode, with no backslash";
                self.fail(Error::new(ErrorKind::BadPath, cause).in_file(written));
                None
            }
            None => {
                let vanished = || Error::new(ErrorKind::NotFound, "no such file").in_file(written);
                let error = read(tree.source.clone(), written).err().unwrap_or_else(vanished);
                self.fail(asked_by(error, asker));
                None
            }
        }
    }

    /// Runs every job.
    pub(crate) fn run(&mut self) {
        while !self.waiting.is_empty() {
            let wave = std::mem::take(&mut self.waiting);
            self.run_wave(wave.into_iter().collect());
        }
        self.find_prefab_cycles();
        let read_by_models: BTreeSet<&String> = self
            .outcomes
            .iter()
            .filter(|(job, _)| job.task == Task::Model)
            .flat_map(|(_, outcome)| &outcome.inputs)
            .filter_map(|(path, input)| matches!(input, Input::Read(_)).then_some(path))
            .collect();
        let mut jobs = Vec::new();
        for (path, file) in &self.files {
            let is_part_of_a_model = read_by_models.contains(path);
            let keeps_source = file.keeps_source
                || self.runner.rules.of(path).keep_source
                || (file.is_loose && !is_part_of_a_model && !self.has_forms(path));
            let task = if file.is_picture {
                Task::Picture {
                    uses: file.uses.clone(),
                    has_unknown_use: file.has_unknown_use,
                    keeps_source,
                }
            } else if keeps_source {
                Task::Copy
            } else {
                continue;
            };
            jobs.push(Job { path: path.clone(), task });
        }
        self.run_wave(jobs);
    }

    /// Whether the build holds the file, under any spelling.
    pub(crate) fn holds(&self, path: &str) -> bool {
        let found = AssetPath::new(path).ok().and_then(|path| self.runner.tree.find(&path));
        found.is_some_and(|path| self.files.contains_key(path.as_str()))
    }

    /// Whether a file has been cooked as a model or a scene.
    fn has_forms(&self, path: &str) -> bool {
        [Task::Model, Task::Scene]
            .into_iter()
            .any(|task| self.outcomes.contains_key(&Job { path: path.to_owned(), task }))
    }

    fn run_wave(&mut self, jobs: Vec<Job>) {
        for (job, outcome) in self.runner.run_all(jobs) {
            match outcome {
                Ok(outcome) => {
                    outcome.names.iter().for_each(|name| self.visit(name, Some(&job.path)));
                    self.warnings.extend(
                        outcome.warnings.iter().map(|(path, message)| format!("{path}: {message}")),
                    );
                    self.outcomes.insert(job, outcome);
                }
                Err(error) => self.fail(asked_by(error, self.files[&job.path].asker.as_ref())),
            }
        }
    }

    fn find_prefab_cycles(&mut self) {
        let prefabs = |path: &str| {
            let needs = self.needs.get(path).into_iter().flatten();
            needs.filter(|(_, role)| *role == Role::Prefab).map(|(prefab, _)| prefab.as_str())
        };
        // For each file that the search has met, whether it is still on its trail.
        let (mut met, mut errors) = (BTreeMap::<&str, bool>::new(), Vec::new());
        for start in self.needs.keys().map(String::as_str) {
            let mut trail = Vec::new();
            if !met.contains_key(start) {
                met.insert(start, true);
                trail.push((start, prefabs(start)));
            }
            while let Some((path, rest)) = trail.last_mut() {
                let path: &str = path;
                match rest.next().map(|prefab| (prefab, met.get(prefab).copied())) {
                    Some((prefab, None)) => {
                        met.insert(prefab, true);
                        trail.push((prefab, prefabs(prefab)));
                    }
                    Some((prefab, Some(true))) => {
                        let cause = format!(
                            "a prefab contains itself: it names {prefab}, which leads back here"
                        );
                        errors.push(Error::new(ErrorKind::Cycle, cause).in_file(path));
                    }
                    Some((_, Some(false))) => {}
                    None => {
                        met.insert(path, false);
                        trail.pop();
                    }
                }
            }
        }
        errors.into_iter().for_each(|error| self.fail(error));
    }
}
