//! A game from its first file to its players: as the tutorials tell it, and as a studio ships it.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::player::play;
use crate::server::{Server, send_file};
use crate::{PROGRAM, lines, run};

fn has_gpu() -> bool {
    let folder = crate::player::project(json!([]), &[]);
    play(folder.path(), "a.scene.json", "frames 1").is_some()
}

fn succeed(folder: &Path, command: &str) -> Vec<u8> {
    let output = run(folder, &command.split(' ').collect::<Vec<_>>());
    assert!(output.status.success(), "{command}: {output:?}");
    output.stdout
}

#[test]
fn a_served_game_keeps_its_budget_is_patched_as_it_runs_and_then_plays_offline() {
    if !has_gpu() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path().to_owned();
    succeed(&here, "demo --write game --no-scripts --texture-size 1024");
    for file in ["hitchless.toml", "scenes/island.scene.json"] {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shipped").join(file);
        std::fs::copy(own, here.join("game").join(file)).unwrap();
    }
    succeed(&here, "cook --root game --out build .");

    let (is_online, is_patched) = (Arc::new(AtomicBool::new(true)), AtomicBool::new(false));
    let (online, studio) = (is_online.clone(), here.clone());
    let server = Server::new(move |_, head, to| {
        // The patch goes live as the first game asks for its first pack.
        if head.contains("/packs/") && !is_patched.swap(true, SeqCst) {
            let island = studio.join("game/scenes/island.scene.json");
            let patched =
                std::fs::read_to_string(&island).unwrap().replace("Version 1", "Version 2");
            std::fs::write(island, patched).unwrap();
            succeed(&studio, "cook --root game --out build .");
            succeed(&studio, "prune build");
        }
        if online.load(SeqCst) {
            send_file(to, head, &studio.join("build"));
        }
    });
    let play = |version: &str| -> Value {
        let input = "click Play; scene island; sharp; settle; frames 3; mark island";
        let mut command = Command::new(PROGRAM);
        command.env("XDG_CACHE_HOME", here.join("cache")).args([
            "play",
            &server.url,
            "--input",
            input,
        ]);
        let output = command.args(["--headless", "--json", "--size", "480x270"]).output().unwrap();
        let report = lines(&output).pop().unwrap_or_else(|| panic!("{output:?}"));
        let mark = &report["marks"][0];
        assert_eq!((&report["errors"], &mark["texts"]), (&json!([]), &json!([version])));
        assert!(report["peak_gpu_bytes"].as_u64().unwrap() <= 4 << 20);
        assert_eq!(mark["zones"][0]["state"], "loaded");
        mark["entities"].clone()
    };
    let of_packs = || server.requests().iter().filter(|head| head.contains("/packs/")).count();

    let entities = play("Version 1");
    let at_first = of_packs();
    assert_eq!(play("Version 2"), entities);
    assert!(of_packs() - at_first < at_first / 2, "{at_first} requests, and then {}", of_packs());
    is_online.store(false, SeqCst);
    assert_eq!(play("Version 2"), entities);
}

/// A command that runs in a second terminal, until this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Stands for the program in a tutorial's commands, and for the reader at its window.
const SHELL: &str = r#"
    hitchless() {
        [[ $1 != play ]] || set -- "$@" --headless --size 320x180 --input "${STEPS:?}"
        "$PROGRAM" "$@"
    }
"#;

/// Takes each step of the tutorials. A block of code is a command if it is `sh`, what the command before has printed
/// if it is `text`, and else the file that the paragraph before it names last. A comment in that paragraph says what
/// the reader does: `steps:` in the window, `fails`, `serves` or `stops`.
#[test]
fn every_step_of_the_tutorials_works() {
    if !has_gpu() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let pages = [
        include_str!("../../../../docs/tutorial-game.md"),
        include_str!("../../../../docs/tutorial-shipping.md"),
    ];
    let text = pages.concat().replace("8000", &port.to_string());
    let pieces: Vec<_> = text.split("```").collect();
    let (mut printed, mut server, mut commands) = (String::new(), None, 0);
    for [prose, block] in pieces.as_chunks().0 {
        let paragraph = prose.trim_end().rsplit("\n\n").next().unwrap();
        let (language, code) = block.split_once('\n').unwrap();
        let note = paragraph
            .split_once("<!-- ")
            .map_or("", |(_, rest)| rest.split(" -->").next().unwrap());
        if language == "text" {
            assert!(code.lines().all(|line| printed.contains(line)), "{code} is not in {printed}");
        } else if language != "sh" {
            let path = folder.path().join(paragraph.rsplit('`').nth(1).unwrap());
            std::fs::write(path, code).unwrap();
        } else {
            let mut shell = Command::new("bash");
            shell
                .current_dir(&folder)
                .env("PROGRAM", PROGRAM)
                .env("XDG_CACHE_HOME", folder.path().join("cache"));
            shell
                .env("STEPS", note.split_once("steps: ").map_or("", |(_, steps)| steps))
                .arg("-ec");
            server.take_if(|_| note.starts_with("stops"));
            if note == "serves" {
                let running =
                    server.insert(Running(shell.arg(format!("exec {code}")).spawn().unwrap()));
                while TcpStream::connect(("127.0.0.1", port)).is_err() {
                    assert_eq!(running.0.try_wait().unwrap(), None);
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
                continue;
            }
            let output = shell.arg(format!("{SHELL}{code}")).output().unwrap();
            printed =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            assert!(
                output.status.success() == (note != "fails") && !printed.contains("warning: "),
                "{code}{printed}"
            );
            commands += 1;
        }
    }
    assert!(commands > 12);
}
