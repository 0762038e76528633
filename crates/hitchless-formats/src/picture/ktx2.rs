//! KTX2: its shapes and its formats.

use dds::Format;
use hitchless_core::{
    BlockFormat, ColorSpace, Error, LoadContext, Result, Texture, TextureDesc, TextureFormat,
    TextureKind, TextureSettings,
};
use ktx2::{Reader, TransferFunction};

use super::encoding::{ASTC, Encoding};
use super::levels::{Levels, unsupported};
use super::surfaces::{Surface, Surfaces, assemble};
use crate::cut_off;

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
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
    let levels = Levels::new(&file);
    let Some(format) = header.format else {
        #[cfg(feature = "basis")]
        return super::basis::load(ctx, levels, desc, &settings).await;
        #[cfg(not(feature = "basis"))]
        return Err(unsupported("Basis compression"));
    };
    let encoding = encoding(format.value())
        .ok_or_else(|| unsupported(format_args!("the format {format:?}")))?;
    desc.format = encoding.plain(space)?;
    assemble(ctx, desc, encoding.packed(space).as_slice(), &settings, &mut (levels, encoding)).await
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
        self.1.read(ctx, self.0.stream(ctx, &surface).await?, surface).await
    }
}

/// The numbers are those of `VkFormat`; where there are two, the second is sRGB.
fn encoding(format: u32) -> Option<Encoding> {
    Some(Encoding::Direct(match format {
        4 => Format::B5G6R5_UNORM,
        8 => Format::B5G5R5A1_UNORM,
        9 => Format::R8_UNORM,
        10 => Format::R8_SNORM,
        16 => Format::R8G8_UNORM,
        17 => Format::R8G8_SNORM,
        23 | 29 => Format::R8G8B8_UNORM,
        30 | 36 => Format::B8G8R8_UNORM,
        37 | 43 => Format::R8G8B8A8_UNORM,
        38 => Format::R8G8B8A8_SNORM,
        44 | 50 => Format::B8G8R8A8_UNORM,
        64 => Format::R10G10B10A2_UNORM,
        70 => Format::R16_UNORM,
        71 => Format::R16_SNORM,
        76 => Format::R16_FLOAT,
        77 => Format::R16G16_UNORM,
        78 => Format::R16G16_SNORM,
        83 => Format::R16G16_FLOAT,
        91 => Format::R16G16B16A16_UNORM,
        92 => Format::R16G16B16A16_SNORM,
        97 => Format::R16G16B16A16_FLOAT,
        100 => Format::R32_FLOAT,
        103 => Format::R32G32_FLOAT,
        106 => Format::R32G32B32_FLOAT,
        109 => Format::R32G32B32A32_FLOAT,
        122 => Format::R11G11B10_FLOAT,
        123 => Format::R9G9B9E5_SHAREDEXP,
        131..=134 => Format::BC1_UNORM,
        135 | 136 => Format::BC2_UNORM,
        137 | 138 => Format::BC3_UNORM,
        139 => Format::BC4_UNORM,
        140 => Format::BC4_SNORM,
        141 => Format::BC5_UNORM,
        142 => Format::BC5_SNORM,
        143 => Format::BC6H_UF16,
        144 => Format::BC6H_SF16,
        145 | 146 => Format::BC7_UNORM,
        147 | 148 => return Some(Encoding::Etc(BlockFormat::Etc2Rgb)),
        149 | 150 => return Some(Encoding::Etc(BlockFormat::Etc2RgbA1)),
        151 | 152 => return Some(Encoding::Etc(BlockFormat::Etc2Rgba)),
        157..=184 => ASTC[(format as usize - 157) / 2],
        _ => return None,
    }))
}
