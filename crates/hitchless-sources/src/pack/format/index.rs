//! Reads an index in place. It is checked once, so that no later step can meet a bad number.

use std::ops::Range;

use hitchless_core::{Bytes, Error, ErrorKind, Result};

use super::{Hash, LARGEST_CHUNK, LARGEST_PACK, PACK_HEADER, VERSION, other_version};

pub(super) const SIGNATURE: &[u8; 8] = b"HLINDEX\n";
const HEADER_BYTES: usize = 36;

// The tables, in the order in which they lie, and the bytes in a row of each.
const PACKS: usize = 0;
const CHUNKS: usize = 1;
const RECORDS: usize = 2;
const CHUNK_LISTS: usize = 3;
const NEED_LISTS: usize = 4;
const NAMES: usize = 5;
const ROW_BYTES: [usize; 6] = [20, 32, 16, 4, 4, 1];
/// Rows between checkpoints.
const STRETCH: u32 = 1024;

/// A pack file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pack {
    /// That of all its bytes.
    pub hash: Hash,
    /// Their number.
    pub size: u32,
}

/// A piece of a form, compressed by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// That of its bytes as they are stored.
    pub hash: Hash,
    /// The number of its pack.
    pub pack: u32,
    /// Where it lies in that.
    pub offset: u32,
    /// The bytes that it takes there. If they are fewer than `size`, they are an LZ4 block.
    pub stored: u32,
    /// The bytes that it stands for.
    pub size: u32,
}

impl Chunk {
    /// Its place in its pack.
    pub fn range(&self) -> Range<u64> {
        u64::from(self.offset)..u64::from(self.offset) + u64::from(self.stored)
    }
}

/// The devices that a form is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// All.
    Any = 0,
    /// Those that sample BC7.
    Bc = 1,
    /// Those that sample ASTC.
    Astc = 2,
}

/// One form of one file.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    /// The path of the file.
    pub path: &'a str,
    /// The label of the form.
    pub label: &'a str,
    /// Records that differ only in this hold the same content.
    pub family: Family,
}

/// The table of contents of one build.
#[derive(Debug)]
pub struct Index {
    bytes: Bytes,
    /// Where each table begins, and its number of rows.
    tables: [(usize, u32); 6],
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

fn hash(bytes: &[u8]) -> Hash {
    Hash(std::array::from_fn(|index| bytes[index]))
}

impl Index {
    /// Checks every number in `bytes`, and awaits `checkpoint` between short stretches of that. `name` is
    /// for errors.
    pub async fn parse<F: Future>(
        bytes: Bytes,
        name: &str,
        checkpoint: impl Fn() -> F,
    ) -> Result<Self> {
        let damaged = || Error::malformed(format_args!("the index {name} is damaged"));
        let cut_off = || Error::new(ErrorKind::CutOff, format_args!("the index {name} is cut off"));
        let header = bytes.get(..HEADER_BYTES).ok_or_else(cut_off)?;
        if !header.starts_with(SIGNATURE) {
            return Err(damaged());
        } else if word(header, 8) != VERSION {
            return Err(other_version(format_args!("the index {name}"), word(header, 8)));
        }
        let (mut tables, mut end) = ([(0, 0); 6], HEADER_BYTES as u64);
        for (table, row_bytes) in ROW_BYTES.into_iter().enumerate() {
            tables[table] = (end as usize, word(header, 12 + 4 * table));
            end += u64::from(tables[table].1) * row_bytes as u64;
        }
        if end != bytes.len() as u64 {
            return Err(if end > bytes.len() as u64 { cut_off() } else { damaged() });
        }
        let index = Self { bytes, tables };
        for table in PACKS..NAMES {
            for row in 0..index.rows(table) {
                if !index.is_sound(table, row) {
                    return Err(damaged());
                } else if row % STRETCH == STRETCH - 1 {
                    checkpoint().await;
                }
            }
        }
        Ok(index)
    }

    /// It relies on the rows before this one being sound.
    fn is_sound(&self, table: usize, row: u32) -> bool {
        match table {
            PACKS => self.pack(row).size <= LARGEST_PACK,
            CHUNKS => {
                let chunk = self.chunk(row);
                let before = row.checked_sub(1).map(|before| self.chunk(before));
                let start = (chunk.pack, u64::from(chunk.offset));
                chunk.pack < self.rows(PACKS)
                    && chunk.offset as usize >= PACK_HEADER.len()
                    && chunk.range().end <= self.pack(chunk.pack).size.into()
                    && (1..=chunk.size).contains(&chunk.stored)
                    && chunk.size as usize <= LARGEST_CHUNK
                    && before.is_none_or(|before| (before.pack, before.range().end) <= start)
            }
            RECORDS => {
                let fits = |table: usize| {
                    let part = self.part_of(table, row);
                    part.start <= part.end && part.end <= self.rows(table)
                };
                [NAMES, CHUNK_LISTS, NEED_LISTS].into_iter().all(fits)
                    && self.checked_record(row).is_some()
                    && (row == 0 || self.key(row - 1) < self.key(row))
            }
            CHUNK_LISTS => word(self.row(table, row), 0) < self.rows(CHUNKS),
            _ => word(self.row(table, row), 0) < self.rows(RECORDS),
        }
    }

