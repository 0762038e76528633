//! Draws once with a pipeline, on objects made for that, since some drivers compile only then.

use futures_channel::oneshot;
use hitchless_core::{LoadContext, Result};
use wgpu::{
    BindingType, SamplerBindingType, TextureFormat, TextureSampleType, TextureUsages,
    TextureViewDimension,
};

use super::device::checked;
use super::local::Local;
use super::pipeline_desc::{PipelineDesc, StandIn};
use super::wgpu;

/// Every device can bind a buffer of this size, and a shader seldom needs more.
const BUFFER_BYTES: u64 = 16 << 10;

pub(super) struct Gpu {
    pub(super) device: Local<wgpu::Device>,
    pub(super) queue: Local<wgpu::Queue>,
}

enum Bound {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

struct Props<'a>(&'a wgpu::Device);

impl Props<'_> {
    fn buffer(&self, usage: wgpu::BufferUsages, size: u64) -> wgpu::Buffer {
        self.0.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn texture(
        &self,
        format: TextureFormat,
        dimension: TextureViewDimension,
        usage: TextureUsages,
        [mip_level_count, sample_count]: [u32; 2],
    ) -> wgpu::TextureView {
        let (wide, tall) = format.block_dimensions();
        let is_cube =
            matches!(dimension, TextureViewDimension::Cube | TextureViewDimension::CubeArray);
        let is_line = dimension == TextureViewDimension::D1;
        let size = wgpu::Extent3d {
            width: 4 * wide * tall,
            height: if is_line { 1 } else { 4 * wide * tall },
            depth_or_array_layers: if is_cube { 6 } else { 1 },
        };
        let texture = self.0.create_texture(&super::bridge::for_view!(
            dimension,
            wgpu::TextureDescriptor {
                label: None,
                size,
                mip_level_count: if is_line || sample_count > 1 { 1 } else { mip_level_count },
                sample_count,
                dimension: dimension.compatible_texture_dimension(),
                format,
                usage,
                view_formats: &[],
            }
        ));
        texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(dimension),
            ..Default::default()
        })
    }

    /// `None` for a kind of binding that cannot be stood in for.
    fn bound(&self, kind: BindingType, stand_in: Option<StandIn>) -> Option<Bound> {
        Some(match kind {
            BindingType::Buffer { ty, min_binding_size, .. } => {
                let is_uniform = ty == wgpu::BufferBindingType::Uniform;
                let usage = if is_uniform {
                    wgpu::BufferUsages::UNIFORM
                } else {
                    wgpu::BufferUsages::STORAGE
                };
                let most = self.0.limits().max_uniform_buffer_binding_size.min(4 * BUFFER_BYTES);
                Bound::Buffer(self.buffer(usage, min_binding_size.map_or(most, u64::from)))
            }
            BindingType::Sampler(kind) => {
                let usual = if kind == SamplerBindingType::NonFiltering {
                    wgpu::FilterMode::Nearest
                } else {
                    wgpu::FilterMode::Linear
                };
                let (filter, wrap) = match stand_in {
                    Some(StandIn::Sampler(filter, wrap)) => (filter, wrap),
                    _ => (usual, wgpu::AddressMode::Repeat),
                };
                Bound::Sampler(
                    self.0.create_sampler(&wgpu::SamplerDescriptor {
                        address_mode_u: wrap,
                        address_mode_v: wrap,
                        address_mode_w: wrap,
                        mag_filter: filter,
                        min_filter: filter,
                        mipmap_filter: match filter {
                            wgpu::FilterMode::Linear => wgpu::MipmapFilterMode::Linear,
                            wgpu::FilterMode::Nearest => wgpu::MipmapFilterMode::Nearest,
                        },
                        compare: (kind == SamplerBindingType::Comparison)
                            .then_some(wgpu::CompareFunction::LessEqual),
                        ..Default::default()
                    }),
                )
            }
            BindingType::Texture { sample_type, view_dimension, multisampled } => {
                let (format, has_mips) = match (stand_in, sample_type) {
                    (Some(StandIn::Texture(format, has_mips)), _) => (format, has_mips),
                    (_, TextureSampleType::Float { .. }) => (TextureFormat::Rgba8UnormSrgb, true),
                    (_, TextureSampleType::Depth) => (TextureFormat::Depth32Float, false),
                    (_, TextureSampleType::Sint) => (TextureFormat::Rgba8Sint, false),
                    (_, TextureSampleType::Uint) => (TextureFormat::Rgba8Uint, false),
                };
                let mut usage = TextureUsages::TEXTURE_BINDING;
                usage.set(TextureUsages::RENDER_ATTACHMENT, multisampled);
                let counts = [if has_mips { 3 } else { 1 }, if multisampled { 4 } else { 1 }];
                Bound::Texture(self.texture(format, view_dimension, usage, counts))
            }
            BindingType::StorageTexture { format, view_dimension, .. } => Bound::Texture(
                self.texture(format, view_dimension, TextureUsages::STORAGE_BINDING, [1, 1]),
            ),
            _ => return None,
        })
    }

    fn draw(
        &self,
        pipeline: &wgpu::RenderPipeline,
        desc: &PipelineDesc,
    ) -> Option<wgpu::CommandBuffer> {
        let target = |format| {
            self.texture(
                format,
                TextureViewDimension::D2,
                TextureUsages::RENDER_ATTACHMENT,
                [1, desc.multisample.count],
            )
        };
        let views: Vec<_> =
            desc.targets.iter().flatten().map(|state| target(state.format)).collect();
        let colors = views.iter().map(|view| {
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })
        });
        let depth = desc.depth.as_ref().map(|state| (target(state.format), state.format));
        let mut encoder = self.0.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &colors.collect::<Vec<_>>(),
            depth_stencil_attachment: depth.as_ref().map(|(view, format)| {
                wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: format.has_depth_aspect().then(Default::default),
                    stencil_ops: format.has_stencil_aspect().then(Default::default),
                }
            }),
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        for (group, entries) in (0..).zip(&desc.groups) {
            let stand_in = |binding| {
                desc.stand_ins.iter().rfind(|(at, _)| *at == [group, binding]).map(|(_, it)| *it)
            };
            let bound = entries.iter().map(|entry| {
                self.bound(entry.ty, stand_in(entry.binding)).filter(|_| entry.count.is_none())
            });
            let bound: Vec<_> = bound.collect::<Option<_>>()?;
            let bindings = entries.iter().zip(&bound).map(|(entry, bound)| wgpu::BindGroupEntry {
                binding: entry.binding,
                resource: match bound {
                    Bound::Buffer(buffer) => buffer.as_entire_binding(),
                    Bound::Texture(view) => wgpu::BindingResource::TextureView(view),
                    Bound::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
                },
            });
            let layout = &pipeline.get_bind_group_layout(group);
            let bindings = self.0.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &bindings.collect::<Vec<_>>(),
            });
            let offsets = entries.iter().filter(|entry| entry.ty.has_dynamic_offset()).count();
            pass.set_bind_group(group, &bindings, &vec![0; offsets]);
        }
        let vertices = self.buffer(wgpu::BufferUsages::VERTEX, BUFFER_BYTES);
        (0..desc.buffers.len() as u32)
            .for_each(|slot| pass.set_vertex_buffer(slot, vertices.slice(..)));
        pass.draw(0..3, 0..1);
        drop(pass);
        Some(encoder.finish())
    }
}

