//! Turns the pictures that a model names into textures: as they are, from the first of several places,
//! or mixed from two.

use std::sync::Arc;

use hitchless_core::{
    Bytes, ColorSpace, Dependency, Error, ErrorKind, LoadContext, Loader, Result, Texture,
    TextureSettings,
};

use crate::picture::decode;
use crate::picture::plane::Plane;

/// Where a picture's file is.
#[derive(Clone)]
pub(crate) enum Place {
    /// A path from the root.
    File(String),
    /// In the model's own file, under a label that no other picture there has.
    Inside(String, Bytes),
}

/// The places to try for one picture, best first. There is at least one.
#[derive(Clone)]
pub(crate) struct Picture(pub(crate) Vec<Place>);

impl Place {
    fn name(&self) -> &str {
        let (Self::File(name) | Self::Inside(name, _)) = self;
        name
    }
}

impl Picture {
    pub(crate) fn texture(
        &self,
        ctx: &LoadContext,
        settings: TextureSettings,
    ) -> Dependency<Texture> {
        match &self.0[..] {
            [Place::Inside(label, bytes), ..] => ctx.embed(label, bytes.clone(), settings),
            [Place::File(path)] => ctx.depend(path, settings),
            [Place::File(path), ..] if ctx.file_size(path).is_some() => ctx.depend(path, settings),
            _ => derive(ctx, &[self], "", settings, self.clone()),
        }
    }

    /// Tells it from other pictures.
    pub(crate) fn name(&self) -> String {
        self.0.iter().map(Place::name).collect::<Vec<_>>().join(" or ")
    }

    /// The file from the first place that has it. If none has, the error is that of the last.
    pub(crate) async fn read(&self, ctx: &LoadContext) -> Result<Bytes> {
        let mut missing: Option<Error> = None;
        for place in &self.0 {
            let found = match place {
                Place::File(path) => ctx.read_file(path).await,
                Place::Inside(_, bytes) => Ok(bytes.clone()),
            };
            match found {
                // Some servers refuse a missing file, and do not say that it is missing.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Io) => {
                    missing = Some(error);
                }
                found => {
                    if let (Some(missing), Ok(_)) = (missing, &found) {
                        ctx.warn(format_args!("{} is used in place of {missing}", place.name()));
                    }
                    return found;
                }
            }
        }
        Err(missing.unwrap_or_else(|| Error::malformed("a picture has no file")))
    }
}

impl Loader for Picture {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        decode(ctx, &self.read(ctx).await?, settings).await
    }
}

/// Starts `loader`. What comes from files alone is shared with the other models that name them.
pub(crate) fn derive(
    ctx: &LoadContext,
    pictures: &[&Picture],
    purpose: &str,
    settings: TextureSettings,
    loader: impl Loader<Asset = Texture>,
) -> Dependency<Texture> {
    let mut places = pictures.iter().flat_map(|picture| &picture.0);
    let first = places.clone().next().map(Place::name);
    let file = first.filter(|_| places.all(|place| matches!(place, Place::File(_))));
    let names: Vec<String> = pictures.iter().map(|picture| picture.name()).collect();
    ctx.derive(file, &format!("{purpose}{}", names.join(" and ")), settings, loader)
}

/// One of the two pictures of a [`Mix`].
#[derive(Clone)]
pub(crate) struct Ingredient {
    pub(crate) picture: Picture,
    pub(crate) space: ColorSpace,
    /// Whether it says how much shows, in its alpha if that is used and else in its red. Its texels
    /// then have that in alpha.
    pub(crate) is_mask: bool,
}

/// Makes a texel of the linear texels of two pictures.
type Recipe = dyn Fn([[f32; 4]; 2]) -> [f32; 4] + Send + Sync;

/// A texture that the file does not have, since it keeps apart what a material has in one.
pub(crate) struct Mix {
    /// One that is `None` is white.
    pub(crate) ingredients: [Option<Ingredient>; 2],
    pub(crate) recipe: Arc<Recipe>,
}

impl Mix {
    /// `purpose` must tell this recipe from all others.
    pub(crate) fn texture(
        self,
        ctx: &LoadContext,
        purpose: &str,
        settings: TextureSettings,
    ) -> Dependency<Texture> {
        let ingredients = self.ingredients.clone();
        let pictures: Vec<&Picture> = ingredients.iter().flatten().map(|it| &it.picture).collect();
        derive(ctx, &pictures, &format!("{purpose} of "), settings, self)
    }
}

impl Loader for Mix {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let (mut planes, has_both) = ([None, None], self.ingredients.iter().all(Option::is_some));
        for (plane, ingredient) in planes.iter_mut().zip(&self.ingredients) {
            let Some(Ingredient { picture, space, is_mask }) = ingredient else { continue };
            let bytes = match picture.read(ctx).await {
                // Asking for it by itself makes it a problem of the load, and the other is not lost.
                Err(error) if error.kind() == ErrorKind::NotFound && has_both => {
                    drop(picture.texture(ctx, *settings));
                    continue;
                }
                read => read?,
            };
            let mut decoded = Plane::decode(ctx, &bytes, settings.with_color_space(*space)).await?;
            if *is_mask {
                decoded.use_as_mask(ctx).await;
            }
            *plane = Some(decoded);
        }
        let sizes = planes.iter().flatten().map(Plane::size);
        let size = sizes.fold([1, 1], |[a, b], [width, height]| [a.max(width), b.max(height)]);
        let texel = |x: u32, y: u32| {
            let sample = |plane: &Plane| plane.sample([x, y], size);
            (self.recipe)(planes.each_ref().map(|plane| plane.as_ref().map_or([1.0; 4], sample)))
        };
        crate::picture::plane::paint(ctx, size, settings, texel).await
    }
}
