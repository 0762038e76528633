//! Generates the sample's and the demo's content, as real files.

mod glb;
mod island;
mod model;
mod paint;
mod props;
mod sounds;

use std::io;
use std::path::Path;
use std::sync::Mutex;

/// Files, each with its path.
type Files = Vec<(String, Vec<u8>)>;
type Job<'a> = Box<dyn FnOnce() -> io::Result<Files> + Send + 'a>;

/// Fails if the folder is there and has something in it.
pub(crate) fn make_empty_folder(root: &Path) -> io::Result<()> {
    std::fs::create_dir_all(root)?;
    if std::fs::read_dir(root)?.next().is_some() {
        return Err(io::Error::other("the folder is not empty, and nothing is overwritten"));
    }
    Ok(())
}

/// Runs the jobs on all cores, and writes what they make below `root`, which must be new or empty.
fn write(root: &Path, jobs: Vec<Job<'_>>) -> io::Result<()> {
    make_empty_folder(root)?;
    let jobs = Mutex::new(jobs.into_iter());
    let work = || {
        while let Some(job) = jobs.lock().ok().and_then(|mut jobs| jobs.next()) {
            for (path, bytes) in job()? {
                let path = root.join(path);
                std::fs::create_dir_all(path.parent().unwrap_or(root))?;
                std::fs::write(path, bytes)?;
            }
        }
        Ok(())
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| io::Error::other("it panicked"))?)
    })
}

/// Six rocks, of which the odd ones are a glTF with its files beside it. Returns their paths.
pub(crate) fn sample(root: &Path) -> io::Result<Vec<String>> {
    let paths: Vec<_> =
        (0..6).map(|seed| format!("rock-{seed}.{}", ["glb", "gltf"][seed % 2])).collect();
    let jobs = (0..).zip(&paths).map(|(seed, path)| {
        Box::new(move || Ok(props::rock(seed, 2048, 192)?.save(path))) as Job<'_>
    });
    write(root, jobs.collect()).map(|()| paths)
}

/// The demo's project, with textures of this side.
pub(crate) fn demo(root: &Path, side: usize, has_scripts: bool) -> io::Result<()> {
    macro_rules! written {
        ($($path:literal),*) => { [$(($path, include_str!(concat!("../../demo/", $path)))),*] };
    }
    let texts = written![
        "hitchless.toml",
        "ground.material.json",
        "crystal.prefab.json",
        "scenes/island.scene.json",
        "scenes/loading.scene.json",
        "scenes/menu.scene.json",
        "scenes/vault.scene.json",
        "scripts/crystal.lua",
        "scripts/flight.lua",
        "scripts/loading.lua",
        "scripts/play.lua"
    ];
    let plain = written![
        "no-scripts/scenes/island.scene.json",
        "no-scripts/scenes/loading.scene.json",
        "no-scripts/scenes/menu.scene.json"
    ];
    // They come later, and so replace their namesakes.
    let plain = plain.into_iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix("no-scripts/").filter(|_| !has_scripts)?, text))
    });
    let texts = texts
        .into_iter()
        .filter(move |(path, _)| has_scripts || !path.ends_with(".lua"))
        .chain(plain);
    let mut jobs: Vec<Job<'_>> =
        vec![Box::new(move || island::ground(side)), Box::new(move || island::sky(side))];
    for seed in 0..8 {
        jobs.push(Box::new(move || {
            Ok(props::rock(seed, side, 32)?.save(&format!("models/rock-{seed}.glb")))
        }));
    }
    for seed in 0..island::DISTRICTS {
        jobs.push(Box::new(move || {
            Ok(props::house(seed, side)?.save(&format!("models/house-{seed}.glb")))
        }));
    }
    jobs.push(Box::new(move || {
        let texts = texts.map(|(path, text)| (path.to_owned(), text.into())).collect();
        Ok([texts, props::small(), island::districts(), sounds::all()].concat())
    }));
    write(root, jobs)
}
