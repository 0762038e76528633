//! A forward renderer: culls, sorts into instanced draws, and draws those and the sky.

mod camera;
mod catalog;
mod pipelines;

use std::collections::HashMap;
use std::rc::Rc;

use glam::{Affine3, Mat4, Vec3};
use hitchless::model::Material;
use hitchless::scene::Scenes;
use hitchless::wgpu_29::{BufferExt, Pipeline, TextureExt};
use hitchless::{AssetId, Assets, Handle, Mesh, ModelSettings, State, TextureKind};
use wgpu::{BufferUsages, TextureUsages};

#[cfg(not(target_family = "wasm"))]
pub(crate) use self::camera::facing;
use self::camera::{Eye, Orbit};
use self::catalog::{Catalog, Part, Surface, Surfaces, parts_of};
use self::pipelines::{DEPTH, Target, Variant, layout, mesh_settings};
use crate::components::{Component, Sun};
use crate::gpu::Gpu;
use crate::input::Inputs;
use crate::stage::{Entity, Shape, Stage};

struct Draw {
    /// 0 if it is opaque; else less for what is farther.
    order: u32,
    surface: Rc<Surface>,
    mesh: Rc<Mesh>,
    is_mirrored: bool,
    world: Mat4,
}

impl Draw {
    /// Draws that are equal in this are instances of one.
    fn key(&self) -> impl Ord + use<> {
        (self.order, Rc::as_ptr(&self.surface), Rc::as_ptr(&self.mesh), self.is_mirrored)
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
    catalog: Catalog,
    surfaces: Surfaces,
    /// For what has no material, and for what is missing.
    plain: [Rc<Surface>; 2],
    orbit: Orbit,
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
        let unused = gpu.texture(
            [4, 4],
            wgpu::TextureFormat::Rgba8UnormSrgb,
            TextureUsages::TEXTURE_BINDING,
            [3, 1],
        );
        let mut surfaces = Surfaces { gpu: gpu.clone(), unused, samplers: HashMap::new() };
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
            catalog: Catalog::new(),
            surfaces,
            plain,
            orbit: Orbit::default(),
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

    pub(crate) fn forget(&mut self, asset: AssetId) {
        self.catalog.remove(&asset);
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

    /// Calls `visit` with each part of each entity that is shown, and its place.
    fn each_part(
        &mut self,
        stage: &Stage,
        scenes: &mut Scenes,
        mut visit: impl FnMut(&mut Self, (&Entity, &Shape), &Part, Mat4),
    ) {
        for entity in
            stage.shown.values().flat_map(|cast| &cast.entities).filter(|entity| entity.is_shown)
        {
            for shape in &entity.shapes {
                let (asset, node) = match shape {
                    Shape::Model(model, node) => (model.untyped(), *node),
                    Shape::Terrain(terrain) => (terrain.untyped(), None),
                };
                let known = &mut self.catalog.entry(asset.id()).or_default().parts;
                *known = known.take().or_else(|| match shape {
                    _ if asset.state() == State::Failed => {
                        Some([Part::alone(&scenes.placeholder_mesh().ok()?)].into())
                    }
                    Shape::Model(model, _) => Some(parts_of(&*model.get()?).into()),
                    Shape::Terrain(terrain) => {
                        Some(terrain.get()?.chunks.iter().map(Part::alone).collect())
                    }
                });
                let Some(parts) = known.clone() else {
                    self.left_out += 1;
                    continue;
                };
                let first = node.map_or(0, |node| parts.partition_point(|part| part.node < node));
                for part in parts[first..]
                    .iter()
                    .take_while(|part| node.is_none_or(|node| part.node == node))
                {
                    if let Some(place) = node.map_or(part.in_model, |_| Some(part.in_node)) {
                        visit(self, (entity, shape), part, entity.world * place);
                    }
                }
            }
        }
    }

    fn surface(&mut self, (entity, shape): (&Entity, &Shape), part: &Part) -> Option<Rc<Surface>> {
        let (catalog, surfaces) = (&mut self.catalog, &mut self.surfaces);
        let mut find =
            |id: AssetId,
             index: usize,
             make: &mut dyn FnMut(&mut Surfaces) -> Option<Rc<Surface>>| {
                let known = &mut catalog.entry(id).or_default().surfaces;
                known
                    .get(&index)
                    .cloned()
                    .or_else(|| Some(known.entry(index).or_insert(make(surfaces)?).clone()))
            };
        match (&entity.material, shape, part.material) {
            (_, Shape::Model(model, _), _) if model.state() == State::Failed => {
                Some(self.plain[1].clone())
            }
            (Some(own), ..) if own.state() == State::Failed => Some(self.plain[1].clone()),
            (Some(own), ..) => find(own.id(), 0, &mut |all| Some(all.make(&*own.get()?))),
            (None, Shape::Model(model, _), Some(index)) => find(model.id(), index, &mut |all| {
                Some(all.make(model.get()?.materials.get(index)?))
            }),
            _ => Some(self.plain[0].clone()),
        }
    }

    fn eye(&mut self, stage: &Stage, scenes: &mut Scenes, aspect: f32) -> Eye {
        let camera = stage.components().find_map(|(_, entity, component)| match component {
            Component::Camera(camera) => Some(Eye::new(entity.world, *camera, aspect)),
            _ => None,
        });
        camera.unwrap_or_else(|| {
            let mut bounds = [Vec3::INFINITY, Vec3::NEG_INFINITY];
            self.each_part(stage, scenes, |_, _, part, world| {
                for corner in 0..8 {
                    let corner = world.transform_point3(
                        [0, 1, 2].map(|axis| part.mesh.bounds[corner >> axis & 1][axis]).into(),
                    );
                    bounds = [bounds[0].min(corner), bounds[1].max(corner)];
                }
            });
            self.orbit.eye(bounds, aspect)
        })
    }

    /// Returns where the scene's camera is. The orbit follows what has loaded, so it is no viewer to
    /// stream around, and the origin stands in for it.
    pub(crate) fn draw(
        &mut self,
        (encoder, target): (&mut wgpu::CommandEncoder, &wgpu::TextureView),
        (stage, scenes): (&Stage, &mut Scenes),
        inputs: &Inputs,
    ) -> Vec3 {
        let size = [target.texture().width(), target.texture().height()];
        self.orbit.steer(inputs);
        let eye = self.eye(stage, scenes, size[0] as f32 / size[1] as f32);
        let (sees, mut draws) = (eye.sees(), Vec::new());
        self.each_part(stage, scenes, |this, owner, part, world| {
            let bounds = part.bounds(&world);
            if !sees(bounds) {
                return;
            }
            let Some(surface) = this.surface(owner, part) else { return this.left_out += 1 };
            let order = if surface.variant.is_blended {
                !bounds.0.distance(eye.position).to_bits()
            } else {
                0
            };
            draws.push(Draw {
                order,
                surface,
                mesh: part.mesh.clone(),
                is_mirrored: world.determinant() < 0.0,
                world,
            });
        });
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
        if eye.is_orbit { Vec3::ZERO } else { eye.position }
    }

    fn write_buffers(&mut self, stage: &Stage, eye: &Eye, draws: &[Draw]) {
        let sun = stage
            .components()
            .find_map(|(.., it)| if let Component::Sun(sun) = it { Some(*sun) } else { None });
        let Sun { direction, color } = sun.unwrap_or_default();
        let ambient = stage.environment.ambient.map_or(Vec3::new(0.42, 0.45, 0.5), Vec3::from);
        let fog =
            stage.environment.fog.map(|fog| Vec3::from(fog.color).extend(fog.density.max(0.0)));
        let vectors = [eye.position, -direction.normalize_or(Vec3::NEG_Y), color, ambient]
            .map(|it| it.extend(0.0).to_array());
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

    fn draw_all(&mut self, pass: &mut wgpu::RenderPass<'_>, draws: &[Draw], mut first: usize) {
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
