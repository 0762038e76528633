//! Checks a cooked model's indices, since a build may come from anyone and an engine trusts them.

use hitchless_core::{LoadContext, Result};

use super::codec::damaged;
use crate::model::{Channel, Interpolation, Model, Node, Property};

fn is_in<T>(index: Option<usize>, list: &[T]) -> bool {
    index.is_none_or(|index| index < list.len())
}

pub(super) async fn check(ctx: &LoadContext, model: &Model) -> Result<()> {
    let require = async |holds: bool| {
        ctx.checkpoint().await;
        holds.then_some(()).ok_or_else(damaged)
    };
    let are_nodes = |indices: &[usize]| indices.iter().all(|&index| index < model.nodes.len());
    require(is_in(model.default_scene, &model.scenes)).await?;
    for scene in &model.scenes {
        require(are_nodes(&scene.roots)).await?;
    }
    // A walk from the roots meets each node once, and only if they form trees does it meet all.
    let mut open: Vec<usize> =
        (0..model.nodes.len()).filter(|&it| model.nodes[it].parent.is_none()).collect();
    let mut is_met = vec![false; model.nodes.len()];
    while let Some(index) = open.pop() {
        require(!std::mem::replace(&mut is_met[index], true) && is_sound(model, index)).await?;
        open.extend(&model.nodes[index].children);
    }
    require(!is_met.contains(&false)).await?;
    for skin in &model.skins {
        let has_matrices = skin.joints.len() == skin.inverse_bind_matrices.len();
        require(has_matrices && are_nodes(&skin.joints) && is_in(skin.skeleton, &model.nodes))
            .await?;
    }
    for channel in model.animations.iter().flat_map(|animation| &animation.channels) {
        require(channel.node < model.nodes.len() && has_its_values(channel)).await?;
    }
    Ok(())
}

fn is_sound(model: &Model, index: usize) -> bool {
    let node = &model.nodes[index];
    let is_child = |child: &Node| child.parent == Some(index);
    node.children.iter().all(|&child| model.nodes.get(child).is_some_and(is_child))
        && is_in(node.mesh, &model.meshes)
        && is_in(node.skin, &model.skins)
        && is_in(node.camera, &model.cameras)
        && is_in(node.light, &model.lights)
}

fn has_its_values(channel: &Channel) -> bool {
    let keys = channel.times.len()
        * if channel.interpolation == Interpolation::CubicSpline { 3 } else { 1 };
    match channel.property {
        Property::Position | Property::Scale => channel.values.len() == 3 * keys,
        Property::Rotation => channel.values.len() == 4 * keys,
        Property::Weights => channel.values.len().is_multiple_of(keys),
    }
}
