//! What a load asks for: the type of the asset, and its settings.

use hitchless::model::Material;
use hitchless::scene::{Scene, SceneSettings};
use hitchless::{
    AnyHandle, Asset, Assets, Builder, ColorSpace, Mesh, Model, ModelSettings, Music, Priority,
    Sound, Terrain, TerrainSettings, Texture, TextureSettings,
};

use crate::boundary::*;
use crate::content::files::{Plain, Shader};
use crate::loaders::Custom;
use hl_type::*;

/// What an asset is.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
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
    /// A sound that is decoded as it plays. Only `asset_type` in hl_asset_options gives it.
    HL_TYPE_MUSIC,
    /// A valid WGSL module.
    HL_TYPE_SHADER,
    /// Any file as it is. Only `asset_type` in hl_asset_options gives it.
    HL_TYPE_BYTES,
    /// A scene or a prefab with all that it names, of which nothing is built.
    HL_TYPE_SCENE,
}

/// How one asset is loaded.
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
    /// For a picture by itself: whether its alpha is data or unused, so that mips do not weigh colour by it.
    pub alpha_is_data: bool,
    /// An hl_type. With HL_TYPE_OTHER, the file's extension decides.
    pub asset_type: u32,
    /// For a terrain; may be null.
    pub terrain: *const hl_terrain_options,
}

impl Sized32 for hl_asset_options {}

/// How a heightmap becomes a terrain.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_terrain_options {
    pub size: u32,
    /// Along X, the height of white, and along Z. All 0 for a metre between samples, and 100 m high.
    pub extent: [f32; 3],
    /// The cells along a chunk's side, from 8 to 254. 0 for 64.
    pub chunk_cells: u32,
    /// The samples in a row of a raw file. 0 if it is square.
    pub columns: u32,
    /// Whether its outermost samples are those of the tiles around it, for edges without seams.
    pub has_apron: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 3],
}

impl Sized32 for hl_terrain_options {}

impl From<hl_terrain_options> for TerrainSettings {
    fn from(it: hl_terrain_options) -> Self {
        let mut settings = Self::default().with_apron(it.has_apron);
        if it.extent != [0.0; 3] {
            settings = settings.with_size(it.extent);
        }
        if it.chunk_cells > 0 {
            settings = settings.with_chunk_cells(it.chunk_cells);
        }
        if it.columns > 0 { settings.with_columns(it.columns) } else { settings }
    }
}

const TYPES: [hl_type; 12] = [
    HL_TYPE_OTHER,
    HL_TYPE_TEXTURE,
    HL_TYPE_MODEL,
    HL_TYPE_MATERIAL,
    HL_TYPE_TERRAIN,
    HL_TYPE_MESH,
    HL_TYPE_SOUND,
    HL_TYPE_CUSTOM,
    HL_TYPE_MUSIC,
    HL_TYPE_SHADER,
    HL_TYPE_BYTES,
    HL_TYPE_SCENE,
];

/// A question that is asked of one asset type after another.
pub(crate) trait TypeTest {
    fn holds_for<T: Asset>(&self) -> bool;

    fn first_type(&self) -> hl_type {
        match () {
            () if self.holds_for::<Texture>() => HL_TYPE_TEXTURE,
            () if self.holds_for::<Model>() => HL_TYPE_MODEL,
            () if self.holds_for::<Material>() => HL_TYPE_MATERIAL,
            () if self.holds_for::<Terrain>() => HL_TYPE_TERRAIN,
            () if self.holds_for::<Mesh>() => HL_TYPE_MESH,
            () if self.holds_for::<Sound>() => HL_TYPE_SOUND,
            () if self.holds_for::<Custom>() => HL_TYPE_CUSTOM,
            () if self.holds_for::<Music>() => HL_TYPE_MUSIC,
            () if self.holds_for::<Shader>() => HL_TYPE_SHADER,
            () if self.holds_for::<Plain>() => HL_TYPE_BYTES,
            () if self.holds_for::<Scene>() => HL_TYPE_SCENE,
            () => HL_TYPE_OTHER,
        }
    }
}

impl TypeTest for AnyHandle {
    fn holds_for<T: Asset>(&self) -> bool {
        self.typed::<T>().is_some()
    }
}

