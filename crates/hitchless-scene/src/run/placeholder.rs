//! The mesh that stands in for a missing model.

use glam::Vec3;
use hitchless_core::{Attribute, MeshData, Topology};

/// An octahedron that is one metre across.
pub(super) fn octahedron() -> MeshData {
    let normals: Vec<[f32; 3]> = [1.0, -1.0]
        .iter()
        .flat_map(|&sign| Vec3::AXES.map(|axis| (axis * sign).to_array()))
        .collect();
    let corners = normals.iter().map(|normal| normal.map(|part| part / 2.0)).collect();
    MeshData::new(Topology::Triangles, corners)
        .with(Attribute::Normal, normals)
        .with_indices(vec![0, 1, 2, 1, 3, 2, 3, 4, 2, 4, 0, 2, 1, 0, 5, 3, 1, 5, 4, 3, 5, 0, 4, 5])
}
