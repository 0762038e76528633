//! What becomes of whole-number samples of more than 8 bits.

use hitchless_core::{ColorSpace, LoadContext, TextureFormat, TextureSettings};

use super::texels;

/// The format of a texture, and whether its texels are the light of the file's sRGB.
#[derive(Clone, Copy)]
pub(super) struct Depth {
    pub(super) format: TextureFormat,
    pub(super) is_made_light: bool,
}

impl Depth {
    pub(super) fn choose(ctx: &LoadContext, settings: &TextureSettings, bits: u8) -> Self {
        let is_srgb = settings.color_space == ColorSpace::Srgb;
        let format = if bits <= 8 || !settings.keep_16_bits {
            TextureFormat::rgba8(settings.color_space)
        } else if is_srgb || !ctx.capabilities().rgba16 {
            // No device has 16-bit sRGB.
            TextureFormat::Rgba16Float
        } else {
            TextureFormat::Rgba16
        };
        Self { format, is_made_light: is_srgb && texels::is_half(format) }
    }

    pub(super) fn set(self, mut values: [f32; 4], texel: &mut [u8]) {
        if self.is_made_light {
            values[..3].iter_mut().for_each(|value| *value = texels::to_light(*value));
        }
        texels::set(self.format, values, texel);
    }
}
