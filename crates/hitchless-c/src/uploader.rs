//! The engine's uploader.

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use hitchless::{
    BufferDesc, Capabilities, Result, TextureDesc, TextureFactory, TextureRegion, Uploader, Usage,
};

use crate::boundary::*;
use crate::content::texture::hl_texture;
use crate::owner::Owner;

/// A band of whole rows in one level and layer, in texels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_texture_region {
    pub size: u32,
    pub level: u32,
    pub layer: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Sized32 for hl_texture_region {}

/// A buffer of vertices or indices.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_buffer {
    pub size: u32,
    pub is_index: bool,
    pub byte_count: u64,
    /// The uploader's object, once it is created; else 0.
    pub gpu: u64,
}

impl Sized32 for hl_buffer {}

impl hl_buffer {
    fn of(desc: &BufferDesc, gpu: u64) -> Self {
        let is_index = desc.usage.contains(Usage::INDEX);
        Self { is_index, byte_count: desc.size, gpu, ..Self::zeroed() }
    }
}

/// The engine's graphics API. Each object is created, written in order, and destroyed once. All are called on
/// the engine thread: in pumps, in blocking calls, in hl_replace_uploader and in hl_streamer_destroy.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_uploader {
    pub size: u32,
    pub user: *mut c_void,
    /// 0 for no limit. Larger pictures are halved.
    pub max_texture_side: u32,
    /// Which families of block format it takes. The others are unpacked for it.
    pub bc: bool,
    pub etc2: bool,
    pub astc: bool,
    /// Whether `create_texture` may also be called on workers, several at once. Large textures are then
    /// made there, which matters wherever allocating one is slow.
    pub creates_on_workers: bool,
    /// Sets `out` to anything but 0.
    pub create_texture: Option<
        extern "C" fn(
            user: *mut c_void,
            path: *const c_char,
            texture: *const hl_texture,
            out: *mut u64,
        ) -> u32,
    >,
    pub write_texture: Option<
        extern "C" fn(
            user: *mut c_void,
            texture: *const hl_texture,
            region: *const hl_texture_region,
            data: *const u8,
            size: usize,
        ) -> u32,
    >,
    pub destroy_texture: Option<extern "C" fn(user: *mut c_void, texture: u64)>,
    pub create_buffer: Option<
        extern "C" fn(
            user: *mut c_void,
            path: *const c_char,
            buffer: *const hl_buffer,
            out: *mut u64,
        ) -> u32,
    >,
    pub write_buffer: Option<
        extern "C" fn(
            user: *mut c_void,
            buffer: *const hl_buffer,
            offset: u64,
            data: *const u8,
            size: usize,
        ) -> u32,
    >,
    pub destroy_buffer: Option<extern "C" fn(user: *mut c_void, buffer: u64)>,
    /// Whether it takes HL_FORMAT_RGBA16. If not, a picture that keeps its 16 bits becomes half floats.
    pub rgba16: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 7],
}

impl Sized32 for hl_uploader {}

/// One of the engine's GPU objects, with the callback that destroys it.
struct GpuObject {
    id: u64,
    user: User,
    destroy: extern "C" fn(*mut c_void, u64),
}

impl GpuObject {
    fn destroy(self) {
        guarded(|| (self.destroy)(self.user.get(), self.id));
    }
}

/// The GPU objects that are dropped while their streamer is being destroyed. That can happen on any
/// thread, so they wait here for the engine thread.
pub(crate) struct LastObjects(Sender<GpuObject>, Receiver<GpuObject>);

impl LastObjects {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = channel();
        Self(sender, receiver)
    }

    pub(crate) fn destroy(self) {
        for object in self.1.try_iter() {
            object.destroy();
        }
    }
}

#[derive(Clone)]
pub(crate) struct EngineUploader {
    callbacks: hl_uploader,
    owner: Arc<Owner>,
    last_objects: Sender<GpuObject>,
}

// SAFETY: the header says on which threads it is used.
unsafe impl Send for EngineUploader {}
// SAFETY: only `create` takes it shared, and the engine has then allowed that.
unsafe impl Sync for EngineUploader {}

