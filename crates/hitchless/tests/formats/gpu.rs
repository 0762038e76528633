//! A real wgpu device, and reading back from it.

use std::io::Write;

use hitchless::wgpu_29::{BufferExt, TextureExt, WgpuUploader};
use hitchless::*;

use crate::fixtures::{Gltf, png};

pub(crate) struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
}

impl Gpu {
    pub(crate) fn open() -> Option<Self> {
        Self::with_limits(wgpu::Limits::default())
    }

    /// An error that escapes the uploader panics, as wgpu does by default.
    fn with_limits(required_limits: wgpu::Limits) -> Option<Self> {
        // Some drivers do not survive being loaded by two threads at once.
        static INSTANCE: std::sync::LazyLock<std::sync::Mutex<wgpu::Instance>> =
            std::sync::LazyLock::new(Default::default);
        let instance = INSTANCE.lock().unwrap();
        let Ok(adapter) = pollster::block_on(instance.request_adapter(&Default::default())) else {
            drop(instance);
            assert!(std::env::var_os("CI").is_none(), "CI needs a GPU adapter");
            // Straight to the stream, past the harness's capture.
            writeln!(
                std::io::stderr(),
                "SKIPPED, no GPU adapter: {}",
                std::thread::current().name()?
            )
            .ok()?;
            return None;
        };
        let descriptor = wgpu::DeviceDescriptor {
            required_limits,
            required_features: adapter.features() & WgpuUploader::USEFUL_FEATURES,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Some(Self { device, queue })
    }

    pub(crate) fn streamer(&self, builder: Builder) -> Streamer {
        wgpu_29::attach(builder, &self.device, &self.queue).build()
    }

    pub(crate) fn finish(&self) {
        self.queue.submit([]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    pub(crate) fn read(
        &self,
        size: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Vec<u8> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let target = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        copy(&mut encoder, &target);
        self.queue.submit([encoder.finish()]);
        target.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.finish();
        target.get_mapped_range(..).to_vec()
    }

    pub(crate) fn read_buffer(&self, buffer: &Buffer) -> Vec<u8> {
        let slice = buffer.slice().unwrap();
        self.read(buffer.size(), |encoder, to| {
            encoder.copy_buffer_to_buffer(slice.buffer(), slice.offset(), to, 0, buffer.size())
        })
    }

    /// All its bytes.
    pub(crate) fn read_texture(&self, texture: &Texture) -> Vec<u8> {
        let (desc, object, mut all) = (texture.desc(), texture.wgpu().unwrap(), Vec::new());
        for mip_level in 0..desc.levels {
            let size = object
                .size()
                .mip_level_size(mip_level, object.dimension())
                .physical_size(object.format());
            let (wide, tall) = desc.format.block_size();
            let (row_bytes, rows) =
                (size.width / wide * desc.format.block_bytes(), size.height / tall);
            let padded = row_bytes.next_multiple_of(256);
            let rows = self.read(
                u64::from(padded * rows * size.depth_or_array_layers),
                |encoder, buffer| {
                    let from = wgpu::TexelCopyTextureInfo { mip_level, ..object.as_image_copy() };
                    let layout = wgpu::TexelCopyBufferLayout {
                        offset: 0,
                        bytes_per_row: Some(padded),
                        rows_per_image: Some(rows),
                    };
                    encoder.copy_texture_to_buffer(
                        from,
                        wgpu::TexelCopyBufferInfo { buffer, layout },
                        size,
                    );
                },
            );
            rows.chunks(padded as usize)
                .for_each(|row| all.extend_from_slice(&row[..row_bytes as usize]));
        }
        all
    }

    /// Level 0 of a flat texture as a shader sees it.
    pub(crate) fn texels(&self, texture: &Texture) -> Vec<f32> {
        let source = "@group(0) @binding(0) var picture: texture_2d<f32>;
            @group(0) @binding(1) var<storage, read_write> seen: array<vec4f>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) at: vec3u) {
                seen[at.y * textureDimensions(picture).x + at.x] = textureLoad(picture, at.xy, 0);
            }";
        let (device, desc) = (&self.device, texture.desc());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let (size, usage) = (
            u64::from(16 * desc.width * desc.height),
            wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
        );
        let seen = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        let entries = &[
            wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::TextureView(texture.view().unwrap()),
            },
            wgpu::BindGroupEntry { binding: 1, resource: seen.as_entire_binding() },
        ];
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries,
        });
        bytemuck::pod_collect_to_vec(&self.read(size, |encoder, to| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(desc.width, desc.height, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&seen, 0, to, 0, size);
        }))
    }

    /// Asserts that the device holds what a streamer without one decodes from the same file.
    pub(crate) fn assert_holds(&self, on_device: &Model, in_memory: &Model) {
        let buffers = |model: &Model| -> Vec<Buffer> {
            let meshes =
                model.meshes.iter().flat_map(|group| &group.primitives).map(|p| p.mesh.clone());
            meshes
                .flat_map(|mesh| mesh.indices.map(|i| i.buffer).into_iter().chain([mesh.vertices]))
                .collect()
        };
        assert_eq!(buffers(on_device).len(), buffers(in_memory).len());
        for (uploaded, decoded) in buffers(on_device).iter().zip(buffers(in_memory)) {
            assert!(self.read_buffer(uploaded) == decoded.data().unwrap());
        }
        let textures = |model: &Model| -> Vec<_> {
            model
                .materials
                .iter()
                .flat_map(|m| m.textures())
                .filter_map(|slot| slot.texture.get())
                .collect()
        };
        assert_eq!(textures(on_device).len(), textures(in_memory).len());
        for (uploaded, decoded) in textures(on_device).iter().zip(textures(in_memory)) {
            assert!(self.read_texture(uploaded) == decoded.data().unwrap());
        }
    }
}

