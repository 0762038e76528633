//! World streaming: zones, viewers, and how far the zones have come.

use std::ffi::c_char;
use std::time::Duration;

use hitchless::scene::{EntityId, Group, SceneLoad, StreamingZone, Viewer};

use crate::boundary::*;
use crate::content::hl_transform;
use crate::handles::{hl_scene_load, hl_streamer, hl_zone};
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

impl hl_zone_options {
    /// All but its transform.
    pub(crate) fn read(&self) -> Outcome<StreamingZone> {
        let mut zone =
            StreamingZone::new(self.scene.text("scene")?, self.bounds, self.load_distance);
        if self.unload_distance > 0.0 {
            zone.unload_distance = self.unload_distance;
        }
        zone.stand_in = self.stand_in.optional_text("stand_in")?.map(str::to_owned);
        if self.stand_in_distance > 0.0 {
            zone.stand_in_distance = self.stand_in_distance;
        }
        Ok(zone)
    }
}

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
                zones.insert(id, scenes.add_zone_at(it.read()?, placement(it.transform)));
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

fn handle_of(streamer: hl_streamer, load: Option<&SceneLoad>) -> Outcome<hl_scene_load> {
    let owner = table::owner(streamer.id)?;
    Ok(hl_scene_load { id: load.map_or(0, |load| table::insert(&owner, load.clone())) })
}

/// Gives the load of a zone's scene, which has its stage, progress, group and error; or 0 while no viewer has
/// brought it in. `out` is yours. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_zone_load(
    streamer: hl_streamer,
    zone: hl_zone,
    out: *mut hl_scene_load,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, zones, .. }| {
            let zone = *zones.get(&zone.id).ok_or_else(|| table::stale(zone.id))?;
            put(out, || handle_of(streamer, scenes.zone_load(zone)))
        })
    })
}

/// The same for the StreamingZone of an entity. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_entity_zone_load(
    streamer: hl_streamer,
    group: u64,
    index: u32,
    out: *mut hl_scene_load,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            let zone = scenes.zone_of(EntityId { group: Group::from_bits(group), index });
            let zone = zone.ok_or_else(|| {
                bad_argument("index", "is of no revealed entity with a StreamingZone")
            })?;
            put(out, || handle_of(streamer, scenes.zone_load(zone)))
        })
    })
}

/// Sets how many seconds ahead of a moving viewer zones are loaded. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_look_ahead(streamer: hl_streamer, seconds: f64) -> hl_status {
    call(|| {
        let time = Duration::try_from_secs_f64(seconds)
            .map_err(|_| bad_argument("seconds", "is not from 0"))?;
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_look_ahead(time);
            Ok(())
        })
    })
}
