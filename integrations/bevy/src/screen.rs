//! The loading screen.

use std::time::Duration;

use bevy::prelude::*;
use hitchless::Budget;
use hitchless::scene::{SceneData, SceneRef, Scenes};

/// Makes this entity, such as the top of a UI, visible only while a scene is loaded
/// [behind the loading screen](crate::StreamedScene::behind_loading_screen).
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Clone, Debug, Default)]
#[require(Visibility::Hidden)]
pub struct LoadingScreen;

/// What a loading screen shows.
#[derive(Resource, Reflect, Clone, Copy, Debug, Default, PartialEq)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct Loading {
    /// Whether the screen is up.
    pub is_up: bool,
    /// Of the latest scene change, from 0 to 1.
    pub progress: f64,
}

/// How the loading screen behaves.
#[derive(Resource, Clone, Default)]
#[non_exhaustive]
pub struct LoadingSettings {
    /// A scene to show, besides the entities with [`LoadingScreen`]. Its entities are on render
    /// layer 30, and its cameras draw after the game's.
    pub scene: Option<SceneRef>,
    /// How long the screen is up, at least, before the scenes are swapped.
    pub delay: Duration,
    /// While set, the screen stays up after the swap, as for a fade.
    pub hold: bool,
    /// A budget for while it is up.
    pub budget: Option<Budget>,
    /// Whether it goes without waiting for the zones around the viewers.
    pub skip_zones: bool,
    /// In a game that streams, whether it stays until the first view is sharp.
    pub wait_for_detail: bool,
}

pub(crate) fn configure(
    settings: Res<LoadingSettings>,
    mut scenes: NonSendMut<Scenes>,
    mut empty: Local<Option<SceneRef>>,
) {
    // With an empty scene the library still times the screen.
    let empty = empty.get_or_insert_with(|| SceneData::new().into());
    scenes.set_loading_scene(crate::paths::scene(settings.scene.as_ref().unwrap_or(empty).clone()));
    scenes.set_loading_delay(settings.delay);
    scenes.set_wait_for_zones(!settings.skip_zones);
    scenes.set_wait_for_detail(settings.wait_for_detail);
    scenes.set_covered_budget(settings.budget);
    if !settings.hold {
        scenes.release_loading();
    }
}

/// In every frame, since a scene change that fails releases the screen.
pub(crate) fn hold(settings: Res<LoadingSettings>, mut scenes: NonSendMut<Scenes>) {
    if settings.hold {
        scenes.hold_loading();
    }
}

pub(crate) fn show(
    loading: Res<Loading>,
    mut screens: Query<&mut Visibility, With<LoadingScreen>>,
) {
    let wanted = if loading.is_up { Visibility::Inherited } else { Visibility::Hidden };
    screens.iter_mut().for_each(|mut visibility| _ = visibility.set_if_neq(wanted));
}
