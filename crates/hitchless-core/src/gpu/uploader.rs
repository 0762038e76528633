//! What the library asks of a graphics API.

use super::shape::{BufferDesc, TextureDesc, TextureRegion};
use crate::base::error::Result;

/// What an uploader's device can take. Loaders shape their output to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The longest side of a texture.
    pub max_texture_side: u32,
    /// The most layers in a texture.
    pub max_texture_layers: u32,
    /// The largest buffer, in bytes.
    pub max_buffer_bytes: u64,
    /// The data stays in main memory: nothing is written, and every object keeps its bytes.
    pub in_memory: bool,
}

impl Default for Capabilities {
    /// A device without limits.
    fn default() -> Self {
        Self {
            max_texture_side: u32::MAX,
            max_texture_layers: u32::MAX,
            max_buffer_bytes: u64::MAX,
            in_memory: false,
        }
    }
}

/// Creates a texture from a label and a description. See [`Uploader::texture_factory`].
pub type TextureFactory<T> = Box<dyn Fn(&str, &TextureDesc) -> Result<T> + Send + Sync>;

/// Puts textures and buffers on a graphics API, a slice at a time.
///
/// Every method is called in a pump, on the thread that pumps uploads, and must not block. Each
/// object is created, written in order from start to end, then sealed. Every object that was
/// created is passed to its `destroy` method once, sealed or not, and is dropped afterwards on
/// another thread. Descriptions have been checked against [`Self::capabilities`].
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
    /// the API allows that. Workers then use it for large textures, and it may take its time.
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

    /// Sends what has been written to the GPU. Only blocking calls use it, because the game
    /// submits nothing while they run and staging memory would pile up. It may block.
    fn flush(&mut self) {}
}
