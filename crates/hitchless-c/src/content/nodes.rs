//! A model's nodes, and the cameras and lights on them.

use std::ffi::c_char;

use hitchless::Model;
use hitchless::model::{LightKind, Projection};

use super::mesh::hl_values;
use super::{hl_transform, list, or_minus_one, stable};
use crate::boundary::*;
use crate::handles::hl_asset;

/// A place in a model's hierarchy.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_node {
    pub size: u32,
    pub name: *const c_char,
    /// An index, or -1.
    pub parent: i32,
    /// An index, or -1.
    pub mesh: i32,
    /// Of that mesh.
    pub primitive_count: u32,
    /// Relative to its parent.
    pub transform: hl_transform,
    /// Whether the file hides it or a node above it, so that its mesh is not to be drawn.
    pub is_hidden: bool,
    /// Zero.
    pub reserved: [u8; 3],
    /// Each an index, or -1. A camera looks along -Z, and a light shines that way.
    pub skin: i32,
    pub camera: i32,
    pub light: i32,
    /// Whether the file hides this node itself.
    pub is_invisible: bool,
    /// Indices of nodes.
    pub children: *const usize,
    pub child_count: usize,
    /// If there are any, the mesh is drawn at each of these, relative to the node, and not at the node.
    pub instances: *const hl_transform,
    pub instance_count: usize,
    /// See hl_asset_get_instance_attribute.
    pub instance_attribute_count: u32,
    /// Of the mesh's morph targets. With none, the mesh's own count.
    pub weights: *const f32,
    pub weight_count: usize,
    /// Its extensions, as a JSON object, or null.
    pub extensions: *const c_char,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_node {}

/// A camera.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_camera {
    pub size: u32,
    pub is_orthographic: bool,
    pub name: *const c_char,
    /// With perspective: the vertical field of view in radians, and width over height, or 0 for the screen's.
    pub y_fov: f32,
    pub aspect_ratio: f32,
    /// Without: half of what is seen.
    pub half_width: f32,
    pub half_height: f32,
    pub near_distance: f32,
    /// INFINITY if the file gives none.
    pub far_distance: f32,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_camera {}

/// How a light spreads.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_light_kind {
    HL_LIGHT_DIRECTIONAL,
    HL_LIGHT_POINT,
    HL_LIGHT_SPOT,
}

/// A punctual light.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_light {
    pub size: u32,
    /// An hl_light_kind.
    pub kind: u32,
    pub name: *const c_char,
    /// Linear.
    pub color: [f32; 3],
    /// In lux if it is directional, else in candela.
    pub intensity: f32,
    /// INFINITY if the file gives none.
    pub range: f32,
    /// Of a spot: the angles from its axis at which it begins to fade and at which it ends, in radians.
    pub inner_angle: f32,
    pub outer_angle: f32,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_light {}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_node(
    asset: hl_asset,
    index: u32,
    out: *mut hl_node,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let (node, names) = (item(&model.nodes, index, "index")?, model.names());
            (out.name, out.transform) = (names.keep(&node.name), node.transform.into());
            [out.parent, out.mesh, out.skin, out.camera, out.light] =
                [node.parent, node.mesh, node.skin, node.camera, node.light].map(or_minus_one);
            (out.is_hidden, out.is_invisible) = (!node.is_shown, !node.visible);
            out.primitive_count =
                node.mesh.map_or(0, |mesh| model.meshes[mesh].primitives.len() as u32);
            (out.children, out.child_count) = list(&node.children);
            let (instances, count) = list(&node.instances);
            (out.instances, out.instance_count) = (instances.cast(), count);
            out.instance_attribute_count = node.instance_attributes.len() as u32;
            (out.weights, out.weight_count) = list(&node.weights);
            out.extensions = names.keep_json(&node.extensions);
            out.extras = names.keep_json(&node.extras);
            Ok(())
        })
    })
}

/// Fills in `out` with one of the values that a node's instances have of their own. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_instance_attribute(
    asset: hl_asset,
    node: u32,
    index: u32,
    out: *mut hl_values,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let all = &item(&model.nodes, node, "node")?.instance_attributes;
            let (attribute, values) = item(all, index, "index")?;
            *out = hl_values::of(attribute, values, model.names());
            Ok(())
        })
    })
}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_camera(
    asset: hl_asset,
    index: u32,
    out: *mut hl_camera,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let camera = item(&model.cameras, index, "index")?;
            out.name = model.names().keep(&camera.name);
            if let Projection::Perspective { y_fov, aspect_ratio } = camera.projection {
                (out.y_fov, out.aspect_ratio) = (y_fov, aspect_ratio.unwrap_or(0.0));
            }
            if let Projection::Orthographic { half_width, half_height } = camera.projection {
                (out.is_orthographic, out.half_width, out.half_height) =
                    (true, half_width, half_height);
            }
            (out.near_distance, out.far_distance) =
                (camera.near, camera.far.unwrap_or(f32::INFINITY));
            out.extras = model.names().keep_json(&camera.extras);
            Ok(())
        })
    })
}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_light(
    asset: hl_asset,
    index: u32,
    out: *mut hl_light,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let light = item(&model.lights, index, "index")?;
            out.name = model.names().keep(&light.name);
            out.kind = match light.kind {
                LightKind::Directional => hl_light_kind::HL_LIGHT_DIRECTIONAL,
                LightKind::Spot { inner_angle, outer_angle } => {
                    (out.inner_angle, out.outer_angle) = (inner_angle, outer_angle);
                    hl_light_kind::HL_LIGHT_SPOT
                }
                _ => hl_light_kind::HL_LIGHT_POINT,
            } as u32;
            (out.color, out.intensity) = (light.color, light.intensity);
            out.range = light.range.unwrap_or(f32::INFINITY);
            out.extras = model.names().keep_json(&light.extras);
            Ok(())
        })
    })
}
