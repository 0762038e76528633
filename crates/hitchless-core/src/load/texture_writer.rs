//! Takes a texture's bytes in order, and sends them to the GPU piece by piece.
//!
//! Where the uploader has staging memory that a worker may fill, the bytes go straight into that, and
//! the pump only records copies.

use std::sync::Arc;

use super::context::LoadContext;
use crate::base::bytes::BytesMut;
use crate::base::error::{Error, Result};
use crate::gpu::backend::Shape;
use crate::gpu::resource::{Payload, Resource};
use crate::gpu::shape::TextureDesc;
use crate::gpu::staging::{StagedPiece, StagingLayout};
use crate::gpu::texture::Texture;

/// A piece in main memory is about this large.
const BAND_BYTES: u64 = 2 << 20;
/// A piece in staging memory is whole levels of up to this size together, or else one level up to the
/// next size. A level that is written in parts is first cleared by the GPU.
const STAGED_BYTES: u64 = 6 << 20;
const LARGEST_STAGED_LEVEL: u64 = 16 << 20;

/// A texture whose bytes a loader is writing, laid out as its description says.
pub struct TextureWriter<'a> {
    ctx: &'a LoadContext,
    desc: TextureDesc,
    resource: Arc<Resource>,
    /// Where the piece begins in the texture's bytes.
    offset: usize,
    piece: Option<Piece>,
}

enum Piece {
    /// With the number of bytes that are filled.
    Memory(BytesMut, usize),
    Staged(StagedPiece),
}

impl<'a> TextureWriter<'a> {
    /// Begins a texture that keeps no copy in main memory.
    pub fn new(ctx: &'a LoadContext, desc: TextureDesc) -> Result<Self> {
        let resource = ctx.resource(ctx.port().texture_shape(desc)?, None);
        Ok(Self { ctx, desc, resource, offset: 0, piece: None })
    }

    /// Adds the next bytes.
    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            // Its staging memory may have gone with it.
            if self.resource.port.device.is_lost() {
                return Err(Error::device_lost());
            }
            let mut piece = match self.piece.take() {
                Some(piece) => piece,
                None => self.begin_piece().await?,
            };
            let (taken, is_full) = match &mut piece {
                Piece::Memory(buffer, filled) => {
                    let taken = bytes.len().min(buffer.len() - *filled);
                    buffer[*filled..][..taken].copy_from_slice(&bytes[..taken]);
                    *filled += taken;
                    (taken, *filled == buffer.len())
                }
                Piece::Staged(staged) => (staged.fill(bytes), staged.is_full()),
            };
            bytes = &bytes[taken..];
            if is_full {
                self.send(piece)?;
            } else {
                self.piece = Some(piece);
            }
        }
        Ok(())
    }

    /// The texture, all of whose bytes must have been written.
    pub fn finish(self) -> Result<Texture> {
        if self.offset as u64 != self.desc.byte_len() {
            return Err(Error::malformed("the texture has too few bytes"));
        }
        Ok(Texture { resource: self.resource, desc: self.desc })
    }

    async fn begin_piece(&mut self) -> Result<Piece> {
        if self.offset as u64 >= self.desc.byte_len() {
            return Err(Error::malformed("the texture has too many bytes"));
        }
        let rest_of_level = Shape::Texture(self.desc).slice_at(self.offset, u64::MAX).len as u64;
        let most = if rest_of_level <= LARGEST_STAGED_LEVEL { rest_of_level } else { 0 };
        let len = self.piece_len(most.max(STAGED_BYTES));
        if let Some(factory) = self.ctx.staging_factory(&self.desc, len) {
            self.ctx.announce(len as u64).await?;
            if let Some(staged) = StagingLayout::new(&self.desc, self.offset, len).stage(&factory) {
                return Ok(Piece::Staged(staged));
            }
        }
        Ok(Piece::Memory(self.ctx.buffer(self.piece_len(BAND_BYTES) as u64).await?, 0))
    }

    /// Whole levels of at most `most` bytes together, or else rows of the next level.
    fn piece_len(&self, most: u64) -> usize {
        let shape = Shape::Texture(self.desc);
        let mut len = shape.slice_at(self.offset, most).len;
        while ((self.offset + len) as u64) < self.desc.byte_len() {
            let next = shape.slice_at(self.offset + len, u64::MAX).len;
            if (len + next) as u64 > most {
                break;
            }
            len += next;
        }
        len
    }

    fn send(&mut self, piece: Piece) -> Result<()> {
        let payload = match piece {
            Piece::Memory(buffer, _) => Payload::Memory(buffer.freeze()),
            Piece::Staged(staged) => Payload::Staged(staged.finish()),
        };
        let offset = self.offset;
        self.offset += payload.len();
        self.ctx.send_payload(&self.resource, offset, payload)
    }
}
