//! An uploader that keeps nothing, so that a check of a large game needs no GPU and little memory.

use hitchless::{BufferDesc, Capabilities, Result, TextureDesc, TextureRegion, Uploader};

pub(super) struct NoGpu;

impl Uploader for NoGpu {
    type Texture = ();
    type Buffer = ();

    /// With every block format, each texture has the size that it has on the devices that it is made for.
    fn capabilities(&self) -> Capabilities {
        let mut all = Capabilities::default();
        (all.bc, all.etc2, all.astc, all.rgba16) = (true, true, true, true);
        all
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