pub(crate) fn readable() -> ModelSettings {
    ModelSettings::default()
        .with_textures(TextureSettings::default().with_usage(Usage::COPY_SRC))
        .with_meshes(MeshSettings::default().with_usage(Usage::COPY_SRC))
}

fn source() -> MemorySource {
    let source = MemorySource::new();
    let positions: Vec<[f32; 3]> =
        (0..30_000_u16).map(|n| [n, n % 7, n % 13].map(f32::from)).collect();
    source.insert("large.glb", Gltf::of(&positions).glb()).unwrap();
    source.insert("small.glb", Gltf::textured("a.png").glb()).unwrap();
    source
        .insert("a.png", png(701, 433, |x, y| [x as u8, y as u8, (x ^ y) as u8, (x + y) as u8]))
        .unwrap();
    source
}

#[test]
fn what_is_uploaded_in_slices_over_frames_reads_back_equal() {
    let Some(gpu) = Gpu::open() else { return };
    let reference = builder().source(source()).build();
    for workers in [0, 2] {
        let mut streamer = gpu.streamer(
            builder()
                .source(source())
                .workers(workers)
                .budget(Budget::default().with_byte_cap(100_000)),
        );
        let paths = ["large.glb", "small.glb"];
        let models =
            paths.map(|path| streamer.assets().request::<Model>(path).settings(readable()).load());
        while streamer.assets().pending() > 0 {
            streamer.pump();
            gpu.finish();
        }
        assert!(streamer.stats().frames > 20);
        for (model, path) in models.iter().zip(paths) {
            gpu.assert_holds(
                &model.get().unwrap(),
                &reference.assets().load::<Model>(path).wait().unwrap(),
            );
        }
        let white = streamer.placeholder([255; 4]).unwrap();
        assert!(white.view().is_some());

        drop(models);
        streamer.assets().clear_cache();
        while !streamer.is_idle() {
            streamer.pump();
        }
        assert_eq!(streamer.stats().gpu_bytes, 4);
    }
}

/// Makes a small texture whose shape and bytes follow from the number that is the file's name.
struct SmallTextures;

impl Loader for SmallTextures {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["small"]
    }

    async fn load(&self, ctx: &LoadContext, _: &TextureSettings) -> Result<Texture> {
        let number: u32 = ctx.path().as_str().trim_end_matches(".small").parse().unwrap();
        let flat = |width, format| TextureDesc::new(width, 8, format);
        let desc = match number % 5 {
            0 => flat(1 + number % 90, TextureFormat::Rgba8Srgb),
            1 => flat(3 + number, TextureFormat::R8),
            2 => flat(8, TextureFormat::Rgba16Float).with_layers(TextureKind::Cube, 6),
            3 => flat(5, TextureFormat::Rg8).with_layers(TextureKind::Volume, 7),
            _ if !ctx.capabilities().bc => flat(20, TextureFormat::Rgba8),
            _ => flat(20, TextureFormat::Blocks(BlockFormat::Bc1, ColorSpace::Srgb)),
        };
        let desc = desc.with_levels(desc.full_levels()).with_usage(Usage::COPY_SRC);
        let data: Vec<u8> =
            (0..desc.byte_len() as u32).map(|at| ((at + number) % 61) as u8).collect();
        ctx.upload_texture(desc, data.into(), true)
    }
}

/// Counts the writes that are for no single asset.
#[derive(Clone, Default)]
struct Batches(std::sync::Arc<std::sync::atomic::AtomicUsize>);

impl Tracer for Batches {
    fn record(&self, span: &Span<'_>) {
        let is_batch = span.step == Step::Write && span.asset.is_empty();
        self.0.fetch_add(is_batch.into(), std::sync::atomic::Ordering::SeqCst);
    }
}

