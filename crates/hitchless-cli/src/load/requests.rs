//! What a run asks the library for: a batch of assets, and scenes that are built in hecs.

use hitchless::scene::hecs_0_11::HecsHost;
use hitchless::scene::{LoadOptions, SceneLoad, Scenes, Stage, is_scene_file};
use hitchless::{AnyHandle, Assets, Batch, Error, Streamer, Want};

use super::report::{Finding, Report};

pub(super) struct Requests<'a> {
    scene_paths: Vec<&'a String>,
    asset_paths: Vec<&'a String>,
    scenes: Scenes,
    host: HecsHost,
    /// From the first frame until the unload.
    made: Option<(Batch, Vec<SceneLoad>)>,
}

impl<'a> Requests<'a> {
    pub(super) fn new(assets: &Assets, paths: &'a [String]) -> Self {
        let (scene_paths, asset_paths) = paths.iter().partition(|path| is_scene_file(path));
        Self {
            scene_paths,
            asset_paths,
            scenes: Scenes::new(assets),
            host: HecsHost::new(assets),
            made: None,
        }
    }

    /// One frame of the load. Returns the progress, which is 1 only when all has ended, and the
    /// number of files that have.
    pub(super) fn load(&mut self, streamer: &mut Streamer) -> (f64, usize) {
        let (batch, loads) = self.made.get_or_insert_with(|| {
            let options = LoadOptions::default().with_start_loaders(false);
            let add = |path: &&String| {
                self.scenes.load_additive_async_with(path.as_str(), options.clone())
            };
            let loads = self.scene_paths.iter().map(add);
            (streamer.assets().preload(&self.asset_paths), loads.collect())
        });
        self.scenes.pump(streamer, &mut self.host);
        let of_scenes: f64 =
            loads.iter().map(|load| if load.is_done() { 1.0 } else { load.progress() }).sum();
        let files = (batch.total() + loads.len()) as f64;
        let progress = if files > 0.0 {
            (batch.progress() * batch.total() as f64 + of_scenes) / files
        } else {
            1.0
        };
        (
            progress,
            batch.loaded() + batch.failed() + loads.iter().filter(|load| load.is_done()).count(),
        )
    }

    /// Wants all that the scenes name whole, also what no entity draws. That holds while the result is kept.
    pub(super) fn want_all(&self) -> Vec<AnyHandle> {
        let scenes = self.scenes.groups().filter_map(|group| self.scenes.scene_of(group));
        let named: Vec<_> = scenes.flat_map(|scene| scene.dependencies()).collect();
        named.iter().for_each(|asset| asset.set_want(Want::WHOLE));
        named
    }

    /// Whether all is whole, or has the most detail that fits the GPU budget.
    pub(super) fn is_sharp(&self) -> bool {
        self.scenes.is_sharp()
    }

    pub(super) fn report(&self, mut errors: Vec<Error>, report: &mut Report) {
        let Some((batch, loads)) = &self.made else { return };
        errors
            .extend(batch.failures().into_iter().chain(loads.iter().filter_map(SceneLoad::error)));
        let problems =
            batch.problems().into_iter().chain(loads.iter().flat_map(SceneLoad::problems));
        let warnings =
            batch.warnings().into_iter().chain(loads.iter().flat_map(SceneLoad::warnings));
        report.errors = errors.iter().map(Finding::from).collect();
        report.problems = problems.map(|problem| Finding::from(&problem)).collect();
        report.warnings = warnings.map(|warning| Finding::from(&warning)).collect();
        report.ok = report.errors.is_empty() && report.problems.is_empty();
        report.loaded =
            batch.loaded() + loads.iter().filter(|load| load.stage() == Stage::Done).count();
        report.entities = self.host.entity_count();
    }

    /// One frame of the unload. True when all is freed.
    pub(super) fn unload(&mut self, streamer: &mut Streamer) -> bool {
        for load in self.made.take().into_iter().flat_map(|(_, loads)| loads) {
            self.scenes.unload(load.group());
        }
        let taken_down = self.scenes.is_idle();
        streamer.assets().clear_cache();
        self.scenes.pump(streamer, &mut self.host);
        taken_down && streamer.is_idle()
    }
}
