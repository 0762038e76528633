//! The bytes of a KTX2's levels, with their supercompression undone.

use std::io::Read;
use std::time::Duration;

use hitchless_core::{Error, ErrorKind, LoadContext, Result};
use ktx2::{Reader, SupercompressionScheme};

use crate::cut_off;

/// A zstd stream gives nothing until it has filled its window, which may be this large.
const USUAL_WINDOW: u64 = 8 << 20;
const ZSTD_NANOS_PER_BYTE: u64 = 5;

/// A file, and the level in it that is being read.
pub(super) struct Levels<'a> {
    pub(super) file: &'a Reader<&'a [u8]>,
    open: Box<dyn Read + Send + 'a>,
}

impl<'a> Levels<'a> {
    pub(super) fn new(file: &'a Reader<&'a [u8]>) -> Self {
        Self { file, open: Box::new(std::io::empty()) }
    }

    /// The bytes of a layer and of those after it in its level. Layers are asked for in order.
    pub(super) async fn stream(
        &mut self,
        ctx: &LoadContext,
        level: u32,
        layer: u32,
    ) -> Result<&mut (dyn Read + Send + 'a)> {
        if layer == 0 {
            let level = self.file.levels().nth(level as usize);
            let level = level.ok_or_else(|| cut_off("a level is missing"))?;
            self.open = match self.file.header().supercompression_scheme {
                None => Box::new(level.data),
                Some(SupercompressionScheme::ZLIB) => {
                    Box::new(flate2::bufread::ZlibDecoder::new(level.data))
                }
                Some(SupercompressionScheme::Zstandard) => {
                    let window = level.uncompressed_byte_length.min(USUAL_WINDOW);
                    ctx.indivisible(Duration::from_nanos(ZSTD_NANOS_PER_BYTE * window)).await;
                    let stream = ruzstd::decoding::StreamingDecoder::new(level.data);
                    Box::new(stream.map_err(|e| Error::malformed(format_args!("bad zstd: {e}")))?)
                }
                Some(other) => return Err(unsupported(format_args!("supercompression {other:?}"))),
            };
        }
        Ok(&mut *self.open)
    }
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("this build cannot read a KTX2 with {what}"))
}
