//! Reads meshes, with a primitive for each material, and their blend shapes.

use std::collections::{BTreeMap, HashMap};

use hitchless_core::{Attribute, LoadContext, MeshSettings, Result, Topology};
use ufbx::SceneRoot;

use super::nodes::{Numbering, extras};
use super::vertices::{Faces, Welder};
use super::{STRETCH, skin, vec3};
use crate::Value;
use crate::geometry::{Geometry, Needs};
use crate::model::{MeshGroup, Model, MorphTarget, Primitive};

/// A mesh with the materials of one node. In FBX those belong to the node.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Dressed {
    mesh: usize,
    materials: Vec<usize>,
}

impl Dressed {
    fn of(node: &ufbx::Node) -> Option<Self> {
        let materials = node.materials.iter().map(|material| material.element.typed_id as usize);
        Some(Self {
            mesh: node.mesh.as_ref()?.element.typed_id as usize,
            materials: materials.collect(),
        })
    }
}

/// The blend channels of a mesh. Each of their shapes is a morph target, in this order.
pub(super) fn blend_channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = &ufbx::BlendChannel> {
    mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels)
}

pub(super) async fn read(
    ctx: &LoadContext,
    scene: &SceneRoot,
    numbering: Numbering,
    settings: &MeshSettings,
    model: &mut Model,
) -> Result<()> {
    let mut known: HashMap<Dressed, (usize, bool)> = HashMap::new();
    for index in 0..model.nodes.len() {
        let id = numbering.first + index;
        let Some(dressed) = Dressed::of(&scene.nodes[id]) else { continue };
        let (group, has_loose_vertices) = match known.get(&dressed) {
            Some(&known) => known,
            None => {
                let mut group = empty_group(ctx, &scene.nodes[id], &scene.meshes[dressed.mesh]);
                let is_loose = fill(ctx, scene, &dressed, settings, model, &mut group).await?;
                model.meshes.push(group);
                *known.entry(dressed).or_insert((model.meshes.len() - 1, is_loose))
            }
        };
        model.nodes[index].mesh = Some(group);
        if let Some(skin) = skin::of_node(ctx, &scene.nodes[id], numbering, has_loose_vertices) {
            let bytes = size_of_val(&*skin.inverse_bind_matrices) as u64;
            model.nodes[index].skin = Some(model.skins.len());
            model.skins.push(skin);
            model.cpu_bytes += bytes;
            ctx.reserve(bytes).await?;
        }
        ctx.progress((index + 1) as f64 / model.nodes.len() as f64);
        ctx.checkpoint().await;
    }
    Ok(())
}

/// Most exporters name only the node.
fn empty_group(ctx: &LoadContext, node: &ufbx::Node, mesh: &ufbx::Mesh) -> MeshGroup {
    let name = if mesh.element.name.is_empty() { &node.element.name } else { &mesh.element.name };
    if !mesh.cache_deformers.is_empty() {
        ctx.warn(format_args!("the geometry cache that animates \"{name}\" is left out"));
    }
    let (mut names, mut weights) = (Vec::new(), Vec::new());
    for channel in blend_channels(mesh) {
        for key in &channel.keyframes {
            let named =
                if channel.keyframes.len() == 1 { &channel.element } else { &key.shape.element };
            names.push(Value::String(named.name.to_string()));
            weights.push(key.effective_weight as f32);
        }
    }
    let mut extras = extras(&mesh.element);
    if !names.is_empty() {
        let mut members =
            if let Value::Object(members) = extras { members } else { BTreeMap::new() };
        members.insert("targetNames".to_owned(), Value::Array(names));
        extras = Value::Object(members);
    }
    MeshGroup { name: name.to_string(), primitives: Vec::new(), weights, extras }
}

/// Adds the primitives. Returns whether the mesh is skinned and has vertices that no bone moves.
async fn fill(
    ctx: &LoadContext,
    scene: &SceneRoot,
    &Dressed { mesh, ref materials }: &Dressed,
    settings: &MeshSettings,
    model: &mut Model,
    group: &mut MeshGroup,
) -> Result<bool> {
    let (points, parts) =
        (scene.meshes[mesh].num_vertices, scene.meshes[mesh].material_parts.len());
    let (mut welder, mut has_loose_vertices) = (Welder::new(ctx, points).await?, false);
    for part in 0..parts {
        let material = materials.get(part).copied();
        let needs = Needs::of(material.map(|index| &model.materials[index]));
        for topology in [Topology::Triangles, Topology::Lines, Topology::Points] {
            let faces = Faces { mesh, part, topology, tangent_set: needs.tangent_set };
            let Some(mut data) = welder.weld(ctx, scene, faces).await? else { continue };
            has_loose_vertices |=
                skin::add_weights(ctx, scene, mesh, &welder.points, &mut data).await?;
            let has_normals = data.get(&Attribute::Normal).is_some();
            let targets = morph_targets(ctx, scene, mesh, &welder.points, has_normals).await?;
            let mut geometry = Geometry::new(ctx, data, targets).await?;
            let (stored_vertices, stored_indices) =
                (welder.points.len() as u32, geometry.corners() as u32);
            if topology == Topology::Triangles {
                Box::pin(needs.meet(&mut geometry, settings)).await?;
            }
            let offsets = geometry.targets.iter().flat_map(|target| &target.offsets);
            model.cpu_bytes +=
                offsets.map(|(_, values)| size_of_val(&**values) as u64).sum::<u64>();
            group.primitives.push(Primitive {
                mesh: ctx.upload_mesh(geometry.mesh, settings).await?,
                material,
                variants: BTreeMap::new(),
                targets: geometry.targets.into(),
                stored_vertices,
                stored_indices,
                extensions: Value::Null,
                extras: Value::Null,
            });
        }
    }
    if group.primitives.is_empty() {
        ctx.warn(format_args!("the mesh \"{}\" has nothing to draw", group.name));
    }
    Ok(has_loose_vertices)
}

async fn morph_targets(
    ctx: &LoadContext,
    scene: &SceneRoot,
    mesh: usize,
    points: &[u32],
    has_normals: bool,
) -> Result<Vec<MorphTarget>> {
    let keys = blend_channels(&scene.meshes[mesh]).flat_map(|channel| &channel.keyframes);
    let shapes: Vec<usize> = keys.map(|key| key.shape.element.typed_id as usize).collect();
    let mut targets = Vec::with_capacity(shapes.len());
    for shape in shapes {
        let turns_normals = has_normals && !scene.blend_shapes[shape].normal_offsets.is_empty();
        let mut offsets = Vec::new();
        for attribute in
            [Attribute::Position].into_iter().chain(turns_normals.then_some(Attribute::Normal))
        {
            let mut values = ctx.vec_with_capacity(points.len() as u64).await?;
            for points in points.chunks(4 * STRETCH) {
                values.extend(
                    points.iter().map(|&it| offset(&scene.blend_shapes[shape], &attribute, it)),
                );
                ctx.checkpoint().await;
            }
            offsets.push((attribute, values.into_flattened()));
        }
        targets.push(MorphTarget { offsets });
    }
    Ok(targets)
}

fn offset(shape: &ufbx::BlendShape, attribute: &Attribute, point: u32) -> [f32; 3] {
    let index = ufbx::get_blend_shape_offset_index(shape, point as usize) as usize;
    let all = if *attribute == Attribute::Normal {
        &shape.normal_offsets
    } else {
        &shape.position_offsets
    };
    let weight = shape.offset_weights.get(index).map_or(1.0, |&weight| weight as f32);
    all.get(index).map_or([0.0; 3], |&offset| vec3(offset).map(|part| weight * part))
}
