//! Textures.

use hitchless_core::{
    BlockFormat, ColorSpace, Error, ErrorKind, Result, Texture, TextureDesc, TextureFormat,
    TextureKind, TextureRegion, Usage,
};
use wgpu::TextureUsages;

use super::device::{Moment, checked, flags};
use super::local::Local;
use super::wgpu;

/// What a [`WgpuUploader`](super::WgpuUploader) makes of a texture.
#[derive(Debug)]
pub struct WgpuTexture {
    texture: Local<wgpu::Texture>,
    view: Local<wgpu::TextureView>,
    pub(super) created: Moment,
}

/// Reaches the wgpu objects behind a [`Texture`]. Both are `None` until it is uploaded.
pub trait TextureExt: super::sealed::Sealed {
    /// The wgpu texture.
    fn wgpu(&self) -> Option<&wgpu::Texture>;
    /// A view of all its levels and layers, of the dimension that its kind says.
    fn view(&self) -> Option<&wgpu::TextureView>;
}

impl TextureExt for Texture {
    fn wgpu(&self) -> Option<&wgpu::Texture> {
        self.gpu::<WgpuTexture>().map(|object| &*object.texture)
    }

    fn view(&self) -> Option<&wgpu::TextureView> {
        self.gpu::<WgpuTexture>().map(|object| &*object.view)
    }
}

fn format(format: TextureFormat) -> Option<wgpu::TextureFormat> {
    use wgpu::TextureFormat as Wgpu;
    Some(match format {
        TextureFormat::Rgba8 => Wgpu::Rgba8Unorm,
        TextureFormat::Rgba8Srgb => Wgpu::Rgba8UnormSrgb,
        TextureFormat::R8 => Wgpu::R8Unorm,
        TextureFormat::Rg8 => Wgpu::Rg8Unorm,
        TextureFormat::R16Float => Wgpu::R16Float,
        TextureFormat::Rgba16Float => Wgpu::Rgba16Float,
        TextureFormat::Rgba16 => Wgpu::Rgba16Unorm,
        TextureFormat::R32Float => Wgpu::R32Float,
        TextureFormat::Blocks(blocks, ColorSpace::Srgb) => linear(blocks)?.add_srgb_suffix(),
        TextureFormat::Blocks(blocks, _) => linear(blocks)?,
        _ => return None,
    })
}

fn linear(blocks: BlockFormat) -> Option<wgpu::TextureFormat> {
    use wgpu::AstcBlock::*;
    use wgpu::TextureFormat as Wgpu;
    Some(match blocks {
        BlockFormat::Bc1 => Wgpu::Bc1RgbaUnorm,
        BlockFormat::Bc2 => Wgpu::Bc2RgbaUnorm,
        BlockFormat::Bc3 => Wgpu::Bc3RgbaUnorm,
        BlockFormat::Bc4 => Wgpu::Bc4RUnorm,
        BlockFormat::Bc4Signed => Wgpu::Bc4RSnorm,
        BlockFormat::Bc5 => Wgpu::Bc5RgUnorm,
        BlockFormat::Bc5Signed => Wgpu::Bc5RgSnorm,
        BlockFormat::Bc6h => Wgpu::Bc6hRgbUfloat,
        BlockFormat::Bc6hSigned => Wgpu::Bc6hRgbFloat,
        BlockFormat::Bc7 => Wgpu::Bc7RgbaUnorm,
        BlockFormat::Etc2Rgb => Wgpu::Etc2Rgb8Unorm,
        BlockFormat::Etc2RgbA1 => Wgpu::Etc2Rgb8A1Unorm,
        BlockFormat::Etc2Rgba => Wgpu::Etc2Rgba8Unorm,
        BlockFormat::EacR11 => Wgpu::EacR11Unorm,
        BlockFormat::EacR11Signed => Wgpu::EacR11Snorm,
        BlockFormat::EacRg11 => Wgpu::EacRg11Unorm,
        BlockFormat::EacRg11Signed => Wgpu::EacRg11Snorm,
        BlockFormat::Astc(wide, tall) => [
            B4x4, B5x4, B5x5, B6x5, B6x6, B8x5, B8x6, B8x8, B10x5, B10x6, B10x8, B10x10, B12x10,
            B12x12,
        ]
        .into_iter()
        .map(|block| Wgpu::Astc { block, channel: wgpu::AstcChannel::Unorm })
        .find(|format| format.block_dimensions() == (wide.into(), tall.into()))?,
        _ => return None,
    })
}

