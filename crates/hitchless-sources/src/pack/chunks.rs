//! Reads the chunks of one form: from a pack that is at hand, or from downloads. Each is checked.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use hitchless_core::__private::{BoxFuture, Chunks, lock};
use hitchless_core::{AssetPath, Error, OpenFile, ReadContext, Result};

use super::build::Build;
use super::format::{Chunk, Hash, PACK_HEADER};
use super::opening::unreadable;
use super::span::diagnose;
use super::window::Window;

/// Chunks that follow each other in a pack are read together, up to this many bytes.
const READ_AHEAD: u64 = 256 << 10;

pub(super) struct FormChunks {
    build: Arc<Build>,
    /// The number of each chunk, and the offset in the form at which it ends.
    chunks: Vec<(u32, u64)>,
    window: Window,
    local: LocalPacks,
    /// One chunk, unpacked, and its number.
    plain: Vec<u8>,
    unpacked: Option<u32>,
}

/// What was last read from a pack that is at hand.
#[derive(Default)]
struct LocalPacks {
    open: Option<(u32, Arc<dyn OpenFile>)>,
    /// Where `stored` begins in that pack.
    offset: u64,
    stored: Vec<u8>,
}

impl LocalPacks {
    /// False if the source cannot give the pack in pieces, or does not have it.
    fn open(&mut self, build: &Build, pack: u32) -> bool {
        if build.is_local && self.open.as_ref().is_none_or(|(open, _)| *open != pack) {
            let path = AssetPath::new(&build.index.pack(pack).hash.pack_path()).ok();
            self.open = path.and_then(|path| Some((pack, build.inner.open_file(&path)?)));
            self.stored.clear();
        }
        self.open.is_some()
    }

    /// The checked bytes of a chunk of the open pack. `end` is how far to read if it must.
    fn read(&mut self, build: &Build, chunk: Chunk, end: impl FnOnce() -> u64) -> Result<&[u8]> {
        let (pack, range) = (build.index.pack(chunk.pack), chunk.range());
        let fault = |error: io::Error| unreadable("pack", &pack.hash.pack_path(), &error.into());
        let (_, file) = self.open.as_ref().ok_or_else(|| fault(io::ErrorKind::NotFound.into()))?;
        let is_there = range.end <= file.size();
        if is_there
            && (range.start < self.offset || range.end > self.offset + self.stored.len() as u64)
        {
            self.stored.resize((end().min(file.size()) - range.start) as usize, 0);
            self.offset = range.start;
            file.read_at(range.start, &mut self.stored)
                .inspect_err(|_| self.stored.clear())
                .map_err(fault)?;
        }
        let bytes = is_there
            .then(|| &self.stored[(range.start - self.offset) as usize..][..chunk.stored as usize]);
        bytes.filter(|bytes| Hash::of(bytes) == chunk.hash).ok_or_else(|| {
            let mut header = PACK_HEADER;
            drop(file.read_at(0, &mut header));
            diagnose(pack, &header, file.size())
        })
    }
}

fn unpack(build: &Build, chunk: Chunk, stored: &[u8], plain: &mut Vec<u8>) -> Result<()> {
    plain.resize(chunk.size as usize, 0);
    if stored.len() == plain.len() {
        plain.copy_from_slice(stored);
    } else if lz4_flex::block::decompress_into(stored, plain).ok() != Some(plain.len()) {
        let name = build.index.pack(chunk.pack).hash.pack_path();
        return Err(Error::malformed(format_args!(
            "the pack {name} has a chunk that cannot be unpacked"
        )));
    }
    Ok(())
}

impl FormChunks {
    pub(super) fn new(build: &Arc<Build>, record: u32) -> Self {
        let ends = build.index.chunks_of(record).scan(0, |end, chunk| {
            *end += u64::from(build.index.chunk(chunk).size);
            Some((chunk, *end))
        });
        Self {
            build: build.clone(),
            chunks: ends.collect(),
            window: Window::default(),
            local: LocalPacks::default(),
            plain: Vec::new(),
            unpacked: None,
        }
    }

