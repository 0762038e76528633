//! Geometry in main memory, before it is packed for the GPU.

use std::sync::Arc;

use crate::base::error::{Error, Result};

/// What a value on each vertex means.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Attribute {
    /// Three floats.
    Position,
    /// Three floats. If wanted and absent: +Z.
    Normal,
    /// Four floats, the last being the handedness. If wanted and absent: +X.
    Tangent,
    /// Two floats. If wanted and absent: zero.
    TexCoord(u8),
    /// Four floats, linear. If wanted and absent: white.
    Color(u8),
    /// Four indices into a skin's joints; 16-bit integers on the GPU. If wanted and absent: zero.
    Joints(u8),
    /// Four floats. If wanted and absent: all weight on the first joint of set 0.
    Weights(u8),
    /// A named attribute with this many floats, from 1 to 4. If wanted and absent: zero.
    Custom(Arc<str>, u8),
}

impl Attribute {
    /// The number of values for each vertex.
    pub fn components(&self) -> usize {
        match self {
            Self::TexCoord(_) => 2,
            Self::Position | Self::Normal => 3,
            Self::Tangent | Self::Color(_) | Self::Joints(_) | Self::Weights(_) => 4,
            Self::Custom(_, components) => usize::from(*components).clamp(1, 4),
        }
    }

    pub(crate) fn default_value(&self) -> [f32; 4] {
        match self {
            Self::Normal => [0.0, 0.0, 1.0, 0.0],
            Self::Tangent => [1.0, 0.0, 0.0, 1.0],
            Self::Color(_) => [1.0; 4],
            Self::Weights(0) => [1.0, 0.0, 0.0, 0.0],
            _ => [0.0; 4],
        }
    }
}

/// How vertices join up. These are the ones that every graphics API has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topology {
    /// Each is a point.
    Points,
    /// Each two are a line.
    Lines,
    /// Each joins the one before.
    LineStrip,
    /// Each three are a triangle, counter-clockwise from the front.
    #[default]
    Triangles,
    /// Each makes a triangle with the two before.
    TriangleStrip,
}

/// Geometry as plain arrays: what a loader or a game makes, and what is kept for collision.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MeshData {
    /// How the vertices join up.
    pub topology: Topology,
    /// The values of each attribute, vertex after vertex.
    pub attributes: Vec<(Attribute, Vec<f32>)>,
    /// The order of the vertices, if not the one that they are in.
    pub indices: Option<Vec<u32>>,
}

impl MeshData {
    /// A mesh of these positions and nothing else.
    pub fn new(topology: Topology, positions: Vec<[f32; 3]>) -> Self {
        Self { topology, ..Self::default() }.with(Attribute::Position, positions)
    }

    /// Adds or replaces an attribute.
    #[must_use]
    pub fn with<const N: usize>(mut self, attribute: Attribute, values: Vec<[f32; N]>) -> Self {
        self.attributes.retain(|(known, _)| *known != attribute);
        self.attributes.push((attribute, values.into_flattened()));
        self
    }

    /// Sets the indices.
    #[must_use]
    pub fn with_indices(self, indices: Vec<u32>) -> Self {
        Self { indices: Some(indices), ..self }
    }

    /// The values of an attribute, vertex after vertex.
    pub fn get(&self, attribute: &Attribute) -> Option<&[f32]> {
        self.attributes.iter().find(|(known, _)| known == attribute).map(|(_, v)| v.as_slice())
    }

    /// The positions; empty if there are none.
    pub fn positions(&self) -> &[[f32; 3]] {
        self.get(&Attribute::Position).unwrap_or_default().as_chunks().0
    }

    /// The memory that the arrays take.
    pub fn byte_len(&self) -> u64 {
        let values: usize = self.attributes.iter().map(|(_, values)| values.len()).sum();
        4 * (values + self.indices.as_ref().map_or(0, Vec::len)) as u64
    }

    /// See [`Mesh::uv_span`](crate::Mesh::uv_span). It looks at a sample of the triangles, whose indices
    /// must have been checked.
    pub(crate) fn uv_span(&self) -> f32 {
        const SAMPLE: usize = 256;
        let uvs: &[[f32; 2]] = self.get(&Attribute::TexCoord(0)).unwrap_or_default().as_chunks().0;
        let positions = self.positions();
        let step = match self.topology {
            Topology::Triangles if !uvs.is_empty() => 3,
            Topology::TriangleStrip if !uvs.is_empty() => 1,
            _ => return 0.0,
        };
        let corners = self.indices.as_ref().map_or(positions.len(), Vec::len);
        let firsts = (0..corners.saturating_sub(2)).step_by(step * (corners / step / SAMPLE + 1));
        let (mut area, mut uv_area) = (0.0, 0.0);
        for first in firsts {
            let vertex = |at: usize| self.indices.as_ref().map_or(at, |all| all[at] as usize);
            let [a, b, c] = [first, first + 1, first + 2].map(vertex);
            let side = |to: usize| [0, 1, 2].map(|axis| positions[to][axis] - positions[a][axis]);
            let uv_side = |to: usize| [0, 1].map(|axis| uvs[to][axis] - uvs[a][axis]);
            let (p, q, s, t) = (side(b), side(c), uv_side(b), uv_side(c));
            let cross = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| f64::from(p[i] * q[j] - p[j] * q[i]));
            area += cross.iter().map(|part| part * part).sum::<f64>().sqrt();
            uv_area += f64::from(s[0] * t[1] - s[1] * t[0]).abs();
        }
        Some((area / uv_area).sqrt() as f32).filter(|span| span.is_finite()).unwrap_or(0.0)
    }

    /// Refuses a mesh that is empty or whose attributes differ in length.
    pub(crate) fn check(&self) -> Result<()> {
        let count = self.positions().len();
        if count == 0 || self.indices.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::malformed("the mesh has no vertices"));
        }
        if u32::try_from(count.max(self.indices.as_ref().map_or(0, Vec::len))).is_err() {
            return Err(Error::malformed("the mesh has more than 2^32 vertices or indices"));
        }
        match self.attributes.iter().find(|(a, values)| values.len() != count * a.components()) {
            None => Ok(()),
            Some((attribute, values)) => Err(Error::malformed(format_args!(
                "{attribute:?} has {} values, and {count} vertices need {}",
                values.len(),
                count * attribute.components()
            ))),
        }
    }
}
