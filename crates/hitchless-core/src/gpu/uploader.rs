//! What the library asks of a graphics API.

use std::any::Any;
use std::sync::Arc;

use super::format::{BlockFormat, TextureFormat};
use super::shape::{BufferDesc, TextureDesc, TextureKind, TextureRegion, Usage};
use super::staging::{StagedRows, Staging, StagingFactory};
use crate::base::error::Result;

/// What an uploader's device can take. Loaders shape their output to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The longest side of a texture.
    pub max_texture_side: u32,
    /// The most layers in a texture.
    pub max_texture_layers: u32,
    /// The longest side of a volume.
    pub max_volume_side: u32,
    /// Whether it samples BC1 to BC7.
    pub bc: bool,
    /// Whether it samples ETC2 and EAC.
    pub etc2: bool,
    /// Whether it samples ASTC.
    pub astc: bool,
    /// Whether it filters [`TextureFormat::Rgba16`].
    pub rgba16: bool,
    /// The largest buffer, in bytes.
    pub max_buffer_bytes: u64,
    /// The data stays in main memory: nothing is written, and every object keeps its bytes.
    pub in_memory: bool,
}

impl Default for Capabilities {
    /// A device without limits, and without block formats.
    fn default() -> Self {
        Self {
            max_texture_side: u32::MAX,
            max_texture_layers: u32::MAX,
            max_volume_side: u32::MAX,
            bc: false,
            etc2: false,
            astc: false,
            rgba16: false,
            max_buffer_bytes: u64::MAX,
            in_memory: false,
        }
    }
}

impl Capabilities {
    /// Whether the device can have this texture in its format. A block format is only for sampling,
    /// not for volumes, and needs whole blocks in level 0.
    pub fn takes_format_of(&self, desc: &TextureDesc) -> bool {
        use BlockFormat::{
            Astc, EacR11, EacR11Signed, EacRg11, EacRg11Signed, Etc2Rgb, Etc2RgbA1, Etc2Rgba,
        };
        let has_family = match desc.format {
            TextureFormat::Blocks(Astc(..), _) => self.astc,
            TextureFormat::Blocks(Etc2Rgb | Etc2RgbA1 | Etc2Rgba, _) => self.etc2,
            TextureFormat::Blocks(EacR11 | EacR11Signed | EacRg11 | EacRg11Signed, _) => self.etc2,
            TextureFormat::Blocks(..) => self.bc,
            TextureFormat::Rgba16 => return self.rgba16,
            _ => return true,
        };
        let (wide, tall) = desc.format.block_size();
        has_family
            && desc.kind != TextureKind::Volume
            && desc.width.is_multiple_of(wide)
            && desc.height.is_multiple_of(tall)
            && Usage::COPY_SRC.contains(desc.usage)
    }

    /// The longest side of a texture of this kind.
    pub fn max_side(&self, kind: TextureKind) -> u32 {
        if kind == TextureKind::Volume { self.max_volume_side } else { self.max_texture_side }
    }
}

/// Creates a texture from a label and a description. See [`Uploader::texture_factory`].
pub type TextureFactory<T> = Box<dyn Fn(&str, &TextureDesc) -> Result<T> + Send + Sync>;

/// A texture with all its content. See [`Uploader::write_textures`].
#[doc(hidden)]
#[derive(Debug)]
#[non_exhaustive]
pub struct WholeTexture<'a, T> {
    /// The texture, to which nothing has been written.
    pub texture: &'a mut T,
    /// What it was created from.
    pub desc: TextureDesc,
    /// Every level, laid out as `desc` says.
    pub data: &'a [u8],
}

