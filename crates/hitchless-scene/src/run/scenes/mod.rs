//! `Scenes`: what the game calls, and what passes between its parts.

mod rebuild;
mod steps;
mod world;

use std::marker::PhantomData;
use std::time::Duration;

use glam::DMat4;
use hitchless_core::{
    Assets, Budget, Decoded, Error, ErrorKind, Handle, Mesh, Priority, Result, Streamer,
};
use hitchless_formats::ModelSettings;
use hitchless_formats::model::Transform;

use super::active::{ActiveLoad, BUILT, Role, cancelled};
use super::event::SceneEvent;
use super::groups::{Content, Groups};
use super::guard::{GuardedHost, Panics};
use super::host::SceneHost;
use super::load::{SceneLoad, Stage};
use super::loading_screen::LoadingScreen;
use super::loads::Loads;
use super::options::LoadOptions;
use super::placeholder;
use super::places::Places;
use super::registry::{Registry, Resolved};
use super::releases::Releases;
use super::scene_loaders::{SceneLoader, SceneLoaders};
use super::scene_ref::SceneRef;
use super::slices::{Rotation, Slices};
use super::views::Views;
use super::zones::Zones;
use crate::declared::Components;
use crate::file::scene::Scene;
use crate::group::{EntityId, Group};

/// Loads scenes into a [`SceneHost`]. It belongs to the engine thread, and its
/// [`pump`](Self::pump) takes the place of the streamer's.
///
/// ```
/// use hitchless_core::{Streamer, testkit::VirtualClock};
/// use hitchless_scene::{Entity, SceneData, Scenes, testkit::RecordingHost};
///
/// let mut streamer = hitchless_scene::add_loaders(Streamer::builder()).build();
/// let mut scenes = Scenes::new(streamer.assets());
/// let mut host = RecordingHost::new(&VirtualClock::new());
///
/// let load = scenes.load_async(SceneData::new().with(Entity::new("crane")));
/// while !load.is_done() {
///     scenes.pump(&mut streamer, &mut host); // Once a frame.
/// }
/// assert_eq!(host.shown().count(), 1);
/// ```
///
/// A worker cannot reach it:
///
/// ```compile_fail,E0277
/// let streamer = hitchless_core::Streamer::builder().build();
/// let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// streamer.assets().tasks().spawn(Default::default(), move |_| scenes.load_async("a.scene.json"));
/// ```
pub struct Scenes {
    assets: Assets,
    registry: Registry,
    loads: Loads,
    groups: Groups,
    places: Places,
    loading_screen: LoadingScreen,
    loaders: SceneLoaders,
    zones: Zones,
    views: Views,
    releases: Releases,
    rotation: Rotation,
    latest_change: Option<SceneLoad>,
    /// The load that the host has last worked for, which fails if catching up panics.
    last_served: Option<Group>,
    /// Scene changes that the host has yet to hear of.
    unannounced: Vec<Group>,
    /// What has happened since the last pump ended, and what had by then.
    new_events: Vec<SceneEvent>,
    events: Vec<SceneEvent>,
    stall_time: Duration,
    has_seen_a_reload: bool,
    /// [`Assets::saves`], when what had failed was last tried again.
    saves_seen: usize,
    /// Whether detail follows cameras of its own, rather than the viewers.
    has_cameras: bool,
    placeholder: Option<Decoded<Mesh>>,
    on_this_thread: PhantomData<*const ()>,
}