#[test]
fn small_textures_that_are_written_together_read_back_equal_or_fail_with_the_device() {
    let Some(gpu) = Gpu::open() else { return };
    let batches = Batches::default();
    let streamer = gpu.streamer(builder().loader(SmallTextures).tracer(batches.clone()));
    let decode = |numbers: std::ops::Range<u32>| {
        let load = |number| streamer.assets().load::<Texture>(&format!("{number}.small"));
        let handles: Vec<_> = numbers.map(load).collect();
        while handles.iter().any(|handle| handle.partial().is_none() && handle.error().is_none()) {
            std::thread::yield_now();
        }
        handles
    };
    for handle in decode(0..100) {
        let texture = handle.wait().unwrap();
        assert!(gpu.read_texture(&texture) == texture.data().unwrap(), "{:?}", texture.desc());
    }
    // One that is declined is the last.
    assert!(batches.0.load(std::sync::atomic::Ordering::SeqCst) > 1);

    let late = decode(100..200);
    gpu.device.destroy();
    for handle in late {
        assert_eq!(handle.wait().unwrap_err().cause(), "the GPU device is lost");
    }
}

#[test]
fn a_small_device_gets_a_smaller_texture_and_refuses_a_large_mesh_by_name() {
    let limits = wgpu::Limits {
        max_texture_dimension_2d: 256,
        max_buffer_size: 600_000,
        ..Default::default()
    };
    let Some(gpu) = Gpu::with_limits(limits) else { return };
    let streamer = gpu.streamer(builder().source(source()));
    let picture = streamer.assets().load::<Texture>("a.png");
    assert_eq!(
        (picture.wait().unwrap().wgpu().unwrap().width(), picture.warnings().len()),
        (175, 1)
    );
    let error = streamer.assets().load::<Model>("large.glb").wait().unwrap_err();
    assert!(
        error.kind() == ErrorKind::TooLarge && error.cause().contains("of the device"),
        "{error}"
    );
}

#[test]
fn usage_flags_reach_the_device_and_one_that_it_rejects_fails_only_that_asset() {
    let Some(gpu) = Gpu::open() else { return };
    let streamer = gpu.streamer(builder().source(source()));
    let load =
        |settings| streamer.assets().request::<Texture>("a.png").settings(settings).load().wait();
    let storage = TextureSettings::default().with_usage(Usage::STORAGE);
    assert_eq!(load(storage).unwrap_err().kind(), ErrorKind::Upload, "no device stores to sRGB");
    let texture = load(storage.with_color_space(ColorSpace::Linear)).unwrap();
    assert!(texture.wgpu().unwrap().usage().contains(wgpu::TextureUsages::STORAGE_BINDING));

    let settings =
        ModelSettings::default().with_meshes(MeshSettings::default().with_usage(Usage::STORAGE));
    let model =
        streamer.assets().request::<Model>("small.glb").settings(settings).load().wait().unwrap();
    let vertices = &model.meshes[0].primitives[0].mesh.vertices;
    let buffer = vertices.slice().unwrap().buffer().clone();
    assert!(
        buffer.size() == vertices.size()
            && buffer.usage().contains(wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::VERTEX)
    );
}

#[test]
fn on_a_lost_device_loads_fail_by_name_and_a_new_uploader_brings_them_back() {
    let files = MemorySource::new();
    for name in ["early", "cut", "late"] {
        files
            .insert(&format!("{name}.png"), png(1024, 1024, |x, y| [x as u8, y as u8, 0, 255]))
            .unwrap();
        files.insert(&format!("{name}.glb"), Gltf::textured(&format!("{name}.png")).glb()).unwrap();
    }
    let Some(gpu) = Gpu::open() else { return };
    let budget = Budget::default().with_byte_cap(64 << 10);
    let mut streamer = gpu.streamer(builder().source(files.clone()).budget(budget));
    let early = streamer.assets().request::<Model>("early.glb").settings(readable()).load();
    early.wait().unwrap();
    let cut = streamer.assets().load_any("cut.png");
    crate::fixtures::pump_until(&mut streamer, |it| it.stats().last_upload_bytes > 0);

    gpu.device.destroy();
    for handle in [
        cut.clone(),
        streamer.assets().load_any("late.png"),
        streamer.assets().load_any("late.glb"),
    ] {
        let error = handle.wait().unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::DeviceLost, handle.path()));
        assert_eq!(error.cause(), "the GPU device is lost");
    }

    let Some(gpu) = Gpu::open() else { return };
    streamer.replace_uploader(WgpuUploader::new(&gpu.device, &gpu.queue));
    crate::fixtures::pump_until(&mut streamer, |it| it.assets().pending() == 0);
    let in_memory = builder().source(files).build();
    let reference = in_memory.assets().load::<Model>("early.glb").wait().unwrap();
    gpu.assert_holds(&early.get().unwrap(), &reference);
    assert!(cut.typed::<Texture>().unwrap().get().unwrap().view().is_some());
}

