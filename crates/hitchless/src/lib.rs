//! Loads a game's models, textures, sounds and scenes while the game keeps its frame rate.
//!
//! Make a [`Streamer`] with [`from_folder`], start loads through its [`Assets`], and call
//! [`Streamer::pump`] once a frame. Workers read and decode; what must happen on the engine thread
//! is cut into slices that fit a [`Budget`].
//!
//! ```no_run
//! let mut streamer = hitchless::from_folder("assets").build();
//! let sign = streamer.assets().load::<hitchless::Texture>("ui/sign.png");
//! while !sign.is_done() {
//!     streamer.pump();
//! }
//! ```
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `formats` | on | All of the next four rows |
//! | `png`, `jpeg`, `webp`, `tga`, `bmp`, `tiff`, `hdr`, `exr`, `dds`, `ktx2`, `basis` | on | That kind of picture |
//! | `gltf`, `draco`, `meshopt` | on | Models, and that compression |
//! | `wav`, `ogg`, `opus`, `mp3`, `flac` | on | That kind of sound and music |
//! | `terrain`, `wgsl` | on | Heightmaps; shaders and, with wgpu, pipelines |
//! | `fbx`, `obj` | off | Those kinds of model. They need a C compiler, and are not for the browser |
//! | `zip`, `pack` | on | Archives as a source; cooked builds, which the crate `hitchless-cook` makes |
//! | `http`, `watch` | off | A web server as a source; hot reload from a folder |
//! | `kira-0_12` | off | The module `kira_0_12`: sounds in kira's form |
//! | `scene` | on | The module `scene`: scene files, scene changes, world streaming |
//! | `project` | on | `scene::Project`, the settings in `hitchless.toml` |
//! | `hecs-0_11` | off | A ready scene host on hecs 0.11 |
//! | `wgpu-29`, `wgpu-30`, `wgpu-31` | off | The module `wgpu_29` and so on, whose uploader takes the game's device and queue |

pub use hitchless_core::*;
pub use hitchless_formats::TextureLoader;
#[cfg(feature = "kira-0_12")]
pub use hitchless_formats::kira_0_12;
pub use hitchless_formats::text::{decode as decode_text, decode_file as decode_text_file};
#[cfg(feature = "gltf")]
pub use hitchless_formats::{
    GltfLoader, Model, ModelLoader, ModelSettings, PartLoader, Value, model,
};
#[cfg(feature = "sound")]
pub use hitchless_formats::{Music, MusicControl, MusicLoader, MusicStream, Sound, SoundLoader};
#[cfg(feature = "wgsl")]
pub use hitchless_formats::{Shader, ShaderLoader};
#[cfg(feature = "terrain")]
pub use hitchless_formats::{Terrain, TerrainLoader, TerrainSettings};
#[cfg(feature = "scene")]
pub use hitchless_scene as scene;
pub use hitchless_sources::*;
#[cfg(target_family = "wasm")]
pub use hitchless_web as web;
#[cfg(feature = "wgpu-29")]
pub use hitchless_wgpu::wgpu_29;
#[cfg(feature = "wgpu-30")]
pub use hitchless_wgpu::wgpu_30;
#[cfg(feature = "wgpu-31")]
pub use hitchless_wgpu::wgpu_31;

/// A builder with the loader of every format whose feature is on, and no source yet.
pub fn builder() -> Builder {
    let builder = Streamer::builder().loader(TextureLoader::new());
    #[cfg(target_family = "wasm")]
    let builder = web::with_workers(builder);
    #[cfg(feature = "gltf")]
    let builder = builder
        .loader(ModelLoader::new())
        .loader(PartLoader::<model::MeshGroup>::new())
        .loader(PartLoader::<model::Material>::new())
        .loader(PartLoader::<model::Animation>::new())
        .loader(PartLoader::<Texture>::new());
    #[cfg(feature = "sound")]
    let builder = builder.loader(SoundLoader::new()).loader(MusicLoader::new());
    #[cfg(feature = "terrain")]
    let builder = builder.loader(TerrainLoader::new());
    #[cfg(feature = "wgsl")]
    let builder = builder.loader(ShaderLoader::new());
    #[cfg(feature = "scene")]
    let builder = scene::add_loaders(builder);
    builder
}

/// [`builder`], reading from the folder `root`, which holds raw files or a cooked build.
pub fn from_folder(root: impl AsRef<std::path::Path>) -> Builder {
    let source = FolderSource::new(root);
    #[cfg(feature = "pack")]
    let source = PackSource::new(source);
    builder().source(source)
}

/// Compiles and runs the code in the manual.
#[cfg(all(doctest, feature = "hecs-0_11", feature = "http", feature = "wgpu-29"))]
#[doc = include_str!("../../../docs/formats.md")]
#[doc = include_str!("../../../docs/shaders.md")]
#[doc = include_str!("../../../docs/sound.md")]
#[doc = include_str!("../../../docs/sources.md")]
#[doc = include_str!("../../../docs/packs.md")]
#[doc = include_str!("../../../docs/scenes.md")]
#[doc = include_str!("../../../docs/streaming.md")]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/budget.md")]
#[doc = include_str!("../../../docs/extending.md")]
#[doc = include_str!("../../../docs/integrating.md")]
#[doc = include_str!("../../../docs/loading.md")]
#[doc = include_str!("../../../docs/threads.md")]
struct Manual;
