//! The resource through which systems reach the library.

use bevy::prelude::*;
use hitchless::{Texture, TextureSettings};

use crate::costs::Chore;
use crate::host::Host;
use crate::images::{self, ImageUse, Images};
use crate::labels::Labels;
use crate::paths;
use crate::tracked::{self, WeakHandle};

/// Loads Bevy's assets, and derefs to [`hitchless::Assets`] for all other assets, batches, tasks and the
/// budget. Cheap to clone, and usable on any thread.
///
/// Bevy's `AssetServer` knows the load states of the handles that it gives. Dropping the last handle
/// cancels the load. A failure is logged.
#[derive(Resource, Clone, Deref)]
pub struct Hitchless {
    #[deref]
    pub(crate) assets: hitchless::Assets,
    pub(crate) images: Images,
    pub(crate) labels: Labels,
    pub(crate) server: AssetServer,
    /// Whether a path means the same file to the server.
    pub(crate) shares_sources: bool,
}

impl Hitchless {
    /// Starts loading a picture, a part of a model, or the [`Contents`](crate::Contents) of a model or
    /// a scene. If Bevy's own loader has that path already, this gives its handle.
    ///
    /// | `A` | `path` |
    /// |---|---|
    /// | `Image` | `sign.png` |
    /// | `Contents` | `fox.glb`, `fox.glb#Scene1`, `town.scene.json` |
    /// | `AnimationClip` | `fox.glb#Animation0`, `fox.glb#Animation/Run` |
    /// | `StandardMaterial` | `fox.glb#Material0/std`, `fox.glb#Material0`, `fox.glb#Material/Fur` |
    /// | `Mesh` | `fox.glb#Mesh0/Primitive0`, `fox.glb#Mesh/Tail/Primitive0` |
    /// | `SkinnedMeshInverseBindposes` | `fox.glb#Skin0/InverseBindMatrices` |
    pub fn load_asset<A: Asset>(&self, path: &str) -> Handle<A> {
        let (file, label) = paths::split(path);
        let shared = self.shares_sources.then(|| tracked::loaded_by_bevy(&self.server, path));
        if let Some(handle) = shared.flatten() {
            handle
        } else if std::any::TypeId::of::<A>() == std::any::TypeId::of::<Image>() && label.is_none()
        {
            // A sprite takes its size from its image, so that must not change with its level.
            let settings = TextureSettings::default().with_streaming(!self.is_streaming());
            self.image_of(&self.request(&file).settings(settings).load()).untyped().typed()
        } else {
            self.labels.request(&self.server, path)
        }
    }

    /// [Starts loading](Self::load_asset) a picture. `Assets<Image>` has it once it is on the GPU, without
    /// its pixels.
    pub fn image(&self, path: &str) -> Handle<Image> {
        self.load_asset(path)
    }

    /// Like [`image`](Self::image), for a request with settings, a priority or progress of its own.
    pub fn image_of(&self, texture: &hitchless::Handle<Texture>) -> Handle<Image> {
        self.images.get_or_make(texture.clone(), ImageUse::Plain, || {
            let (handle, promise) = tracked::pending(&self.server);
            let (wanted, dispatcher) = (WeakHandle::new(&handle), self.dispatcher());
            texture.on_done(move |result| {
                let texture = match result {
                    Ok(texture) => texture,
                    Err(error) => return promise.keep(Err(error)),
                };
                dispatcher.post_with(move |host: &mut Host| {
                    let Some(handle) = wanted.upgrade() else { return };
                    images::install(&mut host.world, &handle, Some(&texture), ImageUse::Plain);
                    promise.keep(Ok(images::describe(Some(&texture), ImageUse::Plain)));
                    host.charge(Chore::Asset, 1.0);
                });
            });
            handle
        })
    }

    /// Has a later pump run `closure` on the world, within the budget, in the order of posting.
    pub fn post(&self, closure: impl FnOnce(&mut World) + Send + 'static) {
        self.assets.dispatcher().post_with(move |host: &mut Host| closure(&mut host.world));
    }
}
