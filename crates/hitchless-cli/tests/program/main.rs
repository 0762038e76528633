//! The program, run as a user runs it.

mod check;
mod cook;
mod editing;
mod player;
#[path = "../../../hitchless/tests/formats/server.rs"]
#[allow(dead_code)]
mod server;
#[cfg(target_os = "linux")]
mod shipping;

use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_hitchless");

fn run(folder: &Path, args: &[&str]) -> Output {
    Command::new(PROGRAM).current_dir(folder).args(args).output().unwrap()
}

fn lines(output: &Output) -> Vec<Value> {
    str::from_utf8(&output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A folder with a good picture, a broken one, and a model whose picture is missing.
fn content() -> tempfile::TempDir {
    static PNG: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut file = Vec::new();
        png::Encoder::new(&mut file, 2, 1)
            .write_header()
            .unwrap()
            .write_image_data(&[0, 255])
            .unwrap();
        file
    });
    let model = json!({
        "asset": {"version": "2.0"}, "materials": [{"emissiveTexture": {"index": 0}}],
        "textures": [{"source": 0}], "images": [{"uri": "gone\u{1b}[2J.png"}],
    });
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("good/a.png", &PNG[..]),
        ("good/deep/B.PNG", &PNG),
        ("good/notes.txt", b""),
        ("good/._a.png", b""),
        ("cut.png", &PNG[..40]),
    ];
    for (path, bytes) in files.into_iter().chain([("lacking.gltf", model.to_string().as_bytes())]) {
        std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(path), bytes).unwrap();
    }
    folder
}

#[test]
fn the_sample_loads_with_no_set_up_and_reports_every_field() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(
        folder.path(),
        &["sample", "--write", "rocks", "--json", "--trace", "trace.json", "--threads", "2"],
    );
    let [report] = &lines(&output)[..] else { panic!("{output:?}") };
    assert_eq!(
        (output.status.code(), &report["ok"], &report["loaded"]),
        (Some(0), &json!(true), &json!(6))
    );
    assert!(
        report["adapter"].is_string() || std::env::var_os("CI").is_none(),
        "CI needs a GPU adapter"
    );
    let number = |pointer: &str| report.pointer(pointer).and_then(Value::as_f64).unwrap();
    assert!(
        number("/gpu_bytes") > 12.0 * 2048.0 * 2048.0 * 4.0 * 1.33
            && number("/gpu_bytes_after_unload") == 0.0
    );
    assert!(!cfg!(target_os = "linux") || number("/peak_rss_bytes") > number("/idle_rss_bytes"));
    assert!(
        number("/elapsed_ms") > 0.0
            && number("/missed_frames") <= number("/frames")
            && report["overruns"].is_array()
    );
    for spread in ["pump_wall_ms", "pump_cpu_ms", "frame_wall_ms"] {
        assert!(["p50", "p99", "max"].map(|key| number(&format!("/{spread}/{key}"))).is_sorted());
    }
    for list in ["errors", "problems", "warnings"] {
        assert_eq!(report[list], json!([]));
    }
    let progress: Vec<f64> = serde_json::from_value(report["progress"].clone()).unwrap();
    assert!(
        progress.is_sorted() && progress.iter().position(|&p| p == 1.0) == Some(progress.len() - 1)
    );
    assert!((progress.len() as f64) < number("/frames"));

    let trace: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("trace.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let thread_of = |name: &str| {
        let tid = &events.iter().find(|event| event["name"] == name).unwrap()["tid"];
        events.iter().find(|event| event["ph"] == "M" && event["tid"] == *tid).unwrap()["args"]["name"].clone()
    };
    assert_eq!(thread_of("pump"), "main");
    for work in ["free", "decode rock-1-normal.png"] {
        assert!(thread_of(work).as_str().unwrap().starts_with("hitchless-"), "{work}");
    }

    let again = run(folder.path(), &["sample", "--write", "rocks"]);
    assert!(
        again.status.code() == Some(1)
            && String::from_utf8_lossy(&again.stderr).contains("not empty")
    );
}

#[test]
fn a_folder_means_every_asset_in_it_under_the_current_folder_or_a_root() {
    let folder = content();
    let absolute = folder.path().join("good");
    for args in [
        &["good"][..],
        &["--root", "good", "."],
        &["--threads", "0", "./good/"],
        &["--budget-ms", "unlimited", absolute.to_str().unwrap()],
    ] {
        let output = run(folder.path(), &[&["load", "--json", "--gpu", "none"], args].concat());
        let report = &lines(&output)[0];
        assert_eq!(
            (output.status.code(), &report["files"], &report["adapter"]),
            (Some(0), &json!(2), &Value::Null),
            "{args:?}"
        );
    }
}

