//! Measures loading against its targets: medians of five interleaved rounds, on the corpus.

mod baseline;
#[path = "../../src/content/glb.rs"]
mod glb;
mod interrupt;
mod program;
mod table;

use std::path::PathBuf;
use std::process::Command;

use program::{HEAVY, MIB, Run};
use serde_json::json;
use table::{ROUNDS, Table};

impl Table {
    /// The figures that every load has.
    fn add_frames(&mut self, work: &str, run: &Run, missed_at_most: Option<f64>) {
        self.add(work, "time, ms", None, run.get("/elapsed_ms"));
        self.add(work, "worst pump, ms of CPU", Some(4.4), run.get("/pump_cpu_ms/max"));
        self.add(work, "worst submit, ms", None, run.get("/submit_wall_ms/max"));
        self.add(work, "worst frame, ms", None, run.get("/frame_wall_ms/max"));
        self.add(work, "missed frames", missed_at_most, run.get("/missed_frames"));
    }
}

/// A folder of distinct one-triangle models.
fn small_files(count: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let json = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [{"byteLength": 36}],
    });
    for n in 0..count {
        let positions = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, n as f32];
        let file = glb::glb(json.to_string(), bytemuck::cast_slice(&positions));
        std::fs::write(folder.path().join(format!("{n}.glb")), file).unwrap();
    }
    folder
}

/// Runs one of the measurements of [`interrupt`] in a fresh process.
fn interrupted(what: &str, after_frames: usize) -> f64 {
    let output = Command::new(std::env::current_exe().unwrap())
        .args([what, &after_frames.to_string()])
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stdout).parse().unwrap_or_else(|_| panic!("{output:?}"))
}

fn main() {
    let corpus = PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").expect("set HITCHLESS_CORPUS"));
    let gpu = hitchless_player::Gpu::open().expect("the benchmark needs a GPU adapter");
    if let [_, what, after] = &std::env::args().collect::<Vec<_>>()[..]
        && let Ok(after) = after.parse()
    {
        let measure =
            if what == "urgent" { interrupt::urgent_frames } else { interrupt::cancel_ms };
        return print!("{}", measure(&gpu, &corpus, after));
    }
    let pictures = baseline::pictures(&corpus, &HEAVY);
    let (many, few) = (small_files(10_000), small_files(1000));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("{cores} cores, {}; Heavy has {} pictures\n", gpu.name(), pictures.len());

    let mut table = Table::default();
    for round in 0..ROUNDS {
        let decoding = baseline::decode_ms(&pictures);
        table.add("Heavy", "one thread only decoding, ms", None, decoding);
        // A virtual machine may give free memory back to its host within seconds, which makes the
        // first touch of a page many times dearer. The second run gets the pages of the first.
        for work in ["Heavy", "Heavy again at once"] {
            let heavy = Run::new(&corpus, &HEAVY);
            table.add(work, "time over decoding", Some(1.3), heavy.get("/elapsed_ms") / decoding);
            table.add_frames(work, &heavy, Some(0.0));
            let extra = heavy.memory_above_idle() - heavy.get("/gpu_bytes") / MIB;
            table.add(work, "peak above idle and GPU bytes, MiB", Some(160.0), extra);
        }

        // The C++ example, if it has been built. It too follows a run of Heavy.
        if let Some(example) = std::env::var_os("HITCHLESS_OPENGL_EXAMPLE") {
            let output = Command::new(example).arg(&corpus).args(HEAVY).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            let (run, work) =
                (Run(serde_json::from_slice(&output.stdout).unwrap()), "Heavy in C++");
            let (elapsed, rust) = (run.get("/elapsed_ms"), Run::new(&corpus, &HEAVY));
            table.add(work, "time, ms", None, elapsed);
            table.add(work, "time over Rust's", Some(1.2), elapsed / rust.get("/elapsed_ms"));
            table.add(work, "worst pump, ms by the wall clock", None, run.get("/worst_pump_ms"));
        }

        table.add_frames("Two 4096² PNGs", &Run::new(&corpus, &["heavy/textures-4k"]), None);
        table.add_frames(
            "The same, 0 workers",
            &Run::new(&corpus, &["--threads", "0", "heavy/textures-4k"]),
            None,
        );

        let (many, few) = (Run::new(many.path(), &["."]), Run::new(few.path(), &["."]));
        let work = "10,000 small files";
        table.add_frames(work, &many, None);
        table.add(
            work,
            "time over that of 1,000",
            Some(12.0),
            many.get("/elapsed_ms") / few.get("/elapsed_ms"),
        );
        table.add(
            work,
            "memory over that of 1,000",
            Some(12.0),
            many.memory_above_idle() / few.memory_above_idle(),
        );

        // Each round interrupts at another point of the load.
        let after = 8 + 8 * round;
        let frames = interrupted("urgent", after);
        table.add("An urgent model during Heavy", "frames to ready", Some(4.0), frames);
        let idle = interrupted("cancel", after);
        table.add("Cancelling Heavy", "ms to idle workers", Some(50.0), idle);
    }
    table.print();
}
