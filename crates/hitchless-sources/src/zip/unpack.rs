//! Undoes the compression of a zip archive's files.

use std::io::{self, Read};
use std::sync::Mutex;

use flate2::read::DeflateDecoder;
use hitchless_core::__private::lock;
use hitchless_core::{Error, ErrorKind, Result};
use rawzip::CompressionMethod;

type Input = Box<dyn Read + Send>;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Store,
    Deflate,
    Deflate64,
}

impl Method {
    pub(super) fn new(method: CompressionMethod) -> Result<Self> {
        Ok(match method {
            CompressionMethod::STORE => Self::Store,
            CompressionMethod::DEFLATE => Self::Deflate,
            CompressionMethod::DEFLATE64 => Self::Deflate64,
            other => {
                let cause =
                    format!("the file is packed with {other}; only Deflate and Deflate64 are read");
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        })
    }

    /// No stream expands by more than this.
    pub(super) fn most_expansion(self) -> u64 {
        match self {
            Self::Store => 1,
            Self::Deflate => 1032,
            Self::Deflate64 => 32_768,
        }
    }
}

/// Inflaters that no read is using. Each takes 75 KB. If one were made for each small file, the files
/// that stay would pin the holes that it leaves in the heap.
#[derive(Default)]
pub(super) struct Inflaters(Mutex<Vec<DeflateDecoder<Input>>>);

pub(super) enum Unpacker {
    Reusable(DeflateDecoder<Input>),
    Other(Input),
}

impl Inflaters {
    pub(super) fn unpacker(&self, method: Method, packed: Input) -> Unpacker {
        match method {
            Method::Store => Unpacker::Other(packed),
            Method::Deflate64 => {
                Unpacker::Other(Box::new(deflate64::Deflate64Decoder::new(packed)))
            }
            Method::Deflate => Unpacker::Reusable(match lock(&self.0).pop() {
                Some(mut spare) => {
                    spare.reset(packed);
                    spare
                }
                None => DeflateDecoder::new(packed),
            }),
        }
    }

    pub(super) fn give_back(&self, unpacker: Unpacker) {
        if let Unpacker::Reusable(mut inflater) = unpacker {
            // Its input keeps the archive alive.
            *inflater.get_mut() = Box::new(io::empty());
            lock(&self.0).push(inflater);
        }
    }
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Reusable(inflater) => inflater.read(buffer),
            Self::Other(reader) => reader.read(buffer),
        }
    }
}
