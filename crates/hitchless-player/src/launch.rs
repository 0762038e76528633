//! Starts the game from `hitchless.toml`, follows edits to that file, and tries again after a failed start.

use std::sync::Arc;

use hitchless::scene::{Project, Scenes};
use hitchless::{Assets, Budget, Error, Handle, Warning};

use crate::components::components;

pub(crate) struct Launch {
    /// In place of the project's start scene.
    scene: Option<String>,
    file: Option<Handle<Project>>,
    /// The version of it that is in force.
    applied: Option<Arc<Project>>,
    /// [`Assets::saves`] at the last try; `None` before the first.
    tried_at: Option<usize>,
}

/// What came of a start, or of applying an edit.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) errors: Vec<Error>,
    pub(crate) warnings: Vec<Warning>,
}

impl Launch {
    pub(crate) fn new(assets: &Assets, scene: Option<String>, has_project: bool) -> Self {
        let file = has_project.then(|| assets.load(Project::FILE));
        Self { scene, file, applied: None, tried_at: None }
    }

    pub(crate) fn name(&self) -> Option<String> {
        self.applied.as_ref()?.name.clone()
    }

    pub(crate) fn budget(&self) -> Budget {
        self.applied.as_ref().and_then(|project| project.budget).unwrap_or_default()
    }

    /// Whether it has tried to start, and there is no scene and none coming.
    pub(crate) fn has_failed(&self, scenes: &Scenes) -> bool {
        self.tried_at.is_some() && scenes.current_scene().is_none() && !scenes.is_loading()
    }

    /// `None` if there was nothing to do. `configure` runs after the project's settings are applied.
    pub(crate) fn advance(
        &mut self,
        assets: &Assets,
        scenes: &mut Scenes,
        configure: impl FnOnce(),
    ) -> Option<Outcome> {
        if self.file.as_ref().is_some_and(|file| !file.is_done()) {
            return None;
        }
        let project = self.file.as_ref().and_then(Handle::get);
        let is_edited = project.as_ref().map(Arc::as_ptr) != self.applied.as_ref().map(Arc::as_ptr);
        let is_stranded = self.tried_at.is_none() || self.has_failed(scenes);
        let saves = assets.saves();
        if !(is_edited || (is_stranded && self.tried_at != Some(saves))) {
            return None;
        }
        let before = std::mem::replace(&mut self.applied, project.clone()).unwrap_or_default();
        let mut now = Project::clone(&project.clone().unwrap_or_default());
        let running = scenes.current_scene().map(|(_, name)| name.to_owned());
        // Someone who has gone on from the start scene stays where they are.
        let has_new_start = self.scene.is_none() && now.start_scene != before.start_scene;
        let next =
            match running.filter(|it| !has_new_start || before.start_scene.as_ref() != Some(it)) {
                Some(running) => Some(running).filter(|name| must_restart(name, &before, &now)),
                None => self.scene.clone().or(now.start_scene.clone()),
            };
        before.withdraw(assets, scenes);
        now.components = components().with(&now.components);
        now.apply(assets, scenes);
        configure();
        self.tried_at = Some(saves);

        let mut outcome = Outcome::default();
        if let Some(file) = &self.file {
            outcome =
                Outcome { errors: file.error().into_iter().collect(), warnings: file.warnings() };
        }
        match next {
            Some(scene) => drop(scenes.load_async(scene.as_str())),
            None if is_stranded && project.is_some() => outcome.errors.push(no_start_scene()),
            None => {}
        }
        Some(outcome)
    }
}

/// The error of a project that has nothing to start with.
pub fn no_start_scene() -> Error {
    Error::malformed("it names no scene; list one under [scenes]").in_file(Project::FILE)
}

fn must_restart(running: &str, before: &Project, now: &Project) -> bool {
    let [old_path, path] =
        [before, now].map(|it| it.scenes.iter().find(|(name, _)| name == running).map(|it| &it.1));
    let is_gone = old_path.is_some() && path.is_none();
    !is_gone && (path != old_path || now.components != before.components)
}
