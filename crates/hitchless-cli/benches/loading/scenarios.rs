//! What happens beside Heavy, at 60 Hz: an urgent request, a cancel, music, and a second load.

use std::path::Path;
use std::time::{Duration, Instant};

use hitchless::wgpu_29::WgpuUploader;
use hitchless::{Batch, Model, Music, Priority, Streamer};
use hitchless_player::Gpu;

use crate::game::GameWork;
use crate::program::{HEAVY, MIB, own_memory};

pub(crate) struct Scenario {
    pub(crate) work: &'static str,
    pub(crate) figure: &'static str,
    pub(crate) at_most: f64,
    /// Takes the corpus and the number of the round.
    pub(crate) measure: fn(&Gpu, &Path, usize) -> f64,
}

pub(crate) const ALL: [Scenario; 4] = [
    Scenario {
        work: "Heavy twice in one process",
        figure: "peak above idle and GPU bytes, MiB",
        at_most: 160.0,
        measure: peak_memory_of_two_loads,
    },
    Scenario {
        work: "Music beside Heavy, spinning game",
        figure: "silence, ms",
        at_most: 0.0,
        measure: silence_ms,
    },
    Scenario {
        work: "An urgent model during Heavy",
        figure: "frames to ready",
        at_most: 4.0,
        measure: urgent_frames,
    },
    Scenario {
        work: "Cancelling Heavy",
        figure: "ms to idle workers",
        at_most: 50.0,
        measure: cancel_ms,
    },
];

const MUSIC: &str = "audio/music/level_music.ogg";
const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// With a 512 x 512 picture beside it.
const SMALL_MODEL: &str = "kit/kenney-platformer/models/character.glb";

struct Game<'a> {
    gpu: &'a Gpu,
    streamer: Streamer,
    next_frame: Instant,
}

impl<'a> Game<'a> {
    fn new(gpu: &'a Gpu, corpus: &Path) -> Self {
        let uploader = WgpuUploader::new(&gpu.device, &gpu.queue);
        let streamer = hitchless::from_folder(corpus).uploader(uploader).build();
        Self { gpu, streamer, next_frame: Instant::now() }
    }

    /// Each round stops at another point of the load.
    fn loading_heavy(gpu: &'a Gpu, corpus: &Path, round: usize) -> (Self, Batch) {
        let mut game = Self::new(gpu, corpus);
        let batch = game.streamer.assets().preload(HEAVY);
        (0..6 + 6 * round).for_each(|_| game.frame());
        assert!(!batch.is_done(), "Heavy was done before it could be interrupted");
        (game, batch)
    }

    fn load_heavy(&mut self) -> Batch {
        let batch = self.streamer.assets().preload(HEAVY);
        while !batch.is_done() {
            self.frame();
        }
        assert_eq!(batch.loaded(), HEAVY.len());
        batch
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
fn urgent_frames(gpu: &Gpu, corpus: &Path, round: usize) -> f64 {
    let (mut game, _heavy) = Game::loading_heavy(gpu, corpus, round);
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
fn cancel_ms(gpu: &Gpu, corpus: &Path, round: usize) -> f64 {
    let (mut game, heavy) = Game::loading_heavy(gpu, corpus, round);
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

fn peak_memory_of_two_loads(gpu: &Gpu, corpus: &Path, _: usize) -> f64 {
    let mut game = Game::new(gpu, corpus);
    let idle = own_memory("VmRSS");
    drop(game.load_heavy());
    game.streamer.assets().clear_cache();
    while !game.streamer.is_idle() {
        game.frame();
    }
    let _heavy = game.load_heavy();
    own_memory("VmHWM") - idle - game.streamer.stats().gpu_bytes as f64 / MIB
}

/// What an audio thread that takes 10 ms at a time does not get, while Heavy loads twice.
fn silence_ms(gpu: &Gpu, corpus: &Path, _: usize) -> f64 {
    let mut game = Game::new(gpu, corpus);
    let music = game.streamer.assets().load::<Music>(MUSIC).wait().unwrap();
    let mut stream = music.stream(game.streamer.assets());
    stream.control().set_loop(Some(0..u64::MAX));
    let frames = music.sample_rate as usize / 100;
    let mut samples = vec![0.0; frames * music.channels];
    while stream.read(&mut samples) == 0 {
        game.frame();
    }

    let _spinning = GameWork::start(Duration::ZERO, crate::cores()).unwrap();
    std::thread::scope(|scope| {
        let engine = scope.spawn(move || {
            for _ in 0..2 {
                drop(game.load_heavy());
                game.streamer.assets().clear_cache();
                while game.streamer.stats().gpu_bytes > 0 {
                    game.frame();
                }
            }
            // The music ends with the streamer.
            game
        });
        let (mut due, mut missing) = (Instant::now(), 0);
        while !engine.is_finished() {
            due += Duration::from_millis(10);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            missing += frames - stream.read(&mut samples);
        }
        missing as f64 * 10.0 / frames as f64
    })
}