#[test]
fn a_failure_or_a_problem_gives_status_1_and_is_listed() {
    let folder = content();
    std::fs::create_dir(folder.path().join("empty")).unwrap();
    let cases = [
        ("cut.png", "errors", "cut.png", "cut_off"),
        ("nowhere.glb", "errors", "nowhere.glb", "not_found"),
        ("empty", "errors", "empty", "not_found"),
        ("../outside.png", "errors", "../outside.png", "bad_path"),
        ("good/notes.txt", "errors", "good/notes.txt", "unsupported"),
        ("lacking.gltf", "problems", "gone\u{1b}[2J.png", "not_found"),
    ];
    for (path, list, culprit, kind) in cases {
        let output = run(folder.path(), &["load", "--json", "--gpu", "none", "good", path]);
        let report = &lines(&output)[0];
        assert_eq!((output.status.code(), &report["ok"]), (Some(1), &json!(false)));
        assert_eq!(
            (&report[list][0]["path"], &report[list][0]["kind"]),
            (&json!(culprit), &json!(kind))
        );
        assert!(report[list][0]["message"].as_str().unwrap().starts_with(culprit));
        assert_eq!(run(folder.path(), &["inspect", path]).status.code(), Some(1));
    }
}

#[test]
fn a_name_from_a_file_cannot_steer_the_terminal() {
    for command in [&["load", "--gpu", "none"][..], &["inspect"], &["check", "--tree"]] {
        let output = run(content().path(), &[command, &["lacking.gltf"]].concat());
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.contains(": gone\\u{1b}[2J.png: no such file") && !text.contains('\u{1b}'),
            "{text}"
        );
    }
}

#[test]
fn a_name_from_a_file_stays_a_string_in_reports_and_traces() {
    let (folder, name) = (content(), "a\"}],\n\u{1b}<b>.png");
    std::fs::write(folder.path().join("odd.scene.json"), json!({"preload": [name]}).to_string())
        .unwrap();
    let command = ["load", "--gpu", "none", "--json", "--trace", "trace.json", "odd.scene.json"];
    let output = run(folder.path(), &command);
    assert!(!output.stdout.contains(&0x1b));
    assert!(lines(&output)[0]["problems"][0]["message"].as_str().unwrap().contains(name));
    let trace: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("trace.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert!(events.iter().any(|event| event["name"] == format!("decode {name}")));
}

#[test]
fn wrong_usage_gives_status_2() {
    let wrong: [&[&str]; 10] = [
        &[],
        &["load"],
        &["load", "--fps", "0", "good"],
        &["load", "--budget-ms", "nan", "good"],
        &["load", "--budget-ms=-1", "good"],
        &["load", "--game-ms", "nan", "good"],
        &["load", "--busy-threads", "100000", "good"],
        &["load", "--threads", "many", "good"],
        &["load", "--gpu", "maybe", "good"],
        &["inspect", "--root", "nowhere", "good"],
    ];
    for args in wrong {
        assert_eq!(run(content().path(), args).status.code(), Some(2), "{args:?}");
    }
}

#[test]
fn with_no_adapter_it_says_so_and_uses_memory() {
    let folder = content();
    let output = Command::new(PROGRAM)
        .current_dir(&folder)
        .args(["load", "good"])
        .env("WGPU_BACKEND", "noop")
        .output()
        .unwrap();
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("No GPU adapter")
    );
    assert!(
        String::from_utf8_lossy(&output.stdout)
            .starts_with("Loaded 2 of 2 files, 24 B, into memory")
    );
}

#[test]
#[cfg(unix)]
fn many_files_on_many_workers_need_few_open_files() {
    let folder = content();
    for n in 0..2000 {
        std::fs::copy(
            folder.path().join("good/a.png"),
            folder.path().join(format!("good/{n}.png")),
        )
        .unwrap();
    }
    let script = "ulimit -n 64 && exec \"$0\" load --json --threads 100 --fps 1000 good";
    let output =
        Command::new("sh").current_dir(&folder).args(["-c", script, PROGRAM]).output().unwrap();
    assert_eq!((output.status.code(), &lines(&output)[0]["loaded"]), (Some(0), &json!(2002)));
}

