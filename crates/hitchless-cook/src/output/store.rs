//! The chunks that a cook has: those in the packs of earlier builds, and new ones, which wait in a
//! temporary file until their order is known.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use hitchless::__private::lock;
use hitchless::Result;
use hitchless::pack_format::{Chunk, Hash, Index, LARGEST_CHUNK, Pack};
use lz4::block::CompressionMode;
use rayon::prelude::*;

use super::{Output, about};
use crate::outcome::ChunkId;

/// A section of this size begins a chunk of its own, so that a change before it leaves its chunks alone.
const OWN_SECTION: usize = 16 << 10;
const COMPRESSION: CompressionMode = CompressionMode::HIGHCOMPRESSION(9);

/// Where a chunk lies in an earlier pack.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) pack: Pack,
    pub(crate) offset: u32,
    pub(crate) stored: u32,
}

pub(crate) struct Store {
    earlier: HashMap<ChunkId, Place>,
    new: Mutex<Spool>,
}

struct Spool {
    file: File,
    /// The offset and the length of each chunk in it.
    places: HashMap<ChunkId, (u64, u32)>,
}

pub(crate) fn id_of(chunk: Chunk) -> ChunkId {
    ChunkId(chunk.hash, chunk.size)
}

impl Store {
    /// `builds` are newest first. The chunks of a pack that is damaged or missing are made again, and its
    /// hash is returned.
    pub(crate) fn new(output: &Output, builds: &[Index]) -> Result<(Self, HashSet<Hash>)> {
        let packs = builds
            .iter()
            .flat_map(|index| (0..index.pack_count()).map(|pack| index.pack(pack).hash));
        let packs: HashSet<Hash> = packs.collect();
        let lost: HashSet<Hash> = packs
            .into_par_iter()
            .filter(|&pack| output.read(&pack.pack_path(), pack).is_err())
            .collect();
        let mut earlier = HashMap::new();
        for index in builds {
            for chunk in (0..index.chunk_count()).map(|chunk| index.chunk(chunk)) {
                let place = Place {
                    pack: index.pack(chunk.pack),
                    offset: chunk.offset,
                    stored: chunk.stored,
                };
                if !lost.contains(&place.pack.hash) {
                    earlier.entry(id_of(chunk)).or_insert(place);
                }
            }
        }
        let file = tempfile::tempfile_in(&output.folder).map_err(about(&output.folder))?;
        let store = Self { earlier, new: Mutex::new(Spool { file, places: HashMap::new() }) };
        Ok((store, lost))
    }

    pub(crate) fn earlier_place(&self, chunk: ChunkId) -> Option<Place> {
        self.earlier.get(&chunk).copied()
    }

    /// Cuts the sections of a form into chunks, and keeps those.
    pub(crate) fn put(&self, sections: &[impl AsRef<[u8]>]) -> Result<Vec<ChunkId>> {
        let is_small = |section: &&[u8]| section.len() < OWN_SECTION;
        let sections: Vec<&[u8]> = sections.iter().map(AsRef::as_ref).collect();
        let mut chunks = Vec::new();
        for run in sections.chunk_by(|one, next| is_small(one) && is_small(next)) {
            let joined = (run.len() > 1).then(|| run.concat());
            let pieces = joined.as_deref().unwrap_or(run[0]).par_chunks(LARGEST_CHUNK);
            chunks
                .extend(pieces.map(|piece| self.put_chunk(piece)).collect::<io::Result<Vec<_>>>()?);
        }
        Ok(chunks)
    }

    fn put_chunk(&self, plain: &[u8]) -> io::Result<ChunkId> {
        let packed = lz4::block::compress(plain, Some(COMPRESSION), false)?;
        let stored = if packed.len() < plain.len() { &packed } else { plain };
        let id = ChunkId(Hash::of(stored), plain.len() as u32);
        let mut spool = lock(&self.new);
        if !self.earlier.contains_key(&id) && !spool.places.contains_key(&id) {
            let offset = spool.file.seek(SeekFrom::End(0))?;
            spool.file.write_all(stored)?;
            spool.places.insert(id, (offset, stored.len() as u32));
        }
        Ok(id)
    }

    /// A new chunk, as it is to be stored.
    pub(crate) fn new_chunk(&self, chunk: ChunkId) -> io::Result<Vec<u8>> {
        let mut spool = lock(&self.new);
        let &(offset, len) = spool.places.get(&chunk).ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = vec![0; len as usize];
        spool.file.seek(SeekFrom::Start(offset))?;
        spool.file.read_exact(&mut bytes).map(|()| bytes)
    }
}
