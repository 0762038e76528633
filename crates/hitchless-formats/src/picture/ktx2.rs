//! KTX2: its shapes and its formats.

use dds::Format;
use hitchless_core::{
    BlockFormat, ColorSpace, Error, LoadContext, Result, Texture, TextureDesc, TextureFormat,
    TextureKind, TextureSettings,
};
use ktx2::{Reader, TransferFunction};

use super::encoding::{ASTC, Encoding, read_next};
use super::levels::{Levels, unsupported};
use super::masks::Masks;
use super::meaning::Meaning;
use super::surfaces::{Surface, Surfaces};
use crate::cut_off;

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    read(ctx, bytes, settings, true).await
}

/// Like [`load`], and unpacks blocks that the device could take.
#[cfg(feature = "pack")]
pub(crate) async fn load_unpacked(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    read(ctx, bytes, settings, false).await
}

async fn read(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
    keeps_blocks: bool,
) -> Result<Texture> {
    if oversized_blocks(bytes).is_some() {
        return Err(unsupported("blocks of 256 texels a side"));
    }
    let file = Reader::new(bytes).map_err(|error| match error {
        ktx2::ParseError::UnexpectedEnd => cut_off("the KTX2 is shorter than its index says"),
        other => Error::malformed(format_args!("bad KTX2: {other}")),
    })?;
    let header = file.header();
    let layers = header.layer_count.max(1).saturating_mul(header.face_count);
    let (kind, layers) = match (header.pixel_depth, header.layer_count, header.face_count) {
        (0, 0, 1) => (TextureKind::Flat, 1),
        (0, _, 1) => (TextureKind::Array, layers),
        (0, 0, 6) => (TextureKind::Cube, 6),
        (0, _, 6) => (TextureKind::CubeArray, layers),
        (depth, 0, 1) => (TextureKind::Volume, depth),
        (depth, layers, faces) => {
            return Err(unsupported(format_args!(
                "depth {depth}, {layers} layers and {faces} faces"
            )));
        }
    };
    let is_linear = file.transfer_function() == Some(TransferFunction::Linear);
    let space = if is_linear { ColorSpace::Linear } else { settings.color_space };
    let (settings, height) = (settings.with_color_space(space), header.pixel_height.max(1));
    let mut desc = TextureDesc::new(header.pixel_width, height, TextureFormat::rgba8(space))
        .with_layers(kind, layers)
        .with_levels(header.level_count.max(1));
    let meaning = meaning(ctx, &file)?;
    let mut levels = Levels::new(&file);
    let Some(format) = header.format else {
        #[cfg(feature = "basis")]
        return super::basis::load(ctx, levels, meaning, desc, &settings).await;
        #[cfg(not(feature = "basis"))]
        return Err(unsupported("Basis compression"));
    };
    let (encoding, channels) = encoding(format.value())
        .ok_or_else(|| unsupported(format_args!("the format {format:?}")))?;
    desc.format = encoding.plain(space)?;
    let mut meaning = meaning.for_channels(channels);
    // A device samples these as other formats, since it has no such ones.
    let is_narrow_srgb = matches!(format.value(), 15 | 22) && space == ColorSpace::Srgb;
    let is_bc1_without_alpha = matches!(format.value(), 131 | 132);
    if meaning.is_plain() && is_narrow_srgb {
        meaning.swizzle = if channels == 1 { *b"r001" } else { *b"rg01" };
    } else if meaning.is_plain() && is_bc1_without_alpha {
        ctx.halvings_to_fit(&desc, &settings.with_max_size(1))?;
        if has_clear_bc1_texels(ctx, &mut levels, &desc).await? {
            meaning.swizzle = *b"rgb1";
        }
    }
    let packed = encoding.packed(space).filter(|_| keeps_blocks);
    meaning.assemble(ctx, desc, packed.as_slice(), &settings, &mut (levels, encoding)).await
}

