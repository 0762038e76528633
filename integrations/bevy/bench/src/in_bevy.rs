//! The peers that are Bevy apps: each has no window.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bevy::app::{PluginsState, TaskPoolThreadAssignmentPolicy};
use bevy::asset::{AssetMetaCheck, RenderAssetUsages, UntypedAssetId};
use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::gltf::GltfLoaderSettings;
use bevy::image::ImageLoaderSettings;
use bevy::prelude::*;
use bevy::render::mesh::RenderMesh;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_asset::{RenderAsset, RenderAssetBytesPerFrame, RenderAssets};
use bevy::render::render_resource::TextureFormat;
use bevy::render::renderer::RenderDevice;
use bevy::render::texture::GpuImage;
use bevy::render::{Render, RenderApp, RenderSystems};
use hitchless_bevy::hitchless::{self, Priority, scene::Stage};
use hitchless_bevy::{
    Hitchless, HitchlessPlugin, LoadPriority, LoadProgress, Preload, StreamedScene,
};

use crate::measure::Subject;
use crate::work::{Peer, Work};

/// One file that has been asked for.
enum Ticket {
    Asset(UntypedHandle),
    Spawned(Entity, Handle<WorldAsset>),
    Streamed(Entity),
    Image(Handle<Image>),
    Model(hitchless::Handle<hitchless::Model>),
}

/// The images and the meshes that the render world has, which may be on a thread of its own.
#[derive(Resource, Clone, Default)]
struct OnGpu {
    ids: Arc<[Mutex<HashSet<UntypedAssetId>>; 2]>,
    is_wanted: Arc<AtomicBool>,
}

fn note_on_gpu<A: RenderAsset, const INDEX: usize>(
    assets: Res<RenderAssets<A>>,
    on_gpu: Res<OnGpu>,
) {
    if on_gpu.is_wanted.load(Relaxed) {
        let mut ids = on_gpu.ids[INDEX].lock().expect("no holder panics");
        ids.extend(assets.iter().map(|(id, _)| id.untyped()));
    }
}

pub(crate) struct Game {
    app: App,
    on_gpu: OnGpu,
    peer: Peer,
    /// Whether models are spawned too.
    spawns: bool,
    prepared: Option<Ticket>,
    tickets: Vec<Ticket>,
    /// How many tickets, from the first, are known to be done.
    done: usize,
    urgent: Option<Ticket>,
    /// Images, meshes and entities with a transform, before the request.
    before: [usize; 3],
}

impl Game {
    pub(crate) fn new(peer: Peer, work: Work, root: &Path) -> Self {
        let tuned = matches!(peer, Peer::Tuned | Peer::Uncapped | Peer::SameBlocks);
        let mut pools = TaskPoolOptions::default();
        if tuned {
            // Bevy decodes on its IO pool. This gives it as many threads as Hitchless has workers.
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            pools.io = TaskPoolThreadAssignmentPolicy {
                min_threads: cores,
                max_threads: cores,
                ..pools.io
            };
        }
        let meta_check = if tuned { AssetMetaCheck::Never } else { default() };
        let exit_condition = bevy::window::ExitCondition::DontExit;
        let mut app = App::new();
        let plugins = DefaultPlugins
            .set(TaskPoolPlugin { task_pool_options: pools })
            .set(WindowPlugin { primary_window: None, exit_condition, ..default() })
            .set(AssetPlugin { file_path: root.display().to_string(), meta_check, ..default() });
        app.add_plugins(match peer.is_pipelined() {
            true => plugins,
            false => plugins.disable::<PipelinedRenderingPlugin>(),
        });
        let on_gpu = OnGpu::default();
        let survey = (note_on_gpu::<GpuImage, 0>, note_on_gpu::<RenderMesh, 1>);
        app.sub_app_mut(RenderApp)
            .insert_resource(on_gpu.clone())
            .add_systems(Render, survey.in_set(RenderSystems::Cleanup));
        // Bevy's loader needs all its types registered.
        app.world().resource::<AppTypeRegistry>().write().register_derived_types();
        if peer == Peer::Tuned {
            app.insert_resource(RenderAssetBytesPerFrame::new(8 << 20));
        }
        if peer.has_plugin() {
            let plugin = HitchlessPlugin::new(hitchless::builder().cache_limit(0));
            app.add_plugins(if peer < Peer::Warming {
                plugin.without_pipeline_warm_up()
            } else {
                plugin
            });
        }
        while app.plugins_state() == PluginsState::Adding {
            bevy::tasks::tick_global_task_pools_on_main_thread();
        }
        app.finish();
        app.cleanup();
        if !tuned {
            // It faces away from the content: drawing in software would drown all else.
            let target = Image::new_target_texture(64, 64, TextureFormat::Rgba8UnormSrgb, None);
            let target = RenderTarget::Image(app.world_mut().add_asset(target).into());
            let place = Transform::from_xyz(0.0, 0.0, -100.0);
            app.world_mut().spawn((
                Camera3d::default(),
                target,
                place,
                Tonemapping::None,
                Msaa::Off,
            ));
        }
        let (prepared, tickets, done, urgent, before) = default();
        let spawns = !tuned && work != Work::SmallFiles;
        Self { app, on_gpu, peer, spawns, prepared, tickets, done, urgent, before }
    }

