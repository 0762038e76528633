//! The streamer: making it, pumping it, and its settings.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::{Arc, Mutex, TryLockError};

use hitchless::scene::{SceneEvent, Scenes, ZoneId};
use hitchless::{
    Assets, Budget, EventKind, IndexFormat, MeshSettings, ModelSettings, Streamer, TextureSettings,
    Watch,
};

use crate::boundary::hl_status::HL_ERROR_WRONG_THREAD;
use crate::boundary::*;
use crate::content::files::PlainLoader;
use crate::content::mesh::ATTRIBUTES;
use crate::handles::hl_streamer;
use crate::host::{Host, hl_scene_host};
use crate::jobs::hl_job_system;
use crate::loaders::{EngineLoader, hl_loader};
use crate::owner::Owner;
use crate::profiler::{EngineProfiler, hl_profiler};
use crate::requests::Request;
use crate::roots;
use crate::source::{PendingRead, hl_source};
use crate::table::{self, EndedBy};
use crate::uploader::{EngineUploader, LastObjects, hl_uploader};

/// How a streamer is made. The structs that it points to are copied; their `user`s must outlive the streamer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_streamer_options {
    pub size: u32,
    /// Folders, zip archives or URLs, raw or cooked, of which a later one wins.
    pub roots: *const *const c_char,
    pub root_count: usize,
    /// The engine's own source, which wins over the roots.
    pub source: *const hl_source,
    pub loaders: *const *const hl_loader,
    pub loader_count: usize,
    /// Null keeps textures and meshes in memory.
    pub uploader: *const hl_uploader,
    /// Null builds no entities.
    pub host: *const hl_scene_host,
    /// The vertex attributes of every mesh, interleaved in order, as bits `1 << HL_ATTRIBUTE_...`. 0 for each file's own.
    pub attributes: u32,
    /// 2 or 4 gives every mesh indices of that width. 0 for the narrowest, and none if it has none.
    pub index_bytes: u32,
    /// Whether textures' bytes and meshes' attributes can still be read after their upload.
    pub keep_data: bool,
    /// Whether files in folders are loaded again as they are saved.
    pub hot_reload: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 6],
    /// Where what is downloaded of cooked builds is kept, so that the game also starts offline. Null keeps nothing.
    pub cache_folder: *const c_char,
    /// The most that it may hold. 0 for 4 GiB.
    pub cache_bytes: u64,
    /// Null has the library start workers of its own.
    pub job_system: *const hl_job_system,
    /// May be null.
    pub profiler: *const hl_profiler,
}

impl Sized32 for hl_streamer_options {}

/// What a streamer is doing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_stats {
    pub size: u32,
    /// By the wall clock.
    pub last_pump_ms: f64,
    pub worst_pump_ms: f64,
    pub overruns: u64,
    /// The step and the asset that the last pump overran with, or null.
    pub overrun: *const c_char,
    /// Assets on their way.
    pub pending: usize,
    pub workers: usize,
    pub gpu_bytes: u64,
    pub cached_bytes: u64,
    /// Of the last pump.
    pub event_count: u32,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 4],
}

impl Sized32 for hl_stats {}

/// What happened to an asset.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_event_kind {
    HL_EVENT_READY,
    HL_EVENT_CHANGED,
    HL_EVENT_FAILED,
    HL_EVENT_EVICTED,
    HL_EVENT_RELOADED,
    HL_EVENT_RELOAD_FAILED,
    /// It has other GPU objects now: another level of detail, or those of a new device. Get them again.
    /// The old ones are destroyed from this pump on.
    HL_EVENT_SWAPPED,
}

/// Something that happened to an asset.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_event {
    pub size: u32,
    /// An hl_event_kind.
    pub kind: u32,
    /// As in hl_asset_info; not a handle.
    pub asset_id: u64,
    pub path: *const c_char,
    /// Or null.
    pub error: *const c_char,
}

impl Sized32 for hl_event {}

