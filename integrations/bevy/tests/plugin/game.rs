//! A Bevy app whose frames are stepped by hand, under the virtual clock.

use std::path::{Path, PathBuf};

use bevy::camera::visibility::VisibilityPlugin;
use bevy::prelude::*;
use hitchless::testkit::VirtualClock;
use hitchless_bevy::*;
use serde_json::{Value as Json, json};

pub(crate) struct Game {
    pub(crate) app: App,
    pub(crate) root: PathBuf,
    pub(crate) clock: VirtualClock,
    _folder: Option<tempfile::TempDir>,
}

/// The entity events so far.
#[derive(Resource, Default, Deref, DerefMut)]
pub(crate) struct Heard(Vec<(Entity, String)>);

impl Game {
    /// On an empty folder, with no renderer and no workers, so that frames can be counted.
    pub(crate) fn headless() -> Self {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, AssetPlugin::default(), TransformPlugin));
        app.add_plugins((bevy::mesh::MeshPlugin, VisibilityPlugin));
        let folder = tempfile::tempdir().unwrap();
        let game = Self::new(app, folder.path(), 0);
        Self { _folder: Some(folder), ..game }
    }

    pub(crate) fn new(mut app: App, root: &Path, workers: usize) -> Self {
        let clock = VirtualClock::default();
        let builder = hitchless::from_folder(root).clock(clock.clone()).workers(workers);
        app.add_plugins(HitchlessPlugin::new(builder)).init_resource::<Heard>();
        app.add_observer(|it: On<SceneReady>, mut heard: ResMut<Heard>| {
            heard.push((it.entity, "ready".into()))
        });
        app.add_observer(|it: On<SceneLoaded>, mut heard: ResMut<Heard>| {
            heard.push((it.entity, format!("loaded with {} problems", it.problems.len())));
        });
        app.add_observer(|it: On<SceneFailed>, mut heard: ResMut<Heard>| {
            heard.push((it.entity, it.error.to_string()))
        });
        app.add_observer(|it: On<SceneUnloaded>, mut heard: ResMut<Heard>| {
            heard.push((it.entity, "unloaded".into()))
        });
        while app.plugins_state() == bevy::app::PluginsState::Adding {
            bevy::tasks::tick_global_task_pools_on_main_thread();
        }
        app.finish();
        app.cleanup();
        Self { app, root: root.into(), clock, _folder: None }
    }

    pub(crate) fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub(crate) fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world().spawn(bundle).id()
    }

    pub(crate) fn hitchless(&self) -> Hitchless {
        self.app.world().resource::<Hitchless>().clone()
    }

    pub(crate) fn file(&self, path: &str, json: Json) {
        std::fs::write(self.root.join(path), json.to_string()).unwrap();
    }

    /// A model whose one node, `top`, has this many triangles as children.
    pub(crate) fn model(&self, path: &str, triangles: usize) {
        let mut nodes = vec![json!({"mesh": 0}); triangles + 1];
        nodes[0] = json!({"name": "top", "children": (1..=triangles).collect::<Vec<_>>(), "extras": {"team": 2}});
        let json = json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes,
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [{"byteLength": 36}],
        });
        let positions = [0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
        let file = crate::glb::glb(json.to_string(), bytemuck::cast_slice(&positions));
        std::fs::write(self.root.join(path), file).unwrap();
    }

    pub(crate) fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.app.update();
            self.clock.advance(std::time::Duration::from_millis(16));
        }
    }

    /// Returns the number of frames that it took.
    #[track_caller]
    pub(crate) fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> usize {
        let stepped = (0..20_000).find(|_| {
            done(self) || {
                self.frames(1);
                false
            }
        });
        stepped.expect("it never happened")
    }

    #[track_caller]
    pub(crate) fn load(&mut self, scene: StreamedScene) -> Entity {
        let owner = self.spawn(scene);
        self.until(|game| !game.heard(owner).is_empty());
        owner
    }

    pub(crate) fn heard(&self, of: Entity) -> Vec<String> {
        let all = self.app.world().resource::<Heard>();
        all.iter().filter(|(entity, _)| *entity == of).map(|(_, what)| what.clone()).collect()
    }

    pub(crate) fn progress(&self, of: Entity) -> LoadProgress {
        *self.app.world().get(of).unwrap()
    }

    pub(crate) fn count<C: Component>(&mut self) -> usize {
        self.world().query::<&C>().iter(self.app.world()).count()
    }

    /// The meshes that would be drawn.
    pub(crate) fn visible(&mut self) -> usize {
        let mut meshes = self.world().query_filtered::<&InheritedVisibility, With<Mesh3d>>();
        meshes.iter(self.app.world()).filter(|visible| visible.get()).count()
    }

    pub(crate) fn find(&mut self, name: &str) -> Option<Entity> {
        let mut named = self.world().query::<(Entity, &Name)>();
        named.iter(self.app.world()).find(|(_, it)| it.as_str() == name).map(|(entity, _)| entity)
    }
}
