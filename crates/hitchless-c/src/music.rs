//! Music, which is decoded as it plays.
//!
//! A stream is a pointer and no handle, because looking a handle up may allocate and free, which an audio
//! thread must not.

use std::ffi::c_char;
use std::sync::Mutex;

use hitchless::{Music, MusicControl, MusicStream};

use crate::boundary::*;
use crate::content::decoded;
use crate::handles::{hl_asset, hl_streamer};

/// A long sound, loaded as HL_TYPE_MUSIC.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_music {
    pub size: u32,
    pub sample_rate: u32,
    pub channels: u32,
    /// As in hl_sound.
    pub speakers: u32,
    pub frames: u64,
}

impl Sized32 for hl_music {}

/// A stream, as it is now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_music_state {
    pub size: u32,
    /// Whether it is stopped, or read to its end or to an error.
    pub is_finished: bool,
    /// The frame that is read next.
    pub position: u64,
    /// Why it has ended early, or HL_OK.
    pub status: hl_status,
    /// That in words, or null.
    pub error: *const c_char,
    /// About damage that it has played through, or null.
    pub warning: *const c_char,
}

impl Sized32 for hl_music_state {}

/// Music on its way from a worker to an audio thread. It holds about a second and a half of sound.
pub struct hl_music_stream {
    control: MusicControl,
    /// The lock is only ever tried, so no thread waits for it.
    reader: Mutex<MusicStream>,
}

fn with_control(
    stream: *const hl_music_stream,
    act: impl FnOnce(&MusicControl) -> Outcome,
) -> hl_status {
    call(|| act(&stream.slice(1, "stream")?[0].control))
}

/// Fills in `out`, for music. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_music(asset: hl_asset, out: *mut hl_music) -> hl_status {
    call(|| {
        fill(out, |out| {
            let music = decoded::<Music>(asset)?;
            (out.sample_rate, out.channels) = (music.sample_rate, music.channels as u32);
            (out.speakers, out.frames) = (music.speakers, music.frames.unwrap_or(0));
            Ok(())
        })
    })
}

/// Starts decoding music from its beginning, ahead of all loads. `out` is yours until hl_music_close, and
/// needs no handle of the asset. It outlives its streamer, and then gives no new sound. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_open(
    asset: hl_asset,
    out: *mut *mut hl_music_stream,
) -> hl_status {
    call(|| {
        put(out, || {
            let reader = decoded::<Music>(asset)?.stream(&hl_streamer::of(asset.id)?.assets()?);
            let stream =
                hl_music_stream { control: reader.control().clone(), reader: Mutex::new(reader) };
            Ok(Box::into_raw(Box::new(stream)))
        })
    })
}

/// Writes up to `frames` frames to `samples`, and returns how many that were: fewer just after a start or a
/// seek, at the end, and for a null pointer. It never waits, allocates or frees. Any one thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_read(
    stream: *const hl_music_stream,
    samples: *mut f32,
    frames: usize,
) -> usize {
    // SAFETY: the caller gives a stream that is open, or null.
    let Some(Ok(mut reader)) = unsafe { stream.as_ref() }.map(|it| it.reader.try_lock()) else {
        return 0;
    };
    let len = frames.saturating_mul(reader.music().channels);
    if samples.is_null() || len > isize::MAX as usize / size_of::<f32>() {
        return 0;
    }
    // SAFETY: the caller gives room for that many, which are only written.
    reader.read(unsafe { std::slice::from_raw_parts_mut(samples, len) })
}

/// Goes on from `frame`, exactly. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_seek(stream: *const hl_music_stream, frame: u64) -> hl_status {
    with_control(stream, |control| {
        control.seek(frame);
        Ok(())
    })
}

/// Jumps to the frame `start`, with no gap, whenever `end` or the music's end is reached. 0 and UINT64_MAX loop
/// the whole; an `end` of 0 ends the loop. Like a seek, it drops what is decoded ahead. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_set_loop(
    stream: *const hl_music_stream,
    start: u64,
    end: u64,
) -> hl_status {
    with_control(stream, |control| {
        control.set_loop((end > 0).then_some(start..end));
        Ok(())
    })
}

/// Ends a stream for good. It must still be closed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_stop(stream: *const hl_music_stream) -> hl_status {
    with_control(stream, |control| {
        control.stop();
        Ok(())
    })
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_get_state(
    stream: *const hl_music_stream,
    out: *mut hl_music_state,
) -> hl_status {
    with_control(stream, |control| {
        fill(out, |out| {
            (out.is_finished, out.position) = (control.is_finished(), control.position());
            if let Some(Failure(status, text)) = control.error().map(Failure::from) {
                (out.status, out.error) = (status, lend(&text));
            }
            out.warning = control.warning().map_or(std::ptr::null(), lend);
            Ok(())
        })
    })
}

/// Frees a stream that no thread uses any more. It does nothing for null. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_music_close(stream: *mut hl_music_stream) {
    if !stream.is_null() {
        // SAFETY: it came from `hl_music_open`, and the caller gives it up.
        drop(unsafe { Box::from_raw(stream) });
    }
}