/// What any thread may use of a streamer.
pub(crate) struct Shared {
    pub(crate) owner: Arc<Owner>,
    pub(crate) assets: Assets,
    pub(crate) models: ModelSettings,
    /// The lock is only ever tried, so no thread waits for it.
    engine: Mutex<Option<Engine>>,
}

/// What only the engine thread may touch.
pub(crate) struct Engine {
    pub(crate) scenes: Scenes,
    pub(crate) host: Host,
    pub(crate) zones: BTreeMap<u64, ZoneId>,
    watch: Option<Watch>,
    pub(crate) last_objects: LastObjects,
    #[cfg(feature = "lua")]
    pub(crate) held_by_scripts: std::rc::Rc<hitchless_lua::Holdings>,
    pub(crate) streamer: Streamer,
}

// SAFETY: `Scenes` is marked as bound to a thread only to keep workers from it, which `with_engine`
// does here. The host's callbacks and the Lua state follow the engine thread, as the header says.
unsafe impl Send for Engine {}

impl Engine {
    /// Returns once no thread can reach a callback of the engine any more.
    fn destroy(self, owner: &Owner) {
        #[cfg(feature = "lua")]
        self.held_by_scripts.release_all();
        let Self { scenes, watch, last_objects, streamer, .. } = self;
        // Nothing below waits before all that a callback could be waiting for has failed: calls and
        // reads here; posts, loads and tasks at the start of `drop_and_join`.
        owner.close();
        PendingRead::fail_all_of(owner);
        drop(watch);
        drop(scenes);
        streamer.drop_and_join();
        owner.wait_for_other_threads();

        // No thread can add a handle now, or holds an asset except through one.
        table::remove_all_except::<PendingRead>(owner);
        last_objects.destroy();
    }
}

impl hl_streamer {
    /// The streamer that another handle belongs to.
    pub(crate) fn of(handle: u64) -> Outcome<Self> {
        Ok(Self { id: table::owner(handle)?.id() })
    }

    pub(crate) fn shared(self) -> Outcome<Arc<Shared>> {
        table::get(self.id)
    }

    pub(crate) fn assets(self) -> Outcome<Assets> {
        Ok(self.shared()?.assets.clone())
    }

    fn with_slot<T>(self, act: impl FnOnce(&mut Option<Engine>) -> Outcome<T>) -> Outcome<T> {
        let shared = self.shared()?;
        let refuse = |why: &str| Err(Failure(HL_ERROR_WRONG_THREAD, why.into()));
        if !shared.assets.dispatcher().is_on_engine_thread() {
            return refuse("this call is for the engine thread");
        }
        match shared.engine.try_lock() {
            _ if is_in_callback() => refuse("this call is refused inside a callback"),
            Err(TryLockError::WouldBlock) => refuse("this call is refused inside a pump"),
            Err(TryLockError::Poisoned(slot)) => act(&mut slot.into_inner()),
            Ok(mut slot) => act(&mut slot),
        }
    }

    pub(crate) fn with_engine<T>(self, act: impl FnOnce(&mut Engine) -> Outcome<T>) -> Outcome<T> {
        self.with_slot(|slot| act(slot.as_mut().ok_or_else(|| table::stale(self.id))?))
    }
}

fn model_settings(options: &hl_streamer_options) -> Outcome<ModelSettings> {
    let mut meshes = MeshSettings::default().with_keep_data(options.keep_data);
    let wanted = (0..).zip(ATTRIBUTES).filter(|(bit, _)| options.attributes >> bit & 1 == 1);
    meshes.attributes =
        (options.attributes != 0).then(|| wanted.map(|(_, attribute)| attribute).collect());
    meshes.index_format = match options.index_bytes {
        0 => None,
        2 => Some(IndexFormat::U16),
        4 => Some(IndexFormat::U32),
        _ => return Err(bad_argument("index_bytes", "is not 0, 2 or 4")),
    };
    Ok(ModelSettings::default()
        .with_meshes(meshes)
        .with_textures(TextureSettings::default().with_keep_data(options.keep_data)))
}

