//! Loads some files and all that they name as the game would, and gathers what is wrong.

use std::collections::btree_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use hitchless::__private::lock;
use hitchless::model::Material;
use hitchless::scene::{Mention, MentionKind, Project, Scene, SceneSettings, is_scene_file};
use hitchless::{
    AnyHandle, AssetPath, Assets, Error, Model, ModelSettings, Shader, Streamer, TextureSettings,
    Value, Warning, WarningKind,
};
use hitchless_player::Script;

use super::inventory::Inventory;
use super::loops::{self, Additions, Place};
use super::no_gpu::NoGpu;
use super::presence::{Presence, PresenceLoader};
use super::{Report, unknown_scene};
use crate::files::Files;
use crate::project::Settings;
use crate::root::{self, Root};
use crate::tap::{Reads, Tap, Tapped};

/// Enough to keep the workers busy with small files.
const LOADS_AT_ONCE: usize = 32;

/// With `wants_sizes`, pictures are loaded whole and every file of the folders is listed.
pub(super) fn run(files: &Files, wants_sizes: bool) -> (Report, Inventory) {
    let settings = Settings::read(&files.roots);
    let mut survey = Survey::new(files, &settings, wants_sizes);
    let is_server = |root: &Root| matches!(root, Root::Build(build, _) if build.paths().is_none());
    // A server's raw files cannot be listed, so its project stands for them.
    let is_listed =
        !(files.has_root() && settings.project().is_some() && files.roots.iter().all(is_server));
    let mut paths = Vec::new();
    for file in is_listed.then(|| files.expand(&survey.assets)).into_iter().flatten() {
        match file {
            Ok(path) => paths.push(path),
            Err(error) => survey.error(&error),
        }
    }
    let is_project =
        |path: &String| AssetPath::new(path).is_ok_and(|it| it.as_str() == Project::FILE);
    let is_named = paths.extract_if(.., |path| is_project(path)).count() > 0;
    let is_whole = is_named || (files.has_root() && !settings.is_absent());
    match &settings.outcome {
        Ok(project) if is_whole => survey.start_project(project),
        Err(error) if is_whole || !settings.is_absent() => survey.error(error),
        _ => {}
    }
    survey.sweep(&paths);
    if let Some(project) =
        settings.project().filter(|_| !is_whole && !survey.failed_alone.is_empty())
    {
        let mut whole = Survey::new(files, &settings, false);
        whole.start_project(project);
        whole.sweep(&[]);
        survey.adopt_verdicts_of(whole);
    }
    if wants_sizes && files.has_root() {
        survey.list_all(files);
    }
    survey.finish()
}

enum Job {
    Scene,
    /// A file that nothing has named.
    Alone,
    /// The file of the component with this name and value.
    OfComponent(String, Value),
}

struct Survey<'a> {
    settings: &'a Settings,
    /// The paths of the scenes that the project registers.
    registered: HashMap<&'a str, &'a str>,
    streamer: Streamer,
    assets: Assets,
    scene_settings: SceneSettings,
    reads: Reads,
    report: Report,
    inventory: Inventory,
    /// Each with its file, and the place that names it.
    queue: VecDeque<(Job, usize, Option<Place>)>,
    /// The files that count as checked in the report.
    counted: HashSet<usize>,
    /// The files whose mentions have been followed.
    followed: HashSet<usize>,
    additions: Additions,
    /// The path and the cause of each error so far.
    causes: HashSet<(String, String)>,
    /// The files that have failed as what their extension says, with nothing known to use them.
    failed_alone: Vec<(String, Error)>,
}

impl<'a> Survey<'a> {
    fn new(files: &Files, settings: &'a Settings, wants_sizes: bool) -> Self {
        let reads = Reads::default();
        let source = Tapped(root::source(&files.roots), Tap::Note(reads.clone()));
        let mut builder = root::builder(source).loader(PresenceLoader).uploader(NoGpu);
        if settings.is_for_player() {
            builder = hitchless_player::add_loaders(builder);
        }
        let streamer = builder.build();
        // Unless sizes are wanted, a scene's pictures are decoded but get hardly any mips.
        let textures = TextureSettings::default();
        let textures = if wants_sizes { textures } else { textures.with_max_size(64) };
        let scene_settings = SceneSettings::default()
            .with_keep_going(true)
            .with_components(Arc::new(settings.components()))
            .with_models(ModelSettings::default().with_textures(textures));
        let scenes = settings.project().into_iter().flat_map(|project| &project.scenes);
        let title = settings.project().and_then(|project| project.name.clone());
        Self {
            settings,
            registered: scenes.map(|(name, path)| (name.as_str(), path.as_str())).collect(),
            assets: streamer.assets().clone(),
            streamer,
            scene_settings,
            reads,
            report: Report::default(),
            inventory: Inventory::new(title.unwrap_or_default(), &files.roots),
            queue: VecDeque::new(),
            counted: HashSet::new(),
            followed: HashSet::new(),
            additions: Additions::new(),
            causes: HashSet::new(),
            failed_alone: Vec::new(),
        }
    }

