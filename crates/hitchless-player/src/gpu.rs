//! Opens a wgpu device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hitchless::wgpu_29::WgpuUploader;

const NO_DRIVER: &str = if cfg!(target_os = "linux") {
    "no graphics driver was found; Debian's mesa-vulkan-drivers has one that needs no GPU"
} else {
    "no graphics driver was found"
};

/// A device with all the size and the texture formats that its adapter allows.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    is_lost: Arc<AtomicBool>,
}

impl Gpu {
    /// The fastest adapter that can draw to `surface`.
    pub async fn new(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface<'_>>,
    ) -> Result<Self, String> {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: surface,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&options).await.map_err(|_| NO_DRIVER)?;
        let required_features = adapter.features() & WgpuUploader::USEFUL_FEATURES;
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            required_features,
            ..Default::default()
        };
        let (device, queue) =
            adapter.request_device(&descriptor).await.map_err(|error| error.to_string())?;
        let is_lost = Arc::new(AtomicBool::new(false));
        let flag = is_lost.clone();
        device.set_device_lost_callback(move |_, _| flag.store(true, Ordering::SeqCst));
        Ok(Self { adapter, device, queue, is_lost })
    }

    /// Fails once the driver has lost the device.
    pub fn check(&self) -> Result<(), String> {
        if self.is_lost.load(Ordering::SeqCst) {
            return Err(hitchless::Error::device_lost().to_string());
        }
        Ok(())
    }

    /// Runs `work`. The device can be lost between any two calls, and some of wgpu's and egui's then
    /// panic: such a panic becomes the error of [`check`](Self::check).
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn guard<T>(&self, work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
        self.check()?;
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.check()?;
            resume_unwind(panic)
        })
    }

    /// Keeps the panics that follow from a lost device off the terminal, in the whole process.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn silence_panics_once_lost(&self) {
        let (is_lost, report) = (self.is_lost.clone(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            if !is_lost.load(Ordering::SeqCst) {
                report(panic);
            }
        }));
    }

    /// Blocks until the GPU has done all that was submitted. `Device::poll` would panic on a lost device.
    #[cfg(not(target_family = "wasm"))]
    pub fn finish(&self) -> Result<(), String> {
        let (tell, done) = std::sync::mpsc::channel();
        self.queue.on_submitted_work_done(move || _ = tell.send(()));
        loop {
            // Callbacks run within a submit.
            self.queue.submit([]);
            self.check()?;
            if done.try_recv().is_ok() {
                return Ok(());
            }
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
    }

    /// The fastest adapter, for no window. It blocks.
    #[cfg(not(target_family = "wasm"))]
    pub fn open() -> Result<Self, String> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        pollster::block_on(Self::new(&instance, None))
    }

    /// The adapter's name.
    pub fn name(&self) -> String {
        self.adapter.get_info().name
    }

    /// Sets `surface` up in a format that is not sRGB.
    pub(crate) fn configure(
        &self,
        surface: &wgpu::Surface<'_>,
        [width, height]: [u32; 2],
    ) -> Result<wgpu::SurfaceConfiguration, String> {
        let mut config = surface
            .get_default_config(&self.adapter, width, height)
            .ok_or("the GPU cannot draw there")?;
        let is_plain = |format: &_| {
            matches!(format, wgpu::TextureFormat::Bgra8Unorm | wgpu::TextureFormat::Rgba8Unorm)
        };
        config.format = surface
            .get_capabilities(&self.adapter)
            .formats
            .into_iter()
            .find(is_plain)
            .ok_or("the screen has no 8-bit format")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        surface.configure(&self.device, &config);
        Ok(config)
    }

    pub(crate) fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    pub(crate) fn texture(
        &self,
        [width, height]: [u32; 2],
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
        [mip_level_count, sample_count]: [u32; 2],
    ) -> wgpu::TextureView {
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        let dimension = wgpu::TextureDimension::D2;
        let desc = wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count,
            sample_count,
            dimension,
            format,
            usage,
            view_formats: &[],
        };
        self.device.create_texture(&desc).create_view(&Default::default())
    }

    pub(crate) fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    pub(crate) fn bind(
        &self,
        entries: &[wgpu::BindGroupLayoutEntry],
        resources: Vec<wgpu::BindingResource<'_>>,
    ) -> wgpu::BindGroup {
        let layout = &self
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}
