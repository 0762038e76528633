//! A source that does something around each read of another: slows it down, or takes note of it.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hitchless::__private::{CookedSource, lock};
use hitchless::{AssetPath, Bytes, ChangeListener, OpenFile, ReadContext, Result, Source, Watch};

/// Reads take turns of this length, so that they share the rate as they would share a disk.
const TURN: Duration = Duration::from_millis(10);

/// Each file that has been read, after the asset that it was read for.
pub(crate) type Reads = Arc<Mutex<Vec<(String, String)>>>;

pub(crate) enum Tap {
    Throttle(Throttle),
    Note(Reads),
}

pub(crate) struct Throttle {
    bytes_per_second: f64,
    /// When all that has been asked for so far has come.
    free_at: Mutex<Instant>,
}

impl Throttle {
    pub(crate) fn new(bytes_per_second: f64) -> Self {
        Self { bytes_per_second, free_at: Mutex::new(Instant::now()) }
    }

    /// Waits for as long as `len` bytes take, without holding a worker.
    async fn pass(&self, len: u64, ctx: &ReadContext<'_>) -> Result<()> {
        let piece = ((TURN.as_secs_f64() * self.bytes_per_second) as u64).max(1);
        let mut done = 0;
        while done < len {
            let next = piece.min(len - done);
            let time = Duration::from_secs_f64(next as f64 / self.bytes_per_second);
            let until = {
                // A timer that has fired late costs the rate nothing.
                let earliest = Instant::now().checked_sub(TURN).unwrap_or_else(Instant::now);
                let mut free_at = lock(&self.free_at);
                *free_at = earliest.max(*free_at) + time;
                *free_at
            };
            futures_timer::Delay::new(until.saturating_duration_since(Instant::now())).await;
            done += next;
            ctx.progress(done, Some(len))?;
        }
        Ok(())
    }
}

pub(crate) struct Tapped<S>(pub(crate) S, pub(crate) Tap);

impl<S: Source> Tapped<S> {
    /// `len` is what `read` is known to give. It is waited for first, so that progress shows the wait.
    async fn around(
        &self,
        (path, len): (&AssetPath, Option<u64>),
        ctx: &ReadContext<'_>,
        read: impl Future<Output = Result<Bytes>>,
    ) -> Result<Bytes> {
        match &self.1 {
            Tap::Throttle(throttle) => {
                let known = len.unwrap_or(0);
                throttle.pass(known, ctx).await?;
                let bytes = read.await?;
                throttle.pass((bytes.len() as u64).saturating_sub(known), ctx).await.map(|()| bytes)
            }
            Tap::Note(reads) => {
                if ctx.asset() != path.as_str() {
                    lock(reads).push((ctx.asset().to_owned(), path.to_string()));
                }
                read.await
            }
        }
    }
}

impl<S: Source> Source for Tapped<S> {
    async fn read(&self, path: &AssetPath, ctx: &ReadContext<'_>) -> Result<Bytes> {
        self.around((path, self.size(path)), ctx, self.0.read(path, ctx)).await
    }

    async fn read_range(
        &self,
        path: &AssetPath,
        range: Range<u64>,
        ctx: &ReadContext<'_>,
    ) -> Result<Bytes> {
        let len = range.end.min(self.size(path).unwrap_or(0)).saturating_sub(range.start);
        self.around((path, Some(len)), ctx, self.0.read_range(path, range, ctx)).await
    }

    fn size(&self, path: &AssetPath) -> Option<u64> {
        self.0.size(path)
    }

    fn list(&self, folder: &AssetPath) -> Option<Vec<String>> {
        self.0.list(folder)
    }

    fn concurrency(&self) -> usize {
        self.0.concurrency()
    }

    fn open(&self, path: &AssetPath) -> Option<Arc<dyn OpenFile>> {
        self.0.open(path)
    }

    fn watch(&self, listener: ChangeListener) -> Result<Watch> {
        self.0.watch(listener)
    }

    fn cooked(&self) -> Option<&dyn CookedSource> {
        self.0.cooked()
    }
}
