//! Assets that a worker has made, on their way into the world.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bevy::asset::AssetHandleProvider;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use hitchless::__private::lock;
use hitchless::{AssetPath, LoadContext, Result};

use super::material::Sketch;
use super::mesh::CustomAttributes;
use crate::images::insert;
use crate::render::Packed;
use crate::shape::Shape;

/// A smaller mesh is quicker for Bevy to copy and upload whole.
const WORTH_SLICING: usize = 64 << 10;

/// An asset with its handle. It is installed by a post, or sooner if an entity needs it.
pub(crate) struct Staged<A: Asset> {
    pub(crate) handle: Handle<A>,
    value: Mutex<Option<A>>,
}

pub(crate) trait Install: Send + Sync {
    /// Adds it to the world. False if that has been done before.
    fn install(&self, world: &mut World) -> bool;
}

impl<A: Asset> Install for Staged<A> {
    fn install(&self, world: &mut World) -> bool {
        let value = lock(&self.value).take();
        value.map(|value| insert(world, &self.handle, value)).is_some()
    }
}

impl<A: Asset + Clone> Staged<A> {
    pub(crate) fn is_installed(&self) -> bool {
        lock(&self.value).is_none()
    }

    /// `None` if the game has removed it from the world.
    pub(crate) fn copy(&self, world: &World) -> Option<A> {
        let waiting = lock(&self.value).clone();
        waiting.or_else(|| world.resource::<Assets<A>>().get(&self.handle).cloned())
    }
}

#[derive(Deref)]
pub(crate) struct StagedMesh {
    #[deref]
    staged: Staged<Mesh>,
    pub(crate) shape: Arc<Shape>,
    pub(crate) bytes: usize,
    /// For a mesh that goes up in slices, until that begins.
    pub(crate) packed: Mutex<Option<Packed>>,
    /// In a game that streams, its share of the GPU budget.
    _room: Option<hitchless::Buffer>,
}

/// What a worker tells the engine thread of, to be installed if it is still wanted then.
pub(crate) enum Arrival {
    /// With the material that its model draws it with.
    Mesh {
        mesh: Weak<StagedMesh>,
        file: AssetPath,
        sketch: Option<Arc<Sketch>>,
    },
    Other(Weak<dyn Install>),
}

/// Gives assets their handles on a worker.
#[derive(Clone)]
pub(crate) struct Stager {
    providers: [AssetHandleProvider; 3],
    custom_attributes: Arc<CustomAttributes>,
    /// Whether there is a renderer that takes meshes in slices.
    slices_meshes: bool,
    post: Arc<dyn Fn(Arrival) + Send + Sync>,
}

impl Stager {
    pub(crate) fn new(
        world: &World,
        custom_attributes: CustomAttributes,
        slices_meshes: bool,
        post: impl Fn(Arrival) + Send + Sync + 'static,
    ) -> Self {
        let providers = [
            world.resource::<Assets<Mesh>>().get_handle_provider(),
            world.resource::<Assets<SkinnedMeshInverseBindposes>>().get_handle_provider(),
            world.resource::<Assets<AnimationClip>>().get_handle_provider(),
        ];
        let custom_attributes = Arc::new(custom_attributes);
        Self { providers, custom_attributes, slices_meshes, post: Arc::new(post) }
    }

    pub(super) fn custom_attributes(&self) -> &CustomAttributes {
        &self.custom_attributes
    }

    /// It is installed when it is first drawn, unless it is [sent ahead](Self::send_ahead).
    pub(super) async fn mesh(
        &self,
        ctx: &LoadContext,
        mesh: Mesh,
        center: Vec3,
    ) -> Result<Arc<StagedMesh>> {
        let bytes = mesh.get_vertex_buffer_size()
            + mesh.get_index_buffer_bytes().map_or(0, <[u8]>::len)
            + mesh.morph_targets().map_or(0, |targets| size_of_val(&targets[..]));
        let mut packed = None;
        if self.slices_meshes && bytes >= WORTH_SLICING && !mesh.has_morph_targets() {
            ctx.indivisible(Duration::from_nanos(bytes as u64)).await;
            packed = Some(Packed::new(&mesh, center));
        }
        Ok(Arc::new(StagedMesh {
            shape: Arc::new(Shape::of(&mesh)),
            staged: self.stage(0, mesh),
            bytes,
            packed: Mutex::new(packed),
            _room: ctx.is_streaming().then(|| ctx.count_foreign_gpu_bytes(bytes)).transpose()?,
        }))
    }

    pub(super) fn send_ahead(
        &self,
        ctx: &LoadContext,
        mesh: &Arc<StagedMesh>,
        sketch: Option<Arc<Sketch>>,
    ) {
        (self.post)(Arrival::Mesh { mesh: Arc::downgrade(mesh), file: ctx.path().clone(), sketch });
    }

    pub(super) fn skin(&self, poses: Vec<Mat4>) -> Arc<Staged<SkinnedMeshInverseBindposes>> {
        self.posted(self.stage(1, poses.into()))
    }

    pub(super) fn clip(&self, clip: AnimationClip) -> Arc<Staged<AnimationClip>> {
        self.posted(self.stage(2, clip))
    }

    fn stage<A: Asset>(&self, provider: usize, value: A) -> Staged<A> {
        let handle = self.providers[provider].reserve_handle().typed();
        Staged { handle, value: Mutex::new(Some(value)) }
    }

    fn posted<A: Asset>(&self, staged: Staged<A>) -> Arc<Staged<A>> {
        let staged = Arc::new(staged);
        (self.post)(Arrival::Other(Arc::downgrade(&staged) as Weak<dyn Install>));
        staged
    }
}
