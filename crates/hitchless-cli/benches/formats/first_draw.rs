//! Times the first draws with a pipeline, to the end of the GPU's work.

use std::time::{Duration, Instant};

use hitchless::wgpu_29::{Pipeline, PipelineDesc, attach};
use serde_json::{Value, json};

use hitchless_player::Gpu;

pub(crate) const SHADER: &str = "
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var filtering: sampler;
@vertex fn vertex(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
    return vec4f(f32(n & 1), f32(n >> 1), 0, 1);
}
@fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureSample(picture, filtering, at.xy) * textureSample(picture, filtering, sin(at.yx));
}";
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;

pub(crate) fn measure(warm: bool) -> Value {
    let Gpu { device, queue, .. } = &Gpu::open().expect("the benchmark needs a GPU adapter");
    let (mut pump, mut submit) = (Duration::ZERO, Duration::ZERO);
    let pipeline = if warm {
        let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::FRAGMENT,
            ty,
            count: None,
        };
        let desc =
            PipelineDesc::default().with_source(SHADER).with_target(FORMAT).with_bind_group(&[
                entry(
                    0,
                    wgpu::BindingType::Texture {
                        sample_type: Default::default(),
                        view_dimension: Default::default(),
                        multisampled: false,
                    },
                ),
                entry(1, wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
            ]);
        let mut streamer = attach(hitchless::builder(), device, queue).build();
        let handle = streamer.assets().request::<Pipeline>("shader").settings(desc).load();
        while !handle.is_done() {
            let start = Instant::now();
            streamer.pump();
            pump = pump.max(start.elapsed());
            let start = Instant::now();
            queue.submit([]);
            submit = submit.max(start.elapsed());
            std::thread::sleep(Duration::from_millis(16));
        }
        handle.wait().unwrap().wgpu().clone()
    } else {
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(FORMAT.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    };

    let view = |mip_level_count, usage| {
        let size = wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 };
        let desc = wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage,
            view_formats: &[],
        };
        device.create_texture(&desc).create_view(&Default::default())
    };
    let (picture, target) = (
        view(7, wgpu::TextureUsages::TEXTURE_BINDING),
        view(1, wgpu::TextureUsages::RENDER_ATTACHMENT),
    );
    let (repeat, linear) = (wgpu::AddressMode::Repeat, wgpu::FilterMode::Linear);
    let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: repeat,
        address_mode_v: repeat,
        address_mode_w: repeat,
        mag_filter: linear,
        min_filter: linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    });
    let entries = &[
        wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&picture) },
        wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&sampler) },
    ];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries,
    });
    let draw = || {
        let (start, mut encoder) =
            (Instant::now(), device.create_command_encoder(&Default::default()));
        let color = wgpu::RenderPassColorAttachment {
            view: &target,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        start.elapsed()
    };
    let [first, second, pump, submit] =
        [draw(), draw(), pump, submit].map(|time| time.as_secs_f64() * 1000.0);
    json!({"first": first, "second": second, "pump": pump, "submit": submit})
}