    fn ask(&mut self, path: &str, priority: Priority) -> Ticket {
        let (world, is_picture) = (self.app.world_mut(), path.ends_with(".png"));
        if let Some(hitchless) = world.get_resource::<Hitchless>() {
            return match () {
                () if is_picture => Ticket::Image(hitchless.image(path)),
                () if !self.spawns => Ticket::Model(hitchless.load(path)),
                () => Ticket::Streamed(
                    world.spawn((StreamedScene::new(path), LoadPriority(priority))).id(),
                ),
            };
        }
        let (server, path) = (world.resource::<AssetServer>(), path.to_owned());
        let usage =
            if self.peer < Peer::Tuned { default() } else { RenderAssetUsages::RENDER_WORLD };
        if self.spawns && !is_picture {
            let scene = server.load(GltfAssetLabel::Scene(0).from_asset(path));
            return Ticket::Spawned(world.spawn(WorldAssetRoot(scene.clone())).id(), scene);
        }
        Ticket::Asset(if is_picture {
            let settings = move |it: &mut ImageLoaderSettings| it.asset_usage = usage;
            server.load_builder().with_settings(settings).load::<Image>(path).untyped()
        } else {
            let settings = move |it: &mut GltfLoaderSettings| {
                (it.load_meshes, it.load_materials) = (usage, usage)
            };
            server.load_builder().with_settings(settings).load::<Gltf>(path).untyped()
        })
    }

    fn is_done(&self, ticket: &Ticket) -> bool {
        let world = self.app.world();
        let has = |id: bevy::asset::UntypedAssetId| {
            let state = world.resource::<AssetServer>().recursive_dependency_load_state(id);
            assert!(!state.is_failed(), "{state:?}");
            state.is_loaded()
        };
        match ticket {
            Ticket::Asset(handle) => has(handle.id()),
            Ticket::Spawned(root, scene) => {
                has(scene.into()) && world.get::<Children>(*root).is_some()
            }
            Ticket::Streamed(root) => world.get::<LoadProgress>(*root).is_some_and(|it| {
                assert_ne!(it.stage, Stage::Failed);
                it.stage == Stage::Done
            }),
            Ticket::Image(image) => world.resource::<Assets<Image>>().contains(image),
            Ticket::Model(model) => {
                assert_eq!(model.error(), None);
                model.is_ready() && world.resource::<Hitchless>().dispatcher().queued() == 0
            }
        }
    }

    fn is_uploaded<A: Asset>(&self, index: usize) -> bool {
        let on_gpu = self.on_gpu.ids[index].lock().expect("no holder panics");
        self.app.world().resource::<Assets<A>>().ids().all(|id| on_gpu.contains(&id.untyped()))
    }

    fn counts(&mut self) -> [usize; 3] {
        let world = self.app.world_mut();
        let entities = world.query::<&Transform>().iter(world).len();
        [world.resource::<Assets<Image>>().len(), world.resource::<Assets<Mesh>>().len(), entities]
    }
}

impl Subject for Game {
    fn frame(&mut self) {
        self.app.update();
    }

    fn prepare(&mut self, paths: &[String]) -> bool {
        let (world, path) = (self.app.world_mut(), paths[0].clone());
        let ticket = self.prepared.take().unwrap_or_else(|| match self.peer {
            Peer::Plugin => Ticket::Streamed(world.spawn(Preload::new(path.as_str())).id()),
            _ => Ticket::Asset(world.load_asset::<Gltf>(path).untyped()),
        });
        let done = self.is_done(&ticket);
        self.before = self.counts();
        self.prepared = Some(ticket);
        done
    }

    fn request(&mut self, paths: &[String]) {
        self.before = self.counts();
        self.tickets = paths.iter().map(|path| self.ask(path, Priority::NORMAL)).collect();
    }

    fn request_urgently(&mut self, path: &str) {
        self.urgent = Some(self.ask(path, Priority::URGENT));
    }

    fn has_urgent(&mut self) -> bool {
        self.urgent.as_ref().is_some_and(|ticket| self.is_done(ticket))
    }

    fn is_loaded(&mut self) -> bool {
        self.done += self.tickets[self.done..].iter().take_while(|it| self.is_done(it)).count();
        let is_loaded = self.done == self.tickets.len()
            && self.is_uploaded::<Image>(0)
            && self.is_uploaded::<Mesh>(1);
        // With many small files, the survey would weigh on every frame.
        self.on_gpu.is_wanted.store(
            !is_loaded && (self.tickets.len() < 100 || self.done == self.tickets.len()),
            Relaxed,
        );
        is_loaded
    }

    fn await_gpu(&mut self) {
        let device = self.app.world().resource::<RenderDevice>();
        device.poll(wgpu::PollType::wait_indefinitely()).expect("the GPU finishes");
    }

    fn release(&mut self) {
        for ticket in self.tickets.drain(..) {
            if let Ticket::Spawned(root, _) | Ticket::Streamed(root) = ticket {
                self.app.world_mut().despawn(root);
            }
        }
    }

    fn is_unloaded(&mut self) -> bool {
        let [images, meshes, entities] = self.counts();
        entities <= self.before[2]
            && (self.prepared.is_some() || (images <= self.before[0] && meshes <= self.before[1]))
    }
}
