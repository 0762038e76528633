//! A game under the test kit, and small files for it.

use std::cell::Cell;
use std::time::Duration;

use hitchless_core::testkit::{Sim, work_done};
use hitchless_core::{Budget, Span, Streamer, Tracer};
use hitchless_formats::{GltfLoader, TextureLoader};
use hitchless_scene::testkit::RecordingHost;
use hitchless_scene::{SceneEvent, SceneLoad, SceneRef, Scenes};
use serde_json::{Value as Json, json};

pub(crate) const FRAME: Duration = Duration::from_millis(16);

/// The most units of work, as the test kit counts them, that one step may do.
pub(crate) const MOST_WORK: u64 = 2000;

thread_local! {
    /// The work done when the last step ended, and the most from the end of one step to that of the next.
    static WORK_AT_LAST_STEP: Cell<u64> = const { Cell::new(0) };
    static LONGEST_STRETCH: Cell<u64> = const { Cell::new(0) };
}

/// Unlike `Sim::heaviest_step`, this also sees what `Scenes::pump` does before and after its steps.
struct Stretches;

impl Stretches {
    fn begin_frame() {
        WORK_AT_LAST_STEP.set(work_done());
        LONGEST_STRETCH.set(0);
    }

    /// Returns the longest of the frame so far.
    fn end_one() -> u64 {
        let work = work_done() - WORK_AT_LAST_STEP.replace(work_done());
        LONGEST_STRETCH.set(LONGEST_STRETCH.get().max(work));
        LONGEST_STRETCH.get()
    }
}

impl Tracer for Stretches {
    fn record(&self, _: &Span<'_>) {
        Self::end_one();
    }
}

pub(crate) struct Game {
    pub(crate) scenes: Scenes,
    pub(crate) host: RecordingHost,
    pub(crate) sim: Sim,
    /// Of all frames.
    pub(crate) events: Vec<SceneEvent>,
}

impl Game {
    pub(crate) fn new() -> Self {
        Self::with(1, 2)
    }

    pub(crate) fn with(seed: u64, workers: usize) -> Self {
        let builder = Streamer::builder()
            .tracer(Stretches)
            .loader(TextureLoader::new())
            .loader(GltfLoader::new())
            .loader_fn(&["txt"], |bytes| Ok(bytes.to_vec()));
        let sim = Sim::new(seed, hitchless_scene::add_loaders(builder).workers(workers));
        let (scenes, host) = (Scenes::new(sim.assets()), RecordingHost::new(&sim.clock));
        Self { scenes, host, sim, events: Vec::new() }
    }

    /// Whether an event has told of the error that `load` has ended with.
    pub(crate) fn heard_of_failure(&self, load: &SceneLoad) -> bool {
        self.events.iter().any(|event| {
            matches!(event, SceneEvent::Failed { group, error, .. }
                if *group == load.group() && Some(error) == load.error().as_ref())
        })
    }

    pub(crate) fn file(&self, path: &str, json: Json) {
        self.sim.source.insert(path, json.to_string());
    }

    /// `NAME.scene.json`, with one entity of that name that draws `NAME.gltf`, and `more` others.
    pub(crate) fn level(&self, name: &str, more: usize) {
        self.model(name);
        let mut entities = vec![json!({}); more + 1];
        entities[0] = json!({"name": name, "model": format!("{name}.gltf")});
        self.file(&format!("{name}.scene.json"), json!({"entities": entities}));
    }

    /// `NAME.gltf`, with two nodes and the picture `NAME.png`.
    pub(crate) fn model(&self, name: &str) {
        self.picture(&format!("{name}.png"));
        let uri = format!("{}.png", name.rsplit('/').next().unwrap());
        self.file(&format!("{name}.gltf"), json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
            "nodes": [{"name": "body", "children": [1], "translation": [0, 1, 0]}, {"name": "arm"}],
            "materials": [{"emissiveTexture": {"index": 0}}], "textures": [{"source": 0}], "images": [{"uri": uri}],
        }));
    }

    pub(crate) fn picture(&self, path: &str) {
        let mut file = Vec::new();
        png::Encoder::new(&mut file, 2, 2)
            .write_header()
            .unwrap()
            .write_image_data(&[9; 4])
            .unwrap();
        self.sim.source.insert(path, file);
    }

    /// Every frame of every test is held to the budget, and every part of it to [`MOST_WORK`].
    pub(crate) fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.sim.work(usize::MAX);
            Stretches::begin_frame();
            self.scenes.pump(&mut self.sim.streamer, &mut self.host);
            let work = Stretches::end_one();
            assert!(work <= MOST_WORK, "one part of a pump did {work} units of work");
            assert_eq!(self.sim.streamer.overrun(), None);
            self.events.extend_from_slice(self.scenes.events());
            self.sim.clock.advance(FRAME);
        }
    }

    /// Returns the number of frames that it took.
    pub(crate) fn until(&mut self, done: impl Fn(&Self) -> bool) -> usize {
        for frames in 0..10_000 {
            if done(self) {
                return frames;
            }
            self.frames(1);
        }
        panic!("it never happened");
    }

    pub(crate) fn settle(&mut self) {
        self.frames(2);
        self.until(|game| game.scenes.is_idle() && game.sim.streamer.is_idle());
    }

    pub(crate) fn enter(&mut self, scene: impl Into<SceneRef>) -> SceneLoad {
        let load = self.scenes.load_async(scene);
        self.settle();
        load
    }

    /// The revealed entities that have names.
    pub(crate) fn names(&self) -> Vec<&str> {
        self.host.shown().map(|entity| &*entity.name).filter(|name| !name.is_empty()).collect()
    }

    pub(crate) fn last_pump_fits(&self, budget: Budget) -> bool {
        self.sim.streamer.stats().last_pump <= budget.time()
    }
}
