//! A cooked picture: a plain KTX2 with all its mips for each meaning that it is used with, and perhaps
//! the file that it came from.

use hitchless_core::__private::{CookedFile, FormReader, SOURCE_FORM, TextureWriter};
use hitchless_core::{
    BlockFormat, ColorSpace, Error, LoadContext, Result, Texture, TextureDesc, TextureFormat,
    TextureSettings,
};
use ktx2::{Format, Header, LevelIndex};

use crate::picture::{decode, ktx2 as reader};

/// The end of the label of an empty form that says that the source had 16 bits.
pub const WAS_16_BITS: &str = "was 16 bits";

/// What the numbers in a picture mean, which decides its mips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Meaning {
    /// sRGB, with an alpha that is data or unused.
    Color,
    /// sRGB, with an alpha that says how much shows.
    Coverage,
    /// Linear.
    Data,
}

impl Meaning {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Color, Self::Coverage, Self::Data];

    /// What `settings` ask for.
    pub fn of(settings: &TextureSettings) -> Self {
        match (settings.color_space, settings.alpha_is_coverage) {
            (ColorSpace::Srgb, false) => Self::Color,
            (ColorSpace::Srgb, true) => Self::Coverage,
            _ => Self::Data,
        }
    }

    /// Makes `settings` ask for it, as a material does.
    pub fn apply_to(self, settings: TextureSettings) -> TextureSettings {
        let space = if self == Self::Data { ColorSpace::Linear } else { ColorSpace::Srgb };
        settings.with_color_space(space).with_alpha_as_coverage(self != Self::Color)
    }

    /// The label of its form. `prefix` is empty for a picture that is a file of its own.
    pub fn label(self, prefix: &str) -> String {
        let name = match self {
            Self::Color => "color",
            Self::Coverage => "coverage",
            Self::Data => "data",
        };
        format!("{prefix}{name}")
    }
}

/// The label of the form that is the picture's own file.
pub fn source_label(prefix: &str) -> String {
    if prefix.is_empty() { SOURCE_FORM.to_owned() } else { format!("{prefix}source") }
}

/// The formats that a cooked picture can have.
pub const FORMATS: [(Format, TextureFormat); 6] = {
    use ColorSpace::{Linear, Srgb};
    use TextureFormat::Blocks;
    [
        (Format::R8G8B8A8_UNORM, TextureFormat::Rgba8),
        (Format::R8G8B8A8_SRGB, TextureFormat::Rgba8Srgb),
        (Format::BC7_UNORM_BLOCK, Blocks(BlockFormat::Bc7, Linear)),
        (Format::BC7_SRGB_BLOCK, Blocks(BlockFormat::Bc7, Srgb)),
        (Format::ASTC_4x4_UNORM_BLOCK, Blocks(BlockFormat::Astc(4, 4), Linear)),
        (Format::ASTC_4x4_SRGB_BLOCK, Blocks(BlockFormat::Astc(4, 4), Srgb)),
    ]
};

fn damaged() -> Error {
    Error::malformed("its cooked form is damaged")
}

pub(crate) async fn load(
    ctx: &LoadContext,
    file: &dyn CookedFile,
    prefix: &str,
    settings: &TextureSettings,
) -> Result<Texture> {
    let (source, fitting) = (source_label(prefix), Meaning::of(settings).label(prefix));
    let loses_bits = settings.keep_16_bits && file.has(&format!("{prefix}{WAS_16_BITS}"));
    // A game that keeps the data of a PNG reads it as texels, and not as blocks.
    let needs_texels = settings.keep_data;
    let has_source = file.has(&source);
    if loses_bits && !has_source {
        ctx.warn(
            "it was cooked to 8 bits; to keep 16, give it `lossless = true` in a [[cook]] rule",
        );
    }
    if file.has(&fitting) && !(has_source && (needs_texels || loses_bits)) {
        let mut form = FormReader::open(ctx, file, &fitting).await?;
        if !needs_texels && let Some(texture) = stream(ctx, &mut form, settings).await? {
            return Ok(texture);
        } else if !has_source {
            return Box::pin(reader::load_unpacked(ctx, &form.read_all().await?, settings)).await;
        }
    }
    if has_source {
        return decode(
            ctx,
            &FormReader::open(ctx, file, &source).await?.read_all().await?,
            settings,
        )
        .await;
    }
    let other =
        Meaning::ALL.into_iter().map(|meaning| meaning.label(prefix)).find(|label| file.has(label));
    let other = other.ok_or_else(|| Error::malformed("this is not a picture"))?;
    Box::pin(remake(ctx, &FormReader::open(ctx, file, &other).await?.read_all().await?, settings))
        .await
}

