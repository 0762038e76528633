//! The choices that a scene load offers.

use hitchless_core::Priority;
use hitchless_formats::model::Transform;

/// How a scene is loaded.
///
/// ```
/// # let mut streamer = hitchless_scene::add_loaders(hitchless_core::Streamer::builder()).build();
/// # let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// // It loads behind the game, and waits for `activate`.
/// let options = hitchless_scene::LoadOptions::default().with_allow_activation(false);
/// let next_level = scenes.load_async_with("vault.scene.json", options);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Whether it is revealed as soon as it is built, without waiting at Ready. Default: yes.
    pub allow_activation: bool,
    /// Whether a missing asset fails the load, rather than being a problem. Default: no.
    pub strict: bool,
    /// For a scene change: whether the old scene is taken down before any asset is loaded, and the
    /// cache then cleared of what the new one does not use. Default: no.
    pub unload_first: bool,
    /// Whether entities are revealed at once, and assets appear as they arrive. Default: no.
    pub show_at_once: bool,
    /// For an additive load: whether it sets the sky, fog and ambient light. Default: no.
    pub apply_environment: bool,
    /// For an additive load: whether it outlives scene changes. Default: no.
    pub persistent: bool,
    /// Whether its `SceneLoader`s heed `load_on_start`. An editor or a preview wants none to begin
    /// by itself. Default: yes.
    pub start_loaders: bool,
    /// Where the whole scene is placed.
    pub transform: Transform,
    /// Of its assets, and among the scenes that are being built.
    pub priority: Priority,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self {
            allow_activation: true,
            strict: false,
            unload_first: false,
            show_at_once: false,
            apply_environment: false,
            persistent: false,
            start_loaders: true,
            transform: Transform::default(),
            priority: Priority::NORMAL,
        }
    }
}

macro_rules! setters {
    ($($setter:ident $field:ident: $type:ty,)*) => {
        impl LoadOptions {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](Self#structfield.", stringify!($field), ").")]
            #[must_use]
            pub fn $setter(self, $field: $type) -> Self {
                Self { $field, ..self }
            }
        )*}
    };
}

setters! {
    with_allow_activation allow_activation: bool,
    with_strict strict: bool,
    with_unload_first unload_first: bool,
    with_show_at_once show_at_once: bool,
    with_apply_environment apply_environment: bool,
    with_persistent persistent: bool,
    with_start_loaders start_loaders: bool,
    with_transform transform: Transform,
    with_priority priority: Priority,
}