    fn rows(&self, table: usize) -> u32 {
        self.tables[table].1
    }

    /// The bytes from a row on.
    fn row(&self, table: usize, row: u32) -> &[u8] {
        &self.bytes[self.tables[table].0 + row as usize * ROW_BYTES[table]..]
    }

    /// The rows of `table` that belong to a record. It says where they end, and the one before where
    /// they begin.
    fn part_of(&self, table: usize, record: u32) -> Range<u32> {
        let end = |record: u32| word(self.row(RECORDS, record), 4 * (table - CHUNK_LISTS));
        record.checked_sub(1).map_or(0, end)..end(record)
    }

    /// A record's path, label and family, by which the records are sorted.
    fn key(&self, record: u32) -> (&[u8], &[u8], u8) {
        let (names, row) = (self.part_of(NAMES, record), self.row(RECORDS, record));
        let name = &self.row(NAMES, names.start)[..names.len()];
        let (path, label) =
            name.split_at(name.len().min(u16::from_le_bytes([row[12], row[13]]).into()));
        (path, label, row[14])
    }

    fn checked_record(&self, record: u32) -> Option<Record<'_>> {
        let (path, label, family) = self.key(record);
        let family = *[Family::Any, Family::Bc, Family::Astc].get(usize::from(family))?;
        Some(Record {
            path: str::from_utf8(path).ok()?,
            label: str::from_utf8(label).ok()?,
            family,
        })
    }

    /// The bytes that it was read from.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The number of packs.
    pub fn pack_count(&self) -> u32 {
        self.rows(PACKS)
    }

    /// The number of chunks. They are numbered in the order in which they lie in the packs.
    pub fn chunk_count(&self) -> u32 {
        self.rows(CHUNKS)
    }

    /// The number of records.
    pub fn record_count(&self) -> u32 {
        self.rows(RECORDS)
    }

    /// The pack with this number.
    pub fn pack(&self, pack: u32) -> Pack {
        let row = self.row(PACKS, pack);
        Pack { hash: hash(row), size: word(row, 16) }
    }

    /// The chunk with this number.
    pub fn chunk(&self, chunk: u32) -> Chunk {
        let row = self.row(CHUNKS, chunk);
        let [pack, offset, stored, size] = [16, 20, 24, 28].map(|at| word(row, at));
        Chunk { hash: hash(row), pack, offset, stored, size }
    }

    /// The record with this number.
    pub fn record(&self, record: u32) -> Record<'_> {
        self.checked_record(record).unwrap_or(Record { path: "", label: "", family: Family::Any })
    }

    /// The numbers of a record's chunks, in order.
    pub fn chunks_of(&self, record: u32) -> impl Iterator<Item = u32> {
        self.part_of(CHUNK_LISTS, record).map(|row| word(self.row(CHUNK_LISTS, row), 0))
    }

    /// The numbers of the records that loading this one reads next.
    pub fn needs_of(&self, record: u32) -> impl DoubleEndedIterator<Item = u32> {
        self.part_of(NEED_LISTS, record).map(|row| word(self.row(NEED_LISTS, row), 0))
    }

    /// The records of a file.
    pub fn records_of(&self, path: &str) -> Range<u32> {
        let first = self.first_record(|other| other >= path.as_bytes());
        first..self.first_record(|other| other > path.as_bytes())
    }

    /// The records of a file that have this label, one for each family.
    pub fn forms_of(&self, file: Range<u32>, label: &str) -> Range<u32> {
        let first = first_where(file.clone(), |record| self.key(record).1 >= label.as_bytes());
        first..first_where(file, |record| self.key(record).1 > label.as_bytes())
    }

    /// The first record for whose path `is_reached` holds, as it must for all later ones.
    pub fn first_record(&self, is_reached: impl Fn(&[u8]) -> bool) -> u32 {
        first_where(0..self.record_count(), |record| is_reached(self.key(record).0))
    }

    /// The chunks that lie in a pack.
    pub fn chunks_in(&self, pack: u32) -> Range<u32> {
        let from = |pack: u32| first_where(0..self.chunk_count(), |it| self.chunk(it).pack >= pack);
        from(pack)..from(pack + 1)
    }
}

/// A binary search. It gives the end of `range` if `is_reached` holds nowhere.
fn first_where(mut range: Range<u32>, is_reached: impl Fn(u32) -> bool) -> u32 {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if is_reached(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.start
}
