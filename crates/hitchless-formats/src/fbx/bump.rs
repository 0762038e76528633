//! An MTL's bump map. The format means heights by it, but Blender and others write a normal map there.

use hitchless_core::{Dependency, LoadContext, Loader, Result, Texture, TextureSettings};

use crate::model::pictures::{Picture, derive};
use crate::picture::plane::{Plane, paint};

/// How far white lies above black, as a share of the picture's width. The format does not say.
const HEIGHT: f32 = 0.01;
/// Lossy formats leave this much colour in grey. A flat normal has 0.5.
const NEARLY_GREY: f32 = 0.1;

/// A normal map of the picture: made of its heights if it is grey, and else the picture itself.
pub(super) fn as_normal_map(
    ctx: &LoadContext,
    picture: &Picture,
    settings: TextureSettings,
) -> Dependency<Texture> {
    derive(ctx, &[picture], "normals of ", settings, BumpLoader(picture.clone()))
}

struct BumpLoader(Picture);

impl Loader for BumpLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let plane = Plane::decode(ctx, &self.0.read(ctx).await?, *settings).await?;
        let size @ [width, height] = plane.size();
        let texel = |x: u32, y: u32| plane.sample([x % width, y % height], size);
        let is_grey = |[red, green, blue, _]: [f32; 4]| {
            (red - blue).abs().max((green - blue).abs()) < NEARLY_GREY
        };
        for y in 0..height {
            if !(0..width).all(|x| is_grey(texel(x, y))) {
                return paint(ctx, size, settings, texel).await;
            }
            ctx.checkpoint().await;
        }
        let steepness = HEIGHT * width as f32 / 2.0;
        let normal = |x: u32, y: u32| {
            // As in glTF, green points up in the picture.
            let right = steepness * (texel(x + width - 1, y)[0] - texel(x + 1, y)[0]);
            let up = steepness * (texel(x, y + 1)[0] - texel(x, y + height - 1)[0]);
            let length = (right * right + up * up + 1.0).sqrt();
            [right / length, up / length, 1.0 / length, 1.0].map(|part| 0.5 + 0.5 * part)
        };
        paint(ctx, size, settings, normal).await
    }
}
