//! Measures streaming: Heavy under a GPU budget, a flight over the demo's world, and very many textures
//! and zones. An argument picks one of `heavy`, `world`, `flight` and `scale`.

#[path = "../src/load/game.rs"]
mod game;
#[path = "loading/program.rs"]
#[allow(dead_code)]
mod program;
#[path = "loading/table.rs"]
mod table;

use std::f32::consts::TAU;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use game::GameWork;
use hitchless::scene::hecs_0_11::HecsHost;
use hitchless::scene::{Scenes, StreamingZone, Viewer};
use hitchless::wgpu_29::WgpuUploader;
use hitchless::*;
use hitchless_player::Gpu;
use program::{HEAVY, MIB, Run, own_memory};
use table::{ROUNDS, Table};

const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
const GAME_WORK: Duration = Duration::from_millis(10);
const BUDGET: u64 = 16 << 20;

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn heavy(table: &mut Table, corpus: &Path, build: &Path) {
    let load = |root: &Path, more: &[&str]| Run::new(root, &[more, &HEAVY].concat());
    let (work, run) = ("Cooked Heavy, `--stream`", load(build, &["--stream"]));
    table.add(work, "frames until drawable", Some(5.0), run.get("/ready_frames"));
    table.add(work, "until whole, ms", None, run.get("/elapsed_ms"));
    table.add(work, "missed frames", None, run.get("/missed_frames"));
    for (work, root) in [("Cooked Heavy under 16 MiB", build), ("Raw Heavy under 16 MiB", corpus)] {
        let run = load(root, &["--gpu-budget-mb", "16"]);
        let share = |figure: &str| run.get(figure) / BUDGET as f64;
        table.add(work, "peak over the budget", Some(1.0), share("/peak_gpu_bytes"));
        table.add(work, "share of the budget left unused", Some(0.4), 1.0 - share("/gpu_bytes"));
        table.add(work, "time, ms", None, run.get("/elapsed_ms"));
    }
}

/// Scenes at 60 Hz, with nothing drawn: a software GPU would take both cores for that.
struct Game {
    scenes: Scenes,
    host: HecsHost,
    streamer: Streamer,
    gpu: Option<Gpu>,
    work: GameWork,
    beat: Instant,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    missed: u32,
    /// Frames in which the pump and the submit took more than the game's work leaves.
    missed_through_library: u32,
    worst_pump: Duration,
    uploaded_bytes: u64,
}

