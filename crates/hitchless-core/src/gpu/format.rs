//! How texels are stored.

/// What the numbers in a picture mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorSpace {
    /// Colour as a screen shows it. Mips average it as light, weighted by alpha.
    #[default]
    Srgb,
    /// Data, such as normals or roughness. Mips average each channel by itself.
    Linear,
}

/// How texels are stored. Alpha is straight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureFormat {
    /// Four linear bytes.
    Rgba8,
    /// Three sRGB bytes and a linear alpha.
    Rgba8Srgb,
    /// One linear byte.
    R8,
    /// Two linear bytes.
    Rg8,
    /// One half float.
    R16Float,
    /// Four half floats.
    Rgba16Float,
    /// One float.
    R32Float,
    /// Compressed blocks. The colour space is linear unless the format
    /// [has sRGB](BlockFormat::has_srgb).
    Blocks(BlockFormat, ColorSpace),
    /// Four linear 16-bit numbers, for a device that [has them](crate::Capabilities::rgba16).
    Rgba16,
}

/// A block compression, by its usual name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum BlockFormat {
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc4Signed,
    Bc5,
    Bc5Signed,
    Bc6h,
    Bc6hSigned,
    Bc7,
    Etc2Rgb,
    Etc2RgbA1,
    Etc2Rgba,
    /// With the width and height of a block.
    Astc(u8, u8),
    EacR11,
    EacR11Signed,
    EacRg11,
    EacRg11Signed,
}

impl BlockFormat {
    /// Whether it can hold sRGB colour.
    pub fn has_srgb(self) -> bool {
        use BlockFormat::{Astc, Bc1, Bc2, Bc3, Bc7, Etc2Rgb, Etc2RgbA1, Etc2Rgba};
        matches!(self, Bc1 | Bc2 | Bc3 | Bc7 | Etc2Rgb | Etc2RgbA1 | Etc2Rgba | Astc(..))
    }
}

impl TextureFormat {
    /// Four bytes in this colour space.
    pub fn rgba8(space: ColorSpace) -> Self {
        if space == ColorSpace::Srgb { Self::Rgba8Srgb } else { Self::Rgba8 }
    }

    /// The width and height of a block. That of an uncompressed format is one texel.
    pub fn block_size(self) -> (u32, u32) {
        match self {
            Self::Blocks(BlockFormat::Astc(width, height), _) => {
                (width.max(1).into(), height.max(1).into())
            }
            Self::Blocks(..) => (4, 4),
            _ => (1, 1),
        }
    }

    /// The bytes in a block.
    pub fn block_bytes(self) -> u32 {
        use BlockFormat::{Bc1, Bc4, Bc4Signed, EacR11, EacR11Signed, Etc2Rgb, Etc2RgbA1};
        match self {
            Self::R8 => 1,
            Self::Rg8 | Self::R16Float => 2,
            Self::Rgba8 | Self::Rgba8Srgb | Self::R32Float => 4,
            Self::Rgba16 | Self::Rgba16Float => 8,
            Self::Blocks(
                Bc1 | Bc4 | Bc4Signed | EacR11 | EacR11Signed | Etc2Rgb | Etc2RgbA1,
                _,
            ) => 8,
            Self::Blocks(..) => 16,
        }
    }
}
