//! Reads the hierarchy, with its cameras and lights.

use hitchless_core::LoadContext;
use ufbx::{ElementType, PropFlags, PropType, SceneRoot};

use super::{STRETCH, transform, vec3};
use crate::Value;
use crate::model::{Camera, Light, LightKind, Model, Node, Projection, Scene};

/// Gives a node of the scene its index in the model.
#[derive(Clone, Copy)]
pub(super) struct Numbering {
    /// 1 if the root that ufbx puts above all nodes is left out, and else 0.
    pub(super) first: usize,
}

impl Numbering {
    pub(super) fn of(self, typed_id: u32) -> Option<usize> {
        (typed_id as usize).checked_sub(self.first)
    }
}

pub(super) async fn read(ctx: &LoadContext, scene: &SceneRoot, model: &mut Model) -> Numbering {
    let is_root_used = scene.root_node.attrib.is_some()
        || scene
            .skin_clusters
            .iter()
            .any(|it| it.bone_node.as_ref().is_some_and(|bone| bone.is_root));
    let (numbering, count) = (Numbering { first: usize::from(!is_root_used) }, scene.nodes.len());
    model.cameras = scene.cameras.iter().map(|it| camera(it)).collect();
    model.lights = scene.lights.iter().map(|it| light(ctx, it)).collect();
    if !scene.constraints.is_empty() {
        ctx.warn("its constraints are left out; bake them into the animations");
    }
    for index in numbering.first..count {
        model.nodes.push(node(ctx, &scene.nodes[index], numbering));
        if index % STRETCH == 0 {
            ctx.checkpoint().await;
        }
    }
    let roots = (0..model.nodes.len()).filter(|&index| model.nodes[index].parent.is_none());
    model.scenes = vec![Scene { name: String::new(), roots: roots.collect(), extras: Value::Null }];
    model.default_scene = Some(0);
    model.find_shown_nodes();
    numbering
}

fn node(ctx: &LoadContext, raw: &ufbx::Node, numbering: Numbering) -> Node {
    let name = &raw.element.name;
    let unread = match raw.attrib_type {
        ElementType::NurbsSurface | ElementType::NurbsTrimSurface => Some("a NURBS surface"),
        ElementType::NurbsCurve | ElementType::LineCurve => Some("a curve"),
        ElementType::ProceduralGeometry => Some("procedural geometry"),
        _ => None,
    };
    if let Some(what) = unread {
        ctx.warn(format_args!("\"{name}\" is {what}, which is left out; convert it to polygons"));
    }
    if raw.attrib_type == ElementType::LodGroup {
        ctx.warn(format_args!(
            "of the levels of detail in \"{name}\", all but the first are hidden"
        ));
    }
    let is_lesser_level = raw.parent.as_ref().is_some_and(|parent| {
        parent.attrib_type == ElementType::LodGroup
            && parent.children[0].element.typed_id != raw.element.typed_id
    });
    let index = |node: &ufbx::Ref<ufbx::Node>| numbering.of(node.element.typed_id);
    Node {
        name: name.to_string(),
        parent: raw.parent.as_ref().and_then(index),
        children: raw.children.iter().filter_map(index).collect(),
        transform: transform(&raw.local_transform),
        camera: raw.camera.as_ref().map(|camera| camera.element.typed_id as usize),
        light: raw.light.as_ref().map(|light| light.element.typed_id as usize),
        visible: raw.visible && !is_lesser_level,
        extras: extras(&raw.element),
        ..Node::empty()
    }
}

/// The properties that the artist has added, by name.
pub(super) fn extras(element: &ufbx::Element) -> Value {
    let own = element.props.props.iter().filter(|prop| prop.flags.has_any(PropFlags::USER_DEFINED));
    let member = |prop: &ufbx::Prop| {
        let ufbx::Vec4 { x, y, z, w } = prop.value_vec4;
        let list =
            |numbers: &[f64]| Value::Array(numbers.iter().copied().map(Value::Number).collect());
        let value = match prop.type_ {
            PropType::Boolean => Value::Bool(prop.value_int != 0),
            PropType::Integer => prop.value_int.into(),
            PropType::String | PropType::DateTime => Value::String(prop.value_str.to_string()),
            PropType::ColorWithAlpha => list(&[x, y, z, w]),
            _ if prop.flags.has_any(PropFlags::VALUE_VEC3) => list(&[x, y, z]),
            _ => Value::Number(x),
        };
        (prop.name.to_string(), value)
    };
    let members: std::collections::BTreeMap<_, _> = own.map(member).collect();
    if members.is_empty() { Value::Null } else { Value::Object(members) }
}

fn camera(raw: &ufbx::Camera) -> Camera {
    let projection = match raw.projection_mode {
        ufbx::ProjectionMode::Perspective => Projection::Perspective {
            y_fov: raw.field_of_view_deg.y.to_radians() as f32,
            aspect_ratio: Some(raw.aspect_ratio as f32).filter(|&ratio| ratio > 0.0),
        },
        ufbx::ProjectionMode::Orthographic => Projection::Orthographic {
            half_width: raw.orthographic_size.x as f32 / 2.0,
            half_height: raw.orthographic_size.y as f32 / 2.0,
        },
    };
    Camera {
        name: raw.element.name.to_string(),
        projection,
        near: raw.near_plane as f32,
        far: Some(raw.far_plane as f32),
        extras: extras(&raw.element),
    }
}

fn light(ctx: &LoadContext, raw: &ufbx::Light) -> Light {
    // FBX gives the whole angle of a cone, in degrees.
    let from_axis = |degrees: f64| (degrees / 2.0).clamp(0.0, 90.0).to_radians() as f32;
    let kind = match raw.type_ {
        ufbx::LightType::Directional => LightKind::Directional,
        ufbx::LightType::Point => LightKind::Point,
        ufbx::LightType::Spot => LightKind::Spot {
            inner_angle: from_axis(raw.inner_angle.min(raw.outer_angle)),
            outer_angle: from_axis(raw.inner_angle.max(raw.outer_angle)),
        },
        ufbx::LightType::Area | ufbx::LightType::Volume => {
            ctx.warn("an area or volume light becomes a point light");
            LightKind::Point
        }
    };
    Light {
        name: raw.element.name.to_string(),
        kind,
        color: vec3(raw.color),
        intensity: if raw.cast_light { raw.intensity as f32 } else { 0.0 },
        range: None,
        extras: extras(&raw.element),
    }
}