#[test]
#[cfg(target_os = "linux")]
fn when_the_driver_loses_the_device_a_blocking_load_fails_as_lost() {
    let folder = tempfile::tempdir().unwrap();
    let source_file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/fickle_driver.c");
    let setup = format!(
        "cd '{}' && cc -shared -fPIC -o libvulkan.so.1 '{source_file}' -ldl && \
         export REAL_VULKAN=$(cc -print-file-name=libvulkan.so.1) LD_LIBRARY_PATH=$PWD",
        folder.path().display()
    );
    if !crate::fixtures::is_alone(&setup) {
        return;
    }
    let Some(gpu) = Gpu::open() else { return };
    let files = source();
    files.insert("big.png", png(2048, 2048, |x, y| [x as u8, y as u8, 0, 255])).unwrap();
    let mut streamer = gpu.streamer(builder().source(files));
    let ship = streamer.assets().request::<Model>("small.glb").settings(readable()).load();
    ship.wait().unwrap();
    gpu.finish();

    std::fs::write("device-is-lost", "").unwrap();
    // Each goes by another way to the device, and the first is enough to make a blocking load submit.
    for path in ["big.png", "large.glb"] {
        let error = streamer.assets().load_any(path).wait().unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::DeviceLost, path), "{error}");
    }
    streamer.pump();

    std::fs::remove_file("device-is-lost").unwrap();
    let gpu = Gpu::open().unwrap();
    streamer.replace_uploader(WgpuUploader::new(&gpu.device, &gpu.queue));
    crate::fixtures::pump_until(&mut streamer, |it| it.assets().pending() == 0);
    let in_memory = builder().source(source()).build();
    let reference = in_memory.assets().load::<Model>("small.glb").wait();
    gpu.assert_holds(&ship.get().unwrap(), &reference.unwrap());
}

/// Asks the device for 128 GiB in place of any texture whose name starts with "huge".
struct Greedy(WgpuUploader);

fn inflated(label: &str, desc: &TextureDesc) -> TextureDesc {
    let huge = TextureDesc::new(8192, 8192, TextureFormat::Rgba16Float);
    if label.starts_with("huge") { huge.with_layers(TextureKind::Array, 256) } else { *desc }
}

impl Uploader for Greedy {
    type Texture = wgpu_29::WgpuTexture;
    type Buffer = wgpu_29::WgpuBuffer;

    fn create_texture(&mut self, label: &str, desc: &TextureDesc) -> Result<Self::Texture> {
        self.0.create_texture(label, &inflated(label, desc))
    }

    fn texture_factory(&self) -> Option<TextureFactory<Self::Texture>> {
        let create = self.0.texture_factory()?;
        Some(Box::new(move |label, desc| create(label, &inflated(label, desc))))
    }

    fn write_texture(
        &mut self,
        to: &mut Self::Texture,
        at: &TextureRegion,
        data: &[u8],
    ) -> Result<()> {
        self.0.write_texture(to, at, data)
    }

    fn create_buffer(&mut self, label: &str, desc: &BufferDesc) -> Result<Self::Buffer> {
        self.0.create_buffer(label, desc)
    }

    fn write_buffer(&mut self, to: &mut Self::Buffer, offset: u64, data: &[u8]) -> Result<()> {
        self.0.write_buffer(to, offset, data)
    }
}

#[test]
fn a_texture_that_the_device_has_no_memory_for_fails_by_name_and_others_still_load() {
    let Some(gpu) = Gpu::open() else { return };
    let files = MemorySource::new();
    for (name, side) in [("huge-in-pump.png", 4), ("huge-on-worker.png", 1024), ("small.png", 4)] {
        files.insert(name, png(side, side, |x, y| [x as u8, y as u8, 0, 255])).unwrap();
    }
    let uploader = Greedy(WgpuUploader::new(&gpu.device, &gpu.queue));
    let streamer = builder().source(files).uploader(uploader).build();
    for path in ["huge-in-pump.png", "huge-on-worker.png"] {
        let error = streamer.assets().load_any(path).wait().unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Upload, path));
        assert!(error.cause().contains("Out of Memory"), "{error}");
    }
    assert_eq!(streamer.stats().gpu_bytes, 0);

    let settings = readable().textures.with_keep_data(true);
    let small = streamer.assets().request::<Texture>("small.png").settings(settings).load();
    let small = small.wait().unwrap();
    assert!(gpu.read_texture(&small) == small.data().unwrap());
}
