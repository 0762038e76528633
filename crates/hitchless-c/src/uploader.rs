//! The engine's uploader, and the description of a texture.

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use hitchless::{
    BlockFormat, BufferDesc, Capabilities, ColorSpace, Result, TextureDesc, TextureFactory,
    TextureFormat, TextureKind, TextureRegion, Uploader, Usage,
};

use crate::boundary::*;
use crate::owner::Owner;

/// How texels are stored. Alpha is straight.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_texture_format {
    HL_FORMAT_RGBA8,
    HL_FORMAT_R8,
    HL_FORMAT_RG8,
    HL_FORMAT_R16_FLOAT,
    HL_FORMAT_RGBA16_FLOAT,
    HL_FORMAT_R32_FLOAT,
    HL_FORMAT_BC1,
    HL_FORMAT_BC2,
    HL_FORMAT_BC3,
    HL_FORMAT_BC4,
    HL_FORMAT_BC4_SIGNED,
    HL_FORMAT_BC5,
    HL_FORMAT_BC5_SIGNED,
    HL_FORMAT_BC6H,
    HL_FORMAT_BC6H_SIGNED,
    HL_FORMAT_BC7,
    HL_FORMAT_ETC2_RGB,
    HL_FORMAT_ETC2_RGB_A1,
    HL_FORMAT_ETC2_RGBA,
    HL_FORMAT_ASTC,
    /// These four come to an uploader that has `etc2`.
    HL_FORMAT_EAC_R11,
    HL_FORMAT_EAC_R11_SIGNED,
    HL_FORMAT_EAC_RG11,
    HL_FORMAT_EAC_RG11_SIGNED,
    /// Four 16-bit whole numbers, for an uploader that has `rgba16`.
    HL_FORMAT_RGBA16,
}

/// What a texture's layers are.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_texture_kind {
    HL_TEXTURE_FLAT,
    HL_TEXTURE_ARRAY,
    /// Six faces: +X, -X, +Y, -Y, +Z, -Z.
    HL_TEXTURE_CUBE,
    HL_TEXTURE_CUBE_ARRAY,
    /// Slices in depth, whose number halves with each level.
    HL_TEXTURE_VOLUME,
}

/// A texture. Its bytes lie level after level, layer after layer, and row after row from the top.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_texture {
    pub size: u32,
    pub width: u32,
    pub height: u32,
    pub layers: u32,
    pub levels: u32,
    /// An hl_texture_kind.
    pub kind: u32,
    /// An hl_texture_format.
    pub format: u32,
    pub is_srgb: bool,
    /// 1 for a format without blocks.
    pub block_width: u32,
    pub block_height: u32,
    pub block_bytes: u32,
    /// The uploader's object, once all of it is uploaded; else 0.
    pub gpu: u64,
    /// Null unless there is no uploader or `keep_data` is set. It lasts while you hold the asset, until a reload.
    pub data: *const u8,
    pub data_size: usize,
}

impl Sized32 for hl_texture {}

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

impl hl_texture {
    pub(crate) fn of(desc: &TextureDesc, gpu: u64) -> Self {
        use BlockFormat::*;
        use TextureFormat::{Blocks, R8, R16Float, R32Float, Rg8, Rgba8, Rgba8Srgb, Rgba16Float};
        use TextureKind::{Array, Cube, CubeArray, Flat, Volume};
        let format = match desc.format {
            Rgba8Srgb => hl_texture_format::HL_FORMAT_RGBA8 as u32,
            Blocks(Astc(..), _) => hl_texture_format::HL_FORMAT_ASTC as u32,
            Blocks(blocks @ (EacR11 | EacR11Signed | EacRg11 | EacRg11Signed), _) => {
                hl_texture_format::HL_FORMAT_EAC_R11 as u32
                    + code(&[EacR11, EacR11Signed, EacRg11, EacRg11Signed], &blocks)
            }
            TextureFormat::Rgba16 => hl_texture_format::HL_FORMAT_RGBA16 as u32,
            Blocks(blocks, _) => code(
                &[
                    Bc1, Bc2, Bc3, Bc4, Bc4Signed, Bc5, Bc5Signed, Bc6h, Bc6hSigned, Bc7, Etc2Rgb,
                    Etc2RgbA1, Etc2Rgba,
                ],
                &blocks,
            )
            .saturating_add(hl_texture_format::HL_FORMAT_BC1 as u32),
            plain => code(&[Rgba8, R8, Rg8, R16Float, Rgba16Float, R32Float], &plain),
        };
        let (TextureDesc { width, height, layers, levels, .. }, (block_width, block_height)) =
            (*desc, desc.format.block_size());
        Self {
            width,
            height,
            layers,
            levels,
            format,
            block_width,
            block_height,
            gpu,
            kind: code(&[Flat, Array, Cube, CubeArray, Volume], &desc.kind),
            is_srgb: matches!(desc.format, Rgba8Srgb | Blocks(_, ColorSpace::Srgb)),
            block_bytes: desc.format.block_bytes(),
            ..Self::zeroed()
        }
    }
}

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