fn create(options: &hl_streamer_options) -> Outcome<hl_streamer> {
    let owner = Owner::new(table::new_id());
    if options.hot_reload && !cfg!(feature = "watch") {
        return Err(not_built("`hot_reload`", "watch"));
    }
    let models = model_settings(options)?;
    let builder = hitchless::builder().source(roots::overlay(options, &owner)?).loader(PlainLoader);
    let mut builder = Request::new(std::ptr::null(), &models)?.make_default_of(builder);
    for loader in options.loaders.slice(options.loader_count, "loaders")? {
        builder = builder.loader(EngineLoader::new(&loader.options("loaders")?, &owner, &models)?);
    }
    let last_objects = LastObjects::new();
    if let Some(callbacks) = options.uploader.optional("uploader")? {
        builder = builder.uploader(EngineUploader::new(callbacks, &owner, &last_objects)?);
    }
    if let Some(job_system) = options.job_system.optional("job_system")? {
        builder = builder.job_system(job_system.submitter(&owner)?);
    }
    if let Some(profiler) = options.profiler.optional("profiler")? {
        builder = builder.tracer(EngineProfiler::new(profiler)?);
    }
    let host = Host::new(options.host.options("host")?, &owner);

    let streamer = builder.build();
    let assets = streamer.assets().clone();
    assets.dispatcher().bind_to_current_thread();
    let watch = options.hot_reload.then(|| assets.watch()).transpose()?;
    let mut scenes = Scenes::new(&assets);
    scenes.set_model_settings(models.clone());
    let engine = Engine {
        scenes,
        host,
        zones: BTreeMap::new(),
        watch,
        last_objects,
        #[cfg(feature = "lua")]
        held_by_scripts: Default::default(),
        streamer,
    };
    let shared = Shared { owner: owner.clone(), assets, models, engine: Mutex::new(Some(engine)) };
    table::insert_as(owner.id(), &owner, EndedBy::OwnCall, shared);
    Ok(hl_streamer { id: owner.id() })
}

/// Makes a streamer, whose engine thread is the caller. `options` may be null. It is yours until
/// hl_streamer_destroy. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_streamer_create(
    options: *const hl_streamer_options,
    out: *mut hl_streamer,
) -> hl_status {
    call(|| put(out, || create(&options.options("options")?)))
}

/// Ends all loads, tasks and scopes, releases all its handles, and destroys every value and GPU object.
/// The host is told nothing more. It blocks until the callbacks and calls that are under way on other
/// threads have returned, and no callback runs after it. For those, the streamer's handles are stale from
/// the start, and posts are destroyed without having run. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_streamer_destroy(streamer: hl_streamer) -> hl_status {
    call(|| {
        let owner = table::owner(streamer.id)?;
        let engine =
            streamer.with_slot(|slot| slot.take().ok_or_else(|| table::stale(streamer.id)))?;
        engine.destroy(&owner);
        Ok(())
    })
}

/// Does one frame's work, within the budget. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_pump(streamer: hl_streamer) -> hl_status {
    call(|| {
        let owner = table::owner(streamer.id)?;
        let (host, events) =
            streamer.with_engine(|Engine { scenes, host, streamer, .. }| {
                scenes.pump(streamer, host);
                Ok((host.callbacks, scenes.events().to_vec()))
            })?;
        for event in events {
            // The callback before may have destroyed the streamer.
            if owner.is_closed() {
                break;
            }
            match (event, host.on_scene_loaded, host.on_scene_failed) {
                (SceneEvent::Changed { group, .. }, Some(tell), _) => {
                    tell(host.user, group.to_bits())
                }
                (SceneEvent::Failed { group, error, .. }, _, Some(tell)) => {
                    tell(host.user, group.to_bits(), c_text(&error.to_string()).as_ptr())
                }
                (SceneEvent::Stalled { group, waiting_for: names, .. }, ..)
                    if let Some(tell) = host.on_scene_stalled =>
                {
                    tell(host.user, group.to_bits(), c_text(&names.join("\n")).as_ptr())
                }
                _ => {}
            }
        }
        Ok(())
    })
}

