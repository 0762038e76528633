//! A streamer whose workers are played by hand, in a seeded order.

use super::clock::VirtualClock;
use super::source::GatedSource;
use super::uploader::RecordingUploader;
use crate::api::assets::Assets;
use crate::api::builder::Builder;
use crate::api::streamer::Streamer;
use crate::work::job::Pausing;
use crate::work::threads::Duty;

/// A real streamer on a virtual clock, a gated source and a recording uploader, with no threads.
///
/// With one worker, jobs run in order of priority; with more, in an order that the seed decides;
/// with zero, inside the pump. A test that panics prints its seed.
#[non_exhaustive]
pub struct Sim {
    /// The streamer under test.
    pub streamer: Streamer,
    /// Its clock.
    pub clock: VirtualClock,
    /// Its source.
    pub source: GatedSource,
    /// Its uploader.
    pub uploader: RecordingUploader,
    seed: u64,
    rng: fastrand::Rng,
}

impl Sim {
    /// Builds `builder` with the kit's clock, source and uploader.
    pub fn new(seed: u64, builder: Builder) -> Self {
        Self::with(seed, |_, _, _| builder)
    }

    /// Like [`new`](Self::new), for a set-up that needs the parts before the streamer is built.
    pub fn with(
        seed: u64,
        set_up: impl FnOnce(&VirtualClock, &GatedSource, &RecordingUploader) -> Builder,
    ) -> Self {
        let (clock, source) = (VirtualClock::new(), GatedSource::new());
        let uploader = RecordingUploader::new(&clock);
        let builder = set_up(&clock, &source, &uploader).without_threads();
        let builder =
            builder.clock(clock.clone()).source(source.clone()).uploader(uploader.clone());
        let rng = fastrand::Rng::with_seed(seed);
        Self { streamer: builder.build(), clock, source, uploader, seed, rng }
    }

    /// Where loads are started.
    pub fn assets(&self) -> &Assets {
        self.streamer.assets()
    }

    /// Runs up to `stretches` stretches of the workers' jobs, each to its next checkpoint, and
    /// returns how many there were.
    pub fn work(&mut self, stretches: usize) -> usize {
        let _duty = Duty::Worker.begin();
        let executor = &self.streamer.assets().hub.loads.executor;
        let mut step = || {
            let workers = executor.workers();
            if workers == 0 {
                return false;
            }
            let job = executor.queue().take_upkeep().or_else(|| {
                let mut jobs = executor.queue().lock();
                // Among the first few only, so that a long queue is not slow to choose from.
                let choices =
                    if workers == 1 { 1 } else { jobs.iter().len().clamp(1, 4 * workers) };
                jobs.take(self.rng.usize(..choices))
            });
            job.map(|job| executor.run(&job, Pausing::Always)).is_some()
        };
        (0..stretches).take_while(|_| step()).count()
    }

    /// The most [units of work](super::work_done) in any one step of any pump so far. If it grows
    /// with the size of what is loaded, some step will overrun on a real clock.
    pub fn heaviest_step(&self) -> u64 {
        self.streamer.heaviest_step()
    }

    /// For each frame, lets the workers do all that they can, then pumps.
    pub fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.work(usize::MAX);
            self.streamer.pump();
        }
    }

    /// Runs frames until the streamer is idle, and returns how many that took.
    ///
    /// # Panics
    /// If it is not idle after 100,000 frames, as when a read is still held.
    pub fn run_until_idle(&mut self) -> usize {
        for frames in 0..100_000 {
            if self.streamer.is_idle() {
                return frames;
            }
            self.frames(1);
        }
        panic!("still busy: {:?}, held reads: {:?}", self.streamer.stats(), self.source.waiting());
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the simulation's seed was {}", self.seed);
        }
    }
}