impl EngineUploader {
    fn create(&self, label: &str, desc: &TextureDesc) -> Result<(u64, TextureDesc)> {
        let mut object = 0;
        attempt(self.callbacks.create_texture, |create| {
            create(
                self.callbacks.user,
                c_text(label).as_ptr(),
                &hl_texture::of(desc, 0),
                &mut object,
            )
        })?;
        Ok((object, *desc))
    }

    pub(crate) fn new(it: hl_uploader, owner: &Arc<Owner>, last: &LastObjects) -> Outcome<Self> {
        let is_whole = it.create_texture.is_some()
            && it.write_texture.is_some()
            && it.create_buffer.is_some()
            && it.write_buffer.is_some();
        if !is_whole {
            return Err(bad_argument("uploader", "lacks a function that creates or writes"));
        }
        Ok(Self { callbacks: it, owner: owner.clone(), last_objects: last.0.clone() })
    }

    fn destroy(&self, callback: Option<extern "C" fn(*mut c_void, u64)>, id: u64) {
        let Some(destroy) = callback else { return };
        let object = GpuObject { id, user: User::new(self.callbacks.user, None), destroy };
        if self.owner.is_closed() {
            let sent = self.last_objects.send(object);
            debug_assert!(sent.is_ok(), "a GPU object has outlived hl_streamer_destroy");
        } else {
            object.destroy();
        }
    }
}

/// Runs a callback if it is there.
pub(crate) fn attempt<F>(callback: Option<F>, run: impl FnOnce(F) -> u32) -> Result<()> {
    callback.map_or(Ok(()), |callback| guarded(|| fallible(|| run(callback))))
}

impl Uploader for EngineUploader {
    type Texture = (u64, TextureDesc);
    type Buffer = (u64, BufferDesc);

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_texture_side =
            self.callbacks.max_texture_side.wrapping_sub(1).saturating_add(1);
        capabilities.bc = self.callbacks.bc;
        capabilities.etc2 = self.callbacks.etc2;
        capabilities.astc = self.callbacks.astc;
        capabilities.rgba16 = self.callbacks.rgba16;
        capabilities
    }

    fn create_texture(&mut self, label: &str, desc: &TextureDesc) -> Result<Self::Texture> {
        self.create(label, desc)
    }

    fn texture_factory(&self) -> Option<TextureFactory<Self::Texture>> {
        if !self.callbacks.creates_on_workers {
            return None;
        }
        let shared = self.clone();
        Some(Box::new(move |label, desc| shared.create(label, desc)))
    }

    fn write_texture(
        &mut self,
        (object, desc): &mut Self::Texture,
        at: &TextureRegion,
        data: &[u8],
    ) -> Result<()> {
        let TextureRegion { level, layer, y, width, height, .. } = *at;
        let region =
            hl_texture_region { level, layer, y, width, height, ..hl_texture_region::zeroed() };
        attempt(self.callbacks.write_texture, |write| {
            write(
                self.callbacks.user,
                &hl_texture::of(desc, *object),
                &region,
                data.as_ptr(),
                data.len(),
            )
        })
    }

    fn destroy_texture(&mut self, (object, _): &mut Self::Texture) {
        self.destroy(self.callbacks.destroy_texture, *object);
    }

    fn create_buffer(&mut self, label: &str, desc: &BufferDesc) -> Result<Self::Buffer> {
        let mut object = 0;
        attempt(self.callbacks.create_buffer, |create| {
            create(
                self.callbacks.user,
                c_text(label).as_ptr(),
                &hl_buffer::of(desc, 0),
                &mut object,
            )
        })?;
        Ok((object, *desc))
    }

    fn write_buffer(
        &mut self,
        (object, desc): &mut Self::Buffer,
        offset: u64,
        data: &[u8],
    ) -> Result<()> {
        attempt(self.callbacks.write_buffer, |write| {
            write(
                self.callbacks.user,
                &hl_buffer::of(desc, *object),
                offset,
                data.as_ptr(),
                data.len(),
            )
        })
    }

    fn destroy_buffer(&mut self, (object, _): &mut Self::Buffer) {
        self.destroy(self.callbacks.destroy_buffer, *object);
    }
}
