//! Meshes on the GPU, and the layout that an engine wants them in.

use std::sync::Arc;

use super::buffer::Buffer;
use super::mesh_data::{Attribute, MeshData, Topology};
use super::shape::Usage;

/// The width of a mesh's indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexFormat {
    /// 16 bits: up to 65,535 vertices, since index 65,535 would restart a strip.
    U16,
    /// 32 bits.
    U32,
}

/// How an attribute is stored in a vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VertexFormat {
    /// One float.
    Float32,
    /// Two floats.
    Float32x2,
    /// Three floats.
    Float32x3,
    /// Four floats.
    Float32x4,
    /// Four 16-bit unsigned integers.
    Uint16x4,
}

impl VertexFormat {
    pub(crate) fn of(attribute: &Attribute) -> Self {
        match (attribute, attribute.components()) {
            (Attribute::Joints(_), _) => Self::Uint16x4,
            (_, 1) => Self::Float32,
            (_, 2) => Self::Float32x2,
            (_, 3) => Self::Float32x3,
            _ => Self::Float32x4,
        }
    }

    /// The bytes for one vertex.
    pub fn size(self) -> u64 {
        match self {
            Self::Float32 => 4,
            Self::Float32x2 | Self::Uint16x4 => 8,
            Self::Float32x3 => 12,
            Self::Float32x4 => 16,
        }
    }
}

/// Where an attribute lies in a vertex buffer: vertex `i` has it at `offset + i * stride`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VertexStream {
    /// What it means.
    pub attribute: Attribute,
    /// How it is stored.
    pub format: VertexFormat,
    /// Where the first vertex has it, in bytes.
    pub offset: u64,
    /// The bytes from one vertex to the next.
    pub stride: u64,
}

/// A mesh's index buffer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Indices {
    /// The indices, padded to a multiple of 4 bytes.
    pub buffer: Buffer,
    /// Their width.
    pub format: IndexFormat,
    /// Their number.
    pub count: u32,
}

/// Geometry for one draw call. Cheap to clone, and usable on any thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mesh {
    /// How the vertices join up.
    pub topology: Topology,
    /// The number of vertices.
    pub vertex_count: u32,
    /// All attributes of all vertices.
    pub vertices: Buffer,
    /// Where each attribute lies in `vertices`.
    pub layout: Arc<[VertexStream]>,
    /// The order of the vertices, if not the one that they are in.
    pub indices: Option<Indices>,
    /// The least and the greatest corner of the box around the positions.
    pub bounds: [[f32; 3]; 2],
    /// The metres that the way from 0 to 1 in its first texture coordinates covers, on average. It is 0
    /// if it has none.
    pub uv_span: f32,
    /// The CPU copy, if [`MeshSettings::keep_data`] asked for it.
    pub data: Option<Arc<MeshData>>,
}

impl Mesh {
    /// Whether its vertices and indices are on the GPU.
    pub fn is_uploaded(&self) -> bool {
        self.vertices.is_uploaded() && self.indices.as_ref().is_none_or(|i| i.buffer.is_uploaded())
    }

    /// Where an attribute lies in the vertex buffer.
    pub fn stream(&self, attribute: &Attribute) -> Option<&VertexStream> {
        self.layout.iter().find(|stream| stream.attribute == *attribute)
    }
}

/// The form that an engine wants its meshes in. Loads that differ in this give different assets.
///
/// ```
/// use hitchless_core::{Attribute, IndexFormat, MeshSettings};
///
/// let layout = [Attribute::Position, Attribute::Normal, Attribute::TexCoord(0)];
/// let meshes = MeshSettings::default().with_attributes(layout).with_index_format(IndexFormat::U32);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MeshSettings {
    /// Exactly these attributes in this order; see [`Attribute`] for what fills one that a mesh
    /// lacks. Default: those that the mesh has.
    pub attributes: Option<Vec<Attribute>>,
    /// Whether a vertex's attributes lie together, rather than each attribute's values. Default: yes.
    pub interleaved: bool,
    /// With a width, every mesh has indices of that width, and one too large for it fails.
    /// Default: the narrowest that fits, and none if the mesh has none.
    pub index_format: Option<IndexFormat>,
    /// Whether [`Mesh::data`] is kept, as for collision. Default: no.
    pub keep_data: bool,
    /// With this off, for an engine that uploads geometry itself, a mesh has [`Mesh::data`] and
    /// nothing on the GPU: no layout, no index buffer, and an empty vertex buffer. Default: on.
    pub upload: bool,
    /// What the buffers can be used for besides drawing.
    pub usage: Usage,
    /// Whether a cooked model's levels of detail come and go, in a game that
    /// [streams](crate::Assets::start_streaming). Meshes with kept data never stream. Default: yes.
    pub streaming: bool,
}

impl Default for MeshSettings {
    fn default() -> Self {
        Self {
            attributes: None,
            interleaved: true,
            index_format: None,
            keep_data: false,
            upload: true,
            usage: Usage::NONE,
            streaming: true,
        }
    }
}

impl MeshSettings {
    /// Sets the attributes and their order.
    #[must_use]
    pub fn with_attributes(self, attributes: impl IntoIterator<Item = Attribute>) -> Self {
        Self { attributes: Some(attributes.into_iter().collect()), ..self }
    }

    /// Turns interleaving on or off.
    #[must_use]
    pub fn with_interleaved(self, interleaved: bool) -> Self {
        Self { interleaved, ..self }
    }

    /// Sets the width of indices.
    #[must_use]
    pub fn with_index_format(self, format: IndexFormat) -> Self {
        Self { index_format: Some(format), ..self }
    }

    /// Sets whether the CPU copy is kept.
    #[must_use]
    pub fn with_keep_data(self, keep_data: bool) -> Self {
        Self { keep_data, ..self }
    }

    /// Sets whether buffers are made and uploaded.
    #[must_use]
    pub fn with_upload(self, upload: bool) -> Self {
        Self { upload, ..self }
    }

    /// Sets what the buffers can be used for besides drawing.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// Sets whether levels of detail come and go, in a game that streams.
    #[must_use]
    pub fn with_streaming(self, streaming: bool) -> Self {
        Self { streaming, ..self }
    }

    /// Whether these settings let it stream.
    #[doc(hidden)]
    pub fn allow_streaming(&self) -> bool {
        self.streaming && self.upload && !self.keep_data && Usage::COPY_SRC.contains(self.usage)
    }
}
