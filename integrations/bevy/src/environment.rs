//! A scene's sky, fog and ambient light.

use bevy::light::Skybox;
use bevy::prelude::*;
use hitchless::TextureKind;
use hitchless::scene::{Environment, Fog};

use crate::resource::Hitchless;

/// The luminance, in cd/m², that Bevy's default exposure shows as white.
const WHITE: f32 = 1000.0;

/// What the running scene says of its surroundings.
#[derive(Resource, Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneEnvironment {
    /// The picture of the sky.
    pub sky: Option<Handle<Image>>,
    /// Whether that is a cube map, the only kind that Bevy draws by itself.
    pub sky_is_cube: bool,
    /// The ambient light.
    pub ambient: Option<LinearRgba>,
    /// The fog.
    pub fog: Option<Fog>,
}

impl SceneEnvironment {
    pub(crate) fn new(hitchless: &Hitchless, from: &Environment) -> Self {
        let sky = from.sky.as_ref();
        Self {
            sky: sky.map(|sky| hitchless.image_of(&sky.into())),
            sky_is_cube: sky
                .and_then(|sky| sky.partial())
                .is_some_and(|sky| sky.desc().kind == TextureKind::Cube),
            ambient: from.ambient.map(LinearRgba::from_f32_array_no_alpha),
            fog: from.fog,
        }
    }
}

/// Has this camera's `AmbientLight`, `DistanceFog` and `Skybox` follow the [`SceneEnvironment`].
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct UseSceneEnvironment;

pub(crate) fn apply(
    environment: Res<SceneEnvironment>,
    cameras: Query<(Entity, Ref<UseSceneEnvironment>)>,
    mut commands: Commands,
) {
    for (camera, _) in cameras.iter().filter(|(_, it)| it.is_added() || environment.is_changed()) {
        let mut camera = commands.entity(camera);
        camera.remove::<(AmbientLight, DistanceFog, Skybox)>();
        if let Some(color) = environment.ambient {
            camera.insert(AmbientLight { color: color.into(), brightness: WHITE, ..default() });
        }
        if let Some(Fog { color, density }) = environment.fog {
            let color = LinearRgba::from_f32_array_no_alpha(color).into();
            camera.insert(DistanceFog {
                color,
                falloff: FogFalloff::Exponential { density },
                ..default()
            });
        }
        if environment.sky_is_cube {
            camera.insert(Skybox {
                image: environment.sky.clone(),
                brightness: WHITE,
                ..default()
            });
        }
    }
}
