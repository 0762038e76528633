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
//! | To move a state on | [`WhenLoaded`] |
//! | Images, labels such as `#Animation0`, tasks, the budgets | [`Hitchless`], [`Contents`] |
//! | All the rest | `NonSendMut<hitchless::scene::Scenes>`, `NonSend<hitchless::Streamer>` |

// From the bottom up: each module uses only those above it in this list.
mod costs;
mod morphs;
mod paths;
mod shape;
mod tracked;

mod components;
mod render;
mod sources;
mod swaps;

mod images;
mod timing;

mod convert;

mod host;

mod labels;

mod resource;
mod screen;
mod states;

mod environment;
mod preloads;
mod releases;
mod requests;

mod cameras;
mod pump;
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
pub use labels::Contents;
pub use plugin::{HitchlessPlugin, HitchlessSystems};
pub use pump::SceneMessage;
pub use resource::Hitchless;
pub use screen::{Loading, LoadingScreen, LoadingSettings};
pub use states::WhenLoaded;
pub use swaps::FollowSwaps;

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
#[doc = include_str!("../../../docs/bevy-moving-over.md")]
struct Manual;
