//! A scene on its way in, as the game sees it.

use std::pin::Pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use arc_swap::ArcSwapOption;
use hitchless_core::{Assets, Error, Findings, Handle, Result, Warning};

use super::waiters::Waiters;
use crate::file::places::Places;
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

/// A scene on its way in. It changes only in a pump, and keeps its final state for as long as it is
/// held. Cheap to clone and usable on any thread; dropping it does not cancel it. Awaiting it gives
/// its group.
///
/// ```
/// # let mut streamer = hitchless_scene::add_loaders(hitchless_core::Streamer::builder()).build();
/// # let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// # let mut host = hitchless_scene::testkit::RecordingHost::new(&Default::default());
/// let load = scenes.load_async("missing.scene.json");
/// while !load.is_done() {
///     scenes.pump(&mut streamer, &mut host);
///     println!("{:.0}%", 100.0 * load.progress());
/// }
/// assert_eq!(load.error().unwrap().path(), "missing.scene.json");
/// ```
#[derive(Clone)]
pub struct SceneLoad(Arc<Status>);

/// The engine thread writes all but `allow_activation` and `cancel`, and never waits for a reader.
struct Status {
    group: Group,
    name: Arc<str>,
    /// An index into [`STAGES_UNDER_WAY`]. Once there is an `ending`, that has the stage.
    stage: AtomicU8,
    /// The bits of an `f64`, which only rises.
    progress: AtomicU64,
    /// The most that a reader has been told, so that the count never falls.
    assets_loaded: AtomicUsize,
    allow_activation: AtomicBool,
    cancel: AtomicBool,
    /// Emptied right after `ending` is set, so that holding a load holds no asset.
    scene: ArcSwapOption<Handle<Scene>>,
    ending: OnceLock<Ending>,
    waiters: Waiters,
}

// Each field changes in one atomic step, so a panic leaves none half written.
impl std::panic::RefUnwindSafe for Status {}

const STAGES_UNDER_WAY: [Stage; 3] = [Stage::Reading, Stage::Loading, Stage::Ready];

struct Ending {
    stage: Stage,
    error: Option<Error>,
    /// `None` if the scene was never asked for.
    report: Option<Report>,
    assets: Assets,
}

impl Drop for Ending {
    fn drop(&mut self) {
        // A report can be as large as its scene.
        if let Some(report) = self.report.take() {
            self.assets.discard(report);
        }
    }
}

/// What is known of a scene's assets. It is taken in constant time, and holds none of them.
#[derive(Clone)]
struct Report {
    named: usize,
    ended: usize,
    findings: Findings,
    places: Option<Arc<Places>>,
}

impl Report {
    fn of(handle: &Handle<Scene>) -> Self {
        let scene = handle.partial();
        Self {
            named: scene.as_ref().map_or(0, |scene| scene.named().len()),
            ended: scene.as_ref().map_or(0, |scene| scene.count_ended(handle)),
            findings: handle.findings(),
            places: scene.map(|scene| scene.outline.places.clone()),
        }
    }

    fn problems(&self) -> Vec<Error> {
        let problems = self.findings.problems();
        match &self.places {
            Some(places) => problems.into_iter().map(|problem| places.locate(problem)).collect(),
            None => problems,
        }
    }
}

impl SceneLoad {
    pub(super) fn new(group: Group, name: Arc<str>, allow_activation: bool) -> Self {
        Self(Arc::new(Status {
            group,
            name,
            stage: AtomicU8::new(0),
            progress: AtomicU64::new(0.0_f64.to_bits()),
            assets_loaded: AtomicUsize::new(0),
            allow_activation: AtomicBool::new(allow_activation),
            cancel: AtomicBool::new(false),
            scene: ArcSwapOption::empty(),
            ending: OnceLock::new(),
            waiters: Waiters::default(),
        }))
    }

    pub(super) fn name(&self) -> &Arc<str> {
        &self.0.name
    }

    /// Takes the counts, problems and warnings from `scene` from now on.
    pub(super) fn follow(&self, scene: &Handle<Scene>) {
        self.0.scene.store(Some(Arc::new(scene.clone())));
    }

    pub(super) fn set_stage(&self, stage: Stage) {
        let index = STAGES_UNDER_WAY.iter().position(|under_way| *under_way == stage);
        debug_assert!(index.is_some(), "only `end` makes a load {stage:?}");
        self.0.stage.store(index.unwrap_or(0) as u8, SeqCst);
    }

