//! The progress tracker.

use std::ffi::c_char;

use hitchless::BuildKind::{self, Material, Model, Other, Scene, Shader, Sound, Terrain, Texture};

use crate::boundary::*;
use crate::handles::hl_streamer;

/// What a load or a job of the game makes.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_build_kind {
    HL_BUILD_OTHER,
    HL_BUILD_TEXTURE,
    HL_BUILD_MODEL,
    HL_BUILD_SOUND,
    HL_BUILD_SHADER,
    HL_BUILD_MATERIAL,
    HL_BUILD_SCENE,
    HL_BUILD_TERRAIN,
}

const KINDS: [BuildKind; 8] = [Other, Texture, Model, Sound, Shader, Material, Scene, Terrain];

/// All loads and jobs since there last was none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_overall_progress {
    pub size: u32,
    /// From 0 to 1. It never falls while builds are active.
    pub total_progress: f64,
    pub total_builds: usize,
    pub completed_builds: usize,
    pub failed_builds: usize,
    pub has_active_builds: bool,
    /// Empty if there is none.
    pub current_name: *const c_char,
    /// An hl_build_kind.
    pub current_kind: u32,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 4],
}

impl Sized32 for hl_overall_progress {}

/// Reports a job of the game, under an id of the game's choice. `kind` is an hl_build_kind. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_start_build(
    streamer: hl_streamer,
    id: u64,
    kind: u32,
    name: *const c_char,
) -> hl_status {
    call(|| {
        streamer.assets()?.tracker().start_build(
            id,
            *item(&KINDS, kind, "kind")?,
            name.text("name")?,
        );
        Ok(())
    })
}

/// Says how far a job is, from 0 to 1. An unknown id is ignored. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_update_progress(streamer: hl_streamer, id: u64, progress: f64) -> hl_status {
    call(|| {
        streamer.assets()?.tracker().update_progress(id, progress);
        Ok(())
    })
}

/// Ends a job well. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_complete_build(streamer: hl_streamer, id: u64) -> hl_status {
    call(|| {
        streamer.assets()?.tracker().complete_build(id);
        Ok(())
    })
}

/// Ends a job as failed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_fail_build(
    streamer: hl_streamer,
    id: u64,
    cause: *const c_char,
) -> hl_status {
    call(|| {
        streamer.assets()?.tracker().fail_build(id, cause.text("cause")?);
        Ok(())
    })
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_overall_progress(
    streamer: hl_streamer,
    out: *mut hl_overall_progress,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let all = streamer.assets()?.tracker().overall();
            (out.total_progress, out.total_builds) = (all.total_progress, all.total_builds);
            (out.completed_builds, out.failed_builds) = (all.completed_builds, all.failed_builds);
            out.has_active_builds = all.current.is_some();
            out.current_name = lend(all.current.as_ref().map_or("", |build| &build.name));
            out.current_kind = all.current.map_or(0, |build| code(&KINDS, &build.kind));
            Ok(())
        })
    })
}
