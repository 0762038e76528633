//! All that placing a model takes, worked out once on a worker.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy::animation::AnimationTargetId;
use bevy::camera::primitives::Aabb;
use bevy::mesh::morph::MAX_MORPH_WEIGHTS;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;
use hitchless::model::MeshGroup;
use hitchless::{Error, ErrorKind, LoadContext, Model, Result};

use super::staged::{Staged, Stager};
use super::{animation, mesh, mirrors};
use crate::components::ModelAnimations;

/// Nodes between checkpoints.
const STRETCH: usize = 256;

pub(crate) struct Blueprint {
    /// The nodes that are placed, in the order of `Model::placed_nodes`.
    pub(crate) slots: Vec<Slot>,
    /// Where each node of the model is among those.
    pub(crate) slot_of: Vec<Option<usize>>,
    /// By mesh, and by whether its node has a skin.
    pub(crate) parts: BTreeMap<(usize, bool), Vec<Part>>,
    pub(crate) skins: Vec<Arc<Staged<SkinnedMeshInverseBindposes>>>,
    pub(crate) clips: Vec<Arc<Staged<AnimationClip>>>,
    pub(crate) animations: ModelAnimations,
    /// The node whose camera is active.
    pub(crate) first_camera: Option<usize>,
}

pub(crate) struct Slot {
    pub(crate) node: usize,
    pub(crate) name: Name,
    /// The slots of its parent, and of the top of its tree.
    pub(crate) parent: Option<usize>,
    pub(crate) top: usize,
    /// Within the model.
    pub(crate) mirrored: bool,
    /// In a tree that is animated. It is made of names as Bevy's loader does, so clips can be mixed.
    pub(crate) target: Option<AnimationTargetId>,
}

/// One draw call.
pub(crate) struct Part {
    pub(crate) mesh: Arc<Staged<Mesh>>,
    pub(crate) bounds: Aabb,
    pub(crate) name: Name,
    pub(crate) material: Option<usize>,
    pub(crate) morph_targets: usize,
    pub(crate) skinned: bool,
}

impl Part {
    pub(super) fn new(stager: &Stager, mesh: Mesh, from: &hitchless::Mesh, name: Name) -> Self {
        Self {
            bounds: Aabb::from_min_max(from.bounds[0].into(), from.bounds[1].into()),
            name,
            material: None,
            morph_targets: mesh.morph_targets().map_or(0, |all| all.len() / mesh.count_vertices()),
            skinned: mesh.contains_attribute(Mesh::ATTRIBUTE_JOINT_INDEX),
            mesh: stager.mesh(mesh),
        }
    }
}

impl Blueprint {
    /// Takes the model's geometry, unless it is to `keep_data`.
    pub(super) async fn new(
        ctx: &LoadContext,
        model: &mut Model,
        stager: &Stager,
        keep_data: bool,
    ) -> Result<Self> {
        let (mut slots, slot_of) = slots(ctx, model).await?;
        name_targets(ctx, model, &mut slots, &slot_of).await;

        let nodes = || slots.iter().map(|slot| &model.nodes[slot.node]);
        let first_camera = nodes().position(|node| node.camera.is_some()).map(|at| slots[at].node);
        let mut parts: BTreeMap<_, Vec<Part>> = BTreeMap::new();
        for node in nodes() {
            node.mesh.map(|mesh| parts.entry((mesh, node.skin.is_some())).or_default());
        }
        for (index, skinned) in parts.keys().copied().collect::<Vec<_>>() {
            let keep = keep_data || (!skinned && parts.contains_key(&(index, true)));
            let mut made = Vec::new();
            for at in 0..model.meshes[index].primitives.len() {
                let group = &mut model.meshes[index];
                let data = &mut group.primitives[at].mesh.data;
                let mut mesh =
                    mesh::convert(if keep { data.clone() } else { data.take() }, skinned);
                ctx.checkpoint().await;
                deform(ctx, &mut mesh, group, at).await;
                let primitive = &group.primitives[at];
                let own = if group.name.is_empty() { "Mesh" } else { &group.name };
                let name = match primitive.material.map(|at| &model.materials[at].name) {
                    Some(material) if !material.is_empty() => format!("{own}.{material}"),
                    _ => own.to_owned(),
                };
                let part = Part::new(stager, mesh, &primitive.mesh, name.into());
                made.push(Part { material: primitive.material, ..part });
            }
            parts.insert((index, skinned), made);
        }

        let mut clips = Vec::new();
        for animation in &model.animations {
            let mut clip = AnimationClip::default();
            for channel in &animation.channels {
                let target = slot_of[channel.node].and_then(|slot| slots[slot].target);
                if let Some((target, curve)) = target.zip(animation::curve(channel)) {
                    clip.add_variable_curve_to_target(target, curve);
                }
                ctx.checkpoint().await;
            }
            if let Some(first) = animation.pointers.first() {
                ctx.warn(format_args!(
                    "Bevy does not play {} channels of the animation \"{}\", such as {}",
                    animation.pointers.len(),
                    animation.name,
                    first.pointer
                ));
            }
            clips.push(stager.clip(clip));
        }
        let named = model.animations.iter().zip(&clips);
        let animations = ModelAnimations(
            named.map(|(it, clip)| (it.name.clone(), clip.handle.clone())).collect(),
        );
        let skins = model.skins.iter().map(|skin| {
            stager.skin(skin.inverse_bind_matrices.iter().map(Mat4::from_cols_array_2d).collect())
        });
        Ok(Self { skins: skins.collect(), slots, slot_of, parts, clips, animations, first_camera })
    }
}

