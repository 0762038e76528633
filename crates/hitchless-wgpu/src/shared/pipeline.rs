//! Render pipelines as assets: made on workers, and drawn with once before they are ready.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Asset, BuildKind, Builder, Error, ErrorKind, LoadContext, Loader, Result};
use hitchless_formats::Shader;

use super::WgpuUploader;
use super::device::checked;
use super::local::Local;
use super::pipeline_desc::PipelineDesc;
use super::warm_up::{Gpu, draw_once};
use super::wgpu;

/// What compiling a pipeline is expected to take.
const COMPILING: Duration = Duration::from_millis(20);

/// A render pipeline whose first draw compiles nothing. Its path is that of its WGSL file.
#[derive(Clone, Debug)]
pub struct Pipeline(Arc<Cold>);

impl Pipeline {
    /// The pipeline. In a browser, main thread only.
    pub fn wgpu(&self) -> &wgpu::RenderPipeline {
        &self.0.0
    }
}

impl Asset for Pipeline {
    type Settings = PipelineDesc;
    const KIND: BuildKind = BuildKind::Shader;
}

/// Gives a builder a [`WgpuUploader`] and the loader of [`Pipeline`]s, on the game's device and
/// queue. That loader submits draws of its own.
pub fn attach(builder: Builder, device: &wgpu::Device, queue: &wgpu::Queue) -> Builder {
    let gpu = Gpu::new(device, queue);
    builder
        .uploader(WgpuUploader::new(device, queue))
        .loader(ColdLoader(gpu.clone()))
        .loader(PipelineLoader(gpu))
}

struct PipelineLoader(Arc<Gpu>);

struct ColdLoader(Arc<Gpu>);

impl Gpu {
    /// That of the streamer's uploader, which may have been replaced; or this, if it is of another kind.
    fn of_load(self: &Arc<Self>, ctx: &LoadContext) -> Arc<Self> {
        ctx.device().unwrap_or_else(|| self.clone())
    }

    /// Runs `call` here, or in a browser on its main thread.
    async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        ctx: &LoadContext,
        call: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        ctx.indivisible(COMPILING).await;
        let gpu = self.clone();
        #[cfg(target_family = "wasm")]
        return ctx.on_main_thread(move || call(&gpu)).await?;
        #[cfg(not(target_family = "wasm"))]
        call(&gpu)
    }

    fn create(&self, label: &str, source: &str, desc: &PipelineDesc) -> wgpu::RenderPipeline {
        let (device, label) = (&self.device, Some(label));
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let group = |entries: &Vec<_>| {
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries })
        };
        let groups: Vec<_> = desc.groups.iter().map(group).collect();
        let bind_group_layouts = &groups.iter().map(Some).collect::<Vec<_>>();
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts,
            immediate_size: 0,
        });
        let buffers = desc.buffers.iter().map(|&(array_stride, step_mode, ref attributes)| {
            super::bridge::slot(wgpu::VertexBufferLayout { array_stride, step_mode, attributes })
        });
        let constants: Vec<_> = desc
            .constants
            .iter()
            .map(|(name, bits)| (name.as_str(), f64::from_bits(*bits)))
            .collect();
        let options =
            || wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
        let [vertex, fragment] = desc.entries.each_ref().map(Option::as_deref);
        let has_fragment = fragment.is_some() || !desc.targets.is_empty();
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: vertex,
                compilation_options: options(),
                buffers: &buffers.collect::<Vec<_>>(),
            },
            fragment: has_fragment.then(|| wgpu::FragmentState {
                module,
                entry_point: fragment,
                compilation_options: options(),
                targets: &desc.targets,
            }),
            primitive: desc.primitive,
            depth_stencil: desc.depth.clone(),
            multisample: desc.multisample,
            multiview_mask: None,
            cache: None,
        })
    }
}

/// A pipeline that has not been drawn with, and its device.
#[derive(Debug)]
struct Cold(Local<wgpu::RenderPipeline>, std::sync::Weak<Gpu>);

impl Asset for Cold {
    type Settings = PipelineDesc;
    const KIND: BuildKind = BuildKind::Shader;
}

impl Loader for ColdLoader {
    type Asset = Cold;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, desc: &PipelineDesc) -> Result<Cold> {
        let path = ctx.path().as_str();
        let shader = match &desc.source {
            Some(source) => {
                let mut hasher = DefaultHasher::new();
                source.hash(&mut hasher);
                ctx.embed(&format!("{:x}", hasher.finish()), (**source).into(), ())
            }
            None => ctx.depend::<Shader>(path, ()),
        };
        let shader = ctx.need(&shader).await?;
        let (label, desc) = (path.to_owned(), desc.clone());
        let create = move |gpu: &Gpu| {
            checked(&gpu.device, || Local::new(gpu.create(&label, &shader.source, &desc)))
        };
        let gpu = self.0.of_load(ctx);
        let pipeline = gpu.run(ctx, create).await;
        pipeline.map(|pipeline| Cold(pipeline, Arc::downgrade(&gpu))).map_err(|error| {
            match error.kind() {
                ErrorKind::DeviceLost => error,
                _ => Error::malformed(error.cause()),
            }
        })
    }
}

impl Loader for PipelineLoader {
    type Asset = Pipeline;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, desc: &PipelineDesc) -> Result<Pipeline> {
        let bare = PipelineDesc { stand_ins: Vec::new(), ..desc.clone() };
        let cold = ctx.need(&ctx.depend::<Cold>(ctx.path().as_str(), bare)).await?;
        let (pipeline, desc) = (cold.clone(), desc.clone());
        let gpu = self.0.of_load(ctx);
        // It is made again once that is.
        if cold.1.as_ptr() != Arc::as_ptr(&gpu) {
            return Err(Error::device_lost());
        }
        match gpu.run(ctx, move |gpu| draw_once(gpu, &pipeline.0, &desc)).await? {
            Some(done) => gpu.wait(ctx, done).await?,
            None => ctx.warn(
                "the pipeline is not warmed up: it has a binding that nothing can stand in for",
            ),
        }
        Ok(Pipeline(cold))
    }
}