    fn error(&mut self, error: &Error) {
        self.causes.insert((error.path().to_owned(), error.cause().to_owned()));
        self.report.errors.insert(error.into());
    }

    fn warn(&mut self, warning: &Warning) {
        let Report { errors, warnings, .. } = &mut self.report;
        if warning.kind == WarningKind::LetterCase { errors } else { warnings }
            .insert(warning.into());
    }

    fn start_project(&mut self, project: &Project) {
        // A scene that is not in the list gets a finding of its own, with its line.
        let unlisted: Vec<_> = project.unlisted_scene_warnings().collect();
        let warnings = self.settings.warnings.iter().filter(|it| !unlisted.contains(&it.message));
        warnings.for_each(|warning| self.warn(warning));
        if project.start_scene.is_none() && self.settings.is_for_player() {
            self.error(&hitchless_player::no_start_scene());
        }
        let own = self.inventory.file(Project::FILE);
        let names = project.scenes.iter().map(|(name, path)| (name, path));
        let first = project.start_scene.iter().chain(&project.loading_scene).map(|it| (it, it));
        for (scene, written) in names.chain(first) {
            let place = (Project::FILE.to_owned(), project.place_of(written));
            let scene = self.name_scene(scene, &place);
            self.inventory.files[own].links.extend(scene);
        }
    }

    /// Follows the name of a scene, and gives its file.
    fn name_scene(&mut self, name: &str, place: &Place) -> Option<usize> {
        let path = self.registered.get(name).copied().unwrap_or(name);
        if !self.registered.contains_key(name)
            && !name.contains('.')
            && self.inventory.size_of(name).is_none()
        {
            unknown_scene::note(&mut self.report, self.settings, name, place);
            return None;
        }
        let file = self.inventory.file(path);
        if let Entry::Vacant(new) = self.inventory.scenes.entry(file) {
            new.insert(name.to_owned());
            self.counted.insert(file);
            self.queue.push_back((Job::Scene, file, Some(place.clone())));
        }
        Some(file)
    }

    /// Checks all that is queued, and then `paths`. What may name other files goes first, so that a file is
    /// judged as its users load it, and by itself only if it has none.
    fn sweep(&mut self, paths: &[String]) {
        let assets = self.assets.clone();
        let round_of = |path: &String| match AssetPath::new(path) {
            Ok(path) if path.has_extension("scene.json") => 0,
            _ if is_scene_file(path) => 1,
            _ if assets.loads_as::<Model>(path) || assets.loads_as::<Material>(path) => 2,
            _ => 3,
        };
        let mut rounds: [Vec<usize>; 4] = Default::default();
        for path in paths {
            rounds[round_of(path)].push(self.inventory.file(path));
        }
        self.work();
        for (round, files) in rounds.into_iter().enumerate() {
            self.counted.extend(&files);
            for file in files {
                let known = &mut self.inventory.files[file];
                if !std::mem::replace(&mut known.is_checked, true) {
                    if round < 2 {
                        self.inventory.scenes.insert(file, known.path.clone());
                    }
                    self.queue.push_back((
                        if round < 2 { Job::Scene } else { Job::Alone },
                        file,
                        None,
                    ));
                }
            }
            self.work();
        }
    }

    fn work(&mut self) {
        let mut loads = VecDeque::new();
        loop {
            while loads.len() < LOADS_AT_ONCE
                && let Some((job, file, place)) = self.queue.pop_front()
            {
                loads.push_back((
                    self.start(&job, &self.inventory.files[file].path),
                    job,
                    file,
                    place,
                ));
            }
            let Some((handle, job, file, place)) = loads.pop_front() else { break };
            self.judge(&handle, &job, place);
            if let Some(scene) = handle.typed::<Scene>().and_then(|scene| scene.get()) {
                self.follow_scene(file, &scene);
            }
            for asset in self.inventory.add(handle) {
                self.judge_shader_of(&asset);
                if let Some(script) = asset.typed::<Script>().and_then(|script| script.get())
                    && { self.followed.insert(self.inventory.file(asset.path())) }
                {
                    script
                        .mentions
                        .iter()
                        .for_each(|(path, mention)| _ = self.follow(path, mention));
                }
            }
            self.streamer.pump();
        }
        for (asset, path) in std::mem::take(&mut *lock(&self.reads)) {
            let (user, used) = (self.inventory.file_of(&asset), self.inventory.file(&path));
            self.inventory.add_part(user, used);
        }
    }

    fn start(&self, job: &Job, path: &str) -> AnyHandle {
        let assets = &self.assets;
        match job {
            Job::Scene => {
                assets.request::<Scene>(path).settings(self.scene_settings.clone()).load().into()
            }
            Job::Alone => assets.load_any(path),
            Job::OfComponent(name, value) => {
                let as_played = self
                    .settings
                    .is_for_player()
                    .then(|| hitchless_player::load_file_of(name, value, assets));
                let is_that = |handle: &AnyHandle| handle.path() == path;
                as_played.flatten().filter(is_that).unwrap_or_else(|| match assets.can_load(path) {
                    true => assets.load_any(path),
                    false => assets.load::<Presence>(path).into(),
                })
            }
        }
    }

