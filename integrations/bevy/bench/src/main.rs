//! Runs Bevy's loader, the plugin and Hitchless alone side by side: interleaved, each in a fresh
//! process. It writes `side-by-side.md` and `side-by-side.svg` into the folder that it is given.
//!
//! Usage: `side-by-side FOLDER [ROUNDS [WORK...]]`, with `HITCHLESS_CORPUS` set, and for the work
//! `Cooked` with `HITCHLESS_COOKED` naming a build of Heavy.

mod alone;
#[path = "../../../../crates/hitchless-cli/src/content/glb.rs"]
mod glb;
mod in_bevy;
mod measure;
#[path = "../../../../crates/hitchless-cli/src/plot.rs"]
mod plot;
mod report;
mod same_blocks;
mod work;

use std::path::{Path, PathBuf};
use std::process::Command;

use measure::Sample;
use work::{Peer, Work};

fn in_fresh_process(work: Work, peer: Peer, root: &Path) -> Sample {
    work.warm_page_cache(root);
    let job = serde_json::to_string(&(work, peer, root)).expect("the folder's name is text");
    let program = std::env::current_exe().expect("the program knows itself");
    // Now and then Bevy's own loader never reports a model as loaded.
    let tries = if peer < Peer::Plugin { 3 } else { 1 };
    let sample = (0..tries).find_map(|_| {
        let output = Command::new(&program).args(["--one", &job]).output().expect("it starts");
        let failed = |_: &_| eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).inspect_err(failed).ok()
    });
    sample.unwrap_or_else(|| panic!("{work:?} with {peer:?} has failed"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let folder = match &args[..] {
        [flag, job] if flag == "--one" => {
            let (work, peer, root): (Work, Peer, PathBuf) = serde_json::from_str(job)?;
            let sample = if peer.is_bevy() {
                measure::run(work, &mut in_bevy::Game::new(peer, work, &root))
            } else {
                measure::run(work, &mut alone::Game::new(peer, &root))
            };
            println!("{}", serde_json::to_string(&sample)?);
            return Ok(());
        }
        [folder, ..] => Path::new(folder),
        [] => return Err("usage: side-by-side FOLDER [ROUNDS [WORK...]]".into()),
    };
    let rounds = args.get(1).map_or(Ok(5), |rounds| rounds.parse::<usize>())?.max(1);
    let chosen = |work: &Work| args.len() < 3 || args[2..].contains(&format!("{work:?}"));
    let corpus = PathBuf::from(std::env::var_os("HITCHLESS_CORPUS").ok_or("set HITCHLESS_CORPUS")?);
    let generated = work::generate()?;
    let cooked = std::env::var_os("HITCHLESS_COOKED").map(PathBuf::from);
    let chosen = |work: &Work| chosen(work) && (*work != Work::Cooked || cooked.is_some());
    if let Some(cooked) = &cooked {
        same_blocks::write(&corpus, cooked, &Work::Cooked.paths(), generated.path())?;
    }

    let mut results = report::Results::default();
    for round in 0..rounds {
        for work in Work::ALL.into_iter().filter(chosen) {
            // No peer always follows the same other, whose freed memory it might get.
            let mut peers = work.peers().to_vec();
            let turn = round % peers.len();
            peers.rotate_left(turn);
            if round % 2 == 1 {
                peers.reverse();
            }
            for peer in peers {
                let root = match (work, peer, &cooked) {
                    (Work::Cooked, _, Some(cooked)) if peer >= Peer::Plugin => cooked,
                    _ if work.is_generated() || peer == Peer::SameBlocks => generated.path(),
                    _ => &corpus,
                };
                eprintln!("round {}: {work:?}, {peer:?}", round + 1);
                results.add(work, peer, in_fresh_process(work, peer, &root.canonicalize()?));
            }
        }
    }
    std::fs::create_dir_all(folder)?;
    let tables = results.tables();
    std::fs::write(folder.join("side-by-side.md"), &tables)?;
    std::fs::write(folder.join("side-by-side.svg"), results.plot())?;
    print!("{tables}");
    Ok(())
}
