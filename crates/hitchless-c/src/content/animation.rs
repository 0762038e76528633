//! A model's skins and animations.

use std::ffi::c_char;

use hitchless::Model;
use hitchless::model::Interpolation::{CubicSpline, Linear, Step};
use hitchless::model::Property::{Position, Rotation, Scale, Weights};

use super::{list, or_minus_one, stable};
use crate::boundary::*;
use crate::handles::hl_asset;

/// The joints that deform a mesh.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_skin {
    pub size: u32,
    /// The node at the root of the joints, or -1.
    pub skeleton: i32,
    pub name: *const c_char,
    /// Indices of nodes.
    pub joints: *const usize,
    pub joint_count: usize,
    /// For each joint the 16 numbers of a matrix, column after column.
    pub inverse_bind_matrices: *const f32,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_skin {}

/// Channels that play together.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_animation {
    pub size: u32,
    pub channel_count: u32,
    pub name: *const c_char,
    /// The time of its last key, in seconds.
    pub duration: f32,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_animation {}

/// What a channel changes.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_property {
    HL_PROPERTY_POSITION,
    HL_PROPERTY_ROTATION,
    HL_PROPERTY_SCALE,
    /// Those of the morph targets.
    HL_PROPERTY_WEIGHTS,
    /// What its `pointer` names.
    HL_PROPERTY_POINTER,
}

/// What happens between keys.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_interpolation {
    HL_INTERPOLATION_STEP,
    /// A rotation moves along the sphere.
    HL_INTERPOLATION_LINEAR,
    /// A Hermite spline. Each key has an in-tangent, a value and an out-tangent.
    HL_INTERPOLATION_CUBIC_SPLINE,
}

/// The keys of one property.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_channel {
    pub size: u32,
    /// An index, or -1 for HL_PROPERTY_POINTER.
    pub node: i32,
    /// An hl_property.
    pub property: u32,
    /// An hl_interpolation.
    pub interpolation: u32,
    /// The property's place in a glTF, such as "/materials/0/emissiveFactor", or null. True is 1.
    pub pointer: *const c_char,
    /// The time of each key, in seconds.
    pub times: *const f32,
    pub key_count: usize,
    /// Equally many for each key.
    pub values: *const f32,
    pub value_count: usize,
}

impl Sized32 for hl_channel {}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_skin(
    asset: hl_asset,
    index: u32,
    out: *mut hl_skin,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let skin = item(&model.skins, index, "index")?;
            (out.name, out.skeleton) =
                (model.names().keep(&skin.name), or_minus_one(skin.skeleton));
            (out.joints, out.joint_count) = list(&skin.joints);
            out.inverse_bind_matrices = list(&skin.inverse_bind_matrices).0.cast();
            out.extras = model.names().keep_json(&skin.extras);
            Ok(())
        })
    })
}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_animation(
    asset: hl_asset,
    index: u32,
    out: *mut hl_animation,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let animation = item(&model.animations, index, "index")?;
            (out.name, out.duration) = (model.names().keep(&animation.name), animation.duration);
            out.channel_count = (animation.channels.len() + animation.pointers.len()) as u32;
            out.extras = model.names().keep_json(&animation.extras);
            Ok(())
        })
    })
}

/// Fills in `out`, for one of a model's animations. The channels of nodes come first. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_channel(
    asset: hl_asset,
    animation: u32,
    index: u32,
    out: *mut hl_channel,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let animation = item(&model.animations, animation, "animation")?;
            let (channels, pointers) = (&animation.channels, &animation.pointers);
            let (interpolation, times, values) = if let Some(it) = channels.get(index as usize) {
                out.node = it.node as i32;
                out.property = code(&[Position, Rotation, Scale, Weights], &it.property);
                (it.interpolation, &it.times, &it.values)
            } else if let Some(it) = pointers.get(index as usize - channels.len()) {
                (out.node, out.property) = (-1, hl_property::HL_PROPERTY_POINTER as u32);
                out.pointer = model.names().keep(&it.pointer);
                (it.interpolation, &it.times, &it.values)
            } else {
                let count = channels.len() + pointers.len();
                return Err(bad_argument("index", &format!("is {index}, of {count}")));
            };
            out.interpolation = code(&[Step, Linear, CubicSpline], &interpolation);
            (out.times, out.key_count) = list(times);
            (out.values, out.value_count) = list(values);
            Ok(())
        })
    })
}
