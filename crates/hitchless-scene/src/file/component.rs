//! Reads the two components that the library interprets.

use hitchless_core::{ErrorKind, Result};

use super::json::Reader;
use super::review::{MentionKind, Review};
use crate::data::{SceneLoaderSettings, StreamingZone};

pub(crate) const OWN_COMPONENTS: [&str; 2] = ["SceneLoader", "StreamingZone"];

pub(super) fn scene_loader(
    json: &mut Reader<'_>,
    review: &mut Review<'_>,
) -> Result<SceneLoaderSettings> {
    let (mut settings, mut named_at) = (SceneLoaderSettings::new(""), None);
    json.open(b'{')?;
    while let Some(key) = json.key(&[
        "scene",
        "additive",
        "apply_environment",
        "load_on_start",
        "activate_when_ready",
    ])? {
        match key {
            "scene" => (settings.scene, named_at) = (json.path()?, Some(json.position())),
            "additive" => settings.additive = json.boolean()?,
            "apply_environment" => settings.apply_environment = json.boolean()?,
            "load_on_start" => settings.load_on_start = json.boolean()?,
            _ => settings.activate_when_ready = json.boolean()?,
        }
    }
    if settings.load_on_start && settings.scene.is_empty() {
        return Err(json.error(ErrorKind::Malformed, "this SceneLoader names no scene"));
    }
    review.loader(&settings, named_at);
    Ok(settings)
}

pub(super) fn streaming_zone(
    json: &mut Reader<'_>,
    review: &mut Review<'_>,
) -> Result<StreamingZone> {
    let (mut scene, mut bounds, mut load, mut unload) = (None, [[0.0; 3]; 2], 100.0, None);
    let (mut stand_in, mut far) = (None, None);
    let mut added_scene = |json: &mut Reader<'_>| -> Result<String> {
        let scene = json.path()?;
        review.mention(MentionKind::AddedScene, &scene, Some(json.position()));
        Ok(scene)
    };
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
            "scene" => scene = Some(added_scene(json)?),
            "load_distance" => load = json.number()?,
            "unload_distance" => unload = Some(json.number()?),
            "stand_in" => stand_in = Some(added_scene(json)?),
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
