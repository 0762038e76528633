//! Sets the library up in an app, and pumps it once a frame.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use bevy::app::SpawnScene;
use bevy::asset::io::file::FileAssetReader;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::pipelined_rendering::RenderExtractApp;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use hitchless::__private::lock;
use hitchless::scene::{SceneEvent, Scenes};
use hitchless::wgpu_29::WgpuUploader;
use hitchless::{Budget, Builder, Dispatcher, Streamer};

use crate::components::{LoadProgress, MoveOrigin, SceneUnloaded};
use crate::convert::{GroundLoader, ModelLoader, Stager};
use crate::costs::LaterCosts;
use crate::environment::{self, SceneEnvironment};
use crate::host::Host;
use crate::images::Images;
use crate::render::{self, Handover};
use crate::requests;
use crate::resource::Hitchless;
use crate::screen::{self, Loading, LoadingSettings};
use crate::zones;

/// Add it after `DefaultPlugins`. A server needs only `MinimalPlugins` and `AssetPlugin`.
pub struct HitchlessPlugin {
    builder: Mutex<Option<Builder>>,
    with_cameras: bool,
}

impl HitchlessPlugin {
    /// With your own source, loaders, budget or workers. The plugin sets the uploader.
    pub fn new(builder: Builder) -> Self {
        Self { builder: Mutex::new(Some(builder)), with_cameras: true }
    }

    /// Leaves out the cameras of glTF files. Otherwise the first of each is active, as with Bevy's loader.
    #[must_use]
    pub fn without_cameras(self) -> Self {
        Self { with_cameras: false, ..self }
    }
}

/// Reads from the `assets` folder that Bevy reads from by default.
impl Default for HitchlessPlugin {
    fn default() -> Self {
        Self::new(hitchless::from_folder(FileAssetReader::get_base_path().join("assets")))
    }
}

/// The plugin's systems. They run in the `SpawnScene` schedule, between `Update` and `PostUpdate`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HitchlessSystems;

/// What has happened to any scene, also to one that no entity has asked for, such as a zone's.
#[derive(Message, Clone, Debug, Deref)]
pub struct SceneMessage(pub SceneEvent);

/// Whether uploads have a thread, and so a budget, of their own.
#[derive(Resource)]
struct Pipelined(bool);

impl Plugin for HitchlessPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<LaterCosts>()
            .init_resource::<Loading>()
            .init_resource::<LoadingSettings>()
            .init_resource::<SceneEnvironment>()
            .init_resource::<Handover>()
            .add_message::<SceneMessage>()
            .add_message::<MoveOrigin>()
            .add_observer(requests::detach_scene)
            .add_systems(
                SpawnScene,
                (
                    screen::configure.run_if(resource_changed::<LoadingSettings>),
                    release_unused,
                    (zones::follow_origin, zones::move_groups).chain(),
                    requests::start_loads,
                    requests::steer_loads,
                    requests::follow_preloads,
                    (zones::follow_zones, zones::follow_entities, zones::move_groups).chain(),
                    zones::follow_viewers,
                    pump,
                    requests::report_loads,
                    screen::show,
                    environment::apply,
                )
                    .chain()
                    .in_set(HitchlessSystems),
            );
    }

    fn finish(&self, app: &mut App) {
        let builder = lock(&self.builder).take();
        let Some(mut builder) = builder else { return };
        ensure::<Mesh>(app);
        ensure::<Image>(app);
        ensure::<StandardMaterial>(app);
        ensure::<SkinnedMeshInverseBindposes>(app);
        ensure::<AnimationClip>(app);

        let world = app.world();
        if app.get_sub_app(RenderApp).is_some() {
            let device = world.get_resource::<RenderDevice>();
            let device = device.expect("HitchlessPlugin must be added after DefaultPlugins");
            let queue = world.resource::<RenderQueue>();
            builder = builder.uploader(WgpuUploader::new(device.wgpu_device(), queue));
        }
        let dispatcher = Arc::new(OnceLock::<Dispatcher>::new());
        let posts = dispatcher.clone();
        let stager = Stager::new(world, move |asset| {
            let install =
                move |host: &mut Host| asset.upgrade().iter().for_each(|it| host.install(&**it));
            if let Some(posts) = posts.get() {
                posts.post_with(install);
            }
        });
        let mut streamer =
            builder.loader(ModelLoader(stager.clone())).loader(GroundLoader(stager)).build();
        dispatcher.get_or_init(|| streamer.assets().dispatcher());

        let hitchless = Hitchless { assets: streamer.assets().clone(), images: Images::new(world) };
        let loader = hitchless.clone();
        let load_image = move |path: &str| loader.image(path);
        let host =
            Host::new(world, &hitchless, hitchless.images.clone(), self.with_cameras, load_image);
        if let Some(render_app) = app.get_sub_app_mut(RenderApp)
            && let Some(uploads) = streamer.detach_uploads()
        {
            render::install(render_app, uploads.untied());
        }
        let pipelined = Pipelined(app.get_sub_app(RenderExtractApp).is_some());
        app.insert_non_send(Scenes::new(&hitchless))
            .insert_non_send(host)
            .insert_non_send(streamer)
            .insert_resource(hitchless)
            .insert_resource(pipelined);
    }
}

