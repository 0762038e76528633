//! Geometry.

use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::mesh::morph::{MAX_MORPH_WEIGHTS, MorphAttributes};
use bevy::mesh::{Indices, MeshVertexAttribute, PrimitiveTopology};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use hitchless::model::{Material, MorphTarget};
use hitchless::{Attribute, LoadContext, MeshData, Model, Topology};

use super::material::uv_plan;
use super::omissions::Omissions;
use crate::shape::values;

/// Those that the game has given to Bevy's `GltfPlugin`, by their names without the first underscore.
pub(crate) type CustomAttributes = HashMap<Box<str>, MeshVertexAttribute>;

/// One primitive of a model.
pub(super) struct Source<'a> {
    pub(super) model: &'a Model,
    pub(super) mesh: usize,
    pub(super) primitive: usize,
    /// Bevy draws a mesh that has joints only with a skin, so they are left out unless its node has one.
    pub(super) skinned: bool,
}

impl Source<'_> {
    pub(super) fn material(&self) -> Option<&Material> {
        let index = self.model.meshes[self.mesh].primitives[self.primitive].material?;
        Some(&self.model.materials[index])
    }

    pub(super) async fn convert(
        &self,
        ctx: &LoadContext,
        data: Option<Arc<MeshData>>,
        custom: &CustomAttributes,
        omissions: &mut Omissions,
    ) -> Mesh {
        let group = &self.model.meshes[self.mesh];
        let mut omit = |what: String| omissions.add(what, ("mesh", self.mesh, &group.name));
        let mut data = data.map(Arc::unwrap_or_clone).unwrap_or_default();
        if let Some(material) = self.material() {
            data = uv_plan(material, true).rewrite(data);
        }
        let has_joints = |set| {
            [Attribute::Joints(set), Attribute::Weights(set)]
                .iter()
                .all(|it| data.get(it).is_some())
        };
        let sets = (0..u8::MAX).take_while(|&set| self.skinned && has_joints(set)).count() as u8;
        if sets > 1 && keep_strongest_joints(ctx, &mut data, sets).await {
            omit("Bevy moves a vertex by four joints, so only the four strongest are kept".into());
        }
        data.attributes.retain(|(attribute, _)| match attribute {
            Attribute::Joints(set) | Attribute::Weights(set) => *set == 0 && sets > 0,
            _ => true,
        });
        let mut mesh = plain(data, custom, &mut omit);
        ctx.checkpoint().await;

        let targets = &group.primitives[self.primitive].targets;
        if targets.len() > MAX_MORPH_WEIGHTS {
            omit(format!(
                "Bevy takes {MAX_MORPH_WEIGHTS} morph targets and it has more, so none is used"
            ));
        } else if !targets.is_empty() {
            let mut offsets = Vec::with_capacity(targets.len() * mesh.count_vertices());
            for target in targets.iter() {
                offsets.extend(morph(target, mesh.count_vertices()));
                ctx.checkpoint().await;
            }
            mesh.set_morph_targets(offsets);
            if let Some(names) = group.extras["targetNames"].as_array() {
                let names = names.iter().map(|name| name.as_str().unwrap_or_default().to_owned());
                mesh.set_morph_target_names(names.collect());
            }
        }
        let is_drawn = |it: &Attribute| {
            matches!(it, Attribute::Position | Attribute::Normal | Attribute::Tangent)
        };
        if targets.iter().flat_map(|target| &target.offsets).any(|(it, _)| !is_drawn(it)) {
            omit("Bevy morphs only positions, normals and tangents".into());
        }
        if sets > 0
            && let Err(error) = mesh.generate_skinned_mesh_bounds()
        {
            omit(format!("its bounds will not follow its skin: {error}"));
        }
        mesh
    }
}

