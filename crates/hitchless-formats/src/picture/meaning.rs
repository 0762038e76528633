//! Applies what a file says of its channels: which is which, and whether colour is multiplied by alpha.

use hitchless_core::{LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureSettings};

use super::surfaces::{Surface, Surfaces, assemble};
use super::texels;

/// Texels between checkpoints.
const STRETCH: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Meaning {
    /// What red, green, blue and alpha are, each as one of the letters `rgba01`.
    pub(super) swizzle: [u8; 4],
    pub(super) is_premultiplied: bool,
    /// Whether that multiplication was done to the light of sRGB values, and not to the values.
    pub(super) is_srgb: bool,
}

impl Meaning {
    pub(super) const PLAIN: Self =
        Self { swizzle: *b"rgba", is_premultiplied: false, is_srgb: false };

    /// For a format that stores the first `channels` of red, green, blue and alpha. A device gives 0
    /// for a colour that is not stored, and 1 for alpha.
    pub(super) fn for_channels(self, channels: usize) -> Self {
        let known = |letter: u8| match b"rgba".iter().position(|&name| name == letter) {
            Some(index) if index >= channels => b"0001"[index],
            _ => letter,
        };
        let swizzle = self.swizzle.map(known);
        Self {
            swizzle: if swizzle == b"rgba".map(known) { *b"rgba" } else { swizzle },
            is_premultiplied: self.is_premultiplied && swizzle[3] != b'1',
            ..self
        }
    }

    pub(super) fn is_plain(self) -> bool {
        self.swizzle == Self::PLAIN.swizzle && !self.is_premultiplied
    }

    /// Like [`assemble`]. No device can be told of a meaning that is not plain, so that unpacks blocks.
    pub(super) async fn assemble(
        self,
        ctx: &LoadContext,
        mut stored: TextureDesc,
        packed: &[TextureFormat],
        settings: &TextureSettings,
        surfaces: &mut impl Surfaces,
    ) -> Result<Texture> {
        if !self.is_plain() {
            let is_half = texels::is_half(stored.format);
            let rgba8 = TextureFormat::rgba8(settings.color_space);
            stored.format = if is_half { TextureFormat::Rgba16Float } else { rgba8 };
        }
        let packed = if self.is_plain() { packed } else { &[] };
        assemble(ctx, stored, packed, settings, &mut Applied(surfaces, self)).await
    }

    fn apply(self, stored: [f32; 4]) -> [f32; 4] {
        let values = self.swizzle.map(|letter| match letter {
            b'r' => stored[0],
            b'g' => stored[1],
            b'b' => stored[2],
            b'a' => stored[3],
            _ => f32::from(letter == b'1'),
        });
        if self.is_premultiplied { texels::straighten(values, self.is_srgb) } else { values }
    }
}

struct Applied<'a, S>(&'a mut S, Meaning);

impl<S: Surfaces> Surfaces for Applied<'_, S> {
    fn has_unit_alpha(&self) -> bool {
        self.1.is_premultiplied
    }

    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let Surface { format, bytes, .. } = surface;
        self.0.fill(ctx, Surface { bytes: &mut *bytes, ..surface }).await?;
        let texel_bytes = format.block_bytes() as usize;
        for stretch in bytes.chunks_mut(STRETCH * texel_bytes).take_while(|_| !self.1.is_plain()) {
            for texel in stretch.chunks_mut(texel_bytes) {
                texels::set(format, self.1.apply(texels::get(format, texel)), texel);
            }
            ctx.checkpoint().await;
        }
        Ok(())
    }
}