#[test]
#[ignore = "needs HITCHLESS_CORPUS"]
fn inspect_gives_every_row_of_the_corpus_s_tables() {
    let root = std::path::PathBuf::from(
        std::env::var_os("HITCHLESS_CORPUS").expect("HITCHLESS_CORPUS is not set"),
    );
    let (mut matched, mut refused) = (0, 0);
    for table in ["expected.tsv", "expected-images.tsv", "expected-audio.tsv"] {
        let text = std::fs::read_to_string(root.join(table)).unwrap();
        let mut rows = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let columns = rows.next().unwrap();
        let rows: Vec<_> = rows.collect();
        let args: Vec<_> =
            ["inspect", "--json"].into_iter().chain(rows.iter().map(|row| row[0])).collect();
        let described = lines(&run(&root, &args));
        assert_eq!(described.len(), rows.len());
        for (row, line) in rows.iter().zip(described) {
            let to_refuse = ["Compatibility_04.gltf", "Compatibility_05.gltf"];
            if row[1] == "error" || to_refuse.iter().any(|name| row[0].ends_with(name)) {
                assert!(line["error"].as_str().unwrap().starts_with(row[0]), "{line}");
                refused += 1;
                continue;
            }
            for (column, expected) in columns.iter().zip(row) {
                if *expected != "-"
                    && !["detail", "encoding", "extensionsRequired"].contains(column)
                {
                    let got = line[column]
                        .as_str()
                        .map_or_else(|| line[column].to_string(), String::from);
                    assert_eq!(got, *expected, "{column} of {line}");
                }
            }
            matched += 1;
        }
    }
    println!("{matched} rows match, {refused} are refused");
    assert!(matched > 780 && refused >= 12);
}

/// [`content`], with a good scene and one that has a fault of each kind.
fn scenes() -> tempfile::TempDir {
    let folder = content();
    let door = json!({"components": {"SceneLoader": {"scene": "next.scene.json"}}});
    let files = [
        ("pair.prefab.json", json!({"entities": [{}, {"material": "a.material.json"}]})),
        ("a.material.json", json!({"base_color_texture": "good/a.png"})),
        ("good.scene.json", json!({"entities": vec![json!({"prefab": "pair.prefab.json"}); 2]})),
        ("loop.prefab.json", json!({"entities": [{"prefab": "loop.prefab.json"}]})),
        ("next.scene.json", json!({"entities": [{"model": "gone.glb"}]})),
        (
            "bad.scene.json",
            json!({"preload": ["cut.png", "GOOD/a.png"],
                "entities": [{"prefab": "loop.prefab.json"}, {"prefab": "gone.prefab.json"}, door]}),
        ),
    ];
    for (path, json) in files {
        std::fs::write(folder.path().join(path), json.to_string()).unwrap();
    }
    folder
}

#[test]
fn a_scene_is_built_by_load_and_counted_by_inspect() {
    let folder = scenes();
    let loaded = run(folder.path(), &["load", "--json", "good.scene.json"]);
    assert_eq!((loaded.status.code(), &lines(&loaded)[0]["entities"]), (Some(0), &json!(6)));
    let line = &lines(&run(folder.path(), &["inspect", "--json", "good.scene.json"]))[0];
    assert_eq!((&line["entities"], &line["assets"]), (&json!(6), &json!(3)));
}

#[test]
fn load_does_not_follow_scenes_that_lead_to_each_other() {
    let folder = tempfile::tempdir().unwrap();
    for (name, next) in [("a.scene.json", "b.scene.json"), ("b.scene.json", "a.scene.json")] {
        let scene = json!({"entities": [{"components": {"SceneLoader": {"scene": next}}}]});
        std::fs::write(folder.path().join(name), scene.to_string()).unwrap();
    }
    let output = run(folder.path(), &["load", "--json", "--gpu", "none", "."]);
    assert_eq!((output.status.code(), &lines(&output)[0]["entities"]), (Some(0), &json!(2)));
}

#[test]
fn check_finds_every_fault_at_once() {
    let output = run(scenes().path(), &["check", "--json", "bad.scene.json"]);
    let report = &lines(&output)[0];
    let errors = report["errors"].as_array().unwrap().iter();
    let mut found: Vec<_> =
        errors.map(|e| format!("{} {}", e["path"], e["kind"]).replace('"', "")).collect();
    found.sort();
    let expected = [
        "GOOD/a.png letter_case",
        "cut.png cut_off",
        "gone.glb not_found",
        "gone.prefab.json not_found",
        "loop.prefab.json cycle",
    ];
    assert_eq!((output.status.code(), found), (Some(1), expected.map(String::from).to_vec()));
}

