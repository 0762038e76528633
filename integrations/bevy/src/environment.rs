//! A scene's sky, fog and ambient light.

use bevy::light::Skybox;
use bevy::prelude::*;
use bevy::render::render_resource::TextureViewDimension;
use hitchless::scene::{Environment, Fog};

use crate::resource::Hitchless;

/// The luminance, in cd/m², that Bevy's default exposure shows as white.
const WHITE: f32 = 1000.0;

/// What the running scene says of its surroundings.
#[derive(Resource, Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneEnvironment {
    /// The picture of the sky. Bevy draws only a cube map by itself.
    pub sky: Option<Handle<Image>>,
    /// The ambient light.
    pub ambient: Option<LinearRgba>,
    /// The fog.
    pub fog: Option<Fog>,
}

impl SceneEnvironment {
    pub(crate) fn new(hitchless: &Hitchless, from: &Environment) -> Self {
        Self {
            sky: from.sky.as_ref().map(|sky| hitchless.image_of(&sky.into())),
            ambient: from.ambient.map(LinearRgba::from_f32_array_no_alpha),
            fog: from.fog,
        }
    }
}

/// Has this camera's `AmbientLight`, `DistanceFog` and `Skybox` follow the [`SceneEnvironment`].
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Clone, Debug, Default)]
pub struct UseSceneEnvironment;

pub(crate) fn apply(
    environment: Res<SceneEnvironment>,
    cameras: Query<(Entity, Ref<UseSceneEnvironment>)>,
    images: Res<Assets<Image>>,
    mut had_cube: Local<bool>,
    mut commands: Commands,
) {
    // The sky may come after the scene is shown.
    let view =
        environment.sky.as_ref().and_then(|sky| images.get(sky)?.texture_view_descriptor.as_ref());
    let has_cube = view.is_some_and(|view| view.dimension == Some(TextureViewDimension::Cube));
    let changed =
        std::mem::replace(&mut *had_cube, has_cube) != has_cube || environment.is_changed();
    for (camera, _) in cameras.iter().filter(|(_, it)| it.is_added() || changed) {
        let mut camera = commands.entity(camera);
        camera.remove::<(AmbientLight, DistanceFog, Skybox)>();
        if let Some(color) = environment.ambient {
            camera.insert(AmbientLight { color: color.into(), brightness: WHITE, ..default() });
        }
        if let Some(Fog { color, density, .. }) = environment.fog {
            let color = LinearRgba::from_f32_array_no_alpha(color).into();
            camera.insert(DistanceFog {
                color,
                falloff: FogFalloff::Exponential { density },
                ..default()
            });
        }
        if has_cube {
            camera.insert(Skybox {
                image: environment.sky.clone(),
                brightness: WHITE,
                ..default()
            });
        }
    }
}
