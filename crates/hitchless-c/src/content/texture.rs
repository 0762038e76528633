//! Textures: their formats and shapes, both ways.

use hitchless::{BlockFormat, Bytes, ColorSpace, Texture, TextureDesc, TextureFormat, TextureKind};

use super::{decoded, or_null};
use crate::boundary::*;
use crate::handles::hl_asset;

/// How texels are stored. Alpha is straight.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_texture_format {
    HL_FORMAT_RGBA8,
    HL_FORMAT_R8,
    HL_FORMAT_RG8,
    HL_FORMAT_R16_FLOAT,
    HL_FORMAT_RGBA16_FLOAT,
    HL_FORMAT_R32_FLOAT,
    HL_FORMAT_BC1,
    HL_FORMAT_BC2,
    HL_FORMAT_BC3,
    HL_FORMAT_BC4,
    HL_FORMAT_BC4_SIGNED,
    HL_FORMAT_BC5,
    HL_FORMAT_BC5_SIGNED,
    HL_FORMAT_BC6H,
    HL_FORMAT_BC6H_SIGNED,
    HL_FORMAT_BC7,
    HL_FORMAT_ETC2_RGB,
    HL_FORMAT_ETC2_RGB_A1,
    HL_FORMAT_ETC2_RGBA,
    HL_FORMAT_ASTC,
    /// These four come to an uploader that has `etc2`.
    HL_FORMAT_EAC_R11,
    HL_FORMAT_EAC_R11_SIGNED,
    HL_FORMAT_EAC_RG11,
    HL_FORMAT_EAC_RG11_SIGNED,
    /// Four 16-bit whole numbers, for an uploader that has `rgba16`.
    HL_FORMAT_RGBA16,
}

/// What a texture's layers are.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_texture_kind {
    HL_TEXTURE_FLAT,
    HL_TEXTURE_ARRAY,
    /// Six faces: +X, -X, +Y, -Y, +Z, -Z.
    HL_TEXTURE_CUBE,
    HL_TEXTURE_CUBE_ARRAY,
    /// Slices in depth, whose number halves with each level.
    HL_TEXTURE_VOLUME,
}

/// A texture. Its bytes lie level after level, layer after layer, and row after row from the top.
/// Where you give one, 0 layers or levels are 1, and only ASTC needs the size of its blocks.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_texture {
    pub size: u32,
    pub width: u32,
    pub height: u32,
    pub layers: u32,
    pub levels: u32,
    /// An hl_texture_kind.
    pub kind: u32,
    /// An hl_texture_format.
    pub format: u32,
    pub is_srgb: bool,
    /// 1 for a format without blocks.
    pub block_width: u32,
    pub block_height: u32,
    pub block_bytes: u32,
    /// The uploader's object, once all of it is uploaded; else 0.
    pub gpu: u64,
    /// Null unless there is no uploader or `keep_data` is set. Like `gpu`, it changes with HL_EVENT_SWAPPED.
    pub data: *const u8,
    pub data_size: usize,
}

impl Sized32 for hl_texture {}

/// In the order of hl_texture_format, as linear formats. The size of ASTC's blocks stands beside it.
const FORMATS: [TextureFormat; 25] = {
    use BlockFormat::*;
    use TextureFormat::{R8, R16Float, R32Float, Rg8, Rgba8, Rgba16, Rgba16Float};
    const fn of(blocks: BlockFormat) -> TextureFormat {
        TextureFormat::Blocks(blocks, ColorSpace::Linear)
    }
    [
        Rgba8,
        R8,
        Rg8,
        R16Float,
        Rgba16Float,
        R32Float,
        of(Bc1),
        of(Bc2),
        of(Bc3),
        of(Bc4),
        of(Bc4Signed),
        of(Bc5),
        of(Bc5Signed),
        of(Bc6h),
        of(Bc6hSigned),
        of(Bc7),
        of(Etc2Rgb),
        of(Etc2RgbA1),
        of(Etc2Rgba),
        of(Astc(0, 0)),
        of(EacR11),
        of(EacR11Signed),
        of(EacRg11),
        of(EacRg11Signed),
        Rgba16,
    ]
};

const KINDS: [TextureKind; 5] = {
    use TextureKind::{Array, Cube, CubeArray, Flat, Volume};
    [Flat, Array, Cube, CubeArray, Volume]
};

impl hl_texture {
    /// The shape and a copy of the bytes of one that the engine has filled in.
    pub(crate) fn read(&self) -> Outcome<(TextureDesc, Bytes)> {
        use TextureFormat::{Blocks, Rgba8};
        let space = if self.is_srgb { ColorSpace::Srgb } else { ColorSpace::Linear };
        let format = match *item(&FORMATS, self.format, "format")? {
            Rgba8 => TextureFormat::rgba8(space),
            Blocks(BlockFormat::Astc(..), _) => match (self.block_width, self.block_height) {
                (wide @ 4..=12, tall @ 4..=12) => {
                    Blocks(BlockFormat::Astc(wide as u8, tall as u8), space)
                }
                _ => return Err(bad_argument("texture", "has no block size of ASTC")),
            },
            Blocks(blocks, _) if blocks.has_srgb() => Blocks(blocks, space),
            _ if self.is_srgb => {
                return Err(bad_argument("texture", "is of a format that has no sRGB"));
            }
            linear => linear,
        };
        let desc = TextureDesc::new(self.width, self.height, format)
            .with_layers(*item(&KINDS, self.kind, "kind")?, self.layers.max(1))
            .with_levels(self.levels.max(1));
        desc.check()?;
        if desc.byte_len() != self.data_size as u64 {
            let fault = format!("is {}, and the texture needs {}", self.data_size, desc.byte_len());
            return Err(bad_argument("data_size", &fault));
        }
        Ok((desc, self.data.slice(self.data_size, "data")?.into()))
    }

    pub(crate) fn of(desc: &TextureDesc, gpu: u64) -> Self {
        use TextureFormat::{Blocks, Rgba8, Rgba8Srgb};
        let linear = match desc.format {
            Rgba8Srgb => Rgba8,
            Blocks(BlockFormat::Astc(..), _) => Blocks(BlockFormat::Astc(0, 0), ColorSpace::Linear),
            Blocks(blocks, _) => Blocks(blocks, ColorSpace::Linear),
            plain => plain,
        };
        let format = code(&FORMATS, &linear);
        let (TextureDesc { width, height, layers, levels, .. }, (block_width, block_height)) =
            (*desc, desc.format.block_size());
        Self {
            width,
            height,
            layers,
            levels,
            format,
            block_width,
            block_height,
            gpu,
            kind: code(&KINDS, &desc.kind),
            is_srgb: matches!(desc.format, Rgba8Srgb | Blocks(_, ColorSpace::Srgb)),
            block_bytes: desc.format.block_bytes(),
            ..Self::zeroed()
        }
    }
}

/// Fills in `out`, for a texture. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_texture(asset: hl_asset, out: *mut hl_texture) -> hl_status {
    call(|| {
        fill(out, |out| {
            let texture = decoded::<Texture>(asset)?;
            *out = hl_texture::of(
                texture.desc(),
                texture.gpu::<(u64, TextureDesc)>().map_or(0, |it| it.0),
            );
            (out.data, out.data_size) =
                (or_null(texture.data()), texture.data().map_or(0, <[u8]>::len));
            Ok(())
        })
    })
}
