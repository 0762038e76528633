//! The uploader for wgpu 29.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use hitchless_core::{
    Buffer, BufferDesc, Capabilities, Error, ErrorKind, Result, Texture, TextureDesc,
    TextureFormat, TextureRegion, Uploader, Usage,
};

/// Uploads through the game's own device and queue.
///
/// Writes go out with the game's next `Queue::submit`, ahead of the commands in it, so an asset
/// that is ready can be drawn in the same frame. A game that pumps without drawing should still
/// submit, if only nothing: staging memory is given back only after a submit.
#[derive(Clone, Debug)]
pub struct WgpuUploader {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

/// What a [`WgpuUploader`] makes of a texture.
#[derive(Debug)]
pub struct WgpuTexture {
    texture: wgpu::Texture,
    view: wgpu::TextureView,
}

/// Reaches the wgpu objects behind a [`Texture`]. Both are `None` until it is uploaded.
pub trait TextureExt: sealed::Sealed {
    /// The wgpu texture.
    fn wgpu(&self) -> Option<&wgpu::Texture>;
    /// A view of all its levels and layers.
    fn view(&self) -> Option<&wgpu::TextureView>;
}

/// Reaches the wgpu object behind a [`Buffer`].
pub trait BufferExt: sealed::Sealed {
    /// The wgpu buffer, once it is uploaded.
    fn wgpu(&self) -> Option<&wgpu::Buffer>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Texture {}
    impl Sealed for super::Buffer {}
}

impl TextureExt for Texture {
    fn wgpu(&self) -> Option<&wgpu::Texture> {
        self.gpu::<WgpuTexture>().map(|object| &object.texture)
    }

    fn view(&self) -> Option<&wgpu::TextureView> {
        self.gpu::<WgpuTexture>().map(|object| &object.view)
    }
}

impl BufferExt for Buffer {
    fn wgpu(&self) -> Option<&wgpu::Buffer> {
        self.gpu()
    }
}

impl WgpuUploader {
    /// An uploader on this device and queue.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self { device: device.clone(), queue: queue.clone() }
    }

    /// Runs `call` so that an error of the device fails one asset, not the game.
    fn scoped<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        let invalid = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let exhausted = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let value = call();
        // Native back ends know at once. Where the answer comes later, it is not waited for.
        let errors = [exhausted, invalid].map(|scope| {
            match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(error) => error,
                Poll::Pending => None,
            }
        });
        match errors.into_iter().flatten().next() {
            None => Ok(value),
            Some(error) => {
                let words: Vec<_> =
                    error.to_string().split_whitespace().map(String::from).collect();
                Err(Error::new(ErrorKind::Upload, format_args!("wgpu: {}", words.join(" "))))
            }
        }
    }
}

fn format(format: TextureFormat) -> Result<wgpu::TextureFormat> {
    Ok(match format {
        TextureFormat::Rgba8 => wgpu::TextureFormat::Rgba8Unorm,
        TextureFormat::Rgba8Srgb => wgpu::TextureFormat::Rgba8UnormSrgb,
        TextureFormat::R8 => wgpu::TextureFormat::R8Unorm,
        TextureFormat::Rgba16Float => wgpu::TextureFormat::Rgba16Float,
        TextureFormat::R32Float => wgpu::TextureFormat::R32Float,
        other => {
            return Err(Error::new(ErrorKind::Unsupported, format_args!("wgpu has no {other:?}")));
        }
    })
}

/// `always`, and each flag of `table` whose usage is wanted.
fn flags<F: std::ops::BitOr<Output = F> + Copy>(
    wanted: Usage,
    always: F,
    table: &[(Usage, F)],
) -> F {
    let chosen = table.iter().filter(|(usage, _)| wanted.contains(*usage));
    chosen.fold(always, |all, &(_, flag)| all | flag)
}

/// Labels reach C strings in the driver, which end at a NUL.
fn label(path: &str) -> Option<&str> {
    path.split('\0').next()
}

impl Uploader for WgpuUploader {
    type Texture = WgpuTexture;
    type Buffer = wgpu::Buffer;

    fn capabilities(&self) -> Capabilities {
        let limits = self.device.limits();
        let mut capabilities = Capabilities::default();
        capabilities.max_texture_side = limits.max_texture_dimension_2d;
        capabilities.max_texture_layers = limits.max_texture_array_layers;
        capabilities.max_buffer_bytes = limits.max_buffer_size;
        capabilities
    }

    fn create_texture(&mut self, path: &str, desc: &TextureDesc) -> Result<WgpuTexture> {
        use wgpu::TextureUsages as U;
        let optional = [
            (Usage::COPY_SRC, U::COPY_SRC),
            (Usage::STORAGE, U::STORAGE_BINDING),
            (Usage::RENDER_TARGET, U::RENDER_ATTACHMENT),
        ];
        let (width, height) = (desc.width, desc.height);
        let descriptor = wgpu::TextureDescriptor {
            label: label(path),
            size: wgpu::Extent3d { width, height, depth_or_array_layers: desc.layers },
            mip_level_count: desc.levels,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: format(desc.format)?,
            usage: flags(desc.usage, U::TEXTURE_BINDING | U::COPY_DST, &optional),
            view_formats: &[],
        };
        self.scoped(|| {
            let texture = self.device.create_texture(&descriptor);
            WgpuTexture { view: texture.create_view(&Default::default()), texture }
        })
    }

    fn write_texture(
        &mut self,
        to: &mut WgpuTexture,
        at: &TextureRegion,
        data: &[u8],
    ) -> Result<()> {
        let target = wgpu::TexelCopyTextureInfo {
            texture: &to.texture,
            mip_level: at.level,
            origin: wgpu::Origin3d { x: 0, y: at.y, z: at.layer },
            aspect: wgpu::TextureAspect::All,
        };
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(at.row_bytes), ..Default::default() };
        let size = wgpu::Extent3d { width: at.width, height: at.height, depth_or_array_layers: 1 };
        self.scoped(|| self.queue.write_texture(target, data, layout, size))
    }

    fn create_buffer(&mut self, path: &str, desc: &BufferDesc) -> Result<wgpu::Buffer> {
        use wgpu::BufferUsages as U;
        let optional = [
            (Usage::COPY_SRC, U::COPY_SRC),
            (Usage::STORAGE, U::STORAGE),
            (Usage::VERTEX, U::VERTEX),
            (Usage::INDEX, U::INDEX),
            (Usage::UNIFORM, U::UNIFORM),
        ];
        let descriptor = wgpu::BufferDescriptor {
            label: label(path),
            size: desc.size,
            usage: flags(desc.usage, U::COPY_DST, &optional),
            mapped_at_creation: false,
        };
        self.scoped(|| self.device.create_buffer(&descriptor))
    }

    fn write_buffer(&mut self, buffer: &mut wgpu::Buffer, offset: u64, data: &[u8]) -> Result<()> {
        self.scoped(|| self.queue.write_buffer(buffer, offset, data))
    }

    fn flush(&mut self) {
        self.queue.submit([]);
        // A lost device shows in the next call, where it has an asset to fail.
        drop(self.device.poll(wgpu::PollType::wait_indefinitely()));
    }
}
