//! The peers on plain wgpu. All three decode with Hitchless's workers, and make mips.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::time::Instant;

use bevy::tasks::block_on;
use hitchless::wgpu_29::WgpuUploader;
use hitchless::{
    AnyHandle, AssetId, Batch, Budget, Buffer, EventKind, Model, Priority, Streamer, Texture,
};
use hitchless_bevy::hitchless;
use wgpu::util::{BufferInitDescriptor, DeviceExt, TextureDataOrder};

use crate::measure::Subject;
use crate::work::Peer;

enum Whole {
    Texture(Texture),
    Buffer(Buffer),
}

pub(crate) struct Game {
    streamer: Streamer,
    peer: Peer,
    batch: Option<Batch>,
    urgent: Option<hitchless::Handle<Model>>,
    /// For the peer that uploads whole assets: those that are coming, decoded, and on the GPU.
    coming: HashMap<AssetId, AnyHandle>,
    decoded: VecDeque<Whole>,
    uploaded: Vec<Box<dyn std::any::Any>>,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Game {
    pub(crate) fn new(peer: Peer, root: &Path) -> Self {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = block_on(instance.request_adapter(&options)).expect("there is a GPU adapter");
        let required_features = adapter.features() & WgpuUploader::USEFUL_FEATURES;
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).expect("it opens");
        let mut builder = hitchless::from_folder(root).cache_limit(0);
        if peer != Peer::WholeAssets {
            builder = builder.uploader(WgpuUploader::new(&device, &queue));
        }
        let (batch, urgent, coming, decoded, uploaded) = Default::default();
        Self {
            streamer: builder.build(),
            peer,
            batch,
            urgent,
            coming,
            decoded,
            uploaded,
            device,
            queue,
        }
    }

    fn note_decoded(&mut self) {
        for event in self.streamer.events().iter().filter(|it| it.kind == EventKind::Ready) {
            if !self.coming.contains_key(&event.id) {
                let pictures: Vec<_> =
                    self.coming.values().flat_map(AnyHandle::dependencies).collect();
                self.coming.extend(
                    pictures.into_iter().filter(|it| it.id() == event.id).map(|it| (it.id(), it)),
                );
            }
            let Some(handle) = self.coming.get(&event.id) else { continue };
            let texture = handle.typed::<Texture>().and_then(|it| it.get());
            self.decoded.extend(texture.map(|it| Whole::Texture((*it).clone())));
            let model = handle.typed::<Model>().and_then(|it| it.get());
            for primitive in model.iter().flat_map(|it| &it.meshes).flat_map(|it| &it.primitives) {
                let indices = primitive.mesh.indices.iter().map(|it| &it.buffer);
                self.decoded
                    .extend(indices.chain([&primitive.mesh.vertices]).cloned().map(Whole::Buffer));
            }
        }
    }

    fn upload(&self, whole: &Whole) -> Box<dyn std::any::Any> {
        let kept = "without an uploader all data is kept";
        match whole {
            Whole::Buffer(buffer) => {
                Box::new(self.device.create_buffer_init(&BufferInitDescriptor {
                    label: None,
                    contents: buffer.data().expect(kept),
                    usage: wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::INDEX,
                }))
            }
            Whole::Texture(texture) => {
                let desc = texture.desc();
                let descriptor = wgpu::TextureDescriptor {
                    label: None,
                    size: wgpu::Extent3d {
                        width: desc.width,
                        height: desc.height,
                        depth_or_array_layers: 1,
                    },
                    mip_level_count: desc.levels,
                    sample_count: 1,
                    dimension: wgpu::TextureDimension::D2,
                    format: wgpu::TextureFormat::Rgba8Unorm,
                    usage: wgpu::TextureUsages::TEXTURE_BINDING,
                    view_formats: &[],
                };
                let (order, data) = (TextureDataOrder::MipMajor, texture.data().expect(kept));
                Box::new(self.device.create_texture_with_data(
                    &self.queue,
                    &descriptor,
                    order,
                    data,
                ))
            }
        }
    }
}

impl Subject for Game {
    fn frame(&mut self) {
        let start = Instant::now();
        self.streamer.pump();
        if self.peer == Peer::WholeAssets {
            self.note_decoded();
            while let Some(whole) = self.decoded.pop_front() {
                self.uploaded.push(self.upload(&whole));
                if start.elapsed() >= Budget::default().time() {
                    break;
                }
            }
        }
        self.queue.submit([]);
    }

    fn request(&mut self, paths: &[String]) {
        let batch = self.batch.insert(self.streamer.assets().preload(paths));
        match self.peer {
            Peer::Blocking => batch.wait().expect("all of it loads"),
            Peer::WholeAssets => {
                self.coming.extend(batch.handles().into_iter().map(|it| (it.id(), it)))
            }
            _ => {}
        }
    }

    fn request_urgently(&mut self, path: &str) {
        self.urgent = Some(self.streamer.assets().request(path).priority(Priority::URGENT).load());
    }

    fn has_urgent(&mut self) -> bool {
        self.urgent.as_ref().is_some_and(|model| model.is_ready())
    }

    fn is_loaded(&mut self) -> bool {
        let done = self.batch.as_ref().filter(|batch| batch.is_done());
        done.inspect(|batch| assert_eq!([batch.failures(), batch.problems()].concat(), []))
            .is_some()
            && self.decoded.is_empty()
    }

    fn await_gpu(&mut self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("the GPU finishes");
    }

    fn release(&mut self) {
        (self.batch, self.coming, self.uploaded) = Default::default();
    }

    fn is_unloaded(&mut self) -> bool {
        self.streamer.is_idle() && self.streamer.stats().gpu_bytes == 0
    }
}