fn meaning(ctx: &LoadContext, file: &Reader<&[u8]>) -> Result<Meaning> {
    let value = |name: &str| file.key_value_data().find(|(key, _)| *key == name).map(|pair| pair.1);
    if value("KTXorientation").is_some_and(|it| it.iter().any(|letter| b"luo".contains(letter))) {
        ctx.warn("its KTXorientation is ignored, so it is mirrored; save it from the top left");
    }
    let is_valid = |letters: &&[u8; 4]| letters.iter().all(|letter| b"rgba01".contains(letter));
    let swizzle = value("KTXswizzle").unwrap_or(b"rgba").first_chunk().filter(is_valid);
    let invalid = || Error::malformed("bad KTX2: its KTXswizzle is not four of the letters rgba01");
    Ok(Meaning {
        swizzle: *swizzle.ok_or_else(invalid)?,
        is_premultiplied: file.is_alpha_premultiplied() == Some(true),
        is_srgb: file.transfer_function() == Some(TransferFunction::SRGB),
    })
}

/// Whether any texel has the code that is black in BC1 without alpha, and transparent in BC1 with it.
async fn has_clear_bc1_texels(
    ctx: &LoadContext,
    levels: &mut Levels<'_>,
    desc: &TextureDesc,
) -> Result<bool> {
    const STRETCH: usize = 64 << 10;
    let mut packed = *desc;
    packed.format = TextureFormat::Blocks(BlockFormat::Bc1, ColorSpace::Linear);
    let is_clear = |&[a, b, c, d, e, f, g, h]: &[u8; 8]| {
        let codes = u32::from_le_bytes([e, f, g, h]);
        [b, a] <= [d, c] && codes & codes >> 1 & 0x5555_5555 != 0
    };
    let mut blocks = Vec::new();
    for level in 0..desc.levels {
        let (stream, len) = (levels.stream(ctx, level, 0).await?, packed.level_range(level).len());
        for start in (0..len).step_by(STRETCH) {
            read_next(stream, STRETCH.min(len - start), &mut blocks)?;
            if blocks.as_chunks().0.iter().any(is_clear) {
                return Ok(true);
            }
            ctx.checkpoint().await;
        }
    }
    Ok(false)
}

/// Finds a basic descriptor whose blocks have a side of 256 texels, on which the `ktx2` crate panics.
fn oversized_blocks(bytes: &[u8]) -> Option<()> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let mut rest = bytes.get(word(48)?..)?.get(4..word(52)?)?;
    loop {
        let size = u16::from_le_bytes(*rest.get(6..)?.first_chunk()?);
        if rest.starts_with(&[0; 4]) && rest.get(12..16)?.contains(&u8::MAX) {
            return Some(());
        }
        rest = rest.get(usize::from(size.max(8))..)?;
    }
}

impl Surfaces for (Levels<'_>, Encoding) {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        self.1.read(ctx, self.0.stream(ctx, surface.level, surface.layer).await?, surface).await
    }
}

