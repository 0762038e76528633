//! Has Bevy prepare a material again when one of its images shows another texture.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;

use bevy::asset::AssetEventSystems;
use bevy::prelude::*;

/// The images that have got another texture in this frame.
#[derive(Resource, Default)]
pub(crate) struct SwappedImages(pub(crate) Vec<AssetId<Image>>);

/// Keeps the materials of type `M` in step with the textures that are streamed, reloaded or restored. The
/// plugin adds it for `StandardMaterial`. Add it for your own, whose images are marked `#[dependency]`.
pub struct FollowSwaps<M>(PhantomData<fn() -> M>);

impl<M> Default for FollowSwaps<M> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<M: Asset> Plugin for FollowSwaps<M> {
    fn build(&self, app: &mut App) {
        let follow = follow::<M>.run_if(resource_exists::<Assets<M>>).before(AssetEventSystems);
        app.init_resource::<SwappedImages>().add_systems(PostUpdate, follow);
    }
}

/// Which materials use which images.
struct Uses<M: Asset> {
    images_of: HashMap<AssetId<M>, Vec<AssetId<Image>>>,
    users_of: HashMap<AssetId<Image>, HashSet<AssetId<M>>>,
}

impl<M: Asset> Default for Uses<M> {
    fn default() -> Self {
        Self { images_of: default(), users_of: default() }
    }
}

impl<M: Asset> Uses<M> {
    fn update(&mut self, id: AssetId<M>, material: Option<&M>) {
        for image in self.images_of.remove(&id).into_iter().flatten() {
            let users = self.users_of.entry(image).or_default();
            users.remove(&id);
            if users.is_empty() {
                self.users_of.remove(&image);
            }
        }
        let Some(material) = material else { return };
        material.visit_dependencies(&mut |used| {
            if let Ok(image) = used.try_typed() {
                self.images_of.entry(id).or_default().push(image);
                self.users_of.entry(image).or_default().insert(id);
            }
        });
    }
}

/// A material that is new in this frame is not known yet, and is about to be prepared in any case.
fn follow<M: Asset>(
    mut events: MessageReader<AssetEvent<M>>,
    swapped: Res<SwappedImages>,
    mut materials: ResMut<Assets<M>>,
    mut uses: Local<Uses<M>>,
) {
    for event in events.read() {
        if let &(AssetEvent::Added { id }
        | AssetEvent::Modified { id }
        | AssetEvent::Removed { id }) = event
        {
            uses.update(id, materials.get(id));
        }
    }
    for &id in swapped.0.iter().filter_map(|image| uses.users_of.get(image)).flatten() {
        if let Some(material) = materials.get_mut(id) {
            material.into_inner();
        }
    }
}
