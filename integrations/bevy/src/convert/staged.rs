//! Assets that a worker has made, on their way into the world.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bevy::asset::AssetHandleProvider;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use hitchless::__private::lock;

use crate::costs::LaterCosts;
use crate::images::insert;

/// An asset with its handle. It is installed by a post, or sooner if an entity needs it.
pub(crate) struct Staged<A: Asset> {
    pub(crate) handle: Handle<A>,
    value: Mutex<Option<A>>,
    /// That Bevy will upload.
    bytes: usize,
}

pub(crate) trait Install: Send + Sync {
    /// Adds it to the world, unless that has been done. Returns what Bevy will pay for it.
    fn install(&self, world: &mut World, costs: &LaterCosts) -> Duration;
}

impl<A: Asset> Install for Staged<A> {
    fn install(&self, world: &mut World, costs: &LaterCosts) -> Duration {
        let value = lock(&self.value).take();
        value.map_or(Duration::ZERO, |value| {
            insert(world, &self.handle, value);
            costs.asset + costs.mesh_mib.mul_f64(self.bytes as f64 / f64::from(1 << 20))
        })
    }
}

type Post = dyn Fn(Weak<dyn Install>) + Send + Sync;

/// Gives assets their handles on a worker.
#[derive(Clone)]
pub(crate) struct Stager {
    providers: [AssetHandleProvider; 3],
    post: Arc<Post>,
}

impl Stager {
    /// `post` is to have the asset installed in a pump, if it is still wanted then.
    pub(crate) fn new(
        world: &World,
        post: impl Fn(Weak<dyn Install>) + Send + Sync + 'static,
    ) -> Self {
        let providers = [
            world.resource::<Assets<Mesh>>().get_handle_provider(),
            world.resource::<Assets<SkinnedMeshInverseBindposes>>().get_handle_provider(),
            world.resource::<Assets<AnimationClip>>().get_handle_provider(),
        ];
        Self { providers, post: Arc::new(post) }
    }

    pub(super) fn mesh(&self, mesh: Mesh) -> Arc<Staged<Mesh>> {
        let bytes = mesh.get_vertex_buffer_size()
            + mesh.get_index_buffer_bytes().map_or(0, <[u8]>::len)
            + mesh.morph_targets().map_or(0, |targets| size_of_val(&targets[..]));
        self.stage(0, mesh, bytes)
    }

    pub(super) fn skin(&self, poses: Vec<Mat4>) -> Arc<Staged<SkinnedMeshInverseBindposes>> {
        self.stage(1, poses.into(), 0)
    }

    pub(super) fn clip(&self, clip: AnimationClip) -> Arc<Staged<AnimationClip>> {
        self.stage(2, clip, 0)
    }

    fn stage<A: Asset>(&self, provider: usize, value: A, bytes: usize) -> Arc<Staged<A>> {
        let handle = self.providers[provider].reserve_handle().typed();
        let staged = Arc::new(Staged { handle, value: Mutex::new(Some(value)), bytes });
        (self.post)(Arc::downgrade(&staged) as Weak<dyn Install>);
        staged
    }
}
