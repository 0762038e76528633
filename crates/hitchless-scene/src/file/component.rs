//! Reads the two components that the library interprets.

use hitchless_core::{ErrorKind, Result};

use super::json::Reader;
use crate::data::{SceneLoaderSettings, StreamingZone};

pub(super) fn scene_loader(json: &mut Reader<'_>) -> Result<SceneLoaderSettings> {
    let mut settings = SceneLoaderSettings::new("");
    json.open(b'{')?;
    while let Some(key) = json.key(&[
        "scene",
        "additive",
        "apply_environment",
        "load_on_start",
        "activate_when_ready",
    ])? {
        match key {
            "scene" => settings.scene = json.path()?,
            "additive" => settings.additive = json.boolean()?,
            "apply_environment" => settings.apply_environment = json.boolean()?,
            "load_on_start" => settings.load_on_start = json.boolean()?,
            _ => settings.activate_when_ready = json.boolean()?,
        }
    }
    if settings.load_on_start && settings.scene.is_empty() {
        return Err(json.error(ErrorKind::Malformed, "this SceneLoader names no scene"));
    }
    Ok(settings)
}

pub(super) fn streaming_zone(json: &mut Reader<'_>) -> Result<StreamingZone> {
    let (mut scene, mut bounds, mut load, mut unload) = (None, [[0.0; 3]; 2], 100.0, None);
    let (mut stand_in, mut far) = (None, None);
    json.open(b'{')?;
    while let Some(key) = json.key(&[
        "scene",
        "bounds",
        "load_distance",
        "unload_distance",
        "stand_in",
        "stand_in_distance",
    ])? {
        match key {
            "scene" => scene = Some(json.path()?),
            "load_distance" => load = json.number()?,
            "unload_distance" => unload = Some(json.number()?),
            "stand_in" => stand_in = Some(json.path()?),
            "stand_in_distance" => far = Some(json.number()?),
            _ => {
                json.open(b'{')?;
                while let Some(corner) = json.key(&["min", "max"])? {
                    bounds[usize::from(corner == "max")] = json.numbers()?;
                }
            }
        }
    }
    let refuse = |cause| json.error(ErrorKind::Malformed, cause);
    let zone = StreamingZone::new(
        &scene.ok_or_else(|| refuse("this StreamingZone names no scene"))?,
        bounds,
        load,
    );
    if load < 0.0 || unload.is_some_and(|unload| unload < load) {
        return Err(refuse("a StreamingZone needs 0 <= load_distance <= unload_distance"));
    }
    if far.is_some_and(|far| far < load) {
        return Err(refuse("a StreamingZone needs load_distance <= stand_in_distance"));
    }
    Ok(StreamingZone {
        unload_distance: unload.unwrap_or(zone.unload_distance),
        stand_in,
        stand_in_distance: far.unwrap_or(zone.stand_in_distance),
        ..zone
    })
}
