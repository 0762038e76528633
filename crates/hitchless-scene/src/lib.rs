//! Scenes for Hitchless: files, scene changes, loading screens, preloading and world streaming,
//! with no long frame. Games use it as `hitchless::scene`.
//!
//! [`Scenes`] reads a scene, loads what it names, builds it dormant in a [`SceneHost`] over as many
//! frames as that takes, reveals it in one step, and takes the old one down over frames.

mod components;
mod data;
mod declared;
mod file;
mod group;
#[cfg(feature = "hecs-0_11")]
pub mod hecs_0_11;
#[doc(hidden)]
pub mod notation;
#[cfg(feature = "project")]
mod project;
mod run;
pub mod testkit;

pub use data::{Entity, Fog, SceneData, SceneLoaderSettings, StreamingZone, is_scene_file};
pub use declared::Components;
#[cfg(feature = "pack")]
#[doc(hidden)]
pub use file::cooked;
#[doc(hidden)]
pub use file::review::{Mention, MentionKind};
pub use file::scene::{Environment, Scene, SceneSettings};
pub use group::{EntityId, EntityView, Group, GroupInfo};
use hitchless_core::Builder;
pub use hitchless_formats::model::Transform;
#[cfg(feature = "project")]
pub use project::Project;
pub use run::arrival::ZoneProgress;
pub use run::event::SceneEvent;
pub use run::host::SceneHost;
pub use run::load::{SceneLoad, Stage};
pub use run::options::LoadOptions;
pub use run::scene_loaders::SceneLoader;
pub use run::scene_ref::SceneRef;
pub use run::scenes::Scenes;
pub use run::zone::{Viewer, ZoneId, ZoneInfo};

/// The JSON Schema of scene and prefab files, for editors.
pub const SCENE_SCHEMA: &str = include_str!("../schemas/scene.schema.json");
/// The JSON Schema of material files, for editors.
pub const MATERIAL_SCHEMA: &str = include_str!("../schemas/material.schema.json");

/// Adds the loaders of scene, prefab and material files. `hitchless::builder` has them already.
pub fn add_loaders(builder: Builder) -> Builder {
    #[cfg(feature = "project")]
    let builder = builder.loader(project::ProjectLoader);
    builder
        .loader(file::parse::FileLoader)
        .loader(file::outline::OutlineLoader)
        .loader(file::scene::SceneFileLoader)
        .loader(file::material::MaterialLoader)
}
