//! Pictures in main memory, to make other pictures of.

use hitchless_core::{ColorSpace, LoadContext, Result, Texture, TextureFormat, TextureSettings};

use super::texels;

/// The top level of a picture's first layer.
pub(crate) struct Plane {
    texture: Texture,
    has_alpha_in_red: bool,
}

impl Plane {
    pub(crate) async fn decode(
        ctx: &LoadContext,
        bytes: &hitchless_core::Bytes,
        settings: TextureSettings,
    ) -> Result<Self> {
        let settings = settings.with_mips(false).with_keep_16_bits(false).in_main_memory();
        Ok(Self { texture: super::decode(ctx, bytes, &settings).await?, has_alpha_in_red: false })
    }

    pub(crate) fn size(&self) -> [u32; 2] {
        [self.texture.desc().width, self.texture.desc().height]
    }

    /// Takes red for alpha, if the picture is opaque.
    pub(crate) async fn use_as_mask(&mut self, ctx: &LoadContext) {
        let [width, height] = self.size();
        for y in 0..height {
            if (0..width).any(|x| self.texel(x, y)[3] < 1.0) {
                return;
            }
            ctx.checkpoint().await;
        }
        self.has_alpha_in_red = true;
    }

    fn texel(&self, x: u32, y: u32) -> [f32; 4] {
        let desc = self.texture.desc();
        let (index, len) =
            (y as usize * desc.width as usize + x as usize, desc.format.block_bytes());
        let bytes =
            &self.texture.data().unwrap_or_default()[index * len as usize..][..len as usize];
        let [r, g, b, alpha] = texels::get_linear(desc.format, bytes);
        let is_grey = matches!(desc.format, TextureFormat::R8 | TextureFormat::R16Float);
        let [g, b] = if is_grey { [r; 2] } else { [g, b] };
        [r, g, b, if self.has_alpha_in_red { r } else { alpha }]
    }

    /// The linear texel at `place`, were the picture stretched to `size`.
    pub(crate) fn sample(&self, place: [u32; 2], size: [u32; 2]) -> [f32; 4] {
        let own = self.size();
        if own == size {
            return self.texel(place[0], place[1]);
        }
        let [across, down] = [0, 1].map(|axis| {
            let at =
                ((place[axis] as f32 + 0.5) * own[axis] as f32 / size[axis] as f32 - 0.5).max(0.0);
            let last = own[axis] - 1;
            [((at as u32).min(last), 1.0 - at.fract()), ((at as u32 + 1).min(last), at.fract())]
        });
        let mut sum = [0.0; 4];
        for (y, of_row) in down {
            for (x, of_column) in across {
                let parts = sum.iter_mut().zip(self.texel(x, y));
                parts.for_each(|(sum, value)| *sum += of_row * of_column * value);
            }
        }
        sum
    }
}

/// Makes a texture of the linear texels that `texel` gives for each x and y.
pub(crate) async fn paint(
    ctx: &LoadContext,
    [width, height]: [u32; 2],
    settings: &TextureSettings,
    texel: impl Fn(u32, u32) -> [f32; 4],
) -> Result<Texture> {
    let mut picture = ctx.picture(width, height, settings).await?;
    for y in 0..height {
        for (x, bytes) in (0..).zip(picture.rows_mut(1).await?.chunks_mut(4)) {
            let mut values = texel(x, y);
            if settings.color_space == ColorSpace::Srgb {
                values[..3].iter_mut().for_each(|value| *value = texels::to_srgb(*value));
            }
            texels::set(TextureFormat::Rgba8, values, bytes);
        }
        picture.rows_done(1).await;
        ctx.checkpoint().await;
    }
    picture.finish().await
}
