//! Writes large meshes into Bevy's buffers in slices.
//!
//! Bevy has no call for that. So it is first given a sample of three vertices under the mesh's id, from
//! which it works out the layout. That allocation is then enlarged and filled. When the whole mesh
//! enters the main world, it is hidden from that one extraction; from then on it is a mesh like any other.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use bevy::asset::RenderAssetUsages;
use bevy::ecs::message::MessageCursor;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy::render::MainWorld;
use bevy::render::mesh::allocator::{
    ElementClass, MeshAllocationKey, MeshAllocator, MeshAllocatorSettings,
};
use bevy::render::mesh::{RenderMesh, RenderMeshBufferInfo};
use bevy::render::render_asset::{ExtractedAssets, RenderAssets};
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::slab_allocator::{Slab, SlabItemLayout};

use super::Handover;
use crate::shape::Shape;

const SLICE: usize = 256 << 10;

/// A mesh's bytes, as they lie on the GPU.
pub(crate) struct Packed {
    /// The vertices, and the indices if it has any. Each is padded to a multiple of 4 bytes.
    buffers: Vec<(ElementClass, Vec<u8>)>,
    vertex_count: u32,
    index_count: u32,
    center: Vec3,
}

impl Packed {
    pub(crate) fn new(mesh: &Mesh, center: Vec3) -> Self {
        let mut buffers = vec![(ElementClass::Vertex, mesh.create_packed_vertex_buffer_data())];
        if let Some(indices) = mesh.get_index_buffer_bytes() {
            let padding = &[0; 2][..indices.len() % 4];
            buffers.push((ElementClass::Index, [indices, padding].concat()));
        }
        let index_count = mesh.indices().map_or(0, |indices| indices.len() as u32);
        Self { buffers, vertex_count: mesh.count_vertices() as u32, index_count, center }
    }

    fn index_bytes(&self, width: u64) -> u64 {
        u64::from(self.index_count) * width
    }
}

pub(crate) struct MeshUpload {
    /// It is held, so that Bevy frees the allocation only after the last write.
    pub(crate) handle: Handle<Mesh>,
    pub(crate) shape: Arc<Shape>,
    pub(crate) packed: Packed,
    /// Set here when all is written, or by the main world when it no longer waits for that.
    pub(crate) is_over: Arc<AtomicBool>,
}

#[derive(Resource, Default)]
pub(super) struct MeshQueue {
    uploads: VecDeque<MeshUpload>,
    /// Of how many, from the first, Bevy has been given the sample.
    announced: usize,
    /// Once the first has its room: which of its buffers is being written, and from where.
    position: Option<(usize, usize)>,
    /// From this frame's extraction.
    hidden: Vec<AssetId<Mesh>>,
}

/// So many meshes at the front of the queue are announced, and can be written in one frame.
const MOST_ANNOUNCED: usize = 32;

impl MeshQueue {
    pub(super) fn take(&mut self, handover: &mut Handover) {
        self.uploads.extend(handover.meshes.drain(..));
        self.hidden.append(&mut handover.uploaded_meshes);
    }
}

/// A new device has none of what was written.
pub(super) fn start_again(mut queue: ResMut<MeshQueue>) {
    (queue.announced, queue.position) = (0, None);
}

pub(super) fn announce(mut queue: ResMut<MeshQueue>, mut new: ResMut<ExtractedAssets<RenderMesh>>) {
    let end = queue.uploads.len().min(MOST_ANNOUNCED);
    for upload in queue.uploads.range(queue.announced..end) {
        if !upload.is_over.load(SeqCst) {
            new.extracted.push((upload.handle.id(), upload.shape.sample()));
        }
    }
    queue.announced = end;
}

#[derive(SystemParam)]
pub(super) struct MeshWriter<'w> {
    queue: ResMut<'w, MeshQueue>,
    allocator: ResMut<'w, MeshAllocator>,
    settings: Res<'w, MeshAllocatorSettings>,
    meshes: ResMut<'w, RenderAssets<RenderMesh>>,
    device: Res<'w, RenderDevice>,
    gpu_queue: Res<'w, RenderQueue>,
}

