//! Gets a run of chunks of one pack: from the cache, as a range, or with the whole pack.

use std::ops::Range;
use std::sync::Arc;

use hitchless_core::__private::SharedRead;
use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, ReadContext, Result};

use super::build::Build;
use super::format::{Hash, PACK_HEADER, Pack, VERSION, other_version};
use super::opening::unreadable;

/// A read that is under way, or its result. Dropping it cancels the read.
pub(super) struct Span {
    /// The numbers of its chunks. There is at least one.
    pub(super) chunks: Range<u32>,
    read: SharedRead<Arc<Piece>>,
}

pub(super) type WholePack = SharedRead<Arc<Piece>>;

/// Bytes of a pack, whose chunks have been checked.
pub(super) struct Piece {
    pub(super) pack: u32,
    offset: u64,
    bytes: Bytes,
    /// The chunks that failed the check, in order.
    damaged: Vec<u32>,
}

impl Piece {
    /// Checks `chunks`, which should lie in `bytes`.
    async fn check(
        build: &Build,
        chunks: Range<u32>,
        (offset, bytes): (u64, Bytes),
        ctx: &ReadContext<'_>,
    ) -> Self {
        let pack = build.index.chunk(chunks.start).pack;
        let mut piece = Self { pack, offset, bytes, damaged: Vec::new() };
        for number in chunks {
            let chunk = build.index.chunk(number);
            if piece.get(chunk.range()).is_none_or(|bytes| Hash::of(bytes) != chunk.hash) {
                piece.damaged.push(number);
            }
            ctx.checkpoint().await;
        }
        piece
    }

    fn get(&self, range: Range<u64>) -> Option<&[u8]> {
        self.bytes.get((range.start - self.offset) as usize..(range.end - self.offset) as usize)
    }

    /// Only a whole pack can have damaged chunks.
    fn fault(&self, build: &Build) -> Error {
        diagnose(build.index.pack(self.pack), &self.bytes, self.bytes.len() as u64)
    }
}

/// Says what is wrong with a pack that has a bad chunk, from its first bytes and its size.
pub(super) fn diagnose(pack: Pack, head: &[u8], size: u64) -> Error {
    let name = pack.hash.pack_path();
    let version = head.strip_prefix(&PACK_HEADER[..8]).and_then(<[u8]>::first_chunk);
    match version.map(|&bytes| u32::from_le_bytes(bytes)) {
        Some(version) if version > VERSION => {
            other_version(format_args!("the pack {name}"), version)
        }
        _ if size < pack.size.into() => {
            let cause =
                format!("the pack {name} is cut off: it has {size} of its {} bytes", pack.size);
            Error::new(ErrorKind::CutOff, cause)
        }
        _ => Error::malformed(format_args!("the pack {name} is damaged")),
    }
}

/// The bytes of their pack that a run of chunks takes.
pub(super) fn range_of(build: &Build, chunks: &Range<u32>) -> Range<u64> {
    build.index.chunk(chunks.start).range().start..build.index.chunk(chunks.end - 1).range().end
}

impl Span {
    pub(super) fn start(build: &Arc<Build>, chunks: Range<u32>, ctx: &ReadContext<'_>) -> Self {
        let (build, wanted) = (build.clone(), chunks.clone());
        let read = SharedRead::start(ctx, move |ctx| {
            Box::pin(async move { get(&build, wanted, ctx).await })
        });
        Self { chunks, read }
    }

    pub(super) fn is_of_use_to(&self, ctx: &ReadContext<'_>) -> bool {
        self.read.is_of_use_to(ctx)
    }

    /// Waits for one of its chunks, and gives it as it is stored.
    pub(super) async fn stored(
        &self,
        build: &Build,
        chunk: u32,
        ctx: &ReadContext<'_>,
    ) -> Result<&[u8]> {
        let piece = self.read.wait(ctx).await?;
        let bytes = piece.get(build.index.chunk(chunk).range());
        bytes
            .filter(|_| piece.damaged.binary_search(&chunk).is_err())
            .ok_or_else(|| piece.fault(build))
    }

    /// Waits until it has come, and fails if any of it is damaged.
    pub(super) async fn finish(&self, build: &Build, ctx: &ReadContext<'_>) -> Result<()> {
        let piece = self.read.wait(ctx).await?;
        if piece.damaged.is_empty() { Ok(()) } else { Err(piece.fault(build)) }
    }
}

async fn get(build: &Arc<Build>, chunks: Range<u32>, ctx: &ReadContext<'_>) -> Result<Arc<Piece>> {
    let (number, range) = (build.index.chunk(chunks.start).pack, range_of(build, &chunks));
    let pack = build.index.pack(number);
    if let Some(piece) = build.downloads.recent_pack(number) {
        return Ok(piece);
    }
    if let Some(cache) = &build.cache
        && let Some(bytes) = cache.get(pack.hash, range.clone(), ctx).await
    {
        let piece = Piece::check(build, chunks.clone(), (range.start, bytes), ctx).await;
        if piece.damaged.is_empty() {
            return Ok(Arc::new(piece));
        }
        cache.remove(pack.hash, range.clone(), ctx).await;
    }

    let _turn = ctx.take_turn(&build.turns).await;
    if let Some(piece) = build.downloads.recent_pack(number) {
        return Ok(piece);
    }
    if !build.downloads.needs_whole_packs() {
        let name = pack.hash.pack_path();
        let bytes = build.inner.fetch_range(&AssetPath::new(&name)?, range.clone(), ctx).await;
        let bytes = bytes.map_err(|error| unreadable("pack", &name, &error))?;
        if bytes.len() == pack.size as usize {
            return Ok(take_whole(build, number, bytes, ctx).await);
        }
        let piece = Piece::check(build, chunks, (range.start, bytes), ctx).await;
        if piece.damaged.is_empty() && piece.bytes.len() as u64 == range.end - range.start {
            keep(build, pack, &piece, ctx).await;
            return Ok(Arc::new(piece));
        }
    }
    // Either the pack is damaged, or the host's ranges are.
    build.downloads.whole_pack(build, number, ctx).wait(ctx).await.cloned()
}

/// Starts to read all of a pack, without asking for a range.
pub(super) fn start_whole(build: &Arc<Build>, number: u32, ctx: &ReadContext<'_>) -> WholePack {
    let build = build.clone();
    SharedRead::start(ctx, move |ctx| {
        Box::pin(async move {
            let name = build.index.pack(number).hash.pack_path();
            let bytes = build.inner.fetch(&AssetPath::new(&name)?, ctx).await;
            let bytes = bytes.map_err(|error| unreadable("pack", &name, &error))?;
            Ok(take_whole(&build, number, bytes, ctx).await)
        })
    })
}

/// Checks a pack that has come whole, and keeps it if it is sound.
async fn take_whole(build: &Build, number: u32, bytes: Bytes, ctx: &ReadContext<'_>) -> Arc<Piece> {
    let piece = Arc::new(Piece::check(build, build.index.chunks_in(number), (0, bytes), ctx).await);
    if piece.damaged.is_empty() {
        build.downloads.note_whole_pack(&piece);
        keep(build, build.index.pack(number), &piece, ctx).await;
    }
    piece
}

async fn keep(build: &Build, pack: Pack, piece: &Piece, ctx: &ReadContext<'_>) {
    if let Some(cache) = &build.cache {
        cache.put(pack.hash, piece.offset, &piece.bytes, ctx).await;
    }
}
