//! Geometry.

use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::mesh::morph::MorphAttributes;
use bevy::mesh::{Indices, PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use bytemuck::Pod;
use hitchless::model::MorphTarget;
use hitchless::{Attribute, MeshData, Topology};

/// Moves the arrays, without a copy if `data` is the last of its clones. Bevy draws a mesh that has
/// joints only with a skin, so they are left out unless it is `skinned`.
pub(super) fn convert(data: Option<Arc<MeshData>>, skinned: bool) -> Mesh {
    let data = data.map(Arc::unwrap_or_clone).unwrap_or_default();
    let topology = match data.topology {
        Topology::Points => PrimitiveTopology::PointList,
        Topology::Lines => PrimitiveTopology::LineList,
        Topology::LineStrip => PrimitiveTopology::LineStrip,
        Topology::TriangleStrip => PrimitiveTopology::TriangleStrip,
        _ => PrimitiveTopology::TriangleList,
    };
    let skinned = skinned
        && [Attribute::Joints(0), Attribute::Weights(0)].iter().all(|it| data.get(it).is_some());
    let narrow = data.positions().len() <= usize::from(u16::MAX);
    let mut mesh = Mesh::new(topology, RenderAssetUsages::default());
    for (attribute, values) in data.attributes {
        use VertexAttributeValues::{Float32x2, Float32x3, Float32x4, Uint16x4};
        let (target, values) = match attribute {
            Attribute::Position => (Mesh::ATTRIBUTE_POSITION, Float32x3(grouped(values))),
            Attribute::Normal => (Mesh::ATTRIBUTE_NORMAL, Float32x3(grouped(values))),
            Attribute::Tangent => (Mesh::ATTRIBUTE_TANGENT, Float32x4(grouped(values))),
            Attribute::TexCoord(0) => (Mesh::ATTRIBUTE_UV_0, Float32x2(grouped(values))),
            Attribute::TexCoord(1) => (Mesh::ATTRIBUTE_UV_1, Float32x2(grouped(values))),
            Attribute::Color(0) => (Mesh::ATTRIBUTE_COLOR, Float32x4(grouped(values))),
            Attribute::Weights(0) if skinned => {
                (Mesh::ATTRIBUTE_JOINT_WEIGHT, Float32x4(grouped(values)))
            }
            Attribute::Joints(0) if skinned => {
                let joints = values.as_chunks().0.iter().map(|four| four.map(|joint| joint as u16));
                (Mesh::ATTRIBUTE_JOINT_INDEX, Uint16x4(joints.collect()))
            }
            _ => continue,
        };
        mesh.insert_attribute(target, values);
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

fn grouped<T: Pod>(values: Vec<f32>) -> Vec<T> {
    bytemuck::try_cast_vec(values)
        .unwrap_or_else(|(_, values)| bytemuck::pod_collect_to_vec(&values))
}

/// One for each vertex.
pub(super) fn morph(
    target: &MorphTarget,
    vertices: usize,
) -> impl Iterator<Item = MorphAttributes> {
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
