//! Makes the levels of detail of a model's meshes.

use hitchless::model::Primitive;
use hitchless::{Attribute, IndexFormat, Model, Topology};
use hitchless_formats::cooked::geometry::{Simplifications, Simplified};
use meshoptimizer_rs::{
    Attributes, Positions, SimplifyOptions, SimplifySettings, Workspace, simplify_with_attributes,
};

/// Each level aims at this part of the triangles of the one before, and is kept if it has at most half.
const REDUCTION: usize = 4;
const MOST_COARSER_LEVELS: usize = 4;
/// A level with fewer triangles is not worth simplifying again.
const FEWEST_TRIANGLES: usize = 1000;
/// No level strays by more than this part of its primitive's size.
const LARGEST_ERROR: f32 = 0.02;
/// How much a change of normal counts beside one of position.
const NORMAL_WEIGHT: f32 = 0.5;
/// Each level is said to stray by at least this many times as much as the one before, so that a viewer
/// between two is not near a third.
const LEAST_ERROR_RATIO: f32 = 1.5;

pub(crate) fn simplify(model: &Model) -> Simplifications {
    let mut all = Simplifications::default();
    for (group, (meshes, scale)) in model.meshes.iter().zip(model.mesh_scales()).enumerate() {
        for (index, primitive) in meshes.primitives.iter().enumerate() {
            let levels = levels_of(primitive).unwrap_or_default();
            all.errors.resize(all.errors.len().max(levels.len()), 0.0);
            // At any later level of the model, the primitive has its last.
            for (known, (_, error)) in all.errors.iter_mut().zip(&levels) {
                *known = known.max(error * scale);
            }
            if !levels.is_empty() {
                all.primitives
                    .insert((group, index), levels.into_iter().map(|(it, _)| it).collect());
            }
        }
    }
    let mut least = 1e-9;
    for error in &mut all.errors {
        *error = error.min(1e9).max(least);
        least = *error * LEAST_ERROR_RATIO;
    }
    all
}

/// Its levels from 1 on, each with its error in its own space. `None` if it cannot have any.
fn levels_of(primitive: &Primitive) -> Option<Vec<(Simplified, f32)>> {
    let mesh = &primitive.mesh;
    // A morph target has a value for each vertex of level 0.
    let is_fit = mesh.topology == Topology::Triangles && primitive.targets.is_empty();
    let stored =
        mesh.indices.as_ref().filter(|it| is_fit && it.count as usize >= 3 * FEWEST_TRIANGLES)?;
    let (bytes, count) = (stored.buffer.data()?, stored.count as usize / 3 * 3);
    let indices: Vec<u32> = match stored.format {
        IndexFormat::U16 => {
            bytes.as_chunks().0[..count].iter().map(|&it| u16::from_le_bytes(it).into()).collect()
        }
        IndexFormat::U32 => {
            bytes.as_chunks().0[..count].iter().map(|&it| u32::from_le_bytes(it)).collect()
        }
    };
    let (vertices, stride) = (mesh.vertices.data()?, mesh.layout.first()?.stride as usize);
    let triples = |attribute: Attribute| -> Vec<[f32; 3]> {
        let offset = mesh.stream(&attribute).map(|stream| stream.offset as usize);
        let of = |vertex: &[u8]| {
            offset.map_or([0.0; 3], |at| bytemuck::pod_read_unaligned(&vertex[at..][..12]))
        };
        vertices.chunks(stride).map(of).collect()
    };
    let (positions, normals) = (triples(Attribute::Position), triples(Attribute::Normal));
    let size = (0..3).map(|axis| mesh.bounds[1][axis] - mesh.bounds[0][axis]).fold(0.0, f32::max);

    let (mut levels, mut before) = (Vec::new(), indices.len());
    while levels.len() < MOST_COARSER_LEVELS && before >= 3 * FEWEST_TRIANGLES {
        // The border stays, since another primitive or model may meet it.
        let settings = SimplifySettings {
            target_index_count: before / REDUCTION,
            target_error: LARGEST_ERROR,
            options: SimplifyOptions::LOCK_BORDER,
        };
        let simplified = simplify_with_attributes(
            &indices,
            Positions::from_packed(&positions),
            Attributes::from_interleaved(normals.as_flattened(), normals.len(), 3, 3, 0).ok()?,
            &[NORMAL_WEIGHT; 3],
            None,
            settings,
            &mut Workspace::default(),
        );
        // It refuses numbers that are not finite, and such a mesh keeps its one level.
        let simplified = simplified.ok()?;
        if !(3..=before / 2).contains(&simplified.indices.len()) {
            break;
        }
        before = simplified.indices.len();
        let error = simplified.error.max(1e-6) * size;
        levels.push((pack(&simplified.indices, (vertices, stride), stored.format), error));
    }
    Some(levels)
}

/// With only the vertices that `indices` use, in the order of their first use.
fn pack(indices: &[u32], (vertices, stride): (&[u8], usize), format: IndexFormat) -> Simplified {
    let mut level =
        Simplified { vertices: Vec::new(), indices: Vec::new(), index_count: indices.len() as u32 };
    let mut numbers: Vec<Option<u32>> = vec![None; vertices.len() / stride];
    let width = if format == IndexFormat::U16 { 2 } else { 4 };
    for &index in indices {
        let number = *numbers[index as usize].get_or_insert_with(|| {
            level.vertices.extend(&vertices[index as usize * stride..][..stride]);
            (level.vertices.len() / stride - 1) as u32
        });
        level.indices.extend(&number.to_le_bytes()[..width]);
    }
    level.indices.resize(level.indices.len().next_multiple_of(4), 0);
    level
}