/// For an app without a renderer.
fn ensure<A: Asset>(app: &mut App) {
    if !app.world().contains_resource::<Assets<A>>() {
        app.init_asset::<A>();
    }
}

fn release_unused(
    mut images: MessageReader<AssetEvent<Image>>,
    mut materials: MessageReader<AssetEvent<StandardMaterial>>,
    mut host: NonSendMut<Host>,
    mut handover: ResMut<Handover>,
) {
    fn unused<A: Asset>(event: &AssetEvent<A>) -> Option<AssetId<A>> {
        if let AssetEvent::Unused { id } = event { Some(*id) } else { None }
    }
    materials.read().filter_map(unused).for_each(|id| _ = host.looks.materials.forget(id));
    let ours = images.read().filter_map(unused).filter(|&id| host.looks.images.lock().forget(id));
    // Without a renderer nothing takes the last frame's.
    handover.unused = ours.collect();
}

fn pump(world: &mut World) {
    let (Some(mut host), Some(mut scenes), Some(mut streamer)) = (
        world.remove_non_send::<Host>(),
        world.remove_non_send::<Scenes>(),
        world.remove_non_send::<Streamer>(),
    ) else {
        panic!("a system has removed Hitchless's `Scenes` or `Streamer` from the world");
    };
    host.costs = *world.resource();
    std::mem::swap(world, &mut host.world);
    let outcome = catch_unwind(AssertUnwindSafe(|| scenes.pump(&mut streamer, &mut host)));
    std::mem::swap(world, &mut host.world);

    host.hear(streamer.events());
    if let Some(environment) = host.environment.take() {
        world.insert_resource(SceneEnvironment::new(world.resource(), &environment));
    }
    let loading = Loading { is_up: host.loading_screen_is_up, progress: scenes.loading_progress() };
    world.resource_mut::<Loading>().set_if_neq(loading);
    world.resource_mut::<Handover>().budget = upload_budget(world, &streamer);
    let events = scenes.events().to_vec();
    world.insert_non_send(host);
    world.insert_non_send(scenes);
    world.insert_non_send(streamer);
    if let Err(panic) = outcome {
        resume_unwind(panic);
    }
    events.into_iter().for_each(|event| announce(world, event));
}

/// On the game's thread, uploads get what the pump has left of the budget, and at least a quarter.
fn upload_budget(world: &World, streamer: &Streamer) -> Budget {
    let covered =
        world.resource::<LoadingSettings>().budget.filter(|_| world.resource::<Loading>().is_up);
    let whole = covered.unwrap_or_else(|| streamer.assets().budget());
    if world.resource::<Pipelined>().0 {
        return whole;
    }
    let stats = streamer.stats();
    let left = whole.time().saturating_sub(stats.last_pump + stats.last_charged);
    Budget::new(left.max(whole.time() / 4)).with_byte_cap(whole.byte_cap())
}

fn announce(world: &mut World, event: SceneEvent) {
    match &event {
        SceneEvent::Failed { error, .. } => error!("{error}"),
        SceneEvent::Stalled { waiting_for: assets, .. } => {
            warn!("a scene is still waiting for {assets:?}")
        }
        SceneEvent::Unloaded { group, .. } => {
            let owner = world.non_send_mut::<Host>().owners.remove(group);
            let was_loaded =
                |&it: &Entity| world.get::<LoadProgress>(it).is_some_and(|it| it.fraction == 1.0);
            if let Some(entity) = owner.filter(was_loaded) {
                world.trigger(SceneUnloaded { entity });
            }
        }
        _ => {}
    }
    world.write_message(SceneMessage(event));
}
