//! Loads, and the handles of their assets.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use hitchless::model::Material;
use hitchless::scene::{Scene, SceneSettings};
use hitchless::{
    AnyHandle, Asset, ColorSpace, Mesh, Model, ModelSettings, Priority, Sound, State, Terrain,
    TerrainSettings, Texture,
};

use crate::boundary::*;
use crate::handles::{hl_asset, hl_streamer};
use crate::loaders::Custom;
use crate::owner::Owner;
use crate::streamer::Shared;
use crate::table;

/// How far an asset has come.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_state {
    HL_STATE_QUEUED,
    HL_STATE_READING,
    HL_STATE_DECODING,
    HL_STATE_UPLOADING,
    HL_STATE_WAITING,
    HL_STATE_READY,
    HL_STATE_FAILED,
}

/// What an asset is.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_type {
    HL_TYPE_OTHER,
    HL_TYPE_TEXTURE,
    HL_TYPE_MODEL,
    HL_TYPE_MATERIAL,
    HL_TYPE_TERRAIN,
    HL_TYPE_MESH,
    HL_TYPE_SOUND,
    /// Made by one of the engine's loaders.
    HL_TYPE_CUSTOM,
}

/// How one asset is loaded. The file's extension gives its type.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_asset_options {
    pub size: u32,
    /// Higher is sooner, and dependencies inherit it. Preloaded scenes have -1000, loading screens 2000.
    pub priority: i16,
    /// Whether it fails if something that it names does.
    pub strict: bool,
    /// For a picture by itself: whether it is data, rather than sRGB colour.
    pub linear: bool,
    pub no_mips: bool,
    /// A picture with a longer side is halved until it fits.
    pub max_size: u32,
    /// Whether a PNG or TIFF of 16 bits keeps them, as HL_FORMAT_RGBA16 or HL_FORMAT_RGBA16_FLOAT.
    pub keep_16_bits: bool,
    /// Whether its textures and meshes are always whole, also in a game that streams.
    pub no_streaming: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 2],
}

impl Sized32 for hl_asset_options {}

/// An asset, as it is now.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_asset_info {
    pub size: u32,
    /// An hl_state.
    pub state: u32,
    /// An hl_type.
    pub asset_type: u32,
    /// From 0 to 1, with its dependencies. It never falls, and is 1 only at the end.
    pub progress: f64,
    /// The same for every handle of the asset.
    pub asset_id: u64,
    pub path: *const c_char,
    /// Why it has failed, or HL_OK.
    pub status: hl_status,
    /// That in words, or null.
    pub error: *const c_char,
    /// What it does without, one a line.
    pub problems: *const c_char,
    /// One a line.
    pub warnings: *const c_char,
}

impl Sized32 for hl_asset_info {}

pub(crate) fn lines(items: &[impl ToString]) -> *const c_char {
    lend(&items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

impl hl_asset {
    pub(crate) fn new(owner: &Arc<Owner>, handle: impl Into<AnyHandle>) -> Self {
        Self { id: table::insert(owner, handle.into()) }
    }

    pub(crate) fn handle(self) -> Outcome<AnyHandle> {
        Ok((*table::get::<AnyHandle>(self.id)?).clone())
    }
}

/// Starts a load of a type that is known.
pub(crate) trait Starter {
    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> Outcome<AnyHandle>;
}

impl Starter for (&Shared, &hl_asset_options) {
    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> Outcome<AnyHandle> {
        let request =
            self.0.assets.request::<T>(path).settings(settings).priority(Priority(self.1.priority));
        Ok(if self.1.strict { request.strict() } else { request }.load().into())
    }
}

/// With the streamer's settings, which scenes use too. `None` if no loader knows the extension.
pub(crate) fn start(
    shared: &Shared,
    path: &str,
    options: &hl_asset_options,
    with: &impl Starter,
) -> Option<Outcome<AnyHandle>> {
    let mut textures =
        shared.models.textures.with_mips(!options.no_mips).with_keep_16_bits(options.keep_16_bits);
    textures.max_size = Some(options.max_size).filter(|&side| side > 0);
    textures.streaming = !options.no_streaming;
    let meshes = || shared.models.meshes.clone().with_streaming(!options.no_streaming);
    let models =
        || -> ModelSettings { shared.models.clone().with_textures(textures).with_meshes(meshes()) };
    let space = if options.linear { ColorSpace::Linear } else { ColorSpace::Srgb };
    let assets = &shared.assets;
    Some(match path {
        it if assets.loads_as::<Texture>(it) => {
            with.start::<Texture>(path, textures.with_color_space(space))
        }
        it if assets.loads_as::<Model>(it) => with.start::<Model>(path, models()),
        it if assets.loads_as::<Material>(it) => with.start::<Material>(path, models()),
        it if assets.loads_as::<Terrain>(it) => {
            with.start::<Terrain>(path, TerrainSettings::default().with_meshes(models().meshes))
        }
        it if assets.loads_as::<Scene>(it) => {
            with.start::<Scene>(path, SceneSettings::default().with_models(models()))
        }
        it if assets.loads_as::<hitchless::Shader>(it) => with.start::<hitchless::Shader>(path, ()),
        it if assets.loads_as::<Sound>(it) => with.start::<Sound>(path, ()),
        it if assets.loads_as::<Custom>(it) => with.start::<Custom>(path, ()),
        _ => return None,
    })
}

pub(crate) fn load(shared: &Shared, path: &str, options: &hl_asset_options) -> Outcome<AnyHandle> {
    start(shared, path, options, &(shared, options))
        .unwrap_or_else(|| Ok(shared.assets.load_any(path)))
}

/// Starts a load, or finds the asset. `options` may be null. A file that cannot be loaded fails the
/// asset, not this call. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_load(
    streamer: hl_streamer,
    path: *const c_char,
    options: *const hl_asset_options,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            let shared = streamer.shared()?;
            let handle = load(&shared, path.text("path")?, &options.options("options")?)?;
            Ok(hl_asset::new(&shared.owner, handle))
        })
    })
}

