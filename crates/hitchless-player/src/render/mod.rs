//! A forward renderer: culls, sorts into instanced draws, and draws those and the sky.

mod camera;
mod catalog;
mod parts;
mod pipelines;
mod surface;

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use glam::{Affine3, Mat4, Vec3};
use hitchless::model::Material;
use hitchless::scene::Scenes;
use hitchless::wgpu_29::{BufferExt, Pipeline, TextureExt};
use hitchless::{Assets, Handle, Mesh, ModelSettings, State, TextureKind};
use wgpu::{BufferUsages, TextureUsages};

#[cfg(not(target_family = "wasm"))]
pub(crate) use self::camera::facing;
use self::camera::{Eye, Orbit};
pub(crate) use self::catalog::{Catalog, Owner};
pub(crate) use self::parts::PartsLoader;
use self::parts::{Geometry, ball_around};
use self::pipelines::{DEPTH, Target, Variant, layout, mesh_settings};
pub(crate) use self::surface::LEVEL_COLORS;
use self::surface::{Surface, Surfaces};
use crate::components::{Camera, Component, Sun};
use crate::gpu::Gpu;
use crate::input::Inputs;
use crate::stage::{Entity, Shape, Stage};

/// A shape that is shown in this frame.
struct Shown<'a> {
    entity: &'a Entity,
    shape: &'a Shape,
    geometry: Geometry,
}

impl Shown<'_> {
    /// For a mesh that has the model's material of this index.
    fn surface<'a>(
        &self,
        material: Option<usize>,
        catalog: &'a Catalog,
        [plain, missing]: &'a [Surface; 2],
    ) -> Option<&'a Surface> {
        match (&self.entity.material, self.shape, material) {
            (_, Shape::Model(..), _) if matches!(self.geometry, Geometry::Missing(_)) => {
                Some(missing)
            }
            (Some(own), ..) if own.state() == State::Failed => Some(missing),
            (Some(own), ..) => catalog.surface((own.id(), 0)),
            (None, Shape::Model(model, _), Some(index)) => catalog.surface((model.id(), index)),
            _ => Some(plain),
        }
    }
}

struct Draw<'a> {
    /// 0 if it is opaque; else less for what is farther.
    order: u32,
    surface: &'a Surface,
    mesh: &'a Mesh,
    is_mirrored: bool,
    world: Mat4,
}

impl Draw<'_> {
    /// Draws that are equal in this are instances of one.
    fn key(&self) -> impl Ord + use<> {
        (self.order, ptr::from_ref(self.surface), ptr::from_ref(self.mesh), self.is_mirrored)
    }
}

pub(crate) struct Renderer {
    gpu: Gpu,
    assets: Assets,
    target: Target,
    /// The depth, and the colour if it is multisampled.
    attachments: Option<(wgpu::TextureView, Option<wgpu::TextureView>)>,
    view: (wgpu::Buffer, wgpu::BindGroup),
    instances: wgpu::Buffer,
    pipelines: HashMap<Variant, Handle<Pipeline>>,
    skies: HashMap<Option<TextureKind>, Handle<Pipeline>>,
    surfaces: Surfaces,
    /// For what has no material, and for what is missing.
    plain: Rc<[Surface; 2]>,
    orbit: Orbit,
    /// Whether surfaces are tinted by the resident level of their textures.
    pub(crate) shows_levels: bool,
    /// How often something in view was left out because it was not ready.
    pub(crate) left_out: usize,
}