/// The frame.
impl Scenes {
    /// Scenes for the streamer that `assets` belongs to.
    pub fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            registry: Registry::new(assets),
            loads: Loads::default(),
            groups: Groups::new(assets),
            loading_screen: LoadingScreen::default(),
            loaders: SceneLoaders::default(),
            places: Places::default(),
            zones: Zones::new(),
            views: Views::new(assets),
            releases: Releases::default(),
            rotation: Rotation::default(),
            latest_change: None,
            last_served: None,
            unannounced: Vec::new(),
            new_events: Vec::new(),
            events: Vec::new(),
            stall_time: Duration::from_secs(5),
            has_seen_a_reload: false,
            saves_seen: 0,
            has_cameras: false,
            placeholder: None,
            on_this_thread: PhantomData,
        }
    }

    /// Does one frame's work: all that [`Streamer::pump_with`] does, lending `host` to posts, and
    /// within the same budget building, revealing and taking down.
    ///
    /// # Panics
    /// At its end, if [the host has panicked](SceneHost#panics). `self` stays usable.
    pub fn pump<H: SceneHost>(&mut self, streamer: &mut Streamer, host: &mut H) {
        let budget = self.loading_screen.budget(&self.groups);
        let budget = budget.unwrap_or_else(|| self.assets.budget());
        self.zones.start_survey(self.assets.now());
        self.views.start_survey();
        self.close_loading_screen_if_due();
        self.loads.start_round();
        let mut panics = Panics::default();
        streamer.pump_sharing(host, &mut Slices::new(self, &mut panics), budget);
        self.advance_wait_for_detail();
        self.announce(&mut GuardedHost::new(host, &mut panics));
        self.events = std::mem::take(&mut self.new_events);
        panics.resume();
    }

    /// What happened in the last pump, in order.
    pub fn events(&self) -> &[SceneEvent] {
        &self.events
    }

    /// Whether nothing is loading, waiting to be activated, or being taken down.
    pub fn is_idle(&self) -> bool {
        self.loads.is_empty()
            && self.groups.is_idle()
            && self.loaders.waiting_to_start() == 0
            && self.releases.is_empty()
            && !self.is_loading()
    }

    /// Sets how the models and materials of scenes are loaded from now on.
    pub fn set_model_settings(&mut self, settings: ModelSettings) {
        self.registry.set_model_settings(settings);
    }

    /// How the models and materials of scenes are loaded. A request with these settings shares them.
    pub fn model_settings(&self) -> &ModelSettings {
        self.registry.model_settings()
    }

    /// Has the components of scene files checked against these declarations from now on. A value that does
    /// not fit fails the load, with its file and line. A declared component reaches the host with its
    /// defaults filled in, and with each colour as four numbers.
    pub fn set_components(&mut self, components: Components) {
        self.registry.set_components(components);
    }

    /// Sets how long a load may make no progress before it warns. Default: 5 s.
    pub fn set_stall_time(&mut self, time: Duration) {
        self.stall_time = time;
    }

    /// A small octahedron to draw for a model that is missing. It is made on the first call, and
    /// uploaded by the next pump.
    pub fn placeholder_mesh(&mut self) -> Result<Mesh> {
        // One that is ready and has no objects was made for a device that is lost.
        self.placeholder
            .take_if(|mesh| mesh.handle().is_done() && !mesh.is_uploaded() && mesh.data.is_none());
        if let Some(mesh) = &self.placeholder {
            return Ok((**mesh).clone());
        }
        let settings = self.registry.model_settings().meshes.clone();
        let scope = self.assets.scope();
        let mesh = scope.create_mesh("placeholder", placeholder::octahedron(), settings)?;
        Ok((**self.placeholder.insert(mesh)).clone())
    }
}

/// Loads and groups.
impl Scenes {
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
        self.start(&scene.into(), Role::Change, options)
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
        self.start(&scene.into(), Role::Additive, options)
    }

    /// Adds a prefab or a model at a transform, as a group.
    pub fn spawn(
        &mut self,
        prefab_or_model: impl Into<SceneRef>,
        transform: Transform,
    ) -> SceneLoad {
        let options = LoadOptions::default().with_transform(transform);
        self.load_additive_async_with(prefab_or_model, options)
    }

    /// Changes to a scene, and blocks until it is revealed or has failed. The old one is taken
    /// down by later pumps.
    pub fn load(&mut self, host: &mut impl SceneHost, scene: impl Into<SceneRef>) -> SceneLoad {
        let load = self.load_async(scene);
        self.block_on(&load, host);
        load
    }

    /// Takes a group out: the next pump hides it, and it is taken down over frames. A load that
    /// has not ended is cancelled. False if there is no such group, or none any more.
    pub fn unload(&mut self, group: Group) -> bool {
        let is_loading = self.loads.get(group).is_some();
        if is_loading {
            self.abort(group, cancelled());
        }
        self.groups.remove(group) || is_loading
    }

    /// Sets the priority of a load that has not ended: that of its assets, and its turn to be built.
    /// An asset that something else wants sooner keeps the higher priority.
    pub fn set_priority(&mut self, group: Group, priority: Priority) {
        self.loads.set_priority(group, priority);
    }

    /// Like [`set_priority`](Self::set_priority), unless the load is more urgent already.
    pub fn raise_priority(&mut self, group: Group, priority: Priority) {
        if self.loads.get(group).is_some_and(|active| active.priority() < priority) {
            self.set_priority(group, priority);
        }
    }

    /// Sets whether a group outlives scene changes, as the player or the music does.
    pub fn set_persistent(&mut self, group: Group, persistent: bool) {
        let is_added = self.loads.get(group).is_some_and(|active| active.role() == Role::Additive);
        if is_added || self.groups.is_shown(group) {
            self.groups.set_persistent(group, persistent);
        }
    }

    /// The group and the name of the scene that the last scene change revealed.
    pub fn current_scene(&self) -> Option<(Group, &str)> {
        self.groups.current()
    }

    /// The groups that are revealed, oldest first.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.groups.shown_from(Group(0)).map(|(group, _)| group)
    }

    /// What a revealed group was built from, with its problems and warnings, whoever loaded it.
    pub fn scene_of(&self, group: Group) -> Option<&Handle<Scene>> {
        self.groups.shown(group).map(Content::handle)
    }

    /// The `SceneLoader` of an entity that is revealed, if it has one.
    pub fn scene_loader(&mut self, entity: EntityId) -> Option<SceneLoader<'_>> {
        self.groups.shown(entity.group)?;
        SceneLoader::of(self, entity)
    }
}