impl MeshWriter<'_> {
    /// Writes one slice, and more while `has_time`, up to about `most` bytes. Returns how many it wrote.
    pub(super) fn write(
        &mut self,
        assets: &hitchless::Assets,
        most: u64,
        has_time: impl Fn() -> bool,
    ) -> u64 {
        let mut written = 0;
        while self.queue.announced > 0 {
            let Some(upload) = self.queue.uploads.pop_front() else { break };
            let room = usize::try_from(most - written).unwrap_or(SLICE).clamp(4096, SLICE) / 4 * 4;
            let len = self.advance(&upload, room);
            if upload.is_over.load(SeqCst) {
                (self.queue.announced, self.queue.position) = (self.queue.announced - 1, None);
                assets.discard(upload.packed);
            } else {
                self.queue.uploads.push_front(upload);
            }
            written += len.unwrap_or(0) as u64;
            if len.is_none() || written >= most || !has_time() {
                break;
            }
        }
        written
    }

    /// Does one step, and returns the bytes that it wrote. `None` while Bevy has not prepared the sample.
    fn advance(&mut self, upload: &MeshUpload, most: usize) -> Option<usize> {
        if upload.is_over.load(SeqCst) {
            return Some(0);
        }
        let Some((index, offset)) = self.queue.position else {
            self.enlarge(upload)?;
            self.queue.position = Some((0, 0));
            return Some(0);
        };
        let (class, bytes) = &upload.packed.buffers[index];
        let key = MeshAllocationKey::new(upload.handle.id(), *class);
        let slab = *self.allocator.key_to_slab.get(&key)?;
        let element_bytes = self.allocator.slabs.get(&slab)?.element_layout().size();
        let target = self.allocator.slab_allocation_slice(&key, slab)?;
        let slice = &bytes[offset..bytes.len().min(offset + most)];
        let start = u64::from(target.range.start) * element_bytes + offset as u64;
        self.gpu_queue.write_buffer(target.buffer, start, slice);

        let end = offset + slice.len();
        let next = if end < bytes.len() { (index, end) } else { (index + 1, 0) };
        self.queue.position = Some(next);
        if next.0 == upload.packed.buffers.len() {
            upload.is_over.store(true, SeqCst);
        }
        Some(slice.len())
    }

    fn enlarge(&mut self, upload: &MeshUpload) -> Option<()> {
        let (id, packed) = (upload.handle.id(), &upload.packed);
        let mesh = self.meshes.get_mut(id)?;
        (mesh.vertex_count, mesh.aabb_center) = (packed.vertex_count, packed.center);
        if let RenderMeshBufferInfo::Indexed { count, .. } = &mut mesh.buffer_info {
            *count = packed.index_count;
        }
        for (class, bytes) in &packed.buffers {
            let key = MeshAllocationKey::new(id, *class);
            let layout = *self.slab_of(&key)?.element_layout();
            // Bevy draws all the indices that are allocated, so their padding is left out.
            let is_index = *class == ElementClass::Index;
            let len = if is_index { packed.index_bytes(layout.size()) } else { bytes.len() as u64 };
            let mut stage = self.allocator.stage_allocation();
            stage.allocate(&key, len, layout, &self.settings);
            stage.commit(&self.device, &self.gpu_queue);
            // This makes the allocation usable. One with a buffer of its own gets that buffer here.
            let is_alone = matches!(self.slab_of(&key)?, Slab::LargeObject(_));
            let len = if is_alone { bytes.len() } else { 0 };
            self.allocator.copy_element_data(&key, len, |_| {}, &self.device, &self.gpu_queue);
        }
        Some(())
    }

    fn slab_of(
        &self,
        key: &MeshAllocationKey,
    ) -> Option<&Slab<bevy::render::mesh::allocator::MeshSlabItem>> {
        self.allocator.slabs.get(self.allocator.key_to_slab.get(key)?)
    }
}

/// Bevy still extracts one that the game has changed at once, or that a new device lacks.
pub(super) fn hide_uploaded(
    mut main: ResMut<MainWorld>,
    mut queue: ResMut<MeshQueue>,
    on_gpu: Res<RenderAssets<RenderMesh>>,
    mut cursor: Local<MessageCursor<AssetEvent<Mesh>>>,
) {
    queue.hidden.retain(|id| on_gpu.get(*id).is_some());
    for event in cursor.read(main.resource()) {
        queue.hidden.retain(|id| !event.is_modified(*id));
    }
    set_usage(&mut main, &queue.hidden, RenderAssetUsages::MAIN_WORLD);
}

pub(super) fn show_uploaded(mut main: ResMut<MainWorld>, mut queue: ResMut<MeshQueue>) {
    set_usage(&mut main, &std::mem::take(&mut queue.hidden), RenderAssetUsages::default());
}

fn set_usage(main: &mut World, ids: &[AssetId<Mesh>], usage: RenderAssetUsages) {
    let mut meshes = main.resource_mut::<Assets<Mesh>>();
    for &id in ids {
        if let Some(mesh) = meshes.bypass_change_detection().get_mut_untracked(id) {
            mesh.asset_usage = usage;
        }
    }
}