/// Fills in `out`. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_stats(streamer: hl_streamer, out: *mut hl_stats) -> hl_status {
    call(|| {
        fill(out, |out| {
            streamer.with_engine(|Engine { streamer, .. }| {
                let stats = streamer.stats();
                [out.last_pump_ms, out.worst_pump_ms] =
                    [stats.last_pump, stats.worst_pump].map(|time| time.as_secs_f64() * 1000.0);
                out.overrun = streamer.overrun().map_or(std::ptr::null(), |it| {
                    lend(&format!("{} {}", it.step.name(), it.asset))
                });
                (out.overruns, out.pending, out.workers) =
                    (stats.overruns, stats.pending, streamer.assets().workers());
                (out.gpu_bytes, out.cached_bytes, out.event_count) =
                    (stats.gpu_bytes, stats.cached_bytes, streamer.events().len() as u32);
                Ok(())
            })
        })
    })
}

/// Fills in `out` with one of the events of the last pump. Engine thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_get_event(
    streamer: hl_streamer,
    index: u32,
    out: *mut hl_event,
) -> hl_status {
    call(|| {
        use EventKind::{Changed, Evicted, Failed, Ready, ReloadFailed, Reloaded, Swapped};
        fill(out, |out| {
            streamer.with_engine(|engine| {
                let event = item(engine.streamer.events(), index, "index")?;
                out.kind = code(
                    &[Ready, Changed, Failed, Evicted, Reloaded, ReloadFailed, Swapped],
                    &event.kind,
                );
                (out.asset_id, out.path) = (event.id.to_bits(), lend(&event.path));
                out.error =
                    event.error.as_ref().map_or(std::ptr::null(), |error| lend(&error.to_string()));
                Ok(())
            })
        })
    })
}

/// Sets the milliseconds that a pump may take. Default: 4. INFINITY is unlimited. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_budget(streamer: hl_streamer, milliseconds: f64) -> hl_status {
    call(|| {
        let valid = Some(milliseconds)
            .filter(|ms| *ms > 0.0)
            .ok_or_else(|| bad_argument("milliseconds", "is not above 0"))?;
        streamer.assets().map(|assets| assets.set_budget(Budget::from_millis(valid)))
    })
}

/// Sets the number of workers. Default: one for each core, the last of which works only while the engine
/// thread leaves its core idle. With 0 the pump decodes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_workers(streamer: hl_streamer, count: u16) -> hl_status {
    call(|| {
        streamer.assets()?.set_workers(count.into());
        Ok(())
    })
}

/// With this off, a load on the engine thread blocks until it has ended. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_async_loading(streamer: hl_streamer, on: bool) -> hl_status {
    call(|| {
        streamer.assets()?.set_async_loading(on);
        Ok(())
    })
}

/// Sets the bytes that unused assets may keep. Default: 512 MiB. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_set_cache_limit(streamer: hl_streamer, bytes: u64) -> hl_status {
    call(|| {
        streamer.assets()?.set_cache_limit(bytes);
        Ok(())
    })
}

/// Has the next pumps evict every unused asset. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_clear_cache(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.assets()?.clear_cache();
        Ok(())
    })
}

/// Loads again what was made from a file, and swaps it in behind the same handles. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_reload(streamer: hl_streamer, path: *const c_char) -> hl_status {
    call(|| {
        streamer.assets()?.reload(path.text("path")?);
        Ok(())
    })
}

/// With `hot_reload`, fails once for each thing that has gone wrong in watching the folders, such as a root
/// that is gone. Call it until it succeeds. Watching goes on where it can. Engine thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_check_watch(streamer: hl_streamer) -> hl_status {
    call(|| {
        streamer.with_engine(|Engine { watch, .. }| {
            watch.as_ref().and_then(Watch::take_error).map_or(Ok(()), |error| Err(error.into()))
        })
    })
}
