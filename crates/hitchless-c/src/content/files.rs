//! Sounds, shaders and plain bytes.

use std::ffi::c_char;

#[cfg(feature = "wgsl")]
pub(crate) use hitchless::Shader;
use hitchless::{Asset, Bytes, LoadContext, Loader, Result, Sound};

use super::{decoded, list};
use crate::boundary::*;
use crate::handles::hl_asset;

/// A decoded sound.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_sound {
    pub size: u32,
    pub sample_rate: u32,
    pub channels: u32,
    pub frames: usize,
    /// Frame after frame.
    pub samples: *const f32,
    /// The speaker of each channel, as the bits of a WAV's channel mask; 0 if they have none.
    pub speakers: u32,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 4],
}

impl Sized32 for hl_sound {}

/// A valid WGSL module. Load a shader of another language as HL_TYPE_BYTES.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_shader {
    pub size: u32,
    pub source: *const c_char,
    /// Their names, one a line.
    pub entry_points: *const c_char,
}

impl Sized32 for hl_shader {}

/// A file as it is. No zero follows it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_bytes {
    pub size: u32,
    pub data: *const u8,
    pub data_size: usize,
}

impl Sized32 for hl_bytes {}

/// Without its feature no loader makes one, and a load says so.
#[cfg(not(feature = "wgsl"))]
pub(crate) struct Shader {
    source: String,
    entry_points: Vec<String>,
}

#[cfg(not(feature = "wgsl"))]
impl Asset for Shader {
    type Settings = ();
}

/// An asset of `HL_TYPE_BYTES`.
pub(crate) struct Plain(Bytes);

impl Asset for Plain {
    type Settings = ();
}

pub(crate) struct PlainLoader;

impl Loader for PlainLoader {
    type Asset = Plain;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Plain> {
        ctx.read().await.map(Plain)
    }
}

/// Fills in `out`, for a sound. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_sound(asset: hl_asset, out: *mut hl_sound) -> hl_status {
    call(|| {
        fill(out, |out| {
            let sound = decoded::<Sound>(asset)?;
            (out.sample_rate, out.channels) = (sound.sample_rate, sound.channels as u32);
            (out.frames, out.samples) = (sound.frames(), sound.samples.as_ptr());
            out.speakers = sound.speakers;
            Ok(())
        })
    })
}

/// Fills in `out`, for a shader. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_shader(asset: hl_asset, out: *mut hl_shader) -> hl_status {
    call(|| {
        fill(out, |out| {
            let shader = decoded::<Shader>(asset)?;
            out.source = shader.names().keep(&shader.source);
            out.entry_points = shader.names().keep_lines(&shader.entry_points);
            Ok(())
        })
    })
}

/// Fills in `out`, for an asset of HL_TYPE_BYTES. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_bytes(asset: hl_asset, out: *mut hl_bytes) -> hl_status {
    call(|| {
        fill(out, |out| {
            let file = decoded::<Plain>(asset)?;
            (out.data, out.data_size) = list(&file.0);
            Ok(())
        })
    })
}
