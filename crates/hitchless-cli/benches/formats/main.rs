//! Measures each kind of asset and each source: medians of five rounds, on the corpus.

mod first_draw;
#[path = "../loading/program.rs"]
#[allow(dead_code)]
mod program;
#[path = "../../../hitchless/tests/formats/server.rs"]
#[allow(dead_code)]
mod server;
#[path = "../loading/table.rs"]
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use program::{HEAVY, Run};
use rawzip::CompressionMethod;

const KINDS: [(&str, &[&str]); 9] = [
    ("KTX2", &["images/ktx2"]),
    ("DDS", &["images/dds"]),
    ("WebP, TGA, BMP", &["images/webp", "images/tga", "images/bmp"]),
    ("HDR, EXR", &["images/hdr", "images/exr"]),
    (
        "A model with Basis",
        &["conformance/khronos/StainedGlassLamp/glTF-KTX-BasisU/StainedGlassLamp.gltf"],
    ),
    ("Draco", &["conformance/draco"]),
    ("meshopt", &["conformance/meshopt"]),
    ("Sounds", &["audio"]),
    ("Terrain of 2049², shader", &["ground.r16", "shader.wgsl"]),
];

fn zip(corpus: &Path, to: &Path, method: CompressionMethod) {
    let mut archive =
        rawzip::ZipArchiveWriter::new(std::io::BufWriter::new(std::fs::File::create(to).unwrap()));
    let files = walkdir::WalkDir::new(corpus.join("heavy")).into_iter().flatten();
    for file in files.filter(|entry| entry.file_type().is_file()) {
        let (name, content) = (
            file.path().strip_prefix(corpus).unwrap().to_str().unwrap(),
            std::fs::read(file.path()).unwrap(),
        );
        let (mut entry, config) =
            archive.new_file(name).compression_method(method).start().unwrap();
        let out: Box<dyn Write> = match method {
            CompressionMethod::STORE => Box::new(&mut entry),
            _ => Box::new(flate2::write::DeflateEncoder::new(&mut entry, Default::default())),
        };
        let mut counted = config.wrap(out);
        counted.write_all(&content).unwrap();
        let (_, descriptor) = counted.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
}

fn main() {
    let corpus = PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").expect("set HITCHLESS_CORPUS"));
    if let Some(how @ ("cold" | "warm")) = std::env::args().nth(1).as_deref() {
        return print!("{}", first_draw::measure(how == "warm"));
    }
    println!("{}\n", hitchless_player::Gpu::open().map(|gpu| gpu.name()).unwrap_or_default());
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let ground: Vec<u16> =
        (0..2049 * 2049_u32).map(|n| (n % 2049 * 17 + n / 2049 * 13) as u16).collect();
    std::fs::write(at("ground.r16"), bytemuck::cast_slice(&ground)).unwrap();
    std::fs::write(at("shader.wgsl"), first_draw::SHADER).unwrap();
    zip(&corpus, &at("stored.zip"), CompressionMethod::STORE);
    zip(&corpus, &at("deflated.zip"), CompressionMethod::DEFLATE);
    let small = std::fs::read(corpus.join("conformance/khronos/Box/glTF-Binary/Box.glb")).unwrap();
    let server = server::Server::new(move |_, _, to| {
        std::thread::sleep(Duration::from_millis(50));
        server::send_whole(to, "200 OK", &small);
    });
    let names: Vec<_> = (0..200).map(|n| format!("{n}.glb")).collect();

    let mut table = table::Table::default();
    for round in 0..table::ROUNDS {
        for (kind, paths) in KINDS {
            let run = |more: &[&str]| {
                Run::new(
                    folder.path(),
                    &[&["--root", corpus.to_str().unwrap()], more, paths].concat(),
                )
            };
            let usual = run(&[]);
            table.add(kind, "time, ms", None, usual.get("/elapsed_ms"));
            table.add(kind, "worst pump, ms", Some(5.0), usual.get("/pump_wall_ms/max"));
            table.add(
                kind,
                "the same with 0 workers",
                None,
                run(&["--threads", "0", "--fps", "240"]).get("/pump_wall_ms/max"),
            );
        }
        // Each comes first in some round, after a load that is not timed.
        let (roots, mut times) = ([corpus.clone(), at("stored.zip"), at("deflated.zip")], [0.0; 3]);
        for index in [0, round, round + 1, round + 2].map(|n| n % 3) {
            times[index] = Run::new(&roots[index], &HEAVY).get("/elapsed_ms");
        }
        table.add(
            "Heavy, stored zip",
            "time over that from a folder",
            Some(1.15),
            times[1] / times[0],
        );
        table.add(
            "Heavy, deflated zip",
            "time over that from a folder",
            Some(1.15),
            times[2] / times[0],
        );
        let remote =
            Run::new(Path::new(&server.url), &names.iter().map(String::as_str).collect::<Vec<_>>());
        table.add("200 files, HTTP at 50 ms", "time, ms", Some(2000.0), remote.get("/elapsed_ms"));
        for (how, work) in
            [("cold", "A pipeline that is only created"), ("warm", "A `Pipeline` that is ready")]
        {
            let mut command = Command::new(std::env::current_exe().unwrap());
            let output =
                command.arg(how).env("MESA_SHADER_CACHE_DISABLE", "true").output().unwrap();
            let run = Run(
                serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
            );
            table.add(work, "first draw, ms", None, run.get("/first"));
            table.add(work, "second draw, ms", None, run.get("/second"));
            if how == "warm" {
                table.add(work, "worst pump before, ms", Some(5.0), run.get("/pump"));
                table.add(work, "worst submit before, ms", None, run.get("/submit"));
            }
        }
    }
    table.print();
}
