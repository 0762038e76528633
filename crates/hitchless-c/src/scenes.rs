//! Scene loads, the loading screen and preloading.

use std::ffi::c_char;
use std::time::Duration;

use hitchless::scene::{EntityId, Group, LoadOptions, SceneLoad, Scenes, Stage, Transform};
use hitchless::{Budget, Priority};

use crate::assets::lines;
use crate::boundary::*;
use crate::content::hl_transform;
use crate::handles::{hl_scene_load, hl_streamer};
use crate::requests::{Request, hl_asset_options};
use crate::streamer::Engine;
use crate::table;

/// What a scene load does.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum hl_scene_mode {
    /// Changes scene, behind the loading screen if one is set. Of two changes the later wins.
    HL_SCENE_COVERED,
    /// Changes scene without the loading screen.
    HL_SCENE_ASYNC,
    /// Adds a group.
    HL_SCENE_ADDITIVE,
    /// Changes scene before the call returns. It takes no other option.
    HL_SCENE_BLOCKING,
}

/// How far a scene load has come.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_stage {
    HL_STAGE_READING,
    HL_STAGE_LOADING,
    /// Built, and held until it is activated.
    HL_STAGE_READY,
    HL_STAGE_DONE,
    HL_STAGE_FAILED,
    HL_STAGE_CANCELLED,
}

/// How a scene is loaded.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_load_options {
    pub size: u32,
    /// An hl_scene_mode.
    pub mode: u32,
    pub priority: i16,
    /// Whether it waits at HL_STAGE_READY.
    pub hold_activation: bool,
    /// Whether a missing asset fails it.
    pub strict: bool,
    /// Whether the old scene goes before any asset loads.
    pub unload_first: bool,
    /// Whether entities are revealed before their assets have arrived.
    pub show_at_once: bool,
    /// Whether an added scene sets sky, fog and ambient light.
    pub apply_environment: bool,
    /// Whether an added scene outlives scene changes.
    pub persistent: bool,
    pub transform: hl_transform,
}

impl Sized32 for hl_scene_load_options {}

/// A scene load, as it is now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_load_info {
    pub size: u32,
    /// An hl_stage.
    pub stage: u32,
    /// Exactly 0.9 at HL_STAGE_READY, and 1 at HL_STAGE_DONE.
    pub progress: f64,
    pub group: u64,
    pub asset_count: usize,
    pub assets_loaded: usize,
    /// Why it has failed or been cancelled, or HL_OK.
    pub status: hl_status,
    /// That in words, or null.
    pub error: *const c_char,
    /// Once it has ended: what it does without, one a line.
    pub problems: *const c_char,
    /// Once it has ended: what its authors should know, one a line.
    pub warnings: *const c_char,
}

impl Sized32 for hl_scene_load_info {}

/// The scenes, as they are now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_scene_state {
    pub size: u32,
    /// The scene of the last change, or null.
    pub current: *const c_char,
    pub current_group: u64,
    /// Whether a change is under way, or the loading screen is up.
    pub is_loading: bool,
    pub loading_progress: f64,
    /// Whether nothing is loading or being taken down.
    pub is_idle: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 7],
}

impl Sized32 for hl_scene_state {}

/// A scale or a rotation that is all zero was left out.
pub(crate) fn placement(hl_transform { position, rotation, scale }: hl_transform) -> Transform {
    Transform {
        position,
        rotation: if rotation == [0.0; 4] { [0.0, 0.0, 0.0, 1.0] } else { rotation },
        scale: if scale == [0.0; 3] { [1.0; 3] } else { scale },
    }
}