/// Sends the levels that are wanted to the GPU as they are. `None` if the device cannot have them so.
async fn stream(
    ctx: &LoadContext,
    form: &mut FormReader<'_>,
    settings: &TextureSettings,
) -> Result<Option<Texture>> {
    // Unless all of it is wanted, the header tells first which levels to download.
    if settings.max_size.is_none() && !(ctx.is_streaming() && settings.allow_streaming()) {
        form.want(0..form.size());
    }
    let head = form.read(Header::LENGTH as u64).await?;
    let header =
        head.first_chunk().and_then(|bytes| Header::from_bytes(bytes).ok()).ok_or_else(damaged)?;
    let known =
        FORMATS.iter().find(|(format, _)| Some(*format) == header.format).ok_or_else(damaged)?;
    let stored = TextureDesc::new(header.pixel_width, header.pixel_height, known.1);
    let stored = stored.with_levels(stored.full_levels()).with_usage(settings.usage);
    if header.level_count != stored.levels || header.supercompression_scheme.is_some() {
        return Err(damaged());
    }
    let dropped = ctx.halvings_to_fit(&stored, settings)?;
    let desc = stored.from_level(dropped);
    let desc = desc.with_levels(if settings.mips { desc.levels } else { 1 });
    if !ctx.capabilities().takes_format_of(&desc) {
        return Ok(None);
    } else if ctx.capabilities().in_memory {
        return decode(ctx, &form.read_all().await?, settings).await.map(Some);
    }
    let left_out = ctx.streamed_level(&desc, settings);
    let (desc, dropped) = (desc.from_level(left_out), dropped + left_out);
    let index = form.read(u64::from(stored.levels) * LevelIndex::LENGTH as u64).await?;
    let levels = index.as_chunks().0[dropped as usize..][..desc.levels as usize].iter();
    let levels: Vec<LevelIndex> = levels.map(LevelIndex::from_bytes).collect();
    // The smallest level comes first in the file.
    form.want(
        levels[levels.len() - 1].byte_offset
            ..levels[0].byte_offset.saturating_add(levels[0].byte_length),
    );

    let (mut writer, mut done) = (TextureWriter::new(ctx, desc)?, 0);
    for (level, place) in (0..).zip(levels) {
        let end = desc.level_range(level).end;
        if place.byte_length != (end - done) as u64 {
            return Err(damaged());
        }
        form.seek(place.byte_offset);
        while done < end {
            let piece = form.next(end - done).await?;
            done += piece.len();
            writer.write(piece).await?;
            ctx.progress(done as f64 / desc.byte_len() as f64);
        }
    }
    writer.finish().map(Some)
}

/// Makes the texture of the top level of a form that was cooked for another meaning.
async fn remake(ctx: &LoadContext, form: &[u8], settings: &TextureSettings) -> Result<Texture> {
    let top = TextureSettings::default().with_mips(false).in_main_memory();
    let top = reader::load_unpacked(ctx, form, &top).await?;
    let TextureDesc { width, height, format, .. } = *top.desc();
    if !matches!(format, TextureFormat::Rgba8 | TextureFormat::Rgba8Srgb) {
        return Err(damaged());
    }
    let mut picture = ctx.picture(width, height, settings).await?;
    for row in top.data().unwrap_or_default().chunks(4 * width as usize).take(height as usize) {
        picture.push_row(row).await?;
    }
    picture.finish().await
}
