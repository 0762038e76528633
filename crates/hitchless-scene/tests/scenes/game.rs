//! A game under the test kit, and small files for it.

use std::time::Duration;

use hitchless_core::testkit::Sim;
use hitchless_core::{Budget, Streamer};
use hitchless_formats::{GltfLoader, TextureLoader};
use hitchless_scene::testkit::RecordingHost;
use hitchless_scene::{SceneEvent, SceneLoad, SceneRef, Scenes};
use serde_json::{Value as Json, json};

pub(crate) const FRAME: Duration = Duration::from_millis(16);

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

    /// Every frame of every test is held to the budget.
    pub(crate) fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.sim.work(usize::MAX);
            self.scenes.pump(&mut self.sim.streamer, &mut self.host);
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