fn start(
    Engine { scenes, host, .. }: &mut Engine,
    scene: &str,
    it: &hl_scene_load_options,
) -> Outcome<SceneLoad> {
    let mut options = LoadOptions::default().with_transform(placement(it.transform));
    (options.allow_activation, options.strict, options.priority) =
        (!it.hold_activation, it.strict, Priority(it.priority));
    (options.unload_first, options.show_at_once) = (it.unload_first, it.show_at_once);
    (options.apply_environment, options.persistent) = (it.apply_environment, it.persistent);
    use hl_scene_mode::*;
    let modes = [HL_SCENE_COVERED, HL_SCENE_ASYNC, HL_SCENE_ADDITIVE, HL_SCENE_BLOCKING];
    Ok(match item(&modes, it.mode, "mode")? {
        HL_SCENE_COVERED => scenes.load_scene_with(host, scene, options),
        HL_SCENE_ASYNC => scenes.load_async_with(scene, options),
        HL_SCENE_ADDITIVE => scenes.load_additive_async_with(scene, options),
        HL_SCENE_BLOCKING => scenes.load(host, scene),
    })
}

/// Gives the scene at `path` a name that it can be loaded by. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_register_scene(
    streamer: hl_streamer,
    name: *const c_char,
    path: *const c_char,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            // C loads by name alone.
            scenes.register(0, name.text("name")?, path.text("path")?);
            Ok(())
        })
    })
}

/// Starts loading a scene file, a prefab or a glTF, by its name or path. `options` may be null. A scene
/// that cannot be loaded fails the load, not this call. `out` is yours, or may be null. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load_scene(
    streamer: hl_streamer,
    scene: *const c_char,
    options: *const hl_scene_load_options,
    out: *mut hl_scene_load,
) -> hl_status {
    call(|| {
        let load = streamer.with_engine(|engine| {
            start(engine, scene.text("scene")?, &options.options("options")?)
        })?;
        if out.is_null() {
            Ok(())
        } else {
            put(out, || Ok(hl_scene_load { id: table::insert(&table::owner(streamer.id)?, load) }))
        }
    })
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scene_load_get_info(
    load: hl_scene_load,
    out: *mut hl_scene_load_info,
) -> hl_status {
    call(|| {
        use Stage::{Cancelled, Done, Failed, Loading, Reading, Ready};
        fill(out, |out| {
            let load = table::get::<SceneLoad>(load.id)?;
            out.stage = code(&[Reading, Loading, Ready, Done, Failed, Cancelled], &load.stage());
            (out.progress, out.group) = (load.progress(), load.group().to_bits());
            (out.asset_count, out.assets_loaded) = (load.asset_count(), load.assets_loaded());
            if let Some(Failure(status, text)) = load.error().map(Failure::from) {
                (out.status, out.error) = (status, lend(&text));
            }
            (out.problems, out.warnings) = if load.is_done() {
                (lines(&load.problems()), lines(&load.warnings()))
            } else {
                (c"".as_ptr(), c"".as_ptr())
            };
            Ok(())
        })
    })
}

/// Lets a held scene be revealed. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_scene_load_activate(load: hl_scene_load) -> hl_status {
    call(|| table::get::<SceneLoad>(load.id).map(|load| load.activate()))
}

/// Cancels a load that has not ended. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_scene_load_cancel(load: hl_scene_load) -> hl_status {
    call(|| table::get::<SceneLoad>(load.id).map(|load| load.cancel()))
}

/// Raises or lowers the priority of the load of a group, unless that has ended. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_scene_priority(
    streamer: hl_streamer,
    group: u64,
    priority: i16,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_priority(Group::from_bits(group), Priority(priority));
            Ok(())
        })
    })
}

/// Sets how the scenes that are loaded from now on have their textures and meshes: `no_mips`, `max_size`,
/// `keep_16_bits` and `no_streaming`. Null for the defaults. What an engine's loader names, and a picture that is only
/// preloaded or a `$asset`, keep their own. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_set_scene_asset_options(
    streamer: hl_streamer,
    options: *const hl_asset_options,
) -> hl_status {
    call(|| {
        let models = Request::new(options, &streamer.shared()?.models)?.models;
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_model_settings(models);
            Ok(())
        })
    })
}

/// Sets whether an added group outlives scene changes. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_persistent(
    streamer: hl_streamer,
    group: u64,
    persistent: bool,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_persistent(Group::from_bits(group), persistent);
            Ok(())
        })
    })
}

/// Takes a group out, or cancels its load. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_unload(streamer: hl_streamer, group: u64) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.unload(Group::from_bits(group)).then_some(()).ok_or_else(|| table::stale(group))
        })
    })
}

