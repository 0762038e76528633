//! Measures cooking, and loading what is cooked: medians of five rounds, on the corpus.

#[path = "loading/program.rs"]
#[allow(dead_code)]
mod program;
#[path = "../../hitchless/tests/formats/server.rs"]
#[allow(dead_code)]
mod server;
#[path = "loading/table.rs"]
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use hitchless::scene::Scene;
use hitchless::{HttpSource, PackSource, Texture, TextureSettings};
use hitchless_cook::Cook;
use program::{HEAVY, Run};
use table::{ROUNDS, Table};

const AS_HARDWARE: &str = "HITCHLESS_SOFTWARE_GPU_AS_HARDWARE";
const DELAY: Duration = Duration::from_millis(50);

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn folder_bytes(folder: &Path) -> f64 {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(|file| file.metadata().unwrap().len() as f64).sum()
}

fn cook_heavy(table: &mut Table, corpus: &Path, out: &Path) {
    drop(std::fs::remove_dir_all(out));
    let (cook, cpu) = (Cook::new(corpus, out), ProcessTime::now());
    let report = cook.run(HEAVY).unwrap();
    table.add("Cooking Heavy", "CPU seconds", Some(60.0), cpu.elapsed().as_secs_f64());
    let start = Instant::now();
    cook.run(HEAVY).unwrap();
    table.add("Cooking Heavy", "again with no change, ms", Some(1000.0), millis(start.elapsed()));
    let source_bytes: u64 = report.kinds.values().map(|sizes| sizes.source_bytes).sum();
    table.add(
        "Cooking Heavy",
        "size over the source files",
        Some(1.0),
        folder_bytes(out) / source_bytes as f64,
    );
    table.add(
        "Cooking Heavy",
        "median PSNR, dB",
        None,
        report.pictures[report.pictures.len() / 2].psnr,
    );
    table.add("Cooking Heavy", "worst PSNR, dB", None, report.pictures[0].psnr);
}

fn load_heavy(table: &mut Table, corpus: &Path, build: &Path) {
    let load = |root: &Path, more: &[&str], as_hardware: bool| {
        let args = [more, &HEAVY].concat();
        Run::with_variables(root, &args, as_hardware.then_some((AS_HARDWARE, "1")).as_slice())
    };
    // The first load after a pause meets fresh memory.
    load(corpus, &[], false);
    let (raw, cooked) = (load(corpus, &[], false), load(build, &[], false));
    let over_raw = |pointer: &str| cooked.get(pointer) / raw.get(pointer);
    table.add("Cooked Heavy", "time over raw", None, over_raw("/elapsed_ms"));
    table.add("Cooked Heavy", "GPU memory over raw", Some(0.3), over_raw("/gpu_bytes"));
    // The C++ example, if it has been built.
    if let Some(example) = std::env::var_os("HITCHLESS_OPENGL_EXAMPLE") {
        let output = Command::new(example).arg(build).args(HEAVY).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let (work, run) =
            ("Cooked Heavy in C++", Run(serde_json::from_slice(&output.stdout).unwrap()));
        table.add(work, "time, ms", None, run.get("/elapsed_ms"));
        table.add(
            work,
            "time over Rust's",
            Some(1.2),
            run.get("/elapsed_ms") / cooked.get("/elapsed_ms"),
        );
        table.add(work, "worst pump, ms", Some(5.0), run.get("/worst_pump_ms"));
    }
    let working = ["--game-ms", "10"];
    for (work, run, most_missed) in [
        ("Cooked Heavy", cooked, Some(0.0)),
        ("Cooked Heavy, working game", load(build, &working, false), None),
        ("Cooked Heavy, as on hardware", load(build, &[], true), None),
        ("Raw Heavy, as on hardware", load(corpus, &[], true), None),
    ] {
        table.add(work, "time, ms", None, run.get("/elapsed_ms"));
        table.add(work, "worst pump, ms", None, run.get("/pump_wall_ms/max"));
        table.add(work, "worst frame, ms", None, run.get("/frame_wall_ms/max"));
        table.add(work, "missed frames", most_missed, run.get("/missed_frames"));
    }
}

