//! The size, format and layout of textures and buffers.

use std::ops::{BitOr, Range};

use super::format::TextureFormat;
use crate::base::error::{Error, Result};

/// What the GPU may do with a texture or buffer. Combine with `|`. An uploader ignores flags
/// that mean nothing for the kind of object, and adds what it needs to write to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage(u32);

impl Usage {
    /// Nothing beyond what the object is for.
    pub const NONE: Self = Self(0);
    /// It can be copied from, and so read back.
    pub const COPY_SRC: Self = Self(1);
    /// Shaders can use it as storage.
    pub const STORAGE: Self = Self(2);
    /// A texture that can be drawn to.
    pub const RENDER_TARGET: Self = Self(4);
    /// A vertex buffer.
    pub const VERTEX: Self = Self(8);
    /// An index buffer.
    pub const INDEX: Self = Self(16);
    /// A uniform buffer.
    pub const UNIFORM: Self = Self(32);

    /// Whether every flag of `other` is set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Usage {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What a texture's layers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureKind {
    /// One picture.
    Flat,
    /// Any number of pictures.
    Array,
    /// Six square faces: +X, -X, +Y, -Y, +Z, -Z.
    Cube,
    /// Six faces for each cube.
    CubeArray,
    /// Slices in depth, whose number halves with each level.
    Volume,
}

/// The shape of a texture. Its bytes lie level after level, largest first; within a level layer
/// after layer; within a layer one row of blocks after another from the top, with no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TextureDesc {
    /// The width of level 0.
    pub width: u32,
    /// The height of level 0.
    pub height: u32,
    /// The number of layers in level 0.
    pub layers: u32,
    /// What they are.
    pub kind: TextureKind,
    /// The number of mip levels.
    pub levels: u32,
    /// How texels are stored.
    pub format: TextureFormat,
    /// What it can be used for besides sampling.
    pub usage: Usage,
}

impl TextureDesc {
    /// One level and one layer, for sampling.
    pub fn new(width: u32, height: u32, format: TextureFormat) -> Self {
        Self {
            width,
            height,
            layers: 1,
            kind: TextureKind::Flat,
            levels: 1,
            format,
            usage: Usage::NONE,
        }
    }

    /// Sets the number of mip levels.
    #[must_use]
    pub fn with_levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    /// Sets what its layers are, and their number.
    #[must_use]
    pub fn with_layers(self, kind: TextureKind, layers: u32) -> Self {
        Self { kind, layers, ..self }
    }

    /// The same texture without the levels above `level`.
    #[must_use]
    pub fn from_level(self, level: u32) -> Self {
        let ((width, height), layers) = (self.level_size(level), self.level_layers(level));
        Self { width, height, layers, levels: self.levels.saturating_sub(level), ..self }
    }

    /// Sets what it can be used for besides sampling.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// The number of levels in a chain that goes down to one texel.
    pub fn full_levels(&self) -> u32 {
        let depth = if self.kind == TextureKind::Volume { self.layers } else { 1 };
        (self.width | self.height | depth | 1).ilog2() + 1
    }

    /// The width and height of `level`.
    pub fn level_size(&self, level: u32) -> (u32, u32) {
        let shrink = |side: u32| side.checked_shr(level).unwrap_or(0).max(1);
        (shrink(self.width), shrink(self.height))
    }

    /// The number of layers in `level`.
    pub fn level_layers(&self, level: u32) -> u32 {
        let halvings = if self.kind == TextureKind::Volume { level } else { 0 };
        self.layers.checked_shr(halvings).unwrap_or(0).max(1)
    }

    /// Where `level`, with all its layers, lies in the texture's bytes.
    pub fn level_range(&self, level: u32) -> Range<usize> {
        let at = |level| usize::try_from(self.with_levels(level).byte_len()).unwrap_or(usize::MAX);
        at(level)..at(level.saturating_add(1))
    }

    /// The bytes in all levels and layers.
    pub fn byte_len(&self) -> u64 {
        let level_bytes = |level| {
            let rows = self.rows(level) * u64::from(self.level_layers(level));
            self.row_bytes(level).saturating_mul(rows)
        };
        (0..self.levels.min(32)).map(level_bytes).fold(0, u64::saturating_add)
    }

    pub(crate) fn row_bytes(&self, level: u32) -> u64 {
        let blocks = self.level_size(level).0.div_ceil(self.format.block_size().0);
        u64::from(blocks) * u64::from(self.format.block_bytes())
    }

    /// The rows of blocks in a layer of `level`.
    pub(crate) fn rows(&self, level: u32) -> u64 {
        self.level_size(level).1.div_ceil(self.format.block_size().1).into()
    }

    /// Refuses a shape that no graphics API would take.
    pub fn check(&self) -> Result<()> {
        let Self { width, height, layers, levels, kind, .. } = *self;
        let layers_fit = match kind {
            TextureKind::Flat => layers == 1,
            TextureKind::Cube => layers == 6 && width == height,
            TextureKind::CubeArray => layers.is_multiple_of(6) && width == height,
            TextureKind::Array | TextureKind::Volume => true,
        };
        let cause = if width == 0 || height == 0 || layers == 0 {
            format!("a texture of {width} x {height} x {layers} is empty")
        } else if !layers_fit {
            format!("a texture of the kind {kind:?} cannot be {width} x {height} x {layers}")
        } else if levels == 0 || levels > self.full_levels() {
            format!("a texture of {width} x {height} cannot have {levels} mip levels")
        } else {
            return Ok(());
        };
        Err(Error::malformed(cause))
    }
}

/// A band of whole rows of blocks in one level and layer of a texture. It is measured in texels,
/// and ends at the level's edges even where its blocks reach beyond them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureRegion {
    /// The mip level.
    pub level: u32,
    /// The layer, face or slice.
    pub layer: u32,
    /// The first row, from the top.
    pub y: u32,
    /// The width of the level.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// The bytes in one row of blocks of the data, which has no padding.
    pub row_bytes: u32,
}

/// The shape of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct BufferDesc {
    /// Its size: a multiple of 4, and not 0.
    pub size: u64,
    /// What it can be used for.
    pub usage: Usage,
}