/// The encoding of a `VkFormat`, and its number of channels. Of two numbers, the second is sRGB.
fn encoding(format: u32) -> Option<(Encoding, usize)> {
    let direct = |format: Format, channels: usize| (Encoding::Direct(format), channels);
    let triples = |format: Format, one: &'static [u8]| (Encoding::Triples(format, one), 3);
    let etc = |blocks: BlockFormat, channels: usize| (Encoding::Etc(blocks), channels);
    let masks = |bytes: usize, channels: [u32; 4]| (Encoding::Masks(Masks { bytes, channels }), 4);
    Some(match format {
        1 => masks(1, [0xf0, 0xf, 0, 0]),
        2 => masks(2, [0xf000, 0xf00, 0xf0, 0xf]),
        3 => masks(2, [0xf0, 0xf00, 0xf000, 0xf]),
        4 => direct(Format::B5G6R5_UNORM, 3),
        5 => masks(2, [0x1f, 0x7e0, 0xf800, 0]),
        6 => masks(2, [0xf800, 0x7c0, 0x3e, 1]),
        7 => masks(2, [0x3e, 0x7c0, 0xf800, 1]),
        8 => direct(Format::B5G5R5A1_UNORM, 4),
        9 | 15 => direct(Format::R8_UNORM, 1),
        10 => direct(Format::R8_SNORM, 1),
        16 | 22 => direct(Format::R8G8_UNORM, 2),
        17 => direct(Format::R8G8_SNORM, 2),
        23 | 29 => direct(Format::R8G8B8_UNORM, 3),
        24 => triples(Format::R8G8B8A8_SNORM, &[0x7f]),
        30 | 36 => direct(Format::B8G8R8_UNORM, 3),
        37 | 43 | 51 | 57 => direct(Format::R8G8B8A8_UNORM, 4),
        38 | 52 => direct(Format::R8G8B8A8_SNORM, 4),
        44 | 50 => direct(Format::B8G8R8A8_UNORM, 4),
        58 => masks(4, [0x3ff0_0000, 0xf_fc00, 0x3ff, 0xc000_0000]),
        64 => direct(Format::R10G10B10A2_UNORM, 4),
        70 => direct(Format::R16_UNORM, 1),
        71 => direct(Format::R16_SNORM, 1),
        76 => direct(Format::R16_FLOAT, 1),
        77 => direct(Format::R16G16_UNORM, 2),
        78 => direct(Format::R16G16_SNORM, 2),
        83 => direct(Format::R16G16_FLOAT, 2),
        84 => triples(Format::R16G16B16A16_UNORM, &[0xff, 0xff]),
        85 => triples(Format::R16G16B16A16_SNORM, &[0xff, 0x7f]),
        90 => triples(Format::R16G16B16A16_FLOAT, &[0, 0x3c]),
        91 => direct(Format::R16G16B16A16_UNORM, 4),
        92 => direct(Format::R16G16B16A16_SNORM, 4),
        97 => direct(Format::R16G16B16A16_FLOAT, 4),
        100 => direct(Format::R32_FLOAT, 1),
        103 => direct(Format::R32G32_FLOAT, 2),
        106 => direct(Format::R32G32B32_FLOAT, 3),
        109 => direct(Format::R32G32B32A32_FLOAT, 4),
        122 => direct(Format::R11G11B10_FLOAT, 3),
        123 => direct(Format::R9G9B9E5_SHAREDEXP, 3),
        131 | 132 => direct(Format::BC1_UNORM, 3),
        133 | 134 => direct(Format::BC1_UNORM, 4),
        135 | 136 => direct(Format::BC2_UNORM, 4),
        137 | 138 => direct(Format::BC3_UNORM, 4),
        139 => direct(Format::BC4_UNORM, 1),
        140 => direct(Format::BC4_SNORM, 1),
        141 => direct(Format::BC5_UNORM, 2),
        142 => direct(Format::BC5_SNORM, 2),
        143 => direct(Format::BC6H_UF16, 3),
        144 => direct(Format::BC6H_SF16, 3),
        145 | 146 => direct(Format::BC7_UNORM, 4),
        147 | 148 => etc(BlockFormat::Etc2Rgb, 3),
        149 | 150 => etc(BlockFormat::Etc2RgbA1, 4),
        151 | 152 => etc(BlockFormat::Etc2Rgba, 4),
        153 => etc(BlockFormat::EacR11, 1),
        154 => etc(BlockFormat::EacR11Signed, 1),
        155 => etc(BlockFormat::EacRg11, 2),
        156 => etc(BlockFormat::EacRg11Signed, 2),
        157..=184 => direct(ASTC[(format as usize - 157) / 2], 4),
        1_000_340_000 => masks(2, [0xf00, 0xf0, 0xf, 0xf000]),
        1_000_340_001 => masks(2, [0xf, 0xf0, 0xf00, 0xf000]),
        1_000_470_000 => masks(2, [0x1f, 0x3e0, 0x7c00, 0x8000]),
        1_000_470_001 => masks(1, [0, 0, 0, 0xff]),
        _ => return None,
    })
}
