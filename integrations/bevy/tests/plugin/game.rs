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

pub(crate) fn asset_plugin(root: &Path, is_watched: bool) -> AssetPlugin {
    let file_path = root.to_str().unwrap().into();
    AssetPlugin { file_path, watch_for_changes_override: Some(is_watched), ..default() }
}

impl Game {
    /// On an empty folder, with no renderer and no workers, so that frames can be counted.
    pub(crate) fn headless() -> Self {
        Self::headless_with(false, |_| {}, |_| {})
    }

    /// It calls those two before and after it adds Bevy's plugins.
    pub(crate) fn headless_with(
        is_watched: bool,
        before: impl FnOnce(&mut App),
        after: impl FnOnce(&mut App),
    ) -> Self {
        let mut app = App::new();
        let folder = tempfile::tempdir().unwrap();
        before(&mut app);
        app.add_plugins((MinimalPlugins, asset_plugin(folder.path(), is_watched), TransformPlugin));
        app.add_plugins((bevy::mesh::MeshPlugin, VisibilityPlugin));
        after(&mut app);
        let game = Self::new(app, folder.path(), hitchless::builder().workers(0));
        Self { _folder: Some(folder), ..game }
    }

    /// It adds the plugin, unless the app has it.
    pub(crate) fn new(mut app: App, root: &Path, builder: hitchless::Builder) -> Self {
        let clock = VirtualClock::default();
        if !app.is_plugin_added::<HitchlessPlugin>() {
            app.add_plugins(HitchlessPlugin::new(builder.clock(clock.clone())));
        }
        app.init_resource::<Heard>();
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
            assert_eq!(self.app.should_exit(), None);
            self.clock.advance(std::time::Duration::from_millis(16));
        }
    }

    /// Returns the number of frames that it took.
    #[track_caller]
    pub(crate) fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> usize {
        let stepped = (0..20_000).find(|frames| {
            done(self) || {
                self.frames(1);
                // Bevy's own threads may have to do their part.
                if *frames > 500 {
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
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

    /// Waits until Bevy's server says that it has ended, and gives the error if there is one.
    #[track_caller]
    pub(crate) fn wait_for<A: Asset>(&mut self, handle: &Handle<A>) -> Option<String> {
        let server = self.world().resource::<AssetServer>().clone();
        self.until(|_| {
            server.is_loaded_with_dependencies(handle) || server.load_state(handle).is_failed()
        });
        match server.load_state(handle) {
            bevy::asset::LoadState::Failed(error) => Some(error.to_string()),
            _ => None,
        }
    }

    #[track_caller]
    pub(crate) fn asset<A: Asset>(&self, handle: &Handle<A>) -> &A {
        self.app.world().resource::<Assets<A>>().get(handle).unwrap()
    }

    /// The asset that the only entity with a `C` has.
    pub(crate) fn only<C: Component + std::ops::Deref<Target = Handle<A>>, A: Asset>(
        &mut self,
    ) -> Handle<A> {
        Handle::clone(self.world().query::<&C>().single(self.app.world()).unwrap())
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
