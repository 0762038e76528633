//! The uploader for servers and machines with no GPU.

use super::shape::{BufferDesc, TextureDesc, TextureRegion};
use super::uploader::{Capabilities, Uploader};
use crate::base::error::Result;

/// Keeps textures and buffers in main memory, without a copy. Read them with
/// [`Texture::data`](crate::Texture::data) and [`Buffer::data`](crate::Buffer::data).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MemoryUploader;

impl MemoryUploader {
    /// A new one. It is what a streamer has unless it is given another.
    pub fn new() -> Self {
        Self
    }
}

impl Uploader for MemoryUploader {
    type Texture = ();
    type Buffer = ();

    fn capabilities(&self) -> Capabilities {
        Capabilities { in_memory: true, rgba16: true, ..Capabilities::default() }
    }

    fn create_texture(&mut self, _: &str, _: &TextureDesc) -> Result<()> {
        Ok(())
    }

    fn write_texture(&mut self, (): &mut (), _: &TextureRegion, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn create_buffer(&mut self, _: &str, _: &BufferDesc) -> Result<()> {
        Ok(())
    }

    fn write_buffer(&mut self, (): &mut (), _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