#[test]
fn the_tree_shows_each_file_once_with_its_size() {
    let folder = scenes();
    let output = run(folder.path(), &["check", "--json", "--tree", "good.scene.json"]);
    let report = &lines(&output)[0];
    let tree = report["tree"].as_array().unwrap();
    assert_eq!((output.status.code(), tree.len()), (Some(0), 4), "{report}");
    for branch in tree {
        let size = folder.path().join(branch["path"].as_str().unwrap()).metadata().unwrap().len();
        assert_eq!(branch["file_bytes"], size);
    }
}

#[test]
fn roots_overlay_and_one_can_be_an_archive() {
    let (folder, other) = (content(), tempfile::tempdir().unwrap());
    let patch = other.path().join("patch.zip");
    let mut archive = rawzip::ZipArchiveWriter::new(std::fs::File::create(&patch).unwrap());
    for name in ["good/a.png", "good/new.r16", "__MACOSX/good/._new.r16"] {
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut counted = config.wrap(&mut entry);
        std::io::Write::write_all(&mut counted, &[0; 18]).unwrap();
        let (_, descriptor) = counted.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    let described = |roots: [&str; 2]| {
        let all = lines(&run(
            folder.path(),
            &["inspect", "--json", "--root", roots[0], "--root", roots[1], "good"],
        ));
        let find = |path: &str| {
            all.iter()
                .filter(|line| line["path"] == path)
                .map(|line| line["width"].is_number())
                .collect::<Vec<_>>()
        };
        [find("good/a.png"), find("good/new.r16")].concat()
    };
    let patch = patch.to_str().unwrap();
    assert_eq!(
        (described([".", patch]), described([patch, "."])),
        (vec![false, true], vec![true, true])
    );
    let output = run(folder.path(), &["check", "--root", "cut.png", "."]);
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("not a zip")
    );
}

#[test]
fn every_sample_is_described_as_its_table_says() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../hitchless/tests/samples");
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let [file, right, fields, word] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let in_archive =
            right.strip_prefix("inspect --root THIS ").and_then(|it| it.split(':').next());
        let args = in_archive.map_or(vec![file], |path| vec!["--root", file, path]);
        let output = run(&folder, &[&["inspect", "--json"], &args[..]].concat());
        let [line] = &lines(&output)[..] else { panic!("{file}: {output:?}") };
        let is_refusal =
            line["error"].as_str().is_some_and(|error| word != "-" && error.contains(word));
        for (key, value) in fields.split("; ").filter_map(|field| field.split_once('=')) {
            let found = line[key].to_string();
            assert!(is_refusal || found == value, "{file}: {key} in {line}");
        }
        assert_eq!(
            is_refusal,
            ["exr-htj2k.exr", "gltf-joint-out-of-range.gltf"].contains(&file),
            "{line}"
        );
    }
    assert_eq!(table.lines().count(), std::fs::read_dir(folder).unwrap().count());
}

#[test]
#[cfg(target_os = "linux")]
fn a_driver_that_loses_the_device_ends_the_program_with_an_error_and_no_panic() {
    let folder = content();
    let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/../hitchless/tests/formats/fickle_driver.c");
    std::fs::write(folder.path().join("empty.scene.json"), "{}").unwrap();
    let script = r#"cc -shared -fPIC -o libvulkan.so.1 "$0" -ldl &&
        REAL_VULKAN=$(cc -print-file-name=libvulkan.so.1) LD_LIBRARY_PATH=$PWD WGPU_BACKEND=vulkan "$@""#;
    let load = &["load", "good/a.png"][..];
    let play = &["play", "--headless", "--frames", "3", "empty.scene.json"][..];
    // The last loses it while the player is being set up.
    for (fault, args) in
        [("device-is-lost", load), ("device-is-lost", play), ("pipelines-fail", play)]
    {
        std::fs::write(folder.path().join(fault), "").unwrap();
        let mut command = Command::new("sh");
        command.current_dir(folder.path()).args(["-c", script, driver, PROGRAM]).args(args);
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(1), "{args:?}: {text}");
        assert!(text.contains("lost"), "{args:?}: {text}");
        assert!(args == load || !text.contains("panicked"), "{text}");
    }
}
