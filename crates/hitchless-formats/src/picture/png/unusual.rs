//! The PNGs that are not read as plain bytes: those whose 16 bits are kept, and Apple's CgBI.

use hitchless_core::{LoadContext, Result, Texture, TextureDesc, TextureSettings};
use png::{BitDepth, InterlaceInfo, Reader, Transformations};

use super::{Sips, decoder, explain};
use crate::picture::depth::Depth;
use crate::picture::surfaces::{Surface, Surfaces, assemble};
use crate::picture::texels;

/// Data chunks that hold nothing but a zlib stream's header, and the room for its checksum.
const ZLIB_HEADER: &[u8] = b"\0\0\0\x02IDAT\x78\x9c\x62\xa4\x91\x2b";
const ZLIB_END: &[u8] = b"\0\0\0\x04IDAT\0\0\0\0\xea\x23\xe7\x07";

/// Xcode rewrites the PNGs of an app: a chunk before the header, deflate with no zlib around it, blue
/// before red, and colour multiplied by alpha.
pub(super) fn is_cgbi(bytes: &[u8]) -> bool {
    bytes.get(12..16) == Some(b"CgBI")
}

/// Gives the chunks of a CgBI the form of a PNG's.
pub(super) async fn load_cgbi(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let mut mended = ctx.vec_with_capacity(bytes.len() as u64 + 32).await?;
    let (signature, mut rest) = bytes.split_at(8);
    mended.extend_from_slice(signature);
    let mut was_in_data = false;
    while let Some(&[a, b, c, d, ref name @ ..]) = rest.first_chunk::<8>() {
        let len = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_add(12).min(rest.len());
        let (chunk, is_data) = (rest.split_off(..len).unwrap_or_default(), name == b"IDAT");
        if is_data != was_in_data {
            mended.extend_from_slice(if is_data { ZLIB_HEADER } else { ZLIB_END });
        }
        if name != b"CgBI" {
            mended.extend_from_slice(chunk);
        }
        if std::mem::replace(&mut was_in_data, is_data) && !is_data {
            break;
        }
        ctx.checkpoint().await;
    }
    load(ctx, &mended, true, settings).await
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    is_cgbi: bool,
    settings: &TextureSettings,
) -> Result<Texture> {
    let mut decoder = decoder(bytes, Transformations::EXPAND);
    let info = decoder.read_header_info().map_err(explain)?;
    let depth = Depth::choose(ctx, settings, info.bit_depth as u8);
    let desc = TextureDesc::new(info.width, info.height, depth.format);
    ctx.halvings_to_fit(&desc, &settings.with_max_size(1))?;
    let reader = super::begin_rows(ctx, decoder)?;
    assemble(ctx, desc, &[], settings, &mut Rows { reader, depth, is_cgbi }).await
}

struct Rows<'a> {
    reader: Reader<Sips<'a>>,
    depth: Depth,
    is_cgbi: bool,
}

impl Surfaces for Rows<'_> {
    fn has_unit_alpha(&self) -> bool {
        true
    }

    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let (colour, bits) = self.reader.output_color_type();
        let (sample_bytes, channels) =
            (1 + usize::from(bits == BitDepth::Sixteen), colour.samples());
        let texel_bytes = surface.format.block_bytes() as usize;
        let stride = surface.width as usize * texel_bytes;
        let (mut texels, mut y) = (Vec::new(), 0);
        while let Some(row) = self.reader.next_interlaced_row().map_err(explain)? {
            let pixels = row.data().chunks_exact(channels * sample_bytes);
            texels.resize(pixels.len() * texel_bytes, 0);
            for (pixel, texel) in pixels.zip(texels.chunks_mut(texel_bytes)) {
                let at = |channel: usize| {
                    let sample = &pixel[channel * sample_bytes..];
                    f32::from(u16::from_be_bytes([sample[0], sample[sample_bytes - 1]])) / 65535.0
                };
                let [r, g, b] = if channels < 3 { [0; 3] } else { [0, 1, 2] }.map(at);
                let alpha = if channels % 2 == 0 { at(channels - 1) } else { 1.0 };
                let values = match self.is_cgbi {
                    true => texels::straighten([b, g, r, alpha], false),
                    false => [r, g, b, alpha],
                };
                self.depth.set(values, texel);
            }
            if let InterlaceInfo::Adam7(pass) = row.interlace() {
                png::expand_interlaced_row(
                    surface.bytes,
                    stride,
                    &texels,
                    pass,
                    8 * texel_bytes as u8,
                );
            } else {
                surface.bytes[y * stride..][..stride].copy_from_slice(&texels);
                y += 1;
            }
            ctx.checkpoint().await;
        }
        Ok(())
    }
}
