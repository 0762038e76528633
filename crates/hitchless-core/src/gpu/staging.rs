//! Memory that a worker fills and the GPU copies a texture from, and where each row lies in it.

use std::any::Any;

use super::backend::{Shape, Slice};
use super::shape::TextureDesc;

/// Graphics APIs copy from rows that are padded to a multiple of this.
pub(super) const ROW_ALIGNMENT: usize = 256;
/// Direct3D 12 copies from any other offset by way of a second buffer.
const OFFSET_ALIGNMENT: usize = 512;

/// An uploader's staging memory. It can only be written to.
pub trait Staging: Any + Send {
    /// Copies `data` to `offset`.
    fn write(&mut self, offset: usize, data: &[u8]);

    /// Called on the worker, after the last write.
    fn finish(&mut self);
}

/// Gives staging memory of at least this size, on a worker. `None` if there is none to be had.
pub type StagingFactory = Box<dyn Fn(u64) -> Option<Box<dyn Staging>> + Send + Sync>;

/// Where the rows of a copy lie in staging memory.
#[derive(Clone, Copy, Debug)]
pub struct StagedRows {
    /// That of the first.
    pub offset: u64,
    /// The bytes from one to the next.
    pub stride: u32,
}

/// Rows of one level.
struct Run {
    /// Where they begin in the texture's bytes, and how many bytes they are there.
    start: usize,
    len: usize,
    row_bytes: usize,
    staged_at: usize,
}

impl Run {
    fn stride(&self) -> usize {
        self.row_bytes.next_multiple_of(ROW_ALIGNMENT)
    }

    fn staged_offset(&self, offset: usize) -> usize {
        let within = offset - self.start;
        self.staged_at + within / self.row_bytes * self.stride() + within % self.row_bytes
    }
}

/// The places of some whole rows of a texture.
pub(crate) struct StagingLayout {
    runs: Vec<Run>,
    start: usize,
    len: usize,
    staged_len: usize,
}

impl StagingLayout {
    /// For the `len` bytes from `start` on.
    pub(crate) fn new(desc: &TextureDesc, start: usize, len: usize) -> Self {
        let (mut runs, mut at, mut staged_len) = (Vec::new(), start, 0);
        while at < start + len {
            let slice = Shape::Texture(*desc).slice_at(at, (start + len - at) as u64);
            let row_bytes = slice.region.map_or(slice.len, |region| region.row_bytes as usize);
            let run = Run { start: at, len: slice.len, row_bytes, staged_at: staged_len };
            at += slice.len;
            staged_len = run.staged_offset(at).next_multiple_of(OFFSET_ALIGNMENT);
            runs.push(run);
        }
        Self { runs, start, len, staged_len }
    }

    pub(crate) fn stage(self, factory: &StagingFactory) -> Option<StagedPiece> {
        Some(StagedPiece { memory: factory(self.staged_len as u64)?, layout: self, filled: 0 })
    }

    fn run_at(&self, offset: usize) -> &Run {
        &self.runs[self.runs.partition_point(|run| run.start + run.len <= offset)]
    }
}

/// Some whole rows of a texture, in staging memory.
pub(crate) struct StagedPiece {
    memory: Box<dyn Staging>,
    layout: StagingLayout,
    filled: usize,
}

impl StagedPiece {
    pub(crate) fn len(&self) -> usize {
        self.layout.len
    }

    pub(crate) fn is_full(&self) -> bool {
        self.filled == self.len()
    }

    /// Takes as many of the next bytes as fit, and returns their number.
    pub(crate) fn fill(&mut self, bytes: &[u8]) -> usize {
        let all = bytes.len().min(self.len() - self.filled);
        let mut rest = &bytes[..all];
        while !rest.is_empty() {
            let offset = self.layout.start + self.filled;
            let run = self.layout.run_at(offset);
            let unbroken = if run.stride() == run.row_bytes { run.len } else { run.row_bytes };
            let len = rest.len().min(unbroken - (offset - run.start) % unbroken);
            self.memory.write(run.staged_offset(offset), &rest[..len]);
            (rest, self.filled) = (&rest[len..], self.filled + len);
        }
        all
    }

    pub(crate) fn finish(mut self) -> Self {
        self.memory.finish();
        self
    }

    /// The memory, and where the rows of `slice` are in it.
    pub(super) fn locate(&self, slice: &Slice) -> (&dyn Staging, StagedRows) {
        let run = self.layout.run_at(slice.offset);
        let offset = run.staged_offset(slice.offset) as u64;
        (&*self.memory, StagedRows { offset, stride: run.stride() as u32 })
    }
}
