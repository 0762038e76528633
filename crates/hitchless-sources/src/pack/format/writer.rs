//! Writes an index.

use hitchless_core::{Error, ErrorKind, Result};

use super::index::SIGNATURE;
use super::{Chunk, Pack, Record, VERSION};

/// A record with its lists.
#[derive(Clone, Debug)]
pub struct NewRecord<'a> {
    /// What it is.
    pub record: Record<'a>,
    /// The numbers of its chunks.
    pub chunks: Vec<u32>,
    /// The numbers of the records that it needs.
    pub needs: Vec<u32>,
}

/// The rows of an index, which must be in the order that the format gives.
#[derive(Clone, Debug, Default)]
pub struct IndexWriter<'a> {
    /// The packs.
    pub packs: Vec<Pack>,
    /// By pack, and by offset in that.
    pub chunks: Vec<Chunk>,
    /// By path, label and family.
    pub records: Vec<NewRecord<'a>>,
}

fn put(out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    out.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

impl IndexWriter<'_> {
    /// The index as a file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let [mut packs, mut chunks, mut records] = [const { Vec::new() }; 3];
        let [mut chunk_lists, mut need_lists, mut names] = [const { Vec::new() }; 3];
        for pack in &self.packs {
            packs.extend(pack.hash.0);
            put(&mut packs, [pack.size]);
        }
        for chunk in &self.chunks {
            chunks.extend(chunk.hash.0);
            put(&mut chunks, [chunk.pack, chunk.offset, chunk.stored, chunk.size]);
        }
        for NewRecord { record, chunks, needs } in &self.records {
            put(&mut chunk_lists, chunks.iter().copied());
            put(&mut need_lists, needs.iter().copied());
            names.extend([record.path, record.label].concat().bytes());
            let ends = [chunk_lists.len() / 4, need_lists.len() / 4, names.len()];
            put(&mut records, ends.map(|end| end as u32));
            records.extend((record.path.len() as u16).to_le_bytes());
            records.extend([record.family as u8, 0]);
        }
        let mut out = SIGNATURE.to_vec();
        let counts = [self.packs.len(), self.chunks.len(), self.records.len()];
        let list_counts = [chunk_lists.len() / 4, need_lists.len() / 4, names.len()];
        put(&mut out, [VERSION]);
        put(&mut out, counts.into_iter().chain(list_counts).map(|count| count as u32));
        out.extend([packs, chunks, records, chunk_lists, need_lists, names].concat());
        if u32::try_from(out.len()).is_err() {
            return Err(Error::new(ErrorKind::TooLarge, "the index is past the limit of 4 GiB"));
        }
        Ok(out)
    }
}
