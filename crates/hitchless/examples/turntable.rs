//! A game on plain wgpu and winit: it turns the meshes of the model that it is given, and keeps its
//! frame rate while that loads. The background brightens with the progress.
//!
//! It streams under a GPU budget. The wheel zooms, and the textures get the detail that is then needed.
//! `bind_materials` shows how a game keeps its bind groups in step with that.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use hitchless::wgpu_29::{BufferExt, Pipeline, PipelineDesc, TextureExt, attach};
use hitchless::{
    Attribute, EventKind, Handle, IndexFormat, MeshSettings, Model, ModelSettings, Streamer,
    Texture, Want,
};
use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
use winit::event::{MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

const SIDE: u32 = 600;
const GPU_BUDGET: u64 = 64 << 20;
const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
const SHADER: &str = "
struct View { middle: vec3f, reach: f32, angle: f32, zoom: f32 }
@group(0) @binding(0) var<uniform> view: View;
@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var filtering: sampler;
struct Corner { @builtin(position) at: vec4f, @location(0) light: f32, @location(1) uv: vec2f }
fn turned(v: vec3f) -> vec3f {
    return vec3f(v.x * cos(view.angle) + v.z * sin(view.angle), v.y, v.z * cos(view.angle) - v.x * sin(view.angle));
}
@vertex fn place(@location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f) -> Corner {
    let at = turned(position - view.middle) / view.reach;
    return Corner(vec4f(at.xy * view.zoom, 0.5 - 0.5 * at.z, 1), max(dot(turned(normal), vec3f(0.4, 0.6, 0.7)), 0.05), uv);
}
@fragment fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.light * textureSample(picture, filtering, corner.uv).rgb, 1);
}";

struct Game {
    streamer: Streamer,
    model: Handle<Model>,
    pipeline: Handle<Pipeline>,
    /// By the index of a material. Each holds its texture, so that the budget counts it while it is bound.
    materials: HashMap<Option<usize>, (wgpu::BindGroup, Arc<Texture>)>,
    sampler: wgpu::Sampler,
    zoom: f32,
    view: wgpu::Buffer,
    depth: wgpu::TextureView,
    surface: wgpu::Surface<'static>,
    device: wgpu::Device,
    queue: wgpu::Queue,
    window: Arc<Window>,
}

