//! Keeps a vertex from naming a joint that its skin lacks, which an engine would read out of bounds.

use std::collections::HashMap;

use hitchless_core::{Attribute, Error, LoadContext, MeshData, Result};

use super::schema::Root;

/// Values between checkpoints.
const STRETCH: usize = 64 << 10;

/// For each mesh that is skinned, the number of joints in its smallest skin.
pub(super) fn fewest_by_mesh(root: &Root) -> HashMap<usize, usize> {
    let mut fewest = HashMap::new();
    for (mesh, skin) in root.nodes.iter().filter_map(|node| node.mesh.zip(node.skin)) {
        let joints = root.skins.get(skin.0).map_or(0, |skin| skin.joints.len());
        let known = fewest.entry(mesh.0).or_insert(joints);
        *known = joints.min(*known);
    }
    fewest
}

/// Refuses a joint past `count` that has weight. One that has none becomes joint 0.
pub(super) async fn check(ctx: &LoadContext, mesh: &mut MeshData, count: usize) -> Result<()> {
    for index in 0..mesh.attributes.len() {
        let Attribute::Joints(set) = mesh.attributes[index].0 else { continue };
        for at in 0..mesh.attributes[index].1.len() {
            let joint = mesh.attributes[index].1[at];
            if !(0.0..count as f32).contains(&joint) {
                if mesh.get(&Attribute::Weights(set)).is_some_and(|weights| weights[at] != 0.0) {
                    let cause =
                        format!("a vertex has the joint {joint}, and its skin has only {count}");
                    return Err(Error::malformed(cause));
                }
                mesh.attributes[index].1[at] = 0.0;
            }
            if at % STRETCH == STRETCH - 1 {
                ctx.checkpoint().await;
            }
        }
    }
    Ok(())
}
