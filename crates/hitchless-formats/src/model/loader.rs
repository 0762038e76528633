//! Loads a model of any format.

use hitchless_core::{LoadContext, Loader, Result};

use super::{Model, ModelSettings};
use crate::GltfLoader;

/// The endings of the model files that this build reads, if only once they are cooked.
#[doc(hidden)]
pub const EXTENSIONS: &[&str] = &[
    "gltf",
    "glb",
    #[cfg(any(feature = "pack", all(feature = "fbx", not(target_family = "wasm"))))]
    "fbx",
    #[cfg(any(feature = "pack", all(feature = "obj", not(target_family = "wasm"))))]
    "obj",
];

/// Loads a [`Model`] of every format whose feature is on. A file that is not named as an FBX or an OBJ
/// is taken for glTF.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ModelLoader;

impl ModelLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for ModelLoader {
    type Asset = Model;

    fn extensions(&self) -> &[&str] {
        EXTENSIONS
    }

    async fn load(&self, ctx: &LoadContext, settings: &ModelSettings) -> Result<Model> {
        let ending = ["fbx", "obj"].into_iter().find(|ending| ctx.path().has_extension(ending));
        #[cfg(feature = "pack")]
        if ending.is_some()
            && let Some(model) = crate::cooked::model::load(ctx, settings).await?
        {
            return Ok(model);
        }
        match ending {
            #[cfg(all(feature = "fbx", not(target_family = "wasm")))]
            Some("fbx") => {
                Ok(Box::pin(crate::fbx::load_fbx(ctx, settings)).await?.measured(ctx).await)
            }
            #[cfg(all(feature = "obj", not(target_family = "wasm")))]
            Some("obj") => {
                Ok(Box::pin(crate::fbx::load_obj(ctx, settings)).await?.measured(ctx).await)
            }
            Some(feature) => {
                let cause = format!(
                    "this program reads it only once it is cooked; as it is, it takes the feature `{feature}`, \
                     which a browser lacks"
                );
                Err(hitchless_core::Error::new(hitchless_core::ErrorKind::Unsupported, cause))
            }
            None => GltfLoader.load(ctx, settings).await,
        }
    }
}