/// Names and preloads.
impl Scenes {
    /// Gives a scene a name and an id, by either of which it can be loaded.
    pub fn register(&mut self, id: u32, name: &str, scene: impl Into<SceneRef>) {
        self.registry.register(id, name, scene.into());
    }

    #[cfg_attr(not(feature = "project"), allow(dead_code))]
    pub(crate) fn unregister(&mut self, name: &str) {
        self.registry.unregister(name);
    }

    /// Brings in all that a scene names, at low priority, and keeps it until that scene is entered
    /// or the preload is cancelled. A name that cannot be resolved is an error; for a scene that fails,
    /// see [`preload_error`](Self::preload_error).
    pub fn preload_scene(&mut self, scene: impl Into<SceneRef>) -> Result<()> {
        let scene = self.registry.resolve(&scene.into())?;
        self.registry.preload(scene);
        Ok(())
    }

    /// Loads a scene with all that it names, as a load of it would, and builds nothing. It stays loaded
    /// while the handle lives.
    pub fn request(&self, scene: impl Into<SceneRef>) -> Result<Handle<Scene>> {
        Ok(self.registry.resolve(&scene.into())?.request(Priority::NORMAL).load())
    }

    /// From 0 to 1: exactly 1 when the scene is in, and 0 if its preload has failed or there is none.
    pub fn preload_progress(&self, scene: impl Into<SceneRef>) -> f64 {
        let scene = self.registry.resolve(&scene.into());
        scene.map_or(0.0, |scene| self.registry.preload_progress(&scene))
    }

    /// Why the preload of a scene has failed, if it has.
    pub fn preload_error(&self, scene: impl Into<SceneRef>) -> Option<Error> {
        self.registry.preload_error(&self.registry.resolve(&scene.into()).ok()?)
    }

    /// Stops a preload, and lets what it has loaded go to the cache.
    pub fn cancel_preload(&mut self, scene: impl Into<SceneRef>) {
        if let Ok(scene) = self.registry.resolve(&scene.into()) {
            self.registry.end_preload(&scene);
        }
    }
}

/// The loading screen.
impl Scenes {
    /// Sends every [`load_scene`](Self::load_scene) through this scene, and keeps its assets loaded.
    pub fn set_loading_scene(&mut self, scene: impl Into<SceneRef>) {
        let scene = scene.into();
        let resolved = self.registry.resolve(&scene).ok();
        let handle = resolved.map(|resolved| resolved.request(Priority::HIGH).load());
        self.loading_screen.set_scene(scene, handle);
    }

    /// Goes back to having no loading screen.
    pub fn clear_loading_scene(&mut self) {
        self.loading_screen.clear_scene();
    }

    /// How long the loading screen is up, at least, before the scenes are swapped under it.
    pub fn loading_delay(&self) -> Duration {
        self.loading_screen.delay()
    }

    /// Sets the [`loading_delay`](Self::loading_delay). Default: 0.
    pub fn set_loading_delay(&mut self, delay: Duration) {
        self.loading_screen.set_delay(delay);
    }

    /// Whether the loading screen stays until the zones around the viewers have loaded or failed.
    pub fn wait_for_zones(&self) -> bool {
        self.loading_screen.waits_for_zones()
    }

    /// Sets [`wait_for_zones`](Self::wait_for_zones). Default: yes.
    pub fn set_wait_for_zones(&mut self, wait: bool) {
        self.loading_screen.set_wait_for_zones(wait);
        if !wait {
            self.zones.end_arrival();
        }
    }