impl Game {
    fn new(builder: Builder, gpu: Option<Gpu>, work: Duration) -> Self {
        let streamer = builder.build();
        let (scenes, host) = (Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
        let (work, counts) = (GameWork::start(work, 0).unwrap(), Counts::default());
        Self { scenes, host, streamer, gpu, work, beat: Instant::now(), counts }
    }

    fn on_island(world: &Path, budget: u64) -> Self {
        let gpu = Gpu::open().unwrap();
        let builder = from_folder(world).uploader(WgpuUploader::new(&gpu.device, &gpu.queue));
        let builder = hitchless_player::add_loaders(builder).gpu_budget(budget);
        let mut game = Self::new(builder, Some(gpu), GAME_WORK);
        let load = game.scenes.load_async("scenes/island.scene.json");
        while !load.is_done() {
            game.frame(&[Viewer::new(around(0.0, 190.0))]);
        }
        assert_eq!((load.error(), load.problems()), (None, vec![]));
        game
    }

    fn frame(&mut self, viewers: &[Viewer]) {
        let beat = self.beat.max(Instant::now());
        std::thread::sleep(beat.saturating_duration_since(Instant::now()));
        self.beat = beat + PERIOD;
        let start = Instant::now();
        self.scenes.set_viewers(viewers);
        self.scenes.pump(&mut self.streamer, &mut self.host);
        let pump = start.elapsed();
        self.work.do_frame();
        let start = Instant::now();
        self.gpu.iter().for_each(|gpu| _ = gpu.queue.submit([]));
        let counts = &mut self.counts;
        counts.missed_through_library += u32::from(pump + start.elapsed() + GAME_WORK > PERIOD);
        counts.missed += u32::from(beat.elapsed() > PERIOD);
        counts.worst_pump = counts.worst_pump.max(pump);
        counts.uploaded_bytes += self.streamer.stats().last_upload_bytes;
    }

    /// Runs `frames` frames with the viewers that `at` gives for each second, and returns what they counted.
    fn play(&mut self, frames: u32, at: impl Fn(f32) -> Vec<Viewer>) -> Counts {
        self.counts = Counts::default();
        (0..frames).for_each(|frame| self.frame(&at(frame as f32 / 60.0)));
        std::mem::take(&mut self.counts)
    }
}

/// A place above the island, by its share of a lap.
fn around(lap: f32, radius: f32) -> [f32; 3] {
    [radius * (lap * TAU).cos(), 25.0, radius * (lap * TAU).sin()]
}

fn world(table: &mut Table, world: &Path, round: usize) {
    for (work, budget) in [("Teleport under 16 MiB", BUDGET), ("Teleport under 256 MiB", 256 << 20)]
    {
        let mut game = Game::on_island(world, budget);
        game.play(90, |_| vec![Viewer::new(around(0.0, 190.0))]);
        let (place, start) = (around((2 + round % 3) as f32 / 6.0, 125.0), Instant::now());
        game.frame(&[Viewer::new(place)]);
        while !(game.scenes.zone_progress(place).is_done() && game.scenes.is_sharp()) {
            game.frame(&[Viewer::new(place)]);
        }
        table.add(work, "until sharp, ms", Some(500.0), millis(start.elapsed()));
        table.add(work, "assets left blurred", None, game.streamer.stats().blurred as f64);
    }
    let mut game = Game::on_island(world, BUDGET);
    // A district loads at 260 m from the middle.
    for (work, stride) in [("A viewer who stands", 0.0), ("A viewer who paces on a boundary", 3.0)]
    {
        let at = |second: f32| {
            vec![Viewer::new(around(0.0, 260.0 + stride * (second * TAU / 2.0).sin()))]
        };
        game.play(240, at);
        table.add(
            work,
            "bytes uploaded once settled",
            Some(0.0),
            game.play(360, at).uploaded_bytes as f64,
        );
    }
}

/// Laps of 16 s that weave in and out, for ten minutes.
fn flight(table: &mut Table, world: &Path) {
    let (work, mut game) = ("Ten minutes of flight", Game::on_island(world, BUDGET));
    let (mut minutes, mut memory) = (Vec::new(), Vec::new());
    for minute in 0..10_u8 {
        let place = |second: f32| around(second / 16.0, 150.0 + 50.0 * (second / 7.0).sin());
        minutes.push(game.play(3600, |second| {
            let [now, soon] =
                [0.0, 0.1].map(|ahead| place(60.0 * f32::from(minute) + second + ahead));
            vec![
                Viewer::new(now)
                    .with_velocity([0, 1, 2].map(|axis| 10.0 * (soon[axis] - now[axis]))),
            ]
        }));
        memory.push(own_memory("VmRSS"));
    }
    let sum = |of: fn(&Counts) -> f64| minutes.iter().map(of).sum();
    let through_library = sum(|it| it.missed_through_library.into());
    table.add(work, "frames missed through the library", Some(0.0), through_library);
    table.add(work, "all missed frames, of 36,000", None, sum(|it| it.missed.into()));
    let worst = minutes.iter().map(|it| it.worst_pump).max().unwrap_or_default();
    table.add(work, "worst pump, ms", None, millis(worst));
    table.add(work, "MiB uploaded", None, sum(|it| it.uploaded_bytes as f64) / MIB);
    let peak = game.streamer.stats().peak_gpu_bytes;
    table.add(work, "peak over the budget", Some(1.0), peak as f64 / BUDGET as f64);
    for minute in [1, 5, 10] {
        table.add(work, &format!("process MiB after minute {minute}"), None, memory[minute - 1]);
    }
}

/// Makes a black texture of 256 x 256, with no file.
struct Black;

impl Loader for Black {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["black"]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        let whole = TextureDesc::new(256, 256, TextureFormat::R8).with_levels(9);
        let desc = whole.from_level(ctx.streamed_level(&whole, settings));
        ctx.upload_texture(desc, vec![0; desc.byte_len() as usize].into(), false)
    }
}

/// A device that keeps nothing, so that what is measured is the library's own work.
struct Nowhere;