    /// Returns whether `progress` is more than there was.
    pub(super) fn raise_progress(&self, progress: f64) -> bool {
        let rises = progress > self.progress();
        if rises {
            self.0.progress.store(progress.to_bits(), SeqCst);
        }
        rises
    }

    pub(super) fn is_asked_to_cancel(&self) -> bool {
        self.0.cancel.load(SeqCst)
    }

    /// Ends the load, in constant time.
    pub(super) fn end(&self, stage: Stage, error: Option<Error>, assets: &Assets) {
        let report = self.0.scene.load().as_deref().map(Report::of);
        let was_first = self.0.ending.set(Ending { stage, error, report, assets: assets.clone() });
        debug_assert!(was_first.is_ok(), "a load ends once");
        self.0.scene.store(None);
        self.0.waiters.wake_all();
    }

    fn report(&self) -> Option<Report> {
        // Read before `ending`, so that one of the two is always there.
        let scene = self.0.scene.load_full();
        match self.0.ending.get() {
            Some(ending) => ending.report.clone(),
            None => scene.as_deref().map(Report::of),
        }
    }

    /// The scene's registered name, or its path.
    pub fn scene(&self) -> &str {
        &self.0.name
    }

    /// The group that its entities are, or will be, in.
    pub fn group(&self) -> Group {
        self.0.group
    }

    /// How far it has come.
    pub fn stage(&self) -> Stage {
        match self.0.ending.get() {
            Some(ending) => ending.stage,
            None => STAGES_UNDER_WAY[usize::from(self.0.stage.load(SeqCst))],
        }
    }

    /// From 0 to 1; see [`Stage`]. It never falls, and stays where it was after a failure.
    pub fn progress(&self) -> f64 {
        match self.stage() {
            Stage::Done => 1.0,
            _ => f64::from_bits(self.0.progress.load(SeqCst)),
        }
    }

    /// Whether it has ended, in whatever way.
    pub fn is_done(&self) -> bool {
        self.0.ending.get().is_some()
    }

    /// Whether it goes on from Ready by itself.
    pub fn allow_activation(&self) -> bool {
        self.0.allow_activation.load(SeqCst)
    }

    /// With this off it waits at Ready. Set it before the next pump, or in the load's options.
    pub fn set_allow_activation(&self, allow: bool) {
        self.0.allow_activation.store(allow, SeqCst);
    }

    /// Lets it be revealed, in the next pump or as soon as it is built.
    pub fn activate(&self) {
        self.set_allow_activation(true);
    }

    /// Has the next pump end it, and take down what it has built. After its end this does nothing.
    pub fn cancel(&self) {
        self.0.cancel.store(true, SeqCst);
    }

    /// How many assets and prefabs it names, each once. 0 while it is being read.
    pub fn asset_count(&self) -> usize {
        self.report().map_or(0, |report| report.named)
    }

    /// How many of those have loaded, or have failed and are done without. It takes constant time:
    /// of more than 64 prefabs and textures of material files, the share that has loaded is estimated.
    pub fn assets_loaded(&self) -> usize {
        let Some(Report { named, ended, .. }) = self.report() else { return 0 };
        self.0.assets_loaded.fetch_max(ended, SeqCst).clamp(ended, named)
    }

    /// Why it failed, or that it was cancelled.
    pub fn error(&self) -> Option<Error> {
        self.0.ending.get()?.error.clone()
    }

    /// The assets that have failed and are done without. This may look at every asset of the scene.
    pub fn problems(&self) -> Vec<Error> {
        self.report().map_or_else(Vec::new, |report| report.problems())
    }

    /// The warnings about its files and assets. This may look at every asset of the scene.
    pub fn warnings(&self) -> Vec<Warning> {
        self.report().map_or_else(Vec::new, |report| report.findings.warnings())
    }
}

impl Future for SceneLoad {
    type Output = Result<Group>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Group>> {
        if !self.is_done() {
            self.0.waiters.add(cx.waker());
            return Poll::Pending;
        }
        Poll::Ready(self.error().map_or(Ok(self.group()), Err))
    }
}

impl std::fmt::Debug for SceneLoad {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SceneLoad({:?}, {:?}, {})", self.scene(), self.stage(), self.progress())
    }
}
