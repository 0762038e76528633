//! Reads nodes, scenes, cameras and lights.

use hitchless_core::{Error, LoadContext, Result};

use super::schema::{self, Int, Root, at, from_json};
use crate::Value;
use crate::model::{Camera, Light, LightKind, Model, Node, Projection, Scene, Transform};

const LIGHTS: &str = "KHR_lights_punctual";
const VISIBILITY: &str = "KHR_node_visibility";

/// Converts each item of one of the file's lists, saying which one an error is about.
async fn each<A: Sync, B>(
    ctx: &LoadContext,
    list: &[A],
    name: &'static str,
    convert: impl Fn(&A) -> Result<B>,
) -> Result<Vec<B>> {
    let mut converted = Vec::with_capacity(list.len());
    for (index, item) in list.iter().enumerate() {
        converted.push(convert(item).map_err(at(name, index))?);
        if index % 256 == 255 {
            ctx.checkpoint().await;
        }
    }
    Ok(converted)
}

pub(super) fn node_indices(root: &Root, indices: &[Int]) -> Result<Vec<usize>> {
    indices.iter().map(|index| index.within(&root.nodes, "nodes")).collect()
}

pub(super) async fn read(ctx: &LoadContext, root: &Root, model: &mut Model) -> Result<()> {
    let lights: Option<Vec<schema::Light>> = from_json(&root.extensions[LIGHTS]["lights"], LIGHTS)?;
    let lights = lights.unwrap_or_default();
    model.lights = each(ctx, &lights, "lights", light).await?;
    model.cameras = each(ctx, &root.cameras, "cameras", camera).await?;
    model.nodes = each(ctx, &root.nodes, "nodes", |raw| node(ctx, root, &lights, raw)).await?;
    link_parents(&mut model.nodes)?;
    model.find_shown_nodes();
    model.default_scene =
        root.scene.map(|index| index.within(&root.scenes, "scenes")).transpose()?;
    model.scenes = each(ctx, &root.scenes, "scenes", |raw| {
        let (name, extras) = (raw.name.clone().unwrap_or_default(), Value::from_json(&raw.extras));
        Ok(Scene { name, roots: node_indices(root, &raw.nodes)?, extras })
    })
    .await?;
    Ok(())
}

/// The numbers of a node's transform, with 0 for null.
fn numbers<const N: usize>(
    ctx: &LoadContext,
    node: &schema::Node,
    raw: [Option<f32>; N],
) -> [f32; N] {
    if raw.contains(&None) {
        let name = node.name.as_deref().unwrap_or_default();
        ctx.warn(format_args!(
            "the transform of the node \"{name}\" has a null, which is taken as 0"
        ));
    }
    raw.map(Option::unwrap_or_default)
}

fn node(
    ctx: &LoadContext,
    root: &Root,
    lights: &[schema::Light],
    raw: &schema::Node,
) -> Result<Node> {
    let light: Option<Int> = from_json(&raw.extensions[LIGHTS]["light"], LIGHTS)?;
    let visible: Option<bool> = from_json(&raw.extensions[VISIBILITY]["visible"], VISIBILITY)?;
    let identity = Transform::default();
    let in_parts = Transform {
        position: raw.translation.map_or(identity.position, |it| numbers(ctx, raw, it)),
        rotation: raw.rotation.map_or(identity.rotation, |it| numbers(ctx, raw, it)),
        scale: raw.scale.map_or(identity.scale, |it| numbers(ctx, raw, it)),
    };
    let matrix = raw.matrix.as_deref().map(|&it| numbers(ctx, raw, it));
    Ok(Node {
        name: raw.name.clone().unwrap_or_default(),
        children: node_indices(root, &raw.children)?,
        transform: matrix.as_ref().map_or(in_parts, Transform::from_matrix),
        mesh: raw.mesh.map(|index| index.within(&root.meshes, "meshes")).transpose()?,
        skin: raw.skin.map(|index| index.within(&root.skins, "skins")).transpose()?,
        camera: raw.camera.map(|index| index.within(&root.cameras, "cameras")).transpose()?,
        light: light.map(|index| index.within(lights, "lights")).transpose()?,
        visible: visible.unwrap_or(true),
        weights: raw.weights.clone(),
        extensions: Value::from_json(&raw.extensions),
        extras: Value::from_json(&raw.extras),
        ..Node::empty()
    })
}

/// Fills in the parents, and refuses nodes that do not form trees.
fn link_parents(nodes: &mut [Node]) -> Result<()> {
    for parent in 0..nodes.len() {
        for slot in 0..nodes[parent].children.len() {
            let child = nodes[parent].children[slot];
            if let Some(other) = nodes[child].parent.replace(parent) {
                let cause =
                    format!("nodes[{child}] is a child of both nodes[{other}] and nodes[{parent}]");
                return Err(Error::malformed(cause));
            }
        }
    }
    // With one parent each, the nodes that no root reaches are on a cycle or below one.
    let mut reached = vec![false; nodes.len()];
    let mut open: Vec<usize> = (0..nodes.len()).filter(|&i| nodes[i].parent.is_none()).collect();
    while let Some(index) = open.pop() {
        reached[index] = true;
        open.extend(&nodes[index].children);
    }
    let Some(lost) = reached.iter().position(|reached| !reached) else { return Ok(()) };
    let on_cycle = (0..nodes.len()).fold(lost, |index, _| nodes[index].parent.unwrap_or(index));
    Err(Error::malformed(format_args!("nodes[{on_cycle}] is its own ancestor")))
}

fn camera(raw: &schema::Camera) -> Result<Camera> {
    let (lens, projection) = match (raw.r#type.as_str(), &raw.perspective, &raw.orthographic) {
        ("perspective", Some(lens), _) => {
            (lens, Projection::Perspective { y_fov: lens.yfov, aspect_ratio: lens.aspect_ratio })
        }
        ("orthographic", _, Some(lens)) => {
            (lens, Projection::Orthographic { half_width: lens.xmag, half_height: lens.ymag })
        }
        (other, ..) => {
            return Err(Error::malformed(format_args!(
                "it has no values for its type \"{other}\""
            )));
        }
    };
    Ok(Camera {
        name: raw.name.clone().unwrap_or_default(),
        projection,
        near: lens.znear,
        far: lens.zfar,
        extras: Value::from_json(&raw.extras),
    })
}

fn light(raw: &schema::Light) -> Result<Light> {
    let kind = match raw.r#type.as_str() {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => LightKind::Spot {
            inner_angle: raw.spot.inner_cone_angle,
            outer_angle: raw.spot.outer_cone_angle.unwrap_or(std::f32::consts::FRAC_PI_4),
        },
        other => return Err(Error::malformed(format_args!("\"{other}\" is no type of light"))),
    };
    let (color, intensity) = (raw.color.unwrap_or([1.0; 3]), raw.intensity.unwrap_or(1.0));
    Ok(Light {
        name: raw.name.clone().unwrap_or_default(),
        kind,
        color,
        intensity,
        range: raw.range,
        extras: Value::from_json(&raw.extras),
    })
}
