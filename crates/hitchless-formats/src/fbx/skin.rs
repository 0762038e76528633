//! Reads skins, and the joints and weights of vertices.

use hitchless_core::{Attribute, Error, ErrorKind, LoadContext, MeshData, Result};
use ufbx::{SceneRoot, SkinningMethod};

use super::STRETCH;
use super::nodes::{Numbering, extras};
use crate::model::Skin;

/// Two sets of four.
const MOST_WEIGHTS: usize = 8;

fn columns(m: &ufbx::Matrix) -> [[f32; 4]; 4] {
    [
        [m.m00, m.m10, m.m20, 0.0],
        [m.m01, m.m11, m.m21, 0.0],
        [m.m02, m.m12, m.m22, 0.0],
        [m.m03, m.m13, m.m23, 1.0],
    ]
    .map(|column| column.map(|value| value as f32))
}

fn deformer(mesh: &ufbx::Mesh) -> Option<&ufbx::SkinDeformer> {
    mesh.skin_deformers.first().map(|skin| &**skin).filter(|skin| !skin.clusters.is_empty())
}

/// The skin of a node's mesh. If `has_loose_vertices`, the node itself is a last joint, for the
/// vertices that no bone moves.
pub(super) fn of_node(
    ctx: &LoadContext,
    node: &ufbx::Node,
    numbering: Numbering,
    has_loose_vertices: bool,
) -> Option<Skin> {
    let mesh = node.mesh.as_ref()?;
    let (skin, name) = (deformer(mesh)?, &node.element.name);
    if mesh.skin_deformers.len() > 1 {
        ctx.warn(format_args!("\"{name}\" has several skins, of which only the first is read"));
    }
    if matches!(
        skin.skinning_method,
        SkinningMethod::DualQuaternion | SkinningMethod::BlendedDqLinear
    ) {
        ctx.warn(format_args!("the dual-quaternion skin of \"{name}\" becomes a linear one"));
    }
    if skin.max_weights_per_vertex > MOST_WEIGHTS {
        ctx.warn(format_args!(
            "a vertex of \"{name}\" keeps only its {MOST_WEIGHTS} largest weights"
        ));
    }
    let own = (numbering.of(node.element.typed_id)?, columns(&node.geometry_to_node));
    let joint = |cluster: &ufbx::Ref<ufbx::SkinCluster>| {
        let bone = cluster.bone_node.as_ref().and_then(|bone| numbering.of(bone.element.typed_id));
        bone.map_or(own, |bone| (bone, columns(&cluster.geometry_to_bone)))
    };
    let (joints, inverse_bind_matrices) =
        skin.clusters.iter().map(joint).chain(has_loose_vertices.then_some(own)).unzip();
    let (name, extras) = (skin.element.name.to_string(), extras(&skin.element));
    Some(Skin { name, joints, inverse_bind_matrices, skeleton: None, extras })
}

/// Gives `data`, whose vertices are at these `points` of the mesh, its joints and weights. Returns
/// whether any vertex has no bone.
pub(super) async fn add_weights(
    ctx: &LoadContext,
    scene: &SceneRoot,
    mesh: usize,
    points: &[u32],
    data: &mut MeshData,
) -> Result<bool> {
    let sizes =
        deformer(&scene.meshes[mesh]).map(|it| (it.clusters.len(), it.max_weights_per_vertex));
    let Some((bones, most)) = sizes else { return Ok(false) };
    if bones > usize::from(u16::MAX) {
        let cause = format!("a skin has {bones} joints, past the limit of {}", u16::MAX);
        return Err(Error::new(ErrorKind::TooLarge, cause));
    }
    let mut has_loose_vertices = false;
    for set in 0..most.clamp(1, MOST_WEIGHTS).div_ceil(4) {
        let mut joints = ctx.vec_with_capacity(4 * points.len() as u64).await?;
        let mut weights = ctx.vec_with_capacity(4 * points.len() as u64).await?;
        for points in points.chunks(4 * STRETCH) {
            for &point in points {
                let mut all = influences(&scene.meshes[mesh].skin_deformers[0], point);
                if all[0].1 == 0.0 {
                    (all[0], has_loose_vertices) = ((bones as f32, 1.0), true);
                }
                joints.extend(all[4 * set..][..4].iter().map(|(joint, _)| joint));
                weights.extend(all[4 * set..][..4].iter().map(|(_, weight)| weight));
            }
            ctx.checkpoint().await;
        }
        data.attributes.push((Attribute::Joints(set as u8), joints));
        data.attributes.push((Attribute::Weights(set as u8), weights));
    }
    Ok(has_loose_vertices)
}

/// A point's joints with their weights, largest first. They add up to 1, or are all 0.
fn influences(skin: &ufbx::SkinDeformer, point: u32) -> [(f32, f32); MOST_WEIGHTS] {
    let mut all = [(0.0, 0.0); MOST_WEIGHTS];
    let Some(vertex) = skin.vertices.get(point as usize) else { return all };
    let stored = &(*skin.weights)[vertex.weight_begin as usize..][..vertex.num_weights as usize];
    let stored = &stored[..stored.len().min(MOST_WEIGHTS)];
    let sum: f64 = stored.iter().map(|it| it.weight).sum();
    for (influence, stored) in all.iter_mut().zip(stored).filter(|_| sum.is_normal()) {
        *influence = (stored.cluster_index as f32, (stored.weight / sum) as f32);
    }
    all
}