/// Fills in `out`. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_scene_state(
    streamer: hl_streamer,
    out: *mut hl_scene_state,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            streamer.with_engine(|Engine { scenes, .. }| {
                if let Some((group, name)) = scenes.current_scene() {
                    (out.current, out.current_group) = (lend(name), group.to_bits());
                }
                (out.is_loading, out.loading_progress, out.is_idle) =
                    (scenes.is_loading(), scenes.loading_progress(), scenes.is_idle());
                Ok(())
            })
        })
    })
}

/// Sets the loading screen, or none for null; the seconds for which it is up before the swap, at least;
/// and a budget for while it is up, or 0. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_set_loading_scene(
    streamer: hl_streamer,
    scene: *const c_char,
    delay: f64,
    budget_ms: f64,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.set_loading_delay(
                Duration::try_from_secs_f64(delay)
                    .map_err(|_| bad_argument("delay", "is not seconds from 0"))?,
            );
            scenes.set_covered_budget((budget_ms > 0.0).then(|| Budget::from_millis(budget_ms)));
            if scene.is_null() {
                scenes.clear_loading_scene()
            } else {
                scenes.set_loading_scene(scene.text("scene")?)
            };
            Ok(())
        })
    })
}

fn on_scenes(streamer: hl_streamer, act: fn(&mut Scenes)) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            act(scenes);
            Ok(())
        })
    })
}

/// Keeps the loading screen up after the swap, until hl_release_loading. A scene change that fails or is
/// cancelled releases it. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_hold_loading(streamer: hl_streamer) -> hl_status {
    on_scenes(streamer, Scenes::hold_loading)
}

/// Lets the loading screen go once its scene change has ended. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_release_loading(streamer: hl_streamer) -> hl_status {
    on_scenes(streamer, Scenes::release_loading)
}

/// Tells whether the loading screen is drawn over a group, which then gets no input but releases. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_is_covered(
    streamer: hl_streamer,
    group: u64,
    out: *mut bool,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            put(out, || Ok(scenes.is_covered(Group::from_bits(group))))
        })
    })
}

/// Brings in a scene's assets at low priority, and keeps them until it is entered. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_preload_scene(
    streamer: hl_streamer,
    scene: *const c_char,
) -> hl_status {
    call(|| {
        streamer
            .with_engine(|Engine { scenes, .. }| Ok(scenes.preload_scene(scene.text("scene")?)?))
    })
}

/// Gives exactly 1 when the scene is in, and 0 if it was not asked for. If the preload has failed, so does
/// this call, with that error. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_preload_progress(
    streamer: hl_streamer,
    scene: *const c_char,
    out: *mut f64,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            put(out, || {
                let scene = scene.text("scene")?;
                let progress = scenes.preload_progress(scene);
                scenes.preload_error(scene).map_or(Ok(progress), |error| Err(error.into()))
            })
        })
    })
}

/// Stops a preload. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_cancel_preload(
    streamer: hl_streamer,
    scene: *const c_char,
) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { scenes, .. }| {
            scenes.cancel_preload(scene.text("scene")?);
            Ok(())
        })
    })
}

/// Begins the load of an entity's SceneLoader if need be, perhaps activates it, and gives it. `out` is
/// yours. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_scene_loader_begin(
    streamer: hl_streamer,
    group: u64,
    index: u32,
    activate: bool,
    out: *mut hl_scene_load,
) -> hl_status {
    call(|| {
        put(out, || {
            streamer.with_engine(|engine| {
                let none = || bad_argument("index", "is of no revealed entity with a SceneLoader");
                let mut loader = engine
                    .scenes
                    .scene_loader(EntityId { group: Group::from_bits(group), index })
                    .ok_or_else(none)?;
                if activate {
                    loader.activate()
                } else {
                    loader.begin()
                }
                Ok(hl_scene_load {
                    id: table::insert(
                        &table::owner(streamer.id)?,
                        loader.load().ok_or_else(none)?.clone(),
                    ),
                })
            })
        })
    })
}
