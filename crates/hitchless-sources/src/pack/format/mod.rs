//! The files of a cooked build, as docs/pack-format.md describes them. The cooker writes them.

mod entry;
mod index;
mod writer;

use std::fmt;

pub use entry::Entry;
use hitchless_core::{Error, ErrorKind};
pub use index::{Chunk, Family, Index, Pack, Record};
pub use writer::{IndexWriter, NewRecord};

/// The name of the entry file.
pub const ENTRY: &str = crate::BUILD_FILE;
/// The version of the entry file, the index, the packs and the cooked forms in them.
pub const VERSION: u32 = 1;
/// The most bytes in a chunk, before compression.
pub const LARGEST_CHUNK: usize = 64 << 10;
/// The most bytes in a pack.
pub const LARGEST_PACK: u32 = 4 << 20;
/// What a pack begins with: a signature, and the version.
pub const PACK_HEADER: [u8; 12] = *b"HLPACK\r\n\x01\0\0\0";

/// The first half of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(pub [u8; 16]);

impl Hash {
    /// That of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// From 32 hexadecimal digits.
    pub fn parse(text: &str) -> Option<Self> {
        let is_hex = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some(Self(u128::from_str_radix(text, 16).ok().filter(|_| is_hex)?.to_be_bytes()))
    }

    /// The path of the pack with this hash.
    pub fn pack_path(self) -> String {
        format!("packs/{self}.hlpack")
    }

    /// The path of the index with this hash.
    pub fn index_path(self) -> String {
        format!("indexes/{self}.hlindex")
    }
}

impl From<blake3::Hash> for Hash {
    fn from(whole: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| whole.as_bytes()[index]))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// The error for a file of a build whose version is not [`VERSION`].
pub(super) fn other_version(what: impl fmt::Display, version: u32) -> Error {
    let cause = format!("{what} is of version {version}, and this program reads version {VERSION}");
    Error::new(ErrorKind::Unsupported, cause)
}
