//! Sets the library up in an app.

use std::sync::{Arc, Mutex, OnceLock};

use bevy::app::{MainScheduleOrder, SpawnScene};
use bevy::gltf::GltfPlugin;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::render_resource::DownlevelFlags;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderQueue};
use hitchless::__private::lock;
use hitchless::scene::Scenes;
use hitchless::wgpu_29::WgpuUploader;
use hitchless::{Builder, Dispatcher, Streamer};

use crate::components::*;
use crate::convert::{GroundLoader, ModelLoader, Stager};
use crate::costs::LaterCosts;
use crate::environment::{self, SceneEnvironment, UseSceneEnvironment};
use crate::host::Host;
use crate::labels::Contents;
use crate::pump::{self, SceneMessage};
use crate::render::{self, Handover, Reports};
use crate::requests::{self, Requests};
use crate::resource::Hitchless;
use crate::screen::{self, Loading, LoadingScreen, LoadingSettings};
use crate::sources::{self, Watchers};
use crate::states::{self, WhenLoaded};
use crate::swaps::FollowSwaps;
use crate::timing::{self, FrameEnd, Timing};
use crate::{cameras, morphs, paths, preloads, releases, zones};

/// Add it after `DefaultPlugins`. A server needs only `MinimalPlugins` and `AssetPlugin`.
pub struct HitchlessPlugin {
    builder: Mutex<Option<Builder>>,
    with_cameras: bool,
    with_warm_up: bool,
}

impl HitchlessPlugin {
    /// With your own loaders, budgets or workers. A builder that has no source reads from Bevy's. The plugin
    /// sets the uploader.
    pub fn new(builder: Builder) -> Self {
        Self { builder: Mutex::new(Some(builder)), with_cameras: true, with_warm_up: true }
    }

    /// Leaves out the cameras of glTF files. Otherwise the first of each is active, as with Bevy's loader.
    #[must_use]
    pub fn without_cameras(self) -> Self {
        Self { with_cameras: false, ..self }
    }

    /// Leaves each pipeline to be compiled when it is first drawn, as with Bevy's loader. That suits a game
    /// that replaces every material with its own.
    #[must_use]
    pub fn without_pipeline_warm_up(self) -> Self {
        Self { with_warm_up: false, ..self }
    }
}

/// Reads from Bevy's asset sources.
impl Default for HitchlessPlugin {
    fn default() -> Self {
        Self::new(hitchless::builder())
    }
}

/// The plugin's systems. They run in the `SpawnScene` schedule, between `Update` and `PostUpdate`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HitchlessSystems;

impl Plugin for HitchlessPlugin {
    fn build(&self, app: &mut App) {
        let before_pump = (
            pump::begin_frame,
            pump::follow_device.run_if(resource_exists::<RenderDevice>),
            sources::reload_saved.run_if(resource_exists::<Watchers>),
            (screen::configure.run_if(resource_changed::<LoadingSettings>), screen::hold),
            releases::release_unused,
            (zones::follow_origin, zones::move_groups).chain(),
            (requests::queue_changes, requests::start_loads, requests::steer_loads).chain(),
            preloads::follow,
            (zones::follow_zones, zones::follow_entities, zones::move_groups).chain(),
            zones::follow_viewers,
            cameras::follow,
            morphs::touch_newly_seen,
        );
        let after_pump = (
            requests::report_loads,
            requests::follow_edits,
            states::advance,
            screen::show,
            environment::apply,
            pump::end_frame,
        );
        let systems = (before_pump.chain(), pump::pump, after_pump.chain()).chain();
        app.init_resource::<LaterCosts>()
            .init_resource::<Loading>()
            .init_resource::<LoadingSettings>()
            .init_resource::<SceneEnvironment>()
            .init_resource::<Handover>()
            .init_resource::<Requests>()
            .add_plugins(FollowSwaps::<StandardMaterial>::default())
            .add_message::<SceneMessage>()
            .add_message::<MoveOrigin>()
            .add_observer(requests::detach_scene)
            .add_systems(SpawnScene, systems.in_set(HitchlessSystems))
            .add_systems(FrameEnd, timing::note_frame_end);
        app.world_mut().resource_mut::<MainScheduleOrder>().insert_after(Last, FrameEnd);
        register_types(app);
    }

