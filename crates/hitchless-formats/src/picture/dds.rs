//! DDS, with mips, arrays, cubes and volumes.

use dds::header::{Header, ParseOptions};
use dds::{DataLayout, DataRegion, Format, SurfaceDescriptor, TextureArrayKind};
use hitchless_core::{
    Error, ErrorKind, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureKind,
    TextureSettings,
};

use super::encoding::Encoding;
use super::surfaces::{Surface, Surfaces, assemble};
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
    let format = Format::from_header(&header)
        .map_err(|error| Error::new(ErrorKind::Unsupported, format_args!("this DDS: {error}")))?;
    let layout = DataLayout::from_header(&header)
        .map_err(|error| Error::malformed(format_args!("bad DDS: {error}")))?;
    let (kind, layers) = match layout {
        DataLayout::Texture(_) => (TextureKind::Flat, 1),
        DataLayout::Volume(volume) => (TextureKind::Volume, volume.main().depth()),
        DataLayout::TextureArray(array) => {
            let kind = match (array.kind(), array.len()) {
                (TextureArrayKind::CubeMaps, 6) => TextureKind::Cube,
                (TextureArrayKind::CubeMaps, _) => TextureKind::CubeArray,
                _ => TextureKind::Array,
            };
            (kind, u32::try_from(array.len()).unwrap_or(u32::MAX))
        }
    };
    // Most tools write a linear format's code whatever the content, so the load decides.
    let (encoding, space) = (Encoding::Direct(format), settings.color_space);
    let is_luminance = format == Format::R8_UNORM && header.dx9().is_some();
    let plain = if is_luminance { TextureFormat::rgba8(space) } else { encoding.plain(space)? };
    let desc = TextureDesc::new(header.width(), header.height(), plain).with_layers(kind, layers);
    let desc = desc.with_levels(header.mipmap_count().get().min(desc.full_levels()));
    ctx.halvings_to_fit(&desc, settings)?;
    if header.mipmap_count().get() < u32::from(bytes[28]).min(desc.full_levels()) {
        ctx.warn("the file has fewer mip levels than its header says");
    }
    let mut dds = Dds { data, layout, encoding };
    dds.bytes(desc.levels - 1, desc.level_layers(desc.levels - 1) - 1)?;
    assemble(ctx, desc, encoding.packed(space).as_slice(), settings, &mut dds).await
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