/// The bytes that a build gains when a square of 64 texels of a 2048² picture is inverted.
fn patch_bytes(corpus: &Path, round: usize) -> f64 {
    let (folder, streamer) = (tempfile::tempdir().unwrap(), hitchless::from_folder(corpus).build());
    let (root, out) = (folder.path().join("root"), folder.path().join("out"));
    let path = "heavy/FlightHelmet/FlightHelmet_Materials_RubberWoodMat_BaseColor.png";
    let settings = TextureSettings::default().with_mips(false);
    let picture =
        streamer.assets().request::<Texture>(path).settings(settings).load().wait().unwrap();
    let mut texels = picture.data().unwrap().to_vec();
    std::fs::create_dir(&root).unwrap();
    std::fs::write(root.join("a.material.json"), r#"{"base_color_texture": "a.png"}"#).unwrap();
    let cook = |texels: &[u8]| {
        let mut encoder =
            png::Encoder::new(std::fs::File::create(root.join("a.png")).unwrap(), 2048, 2048);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header().unwrap().write_image_data(texels).unwrap();
        Cook::new(&root, &out).run(["."]).unwrap();
        folder_bytes(&out)
    };
    let (before, corner) = (cook(&texels), 101 + 370 * round);
    for row in texels.chunks_mut(4 * 2048).skip(corner).take(64) {
        row.as_chunks_mut::<4>().0[corner..][..64]
            .iter_mut()
            .for_each(|[r, g, b, _]| (*r, *g, *b) = (!*r, !*g, !*b));
    }
    cook(&texels) - before
}

/// Thirty prefabs within each other, each with a model of the kits.
fn cook_deep_scene(corpus: &Path, folder: &Path) -> PathBuf {
    let (root, out) = (folder.join("deep"), folder.join("deep-build"));
    std::fs::create_dir(&root).unwrap();
    let files = walkdir::WalkDir::new(corpus.join("kit")).sort_by_file_name().into_iter().flatten();
    let models =
        files.filter(|file| file.path().extension().is_some_and(|it| it == "glb")).take(30);
    let mut name = "deep.scene.json".to_owned();
    for (depth, model) in models.enumerate() {
        let (model, next) =
            (model.path().strip_prefix(corpus).unwrap(), format!("{depth}.prefab.json"));
        let scene = serde_json::json!({"entities": [{"model": model, "prefab": next}]});
        std::fs::write(root.join(std::mem::replace(&mut name, next)), scene.to_string()).unwrap();
    }
    std::fs::write(root.join(name), "{}").unwrap();
    Cook::new(corpus, &out).with_root(root).run(["deep.scene.json"]).unwrap();
    out
}

/// The longest chain of requests of which each began after the one before was answered, and the time.
fn round_trips(build: &Path) -> (f64, f64) {
    let (build, longest) = (build.to_owned(), Arc::new(Mutex::new(0)));
    let answered = longest.clone();
    let server = server::Server::new(move |_, head, to| {
        let chain = *answered.lock().unwrap() + 1;
        std::thread::sleep(DELAY);
        let mut longest = answered.lock().unwrap();
        *longest = chain.max(*longest);
        drop(longest);
        server::send_file(to, head, &build);
    });
    let streamer =
        hitchless::builder().source(PackSource::new(HttpSource::new(&server.url).unwrap())).build();
    let start = Instant::now();
    streamer.assets().request::<Scene>("deep.scene.json").strict().load().wait().unwrap();
    let longest: u32 = *longest.lock().unwrap();
    (longest.into(), millis(start.elapsed()))
}

fn cook_many_files(table: &mut Table, folder: &Path) -> PathBuf {
    let (root, out) = (folder.join("many"), folder.join("many-build"));
    for number in 0..100_000 {
        let path = root.join(format!("region-{}/thing-{number}.dat", number / 500));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, number.to_string()).unwrap();
    }
    for figure in ["cooking once, s", "cooking again once, s"] {
        let start = Instant::now();
        Cook::new(&root, &out).run(["."]).unwrap();
        table.add("100,000 files", figure, None, start.elapsed().as_secs_f64());
    }
    out
}

fn open_many_files(table: &mut Table, build: &Path) {
    let start = Instant::now();
    let mut streamer =
        hitchless::from_folder(build).loader_fn(&["dat"], |bytes| Ok(bytes.to_vec())).build();
    let file = streamer.assets().load::<Vec<u8>>("region-77/thing-38500.dat");
    let mut on_engine_thread = start.elapsed();
    while !file.is_done() {
        std::thread::sleep(Duration::from_micros(500));
        streamer.pump();
        on_engine_thread = on_engine_thread.max(streamer.stats().last_pump);
    }
    assert_eq!(*file.wait().unwrap(), b"38500");
    table.add("100,000 files", "opening and reading one, ms", Some(50.0), millis(start.elapsed()));
    table.add(
        "100,000 files",
        "longest call on the engine thread, ms",
        None,
        millis(on_engine_thread),
    );
}

fn main() {
    let corpus = PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").expect("set HITCHLESS_CORPUS"));
    let (folder, mut table) = (tempfile::tempdir().unwrap(), Table::default());
    let (build, deep) = (folder.path().join("heavy"), cook_deep_scene(&corpus, folder.path()));
    for round in 0..ROUNDS {
        cook_heavy(&mut table, &corpus, &build);
        load_heavy(&mut table, &corpus, &build);
        table.add(
            "A 64² edit of a 2048² picture",
            "new bytes, KB",
            Some(500.0),
            patch_bytes(&corpus, round) / 1000.0,
        );
        let (trips, time) = round_trips(&deep);
        table.add("A scene 30 deep, HTTP at 50 ms", "round trips", Some(4.0), trips);
        table.add("A scene 30 deep, HTTP at 50 ms", "time, ms", None, time);
    }
    let many = cook_many_files(&mut table, folder.path());
    (0..ROUNDS).for_each(|_| open_many_files(&mut table, &many));
    table.print();
}
