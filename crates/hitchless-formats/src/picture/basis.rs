//! Basis Universal in KTX2, transcoded to the best format that the device has.

use std::time::Duration;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use hitchless_core::{
    BlockFormat, Error, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureSettings,
};
use ktx2::ColorModel;

use super::encoding::read_error;
use super::levels::{Levels, unsupported};
use super::surfaces::{Surface, Surfaces, assemble};

/// UASTC blocks between checkpoints.
const STRETCH: u32 = 512;
const ETC1S_NANOS_PER_TEXEL: u64 = 5;
const ASTC: BlockFormat = BlockFormat::Astc(4, 4);

pub(super) async fn load(
    ctx: &LoadContext,
    levels: Levels<'_>,
    desc: TextureDesc,
    settings: &TextureSettings,
) -> Result<Texture> {
    ctx.halvings_to_fit(&desc, settings)?;
    let blocks = |blocks| TextureFormat::Blocks(blocks, settings.color_space);
    let etc = |alpha| if alpha { BlockFormat::Etc2Rgba } else { BlockFormat::Etc2Rgb };
    // Each is first offered the format that it is a subset of.
    match levels.file.color_model() {
        Some(ColorModel::UASTC) => {
            let sample = levels.file.basic_dfd().and_then(|dfd| dfd.sample_information.first());
            // The channels RGBA and RRRG.
            let has_alpha = sample.is_some_and(|sample| matches!(sample.channel_type, 3 | 5));
            let packed = [ASTC, BlockFormat::Bc7, etc(has_alpha)].map(blocks);
            assemble(ctx, desc, &packed, settings, &mut Uastc { levels, has_alpha }).await
        }
        Some(ColorModel::ETC1S) => {
            ctx.indivisible(Duration::from_millis(2)).await;
            let transcoder = Transcoder::new(levels.file.data()).map_err(explain)?;
            let packed = [etc(transcoder.has_alpha()), BlockFormat::Bc7, ASTC].map(blocks);
            assemble(ctx, desc, &packed, settings, &mut Etc1s(transcoder)).await
        }
        other => Err(unsupported(format_args!("no format and the colour model {other:?}"))),
    }
}

fn explain(error: basisu::Error) -> Error {
    match error {
        basisu::Error::Truncated => crate::cut_off("its Basis data ends early"),
        basisu::Error::VideoRequiresState => unsupported("video"),
        other => Error::malformed(format_args!("bad Basis data: {other:?}")),
    }
}

fn target(format: TextureFormat) -> TargetFormat {
    match format {
        TextureFormat::Blocks(BlockFormat::Bc7, _) => TargetFormat::Bc7Rgba,
        TextureFormat::Blocks(BlockFormat::Etc2Rgb, _) => TargetFormat::Etc1Rgb,
        TextureFormat::Blocks(BlockFormat::Etc2Rgba, _) => TargetFormat::Etc2Rgba,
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
        let stream = self.levels.stream(ctx, &surface).await?;
        let Surface { width, height, format, bytes, .. } = surface;
        let (across, (wide, tall)) = (width.div_ceil(4), format.block_size());
        let band = 4 * STRETCH.div_ceil(across);
        let band_bytes = band / tall * width.div_ceil(wide) * format.block_bytes();
        let mut stored = Vec::new();
        for (index, out) in (0..).zip(bytes.chunks_mut(band_bytes as usize)) {
            let rows = band.min(height - index * band);
            let (down, to) = (rows.div_ceil(4), target(format).as_i32());
            stored.resize((16 * across * down) as usize, 0);
            stream.read_exact(&mut stored).map_err(read_error)?;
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
