//! The texel encodings of DDS and KTX2 files: which a device may take as they are, and how the
//! others are unpacked.

use std::io::Read;

use dds::{Channels, ColorFormat, Format, ImageViewMut, PixelInfo, Precision, Size};
use hitchless_core::{
    BlockFormat, ColorSpace, Error, ErrorKind, LoadContext, Result, TextureFormat,
};

use super::masks::Masks;
use super::surfaces::Surface;
use super::texels::{is_half, to_half};

/// About how many texels are unpacked between checkpoints.
const STRETCH: u32 = 8192;

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Direct(Format),
    Masks(Masks),
    /// This format without its alpha, whose value 1 has these bytes.
    #[cfg(feature = "ktx2")]
    Triples(Format, &'static [u8]),
    #[cfg(feature = "ktx2")]
    Etc(BlockFormat),
}

fn read_error(error: std::io::Error) -> Error {
    match error.kind() {
        std::io::ErrorKind::UnexpectedEof => crate::cut_off("a level has too few bytes"),
        _ => Error::malformed(format_args!("a level's compression is damaged: {error}")),
    }
}

/// How many channels of a signed format hold values.
fn signed_channels(format: Format) -> usize {
    match format {
        Format::R8_SNORM | Format::R16_SNORM | Format::BC4_SNORM => 1,
        Format::R8G8_SNORM | Format::R16G16_SNORM | Format::BC5_SNORM => 2,
        Format::R8G8B8A8_SNORM | Format::R16G16B16A16_SNORM => 4,
        _ => 0,
    }
}

impl Encoding {
    fn blocks(self) -> Option<BlockFormat> {
        Some(match self {
            #[cfg(feature = "ktx2")]
            Self::Etc(blocks) => blocks,
            #[cfg(feature = "ktx2")]
            Self::Triples(..) => return None,
            Self::Masks(_) => return None,
            Self::Direct(Format::BC1_UNORM) => BlockFormat::Bc1,
            Self::Direct(Format::BC2_UNORM) => BlockFormat::Bc2,
            Self::Direct(Format::BC3_UNORM) => BlockFormat::Bc3,
            Self::Direct(Format::BC4_UNORM) => BlockFormat::Bc4,
            Self::Direct(Format::BC4_SNORM) => BlockFormat::Bc4Signed,
            Self::Direct(Format::BC5_UNORM) => BlockFormat::Bc5,
            Self::Direct(Format::BC5_SNORM) => BlockFormat::Bc5Signed,
            Self::Direct(Format::BC6H_UF16) => BlockFormat::Bc6h,
            Self::Direct(Format::BC6H_SF16) => BlockFormat::Bc6hSigned,
            Self::Direct(Format::BC7_UNORM) => BlockFormat::Bc7,
            Self::Direct(format) => match PixelInfo::from(format) {
                PixelInfo::Block(block) if ASTC.contains(&format) => {
                    BlockFormat::Astc(block.size().0, block.size().1)
                }
                _ => return None,
            },
        })
    }

    /// The block format that it is, if it is one.
    pub(super) fn packed(self, space: ColorSpace) -> Option<TextureFormat> {
        let blocks = self.blocks()?;
        Some(TextureFormat::Blocks(
            blocks,
            if blocks.has_srgb() { space } else { ColorSpace::Linear },
        ))
    }

