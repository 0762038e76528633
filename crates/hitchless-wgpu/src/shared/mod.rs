//! The uploader. It is compiled once for each version of wgpu, whose module names the crate and
//! bridges what differs.

#[cfg(not(target_family = "wasm"))]
mod batch;
mod buffer;
mod device;
#[cfg(not(target_family = "wasm"))]
mod factory;
mod local;
#[cfg(not(target_family = "wasm"))]
mod pages;
#[cfg(feature = "wgsl")]
mod pipeline;
#[cfg(feature = "wgsl")]
mod pipeline_desc;
#[cfg(not(target_family = "wasm"))]
mod staging;
mod texture;
#[cfg(target_os = "linux")]
mod uncleared;
#[cfg(feature = "wgsl")]
mod warm_up;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[cfg(not(target_family = "wasm"))]
use hitchless_core::__private::{StagedRows, Staging, StagingFactory};
use hitchless_core::{
    BufferDesc, Capabilities, Error, Result, TextureDesc, TextureRegion, Uploader,
};

pub use self::buffer::{BufferExt, WgpuBuffer};
use self::local::Local;
pub use self::texture::{TextureExt, WgpuTexture};
use super::{bridge, wgpu};

#[cfg(feature = "wgsl")]
pub use self::{
    pipeline::{Pipeline, attach},
    pipeline_desc::{PipelineDesc, StandIn},
};

mod sealed {
    pub trait Sealed {}
    impl Sealed for hitchless_core::Texture {}
    impl Sealed for hitchless_core::Buffer {}
}

/// Uploads through the game's own device and queue.
///
/// Writes go out with the game's next `Queue::submit`, ahead of the commands in it, so an asset
/// that is ready can be drawn in the same frame. A game that pumps without drawing should still
/// submit, if only nothing: staging memory is given back only after a submit.
///
/// For textures that workers have put into staging memory, and when many small ones wait, the pump
/// submits the copies itself, and with them any writes that the game has queued.
///
/// It finds out at its next upload that the device is lost, and leaves the device's callback to the game. WebGL is
/// the exception: call [`note_device_lost`](hitchless_core::Assets::note_device_lost) on the canvas's
/// `webglcontextlost` event.
#[derive(Debug)]
pub struct WgpuUploader {
    device: Local<wgpu::Device>,
    queue: Local<wgpu::Queue>,
    slabs: buffer::Slabs,
    #[cfg(not(target_family = "wasm"))]
    staging: batch::Staging,
    #[cfg(not(target_family = "wasm"))]
    copier: staging::Copier,
    probe: Option<WgpuBuffer>,
    /// When the device was last seen to work.
    last_probed: device::Moment,
    /// Set when WebGPU says so.
    is_lost: Arc<AtomicBool>,
}

impl WgpuUploader {
    /// Ask the device for those of these that its adapter has. Without them compressed textures are
    /// unpacked, and take four to eight times the memory, and 16-bit pictures become half floats.
    pub const USEFUL_FEATURES: wgpu::Features = wgpu::Features::TEXTURE_COMPRESSION_BC
        .union(wgpu::Features::TEXTURE_COMPRESSION_ETC2)
        .union(wgpu::Features::TEXTURE_COMPRESSION_ASTC)
        .union(wgpu::Features::TEXTURE_FORMAT_16BIT_NORM);

    /// An uploader on this device and queue.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let is_lost = Arc::new(AtomicBool::new(false));
        // There a device can have any number of callbacks.
        if device.adapter_info().backend == wgpu::Backend::BrowserWebGpu {
            let is_lost = is_lost.clone();
            device.set_device_lost_callback(move |_, _| is_lost.store(true, SeqCst));
        }
        Self {
            is_lost,
            device: Local::new(device.clone()),
            queue: Local::new(queue.clone()),
            slabs: buffer::Slabs::default(),
            #[cfg(not(target_family = "wasm"))]
            staging: batch::Staging::default(),
            #[cfg(not(target_family = "wasm"))]
            copier: staging::Copier::new(),
            probe: None,
            last_probed: device::Moment::default(),
        }
    }

    fn check_not_lost(&self) -> Result<()> {
        if self.is_lost.load(SeqCst) { Err(Error::device_lost()) } else { Ok(()) }
    }
}

impl Uploader for WgpuUploader {
    type Texture = WgpuTexture;
    type Buffer = WgpuBuffer;

    fn capabilities(&self) -> Capabilities {
        let limits = self.device.limits();
        let mut capabilities = Capabilities::default();
        capabilities.max_texture_side = limits.max_texture_dimension_2d;
        capabilities.max_texture_layers = limits.max_texture_array_layers;
        capabilities.max_volume_side = limits.max_texture_dimension_3d;
        let has = |feature| self.device.features().contains(feature);
        capabilities.bc = has(wgpu::Features::TEXTURE_COMPRESSION_BC);
        capabilities.etc2 = has(wgpu::Features::TEXTURE_COMPRESSION_ETC2);
        capabilities.astc = has(wgpu::Features::TEXTURE_COMPRESSION_ASTC);
        capabilities.rgba16 = has(wgpu::Features::TEXTURE_FORMAT_16BIT_NORM);
        capabilities.max_buffer_bytes = limits.max_buffer_size;
        capabilities
    }

