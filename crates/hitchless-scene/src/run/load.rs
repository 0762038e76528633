//! A scene on its way in, as the game sees it.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use hitchless_core::{Error, Handle, Priority, Result, Warning};
use hitchless_formats::model::Transform;

use crate::file::scene::Scene;
use crate::group::Group;

/// How far a scene load has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Its files are being read. Progress is from 0 to 0.1.
    #[default]
    Reading,
    /// Its assets are loading and its entities being built. Progress is from 0.1 to 0.9.
    Loading,
    /// It is built and waits to be activated. Progress is exactly 0.9.
    Ready,
    /// It is revealed. Progress is exactly 1.
    Done,
    /// It has failed; the load says why.
    Failed,
    /// It was cancelled, or a later scene change has won.
    Cancelled,
}

/// How a scene is loaded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Whether it is revealed as soon as it is built, without waiting at Ready. Default: yes.
    pub allow_activation: bool,
    /// Whether a missing asset fails the load, rather than being a problem. Default: no.
    pub strict: bool,
    /// For a scene change: whether the old scene is taken down before any asset is loaded, and the
    /// cache then cleared of what the new one does not use. Default: no.
    pub unload_first: bool,
    /// Whether entities are revealed at once, and assets appear as they arrive. Default: no.
    pub show_at_once: bool,
    /// For an additive load: whether it sets the sky, fog and ambient light. Default: no.
    pub apply_environment: bool,
    /// For an additive load: whether it outlives scene changes. Default: no.
    pub persistent: bool,
    /// Whether its `SceneLoader`s heed `load_on_start`. An editor or a preview wants none to begin
    /// by itself. Default: yes.
    pub start_loaders: bool,
    /// Where the whole scene is placed.
    pub transform: Transform,
    /// Of its assets, and among the scenes that are being built.
    pub priority: Priority,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self {
            allow_activation: true,
            strict: false,
            unload_first: false,
            show_at_once: false,
            apply_environment: false,
            persistent: false,
            start_loaders: true,
            transform: Transform::default(),
            priority: Priority::NORMAL,
        }
    }
}

macro_rules! setters {
    ($($setter:ident $field:ident: $type:ty,)*) => {
        impl LoadOptions {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](Self#structfield.", stringify!($field), ").")]
            #[must_use]
            pub fn $setter(self, $field: $type) -> Self {
                Self { $field, ..self }
            }
        )*}
    };
}

setters! {
    with_allow_activation allow_activation: bool,
    with_strict strict: bool,
    with_unload_first unload_first: bool,
    with_show_at_once show_at_once: bool,
    with_apply_environment apply_environment: bool,
    with_persistent persistent: bool,
    with_start_loaders start_loaders: bool,
    with_transform transform: Transform,
    with_priority priority: Priority,
}

/// A scene on its way in. It changes only in a pump, and keeps its final state for as long as it is
/// held. Cheap to clone and usable on any thread; dropping it does not cancel it. Awaiting it gives
/// its group.
#[derive(Clone)]
pub struct SceneLoad {
    pub(super) group: Group,
    pub(super) name: Arc<str>,
    pub(super) status: Arc<Mutex<Status>>,
}

#[derive(Default)]
pub(super) struct Status {
    pub(super) stage: Stage,
    pub(super) progress: f64,
    pub(super) allow_activation: bool,
    pub(super) cancel: bool,
    /// Only until the load has ended, so that holding a load holds no asset.
    pub(super) scene: Option<Handle<Scene>>,
    /// What was last learned from `scene`.
    counts: (usize, usize),
    problems: Vec<Error>,
    warnings: Vec<Warning>,
    error: Option<Error>,
    wakers: Vec<Waker>,
}

impl Status {
    fn count(&mut self) -> (usize, usize) {
        if let Some(handle) = &self.scene
            && let Some(scene) = handle.partial()
        {
            let named = scene.named();
            let ended = if handle.is_done() {
                named.len()
            } else {
                named.iter().filter(|d| d.state().is_done()).count()
            };
            self.counts = (named.len(), ended);
        }
        self.counts
    }

    fn gather(&mut self) {
        let Some(handle) = &self.scene else { return };
        let scene = handle.partial();
        let locate = |error| scene.iter().fold(error, |error, scene| scene.locate(error));
        (self.problems, self.warnings) =
            (handle.problems().into_iter().map(locate).collect(), handle.warnings());
    }
}

impl SceneLoad {
    pub(super) fn status(&self) -> MutexGuard<'_, Status> {
        hitchless_core::__private::lock(&self.status)
    }

    pub(super) fn end(&self, stage: Stage, error: Option<Error>) {
        let mut status = self.status();
        status.count();
        status.gather();
        if stage == Stage::Done {
            status.progress = 1.0;
        }
        (status.stage, status.error, status.scene) = (stage, error, None);
        let wakers = std::mem::take(&mut status.wakers);
        drop(status);
        wakers.into_iter().for_each(Waker::wake);
    }

    /// The scene's registered name, or its path.
    pub fn scene(&self) -> &str {
        &self.name
    }

    /// The group that its entities are, or will be, in.
    pub fn group(&self) -> Group {
        self.group
    }

    /// How far it has come.
    pub fn stage(&self) -> Stage {
        self.status().stage
    }

    /// From 0 to 1; see [`Stage`]. It never falls, and stays where it was after a failure.
    pub fn progress(&self) -> f64 {
        self.status().progress
    }

    /// Whether it has ended, in whatever way.
    pub fn is_done(&self) -> bool {
        matches!(self.stage(), Stage::Done | Stage::Failed | Stage::Cancelled)
    }

    /// Whether it goes on from Ready by itself.
    pub fn allow_activation(&self) -> bool {
        self.status().allow_activation
    }

    /// With this off it waits at Ready. Set it before the next pump, or in the load's options.
    pub fn set_allow_activation(&self, allow: bool) {
        self.status().allow_activation = allow;
    }

    /// Lets it be revealed, in the next pump or as soon as it is built.
    pub fn activate(&self) {
        self.set_allow_activation(true);
    }

    /// Has the next pump end it, and take down what it has built. After its end this does nothing.
    pub fn cancel(&self) {
        self.status().cancel = true;
    }

    /// How many assets and prefabs it names, each once. 0 while it is being read.
    pub fn asset_count(&self) -> usize {
        self.status().count().0
    }

    /// How many of those have loaded, or have failed and are done without.
    pub fn assets_loaded(&self) -> usize {
        self.status().count().1
    }

    /// Why it failed, or that it was cancelled.
    pub fn error(&self) -> Option<Error> {
        self.status().error.clone()
    }

    /// The assets that have failed and are done without.
    pub fn problems(&self) -> Vec<Error> {
        let mut status = self.status();
        status.gather();
        status.problems.clone()
    }

    /// The warnings about its files and assets.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut status = self.status();
        status.gather();
        status.warnings.clone()
    }
}

impl Future for SceneLoad {
    type Output = Result<Group>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Group>> {
        let mut status = self.status();
        if let Some(error) = &status.error {
            return Poll::Ready(Err(error.clone()));
        }
        if status.stage == Stage::Done {
            return Poll::Ready(Ok(self.group));
        }
        if !status.wakers.iter().any(|waker| waker.will_wake(cx.waker())) {
            status.wakers.push(cx.waker().clone());
        }
        Poll::Pending
    }
}

impl std::fmt::Debug for SceneLoad {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SceneLoad({:?}, {:?}, {})", self.name, self.stage(), self.progress())
    }
}