    fn finish(&self, app: &mut App) {
        let builder = lock(&self.builder).take();
        let Some(mut builder) = builder else { return };
        ensure::<Mesh>(app);
        ensure::<Image>(app);
        ensure::<StandardMaterial>(app);
        ensure::<SkinnedMeshInverseBindposes>(app);
        ensure::<AnimationClip>(app);
        ensure::<Contents>(app);

        let server = app.world().resource::<AssetServer>().clone();
        let shares_sources = !builder.has_source();
        if shares_sources {
            builder = builder.source(sources::of(&server));
        }
        let mut streamer = build_streamer(app, builder);
        let assets = streamer.assets().clone();
        if server.watching_for_changes() {
            watch(app.world_mut(), &assets, shares_sources);
        }
        let hitchless =
            Hitchless { assets, images: default(), labels: default(), server, shares_sources };
        // With the settings that the scene has loaded it with.
        let loader = hitchless.clone();
        let load_image = move |path: &str| loader.image_of(&loader.load(&paths::in_source(path)));
        let images = hitchless.images.clone();
        let mut host = Host::new(app.world(), &hitchless, images, self.with_cameras, load_image);
        host.warm_up.is_on = self.with_warm_up;

        let mut shares_thread = false;
        if let Some(render_app) = app.get_sub_app_mut(RenderApp)
            && let Some(uploads) = streamer.detach_uploads()
        {
            let reports = Reports::default();
            render::install(render_app, uploads.untied(), &hitchless, reports.clone());
            app.insert_resource(reports);
            shares_thread = !is_pipelined(app);
        }
        app.insert_non_send(Scenes::new(&hitchless))
            .insert_non_send(host)
            .insert_non_send(streamer)
            .insert_resource(Timing::new(&hitchless, shares_thread))
            .insert_resource(hitchless);
    }
}

fn register_types(app: &mut App) {
    app.register_type::<(Extras, HoldActivation, LoadPriority, LoadProgress, ModelAnimations)>()
        .register_type::<(Preload, SceneEntity, SceneGroup, StreamedScene, StreamingViewer, Zone)>()
        .register_type::<(LaterCosts, Loading, LoadingScreen, UseSceneEnvironment, WhenLoaded)>();
}

/// For an app without a renderer.
fn ensure<A: Asset>(app: &mut App) {
    if !app.world().contains_resource::<Assets<A>>() {
        app.init_asset::<A>();
    }
}

#[cfg(not(target_family = "wasm"))]
fn is_pipelined(app: &App) -> bool {
    app.get_sub_app(bevy::render::pipelined_rendering::RenderExtractApp).is_some()
}

#[cfg(target_family = "wasm")]
fn is_pipelined(_: &App) -> bool {
    false
}

/// With Bevy's device, and with the loaders that make Bevy's assets.
fn build_streamer(app: &App, mut builder: Builder) -> Streamer {
    let (world, mut slices_meshes) = (app.world(), false);
    if app.get_sub_app(RenderApp).is_some() {
        let device = world.get_resource::<RenderDevice>();
        let device = device.expect("HitchlessPlugin must be added after DefaultPlugins");
        builder = builder
            .uploader(WgpuUploader::new(device.wgpu_device(), world.resource::<RenderQueue>()));
        // Without this, as on WebGL2, each mesh has a buffer of its own, which Bevy fills as it makes it.
        let flags = world.resource::<RenderAdapter>().get_downlevel_capabilities().flags;
        slices_meshes = flags.contains(DownlevelFlags::BASE_VERTEX);
    }
    let gltf = app.get_added_plugins::<GltfPlugin>().pop();
    let turns = gltf.map(|it| it.convert_coordinates);
    if turns.is_some_and(|it| it.rotate_scene_entity || it.rotate_meshes) {
        warn!(
            "Hitchless does not follow `GltfPlugin::convert_coordinates`; turn the entity instead"
        );
    }
    if gltf.is_some_and(|it| it.default_sampler != GltfPlugin::default().default_sampler) {
        warn!(
            "Hitchless does not follow `GltfPlugin::default_sampler`; set the sampler in the model"
        );
    }
    let custom_attributes = gltf.map(|it| it.custom_vertex_attributes.clone()).unwrap_or_default();
    let dispatcher = Arc::new(OnceLock::<Dispatcher>::new());
    let posts = dispatcher.clone();
    let stager = Stager::new(world, custom_attributes, slices_meshes, move |arrival| {
        if let Some(posts) = posts.get() {
            posts.post_with(move |host: &mut Host| host.receive(arrival));
        }
    });
    let builder = builder.loader(ModelLoader(stager.clone())).loader(GroundLoader(stager));
    let streamer = builder.with_yielding_workers().build();
    dispatcher.get_or_init(|| streamer.assets().dispatcher());
    streamer
}

fn watch(world: &mut World, assets: &hitchless::Assets, shares_sources: bool) {
    if shares_sources {
        let watchers = Watchers::new(world, assets);
        return world.insert_resource(watchers);
    }
    match assets.watch() {
        Ok(watch) => world.insert_non_send(watch),
        Err(error) => warn!("Hitchless has no hot reload: {error}"),
    }
}