async fn slots(ctx: &LoadContext, model: &Model) -> Result<(Vec<Slot>, Vec<Option<usize>>)> {
    let (mut slots, mut slot_of) = (Vec::<Slot>::new(), vec![None; model.nodes.len()]);
    let most = ctx.limits().nesting;
    for (depth, index) in model.placed_nodes() {
        // Bevy walks hierarchies by recursion.
        if depth >= most {
            let cause = format!("nodes nest deeper than the limit `nesting` of {most}");
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        let node = &model.nodes[index];
        let parent = node.parent.filter(|_| depth > 0).and_then(|parent| slot_of[parent]);
        let above = parent.map(|parent: usize| &slots[parent]);
        let name =
            if node.name.is_empty() { format!("GltfNode{index}") } else { node.name.clone() };
        slot_of[index] = Some(slots.len());
        slots.push(Slot {
            node: index,
            name: name.into(),
            parent,
            top: above.map_or(slots.len(), |above| above.top),
            mirrored: above.is_some_and(|above| above.mirrored) != mirrors(&node.transform),
            target: None,
        });
        if slots.len().is_multiple_of(STRETCH) {
            ctx.checkpoint().await;
        }
    }
    Ok((slots, slot_of))
}

async fn name_targets(
    ctx: &LoadContext,
    model: &Model,
    slots: &mut [Slot],
    slot_of: &[Option<usize>],
) {
    let mut animated = vec![false; slots.len()];
    let channels = model.animations.iter().flat_map(|animation| &animation.channels);
    for slot in channels.filter_map(|channel| slot_of[channel.node]) {
        animated[slots[slot].top] = true;
    }
    for at in 0..slots.len() {
        if animated[slots[at].top] {
            let upward = std::iter::successors(Some(&slots[at]), |slot| Some(&slots[slot.parent?]));
            let names: Vec<&Name> = upward.map(|slot| &slot.name).collect();
            slots[at].target = Some(AnimationTargetId::from_names(names.into_iter().rev()));
            ctx.checkpoint().await;
        }
    }
}

/// Adds the morph targets, and the bounds that follow the joints.
async fn deform(ctx: &LoadContext, mesh: &mut Mesh, group: &MeshGroup, primitive: usize) {
    let targets = &group.primitives[primitive].targets;
    if targets.len() > MAX_MORPH_WEIGHTS {
        ctx.warn(format_args!(
            "the mesh \"{}\" has {} morph targets and Bevy takes {MAX_MORPH_WEIGHTS}, so none is used",
            group.name,
            targets.len()
        ));
    } else if !targets.is_empty() {
        let mut offsets = Vec::with_capacity(targets.len() * mesh.count_vertices());
        for target in targets.iter() {
            offsets.extend(mesh::morph(target, mesh.count_vertices()));
            ctx.checkpoint().await;
        }
        mesh.set_morph_targets(offsets);
        if let Some(names) = group.extras["targetNames"].as_array() {
            let names = names.iter().map(|name| name.as_str().unwrap_or_default().to_owned());
            mesh.set_morph_target_names(names.collect());
        }
    }
    if mesh.contains_attribute(Mesh::ATTRIBUTE_JOINT_INDEX)
        && let Err(error) = mesh.generate_skinned_mesh_bounds()
    {
        ctx.warn(format_args!(
            "the bounds of \"{}\" will not follow its skin: {error}",
            group.name
        ));
    }
}
