//! Has the detail of what is streamed follow the cameras.

use bevy::camera::visibility::RenderLayers;
use bevy::prelude::*;
use bevy::transform::helper::TransformHelper;
use hitchless::scene::Scenes;

use crate::host::LOADING_SCREEN_LAYER;
use crate::requests::place_of;
use crate::resource::Hitchless;

pub(crate) fn follow(
    cameras: Query<(Entity, &Camera, &Projection, Option<&RenderLayers>), With<Camera3d>>,
    places: TransformHelper,
    hitchless: Res<Hitchless>,
    mut scenes: NonSendMut<Scenes>,
) {
    if !hitchless.is_streaming() {
        return;
    }
    let (mut positions, mut focal_pixels) = (Vec::new(), 0.0_f32);
    for (entity, camera, projection, layers) in &cameras {
        let is_of_game = layers != Some(&RenderLayers::layer(LOADING_SCREEN_LAYER));
        let size = camera.physical_viewport_size().filter(|_| camera.is_active && is_of_game);
        let Some(size) = size else { continue };
        positions.push(place_of(entity, &places).position);
        focal_pixels = focal_pixels.max(match projection {
            Projection::Perspective(lens) => size.y as f32 / 2.0 / (lens.fov / 2.0).tan(),
            // Distance says nothing about size here, so all is wanted whole.
            _ => f32::INFINITY,
        });
    }
    scenes.set_cameras(&positions);
    // The sharpest camera counts, given as a screen that shows a right angle.
    scenes.set_screen(2.0 * focal_pixels, std::f32::consts::FRAC_PI_2);
}
