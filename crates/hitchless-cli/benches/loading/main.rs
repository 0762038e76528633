//! Measures loading against its targets: medians of five interleaved rounds, on the corpus.
//!
//! Arguments choose among the parts: `heavy`, `large`, `small` and `scenarios`.

mod baseline;
#[path = "../../src/load/game.rs"]
#[allow(dead_code)]
mod game;
#[path = "../../src/content/glb.rs"]
mod glb;
mod program;
mod scenarios;
mod small_files;
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;

use program::{HEAVY, MIB, Run};
use table::{ROUNDS, Table};

const ELAPSED: &str = "/elapsed_ms";

impl Table {
    /// The figures that every load has.
    fn add_frames(&mut self, work: &str, run: &Run, pump: Option<f64>, missed: Option<f64>) {
        self.add(work, "time, ms", None, run.get(ELAPSED));
        self.add(work, "worst pump, ms", pump, run.get("/pump_wall_ms/max"));
        self.add(work, "worst frame, ms", None, run.get("/frame_wall_ms/max"));
        self.add(work, "missed frames", missed, run.get("/missed_frames"));
    }

    fn add_peak_memory(&mut self, work: &str, run: &Run) {
        let extra = run.memory_above_idle() - run.get("/gpu_bytes") / MIB;
        self.add(work, "peak above idle and GPU bytes, MiB", Some(160.0), extra);
    }
}

fn cores() -> u16 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u16)
}

fn heavy(table: &mut Table, corpus: &Path, pictures: &[Vec<u8>]) {
    let in_game = |flags: &[&str]| Run::new(corpus, &[flags, &HEAVY].concat());
    let decoding = baseline::decode_ms(pictures);
    table.add("Heavy", "one thread only decoding, ms", None, decoding);
    // A virtual machine may give free memory back to its host within seconds, which makes the
    // first touch of a page many times dearer. Each later run gets the pages of the one before.
    let first = in_game(&[]);
    table.add_frames("Heavy, idle game, fresh memory", &first, Some(5.0), Some(0.0));
    table.add_peak_memory("Heavy, idle game, fresh memory", &first);

    let (work, idle) = ("Heavy, idle game", in_game(&[]));
    table.add_frames(work, &idle, Some(5.0), Some(0.0));
    table.add_peak_memory(work, &idle);
    table.add(work, "time over decoding", Some(1.3), idle.get(ELAPSED) / decoding);
    if let Some(program) = std::env::var_os("HITCHLESS_EARLIER_PROGRAM") {
        let earlier = Run::of_program(program.as_ref(), corpus, &HEAVY);
        let ratio = idle.get(ELAPSED) / earlier.get(ELAPSED);
        table.add(work, "time over the earlier program's", Some(1.1), ratio);
    }

    let (work, working) = ("Heavy, working game", in_game(&["--game-ms", "10"]));
    table.add_frames(work, &working, Some(5.0), Some(0.0));
    table.add(work, "time over idle", Some(1.7), working.get(ELAPSED) / idle.get(ELAPSED));

    let (work, spinning) =
        ("Heavy, spinning game", in_game(&["--busy-threads", &cores().to_string()]));
    table.add_frames(work, &spinning, None, None);
    table.add(work, "time over idle", Some(3.0), spinning.get(ELAPSED) / idle.get(ELAPSED));
}

fn large_pictures(table: &mut Table, corpus: &Path) {
    let run = Run::new(corpus, &["heavy/textures-4k"]);
    table.add_frames("Two 4096² PNGs", &run, Some(5.0), None);
    let run = Run::new(corpus, &["--threads", "0", "heavy/textures-4k"]);
    table.add_frames("The same, 0 workers", &run, Some(5.0), None);
}

fn many_small_files(table: &mut Table) {
    let kinds = [
        ("10,000 models of one triangle", small_files::bare_models as fn(_) -> _, None),
        ("10,000 pictures of 32²", small_files::pictures, None),
        ("10,000 models with a picture each", small_files::models_with_pictures, Some(2500.0)),
    ];
    let kinds = kinds.map(|(work, make, most_ms)| (work, [make(10_000), make(1000)], most_ms));
    for (work, folders, most_ms) in kinds.iter().cycle().take(ROUNDS * kinds.len()) {
        let [many, few] = folders.each_ref().map(|folder| Run::new(folder.path(), &["."]));
        let (time, memory) = (many.get(ELAPSED), many.memory_above_idle());
        table.add(work, "time, ms", *most_ms, time);
        table.add(work, "time over that of 1,000", Some(12.0), time / few.get(ELAPSED));
        table.add(work, "memory over that of 1,000", Some(12.0), memory / few.memory_above_idle());
        table.add(work, "worst pump, ms", None, many.get("/pump_wall_ms/max"));
        table.add(work, "worst pump, ms of CPU", Some(4.4), many.get("/pump_cpu_ms/max"));
        table.add(work, "missed frames", None, many.get("/missed_frames"));
    }
}

/// Runs each of [`scenarios::ALL`] in a fresh process.
fn all_scenarios(table: &mut Table, round: usize) {
    for (index, scenario) in scenarios::ALL.iter().enumerate() {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["scenario", &index.to_string(), &round.to_string()])
            .output()
            .unwrap();
        let sample = String::from_utf8_lossy(&output.stdout).parse();
        let sample = sample.unwrap_or_else(|_| panic!("{output:?}"));
        table.add(scenario.work, scenario.figure, Some(scenario.at_most), sample);
    }
}

fn main() {
    let corpus = PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").expect("set HITCHLESS_CORPUS"));
    let gpu = hitchless_player::Gpu::open().expect("the benchmark needs a GPU adapter");
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if let [first, index, round] = &args[..]
        && first == "scenario"
    {
        let scenario = &scenarios::ALL[index.parse::<usize>().unwrap()];
        return print!("{}", (scenario.measure)(&gpu, &corpus, round.parse().unwrap()));
    }
    let is_chosen = |part: &str| args.is_empty() || args.iter().any(|arg| arg == part);
    let pictures = baseline::pictures(&corpus, &HEAVY);
    println!("{} cores, {}; Heavy has {} pictures\n", cores(), gpu.name(), pictures.len());

    let mut table = Table::default();
    for round in 0..ROUNDS {
        if is_chosen("heavy") {
            heavy(&mut table, &corpus, &pictures);
        }
        if is_chosen("scenarios") {
            all_scenarios(&mut table, round);
        }
        if is_chosen("large") {
            large_pictures(&mut table, &corpus);
        }
    }
    if is_chosen("small") {
        many_small_files(&mut table);
    }
    table.print();
}
