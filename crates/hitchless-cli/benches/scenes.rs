//! Measures scenes against their targets, each measurement in a fresh process, on the corpus.

#[path = "loading/program.rs"]
#[allow(dead_code)]
mod program;
#[path = "loading/table.rs"]
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use hitchless::Streamer;
use hitchless::scene::hecs_0_11::HecsHost;
use hitchless::scene::{SceneLoad, Scenes, Stage, Viewer};
use hitchless::wgpu_29::WgpuUploader;
use serde_json::{Value, json};

const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
const SIZES: [usize; 3] = [1000, 100_000, 1_000_000];

/// A game at 60 Hz.
struct Game {
    scenes: Scenes,
    host: HecsHost,
    streamer: Streamer,
    gpu: hitchless_player::Gpu,
    next_frame: Instant,
    worst_pump: Duration,
    missed: u32,
}

impl Game {
    fn new(root: &Path) -> Self {
        let gpu = hitchless_player::Gpu::open().expect("the benchmark needs a GPU adapter");
        let streamer = hitchless::from_folder(root)
            .uploader(WgpuUploader::new(&gpu.device, &gpu.queue))
            .build();
        let (scenes, host) = (Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
        Self {
            scenes,
            host,
            streamer,
            gpu,
            next_frame: Instant::now(),
            worst_pump: Duration::ZERO,
            missed: 0,
        }
    }

    fn frame(&mut self) {
        std::thread::sleep(self.next_frame.saturating_duration_since(Instant::now()));
        let start = Instant::now();
        self.next_frame = start + PERIOD;
        self.scenes.pump(&mut self.streamer, &mut self.host);
        self.worst_pump = self.worst_pump.max(start.elapsed());
        self.gpu.queue.submit([]);
        self.missed += u32::from(start.elapsed() > PERIOD);
    }

    /// The progress after each frame.
    fn finish(&mut self, load: &SceneLoad) -> Vec<f64> {
        let progress = std::iter::from_fn(|| {
            (!load.is_done()).then(|| {
                self.frame();
                load.progress()
            })
        });
        let progress = progress.collect();
        assert!(
            load.stage() == Stage::Done && load.problems().is_empty(),
            "{:?} {:?}",
            load.error(),
            load.problems()
        );
        progress
    }

    fn enter(&mut self, scene: &str) -> Vec<f64> {
        let load = self.scenes.load_async(scene);
        self.finish(&load)
    }

    fn worst_ms(&self) -> f64 {
        self.worst_pump.as_secs_f64() * 1000.0
    }
}

fn measure(root: &Path, what: &str) -> Value {
    let mut game = Game::new(root);
    match what {
        "preloaded" => {
            game.scenes.preload_scene("a1000.scene.json").unwrap();
            while game.scenes.preload_progress("a1000.scene.json") < 1.0 {
                game.frame();
            }
            json!({"frames": game.enter("a1000.scene.json").len()})
        }
        "progress" => {
            let progress = game.enter("heavy.scene.json");
            let gap = |(frame, progress): (usize, &f64), frames: usize| {
                (progress - frame as f64 / (frames - 1) as f64).abs()
            };
            let worst =
                progress.iter().enumerate().map(|at| gap(at, progress.len())).fold(0.0, f64::max);
            json!({"gap": worst, "falls": progress.windows(2).filter(|pair| pair[1] < pair[0]).count()})
        }
        "fly" => {
            game.streamer.assets().set_cache_limit(2 << 20);
            game.enter("world.scene.json");
            let mut samples = Vec::new();
            for frame in 0..900_u16 {
                let along = 200.0 + f32::from(frame) * 10.0;
                game.scenes.set_viewers(&[
                    Viewer::new([along, 20.0, along]).with_velocity([600.0, 0.0, 600.0])
                ]);
                game.frame();
                samples.push((program::own_memory("VmRSS"), game.streamer.stats().cached_bytes));
            }
            assert!(
                samples[450].1 > 1900 << 10 && game.host.entity_count() > 11_000,
                "the cache is not full by half-way, or no zone is in: {:?}",
                samples[450]
            );
            json!({"missed": game.missed, "worst": game.worst_ms(), "growth": samples[899].0 - samples[450].0})
        }
        entities => {
            let idle = program::own_memory("VmRSS");
            game.enter(&format!("a{entities}.scene.json"));
            game.worst_pump = Duration::ZERO;
            let start = Instant::now();
            game.enter(&format!("b{entities}.scene.json"));
            while !(game.scenes.is_idle() && game.streamer.is_idle()) {
                game.frame();
            }
            assert_eq!(game.host.entity_count().to_string(), entities);
            json!({"ms": start.elapsed().as_secs_f64() * 1000.0, "worst": game.worst_ms(), "memory": program::own_memory("VmHWM") - idle})
        }
    }
}

/// Scene files beside copies of the corpus's models.
fn content(corpus: &Path) -> tempfile::TempDir {
    let (folder, mut kit) = (tempfile::tempdir().unwrap(), Vec::new());
    let files = ["kit", "heavy"]
        .into_iter()
        .flat_map(|top| walkdir::WalkDir::new(corpus.join(top)).sort_by_file_name());
    for file in files.flatten().filter(|entry| entry.file_type().is_file()) {
        let path = file.path().strip_prefix(corpus).unwrap().to_str().unwrap().to_owned();
        std::fs::create_dir_all(folder.path().join(&path).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(&path), std::fs::read(file.path()).unwrap()).unwrap();
        kit.extend(
            (path.starts_with("kit") && (path.ends_with(".gltf") || path.ends_with(".glb")))
                .then_some(path),
        );
    }
    let write = |name: String, entities: &mut dyn Iterator<Item = Value>| {
        let lines: Vec<_> = entities.map(|entity| entity.to_string()).collect();
        std::fs::write(
            folder.path().join(name + ".scene.json"),
            format!("{{\"entities\":[\n{}\n]}}", lines.join(",\n")),
        )
        .unwrap();
    };
    let entity = |n: usize, model: &str| json!({"name": format!("e{n}"), "position": [n % 1000, 0, n / 1000], "model": model});
    // The two scenes of a swap share no model.
    for (name, models) in ["a", "b"].into_iter().zip(kit.chunks(kit.len() / 2)) {
        for size in SIZES {
            write(
                format!("{name}{size}"),
                &mut (0..size).map(|n| entity(n, &models[n % models.len()])),
            );
        }
    }
    write("heavy".into(), &mut program::HEAVY.iter().map(|model| entity(0, model)));
    for zone in 0..10_000 {
        write(
            format!("zone{zone}"),
            &mut (0..100).map(|n| entity(n, &kit[(zone * 7 + n % 10) % kit.len()])),
        );
    }
    let zone = |n: usize| {
        let zone = json!({"scene": format!("zone{n}.scene.json"), "bounds": {"max": [100, 10, 100]}, "load_distance": 150});
        json!({"position": [n % 100 * 100, 0, n / 100 * 100], "components": {"StreamingZone": zone}})
    };
    write("world".into(), &mut (0..10_000).map(zone));
    folder
}

fn main() {
    if let [_, what, root] = &std::env::args().collect::<Vec<_>>()[..]
        && Path::new(root).is_dir()
    {
        return print!("{}", measure(Path::new(root), what));
    }
    let folder = content(&PathBuf::from(
        std::env::var_os("HITCHLESS_CORPUS").expect("set HITCHLESS_CORPUS"),
    ));
    let run = |what: &str| {
        let output = Command::new(std::env::current_exe().unwrap())
            .arg(what)
            .arg(folder.path())
            .output()
            .unwrap();
        program::Run(
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")),
        )
    };
    println!("{}\n", hitchless_player::Gpu::open().map(|gpu| gpu.name()).unwrap_or_default());
    let mut table = table::Table::default();
    for _ in 0..table::ROUNDS {
        let (small, large, work) = (run("100000"), run("1000000"), "Swapping 1,000,000 entities");
        table.add(
            "Swapping 100,000 entities",
            "time with take-down, ms",
            Some(1000.0),
            small.get("/ms"),
        );
        table.add("Swapping 100,000 entities", "worst pump, ms", Some(5.0), small.get("/worst"));
        table.add(work, "worst pump, ms", Some(5.0), large.get("/worst"));
        table.add(
            work,
            "time over that of 100,000",
            Some(12.0),
            large.get("/ms") / small.get("/ms"),
        );
        table.add(
            work,
            "memory over that of 100,000",
            Some(12.0),
            large.get("/memory") / small.get("/memory"),
        );
        table.add(
            "A preloaded scene of 1,000",
            "frames to Done",
            Some(3.0),
            run("preloaded").get("/frames"),
        );
        let (flight, work) = (run("fly"), "Flying over 10,000 zones");
        table.add(work, "missed frames", Some(0.0), flight.get("/missed"));
        table.add(work, "worst pump, ms", None, flight.get("/worst"));
        table.add(work, "memory gained in the second half, MiB", None, flight.get("/growth"));
        let (bar, work) = (run("progress"), "Progress on Heavy as a scene");
        table.add(work, "frames in which it fell", Some(0.0), bar.get("/falls"));
        table.add(work, "worst gap to the elapsed share", Some(0.2), bar.get("/gap"));
    }
    table.print();
}