    /// The uncompressed format that samples as it does, and that every device can filter.
    pub(super) fn plain(self, space: ColorSpace) -> Result<TextureFormat> {
        let format = match self {
            Self::Direct(format) => format,
            Self::Masks(masks) if masks.has_more_than_8_bits() => Format::R16G16B16A16_UNORM,
            Self::Masks(_) => Format::R8G8B8A8_UNORM,
            #[cfg(feature = "ktx2")]
            Self::Triples(format, _) => format,
            #[cfg(feature = "ktx2")]
            Self::Etc(BlockFormat::EacR11 | BlockFormat::EacR11Signed) => Format::R16_UNORM,
            #[cfg(feature = "ktx2")]
            Self::Etc(BlockFormat::EacRg11 | BlockFormat::EacRg11Signed) => Format::R16G16_UNORM,
            #[cfg(feature = "ktx2")]
            Self::Etc(_) => Format::R8G8B8A8_UNORM,
        };
        if let PixelInfo::BiPlanar(_) = PixelInfo::from(format) {
            let cause = format!("the video format {format:?} is not read");
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let in_bytes = format.precision() == Precision::U8 && signed_channels(format) == 0;
        Ok(match (in_bytes, format.channels() == Channels::Grayscale) {
            (true, true) => TextureFormat::R8,
            _ if matches!(format, Format::R8G8_UNORM | Format::BC5_UNORM) => TextureFormat::Rg8,
            (true, false) => TextureFormat::rgba8(space),
            (false, true) => TextureFormat::R16Float,
            (false, false) => TextureFormat::Rgba16Float,
        })
    }

    /// Fills `surface` from the next bytes of `file`.
    pub(super) async fn read(
        self,
        ctx: &LoadContext,
        file: &mut (dyn Read + Send),
        surface: Surface<'_>,
    ) -> Result<()> {
        let Surface { width, format, bytes, .. } = surface;
        let as_it_is = matches!(
            (self, format),
            (_, TextureFormat::Blocks(..))
                | (Self::Direct(Format::R8G8B8A8_UNORM), _)
                | (Self::Direct(Format::R8_UNORM), TextureFormat::R8)
                | (Self::Direct(Format::R16G16B16A16_FLOAT), _)
        );
        if as_it_is {
            for stretch in bytes.chunks_mut(64 << 10) {
                file.read_exact(stretch).map_err(read_error)?;
                ctx.checkpoint().await;
            }
            return Ok(());
        }
        let tall = self.packed(ColorSpace::Linear).map_or(4, |packed| packed.block_size().1);
        let rows = STRETCH.div_ceil(width).next_multiple_of(tall);
        let row_bytes = (width * format.block_bytes()) as usize;
        let (mut stored, mut scratch) = (Vec::new(), Vec::new());
        for band in bytes.chunks_mut(rows as usize * row_bytes) {
            let size = Size::new(width, (band.len() / row_bytes) as u32);
            match self {
                Self::Direct(from) => unpack(file, from, size, &mut scratch, format, band)?,
                Self::Masks(masks) => {
                    read_next(file, size.pixels() as usize * masks.bytes, &mut stored)?;
                    masks.unpack(&stored, format, band);
                }
                #[cfg(feature = "ktx2")]
                Self::Triples(from, one) => {
                    read_next(file, size.pixels() as usize * 3 * one.len(), &mut stored)?;
                    let texels = stored.chunks(3 * one.len()).flat_map(|rgb| [rgb, one]);
                    let widened: Vec<u8> = texels.flatten().copied().collect();
                    unpack(&mut &widened[..], from, size, &mut scratch, format, band)?;
                }
                #[cfg(feature = "ktx2")]
                Self::Etc(blocks) => {
                    let block_bytes =
                        TextureFormat::Blocks(blocks, ColorSpace::Linear).block_bytes();
                    for rows in band.chunks_mut(4 * row_bytes) {
                        read_next(file, (width.div_ceil(4) * block_bytes) as usize, &mut stored)?;
                        super::etc::unpack(blocks, &stored, width as usize, format, rows);
                    }
                }
            }
            ctx.checkpoint().await;
        }
        Ok(())
    }
}

/// Replaces `bytes` by the next `len` of `file`.
pub(super) fn read_next(file: &mut dyn Read, len: usize, bytes: &mut Vec<u8>) -> Result<()> {
    bytes.resize(len, 0);
    file.read_exact(bytes).map_err(read_error)
}

/// In the order of Vulkan's numbers.
pub(super) const ASTC: [Format; 14] = [
    Format::ASTC_4X4_UNORM,
    Format::ASTC_5X4_UNORM,
    Format::ASTC_5X5_UNORM,
    Format::ASTC_6X5_UNORM,
    Format::ASTC_6X6_UNORM,
    Format::ASTC_8X5_UNORM,
    Format::ASTC_8X6_UNORM,
    Format::ASTC_8X8_UNORM,
    Format::ASTC_10X5_UNORM,
    Format::ASTC_10X6_UNORM,
    Format::ASTC_10X8_UNORM,
    Format::ASTC_10X10_UNORM,
    Format::ASTC_12X10_UNORM,
    Format::ASTC_12X12_UNORM,
];

fn unpack(
    file: &mut dyn Read,
    from: Format,
    size: Size,
    scratch: &mut Vec<u8>,
    to: TextureFormat,
    out: &mut [u8],
) -> Result<()> {
    let is_half = is_half(to);
    let color = if is_half { ColorFormat::RGBA_F32 } else { ColorFormat::RGBA_U8 };
    scratch.resize(size.pixels() as usize * usize::from(color.bytes_per_pixel()), 0);
    let view =
        ImageViewMut::new(scratch, size, color).ok_or_else(|| Error::malformed("bad size"))?;
    dds::decode(file, view, from, &dds::DecodeOptions::default()).map_err(|error| match error {
        dds::DecodingError::Io(error) => read_error(error),
        other => Error::malformed(other),
    })?;
    let texel_bytes = to.block_bytes() as usize;
    if !is_half && texel_bytes == 4 {
        out.copy_from_slice(scratch);
    } else if !is_half {
        let texels = out.chunks_mut(texel_bytes).zip(scratch.chunks(4));
        texels.for_each(|(out, rgba)| out.copy_from_slice(&rgba[..texel_bytes]));
    } else {
        let signed = signed_channels(from);
        for (out, rgba) in out.chunks_mut(texel_bytes).zip(scratch.chunks(16)) {
            let channels = out.as_chunks_mut().0.iter_mut().zip(rgba.as_chunks().0);
            for (channel, (out, &value)) in channels.enumerate() {
                // The decoder maps signed values onto 0 to 1.
                *out = to_half(match f32::from_ne_bytes(value) {
                    value if channel < signed => 2.0 * value - 1.0,
                    _ if signed > 0 && channel < 3 => 0.0,
                    value => value,
                });
            }
        }
    }
    Ok(())
}
