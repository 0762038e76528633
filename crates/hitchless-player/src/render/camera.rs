//! Where a frame is seen from: the scene's camera, or else an orbit around all that is there.

use glam::camera::rh::{proj::directx::perspective_infinite_reverse, view};
use glam::{Mat4, Quat, Vec2, Vec3};

use crate::components::Camera;
use crate::input::{Input, Inputs};

/// The rotation that points -Z from `from` at `to`.
pub(crate) fn facing(from: Vec3, to: Vec3) -> Quat {
    let ahead = (to - from).normalize_or(Vec3::NEG_Z);
    view::look_to_quat(ahead, if ahead.y.abs() < 0.999 { Vec3::Y } else { Vec3::NEG_Z }).inverse()
}

pub(super) struct Eye {
    pub(super) position: Vec3,
    pub(super) world_to_clip: Mat4,
    pub(super) clip_to_ray: Mat4,
    pub(super) fov: f32,
    pub(super) is_orbit: bool,
}

impl Eye {
    pub(super) fn new(world: Mat4, camera: Camera, aspect: f32) -> Self {
        let (_, rotation, position) = world.to_scale_rotation_translation();
        let rotation = camera.look_at.map_or(rotation, |target| facing(position, target));
        let turned = perspective_infinite_reverse(camera.fov, aspect, camera.near)
            * Mat4::from_quat(rotation.inverse());
        Self {
            position,
            world_to_clip: turned * Mat4::from_translation(-position),
            clip_to_ray: turned.inverse(),
            fov: camera.fov,
            is_orbit: false,
        }
    }

    /// Whether a ball is at least partly inside the four sides of the view.
    pub(super) fn sees(&self) -> impl Fn((Vec3, f32)) -> bool + use<> {
        let [x, y, w] = [0, 1, 3].map(|row| self.world_to_clip.row(row));
        let planes = [w + x, w - x, w + y, w - y].map(|plane| plane / plane.truncate().length());
        move |(middle, radius)| planes.iter().all(|plane| plane.dot(middle.extend(1.0)) > -radius)
    }
}

/// Dragging turns it, and the wheel moves it in and out.
#[derive(Default)]
pub(super) struct Orbit {
    angles: Vec2,
    zoom: f32,
    pointer: Vec2,
    is_dragged: bool,
}

impl Orbit {
    pub(super) fn steer(&mut self, inputs: &Inputs) {
        for input in &inputs.new {
            match *input {
                Input::Button(is_down) => self.is_dragged = is_down,
                Input::Wheel(lines) => self.zoom -= lines / 8.0,
                Input::Pointer(at) => {
                    let moved = Vec2::from(at) - std::mem::replace(&mut self.pointer, at.into());
                    self.angles -= moved * f32::from(self.is_dragged) / 200.0;
                    self.angles.y = self.angles.y.clamp(-1.1, 1.8);
                }
                Input::Key(..) => {}
            }
        }
    }

    pub(super) fn eye(&self, [low, high]: [Vec3; 2], aspect: f32) -> Eye {
        let is_empty = !(high - low).is_finite() || high.cmple(low).all();
        let (middle, size) =
            if is_empty { (Vec3::ZERO, 1.0) } else { (low.midpoint(high), low.distance(high)) };
        let turn = Quat::from_rotation_y(self.angles.x + 0.5)
            * Quat::from_rotation_x(self.angles.y - 0.35);
        let distance = 1.55 * size * self.zoom.clamp(-6.0, 6.0).exp() / aspect.min(1.0);
        let world = Mat4::from_rotation_translation(turn, middle + turn * Vec3::Z * distance);
        let camera = Camera { fov: 0.65, near: distance / 500.0, look_at: None };
        Eye { is_orbit: true, ..Eye::new(world, camera, aspect) }
    }
}
