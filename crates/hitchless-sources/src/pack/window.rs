//! The downloads that one reader holds: what it reads now, and a bounded stretch of what it reads next.

use std::ops::Range;
use std::sync::Arc;

use hitchless_core::{ReadContext, Turn};

use super::build::Build;
use super::span::Span;

/// How far ahead of its reader a form is downloaded. The window moves when half of that has been read.
const WINDOW_BYTES: u64 = 8 << 20;

/// A *place* is the position of a chunk among those of the form.
#[derive(Default)]
pub(super) struct Window {
    wanted: Range<usize>,
    /// For each place, whether the reader has gone from it to the next.
    is_passed: Vec<bool>,
    last_place: Option<usize>,
    /// How much may be passed before it moves.
    bytes_left: u64,
    /// By their first chunks.
    spans: Vec<Arc<Span>>,
    /// Once it has had to download, it holds this in place of a turn that local files need too.
    turn: Option<Turn>,
}

impl Window {
    pub(super) fn want(&mut self, places: Range<usize>) {
        (self.wanted, self.bytes_left) = (places, 0);
    }

    /// The download that holds the chunk at `place`. Each of `chunks` begins with its number.
    pub(super) async fn span_at(
        &mut self,
        build: &Arc<Build>,
        chunks: &[(u32, u64)],
        place: usize,
        ctx: &ReadContext<'_>,
    ) -> Option<Arc<Span>> {
        self.is_passed.resize(chunks.len(), false);
        if let Some(last) = self.last_place.replace(place).filter(|last| last + 1 == place) {
            self.is_passed[last] = true;
            let size = build.index.chunk(chunks[last].0).size;
            self.bytes_left = self.bytes_left.saturating_sub(size.into());
        }
        if self.bytes_left == 0 || self.span_with(chunks[place].0).is_none() {
            self.move_to(build, chunks, place, ctx).await;
        }
        self.span_with(chunks[place].0).cloned()
    }

    fn span_with(&self, chunk: u32) -> Option<&Arc<Span>> {
        let before = &self.spans[..self.spans.partition_point(|span| span.chunks.start <= chunk)];
        before.iter().rev().find(|span| span.chunks.contains(&chunk))
    }

    async fn move_to(
        &mut self,
        build: &Arc<Build>,
        chunks: &[(u32, u64)],
        place: usize,
        ctx: &ReadContext<'_>,
    ) {
        // Forward to the end and then backward, since a texture's smaller levels lie before the larger.
        let Range { start, end } = self.wanted;
        let others = (start.max(place + 1)..end).chain((start..place.min(end)).rev());
        let to_come = std::iter::once(place).chain(others.filter(|&it| !self.is_passed[it]));
        let mut to_come: Vec<u32> = to_come.map(|place| chunks[place].0).collect();
        let mut bytes = 0;
        let near = to_come.iter().copied().take_while(|&chunk| {
            bytes += u64::from(build.index.chunk(chunk).size);
            bytes <= WINDOW_BYTES
        });
        let near: Vec<u32> = near.filter(|&chunk| self.span_with(chunk).is_none()).collect();

        to_come.sort_unstable();
        self.spans.retain(|span| {
            let next = to_come.get(to_come.partition_point(|&chunk| chunk < span.chunks.start));
            next.is_some_and(|chunk| span.chunks.contains(chunk))
        });
        if self.turn.is_none() && near.iter().any(|&chunk| build.cached_at(chunk).is_none()) {
            self.turn = Some(ctx.take_turn(&build.readers).await);
        }
        self.spans.extend(build.downloads.fetch(build, near, ctx));
        self.spans.sort_unstable_by_key(|span| span.chunks.start);
        self.bytes_left = WINDOW_BYTES / 2;
    }
}
