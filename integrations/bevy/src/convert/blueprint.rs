//! All that placing a model takes, worked out once on a worker.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bevy::camera::primitives::Aabb;
use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::pbr::MAX_JOINTS;
use bevy::prelude::*;
use hitchless::model::Material;
use hitchless::{LoadContext, Model, Result};

use super::layout::Layout;
use super::material::{self, Sketch};
use super::notes::Notes;
use super::omissions::Omissions;
use super::staged::{Staged, StagedMesh, Stager};
use super::{animation, mesh};
use crate::components::ModelAnimations;

pub(crate) struct Blueprint {
    /// By scene.
    pub(crate) layouts: Vec<Layout>,
    /// By mesh, and by whether its node has a skin. Each mesh is there at least once.
    pub(crate) parts: BTreeMap<(usize, bool), Vec<Part>>,
    pub(crate) skins: Vec<Arc<Staged<SkinnedMeshInverseBindposes>>>,
    pub(crate) clips: Vec<Arc<Staged<AnimationClip>>>,
    pub(crate) animations: ModelAnimations,
}

/// One draw call.
pub(crate) struct Part {
    pub(crate) mesh: Arc<StagedMesh>,
    pub(crate) bounds: Aabb,
    pub(crate) name: Name,
    pub(crate) notes: Option<Notes>,
    pub(crate) material: Option<usize>,
    pub(crate) morph_targets: usize,
}

impl Part {
    /// One with no material.
    pub(super) async fn new(
        ctx: &LoadContext,
        stager: &Stager,
        (mesh, from): (Mesh, &hitchless::Mesh),
        name: Name,
    ) -> Result<Self> {
        let bounds = Aabb::from_min_max(from.bounds[0].into(), from.bounds[1].into());
        Ok(Self {
            bounds,
            name,
            notes: None,
            material: None,
            morph_targets: mesh.morph_targets().map_or(0, |all| all.len() / mesh.count_vertices()),
            mesh: stager.mesh(ctx, mesh, bounds.center.into()).await?,
        })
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
        let (layouts, mut omissions) = (Layout::all(ctx, model).await?, Omissions::default());
        note_omissions(ctx, model, &mut omissions).await;

        let mesh_of =
            |node: usize| Some((model.nodes[node].mesh?, model.nodes[node].skin.is_some()));
        let placed = layouts[default_scene(model)].slots.iter();
        let placed: BTreeSet<_> = placed.filter_map(|slot| mesh_of(slot.node)).collect();
        let mut uses: BTreeSet<_> = (0..model.nodes.len()).filter_map(mesh_of).collect();
        for mesh in 0..model.meshes.len() {
            if !uses.contains(&(mesh, true)) {
                uses.insert((mesh, false));
            }
        }
        let (mut parts, mut sketches) = (BTreeMap::new(), HashMap::new());
        for &(index, skinned) in &uses {
            let keep = keep_data || (!skinned && uses.contains(&(index, true)));
            let mut made = Vec::new();
            for at in 0..model.meshes[index].primitives.len() {
                let data = &mut model.meshes[index].primitives[at].mesh.data;
                let data = if keep { data.clone() } else { data.take() };
                let from = mesh::Source { model, mesh: index, primitive: at, skinned };
                let mesh =
                    from.convert(ctx, data, stager.custom_attributes(), &mut omissions).await;
                let part = Self::part(ctx, stager, mesh, &from).await?;
                if placed.contains(&(index, skinned)) {
                    let sketch = sketches.entry(part.material).or_insert_with(|| {
                        Arc::new(Sketch::of(from.material().unwrap_or(&Material::default())))
                    });
                    stager.send_ahead(ctx, &part.mesh, Some(sketch.clone()));
                }
                made.push(part);
            }
            parts.insert((index, skinned), made);
        }
        omissions.warn(ctx);

        let clips = clips(ctx, model, &layouts, stager).await;
        let named = model.animations.iter().zip(&clips);
        let animations = ModelAnimations(
            named.map(|(it, clip)| (it.name.clone(), clip.handle.clone())).collect(),
        );
        let skins = model.skins.iter().map(|skin| {
            stager.skin(skin.inverse_bind_matrices.iter().map(Mat4::from_cols_array_2d).collect())
        });
        Ok(Self { skins: skins.collect(), layouts, parts, clips, animations })
    }

    /// The one that its loader has attached.
    pub(crate) fn of(model: &Model) -> Option<Arc<Self>> {
        model.attachment.clone()?.downcast().ok()
    }

    async fn part(
        ctx: &LoadContext,
        stager: &Stager,
        mesh: Mesh,
        from: &mesh::Source<'_>,
    ) -> Result<Part> {
        let group = &from.model.meshes[from.mesh];
        let primitive = &group.primitives[from.primitive];
        let own = if group.name.is_empty() { "Mesh" } else { &group.name };
        let name = match from.material().map(|material| &material.name) {
            Some(material) if !material.is_empty() => format!("{own}.{material}"),
            _ => own.to_owned(),
        };
        Ok(Part {
            material: primitive.material,
            notes: Notes::of_primitive(group, primitive, from.material()),
            ..Part::new(ctx, stager, (mesh, &primitive.mesh), name.into()).await?
        })
    }
}

pub(crate) fn default_scene(model: &Model) -> usize {
    model.default_scene.unwrap_or(0)
}

async fn note_omissions(ctx: &LoadContext, model: &Model, omissions: &mut Omissions) {
    for (index, from) in model.materials.iter().enumerate() {
        for what in material::omissions(from, true) {
            omissions.add(what, ("material", index, &from.name));
        }
        ctx.checkpoint().await;
    }
    for (index, skin) in model.skins.iter().enumerate() {
        if skin.joints.len() > MAX_JOINTS {
            let what = format!("Bevy moves only the first {MAX_JOINTS} joints");
            omissions.add(what, ("skin", index, &skin.name));
        }
    }
    for (index, node) in model.nodes.iter().enumerate() {
        if !node.instance_attributes.is_empty() {
            let what = "Bevy does not draw the instances' own attributes";
            omissions.add(what, ("node", index, &node.name));
        }
    }
    for (index, animation) in model.animations.iter().enumerate() {
        if let Some(first) = animation.pointers.first() {
            let what = format!("Bevy does not play channels such as {}", first.pointer);
            omissions.add(what, ("animation", index, &animation.name));
        }
    }
}

async fn clips(
    ctx: &LoadContext,
    model: &Model,
    layouts: &[Layout],
    stager: &Stager,
) -> Vec<Arc<Staged<AnimationClip>>> {
    let slots = layouts.iter().flat_map(|layout| &layout.slots);
    let targets: HashMap<_, _> = slots.filter_map(|it| Some((it.node, it.target?))).collect();
    let mut clips = Vec::new();
    for animation in &model.animations {
        let mut clip = AnimationClip::default();
        for channel in &animation.channels {
            if let Some((target, curve)) = targets.get(&channel.node).zip(animation::curve(channel))
            {
                clip.add_variable_curve_to_target(*target, curve);
            }
            ctx.checkpoint().await;
        }
        clips.push(stager.clip(clip));
    }
    clips
}