    /// The place in `chunks` of the one that holds `offset`.
    fn place_of(&self, offset: u64) -> usize {
        self.chunks.partition_point(|&(_, end)| end <= offset)
    }

    /// Unpacks the chunk at `place` if its pack is at hand. False if that is not.
    fn unpack_local(&mut self, place: usize) -> Result<bool> {
        let (number, index) = (self.chunks[place].0, &self.build.index);
        let chunk = index.chunk(number);
        if self.unpacked == Some(number) {
            return Ok(true);
        } else if !self.local.open(&self.build, chunk.pack) {
            return Ok(false);
        }
        let end_of_run = || {
            let mut end = chunk.range().end;
            for next in self.chunks[place + 1..].iter().take(64).map(|&(next, _)| index.chunk(next))
            {
                if (next.pack, next.range().start) == (chunk.pack, end)
                    && end < chunk.range().start + READ_AHEAD
                {
                    end = next.range().end;
                }
            }
            end
        };
        self.unpacked = None;
        unpack(
            &self.build,
            chunk,
            self.local.read(&self.build, chunk, end_of_run)?,
            &mut self.plain,
        )?;
        self.unpacked = Some(number);
        Ok(true)
    }

    /// The unpacked chunk, which is the one at `place`, from `offset` in the form on.
    fn rest_from(&self, place: usize, offset: u64) -> &[u8] {
        &self.plain[self.plain.len() - (self.chunks[place].1 - offset) as usize..]
    }
}

impl Chunks for FormChunks {
    fn size(&self) -> u64 {
        self.chunks.last().map_or(0, |&(_, end)| end)
    }

    fn want(&mut self, range: Range<u64>) {
        let end =
            range.end.min(self.size()).checked_sub(1).map_or(0, |last| self.place_of(last) + 1);
        self.window.want(self.place_of(range.start)..end);
    }

    fn at<'a>(
        &'a mut self,
        offset: u64,
        ctx: &'a ReadContext<'_>,
    ) -> BoxFuture<'a, Result<&'a [u8]>> {
        Box::pin(async move {
            let place = self.place_of(offset);
            if !self.unpack_local(place)? {
                let number = self.chunks[place].0;
                let span = self.window.span_at(&self.build, &self.chunks, place, ctx).await;
                let span = span.ok_or_else(|| Error::malformed("a chunk lies in no pack"))?;
                let stored = span.stored(&self.build, number, ctx).await?;
                self.unpacked = None;
                unpack(&self.build, self.build.index.chunk(number), stored, &mut self.plain)?;
                self.unpacked = Some(number);
            }
            Ok(self.rest_from(place, offset))
        })
    }
}

/// A form whose packs are at hand, as a file to read in pieces.
pub(super) struct OpenForm {
    size: u64,
    chunks: Mutex<FormChunks>,
}

impl OpenForm {
    pub(super) fn new(mut chunks: FormChunks) -> Option<Self> {
        let pack = chunks.build.index.chunk(chunks.chunks.first()?.0).pack;
        let is_at_hand = chunks.local.open(&chunks.build, pack);
        is_at_hand.then(|| Self { size: chunks.size(), chunks: Mutex::new(chunks) })
    }
}

impl OpenFile for OpenForm {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        let mut chunks = lock(&self.chunks);
        while !buffer.is_empty() {
            let place = chunks.place_of(offset);
            let &(number, _) = chunks.chunks.get(place).ok_or(io::ErrorKind::UnexpectedEof)?;
            if !chunks.unpack_local(place).map_err(io::Error::other)? {
                let index = &chunks.build.index;
                let name = index.pack(index.chunk(number).pack).hash.pack_path();
                return Err(io::Error::other(unreadable("pack", &name, &crate::not_found())));
            }
            let len = io::Read::read(&mut chunks.rest_from(place, offset), buffer)?;
            (offset, buffer) = (offset + len as u64, &mut buffer[len..]);
        }
        Ok(())
    }
}