impl Renderer {
    pub(crate) fn new(
        gpu: &Gpu,
        assets: &Assets,
        format: wgpu::TextureFormat,
        antialias: bool,
    ) -> Self {
        let mut surfaces = Surfaces::new(gpu);
        let plain = [[0.7, 0.7, 0.7, 1.0], [1.0, 0.0, 1.0, 1.0]].map(|color| {
            let mut material = Material::default();
            (material.base_color, material.metallic) = (color, 0.0);
            surfaces.make(&material)
        });
        let buffer = gpu.buffer(13 * 16, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let group =
            gpu.bind(&layout(true, 0, Default::default()), vec![buffer.as_entire_binding()]);
        let mut renderer = Self {
            gpu: gpu.clone(),
            assets: assets.clone(),
            target: Target(format, if antialias { 4 } else { 1 }),
            attachments: None,
            view: (buffer, group),
            instances: gpu.buffer(48, BufferUsages::VERTEX | BufferUsages::COPY_DST),
            pipelines: HashMap::new(),
            skies: HashMap::new(),
            surfaces,
            plain: Rc::new(plain),
            orbit: Orbit::default(),
            shows_levels: false,
            left_out: 0,
        };
        // These belong to no material, so no scene would wait for them.
        renderer.pipeline(renderer.plain[0].variant.clone());
        drop([None, Some(TextureKind::Flat)].map(|kind| renderer.sky_pipeline(kind)));
        renderer
    }

    pub(crate) fn is_warm(&self) -> bool {
        self.pipelines.values().chain(self.skies.values()).all(|pipeline| pipeline.is_done())
    }

    /// With these, a model is ready only when its materials' pipelines are warm.
    pub(crate) fn model_settings(&self) -> ModelSettings {
        let target = self.target;
        ModelSettings::default().with_meshes(mesh_settings()).with_pipelines(
            move |ctx, material| {
                let variant = Variant::of(material);
                let (path, desc) = variant.describe(target);
                vec![ctx.depend::<Pipeline>(path, desc).untyped()]
            },
        )
    }

    /// One that a material has named is found ready. Those of lines, points and mirrored meshes are
    /// made now, in the background.
    fn pipeline(&mut self, variant: Variant) -> Option<wgpu::RenderPipeline> {
        let handle = self.pipelines.entry(variant).or_insert_with_key(|variant| {
            let (path, desc) = variant.describe(self.target);
            self.assets.request(path).settings(desc).load()
        });
        handle.get().map(|pipeline| pipeline.wgpu().clone())
    }

    fn sky_pipeline(&mut self, kind: Option<TextureKind>) -> Option<wgpu::RenderPipeline> {
        let request = || {
            self.assets.request("sky pipeline").settings(self.target.describe_sky(kind).0).load()
        };
        self.skies.entry(kind).or_insert_with(request).get().map(|pipeline| pipeline.wgpu().clone())
    }

    fn shown<'a>(&mut self, stage: &'a Stage, scenes: &mut Scenes) -> Vec<Shown<'a>> {
        let entities = stage.shown.values().flat_map(|cast| &cast.entities);
        let mut shown = Vec::new();
        for entity in entities.filter(|entity| entity.is_shown) {
            for shape in &entity.shapes {
                let (state, geometry) = match shape {
                    Shape::Model(it, node) => {
                        (it.state(), it.get().map(|model| Geometry::Model(model, *node)))
                    }
                    Shape::Terrain(it) => (it.state(), it.get().map(Geometry::Terrain)),
                };
                let placeholder = (state == State::Failed).then(|| scenes.placeholder_mesh().ok());
                match geometry.or(placeholder.flatten().map(|it| Geometry::Missing(it.into()))) {
                    Some(geometry) => shown.push(Shown { entity, shape, geometry }),
                    None => self.left_out += 1,
                }
            }
        }
        shown
    }

    fn eye(&self, stage: &Stage, shown: &[Shown<'_>], aspect: f32) -> Eye {
        let camera = stage.components().find_map(|(id, entity, component)| match component {
            Component::Camera(camera) => {
                let look_at = camera.look_at.map(|target| target + stage.shown[&id.group].shift);
                Some(Eye::new(entity.world, Camera { look_at, ..*camera }, aspect))
            }
            _ => None,
        });
        camera.unwrap_or_else(|| {
            let mut bounds = [Vec3::INFINITY, Vec3::NEG_INFINITY];
            for Shown { entity, geometry, .. } in shown {
                geometry.each_mesh(entity.world, |mesh, _, world| {
                    for corner in 0..8 {
                        let corner = world.transform_point3(
                            [0, 1, 2].map(|axis| mesh.bounds[corner >> axis & 1][axis]).into(),
                        );
                        bounds = [bounds[0].min(corner), bounds[1].max(corner)];
                    }
                });
            }
            self.orbit.eye(bounds, aspect)
        })
    }

    /// Returns where the scene's camera is, and its field of view. The orbit follows what has loaded, so
    /// it is no viewer to stream around.
    pub(crate) fn draw(
        &mut self,
        (encoder, target): (&mut wgpu::CommandEncoder, &wgpu::TextureView),
        (stage, scenes): (&Stage, &mut Scenes),
        inputs: &Inputs,
    ) -> Option<(Vec3, f32)> {
        let size = [target.texture().width(), target.texture().height()];
        self.orbit.steer(inputs);
        let (shown, plain) = (self.shown(stage, scenes), self.plain.clone());
        let eye = self.eye(stage, &shown, size[0] as f32 / size[1] as f32);
        let (sees, mut draws) = (eye.sees(), Vec::new());
        for item in &shown {
            item.geometry.each_mesh(item.entity.world, |mesh, material, world| {
                let ball = ball_around(mesh, &world);
                if !sees(ball) {
                    return;
                }
                let Some(surface) = item.surface(material, &stage.catalog, &plain) else {
                    return self.left_out += 1;
                };
                let distance = ball.0.distance(eye.position);
                let order = if surface.variant.is_blended { !distance.to_bits() } else { 0 };
                let is_mirrored = world.determinant() < 0.0;
                draws.push(Draw { order, surface, mesh, is_mirrored, world });
            });
        }
        draws.sort_unstable_by_key(Draw::key);
        self.write_buffers(stage, &eye, &draws);

        let Target(format, samples) = self.target;
        let kept = self
            .attachments
            .take()
            .filter(|(depth, _)| depth.texture().size() == target.texture().size());
        let attachment =
            |format| self.gpu.texture(size, format, TextureUsages::RENDER_ATTACHMENT, [1, samples]);
        let (depth, multisampled) =
            self.attachments
                .insert(kept.unwrap_or_else(|| {
                    (attachment(DEPTH), (samples > 1).then(|| attachment(format)))
                }))
                .clone();
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: multisampled.as_ref().unwrap_or(target),
                resolve_target: multisampled.as_ref().map(|_| target),
                depth_slice: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                    store: wgpu::StoreOp::Store,
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops: Some(Default::default()),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_bind_group(0, &self.view.1, &[]);
        let opaque = draws.partition_point(|draw| draw.order == 0);
        self.draw_all(&mut pass, &draws[..opaque], 0);
        self.draw_sky(&mut pass, stage);
        self.draw_all(&mut pass, &draws[opaque..], opaque);
        (!eye.is_orbit).then_some((eye.position, eye.fov))
    }

    fn write_buffers(&mut self, stage: &Stage, eye: &Eye, draws: &[Draw<'_>]) {
        let sun = stage
            .components()
            .find_map(|(.., it)| if let Component::Sun(sun) = it { Some(*sun) } else { None });
        let Sun { direction, color } = sun.unwrap_or_default();
        let ambient = stage.environment.ambient.map_or(Vec3::new(0.42, 0.45, 0.5), Vec3::from);
        let fog =
            stage.environment.fog.map(|fog| Vec3::from(fog.color).extend(fog.density.max(0.0)));
        let mut vectors = [eye.position, -direction.normalize_or(Vec3::NEG_Y), color, ambient]
            .map(|it| it.extend(0.0).to_array());
        vectors[3][3] = f32::from(self.shows_levels);
        let view =
            [eye.world_to_clip.to_cols_array_2d(), eye.clip_to_ray.to_cols_array_2d(), vectors]
                .concat();
        self.gpu.queue.write_buffer(
            &self.view.0,
            0,
            bytemuck::cast_slice(&[view, vec![fog.unwrap_or_default().to_array()]].concat()),
        );

        let places: Vec<_> =
            draws.iter().map(|draw| Affine3::from_mat4(draw.world).to_cols_array()).collect();
        let bytes: &[u8] = bytemuck::cast_slice(&places);
        if bytes.len() as u64 > self.instances.size() {
            self.instances =
                self.gpu.buffer(bytes.len().next_power_of_two(), self.instances.usage());
        }
        self.gpu.queue.write_buffer(&self.instances, 0, bytes);
    }

    fn draw_all(&mut self, pass: &mut wgpu::RenderPass<'_>, draws: &[Draw<'_>], mut first: usize) {
        for run in draws.chunk_by(|a, b| a.key() == b.key()) {
            let Draw { surface, mesh, is_mirrored, .. } = &run[0];
            let mut variant = surface.variant.clone();
            (variant.is_mirrored, variant.topology) = (*is_mirrored, mesh.topology);
            let indices = mesh
                .indices
                .as_ref()
                .and_then(|indices| Some((indices.buffer.slice()?, indices.count)));
            if let (Some(pipeline), Some(vertices), Some((indices, count))) =
                (self.pipeline(variant), mesh.vertices.slice(), indices)
            {
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(1, &surface.group, &[]);
                pass.set_vertex_buffer(0, vertices);
                pass.set_vertex_buffer(1, self.instances.slice(48 * first as u64..));
                pass.set_index_buffer(indices, wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..count, 0, 0..run.len() as u32);
            } else {
                self.left_out += 1;
            }
            first += run.len();
        }
    }

    fn draw_sky(&mut self, pass: &mut wgpu::RenderPass<'_>, stage: &Stage) {
        let picture = stage.environment.sky.as_ref().and_then(|sky| sky.get());
        let picture =
            picture.filter(|it| matches!(it.desc().kind, TextureKind::Flat | TextureKind::Cube));
        let kind = picture.as_ref().map(|picture| picture.desc().kind);
        let Some(pipeline) = self.sky_pipeline(kind) else { return };
        let sampler =
            self.surfaces.sampler((wgpu::FilterMode::Linear, [wgpu::AddressMode::Repeat; 2]));
        let view =
            picture.as_ref().and_then(|picture| picture.view()).unwrap_or(&self.surfaces.unused);
        let resources = vec![
            wgpu::BindingResource::TextureView(view),
            wgpu::BindingResource::Sampler(&sampler),
        ];
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(1, &self.gpu.bind(&self.target.describe_sky(kind).1, resources), &[]);
        pass.draw(0..3, 0..1);
    }
}