/// What the extension of a path stands for.
impl TypeTest for (&Assets, &str) {
    fn holds_for<T: Asset>(&self) -> bool {
        self.0.loads_as::<T>(self.1)
    }
}

/// Starts a load once its type is known.
pub(crate) trait Starter {
    type Started;

    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> Self::Started;
}

impl Starter for (&Assets, &Request) {
    type Started = AnyHandle;

    fn start<T: Asset>(&self, path: &str, settings: T::Settings) -> AnyHandle {
        let (assets, own) = self;
        let request = assets.request::<T>(path).settings(settings).priority(own.priority);
        if own.is_strict { request.strict() } else { request }.load().into()
    }
}

/// An `hl_asset_options`, checked and joined with the streamer's settings.
pub(crate) struct Request {
    priority: Priority,
    is_strict: bool,
    asset_type: hl_type,
    /// For a picture by itself.
    pub(crate) picture: TextureSettings,
    pub(crate) models: ModelSettings,
    terrain: TerrainSettings,
}

impl Request {
    pub(crate) fn new(
        options: *const hl_asset_options,
        streamers: &ModelSettings,
    ) -> Outcome<Self> {
        let it = options.options("options")?;
        let mut textures =
            streamers.textures.with_mips(!it.no_mips).with_keep_16_bits(it.keep_16_bits);
        textures.max_size = Some(it.max_size).filter(|&side| side > 0);
        textures.streaming = !it.no_streaming;
        let meshes = streamers.meshes.clone().with_streaming(!it.no_streaming);
        let space = if it.linear { ColorSpace::Linear } else { ColorSpace::Srgb };
        Ok(Self {
            priority: Priority(it.priority),
            is_strict: it.strict,
            asset_type: *item(&TYPES, it.asset_type, "asset_type")?,
            picture: textures.with_color_space(space).with_alpha_as_coverage(!it.alpha_is_data),
            terrain: TerrainSettings::from(it.terrain.options("terrain")?)
                .with_meshes(meshes.clone()),
            models: streamers.clone().with_textures(textures).with_meshes(meshes),
        })
    }

    /// Gives its settings to all that is asked for with no type, as by a scene's `$asset` or a script.
    pub(crate) fn make_default_of(&self, builder: Builder) -> Builder {
        builder
            .untyped_settings::<Texture>(self.picture)
            .untyped_settings::<Model>(self.models.clone())
            .untyped_settings::<Material>(self.models.clone())
            .untyped_settings::<Terrain>(self.terrain.clone())
            .untyped_settings::<Scene>(SceneSettings::default().with_models(self.models.clone()))
    }

    /// The type that it names, or else the one that `extension` finds.
    pub(crate) fn asset_type(&self, extension: &impl TypeTest) -> hl_type {
        if self.asset_type == HL_TYPE_OTHER { extension.first_type() } else { self.asset_type }
    }

    /// `None` for `HL_TYPE_OTHER`.
    pub(crate) fn start<S: Starter>(
        &self,
        path: &str,
        asset_type: hl_type,
        with: &S,
    ) -> Option<S::Started> {
        let models = || self.models.clone();
        Some(match asset_type {
            HL_TYPE_OTHER => return None,
            HL_TYPE_TEXTURE => with.start::<Texture>(path, self.picture),
            HL_TYPE_MODEL => with.start::<Model>(path, models()),
            HL_TYPE_MATERIAL => with.start::<Material>(path, models()),
            HL_TYPE_TERRAIN => with.start::<Terrain>(path, self.terrain.clone()),
            HL_TYPE_MESH => with.start::<Mesh>(path, models().meshes),
            HL_TYPE_SOUND => with.start::<Sound>(path, ()),
            HL_TYPE_CUSTOM => with.start::<Custom>(path, ()),
            HL_TYPE_MUSIC => with.start::<Music>(path, ()),
            HL_TYPE_SHADER => with.start::<Shader>(path, ()),
            HL_TYPE_BYTES => with.start::<Plain>(path, ()),
            HL_TYPE_SCENE => {
                with.start::<Scene>(path, SceneSettings::default().with_models(models()))
            }
        })
    }

    pub(crate) fn load(&self, assets: &Assets, path: &str) -> AnyHandle {
        // With no type, the load fails and says which extensions are known.
        let started = self.start(path, self.asset_type(&(assets, path)), &(assets, self));
        started.unwrap_or_else(|| assets.load_any(path))
    }
}
