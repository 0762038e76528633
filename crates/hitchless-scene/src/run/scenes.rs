//! The pump of `Scenes`, and the calls that start and end scenes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::marker::PhantomData;
use std::time::Duration;

use glam::Mat4;
use hitchless_core::{
    Assets, Error, ErrorKind, Handle, Mesh, MeshData, Priority, Result, Streamer, Topology,
};
use hitchless_formats::ModelSettings;
use hitchless_formats::model::Transform;

use super::host::SceneHost;
use super::load::{LoadOptions, SceneLoad, Stage};
use super::scene_ref::SceneRef;
use super::slices::Slices;
use super::state::{Agenda, Cover, Role, SceneEvent, Scenes};
use super::zone_table::Zones;
use crate::file::scene::Scene;
use crate::group::Group;

impl Scenes {
    /// Scenes for the streamer that `assets` belongs to.
    pub fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            models: ModelSettings::default(),
            names: HashMap::new(),
            ids: HashMap::new(),
            preloads: HashMap::new(),
            loads: BTreeMap::new(),
            shown: BTreeMap::new(),
            leaving: VecDeque::new(),
            change: None,
            current: None,
            cover: Cover::default(),
            loaders: BTreeMap::new(),
            zones: Zones::default(),
            agenda: Agenda::default(),
            stall_time: Duration::from_secs(5),
            happened: Vec::new(),
            unannounced: Vec::new(),
            events: Vec::new(),
            placeholder: None,
            last_group: 0,
            on_this_thread: PhantomData,
        }
    }

    /// Sets how the models and materials of scenes are loaded from now on.
    pub fn set_model_settings(&mut self, settings: ModelSettings) {
        self.models = settings;
    }

    /// Sets how long a load may make no progress before it warns. Default: 5 s.
    pub fn set_stall_time(&mut self, time: Duration) {
        self.stall_time = time;
    }

    /// Does one frame's work: all that [`Streamer::pump_with`] does, lending `host` to posts, and
    /// within the same budget building, revealing and taking down.
    pub fn pump<H: SceneHost>(&mut self, streamer: &mut Streamer, host: &mut H) {
        self.plan_frame();
        let budget = self
            .cover
            .budget
            .filter(|_| self.is_cover_up())
            .unwrap_or_else(|| self.assets.budget());
        streamer.pump_sharing(host, &mut Slices(self), budget);
        self.announce(host);
        self.events = std::mem::take(&mut self.happened);
    }

    fn announce(&mut self, host: &mut dyn SceneHost) {
        let whole = |group: &mut Group| self.loads.get(group).is_none_or(|load| !load.revealing);
        for group in self.unannounced.extract_if(.., whole).collect::<Vec<_>>() {
            host.on_scene_loaded(self, group);
        }
    }

    /// What happened in the last pump, in order.
    pub fn events(&self) -> &[SceneEvent] {
        &self.events
    }

    /// Whether nothing is loading, waiting to be activated, or being taken down.
    pub fn is_idle(&self) -> bool {
        self.loads.is_empty()
            && self.leaving.is_empty()
            && self.agenda.is_clear()
            && !self.is_loading()
    }

    /// Starts changing to a scene. The running one goes on until the new one is revealed, and stays
    /// if that fails. An earlier change that has not ended is cancelled.
    pub fn load_async(&mut self, scene: impl Into<SceneRef>) -> SceneLoad {
        self.load_async_with(scene, LoadOptions::default())
    }

    /// Like [`load_async`](Self::load_async), with options.
    pub fn load_async_with(
        &mut self,
        scene: impl Into<SceneRef>,
        options: LoadOptions,
    ) -> SceneLoad {
        self.start_at(&scene.into(), Role::Change, options)
    }

    /// Starts adding a scene to what is there. The same one can be added many times.
    pub fn load_additive_async(&mut self, scene: impl Into<SceneRef>) -> SceneLoad {
        self.load_additive_async_with(scene, LoadOptions::default())
    }

    /// Like [`load_additive_async`](Self::load_additive_async), with options.
    pub fn load_additive_async_with(
        &mut self,
        scene: impl Into<SceneRef>,
        options: LoadOptions,
    ) -> SceneLoad {
        self.start_at(&scene.into(), Role::Additive, options)
    }

    /// Adds a prefab or a model at a transform, as a group.
    pub fn spawn(
        &mut self,
        prefab_or_model: impl Into<SceneRef>,
        transform: Transform,
    ) -> SceneLoad {
        self.load_additive_async_with(
            prefab_or_model,
            LoadOptions::default().with_transform(transform),
        )
    }

    pub(super) fn start_at(
        &mut self,
        scene: &SceneRef,
        role: Role,
        options: LoadOptions,
    ) -> SceneLoad {
        let placement = Mat4::from_cols_array_2d(&options.transform.matrix());
        self.start(scene, role, options, placement)
    }

    /// Changes to a scene, and blocks until it is revealed or has failed. The old one is taken
    /// down by later pumps.
    pub fn load(&mut self, host: &mut impl SceneHost, scene: impl Into<SceneRef>) -> SceneLoad {
        let load = self.load_async(scene);
        self.finish(host, load)
    }

    /// Blocks until a scene change has ended.
    pub(super) fn finish(&mut self, host: &mut impl SceneHost, load: SceneLoad) -> SceneLoad {
        if let Some(active) = self.loads.get_mut(&load.group) {
            active.skips_cover = true;
            let refused = active
                .handle
                .iter()
                .find_map(|handle| handle.wait().err().filter(|_| !handle.is_done()));
            refused.into_iter().for_each(|error| self.abort(load.group, error));
        }
        while !load.is_done() {
            self.advance(load.group, host);
            self.build(load.group, host, usize::MAX);
            while host.is_behind() {
                host.catch_up();
            }
        }
        self.announce(host);
        load
    }

    /// Takes a group out: the next pump hides it, and it is taken down over frames. A load that
    /// has not ended is cancelled. False if there is no such group, or none any more.
    pub fn unload(&mut self, group: Group) -> bool {
        let loading = self.loads.contains_key(&group);
        self.abort(group, Error::new(ErrorKind::Cancelled, "the load was cancelled"));
        let built = self.shown.remove(&group);
        let known = loading || built.is_some();
        self.agenda.to_hide.extend(built.is_some().then_some(group));
        self.leaving.extend(built.map(|built| (group, built)));
        self.current.take_if(|(current, _)| *current == group);
        known
    }

    /// Makes a load that has not ended more urgent: its assets, and its turn to be built.
    pub fn raise_priority(&mut self, group: Group, priority: Priority) {
        let Some(active) = self.loads.get_mut(&group).filter(|a| a.options.priority < priority)
        else {
            return;
        };
        let before = std::mem::replace(&mut active.options.priority, priority);
        active.handle.iter().for_each(|handle| handle.raise_priority(priority));
        if self.agenda.building.remove(&(Reverse(before), group)) {
            self.agenda.building.insert((Reverse(priority), group));
        }
    }

    /// Sets whether a group outlives scene changes, as the player or the music does.
    pub fn set_persistent(&mut self, group: Group, persistent: bool) {
        self.loads
            .get_mut(&group)
            .into_iter()
            .for_each(|active| active.options.persistent = persistent);
        self.shown.get_mut(&group).into_iter().for_each(|built| built.persistent = persistent);
    }

    /// The group and the name of the scene that the last scene change revealed.
    pub fn current_scene(&self) -> Option<(Group, &str)> {
        self.current.as_ref().map(|(group, name)| (*group, &**name))
    }

    /// The groups that are revealed, oldest first.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.shown.keys().copied()
    }

    /// What a revealed group was built from, with its problems and warnings, whoever loaded it.
    pub fn scene_of(&self, group: Group) -> Option<&Handle<Scene>> {
        self.shown.get(&group).map(|built| &built.scene)
    }

    /// A small octahedron to draw for a model that is missing. It is made on the first call, and
    /// uploaded by the next pump.
    pub fn placeholder_mesh(&mut self) -> Result<Mesh> {
        if let Some(mesh) = &self.placeholder {
            return Ok((**mesh).clone());
        }
        let corners: Vec<[f32; 3]> = [1.0, -1.0]
            .iter()
            .flat_map(|&s| glam::Vec3::AXES.map(|a| (a * s).to_array()))
            .collect();
        let data = MeshData::new(
            Topology::Triangles,
            corners.iter().map(|c| c.map(|v| v / 2.0)).collect(),
        )
        .with(hitchless_core::Attribute::Normal, corners)
        .with_indices(vec![0, 1, 2, 1, 3, 2, 3, 4, 2, 4, 0, 2, 1, 0, 5, 3, 1, 5, 4, 3, 5, 0, 4, 5]);
        let mesh =
            self.assets.scope().create_mesh("placeholder", data, self.models.meshes.clone())?;
        Ok((**self.placeholder.insert(mesh)).clone())
    }
}

impl Drop for Scenes {
    fn drop(&mut self) {
        let error =
            Error::new(ErrorKind::ShutDown, "the scenes were dropped before the load was done");
        for active in self.loads.values() {
            active.load.end(Stage::Cancelled, Some(error.clone().in_file(&active.load.name)));
        }
    }
}