    fn create_texture(&mut self, label: &str, desc: &TextureDesc) -> Result<WgpuTexture> {
        self.check_not_lost()?;
        WgpuTexture::new(&self.device, label, desc)
    }

    #[cfg(not(target_family = "wasm"))]
    fn texture_factory(&self) -> Option<hitchless_core::TextureFactory<WgpuTexture>> {
        Some(factory::factory((*self.device).clone()))
    }

    fn write_texture(
        &mut self,
        to: &mut WgpuTexture,
        at: &TextureRegion,
        data: &[u8],
    ) -> Result<()> {
        device::checked(&self.device, || to.write(&self.queue, at, data))
    }

    #[cfg(not(target_family = "wasm"))]
    fn write_textures(
        &mut self,
        all: &mut [hitchless_core::WholeTexture<'_, WgpuTexture>],
    ) -> bool {
        device::scoped(&self.device, || {
            batch::upload(&self.device, &self.queue, &mut self.staging, all)
        }) == Ok(true)
    }

    #[cfg(not(target_family = "wasm"))]
    fn staging_factory(&self) -> Option<StagingFactory> {
        Some(self.copier.factory((*self.device).clone()))
    }

    #[cfg(not(target_family = "wasm"))]
    fn copy_to_texture(
        &mut self,
        to: &mut WgpuTexture,
        at: &TextureRegion,
        from: (&dyn Staging, StagedRows),
    ) -> Result<()> {
        device::checked(&self.device, || self.copier.record(&self.device, to, at, from))
    }

    #[cfg(not(target_family = "wasm"))]
    fn submit_copies(&mut self) -> Result<()> {
        device::checked(&self.device, || self.copier.submit(&self.queue))
    }

    #[cfg(not(target_family = "wasm"))]
    fn take_spare_staging(&mut self) -> Option<Box<dyn Send>> {
        Some(Box::new(self.copier.take_spares()))
    }

    /// Writes to a texture on a lost device fail in silence, and those to a buffer do not. One such
    /// write serves for all the textures that existed by then.
    fn seal_texture(&mut self, texture: &mut WgpuTexture) -> Result<()> {
        self.check_not_lost()?;
        if texture.created < self.last_probed {
            return Ok(());
        }
        let now = device::Moment::now();
        let mut probe = match self.probe.take() {
            Some(probe) => probe,
            None => WgpuBuffer::probe(&self.device)?,
        };
        self.write_buffer(&mut probe, 0, &[0; 4])?;
        (self.probe, self.last_probed) = (Some(probe), now);
        Ok(())
    }

    /// A browser would keep the memory until it collects garbage.
    #[cfg(target_family = "wasm")]
    fn destroy_texture(&mut self, texture: &mut WgpuTexture) {
        texture.destroy();
    }

    fn create_buffer(&mut self, label: &str, desc: &BufferDesc) -> Result<WgpuBuffer> {
        self.slabs.allocate(&self.device, label, desc)
    }

    fn write_buffer(&mut self, to: &mut WgpuBuffer, offset: u64, data: &[u8]) -> Result<()> {
        self.check_not_lost()?;
        let written = device::checked(&self.device, || to.write(&self.queue, offset, data))?;
        written.then_some(()).ok_or_else(Error::device_lost)
    }

    fn destroy_buffer(&mut self, buffer: &mut WgpuBuffer) {
        buffer.destroy();
    }

    fn buffer_cost(&self, desc: &BufferDesc) -> u64 {
        self.slabs.cost(desc)
    }

    fn buffer_refund(&self, buffer: &WgpuBuffer, _: &BufferDesc) -> u64 {
        buffer.refund()
    }

    #[cfg(feature = "wgsl")]
    fn device_for_loaders(&self) -> Option<Arc<dyn std::any::Any + Send + Sync>> {
        Some(warm_up::Gpu::new(&self.device, &self.queue))
    }

    /// A lost device shows in the next call, where it has an asset to fail.
    #[cfg(not(target_family = "wasm"))]
    fn flush(&mut self) {
        let is_done = Arc::new(AtomicBool::new(false));
        let tell = is_done.clone();
        device::maintain(&self.device, &self.queue);
        self.queue.on_submitted_work_done(move || tell.store(true, SeqCst));
        while device::maintain(&self.device, &self.queue) && !is_done.load(SeqCst) {
            std::thread::sleep(std::time::Duration::from_micros(250));
        }
    }
}
