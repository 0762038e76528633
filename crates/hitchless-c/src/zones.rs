//! World streaming: zones, viewers, and how far the zones have come.

use std::ffi::c_char;

use hitchless::scene::{EntityId, Group, StreamingZone, Viewer};

use crate::boundary::*;
use crate::content::hl_transform;
use crate::handles::{hl_streamer, hl_zone};
use crate::scenes::placement;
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
    /// A cheap scene that shows in its place from farther away, or null.
    pub stand_in: *const c_char,
    /// 0 for four times the load distance.
    pub stand_in_distance: f32,
    /// Where its bounds and its scene are.
    pub transform: hl_transform,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 4],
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
                let mut zone =
                    StreamingZone::new(it.scene.text("scene")?, it.bounds, it.load_distance);
                if it.unload_distance > 0.0 {
                    zone.unload_distance = it.unload_distance;
                }
                if !it.stand_in.is_null() {
                    zone.stand_in = Some(it.stand_in.text("stand_in")?.to_owned());
                }
                if it.stand_in_distance > 0.0 {
                    zone.stand_in_distance = it.stand_in_distance;
                }
                zones.insert(id, scenes.add_zone_at(zone, placement(it.transform)));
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

/// Moves a zone, and has the host `place` what it has loaded. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_move_zone(
    streamer: hl_streamer,
    zone: hl_zone,
    transform: *const hl_transform,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, zones, host, .. }| {
            let zone = *zones.get(&zone.id).ok_or_else(|| table::stale(zone.id))?;
            scenes.move_zone(host, zone, placement(transform.slice(1, "transform")?[0]));
            Ok(())
        })
    })
}

/// Says where an entity is now, as the 16 numbers of a matrix, column after column. Its zone follows it,
/// and so does the detail of what it draws. Call it for the descendants too. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_move_entity(
    streamer: hl_streamer,
    group: u64,
    index: u32,
    world: *const f32,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, host, .. }| {
            let world = world.cast::<[[f32; 4]; 4]>().slice(1, "world")?[0];
            scenes.move_entity(host, EntityId { group: Group::from_bits(group), index }, world);
            Ok(())
        })
    })
}

/// Moves the world's origin to what is now this position, and has the host `place` every group. From then
/// on all positions are relative to the new origin. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_move_origin(streamer: hl_streamer, x: f64, y: f64, z: f64) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, host, .. }| {
            scenes.move_origin(host, [x, y, z]);
            Ok(())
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