    /// Whether the loading screen also stays until the first view [is sharp](Self::is_sharp), in a game
    /// that streams.
    pub fn wait_for_detail(&self) -> bool {
        self.loading_screen.waits_for_detail()
    }

    /// Sets [`wait_for_detail`](Self::wait_for_detail). Default: no.
    pub fn set_wait_for_detail(&mut self, wait: bool) {
        self.loading_screen.set_wait_for_detail(wait);
        if !wait {
            self.views.end_wait();
        }
    }

    /// Sets a budget for while the loading screen is up, in place of the streamer's.
    pub fn set_covered_budget(&mut self, budget: Option<Budget>) {
        self.loading_screen.set_budget(budget);
    }

    /// Changes to a scene behind the loading screen. With no loading screen this is
    /// [`load_async`](Self::load_async), and with async loading off it is [`load`](Self::load).
    pub fn load_scene(
        &mut self,
        host: &mut impl SceneHost,
        scene: impl Into<SceneRef>,
    ) -> SceneLoad {
        self.load_scene_with(host, scene, LoadOptions::default())
    }

    /// Like [`load_scene`](Self::load_scene), with options. One that is to wait, for activation or for
    /// the old scene to go first, never blocks.
    pub fn load_scene_with(
        &mut self,
        host: &mut impl SceneHost,
        scene: impl Into<SceneRef>,
        options: LoadOptions,
    ) -> SceneLoad {
        if self.assets.async_loading() || !options.allow_activation || options.unload_first {
            return self.load_covered_async(scene, options);
        }
        let load = self.load_async_with(scene, options);
        self.block_on(&load, host);
        load
    }

    /// Starts changing to a scene behind the loading screen, where the host is not at hand. Even with
    /// async loading off, the scene is built by the pumps.
    pub fn load_covered_async(
        &mut self,
        scene: impl Into<SceneRef>,
        options: LoadOptions,
    ) -> SceneLoad {
        if let Some(screen) = self.loading_screen.scene_to_load() {
            let urgent = LoadOptions::default().with_priority(Priority::URGENT);
            let load = self.start(&screen, Role::LoadingScreen, urgent);
            self.loading_screen.open(load);
        }
        let change = self.load_async_with(scene, options);
        self.loading_screen.wait_for(&change);
        self.zones.end_arrival();
        self.views.end_wait();
        change
    }

    /// Keeps the loading screen up after the swap, as for a fade, until it is released. A scene change that
    /// fails or is cancelled releases it, so that the game comes back.
    pub fn hold_loading(&mut self) {
        self.loading_screen.set_held(true);
    }

    /// Lets the loading screen go once its scene change has ended.
    pub fn release_loading(&mut self) {
        self.loading_screen.set_held(false);
    }

    /// Whether the loading screen is up, or a scene change is under way that is not to wait for
    /// activation.
    pub fn is_loading(&self) -> bool {
        let goes_on = |change: &SceneLoad| !change.is_done() && change.allow_activation();
        self.loading_screen.is_in_use() || self.latest_change.as_ref().is_some_and(goes_on)
    }

    /// The progress of the scene change behind the loading screen, or else of the latest; 0 before
    /// the first. Its last tenth stands for the zones and the detail that the screen waits for.
    pub fn loading_progress(&self) -> f64 {
        let change = self.loading_screen.change().or(self.latest_change.as_ref());
        let for_zones = if self.views.is_awaited() { 0.5 } else { 1.0 };
        let share = for_zones * self.zones.arrival_progress().unwrap_or(1.0);
        let of_arrival = if share < 1.0 { BUILT + (1.0 - BUILT) * share } else { 1.0 };
        change.map_or(0.0, SceneLoad::progress).min(of_arrival)
    }

    /// Whether the loading screen is drawn over this group, which goes on under it.
    pub fn is_covered(&self, group: Group) -> bool {
        self.loading_screen.is_over(group, &self.groups)
    }

    /// Whether a group is to get a UI input. One under the loading screen gets only releases, so that
    /// no button stays pressed.
    pub fn gets_input(&self, group: Group, is_release: bool) -> bool {
        self.groups.is_shown(group) && (is_release || !self.is_covered(group))
    }
}

// Starting and ending loads.
impl Scenes {
    fn start(&mut self, scene: &SceneRef, role: Role, options: LoadOptions) -> SceneLoad {
        let placement = self.places.fixed(options.transform.matrix());
        self.start_at(scene, role, options, placement)
    }

