//! `cook` and `prune`, and a build as the root of the other commands.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::server::{Server, send_file};
use crate::{PROGRAM, content, lines, run};

/// A folder with the demo in `demo`, and its build in `build`.
fn cooked_demo() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_demo(folder.path(), "demo", "16");
    assert_eq!(cook(folder.path(), "demo")["is_update"], false);
    folder
}

fn write_demo(folder: &Path, name: &str, texture_size: &str) {
    let output = run(folder, &["demo", "--write", name, "--texture-size", texture_size]);
    assert!(output.status.success(), "{output:?}");
}

fn report(folder: &Path, args: &[&str]) -> Value {
    let output = run(folder, args);
    assert!(output.status.success(), "{args:?}: {output:?}");
    lines(&output).remove(0)
}

fn cook(folder: &Path, root: &str) -> Value {
    report(folder, &["cook", "--json", "--root", root, "--out", "build", "."])
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).into_iter().flatten();
    all.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn a_build_is_checked_described_and_played_as_its_project_is() {
    let folder = cooked_demo();
    assert_eq!(report(folder.path(), &["check", "--json", "--root", "build", "."])["ok"], true);
    let [raw, cooked] = ["demo", "build"].map(|root| {
        let described = lines(&run(folder.path(), &["inspect", "--json", "--root", root, "."]));
        let counts = ["path", "nodes", "triangles", "entities", "width", "frames", "error"];
        described.iter().map(|line| counts.map(|key| line[key].clone())).collect::<Vec<_>>()
    });
    assert!(raw.len() > 20);
    assert_eq!(raw, cooked);

    let input = "click Play; text Press any key; key Space; down KeyW; text Crystal found";
    if let Some(played) = crate::player::play(folder.path(), "build", input) {
        assert_eq!((&played["ok"], &played["errors"]), (&json!(true), &json!([])));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_build_loads_from_a_server_and_then_without_it() {
    let folder = cooked_demo();
    let (build, served) = (folder.path().join("build"), folder.path().join("build"));
    let server = Server::new(move |_, head, to| send_file(to, head, &served));
    let load = || {
        let args = ["load", "--json", "--gpu", "none", "--root", &server.url];
        let mut command = Command::new(PROGRAM);
        command.env("XDG_CACHE_HOME", folder.path().join("cache")).args(args);
        let loaded = lines(&command.arg("scenes/vault.scene.json").output().unwrap()).remove(0);
        assert_eq!(loaded["ok"], true, "{loaded}");
        loaded["gpu_bytes"].clone()
    };
    let online = load();
    for kept in ["packs", "indexes"] {
        std::fs::remove_dir_all(build.join(kept)).unwrap();
    }
    assert_eq!(load(), online);
}

#[test]
fn a_second_cook_adds_only_what_changed_and_prune_drops_the_rest() {
    let folder = cooked_demo();
    let again = cook(folder.path(), "demo");
    assert_eq!([&again["cooked_files"], &again["download_bytes"]], [0, 0]);

    std::fs::write(folder.path().join("demo/notes.txt"), "Tide tables").unwrap();
    let output = run(folder.path(), &["cook", "--root", "demo", "--out", "build", "."]);
    let text = String::from_utf8(output.stdout).unwrap();
    for expected in ["Largest:", "Files cooked: 1 of", "who has the build before downloads"] {
        assert!(text.contains(expected), "{text}");
    }
    let pruned = report(folder.path(), &["prune", "--json", "--keep", "1", "build"]);
    assert_eq!([&pruned["kept_builds"], &pruned["deleted_files"]], [1, 1]);
    assert_eq!(report(folder.path(), &["check", "--json", "--root", "build", "."])["ok"], true);
}

#[test]
fn a_failed_cook_names_every_broken_file_and_makes_no_build() {
    let (folder, out) = (content(), tempfile::tempdir().unwrap());
    let args = ["cook", "--out", out.path().to_str().unwrap(), "lacking.gltf", "nowhere.glb"];
    let output = run(folder.path(), &args);
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(said.contains("gone\\u{1b}[2J.png") && said.contains("nowhere.glb"), "{said}");
    let failed = lines(&run(folder.path(), &[&args[..], &["--json"]].concat())).remove(0);
    assert!(failed["ok"] == false && failed["errors"].as_array().unwrap().len() == 2, "{failed}");
    assert!(!out.path().join("hitchless.build").exists());
}

#[test]
fn a_cook_that_is_killed_leaves_a_whole_build_and_the_next_one_goes_on() {
    let folder = cooked_demo();
    write_demo(folder.path(), "finer", "64");
    let (build, args) = (folder.path().join("build"), ["cook", "--root", "finer", "--out"]);
    let before = files_in(&build).len();
    let mut command = Command::new(PROGRAM);
    command.current_dir(&folder).args(args).args(["build", "."]).stdout(Stdio::null());
    let mut cooker = command.spawn().unwrap();
    while files_in(&build).len() == before && cooker.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    cooker.kill().unwrap();
    cooker.wait().unwrap();
    let check = ["check", "--json", "--root", "build", "."];
    assert_eq!(report(folder.path(), &check)["ok"], true);
    assert_eq!(cook(folder.path(), "finer")["ok"], true);
    assert_eq!(report(folder.path(), &check)["ok"], true);
}
