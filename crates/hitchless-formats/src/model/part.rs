//! Loads one named part of a model.

use std::marker::PhantomData;

use hitchless_core::{
    Asset, BuildKind, Error, ErrorKind, LoadContext, Loader, Result, Texture, TextureSettings,
};

use crate::model::{Animation, Material, MeshGroup, Model, ModelSettings};

/// Serves [`Request::part`](hitchless_core::Request::part) for a model's [`MeshGroup`]s,
/// [`Material`]s, [`Animation`]s and pictures, by name or else by index.
///
/// The part depends on its model, so the file is decoded once while any part lives.
#[derive(Debug)]
pub struct PartLoader<T>(PhantomData<fn() -> T>);

impl<T> PartLoader<T> {
    /// A new one.
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Default for PartLoader<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Finds the part that `ctx` asks for in one of its model's lists.
async fn find<T: Clone>(
    ctx: &LoadContext,
    mut settings: ModelSettings,
    what: &str,
    list: fn(&Model) -> &[T],
    name: fn(&T) -> &str,
) -> Result<T> {
    // A mesh or a texture that is taken out of its model could not be swapped.
    if ctx.is_streaming() && what == "mesh" {
        settings.meshes.streaming = false;
    } else if ctx.is_streaming() && what == "picture" {
        settings.textures.streaming = false;
    }
    let model = ctx.need(&ctx.depend::<Model>(ctx.path().as_str(), settings)).await?;
    let (list, wanted) = (list(&model), ctx.part().unwrap_or_default());
    let by_index = || list.get(wanted.parse::<usize>().ok()?);
    list.iter().find(|part| name(part) == wanted).or_else(by_index).cloned().ok_or_else(|| {
        let names: Vec<_> =
            list.iter().map(name).filter(|name| !name.is_empty()).take(12).collect();
        let cause = format!("the model has no such {what}; it has {}, named {names:?}", list.len());
        Error::new(ErrorKind::NotFound, cause)
    })
}

macro_rules! plain_part {
    ($part:ty, $what:literal, $list:ident, $kind:ident) => {
        impl Asset for $part {
            type Settings = ModelSettings;
            const KIND: BuildKind = BuildKind::$kind;
        }

        impl Loader for PartLoader<$part> {
            type Asset = $part;

            fn extensions(&self) -> &[&str] {
                super::EXTENSIONS
            }

            fn loads_parts(&self) -> bool {
                true
            }

            async fn load(&self, ctx: &LoadContext, settings: &ModelSettings) -> Result<$part> {
                find(ctx, settings.clone(), $what, |model| &model.$list, |part| &part.name).await
            }
        }
    };
}

plain_part!(MeshGroup, "mesh", meshes, Model);
plain_part!(Material, "material", materials, Material);
plain_part!(Animation, "animation", animations, Model);

impl Loader for PartLoader<Texture> {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        super::EXTENSIONS
    }

    fn loads_parts(&self) -> bool {
        true
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let settings = ModelSettings::default().with_textures(*settings);
        let image =
            find(ctx, settings, "picture", |model| &model.images, |image| &image.name).await?;
        let unused = || {
            Error::new(ErrorKind::NotFound, "no material uses this picture, so it is not loaded")
        };
        Ok((*ctx.need(&image.texture.ok_or_else(unused)?).await?).clone())
    }
}
