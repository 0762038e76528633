//! Joins the chunks that are wanted into few reads, and lets loads share those.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use hitchless_core::__private::lock;
use hitchless_core::ReadContext;

use super::build::Build;
use super::span::{Piece, Span, WholePack, range_of, start_whole};

/// A gap of this many bytes costs less than a request's headers and its share of a round trip.
const FREE_GAP: u64 = 4096;
/// To get down to one round of requests, as many bytes as are wanted may be fetched in vain, and at
/// least this many.
const LEAST_WASTE: u64 = 1 << 20;
/// How many whole packs stay in memory, for a source that gives no ranges.
const RECENT_PACKS: usize = 4;

#[derive(Default)]
pub(super) struct Downloads {
    /// By their first chunks. A span lives as long as a reader, or a load that fetches ahead, holds it.
    spans: Mutex<BTreeMap<u32, Weak<Span>>>,
    /// By their numbers, while a span waits for them.
    whole_packs: Mutex<BTreeMap<u32, Weak<WholePack>>>,
    needs_whole_packs: AtomicBool,
    recent: Mutex<VecDeque<Arc<Piece>>>,
}

impl Downloads {
    pub(super) fn needs_whole_packs(&self) -> bool {
        self.needs_whole_packs.load(Relaxed)
    }

    /// Takes a sound pack that has come whole, since a range of it could not be had.
    pub(super) fn note_whole_pack(&self, pack: &Arc<Piece>) {
        self.needs_whole_packs.store(true, Relaxed);
        let mut recent = lock(&self.recent);
        recent.push_front(pack.clone());
        recent.truncate(RECENT_PACKS);
    }

    pub(super) fn recent_pack(&self, pack: u32) -> Option<Arc<Piece>> {
        lock(&self.recent).iter().find(|piece| piece.pack == pack).cloned()
    }

    /// The read of a whole pack that is under way, or a new one.
    pub(super) fn whole_pack(
        &self,
        build: &Arc<Build>,
        pack: u32,
        ctx: &ReadContext<'_>,
    ) -> Arc<WholePack> {
        let mut all = lock(&self.whole_packs);
        let shared = all.entry(pack).or_default();
        shared.upgrade().filter(|read| read.is_of_use_to(ctx)).unwrap_or_else(|| {
            let read = Arc::new(start_whole(build, pack, ctx));
            *shared = Arc::downgrade(&read);
            read
        })
    }

    /// Spans that hold all of `chunks`. It starts those that are not under way.
    pub(super) fn fetch(
        &self,
        build: &Arc<Build>,
        mut chunks: Vec<u32>,
        ctx: &ReadContext<'_>,
    ) -> Vec<Arc<Span>> {
        chunks.sort_unstable();
        chunks.dedup();
        let (mut found, mut spans) = (Vec::<Arc<Span>>::new(), lock(&self.spans));
        chunks.retain(|&chunk| {
            if found.last().is_some_and(|span| span.chunks.contains(&chunk)) {
                return false;
            }
            let span = live_span(&mut spans, chunk).filter(|span| span.is_of_use_to(ctx));
            span.map(|span| found.push(span)).is_none()
        });
        for run in self.join(build, &chunks) {
            let span = Arc::new(Span::start(build, run, ctx));
            spans.insert(span.chunks.start, Arc::downgrade(&span));
            found.push(span);
        }
        found
    }

    /// Runs of chunks, each in one pack, that hold all of `chunks`, which are in order.
    pub(super) fn join(&self, build: &Build, chunks: &[u32]) -> Vec<Range<u32>> {
        let place = |chunk: u32| (build.index.chunk(chunk).pack, build.cached_at(chunk));
        let runs = chunks.chunk_by(|&one, &next| next == one + 1 && place(one) == place(next));
        let runs: Vec<Range<u32>> = runs.map(|run| run[0]..run[run.len() - 1] + 1).collect();
        // The gaps that could be closed, narrowest first, each with the run before it.
        let pairs = runs
            .windows(2)
            .enumerate()
            .filter(|(_, pair)| place(pair[0].start) == place(pair[1].start));
        let width =
            |pair: &[Range<u32>]| range_of(build, &pair[1]).start - range_of(build, &pair[0]).end;
        let mut gaps: Vec<(u64, usize)> =
            pairs.map(|(before, pair)| (width(pair), before)).collect();
        gaps.sort_unstable();

        let wanted: u64 =
            chunks.iter().map(|&chunk| u64::from(build.index.chunk(chunk).stored)).sum();
        let (mut is_joined, mut count, mut waste) = (vec![false; runs.len()], runs.len(), 0);
        for (width, before) in gaps {
            waste += width;
            let saves_a_round =
                count > build.inner.reads_at_once() && waste <= wanted.max(LEAST_WASTE);
            if width > FREE_GAP && !saves_a_round {
                break;
            }
            (is_joined[before], count) = (true, count - 1);
        }
        let mut joined: Vec<Range<u32>> = Vec::new();
        for (index, run) in runs.into_iter().enumerate() {
            match joined.last_mut() {
                _ if let ((pack, None), true) = (place(run.start), self.needs_whole_packs()) => {
                    joined.push(build.index.chunks_in(pack));
                }
                Some(last) if is_joined[index - 1] => last.end = last.end.max(run.end),
                _ => joined.push(run),
            }
        }
        joined.dedup();
        joined
    }
}

/// The span that begins nearest before `chunk`, if it holds that. Spans that have ended are forgotten.
fn live_span(spans: &mut BTreeMap<u32, Weak<Span>>, chunk: u32) -> Option<Arc<Span>> {
    loop {
        let (&first, span) = spans.range(..=chunk).next_back()?;
        match span.upgrade() {
            Some(span) => return span.chunks.contains(&chunk).then_some(span),
            None => drop(spans.remove(&first)),
        }
    }
}