    /// Adds a scene so that it lines up with the running one, wherever the origin has gone since.
    pub(super) fn add_to_level(&mut self, scene: &str, options: LoadOptions) -> SceneLoad {
        let placement = self.places.first_origin_of(self.current_scene().map(|(group, _)| group));
        self.start_at(&scene.into(), Role::Additive, options, placement)
    }

    fn start_at(
        &mut self,
        scene: &SceneRef,
        role: Role,
        options: LoadOptions,
        placement: DMat4,
    ) -> SceneLoad {
        self.start_resolved(self.registry.resolve(scene), role, options, placement)
    }

    fn start_resolved(
        &mut self,
        scene: Result<Resolved>,
        role: Role,
        options: LoadOptions,
        placement: DMat4,
    ) -> SceneLoad {
        let group = self.groups.new_id();
        let name = match &scene {
            Ok(scene) => scene.name().clone(),
            Err(error) => error.path().into(),
        };
        let load = SceneLoad::new(group, name, options.allow_activation);
        if role == Role::Change {
            self.replace_change(&load);
        }
        match scene {
            Ok(scene) => {
                self.groups.set_persistent(group, role != Role::Additive || options.persistent);
                let assets = &self.assets;
                self.places.set(group, placement);
                let active = ActiveLoad::start(assets, load.clone(), role, scene, options);
                self.loads.insert(active);
            }
            Err(error) => self.end_badly(&load, error),
        }
        load
    }

    fn replace_change(&mut self, change: &SceneLoad) {
        self.loading_screen.note_change(change);
        // One that is half revealed is the running scene already.
        if let Some(earlier) = self.latest_change.replace(change.clone())
            && !self.loads.is_revealing(earlier.group())
        {
            let error = Error::new(ErrorKind::Cancelled, "a later scene change has won");
            self.abort(earlier.group(), error);
        }
    }

    /// Notes that a component in `parent` has started a load by itself.
    fn note_added_by(&mut self, group: Group, parent: Group) {
        if let Some(active) = self.loads.get_mut(group)
            && let Err(error) = active.note_added_by(parent, &self.groups)
        {
            self.abort(group, error);
        }
    }

    /// Ends a load that has not ended, and has what it has built taken down.
    fn abort(&mut self, group: Group, error: Error) {
        let Some(active) = self.loads.remove(group) else { return };
        if !active.is_the_running_scene() {
            self.groups.remove(group);
        }
        if !self.groups.has(group) {
            self.places.remove(group);
        }
        let load = active.wind_up(Some(&error), &self.assets, &mut self.releases);
        self.end_badly(&load, error);
    }

    fn end_badly(&mut self, load: &SceneLoad, error: Error) {
        let error = self.registry.explain(load.scene(), error.in_file(load.scene()));
        if error.kind() == ErrorKind::Cancelled {
            return load.end(Stage::Cancelled, Some(error), &self.assets);
        }
        self.new_events.push(SceneEvent::Failed { group: load.group(), error: error.clone() });
        load.end(Stage::Failed, Some(error), &self.assets);
    }

    /// Does all the work of a scene change, and no other load's.
    fn block_on(&mut self, change: &SceneLoad, host: &mut dyn SceneHost) {
        let group = change.group();
        if let Some(Err(refusal)) = self.loads.get_mut(group).map(ActiveLoad::block_on_assets) {
            self.abort(group, refusal);
        }
        let mut panics = Panics::default();
        let host = &mut GuardedHost::new(host, &mut panics);
        loop {
            if host.is_behind() {
                self.catch_up(host);
            } else if self.groups.is_clearing() {
                self.clear_outgoing(1, host);
            } else if change.is_done() {
                break;
            } else if self.loads.get_mut(group).and_then(ActiveLoad::walk).is_some() {
                self.build(group, usize::MAX, host);
            } else if self.groups.waiting_to_hide() > 0 {
                self.hide(host);
            } else {
                self.advance(group, host);
            }
        }
        self.announce(host);
        panics.resume();
    }
}

impl Drop for Scenes {
    fn drop(&mut self) {
        let error =
            Error::new(ErrorKind::ShutDown, "the scenes were dropped before the load was done");
        for load in self.loads.all() {
            load.end(Stage::Cancelled, Some(error.clone().in_file(load.scene())), &self.assets);
        }
    }
}

hitchless_core::__opaque_debug!(Scenes);