/// Puts textures and buffers on a graphics API, a slice at a time.
///
/// Every method is called in a pump, on the thread that pumps uploads, and must not block. Each
/// object is created, written in order from start to end, then sealed. Every object that was
/// created is passed to its `destroy` method once, sealed or not, and is dropped afterwards on
/// another thread. An object that outlives the streamer is destroyed on the thread that drops it
/// last, and keeps the uploader until then. Descriptions have been checked against [`Self::capabilities`].
///
/// Two kinds of error mean more than a failed asset. After [`DeviceLost`](crate::ErrorKind::DeviceLost)
/// it is asked only to destroy. [`OutOfGpuMemory`](crate::ErrorKind::OutOfGpuMemory) from a `create`
/// method lowers the budget of a game that streams, and the object is tried again.
///
/// ```
/// use hitchless_core::{BufferDesc, Result, Streamer, TextureDesc, TextureRegion, Uploader};
///
/// /// Its objects only count the bytes that they have been given.
/// struct Counter;
///
/// impl Uploader for Counter {
///     type Texture = usize;
///     type Buffer = usize;
///
///     fn create_texture(&mut self, _name: &str, _: &TextureDesc) -> Result<usize> {
///         Ok(0)
///     }
///
///     fn write_texture(&mut self, texture: &mut usize, _: &TextureRegion, bytes: &[u8]) -> Result<()> {
///         *texture += bytes.len();
///         Ok(())
///     }
///
///     fn create_buffer(&mut self, _name: &str, _: &BufferDesc) -> Result<usize> {
///         Ok(0)
///     }
///
///     fn write_buffer(&mut self, buffer: &mut usize, _offset: u64, bytes: &[u8]) -> Result<()> {
///         *buffer += bytes.len();
///         Ok(())
///     }
/// }
///
/// let streamer = Streamer::builder().uploader(Counter).build();
/// ```
#[allow(unused_variables)]
pub trait Uploader: Send + 'static {
    /// The API's texture, which the game gets from [`Texture::gpu`](crate::Texture::gpu).
    type Texture: Send + Sync + 'static;
    /// The API's buffer, which the game gets from [`Buffer::gpu`](crate::Buffer::gpu).
    type Buffer: Send + Sync + 'static;

    /// What the device can take. Asked once.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Creates a texture without content. `label` is the asset's path.
    fn create_texture(&mut self, label: &str, desc: &TextureDesc) -> Result<Self::Texture>;

    /// A function that does what [`create_texture`](Self::create_texture) does on any thread, if
    /// the API allows that. Workers then create textures with it, and it may take its time.
    /// Asked once.
    fn texture_factory(&self) -> Option<TextureFactory<Self::Texture>> {
        None
    }

    /// Writes a band of rows.
    fn write_texture(
        &mut self,
        texture: &mut Self::Texture,
        region: &TextureRegion,
        data: &[u8],
    ) -> Result<()>;

    /// Writes many small textures whole, if the API does that faster than level by level. They are
    /// from the [factory](Self::texture_factory), and each is sealed later as usual. Once this has
    /// returned false, these textures and all others go to [`write_texture`](Self::write_texture).
    #[doc(hidden)]
    fn write_textures(&mut self, batch: &mut [WholeTexture<'_, Self::Texture>]) -> bool {
        false
    }

    /// A function that gives workers memory to fill, if the API allows that. Asked once. The next three
    /// methods are called only with one.
    #[doc(hidden)]
    fn staging_factory(&self) -> Option<StagingFactory> {
        None
    }

    /// Records a copy of a band of rows from such memory, which may be dropped before the submit.
    #[doc(hidden)]
    fn copy_to_texture(
        &mut self,
        texture: &mut Self::Texture,
        region: &TextureRegion,
        from: (&dyn Staging, StagedRows),
    ) -> Result<()> {
        Ok(())
    }

    /// Sends the recorded copies to the GPU. Their textures are sealed after that.
    #[doc(hidden)]
    fn submit_copies(&mut self) -> Result<()> {
        Ok(())
    }

    /// Gives up the staging memory that it has kept for reuse, to be dropped on another thread.
    #[doc(hidden)]
    fn take_spare_staging(&mut self) -> Option<Box<dyn Send>> {
        None
    }

    /// Called after the last write.
    fn seal_texture(&mut self, texture: &mut Self::Texture) -> Result<()> {
        Ok(())
    }

    /// Releases a texture, finished or abandoned, for APIs where dropping it is not enough.
    fn destroy_texture(&mut self, texture: &mut Self::Texture) {}

    /// Creates a buffer without content. `label` is the asset's path.
    fn create_buffer(&mut self, label: &str, desc: &BufferDesc) -> Result<Self::Buffer>;

    /// Writes a range. Its offset and length are multiples of 4.
    fn write_buffer(&mut self, buffer: &mut Self::Buffer, offset: u64, data: &[u8]) -> Result<()>;

    /// Called after the last write.
    fn seal_buffer(&mut self, buffer: &mut Self::Buffer) -> Result<()> {
        Ok(())
    }

    /// Releases a buffer, finished or abandoned, for APIs where dropping it is not enough.
    fn destroy_buffer(&mut self, buffer: &mut Self::Buffer) {}

    /// The memory that creating this buffer now would take, if buffers share larger ones.
    #[doc(hidden)]
    fn buffer_cost(&self, desc: &BufferDesc) -> u64 {
        desc.size
    }

    /// The memory that has come free with a buffer that has just been destroyed.
    #[doc(hidden)]
    fn buffer_refund(&self, buffer: &Self::Buffer, desc: &BufferDesc) -> u64 {
        desc.size
    }

    /// What loaders that make objects of their own get from
    /// [`LoadContext::device`](crate::LoadContext::device). Asked once.
    fn device_for_loaders(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        None
    }

    /// Sends what has been written to the GPU. Only blocking calls use it, because the game
    /// submits nothing while they run and staging memory would pile up. It may block.
    fn flush(&mut self) {}
}
