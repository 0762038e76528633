//! Interrupts Heavy part-way, at 60 Hz: with an urgent request, or by cancelling it.

use std::path::Path;
use std::time::{Duration, Instant};

use hitchless::wgpu_29::WgpuUploader;
use hitchless::{Batch, Model, Priority, Streamer};

use crate::HEAVY;
use hitchless_player::Gpu;

const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// With a 512 x 512 picture beside it.
const SMALL_MODEL: &str = "kit/kenney-platformer/models/character.glb";

struct Game<'a> {
    gpu: &'a Gpu,
    streamer: Streamer,
    next_frame: Instant,
}

impl<'a> Game<'a> {
    fn loading_heavy(gpu: &'a Gpu, corpus: &Path, frames: usize) -> (Self, Batch) {
        let streamer = hitchless::from_folder(corpus)
            .uploader(WgpuUploader::new(&gpu.device, &gpu.queue))
            .build();
        let batch = streamer.assets().preload(HEAVY);
        let mut game = Self { gpu, streamer, next_frame: Instant::now() };
        (0..frames).for_each(|_| game.frame());
        assert!(!batch.is_done(), "Heavy was done before it could be interrupted");
        (game, batch)
    }

    /// Sleeps until the next frame, and runs it.
    fn frame(&mut self) {
        std::thread::sleep(self.next_frame.saturating_duration_since(Instant::now()));
        self.next_frame = Instant::now() + PERIOD;
        self.streamer.pump();
        self.gpu.queue.submit([]);
    }
}

/// The pumps until the model is ready, counting one right after the request.
pub(crate) fn urgent_frames(gpu: &Gpu, corpus: &Path, after: usize) -> f64 {
    let (mut game, _heavy) = Game::loading_heavy(gpu, corpus, after);
    std::thread::sleep(game.next_frame.saturating_duration_since(Instant::now()));
    let model = game
        .streamer
        .assets()
        .request::<Model>(SMALL_MODEL)
        .priority(Priority::URGENT)
        .strict()
        .load();
    let frames = (1..).find(|_| {
        game.frame();
        model.is_done()
    });
    assert!(model.is_ready(), "{:?}", model.error());
    frames.map_or(f64::NAN, f64::from)
}

/// From a drop right after a pump, the worst moment, until no job is running or queued.
pub(crate) fn cancel_ms(gpu: &Gpu, corpus: &Path, after: usize) -> f64 {
    let (mut game, heavy) = Game::loading_heavy(gpu, corpus, after);
    let start = Instant::now();
    drop(heavy);
    loop {
        let stats = game.streamer.stats();
        if stats.busy_workers + stats.queued_jobs + stats.pending == 0 {
            return start.elapsed().as_secs_f64() * 1000.0;
        }
        std::thread::sleep(Duration::from_micros(500));
        if Instant::now() >= game.next_frame {
            game.frame();
        }
    }
}
