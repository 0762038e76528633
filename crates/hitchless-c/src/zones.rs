//! World streaming: zones, viewers, and how far the zones have come.

use std::ffi::c_char;

use hitchless::scene::{StreamingZone, Viewer};

use crate::boundary::*;
use crate::handles::{hl_streamer, hl_zone};
use crate::streamer::Engine;
use crate::table;

/// A scene that is there while a viewer is near.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_zone_options {
    pub size: u32,
    pub scene: *const c_char,
    /// The least and the greatest corner.
    pub bounds: [[f32; 3]; 2],
    pub load_distance: f32,
    /// 0 for a quarter more.
    pub unload_distance: f32,
}

impl Sized32 for hl_zone_options {}

/// Someone for whom zones are loaded.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_viewer {
    pub position: [f32; 3],
    /// In metres a second.
    pub velocity: [f32; 3],
}

/// How far the zones that are within their load distance of a place have come.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_zone_progress {
    pub size: u32,
    /// Whether every one has loaded or failed.
    pub is_done: bool,
    /// From 0 to 1.
    pub progress: f64,
    pub zones: u64,
    pub loaded: u64,
    /// It includes those that are being tried again.
    pub failed: u64,
}

impl Sized32 for hl_zone_progress {}

/// Adds a zone, which lasts until hl_remove_zone. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_add_zone(
    streamer: hl_streamer,
    options: *const hl_zone_options,
    out: *mut hl_zone,
) -> hl_status {
    call(|| {
        put(out, || {
            streamer.with_engine(|Engine { scenes, zones, .. }| {
                let (it, id) = (options.options("options")?, table::new_id());
                let zone = StreamingZone::new(it.scene.text("scene")?, it.bounds, it.load_distance);
                zones.insert(
                    id,
                    scenes.add_zone(if it.unload_distance > 0.0 {
                        zone.with_unload_distance(it.unload_distance)
                    } else {
                        zone
                    }),
                );
                Ok(hl_zone { id })
            })
        })
    })
}

/// Removes a zone, and takes its scene out. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_remove_zone(streamer: hl_streamer, zone: hl_zone) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, zones, .. }| {
            zones
                .remove(&zone.id)
                .map(|it| scenes.remove_zone(it))
                .ok_or_else(|| table::stale(zone.id))
        })
    })
}

/// Says where the viewers are now. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_set_viewers(
    streamer: hl_streamer,
    viewers: *const hl_viewer,
    count: usize,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            let all =
                viewers.slice(count, "viewers")?.iter().map(|&hl_viewer { position, velocity }| {
                    Viewer::new(position).with_velocity(velocity)
                });
            scenes.set_viewers(&all.collect::<Vec<_>>());
            Ok(())
        })
    })
}

/// Fills in `out` for the zones around a place, which load only if a viewer is near. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_zone_progress(
    streamer: hl_streamer,
    x: f32,
    y: f32,
    z: f32,
    out: *mut hl_zone_progress,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            fill(out, |out| {
                let it = scenes.zone_progress([x, y, z]);
                (out.is_done, out.progress) = (it.is_done(), it.progress());
                [out.zones, out.loaded, out.failed] =
                    [it.zones, it.loaded, it.failed].map(|n| n as u64);
                Ok(())
            })
        })
    })
}

/// Sets whether the loading screen waits for the zones around the viewers, as it does by default. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_wait_for_zones(streamer: hl_streamer, wait: bool) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_wait_for_zones(wait);
            Ok(())
        })
    })
}