impl Game {
    fn new(events: &ActiveEventLoop, file: &Path) -> Result<Self, Box<dyn Error>> {
        let size = winit::dpi::PhysicalSize::new(SIDE, SIDE);
        let window = Window::default_attributes().with_inner_size(size).with_resizable(false);
        let (window, instance) =
            (Arc::new(events.create_window(window)?), wgpu::Instance::default());
        let surface = instance.create_surface(window.clone())?;
        let options = wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let config =
            surface.get_default_config(&adapter, size.width, size.height).ok_or("no screen")?;
        surface.configure(&device, &config);

        let (folder, name) = file.parent().zip(file.file_name()).ok_or("name a model")?;
        let builder = hitchless::from_folder(Path::new(".").join(folder)).gpu_budget(GPU_BUDGET);
        let streamer = attach(builder, &device, &queue).build();
        let meshes = MeshSettings::default()
            .with_attributes([Attribute::Position, Attribute::Normal, Attribute::TexCoord(0)])
            .with_index_format(IndexFormat::U32);
        let settings = ModelSettings::default().with_meshes(meshes);
        let model = streamer.assets().request(&name.to_string_lossy()).settings(settings).load();
        model.on_done(|result| result.err().into_iter().for_each(|error| eprintln!("{error}")));
        let pipeline =
            streamer.assets().request("turntable").settings(pipeline(config.format)).load();

        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let view = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 32,
            usage,
            mapped_at_creation: false,
        });
        let depth = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: size.width,
                height: size.height,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: DEPTH,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        let depth = depth.create_view(&Default::default());
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let (materials, zoom) = (HashMap::new(), 1.0);
        Ok(Self {
            streamer,
            model,
            pipeline,
            materials,
            sampler,
            zoom,
            view,
            depth,
            surface,
            device,
            queue,
            window,
        })
    }

    /// Makes the bind group of each material that has none yet, or whose texture has been swapped.
    fn bind_materials(&mut self) -> Option<()> {
        let (model, pipeline) = (self.model.get()?, self.pipeline.get()?);
        for index in (0..model.materials.len()).map(Some).chain([None]) {
            let slot = index.and_then(|it| model.materials[it].base_color_texture.as_ref());
            let is_swapped = self.streamer.events().iter().any(|event| {
                event.kind == EventKind::Swapped
                    && slot.is_some_and(|it| it.texture.id() == event.id)
            });
            if self.materials.contains_key(&index) && !is_swapped {
                continue;
            }
            let texture = match slot.and_then(|slot| slot.texture.get()) {
                Some(texture) => texture,
                None => self.streamer.placeholder([255; 4]).ok()?.into(),
            };
            let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
            let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.wgpu().get_bind_group_layout(1),
                entries: &[
                    entry(0, wgpu::BindingResource::TextureView(texture.view()?)),
                    entry(1, wgpu::BindingResource::Sampler(&self.sampler)),
                ],
            });
            self.materials.insert(index, (group, texture));
        }
        Some(())
    }

    fn frame(&mut self) {
        self.streamer.pump();
        self.bind_materials();
        let (Success(frame) | Suboptimal(frame)) = self.surface.get_current_texture() else {
            self.queue.submit([]);
            return;
        };
        let background = wgpu::Color { r: 0.0, g: 0.0, b: 0.1 * self.model.progress(), a: 1.0 };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &frame.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(background),
                    ..Default::default()
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(1.0),
                    ..Default::default()
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        self.draw(&mut pass);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        frame.present();
    }

    /// `None` until all is ready.
    fn draw(&self, pass: &mut wgpu::RenderPass<'_>) -> Option<()> {
        let (model, pipeline) = (self.model.get()?, self.pipeline.get()?);
        let primitives = || model.meshes.iter().flat_map(|group| &group.primitives);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let ends = primitives().flat_map(|it| it.mesh.bounds.map(|corner| corner[axis]));
            ends.fold([f32::MAX, f32::MIN], |[low, high], at| [low.min(at), high.max(at)])
        });
        let reach = (x[1] - x[0]).hypot(y[1] - y[0]).hypot(z[1] - z[0]) / 2.0;
        let [x, y, z] = [x, y, z].map(|[low, high]| low.midpoint(high));
        let angle = self.streamer.assets().now().as_secs_f32();
        let view = [x, y, z, reach, angle, self.zoom];
        self.queue.write_buffer(&self.view, 0, bytemuck::cast_slice(&view));
        self.model.set_want(Want::pixels_per_unit(self.zoom * SIDE as f32 / (2.0 * reach)));

        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.wgpu().get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: self.view.as_entire_binding(),
            }],
        });
        pass.set_pipeline(pipeline.wgpu());
        pass.set_bind_group(0, &bindings, &[]);
        // Meshes are looked up in every frame, so a new level of theirs needs nothing more.
        for (mesh, material) in primitives().map(|it| (&it.mesh, it.material)) {
            pass.set_bind_group(1, &self.materials.get(&material)?.0, &[]);
            let indices = mesh.indices.as_ref()?;
            pass.set_vertex_buffer(0, mesh.vertices.slice()?);
            pass.set_index_buffer(indices.buffer.slice()?, wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..indices.count, 0, 0..1);
        }
        Some(())
    }
}

fn pipeline(screen: wgpu::TextureFormat) -> PipelineDesc {
    let ty = wgpu::BindingType::Buffer {
        ty: Default::default(),
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let view = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::VERTEX,
        ty,
        count: None,
    };
    let for_shading = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty,
        count: None,
    };
    let picture = wgpu::BindingType::Texture {
        sample_type: Default::default(),
        view_dimension: Default::default(),
        multisampled: false,
    };
    let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let attributes = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
    PipelineDesc::default()
        .with_source(SHADER)
        .with_bind_group(&[view])
        .with_bind_group(&[for_shading(0, picture), for_shading(1, sampler)])
        .with_vertex_buffer(&wgpu::VertexBufferLayout {
            array_stride: 32,
            step_mode: Default::default(),
            attributes,
        })
        .with_target(screen)
        .with_depth(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        })
}

struct App(Option<Game>);

impl winit::application::ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match Game::new(events, Path::new(&std::env::args_os().nth(1).unwrap_or_default())) {
            Ok(game) => self.0 = Some(game),
            Err(error) => {
                eprintln!("{error}");
                events.exit();
            }
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.0) {
            (WindowEvent::CloseRequested, _) => events.exit(),
            (WindowEvent::MouseWheel { delta, .. }, Some(game)) => {
                game.zoom *= 1.2_f32.powf(match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines,
                    MouseScrollDelta::PixelDelta(by) => by.y as f32 / 40.0,
                });
            }
            (WindowEvent::RedrawRequested, Some(game)) => {
                game.frame();
                game.window.request_redraw();
            }
            _ => {}
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    Ok(EventLoop::new()?.run_app(&mut App(None))?)
}
