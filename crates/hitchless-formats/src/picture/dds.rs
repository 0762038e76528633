//! DDS, with mips, arrays, cubes and volumes.

use dds::header::{AlphaMode, Dx9PixelFormat, DxgiFormat, Header, ParseOptions, PixelFormatFlags};
use dds::{DataLayout, DataRegion, Format, SurfaceDescriptor, TextureArrayKind};
use hitchless_core::{
    Error, ErrorKind, LoadContext, Result, Texture, TextureDesc, TextureKind, TextureSettings,
};

use super::encoding::Encoding;
use super::masks::Masks;
use super::meaning::Meaning;
use super::surfaces::{Surface, Surfaces};
use crate::cut_off;

struct Dds<'a> {
    /// What follows the header.
    data: &'a [u8],
    layout: DataLayout,
    encoding: Encoding,
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let (mut data, options) = (bytes, ParseOptions::new_permissive(Some(bytes.len() as u64)));
    let header = Header::read(&mut data, &options).map_err(|error| match error {
        dds::HeaderError::Io(_) => cut_off("the DDS ends in its header"),
        other => Error::malformed(format_args!("bad DDS: {other}")),
    })?;
    let encoding = encoding(&header)?;
    let layout = DataLayout::from_header(&header)
        .map_err(|error| Error::malformed(format_args!("bad DDS: {error}")))?;
    let (kind, layers) = match layout {
        DataLayout::Texture(_) => (TextureKind::Flat, 1),
        DataLayout::Volume(volume) => (TextureKind::Volume, volume.main().depth()),
        DataLayout::TextureArray(array) => {
            let kind = match (array.kind(), array.len()) {
                (TextureArrayKind::CubeMaps, 6) => TextureKind::Cube,
                (TextureArrayKind::CubeMaps, _) => TextureKind::CubeArray,
                (TextureArrayKind::PartialCubeMap(_), faces) => {
                    ctx.warn(format_args!("the cube has {faces} of its faces, so it is an array"));
                    TextureKind::Array
                }
                _ => TextureKind::Array,
            };
            (kind, u32::try_from(array.len()).unwrap_or(u32::MAX))
        }
    };
    // Most tools write a linear format's code whatever the content, so the load decides.
    let space = settings.color_space;
    let plain = encoding.plain(space)?;
    let desc = TextureDesc::new(header.width(), header.height(), plain).with_layers(kind, layers);
    let desc = desc.with_levels(header.mipmap_count().get().min(desc.full_levels()));
    ctx.halvings_to_fit(&desc, settings)?;
    if header.mipmap_count().get() < u32::from(bytes[28]).min(desc.full_levels()) {
        ctx.warn("the file has fewer mip levels than its header says");
    }
    let mut dds = Dds { data, layout, encoding };
    dds.bytes(desc.levels - 1, desc.level_layers(desc.levels - 1) - 1)?;
    meaning(&header)
        .assemble(ctx, desc, encoding.packed(space).as_slice(), settings, &mut dds)
        .await
}

fn encoding(header: &Header) -> Result<Encoding> {
    let known = Format::from_header(header);
    if let Some(Dx9PixelFormat::Mask(stored)) = header.dx9().map(|header| &header.pixel_format) {
        let has = |flags: PixelFormatFlags| stored.flags.intersects(flags);
        let has_alpha = has(PixelFormatFlags::ALPHAPIXELS | PixelFormatFlags::ALPHA);
        let alpha = if has_alpha { stored.a_bit_mask } else { 0 };
        let (red, bytes) = (stored.r_bit_mask, stored.rgb_bit_count as usize / 8);
        if has(PixelFormatFlags::LUMINANCE) {
            // Some tools give A8L8 the size of its grey alone.
            let bytes = if alpha > 0xff { bytes.max(2) } else { bytes };
            return Ok(Encoding::Masks(Masks { bytes, channels: [red, red, red, alpha] }));
        }
        if known.is_err() && has(PixelFormatFlags::RGB) {
            let channels = [red, stored.g_bit_mask, stored.b_bit_mask, alpha];
            return Ok(Encoding::Masks(Masks { bytes, channels }));
        }
    }
    let unsupported = |error| Error::new(ErrorKind::Unsupported, format_args!("this DDS: {error}"));
    known.map(Encoding::Direct).map_err(unsupported)
}

fn meaning(header: &Header) -> Meaning {
    let Some(dx10) = header.dx10() else { return Meaning::PLAIN };
    // The `dds` crate straightens these two itself. BC1 has no alpha between 0 and 1.
    let is_done = matches!(
        dx10.dxgi_format,
        DxgiFormat::BC2_UNORM
            | DxgiFormat::BC3_UNORM
            | DxgiFormat::BC1_UNORM
            | DxgiFormat::BC1_UNORM_SRGB
    );
    Meaning {
        is_premultiplied: dx10.alpha_mode == AlphaMode::Premultiplied && !is_done,
        is_srgb: header.is_srgb(),
        ..Meaning::PLAIN
    }
}

impl<'a> Dds<'a> {
    fn locate(&self, level: u8, layer: u32) -> Option<SurfaceDescriptor> {
        match self.layout {
            DataLayout::Texture(texture) => texture.get(level),
            DataLayout::Volume(volume) => volume.get(level)?.get_depth_slice(layer),
            DataLayout::TextureArray(array) => array.get(layer as usize)?.get(level),
        }
    }

    fn bytes(&self, level: u32, layer: u32) -> Result<&'a [u8]> {
        let range = |at: SurfaceDescriptor| {
            Some(usize::try_from(at.data_offset()).ok()?..usize::try_from(at.data_end()).ok()?)
        };
        let bytes =
            self.locate(level as u8, layer).and_then(range).and_then(|at| self.data.get(at));
        let (has, needs) = (self.data.len(), self.layout.data_len());
        bytes.ok_or_else(|| cut_off(format_args!("it has {has} of its {needs} bytes of texels")))
    }
}

impl Surfaces for Dds<'_> {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        self.encoding.read(ctx, &mut self.bytes(surface.level, surface.layer)?, surface).await
    }
}
