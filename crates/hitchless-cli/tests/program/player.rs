//! `play` and `demo`, headless on a real device.

use std::path::Path;

use serde_json::{Value, json};

use crate::{lines, run};

/// The report of a headless run; `None` where there is no GPU adapter.
pub(crate) fn play(folder: &Path, project: &str, input: &str) -> Option<Value> {
    let output = run(
        folder,
        &["play", project, "--headless", "--json", "--size", "160x90", "--input", input],
    );
    if String::from_utf8_lossy(&output.stderr).contains("no graphics driver")
        && std::env::var_os("CI").is_none()
    {
        eprintln!("SKIPPED, no GPU adapter");
        return None;
    }
    Some(lines(&output).pop().unwrap_or_else(|| panic!("{output:?}")))
}

fn marks<'a>(report: &'a Value, name: &str) -> Vec<&'a Value> {
    report["marks"].as_array().unwrap().iter().filter(|mark| mark["name"] == name).collect()
}

fn pixels(path: &Path) -> Vec<u8> {
    let file = std::io::Cursor::new(std::fs::read(path).unwrap());
    let mut pixels = vec![0; 160 * 90 * 3];
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
fn the_demo_s_tour_holds_for_ten_rounds() {
    let folder = tempfile::tempdir().unwrap();
    assert!(
        run(folder.path(), &["demo", "--write", "demo", "--texture-size", "64"]).status.success()
    );
    assert!(run(folder.path(), &["check", "--root", "demo", "."]).status.success());
    let leave =
        "click Enter the vault; scene vault; click Back; scene menu; frames 3; settle; mark round;";
    let first = "text Play; click Play; text Loading; mark loading; screenshot a.png; frames 4; screenshot b.png; mark loading;
        text Press any key; click Enter the vault; frames 30; mark covered; key Space; down KeyW; text Crystal found; up KeyW;
        frames 2; mark flown;";
    let again = "click Play; text Press any key; key Space; frames 45;";
    let input = format!("{first}{leave}{}", format!("{again}{leave}").repeat(9))
        .replace("scene vault", "scene scenes/vault.scene.json");
    let Some(report) =
        play(folder.path(), "demo", &input.replace("scene menu", "scene scenes/menu.scene.json"))
    else {
        return;
    };
    assert_eq!((&report["errors"], &report["left_out"]), (&Value::Array(vec![]), &0.into()));

    assert!(marks(&report, "loading").iter().all(|mark| mark["scene"] == "menu"));
    assert!(
        pixels(&folder.path().join("a.png")) != pixels(&folder.path().join("b.png")),
        "the loading screen stands still"
    );
    assert_eq!(marks(&report, "covered")[0]["scene"], "island");
    let flown = marks(&report, "flown")[0];
    assert!(
        flown["sounds_started"] == 2 && (2..6).contains(&flown["groups"].as_u64().unwrap()),
        "{flown}"
    );
    let rounds = marks(&report, "round");
    for figure in ["gpu_bytes", "cached_bytes", "entities", "groups"] {
        assert_eq!(rounds[0][figure], rounds[9][figure], "{figure}");
    }
    assert!(
        rounds[9]["lua_bytes"].as_u64().unwrap() < rounds[0]["lua_bytes"].as_u64().unwrap() + 4096,
        "{rounds:?}"
    );
}

#[test]
fn a_script_s_error_has_its_line_and_the_game_goes_on() {
    let scripts = [
        ("a.lua", "function onUpdate()\n  entity.position = 5\nend"),
        ("b.lua", "\n\nfunction onStart("),
        ("c.lua", "function onStart() while true do end end"),
        (
            "e.lua",
            "function onStart() while true do pcall(function() while true do end end) end end",
        ),
        ("f.lua", "\nentity.postion = {1, 2, 3}"),
        (
            "d.lua",
            "\u{feff}function onKey(key, down) if down and not io and not os then entity.text = key end end",
        ),
    ];
    let entities =
        scripts.map(|(name, _)| json!({"components": {"Script": {"$asset": name}, "Text": {}}}));
    let folder = project(json!(entities), &scripts);
    let Some(report) =
        play(folder.path(), "a.scene.json", "scene a.scene.json; key KeyQ; text KeyQ")
    else {
        return;
    };
    let errors: Vec<_> = report["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["message"].as_str().unwrap())
        .collect();
    assert!(errors.len() == 5 && report["ok"] == false, "{errors:?}");
    for expected in [
        "a.lua:2: ",
        "b.lua:3: ",
        "c.lua:1: the script runs without end",
        "e.lua:1: the script runs without end",
        "f.lua:2: an entity has no postion",
    ] {
        assert!(errors.iter().any(|error| error.starts_with(expected)), "{errors:?}");
    }
}

/// A folder with `a.scene.json`, which has these entities, and other files.
pub(crate) fn project(entities: Value, files: &[(&str, &str)]) -> tempfile::TempDir {
    let (folder, scene) = (tempfile::tempdir().unwrap(), json!({"entities": entities}).to_string());
    for (name, text) in files.iter().chain([&("a.scene.json", &*scene)]) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn steps_reach_what_they_name_and_a_scene_s_warnings_are_told() {
    let decoy = json!({"text": "Play again", "offset": [0, -200], "scene": "gone"});
    let button = json!({"text": "Play", "scene": "b.scene.json", "key": "Enter"});
    let script = json!({"components": {"Text": {}, "Script": {"$asset": "b.lua", "lives": 9_007_199_254_740_993_u64}}});
    let next = json!({"entities": [script, {"modle": ""}]}).to_string();
    let files = [("b.scene.json", &*next), ("b.lua", "entity.text = properties.lives .. '!'")];
    let buttons = [decoy, button].map(|keys| json!({"components": {"Button": keys}}));
    let folder = project(json!(buttons), &files);
    for press in ["click Play", "key Enter"] {
        let Some(report) =
            play(folder.path(), "a.scene.json", &format!("{press}; text !; mark end"))
        else {
            return;
        };
        assert_eq!(
            (&report["ok"], &report["marks"][0]["texts"]),
            (&json!(true), &json!(["9007199254740993!"]))
        );
        assert!(report["warnings"][0]["message"].as_str().unwrap().contains("modle"));
    }
}

#[test]
fn a_run_that_cannot_take_its_steps_fails() {
    let stranding =
        "SceneManager.loadAsync('b.scene.json', {allowActivation = false, unloadFirst = true})";
    let folder = project(
        json!([{"components": {"Script": {"$asset": "a.lua"}}}]),
        &[("b.scene.json", "{}"), ("a.lua", stranding)],
    );
    if play(folder.path(), "b.scene.json", "frames 1").is_none() {
        return;
    }
    for (args, status, cause) in [
        (&["a.scene.json", "--input", "scene b.scene.json"][..], 1, "no scene is left"),
        (&["b.scene.json", "--frames", "3", "--input", "text never"], 1, "the frames ran out"),
        (&["b.scene.json", "--input", "key w"], 2, "KeyW"),
    ] {
        let output = run(
            folder.path(),
            &[&["play", "--headless", "--json", "--size", "16x9"], args].concat(),
        );
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && said.contains(cause), "{args:?}: {said}");
        if status == 1 {
            let report = lines(&output).pop().unwrap();
            assert!(
                report["ok"] == false
                    && messages(&report, "errors").iter().any(|it| it.contains(cause)),
                "{report}"
            );
        }
    }
}

#[test]
fn with_no_camera_a_zone_at_the_origin_stays() {
    let zone =
        json!([{"components": {"StreamingZone": {"scene": "b.scene.json", "load_distance": 1}}}]);
    let text = r#"{"entities": [{"components": {"Text": {"text": "here"}}}]}"#;
    let folder = project(zone, &[("b.scene.json", text)]);
    if let Some(report) = play(folder.path(), "a.scene.json", "text here; frames 5; mark end") {
        assert_eq!(report["marks"][0]["groups"], 2);
    }
}

#[test]
fn a_scene_and_its_script_reload_as_they_are_saved() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    std::fs::write(at("a.lua"), "entity.text = 'first'").unwrap();
    std::fs::write(
        at("a.scene.json"),
        r#"{"entities": [{"components": {"Script": {"$asset": "a.lua"}, "Text": {}}}]}"#,
    )
    .unwrap();
    std::thread::scope(|scope| {
        let input = "text first; screenshot 1.png; text second; screenshot 2.png; text third; frames 2; screenshot 3.png";
        let game = scope.spawn(|| play(folder.path(), "a.scene.json", input));
        let red = r#"{"entities": [{"components": {"Image": {"color": [1, 0, 0]}, "Text": {"text": "third"}}}]}"#;
        for (sign, name, text) in
            [("1.png", "a.lua", "entity.text = 'second'"), ("2.png", "a.scene.json", red)]
        {
            while !at(sign).exists() && !game.is_finished() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            std::fs::write(at(name), text).unwrap();
        }
        if let Some(report) = game.join().unwrap() {
            assert_eq!(
                (&report["ok"], &pixels(&at("3.png"))[..3]),
                (&true.into(), &[255, 0, 0][..])
            );
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_display_and_no_driver_the_demo_loads_its_content() {
    let cache = tempfile::tempdir().unwrap();
    let demo = |flags: &[&str]| {
        let mut command = std::process::Command::new(crate::PROGRAM);
        command.env_clear().env("XDG_CACHE_HOME", cache.path()).env("WGPU_BACKEND", "noop");
        let output = command.args(["demo", "--texture-size", "16"]).args(flags).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("mesa-vulkan-drivers"));
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (status, report) = demo(&[]);
    assert!(status == Some(0) && report.contains("into memory"), "{report}");
    assert_eq!(demo(&["--screenshot", "a.png"]), (Some(1), String::new()));
}

#[test]
fn the_cooked_demo_streams_under_its_budget_and_shows_its_levels() {
    let folder = tempfile::tempdir().unwrap();
    let write = ["demo", "--write", "demo", "--cooked", "desktop", "--texture-size", "1024"];
    assert!(run(folder.path(), &write).status.success());
    let load = |more: &[&str]| {
        lines(&run(folder.path(), &[&["load", "--json", "--root", "demo", "."], more].concat()))
            .remove(0)
    };
    let (whole, held) = (load(&[]), load(&["--gpu-budget-mb", "4"]));
    let (bytes, budget) = (|it: &Value| it.as_u64().unwrap(), 4 << 20);
    assert!(bytes(&whole["gpu_bytes"]) > 8 * budget, "{whole}");
    assert!(held["ok"] == true && bytes(&held["peak_gpu_bytes"]) <= budget, "{held}");
    assert!(bytes(&held["gpu_bytes"]) > budget / 2 && bytes(&held["blurred"]) > 0, "{held}");
    assert!(bytes(&held["ready_frames"]) < bytes(&held["frames"]));

    let input = "click Play; text Press any key; key Space; down KeyW; text Lap 2; up KeyW; click Enter the vault;
        text Back; sharp; screenshot plain.png; key F3; screenshot tinted.png";
    let Some(report) = play(folder.path(), "demo", input) else { return };
    assert_eq!((&report["errors"], &report["left_out"]), (&json!([]), &json!(0)));
    assert!(bytes(&report["peak_gpu_bytes"]) <= budget);
    // The rock on the right, far from the legend.
    let [plain, tinted] = ["plain.png", "tinted.png"].map(|name| {
        let colors = pixels(&folder.path().join(name));
        let color = colors.as_chunks::<3>().0[52 * 160 + 118];
        color.into_iter().max().unwrap() - color.into_iter().min().unwrap()
    });
    assert!(tinted > plain + 20, "{plain} {tinted}");
}

pub(crate) fn messages(report: &Value, list: &str) -> Vec<String> {
    let all = report[list].as_array().unwrap().iter();
    all.map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_game_comes_back_from_a_held_loading_screen_whatever_goes_wrong() {
    let hold = "SceneManager.holdLoading()\n";
    for (menu, screen, scene, error) in [
        ("", hold, "levle", "did you mean \"level\"?"),
        (hold, "", "gone.scene.json", "gone.scene.json: no such file"),
        ("", &format!("{hold}error('oh')"), "level", "screen.lua:2: oh"),
        ("", &format!("{hold}function onUpdate() error('oh') end"), "level", "screen.lua:2: oh"),
        (
            "",
            &format!("{hold}Engine.onSceneLoaded(function() error('oh') end)"),
            "level",
            "screen.lua:2: oh",
        ),
        (hold, "function onStart() error('oh') end", "level", "screen.lua:1: oh"),
        (hold, "function (", "level", "screen.lua:1: "),
    ] {
        let with_script = |script: &str, text: &str| json!([{"components": {"Script": {"$asset": script}, "Text": {"text": text}}}]);
        let files = [
            ("hitchless.toml", "loading_scene = 'screen.scene.json'\nloading_delay = 0.2\n[scenes]\nmenu = 'a.scene.json'\nlevel = 'b.scene.json'"),
            ("screen.scene.json", &json!({"entities": with_script("screen.lua", "covered")}).to_string()),
            ("b.scene.json", &json!({"entities": with_script("level.lua", "")}).to_string()),
            ("screen.lua", screen),
            ("level.lua", "function onUpdate() if not SceneManager.loading then entity.text = 'back' end end"),
            ("menu.lua", &format!("{menu}SceneManager.loadScene('{scene}'):wait() Engine.waitUntil(function() return not SceneManager.loading end) entity.text = 'back'")
                .replace("SceneManager.loadScene", "function onStart() SceneManager.loadScene").replace("'back'", "'back' end")),
        ];
        let folder = project(with_script("menu.lua", ""), &files);
        let Some(report) = play(folder.path(), ".", "text back; frames 2; mark end") else {
            return;
        };
        assert_eq!(report["marks"][0]["texts"], json!(["back"]), "{screen}");
        assert!(messages(&report, "errors").iter().any(|it| it.contains(error)), "{report}");
    }
}

#[test]
fn scripts_share_what_they_require_and_write_values_as_scene_files_do() {
    let user = |script: &str| json!({"components": {"Script": {"$asset": script}, "Text": {}}});
    let forms = "entity.color = '#f00' entity.scale = 2 entity.rotation = {0, 180, 0}
        assert(entity.color[4] == 1 and entity.scale[3] == 2 and entity.rotation[2] > 0.99)
        entity.color = {0, 1, 0}
        entity.text = 'count ' .. require('lib.' .. 'count').next()
        entity.colour = '#f00'";
    let files = [
        ("count.lua", "error('the wrong folder')"),
        ("a.lua", "entity.text = 'count ' .. require 'lib.count'.next()"),
        ("b.lua", forms),
        ("c.lua", "\nrequire('lib.cont')"),
        ("d.lua", "SceneManager.loadingDely = 1"),
    ];
    let folder = project(json!(["a.lua", "b.lua", "c.lua", "d.lua"].map(user)), &files);
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    let module = "local n = 0 return { next = function() n = n + 1 return n end }";
    std::fs::write(folder.path().join("lib/count.lua"), module).unwrap();
    let Some(report) = play(folder.path(), "a.scene.json", "text count 2; mark end") else {
        return;
    };
    assert_eq!(report["marks"][0]["texts"], json!(["count 1", "count 2"]));
    let errors = messages(&report, "errors");
    for expected in [
        "b.lua:5: an entity has no colour to set; did you mean \"color\"?",
        "lib/cont.lua: no such file; did you mean \"lib/count.lua\"? (asked for by c.lua:2)",
        "d.lua:1: SceneManager has no property \"loadingDely\"; did you mean \"loadingDelay\"?",
    ] {
        assert!(errors.iter().any(|it| it == expected), "{expected}: {errors:?}");
    }
}

#[test]
fn a_throttled_run_is_traced_and_marks_its_zones() {
    let zone = |scene: &str, x: u32| {
        let bounds = json!({"min": [x, 0, 0], "max": [x + 5, 5, 5]});
        json!({"components": {"StreamingZone": {"scene": scene, "bounds": bounds, "load_distance": 10}}})
    };
    let text = r#"{"entities": [{"components": {"Text": {"text": "here"}}}]}"#;
    let folder = project(
        json!([zone("b.scene.json", 0), zone("b.scene.json", 50)]),
        &[("b.scene.json", text)],
    );
    assert!(run(folder.path(), &["cook", "--out", "build", "a.scene.json"]).status.success());
    if play(folder.path(), "a.scene.json", "frames 1").is_none() {
        return;
    }
    for scene in ["a.scene.json", "build/a.scene.json"] {
        let flags =
            "--headless --json --overlay --size 160x90 --throttle 0.01 --trace trace.json --input";
        let args: Vec<_> = ["play", scene]
            .into_iter()
            .chain(flags.split(' '))
            .chain(["text here; mark end"])
            .collect();
        let report = lines(&run(folder.path(), &args)).remove(0);
        let zones = &report["marks"][0]["zones"];
        assert_eq!(
            json!([zones[0]["state"], zones[1]["state"], zones[1]["bounds"][0][0]]),
            json!(["loaded", "out", 50.0])
        );
        let trace = std::fs::read_to_string(folder.path().join("trace.json")).unwrap();
        let trace: Value = serde_json::from_str(&trace).unwrap();
        let has = |name: &str| {
            trace["traceEvents"]
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["name"].as_str().unwrap().ends_with(name))
        };
        assert!(has("frame") && has("b.scene.json"));
    }
}

#[test]
fn modules_may_need_each_other_later_and_a_guarded_require_may_fail() {
    let script = "#!/usr/bin/lua
        if _G.DEBUG then require('cheats') end
        entity.text = require('math').floor(require('one').f()) .. tostring(pcall(require, 'gone'))";
    let files = [
        ("a.lua", script),
        (
            "one.lua",
            "local two = require 'two' return { n = 7, f = function() return two.g() end }",
        ),
        ("two.lua", "return { g = function() return require('one').n end }"),
    ];
    let folder =
        project(json!([{"components": {"Script": {"$asset": "a.lua"}, "Text": {}}}]), &files);
    let Some(report) = play(folder.path(), "a.scene.json", "text 7false") else { return };
    let warnings = messages(&report, "warnings");
    assert!(
        report["ok"] == true && warnings.len() == 1 && warnings[0].contains("cheats.lua"),
        "{report}"
    );
}
