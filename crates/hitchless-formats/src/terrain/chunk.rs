//! The geometry of one chunk. Every vertex follows from the whole map, so chunks meet exactly.

use hitchless_core::{Attribute, LoadContext, MeshData, Topology};

use super::heightmap::Heights;

fn unit([x, y, z]: [f32; 3]) -> [f32; 3] {
    let length = (x * x + y * y + z * z).sqrt();
    [x / length, y / length, z / length]
}

pub(super) async fn build(
    ctx: &LoadContext,
    map: &Heights,
    [left, top]: [usize; 2],
    cells: usize,
) -> MeshData {
    let (last_column, last_row) = (map.columns - 1, map.rows - 1);
    let (right, bottom) = (last_column.min(left + cells), last_row.min(top + cells));
    let (step_x, step_z) = (map.size[0] / last_column as f32, map.size[2] / last_row as f32);
    let across = right - left + 1;
    let count = across * (bottom - top + 1);
    let (mut positions, mut normals) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let (mut tangents, mut coordinates) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut indices = Vec::with_capacity(6 * count);
    for row in top..=bottom {
        let (north, south) = (row.saturating_sub(1), last_row.min(row + 1));
        for column in left..=right {
            let (west, east) = (column.saturating_sub(1), last_column.min(column + 1));
            let along_x = (map.at(east, row) - map.at(west, row)) / ((east - west) as f32 * step_x);
            let along_z =
                (map.at(column, south) - map.at(column, north)) / ((south - north) as f32 * step_z);
            if row < bottom && column < right {
                let (here, below) = (positions.len() as u32, (positions.len() + across) as u32);
                indices.extend([here, below, here + 1, here + 1, below, below + 1]);
            }
            let ([x, z], [tx, ty, tz]) = (map.place(column, row), unit([1.0, along_x, 0.0]));
            positions.push([x, map.at(column, row), z]);
            normals.push(unit([-along_x, 1.0, -along_z]));
            tangents.push([tx, ty, tz, 1.0]);
            coordinates.push([column as f32 / last_column as f32, row as f32 / last_row as f32]);
        }
        ctx.checkpoint().await;
    }
    MeshData::new(Topology::Triangles, positions)
        .with(Attribute::Normal, normals)
        .with(Attribute::Tangent, tangents)
        .with(Attribute::TexCoord(0), coordinates)
        .with_indices(indices)
}
