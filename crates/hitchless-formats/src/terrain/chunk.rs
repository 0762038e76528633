//! The geometry of one chunk. Every vertex follows from the whole map, so chunks meet exactly.

use hitchless_core::{Attribute, LoadContext, MeshData, Topology};

use super::heightmap::Heights;

fn unit([x, y, z]: [f32; 3]) -> [f32; 3] {
    let length = (x * x + y * y + z * z).sqrt();
    [x / length, y / length, z / length]
}

/// The rise from one sample to the next at `index`, in a line of `count` heights. At an end it is that of
/// the curve through three samples, so that the tile on the other side finds nearly the same.
fn slope(index: usize, count: usize, height: impl Fn(usize) -> f32) -> f32 {
    let from_end = |[end, next, third]: [usize; 3]| {
        (4.0 * (height(next) - height(end)) - (height(third) - height(end))) / 2.0
    };
    match index {
        _ if count == 2 => height(1) - height(0),
        0 => from_end([0, 1, 2]),
        _ if index == count - 1 => -from_end([index, index - 1, index - 2]),
        _ => (height(index + 1) - height(index - 1)) / 2.0,
    }
}

/// `left` and `top` count from the terrain's own edge.
pub(super) async fn build(
    ctx: &LoadContext,
    map: &Heights,
    [left, top]: [usize; 2],
    cells: usize,
) -> MeshData {
    let [last_column, last_row] = map.cells();
    let (right, bottom) = (last_column.min(left + cells), last_row.min(top + cells));
    let (step_x, step_z) = (map.size[0] / last_column as f32, map.size[2] / last_row as f32);
    let across = right - left + 1;
    let count = across * (bottom - top + 1);
    let (mut positions, mut normals) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let (mut tangents, mut coordinates) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut indices = Vec::with_capacity(6 * count);
    for row in top..=bottom {
        for column in left..=right {
            let (i, j) = (column + map.apron, row + map.apron);
            let along_x = slope(i, map.columns, |i| map.at(i, j)) / step_x;
            let along_z = slope(j, map.rows, |j| map.at(i, j)) / step_z;
            if row < bottom && column < right {
                let (here, below) = (positions.len() as u32, (positions.len() + across) as u32);
                indices.extend([here, below, here + 1, here + 1, below, below + 1]);
            }
            let ([x, z], [tx, ty, tz]) = (map.place(i, j), unit([1.0, along_x, 0.0]));
            positions.push([x, map.at(i, j), z]);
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