impl Uploader for Nowhere {
    type Texture = ();
    type Buffer = ();

    fn create_texture(&mut self, _: &str, _: &TextureDesc) -> Result<()> {
        Ok(())
    }

    fn write_texture(&mut self, (): &mut (), _: &TextureRegion, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn create_buffer(&mut self, _: &str, _: &BufferDesc) -> Result<()> {
        Ok(())
    }

    fn write_buffer(&mut self, (): &mut (), _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// In each frame, another hundred are wanted whole in place of the hundred of a second ago.
fn many_textures(table: &mut Table) {
    let builder = builder().loader(Black).uploader(Nowhere).gpu_budget(1 << 30);
    let mut game = Game::new(builder, None, Duration::ZERO);
    let load = |number: usize| {
        let handle = game.streamer.assets().load::<Texture>(&format!("{number}.black"));
        handle.set_want(Want::COARSEST);
        handle
    };
    let handles: Vec<_> = (0..100_000).map(load).collect();
    while game.streamer.assets().pending() > 0 {
        game.frame(&[]);
    }
    let counts = game.play(300, |second| {
        for (at, want) in [(second, Want::COARSEST), (second + 1.0, Want::WHOLE)] {
            handles[100 * (at * 60.0).round() as usize..][..100]
                .iter()
                .for_each(|it| it.set_want(want));
        }
        Vec::new()
    });
    let work = "100,000 streamed textures";
    table.add(work, "worst pump, ms", Some(4.0), millis(counts.worst_pump));
    table.add(work, "MiB uploaded in 5 s", None, counts.uploaded_bytes as f64 / MIB);
}

fn many_zones(table: &mut Table) {
    let source = MemorySource::new();
    source.insert("cell.scene.json", r#"{"entities": [{}]}"#).unwrap();
    let mut game = Game::new(builder().source(source), None, Duration::ZERO);
    for number in 0..10_000_u16 {
        let [x, z] = [number % 100, number / 100].map(|at| 50.0 * f32::from(at));
        let bounds = [[x, 0.0, z], [x + 50.0, 10.0, z + 50.0]];
        game.scenes.add_zone(StreamingZone::new("cell.scene.json", bounds, 100.0));
    }
    let counts = game.play(300, |second| {
        let walker =
            |n: u8| Viewer::new([500.0 * f32::from(n) + 5.0 * second, 0.0, 600.0 * f32::from(n)]);
        (0..8).map(|n| walker(n).with_velocity([5.0, 0.0, 0.0])).collect()
    });
    assert!(game.host.entity_count() > 8 * 16);
    table.add(
        "8 viewers over 10,000 zones",
        "worst pump, ms",
        Some(4.0),
        millis(counts.worst_pump),
    );
}

fn main() {
    let choice = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let is_chosen = |name: &str| choice.as_ref().is_none_or(|choice| choice == name);
    let (folder, mut table) = (tempfile::tempdir().unwrap(), Table::default());
    let [build, island] = ["heavy", "island"].map(|name| folder.path().join(name));
    if is_chosen("heavy") {
        let corpus =
            PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").expect("set HITCHLESS_CORPUS"));
        hitchless_cook::Cook::new(&corpus, &build).run(HEAVY).unwrap();
        (0..ROUNDS).for_each(|_| heavy(&mut table, &corpus, &build));
    }
    if is_chosen("world") || is_chosen("flight") {
        let (mut program, start) =
            (std::process::Command::new(env!("CARGO_BIN_EXE_hitchless")), Instant::now());
        program.args(["demo", "--cooked", "desktop", "--write"]).arg(&island);
        assert!(program.status().unwrap().success());
        table.add(
            "The demo's world",
            "generating and cooking, s",
            None,
            start.elapsed().as_secs_f64(),
        );
        let whole = Run::new(&island, &["."]).get("/gpu_bytes");
        table.add(
            "The demo's world",
            "GPU memory if whole, over the budget",
            None,
            whole / BUDGET as f64,
        );
    }
    if is_chosen("flight") {
        flight(&mut table, &island);
    }
    for round in 0..ROUNDS {
        if is_chosen("world") {
            world(&mut table, &island, round);
        }
        if is_chosen("scale") {
            many_textures(&mut table);
            many_zones(&mut table);
        }
    }
    table.print();
}