/// Moves the arrays without a copy, and tells `omit` of each that Bevy has no place for.
pub(super) fn plain(
    data: MeshData,
    custom: &CustomAttributes,
    mut omit: impl FnMut(String),
) -> Mesh {
    let topology = match data.topology {
        Topology::Points => PrimitiveTopology::PointList,
        Topology::Lines => PrimitiveTopology::LineList,
        Topology::LineStrip => PrimitiveTopology::LineStrip,
        Topology::TriangleStrip => PrimitiveTopology::TriangleStrip,
        _ => PrimitiveTopology::TriangleList,
    };
    let narrow = data.positions().len() <= usize::from(u16::MAX);
    let mut mesh = Mesh::new(topology, RenderAssetUsages::default());
    for (attribute, numbers) in data.attributes {
        let width = attribute.components();
        match counterpart(&attribute, custom) {
            Ok(target) => match values(target.format, width, numbers) {
                Some(values) => mesh.insert_attribute(target, values),
                None => omit(format!(
                    "the attribute {} is left out, since its format does not hold {width} numbers",
                    target.name
                )),
            },
            Err(what) => omit(what),
        }
    }
    match data.indices {
        Some(wide) if narrow => {
            mesh.insert_indices(Indices::U16(wide.iter().map(|&index| index as u16).collect()));
        }
        Some(wide) => mesh.insert_indices(Indices::U32(wide)),
        None => {}
    }
    mesh
}

fn counterpart(
    attribute: &Attribute,
    custom: &CustomAttributes,
) -> Result<MeshVertexAttribute, String> {
    Ok(match attribute {
        Attribute::Position => Mesh::ATTRIBUTE_POSITION,
        Attribute::Normal => Mesh::ATTRIBUTE_NORMAL,
        Attribute::Tangent => Mesh::ATTRIBUTE_TANGENT,
        Attribute::TexCoord(0) => Mesh::ATTRIBUTE_UV_0,
        Attribute::TexCoord(1) => Mesh::ATTRIBUTE_UV_1,
        Attribute::Color(0) => Mesh::ATTRIBUTE_COLOR,
        Attribute::Weights(0) => Mesh::ATTRIBUTE_JOINT_WEIGHT,
        Attribute::Joints(0) => Mesh::ATTRIBUTE_JOINT_INDEX,
        Attribute::Custom(name, _) => {
            let key = name.strip_prefix('_').unwrap_or(name);
            *custom.get(key).ok_or_else(|| {
                format!(
                    "the attribute {name} is left out; \
                     `GltfPlugin::add_custom_vertex_attribute(\"{key}\", ..)` keeps it"
                )
            })?
        }
        Attribute::TexCoord(set) => return Err(format!("Bevy has no place for TEXCOORD_{set}")),
        Attribute::Color(set) => return Err(format!("Bevy has no place for COLOR_{set}")),
        _ => return Err("Bevy has no place for one of its attributes".into()),
    })
}

/// Makes the first set of joints the four strongest of all `sets`, with weights that add up to 1.
/// Returns whether any weight is lost.
async fn keep_strongest_joints(ctx: &LoadContext, data: &mut MeshData, sets: u8) -> bool {
    let (mut joints, mut weights, mut has_lost_some) = (Vec::new(), Vec::new(), false);
    let of = |attribute| data.get(&attribute).unwrap_or_default().as_chunks::<4>().0;
    let all: Vec<_> =
        (0..sets).map(|set| (of(Attribute::Weights(set)), of(Attribute::Joints(set)))).collect();
    let mut influences = Vec::new();
    for vertex in 0..data.positions().len() {
        influences.clear();
        influences.extend(all.iter().flat_map(|(w, j)| w[vertex].into_iter().zip(j[vertex])));
        influences.sort_by(|a, b| b.0.total_cmp(&a.0));
        has_lost_some |= influences[4].0 > 0.0;
        let sum: f32 = influences[..4].iter().map(|(weight, _)| weight).sum();
        weights.push([0, 1, 2, 3].map(|at| influences[at].0 / sum.max(f32::MIN_POSITIVE)));
        joints.push([0, 1, 2, 3].map(|at| influences[at].1));
        if vertex.is_multiple_of(1024) {
            ctx.checkpoint().await;
        }
    }
    *data = std::mem::take(data)
        .with(Attribute::Joints(0), joints)
        .with(Attribute::Weights(0), weights);
    has_lost_some
}

/// One for each vertex.
fn morph(target: &MorphTarget, vertices: usize) -> impl Iterator<Item = MorphAttributes> {
    let [position, normal, tangent] = [Attribute::Position, Attribute::Normal, Attribute::Tangent]
        .map(|wanted| {
            let found = target.offsets.iter().find(|(attribute, _)| *attribute == wanted);
            (found.map(|(_, values)| values), wanted.components())
        });
    (0..vertices).map(move |vertex| {
        let at = |(values, width): (Option<&Vec<f32>>, usize)| {
            values.map_or(Vec3::ZERO, |values| Vec3::from_slice(&values[vertex * width..]))
        };
        MorphAttributes::new(at(position), at(normal), at(tangent))
    })
}
