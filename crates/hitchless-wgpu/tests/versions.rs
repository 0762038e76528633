//! Each version of wgpu, on a real device. The `hitchless` crate's tests go into depth with one.
#![cfg(target_os = "linux")]

use hitchless_core::{Streamer, Texture, TextureSettings, Usage};

const SIDE: u32 = 1024;
const SHADER: &str =
    "@vertex fn v(@location(0) at: vec4f) -> @builtin(position) vec4f { return at; }
    @fragment fn f() -> @location(0) vec4f { return vec4f(1); }";

/// Some drivers do not survive being loaded by two threads at once.
static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());

fn noise() -> (Vec<u8>, hitchless_sources::MemorySource) {
    let pixels: Vec<u8> =
        (0..4 * SIDE * SIDE).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    let source = hitchless_sources::MemorySource::new();
    source.insert("a.png", file).unwrap();
    (pixels, source)
}

macro_rules! with_each {
    ($($module:ident $wgpu:ident $($unwrap:ident)?,)*) => {$(
        mod $module {
            use hitchless_wgpu::$module::{Pipeline, PipelineDesc, TextureExt, attach};
            use $wgpu as wgpu;

            use super::*;

            #[test]
            fn a_texture_reads_back_a_pipeline_is_made_and_a_lost_device_fails_a_load() {
                let _turn = ONE_AT_A_TIME.lock();
                let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
                let (device, queue) = pollster::block_on(adapter.unwrap().request_device(&Default::default())).unwrap();
                let (pixels, source) = noise();
                let builder = Streamer::builder()
                    .loader(hitchless_formats::TextureLoader::new())
                    .loader(hitchless_formats::ShaderLoader::new());
                let streamer = attach(builder.source(source), &device, &queue).build();
                let assets = streamer.assets();
                let settings = TextureSettings::default().with_usage(Usage::COPY_SRC);
                let texture = assets.request::<Texture>("a.png").settings(settings).load().wait().unwrap();

                let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size: pixels.len() as u64,
                    usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
                    mapped_at_creation: false,
                });
                let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
                let (mut encoder, from) = (device.create_command_encoder(&Default::default()), texture.wgpu().unwrap());
                encoder.copy_texture_to_buffer(from.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, from.size());
                queue.submit([encoder.finish()]);
                buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
                device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
                assert!(*buffer.get_mapped_range(..)$(.$unwrap())? == *pixels);

                let attributes = &wgpu::vertex_attr_array![0 => Float32x4];
                let vertices = wgpu::VertexBufferLayout { array_stride: 16, step_mode: Default::default(), attributes };
                let desc = PipelineDesc::default().with_source(SHADER).with_target(wgpu::TextureFormat::Rgba8Unorm);
                let pipeline = |desc| assets.request::<Pipeline>("lit").settings(desc).load().wait();
                assert!(pipeline(desc.clone()).is_err());
                pipeline(desc.with_vertex_buffer(&vertices)).unwrap();

                device.destroy();
                let error = assets.load::<Texture>("a.png").wait().unwrap_err();
                assert_eq!(error.cause(), "the GPU device is lost");
            }
        }
    )*};
}

with_each! {
    wgpu_29 wgpu29,
    wgpu_30 wgpu30 unwrap,
    wgpu_31 wgpu31 unwrap,
}
