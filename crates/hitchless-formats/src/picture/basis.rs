//! Basis Universal in KTX2, transcoded to the best format that the device has.

use std::time::Duration;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use hitchless_core::{
    BlockFormat, ColorSpace, Error, LoadContext, Result, Texture, TextureDesc, TextureFormat,
    TextureSettings,
};
use ktx2::ColorModel;

use super::encoding::read_next;
use super::levels::{Levels, unsupported};
use super::meaning::Meaning;
use super::surfaces::{Surface, Surfaces, choose_packed};

/// UASTC blocks between checkpoints.
const STRETCH: u32 = 512;
const ETC1S_NANOS_PER_TEXEL: u64 = 5;
const ASTC: BlockFormat = BlockFormat::Astc(4, 4);

/// The channel ids of a UASTC sample, and of an ETC1S file's second slice.
const UASTC_RGBA: u8 = 3;
const UASTC_RRRG: u8 = 5;
const ETC1S_GGG: u8 = 4;

pub(super) async fn load(
    ctx: &LoadContext,
    levels: Levels<'_>,
    mut meaning: Meaning,
    desc: TextureDesc,
    settings: &TextureSettings,
) -> Result<Texture> {
    ctx.halvings_to_fit(&desc, settings)?;
    let (file, model) = (levels.file, levels.file.color_model());
    let last_sample = file.basic_dfd().and_then(|dfd| dfd.sample_information.last());
    let (has_alpha, has_green_in_alpha) = match (model, last_sample.map(|it| it.channel_type)) {
        (Some(ColorModel::UASTC), Some(UASTC_RRRG))
        | (Some(ColorModel::ETC1S), Some(ETC1S_GGG)) => (true, true),
        (Some(ColorModel::UASTC), id) => (id == Some(UASTC_RGBA), false),
        _ => (true, false),
    };
    // Two channels lie in grey and alpha. Unless a swizzle tells, they are just that in sRGB, and
    // otherwise red and green, as of a normal map.
    if has_green_in_alpha && meaning.swizzle != *b"rgba" {
        meaning.swizzle = meaning.swizzle.map(|letter| if letter == b'g' { b'a' } else { letter });
    } else if has_green_in_alpha && !meaning.is_srgb {
        meaning.swizzle = *b"ra01";
    }
    let mut meaning = meaning.for_channels(if has_alpha { 4 } else { 3 });
    let blocks = |blocks| TextureFormat::Blocks(blocks, settings.color_space);
    let etc = |alpha| if alpha { BlockFormat::Etc2Rgba } else { BlockFormat::Etc2Rgb };

    // These two take their second channel from alpha by themselves.
    let pairs = [BlockFormat::Bc5, BlockFormat::EacRg11];
    let pairs = pairs.map(|blocks| TextureFormat::Blocks(blocks, ColorSpace::Linear));
    let is_pair = meaning.swizzle == *b"ra01" && settings.color_space == ColorSpace::Linear;
    if is_pair && choose_packed(ctx, &desc, &pairs, settings)?.is_some() {
        meaning = Meaning::PLAIN;
    }
    // Each is first offered the format that it is a subset of.
    match model {
        Some(ColorModel::UASTC) => {
            // The transcoder's ETC has one hue a block, which ruins normals and other data.
            let all = [ASTC, BlockFormat::Bc7, etc(has_alpha)].map(blocks);
            let fine = if settings.color_space == ColorSpace::Linear { &all[..2] } else { &all };
            let packed = if is_pair { &pairs } else { fine };
            meaning.assemble(ctx, desc, packed, settings, &mut Uastc { levels, has_alpha }).await
        }
        Some(ColorModel::ETC1S) => {
            // The transcoder makes each surface in memory of its own.
            ctx.reserve(desc.with_levels(1).byte_len() / u64::from(desc.layers)).await?;
            ctx.indivisible(Duration::from_millis(2)).await;
            let transcoder = Transcoder::new(file.data()).map_err(explain)?;
            let all = [etc(transcoder.has_alpha()), BlockFormat::Bc7, ASTC].map(blocks);
            let packed = if is_pair { &pairs[..] } else { &all };
            meaning.assemble(ctx, desc, packed, settings, &mut Etc1s(transcoder)).await
        }
        Some(other) if (167..=170).contains(&other.value()) => {
            Err(unsupported("one of Basis's HDR or XUASTC codings"))
        }
        _ => Err(unsupported("no format, and no Basis data either")),
    }
}

fn explain(error: basisu::Error) -> Error {
    match error {
        basisu::Error::Truncated => crate::cut_off("its Basis data ends early"),
        basisu::Error::VideoRequiresState => unsupported("video"),
        basisu::Error::UnsupportedFeature(what) => unsupported(what),
        _ => Error::malformed("bad Basis data: it cannot be transcoded"),
    }
}

fn target(format: TextureFormat) -> TargetFormat {
    match format {
        TextureFormat::Blocks(BlockFormat::Bc7, _) => TargetFormat::Bc7Rgba,
        TextureFormat::Blocks(BlockFormat::Etc2Rgb, _) => TargetFormat::Etc1Rgb,
        TextureFormat::Blocks(BlockFormat::Etc2Rgba, _) => TargetFormat::Etc2Rgba,
        TextureFormat::Blocks(BlockFormat::Bc5, _) => TargetFormat::Bc5Rg,
        TextureFormat::Blocks(BlockFormat::EacRg11, _) => TargetFormat::EacRg11,
        TextureFormat::Blocks(..) => TargetFormat::Astc4x4Rgba,
        _ => TargetFormat::Rgba32,
    }
}

struct Etc1s<'a>(Transcoder<'a>);

impl Surfaces for Etc1s<'_> {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let Surface { level, layer, width, height, format, bytes } = surface;
        let texels = u64::from(width) * u64::from(height);
        ctx.indivisible(Duration::from_nanos(ETC1S_NANOS_PER_TEXEL * texels)).await;
        // The filter takes seven times as long as the rest.
        let (faces, flags) = (self.0.face_count().max(1), DecodeFlags::NO_ETC1S_CHROMA_FILTERING);
        let image =
            self.0.transcode_image(level, layer / faces, layer % faces, target(format), flags);
        let image = image.map_err(explain)?;
        if image.len() != bytes.len() {
            return Err(Error::malformed("bad Basis data: a level has the wrong size"));
        }
        bytes.copy_from_slice(&image);
        Ok(())
    }
}

struct Uastc<'a> {
    levels: Levels<'a>,
    has_alpha: bool,
}

impl Surfaces for Uastc<'_> {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let stream = self.levels.stream(ctx, surface.level, surface.layer).await?;
        let Surface { width, height, format, bytes, .. } = surface;
        let (across, (wide, tall)) = (width.div_ceil(4), format.block_size());
        let band = 4 * STRETCH.div_ceil(across);
        let band_bytes = band / tall * width.div_ceil(wide) * format.block_bytes();
        let mut stored = Vec::new();
        for (index, out) in (0..).zip(bytes.chunks_mut(band_bytes as usize)) {
            let rows = band.min(height - index * band);
            let (down, to) = (rows.div_ceil(4), target(format).as_i32());
            read_next(stream, (16 * across * down) as usize, &mut stored)?;
            // The crate's own entry takes a whole level in one step, and cannot inflate zlib.
            basisu::dispatch::transcode_uastc(
                &stored,
                self.has_alpha,
                across,
                down,
                width,
                rows,
                to,
                0,
                out,
            )
            .ok_or_else(|| Error::malformed("bad Basis data: a UASTC block is invalid"))?;
            ctx.checkpoint().await;
        }
        Ok(())
    }
}
