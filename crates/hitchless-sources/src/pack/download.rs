//! Fetches all that a file needs before its loaders ask: for a load, or into the cache for later.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hitchless_core::__private::{Ahead, bytes_to_fetch_ahead};
use hitchless_core::{AssetPath, Download, Error, ErrorKind, ReadContext, Result};

use super::build::Build;
use super::span::{Span, range_of};

/// The most that is fetched ahead for the loads under way, which hold it in memory until they end.
const MOST_BYTES_AHEAD: u64 = 64 << 20;
/// How many spans a download into the cache has under way.
const SPANS_AT_ONCE: usize = 8;

/// The chunks of `roots` and of all that they need, each once, in the order in which they are needed.
/// `wanted_bytes` says how much of the start of each record counts.
async fn needed_chunks(
    build: &Build,
    roots: Vec<u32>,
    wanted_bytes: impl Fn(u32) -> u64,
    ctx: &ReadContext<'_>,
) -> Vec<u32> {
    let (mut open, mut chunks) = (roots, Vec::new());
    let (mut seen_records, mut seen_chunks) = (HashSet::new(), HashSet::new());
    while let Some(record) = open.pop() {
        let record = build.record_for(record, ctx.capabilities());
        if seen_records.insert(record) {
            open.extend(build.index.needs_of(record).rev());
            let mut left = wanted_bytes(record);
            let wanted = build.index.chunks_of(record).take_while(|&chunk| {
                let rest = left.saturating_sub(build.index.chunk(chunk).size.into());
                std::mem::replace(&mut left, rest) > 0
            });
            chunks.extend(wanted.filter(|&chunk| seen_chunks.insert(chunk)));
        }
        ctx.checkpoint().await;
    }
    chunks
}

fn stored_bytes(build: &Build, chunks: &[u32]) -> u64 {
    chunks.iter().map(|&chunk| u64::from(build.index.chunk(chunk).stored)).sum()
}

/// Spans that a load has started ahead, counted against the limit while they live.
struct Held {
    build: Arc<Build>,
    bytes: u64,
    _spans: Vec<Arc<Span>>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.build.bytes_ahead.fetch_sub(self.bytes, Relaxed);
    }
}

pub(super) async fn fetch_ahead(
    build: &Arc<Build>,
    path: &AssetPath,
    ctx: &ReadContext<'_>,
) -> Option<Ahead> {
    let root = build.file(path).ok().filter(|_| !build.is_local)?.main_record();
    // A file that needs nothing is fetched as soon by its loader.
    build.index.needs_of(root).next()?;
    let wanted_bytes = |record: u32| {
        let label = build.index.record(record).label;
        if build.was_read(record) { 0 } else { bytes_to_fetch_ahead(label, ctx.is_streaming()) }
    };
    let needed = needed_chunks(build, vec![root], wanted_bytes, ctx).await;
    let room = MOST_BYTES_AHEAD.saturating_sub(build.bytes_ahead.load(Relaxed));
    let (mut chunks, mut bytes) = (Vec::new(), 0);
    for chunk in needed.into_iter().filter(|&chunk| build.cached_at(chunk).is_none()) {
        if bytes >= room {
            break;
        }
        bytes += stored_bytes(build, &[chunk]);
        chunks.push(chunk);
    }
    build.bytes_ahead.fetch_add(bytes, Relaxed);
    Some(Box::new(Held {
        build: build.clone(),
        bytes,
        _spans: build.downloads.fetch(build, chunks, ctx),
    }))
}

pub(super) async fn download(
    build: &Arc<Build>,
    paths: &[AssetPath],
    fetch: bool,
    ctx: &ReadContext<'_>,
) -> Result<Download> {
    let mut roots = Vec::new();
    for path in paths {
        roots.extend(build.file(path).map_err(|error| error.in_file(path.as_str()))?.forms());
        ctx.checkpoint().await;
    }
    let chunks = needed_chunks(build, roots, |_| u64::MAX, ctx).await;
    let mut download = Download::default();
    download.total_bytes = stored_bytes(build, &chunks);
    let mut missing = missing_chunks(build, &chunks, ctx).await;
    if fetch && !missing.is_empty() {
        let refuse = |kind: ErrorKind, cause: &str| Err(Error::new(kind, cause));
        match &build.cache {
            None => {
                return refuse(ErrorKind::Unsupported, "the source has no cache to download into");
            }
            Some(cache) if cache.limit() < download.total_bytes => {
                let (total, limit) = (download.total_bytes, cache.limit());
                return refuse(
                    ErrorKind::TooLarge,
                    &format!("it needs {total} bytes, and the cache holds {limit}"),
                );
            }
            Some(_) => {}
        }
        // Making room may push out what it had counted on, which a second round fetches again.
        for _ in 0..2 {
            fetch_into_cache(build, missing, ctx).await?;
            missing = missing_chunks(build, &chunks, ctx).await;
        }
        if !missing.is_empty() {
            return refuse(
                ErrorKind::Io,
                "the cache has not kept the download; it may be full or read-only",
            );
        }
    }
    download.missing_bytes = stored_bytes(build, &missing);
    Ok(download)
}

/// Those of `chunks` that are not at hand.
async fn missing_chunks(build: &Build, chunks: &[u32], ctx: &ReadContext<'_>) -> Vec<u32> {
    if let Some(cache) = &build.cache {
        cache.refresh(ctx).await;
    }
    let mut missing = Vec::new();
    for stretch in chunks.chunks(1024).filter(|_| !build.is_local) {
        missing.extend(stretch.iter().filter(|&&chunk| build.cached_at(chunk).is_none()));
        ctx.checkpoint().await;
    }
    missing
}

async fn fetch_into_cache(
    build: &Arc<Build>,
    mut chunks: Vec<u32>,
    ctx: &ReadContext<'_>,
) -> Result<()> {
    chunks.sort_unstable();
    let mut runs = build.downloads.join(build, &chunks).into_iter();
    let bytes_of = |run: &std::ops::Range<u32>| {
        let range = range_of(build, run);
        range.end - range.start
    };
    let (total, mut done) = (runs.as_slice().iter().map(bytes_of).sum::<u64>(), 0);
    let mut under_way = VecDeque::new();
    loop {
        while under_way.len() < SPANS_AT_ONCE
            && let Some(run) = runs.next()
        {
            under_way.push_back((bytes_of(&run), build.downloads.fetch(build, run.collect(), ctx)));
        }
        let Some((bytes, spans)) = under_way.pop_front() else { return Ok(()) };
        for span in spans {
            span.finish(build, ctx).await?;
        }
        done += bytes;
        ctx.report_share(done as f64 / total as f64);
    }
}
