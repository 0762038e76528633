//! What a mesh's pipelines and buffers depend on, without its vertices.

use std::hash::{DefaultHasher, Hash, Hasher};

use bevy::asset::RenderAssetUsages;
use bevy::mesh::morph::MorphAttributes;
use bevy::mesh::{
    Indices, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues, VertexFormat,
};
use bevy::prelude::*;
use bevy::render::render_resource::IndexFormat;
use bytemuck::Pod;

pub(crate) struct Shape {
    /// Equal for meshes that share their pipelines.
    pub(crate) key: u64,
    pub(crate) has_morph_targets: bool,
    topology: PrimitiveTopology,
    indices: Option<IndexFormat>,
    attributes: Box<[MeshVertexAttribute]>,
}

impl Shape {
    pub(crate) fn of(mesh: &Mesh) -> Self {
        let attributes: Box<[_]> = mesh.attributes().map(|(attribute, _)| *attribute).collect();
        let (topology, has_morph_targets) = (mesh.primitive_topology(), mesh.has_morph_targets());
        let indices = mesh.indices().map(IndexFormat::from);
        let mut hasher = DefaultHasher::new();
        (topology, has_morph_targets, indices.filter(|_| topology.is_strip())).hash(&mut hasher);
        attributes.iter().for_each(|attribute| (attribute.id, attribute.format).hash(&mut hasher));
        Self { key: hasher.finish(), has_morph_targets, topology, indices, attributes }
    }

    pub(crate) fn is_skinned(&self) -> bool {
        self.attributes.iter().any(|attribute| attribute.id == Mesh::ATTRIBUTE_JOINT_INDEX.id)
    }

    /// A mesh of this shape with three vertices, all of them zero.
    pub(crate) fn sample(&self) -> Mesh {
        let mut mesh = Mesh::new(self.topology, RenderAssetUsages::default());
        for &attribute in &self.attributes {
            let zeros =
                (1..=4).find_map(|width| values(attribute.format, width, vec![0.0; 3 * width]));
            if let Some(zeros) = zeros {
                mesh.insert_attribute(attribute, zeros);
            }
        }
        match self.indices {
            Some(IndexFormat::Uint16) => mesh.insert_indices(Indices::U16(vec![0, 1, 2])),
            Some(IndexFormat::Uint32) => mesh.insert_indices(Indices::U32(vec![0, 1, 2])),
            None => {}
        }
        if self.has_morph_targets {
            mesh.set_morph_targets(vec![MorphAttributes::default(); 3]);
        }
        mesh
    }
}

/// An attribute with `width` numbers for each vertex, in `format`. Floats are not copied. `None` if the
/// format has another width, or is none that glTF has.
pub(crate) fn values(
    format: VertexFormat,
    width: usize,
    numbers: Vec<f32>,
) -> Option<VertexAttributeValues> {
    fn grouped<N: Pod, T: Pod>(numbers: Vec<N>) -> Vec<T> {
        bytemuck::try_cast_vec(numbers)
            .unwrap_or_else(|(_, numbers)| bytemuck::pod_collect_to_vec(&numbers))
    }
    macro_rules! convert {
        ($($($name:ident $width:literal)* => $numbers:expr,)*) => {
            match (format, width) {
                $($((VertexFormat::$name, $width) => VertexAttributeValues::$name(grouped($numbers)),)*)*
                _ => return None,
            }
        };
    }
    macro_rules! whole {
        ($type:ty, $scale:expr) => {
            numbers.iter().map(|it| (it * $scale).round() as $type).collect::<Vec<_>>()
        };
    }
    Some(convert! {
        Float32 1 Float32x2 2 Float32x3 3 Float32x4 4 => numbers,
        Uint32 1 Uint32x2 2 Uint32x3 3 Uint32x4 4 => whole!(u32, 1.0),
        Uint16x2 2 Uint16x4 4 => whole!(u16, 1.0),
        Sint16x2 2 Sint16x4 4 => whole!(i16, 1.0),
        Uint8x2 2 Uint8x4 4 => whole!(u8, 1.0),
        Sint8x2 2 Sint8x4 4 => whole!(i8, 1.0),
        Unorm16x2 2 Unorm16x4 4 => whole!(u16, 65535.0),
        Snorm16x2 2 Snorm16x4 4 => whole!(i16, 32767.0),
        Unorm8x2 2 Unorm8x4 4 => whole!(u8, 255.0),
        Snorm8x2 2 Snorm8x4 4 => whole!(i8, 127.0),
    })
}
