//! Loads models, textures and scenes into Bevy while the game keeps its frame rate.
//!
//! Add [`HitchlessPlugin`] after `DefaultPlugins`, and spawn a [`StreamedScene`]. What it names
//! becomes ordinary entities, meshes, images and standard materials, over as many frames as the
//! budget asks for.
//!
//! | Need | Use |
//! |---|---|
//! | A model or a scene | [`StreamedScene`], with [`LoadProgress`], [`LoadPriority`] and [`HoldActivation`] |
//! | To hear how it went | [`SceneReady`], [`SceneLoaded`], [`SceneFailed`], [`SceneUnloaded`] |
//! | A loading screen | [`LoadingScreen`], [`Loading`], [`LoadingSettings`] |
//! | Preloading, world streaming | [`Preload`], [`Zone`], [`StreamingViewer`], [`MoveOrigin`] |
//! | Images, other assets, tasks, the budget | [`Hitchless`] |
//! | All the rest | `NonSendMut<hitchless::scene::Scenes>`, `NonSend<hitchless::Streamer>` |

// From the bottom up: each module uses only those above it in this list.
mod components;
mod costs;
mod render;

mod convert;
mod images;

mod host;

mod environment;
mod resource;
mod screen;

mod requests;
mod zones;

mod plugin;

pub use components::{
    Extras, HoldActivation, LoadPriority, LoadProgress, ModelAnimations, MoveOrigin, Preload,
    SceneEntity, SceneFailed, SceneGroup, SceneLoaded, SceneReady, SceneUnloaded, StreamedScene,
    StreamingViewer, Zone,
};
pub use costs::LaterCosts;
pub use environment::{SceneEnvironment, UseSceneEnvironment};
pub use hitchless;
pub use plugin::{HitchlessPlugin, HitchlessSystems, SceneMessage};
pub use resource::Hitchless;
pub use screen::{Loading, LoadingScreen, LoadingSettings};

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;
