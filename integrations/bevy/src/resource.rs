//! The resource through which systems reach the library.

use bevy::prelude::*;
use hitchless::Texture;

use crate::host::Host;
use crate::images::{self, ImageKey, Images, downgrade};

/// Loads images, and derefs to [`hitchless::Assets`] for all other assets, batches, tasks and the
/// budget. Cheap to clone, and usable on any thread.
#[derive(Resource, Clone, Deref)]
pub struct Hitchless {
    #[deref]
    pub(crate) assets: hitchless::Assets,
    pub(crate) images: Images,
}

impl Hitchless {
    /// Starts loading a picture. `Assets<Image>` has it once it is on the GPU, without its pixels.
    /// Dropping the last handle cancels the load. A failure is logged.
    pub fn image(&self, path: &str) -> Handle<Image> {
        self.image_of(&self.assets.load(path))
    }

    /// Like [`image`](Self::image), for a request with settings, a priority or progress of its own.
    pub fn image_of(&self, texture: &hitchless::Handle<Texture>) -> Handle<Image> {
        let mut known = self.images.lock();
        let (handle, is_new) = known.handle(ImageKey::Texture(texture.id(), None));
        if !is_new {
            return handle;
        }
        known.hold(handle.id(), texture.clone().into());
        drop(known);
        let (wanted, dispatcher) = (downgrade(&handle), self.assets.dispatcher());
        texture.on_done(move |result| match result {
            Ok(texture) => dispatcher.post_with(move |host: &mut Host| {
                if let Some(strong) = wanted.upgrade() {
                    images::install(&mut host.world, &Handle::Strong(strong), &texture, None);
                    host.charge(host.costs.asset);
                }
            }),
            Err(error) if wanted.strong_count() > 0 => error!("{error}"),
            Err(_) => {}
        });
        handle
    }

    /// Has a later pump run `closure` on the world, within the budget, in the order of posting.
    pub fn post(&self, closure: impl FnOnce(&mut World) + Send + 'static) {
        self.assets.dispatcher().post_with(move |host: &mut Host| closure(&mut host.world));
    }
}