impl WgpuTexture {
    pub(super) fn new(device: &wgpu::Device, label: &str, desc: &TextureDesc) -> Result<Self> {
        Self::made_by(device, label, desc, wgpu::Device::create_texture)
    }

    pub(super) fn made_by(
        device: &wgpu::Device,
        label: &str,
        desc: &TextureDesc,
        create: fn(&wgpu::Device, &wgpu::TextureDescriptor<'_>) -> wgpu::Texture,
    ) -> Result<Self> {
        let optional = [
            (Usage::COPY_SRC, TextureUsages::COPY_SRC),
            (Usage::STORAGE, TextureUsages::STORAGE_BINDING),
            (Usage::RENDER_TARGET, TextureUsages::RENDER_ATTACHMENT),
        ];
        let (width, height) = (desc.width, desc.height);
        let view_dimension = match desc.kind {
            TextureKind::Array => wgpu::TextureViewDimension::D2Array,
            TextureKind::Cube => wgpu::TextureViewDimension::Cube,
            TextureKind::CubeArray => wgpu::TextureViewDimension::CubeArray,
            TextureKind::Volume => wgpu::TextureViewDimension::D3,
            _ => wgpu::TextureViewDimension::D2,
        };
        let unknown =
            || Error::new(ErrorKind::Unsupported, format_args!("wgpu has no {:?}", desc.format));
        let descriptor = super::bridge::for_view!(
            view_dimension,
            wgpu::TextureDescriptor {
                label: Some(label),
                size: wgpu::Extent3d { width, height, depth_or_array_layers: desc.layers },
                mip_level_count: desc.levels,
                sample_count: 1,
                dimension: view_dimension.compatible_texture_dimension(),
                format: format(desc.format).ok_or_else(unknown)?,
                usage: flags(
                    desc.usage,
                    TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
                    &optional,
                ),
                view_formats: &[],
            }
        );
        let texture = checked(device, || create(device, &descriptor))?;
        let whole =
            wgpu::TextureViewDescriptor { dimension: Some(view_dimension), ..Default::default() };
        let view = checked(device, || texture.create_view(&whole))?;
        Ok(Self { texture: Local::new(texture), view: Local::new(view), created: Moment::now() })
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn raw(&self) -> &wgpu::Texture {
        &self.texture
    }

    #[cfg(target_family = "wasm")]
    pub(super) fn destroy(&self) {
        self.texture.destroy();
    }

    /// The place and the size of a region, in whole blocks.
    pub(super) fn locate(
        &self,
        at: &TextureRegion,
    ) -> (wgpu::TexelCopyTextureInfo<'_>, wgpu::Extent3d) {
        let target = wgpu::TexelCopyTextureInfo {
            texture: &self.texture,
            mip_level: at.level,
            origin: wgpu::Origin3d { x: 0, y: at.y, z: at.layer },
            aspect: wgpu::TextureAspect::All,
        };
        let size = wgpu::Extent3d { width: at.width, height: at.height, depth_or_array_layers: 1 };
        (target, size.physical_size(self.texture.format()))
    }

    pub(super) fn write(&self, queue: &wgpu::Queue, at: &TextureRegion, data: &[u8]) {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(at.row_bytes), ..Default::default() };
        let (target, size) = self.locate(at);
        queue.write_texture(target, data, layout, size);
    }
}