    /// Waits for an asset, and notes all that is wrong with it. `place` is where it is named.
    fn judge(&mut self, handle: &AnyHandle, job: &Job, place: Option<Place>) {
        match (handle.wait(), place) {
            (Ok(()), _) => {}
            (Err(error), None) if matches!(job, Job::Alone) => {
                self.failed_alone.push((handle.path().to_owned(), error));
            }
            (Err(error), None) => self.error(&error),
            (Err(error), _)
                if self.causes.contains(&(error.path().into(), error.cause().into())) => {}
            (Err(error), Some(_)) if error.position().is_some() => self.error(&error),
            (Err(error), Some((file, None))) => self.error(&error.seen_from(&file.into())),
            (Err(error), Some((file, Some((line, column))))) => {
                self.error(&error.named_at(&file, line, column))
            }
        }
        let scene = handle.typed::<Scene>().and_then(|scene| scene.get());
        for problem in handle.problems() {
            self.error(&scene.iter().fold(problem, |error, scene| scene.locate(error)));
        }
        scene.iter().flat_map(|scene| scene.faults()).for_each(|fault| self.error(fault));
        handle.warnings().iter().for_each(|warning| self.warn(warning));
    }

    /// Holds the shader of a material against what the player draws with.
    fn judge_shader_of(&mut self, material: &AnyHandle) {
        if material.typed::<Material>().is_none() || !self.settings.is_for_player() {
            return;
        }
        for file in material.dependencies().iter().filter_map(AnyHandle::typed::<Shader>) {
            let lacks =
                |stage: &&str| file.get().is_some_and(|shader| !shader.source.contains(stage));
            for stage in ["@vertex", "@fragment"].into_iter().filter(lacks) {
                let cause =
                    format!("the player draws with a {stage} function, which this shader lacks");
                self.error(
                    &Error::malformed(cause)
                        .in_file(file.path())
                        .seen_from(&material.path().into()),
                );
            }
        }
    }

    fn follow_scene(&mut self, index: usize, scene: &Scene) {
        let mut files = HashSet::new();
        for (path, mention, is_built) in scene.mentions() {
            let file = self.inventory.file(path);
            files.insert(file);
            // Which scenes a prefab adds counts for each scene that has the prefab.
            let adds = is_built && matches!(mention.kind, MentionKind::AddedScene);
            if (adds || !self.followed.contains(&file))
                && let Some(target) = self.follow(path, mention).filter(|_| adds)
            {
                self.additions
                    .entry(index)
                    .or_default()
                    .push((target, (path.into(), mention.position)));
            }
        }
        self.followed.extend(files);
    }

    /// Gives the file that a mention in `path` leads to.
    fn follow(&mut self, path: &str, mention: &Mention) -> Option<usize> {
        let (user, place) = (self.inventory.file(path), (path.to_owned(), mention.position));
        let target = match &mention.kind {
            MentionKind::Scene | MentionKind::AddedScene => {
                self.name_scene(&mention.target, &place)?
            }
            MentionKind::Text => {
                self.inventory.size_of(&mention.target)?;
                self.inventory.file(&mention.target)
            }
            MentionKind::File(name, value) => {
                let target = self.inventory.file(&mention.target);
                self.inventory.add_part(user, target);
                self.queue.push_back((
                    Job::OfComponent(name.clone(), value.clone()),
                    target,
                    Some(place),
                ));
                return Some(target);
            }
        };
        self.inventory.files[user].links.insert(target);
        Some(target)
    }

    /// For a file that has failed by itself, the verdict of its users in the `whole` project counts.
    fn adopt_verdicts_of(&mut self, mut whole: Self) {
        self.failed_alone.retain(|(path, _)| {
            let index = whole.inventory.file(path);
            let file = &whole.inventory.files[index];
            let is_fine = file.is_checked && !file.has_failed;
            let own = self.inventory.file(path);
            self.inventory.files[own].has_failed = !is_fine;
            !is_fine
        });
    }

    /// Adds the files that no loader knows, and says where the game starts.
    fn list_all(&mut self, files: &Files) {
        for path in files.list(&self.assets, &|_| true).into_iter().flatten() {
            self.inventory.file(&path);
        }
        let has_scenes =
            self.settings.project().is_some_and(|project| project.start_scene.is_some());
        let is_entry = |path: &str| {
            path == Project::FILE
                || (!has_scenes && is_scene_file(path) && !path.ends_with("prefab.json"))
        };
        let all = self.inventory.files.iter().enumerate();
        let entries: Vec<_> =
            all.filter(|(_, file)| is_entry(&file.path)).map(|(index, _)| index).collect();
        // With no scene at all, nothing can be said about what the game uses.
        self.inventory.entries = (!self.inventory.scenes.is_empty()).then_some(entries);
    }

    fn finish(mut self) -> (Report, Inventory) {
        let alone = std::mem::take(&mut self.failed_alone).into_iter().map(|(_, error)| error);
        for error in alone.chain(loops::find(&self.additions, &self.inventory)) {
            self.error(&error);
        }
        (self.report.ok, self.report.files) = (self.report.errors.is_empty(), self.counted.len());
        (self.report, self.inventory)
    }
}
