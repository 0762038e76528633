//! Scenes that the engine builds in code.

use std::ffi::c_char;

use hitchless::Value;
use hitchless::scene::{Entity, Fog, SceneData, SceneLoaderSettings, SceneRef};

use crate::boundary::*;
use crate::content::hl_transform;
use crate::handles::{hl_built_scene, hl_streamer};
use crate::requests::hl_terrain_options;
use crate::scenes::placement;
use crate::streamer::Engine;
use crate::table;
use crate::zones::hl_zone_options;

/// A SceneLoader component.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_loader_options {
    pub size: u32,
    /// Whether the scene is added, rather than changed to.
    pub additive: bool,
    /// Whether an added scene sets sky, fog and ambient light.
    pub apply_environment: bool,
    /// Whether it loads only after hl_scene_loader_begin, rather than when its entity is revealed.
    pub hold_loading: bool,
    /// Whether it waits at HL_STAGE_READY.
    pub hold_activation: bool,
    /// A path, or a registered name.
    pub scene: *const c_char,
}

impl Sized32 for hl_scene_loader_options {}

/// An entity, with the keys of a scene file. Every pointer may be null, and paths start at the root.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_entity_data {
    pub size: u32,
    /// How many ancestors it has. Each entity comes right before its descendants.
    pub depth: u32,
    pub name: *const c_char,
    /// Relative to its parent.
    pub transform: hl_transform,
    pub model: *const c_char,
    pub material: *const c_char,
    pub prefab: *const c_char,
    /// A heightmap.
    pub terrain: *const c_char,
    pub terrain_options: *const hl_terrain_options,
    /// A JSON object, for the host. What an "$asset" in it names is loaded.
    pub components: *const c_char,
    pub scene_loader: *const hl_scene_loader_options,
    /// It lies where the entity does, whatever its own `transform`.
    pub zone: *const hl_zone_options,
}

impl Sized32 for hl_entity_data {}

/// A scene.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_data {
    pub size: u32,
    /// Each has its `size` set.
    pub entities: *const hl_entity_data,
    pub entity_count: usize,
    /// The paths of assets that are loaded with it, for later use.
    pub preloads: *const *const c_char,
    pub preload_count: usize,
    /// The path of a picture, or null.
    pub sky: *const c_char,
    pub has_ambient: bool,
    pub ambient: [f32; 3],
    pub fog_color: [f32; 3],
    /// 0 for no fog.
    pub fog_density: f32,
}

impl Sized32 for hl_scene_data {}

fn with_components(mut entity: Entity, text: &str) -> Outcome<Entity> {
    let members: serde_json::Map<String, serde_json::Value> = serde_json::from_str(text)
        .map_err(|error| bad_argument("components", &format!("is no JSON object: {error}")))?;
    for (name, value) in &members {
        if name == "SceneLoader" || name == "StreamingZone" {
            return Err(bad_argument(
                "components",
                &format!("has a {name}, for which there is a field"),
            ));
        }
        entity = entity.component(name, Value::from_json(value));
    }
    Ok(entity)
}

fn childless(data: &hl_entity_data) -> Outcome<Entity> {
    let name = data.name.optional_text("name")?.unwrap_or_default();
    let mut entity = Entity::new(name).transform(placement(data.transform));
    if let Some(path) = data.model.optional_text("model")? {
        entity = entity.model(path);
    }
    if let Some(path) = data.material.optional_text("material")? {
        entity = entity.material(path);
    }
    if let Some(path) = data.prefab.optional_text("prefab")? {
        entity = entity.prefab(path);
    }
    if let Some(path) = data.terrain.optional_text("terrain")? {
        entity = entity.terrain(path, data.terrain_options.options("terrain_options")?.into());
    }
    if let Some(zone) = data.zone.optional("zone")? {
        entity = entity.streaming_zone(zone.read()?);
    }
    if let Some(it) = data.scene_loader.optional("scene_loader")? {
        let mut loader = SceneLoaderSettings::new(it.scene.text("scene")?);
        (loader.additive, loader.apply_environment) = (it.additive, it.apply_environment);
        (loader.load_on_start, loader.activate_when_ready) =
            (!it.hold_loading, !it.hold_activation);
        entity = entity.scene_loader(loader);
    }
    match data.components.optional_text("components")? {
        Some(text) => with_components(entity, text),
        None => Ok(entity),
    }
}

/// Each with its depth, which has been checked.
fn entities(data: &hl_scene_data) -> Outcome<Vec<(usize, Entity)>> {
    let mut all = Vec::<(usize, Entity)>::new();
    for index in 0..data.entity_count {
        // The caller's version of the struct may be shorter than ours.
        let own = data
            .entities
            .wrapping_byte_add(index * data.entities.size("entities")?)
            .options("entities")?;
        let in_entity = |Failure(status, text)| Failure(status, format!("entity {index}: {text}"));
        if own.depth as usize > all.last().map_or(0, |(depth, _)| depth + 1) {
            return Err(in_entity(bad_argument("depth", "leaves it without a parent")));
        }
        all.push((own.depth as usize, childless(&own).map_err(in_entity)?));
    }
    Ok(all)
}

fn build(data: &hl_scene_data) -> Outcome<SceneData> {
    let mut scene = SceneData::new();
    for path in data.preloads.slice(data.preload_count, "preloads")? {
        scene = scene.with_preload(path.text("preloads")?);
    }
    if let Some(path) = data.sky.optional_text("sky")? {
        scene = scene.with_sky(path);
    }
    if data.has_ambient {
        scene = scene.with_ambient(data.ambient);
    }
    if data.fog_density > 0.0 {
        scene = scene.with_fog(Fog::new(data.fog_color, data.fog_density));
    }
    // The last entity and its ancestors. One more at the top level closes them at the end.
    let mut open = Vec::<Entity>::new();
    for (depth, next) in entities(data)?.into_iter().chain([(0, Entity::default())]) {
        while open.len() > depth
            && let Some(closed) = open.pop()
        {
            match open.pop() {
                Some(parent) => open.push(parent.child(closed)),
                None => scene = scene.with(closed),
            }
        }
        open.push(next);
    }
    Ok(scene)
}

/// Makes a scene of `data`, which is copied. That takes time for each entity, so make a large one in a task.
/// `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_build_scene(
    streamer: hl_streamer,
    data: *const hl_scene_data,
    out: *mut hl_built_scene,
) -> hl_status {
    call(|| {
        put(out, || {
            let scene = SceneRef::from(build(&data.options("data")?)?);
            Ok(hl_built_scene { id: table::insert(&table::owner(streamer.id)?, scene) })
        })
    })
}

/// Gives such a scene a name that it can be loaded by. Its handle can then be released. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_register_built_scene(
    streamer: hl_streamer,
    name: *const c_char,
    scene: hl_built_scene,
) -> hl_status {
    call(|| {
        let scene = SceneRef::clone(&*table::get(scene.id)?);
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.register(0, name.text("name")?, scene);
            Ok(())
        })
    })
}