/// Gives what tells when the draw is done; `None` if there can be none.
pub(super) fn draw_once(
    gpu: &Gpu,
    pipeline: &wgpu::RenderPipeline,
    desc: &PipelineDesc,
) -> Result<Option<oneshot::Receiver<()>>> {
    let Some(commands) = checked(&gpu.device, || Props(&gpu.device).draw(pipeline, desc))? else {
        return Ok(None);
    };
    let (tell, done) = oneshot::channel();
    commands.on_submitted_work_done(move || _ = tell.send(()));
    checked(&gpu.device, || gpu.queue.submit([commands])).map(|_| Some(done))
}

impl Gpu {
    pub(super) fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> std::sync::Arc<Self> {
        Self { device: Local::new(device.clone()), queue: Local::new(queue.clone()) }.into()
    }

    /// Waiting in the device would hold a lock that the game's own submit takes.
    #[cfg(not(target_family = "wasm"))]
    pub(super) async fn wait(
        &self,
        ctx: &LoadContext,
        mut done: oneshot::Receiver<()>,
    ) -> Result<()> {
        while super::device::maintain(&self.device, &self.queue) {
            if done.try_recv() != Ok(None) {
                return Ok(());
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
            ctx.checkpoint().await;
        }
        Err(hitchless_core::Error::device_lost())
    }

    /// The browser, or else the game's next submits, will tell.
    #[cfg(target_family = "wasm")]
    pub(super) async fn wait(&self, _: &LoadContext, done: oneshot::Receiver<()>) -> Result<()> {
        let _ = done.await;
        Ok(())
    }
}