/// Makes another handle of the same asset, which is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_clone(asset: hl_asset, out: *mut hl_asset) -> hl_status {
    call(|| put(out, || Ok(hl_asset::new(&table::owner(asset.id)?, asset.handle()?))))
}

/// Fills in `out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_info(asset: hl_asset, out: *mut hl_asset_info) -> hl_status {
    call(|| {
        use State::{Decoding, Failed, Queued, Reading, Ready, Uploading, Waiting};
        fill(out, |out| {
            let it = asset.handle()?;
            out.state =
                code(&[Queued, Reading, Decoding, Uploading, Waiting, Ready, Failed], &it.state());
            let types = [
                it.typed::<Texture>().is_some(),
                it.typed::<Model>().is_some(),
                it.typed::<Material>().is_some(),
                it.typed::<Terrain>().is_some(),
                it.typed::<Mesh>().is_some(),
                it.typed::<Sound>().is_some(),
                it.typed::<Custom>().is_some(),
            ];
            out.asset_type = code(&types, &true).wrapping_add(1);
            (out.progress, out.asset_id, out.path) =
                (it.progress(), it.id().to_bits(), lend(it.path()));
            if let Some(Failure(status, text)) = it.error().map(Failure::from) {
                (out.status, out.error) = (status, lend(&text));
            }
            (out.problems, out.warnings) = if it.is_done() {
                (lines(&it.problems()), lines(&it.warnings()))
            } else {
                (c"".as_ptr(), c"".as_ptr())
            };
            Ok(())
        })
    })
}

/// Blocks until the load has ended, and returns how. On the engine thread it does the pump's work
/// meanwhile. Any thread but a worker; not in a callback.
#[unsafe(no_mangle)]
pub extern "C" fn hl_asset_wait(asset: hl_asset) -> hl_status {
    call(|| Ok(asset.handle()?.wait()?))
}

/// Raises the priority of a load and its dependencies. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_asset_raise_priority(asset: hl_asset, priority: i16) -> hl_status {
    call(|| asset.handle().map(|handle| handle.raise_priority(Priority(priority))))
}

/// Raises or lowers the priority of this handle and its clones. An asset and its dependencies load at the
/// highest priority that anyone asks for. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn hl_asset_set_priority(asset: hl_asset, priority: i16) -> hl_status {
    call(|| {
        asset.handle()?.set_priority(Priority(priority));
        Ok(())
    })
}

/// Gives one of the assets that this one names, in order. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_dependency(
    asset: hl_asset,
    index: u32,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            Ok(hl_asset::new(
                &table::owner(asset.id)?,
                item(&asset.handle()?.dependencies(), index, "index")?.clone(),
            ))
        })
    })
}

/// Has a pump call `done` with an hl_status, once, when the load has ended or been cancelled. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_on_done(
    asset: hl_asset,
    done: Option<extern "C" fn(user: *mut c_void, status: hl_status)>,
    user: *mut c_void,
    destroy: Option<extern "C" fn(user: *mut c_void)>,
) -> hl_status {
    call(|| {
        let user = User::new(user, destroy);
        let done = done.ok_or_else(|| bad_argument("done", "is null"))?;
        asset.handle()?.on_done(move |outcome| {
            done(
                user.get(),
                outcome.map_or_else(|error| Failure::from(error).0, |()| hl_status::HL_OK),
            )
        });
        Ok(())
    })
}
