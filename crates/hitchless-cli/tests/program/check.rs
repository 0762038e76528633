//! `check` on whole projects, and that it agrees with `play`.

use std::path::Path;

use serde_json::{Value, json};

use crate::player::{messages, play};
use crate::{lines, run};

const SETTINGS: &str = "[scenes]\nmenu = 'menu.scene.json'\nharbour = 'harbour.scene.json'\n";

/// A project in the folder `game`, whose menu has one entity with these components, on its second line.
fn project(components: &str, files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("game")).unwrap();
    let menu = format!("{{\"entities\": [{{\"components\": {{\n{components}}}}}]}}");
    let usual =
        [("hitchless.toml", SETTINGS), ("menu.scene.json", &menu), ("harbour.scene.json", "{}")];
    for (name, text) in usual.iter().chain(files) {
        std::fs::write(folder.path().join("game").join(name), text).unwrap();
    }
    folder
}

fn check(folder: &Path, args: &[&str]) -> Value {
    let output = run(folder, &[&["check", "--json"], args].concat());
    let report = lines(&output).pop().unwrap_or_else(|| panic!("{output:?}"));
    assert_eq!(output.status.success(), report["ok"] == true);
    report
}

#[test]
fn what_fails_in_play_is_one_error_of_check_with_its_place() {
    let settings = |line: &str| format!("{line}\n{SETTINGS}");
    let (start, loading) = (settings("start_scene = 'mneu'"), settings("loading_scene = 'x'"));
    let script = r#""Script": {"$asset": "a.lua"}"#;
    let button = r#""Button": {"key": "Enter", "scene": "harbor"}"#;
    let adds_menu = r#"{"entities": [{"components": {"StreamingZone": {"scene": "menu"}}}]}"#;
    let near = r#"no scene is named "harbor"; did you mean "harbour"?"#;
    for (components, file, place, cause) in [
        ("", ("hitchless.toml", &*start), "hitchless.toml:1:15", r#"did you mean "menu"?"#),
        (
            &*button.replace("harbor", "harbour"),
            ("hitchless.toml", &loading),
            "hitchless.toml:1:17",
            r#"has "menu", "harbour""#,
        ),
        ("", ("hitchless.toml", ""), "hitchless.toml", "it names no scene"),
        (button, ("a.txt", ""), "menu.scene.json:2:28", near),
        (r#""SceneLoader": {"scene": "harbor"}"#, ("a.txt", ""), "menu.scene.json:2:26", near),
        (r#""StreamingZone": {"scene": "harbor"}"#, ("a.txt", ""), "menu.scene.json:2:28", near),
        (
            r#""Sound": {"file": "horn.wav"}"#,
            ("a.txt", ""),
            "menu.scene.json:2:11",
            "horn.wav: no such file",
        ),
        (r#""Sound": {"$asset": "a.lua"}"#, ("a.lua", ""), "menu.scene.json:2:11", "a.lua: "),
        (
            r#""Camera": {"fov": "wide"}"#,
            ("a.txt", ""),
            "menu.scene.json:2:12",
            "Camera.fov must be a number",
        ),
        (r#""Script": {}"#, ("a.txt", ""), "menu.scene.json:2:1", r#"needs "$asset" or "file""#),
        (script, ("a.lua", "\nfunction onStart("), "a.lua:2", "expected"),
        (script, ("a.lua", "-- require 'no'\nrequire 'gone'"), "a.lua:2", "gone.lua: no such file"),
        (script, ("a.lua", "\nSceneManager.loadScene('harbor')"), "a.lua:2", near),
        (script, ("a.lua", "\nSceneManager.loadScene 'harbor'"), "a.lua:2", near),
        (
            script,
            ("a.lua", "\n_G.kept = AssetLoader.load('gone.png')"),
            "a.lua:2",
            "gone.png: no such file",
        ),
        (
            r#""Loot": {"$asset": "a.gltf"}"#,
            (
                "a.gltf",
                r#"{"asset": {"version": "2.0"}, "buffers": [{"uri": "gone.bin", "byteLength": 36}],
                "bufferViews": [{"buffer": 0, "byteLength": 36}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
                "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}]}"#,
            ),
            "a.gltf",
            "gone.bin: no such file",
        ),
        (
            r#""SceneLoader": {"scene": "harbour", "additive": true}"#,
            ("harbour.scene.json", adds_menu),
            "harbour.scene.json:1:58",
            "menu -> harbour -> menu",
        ),
    ] {
        let folder = project(components, &[file]);
        let errors = messages(&check(folder.path(), &["game"]), "errors");
        assert!(
            errors.len() == 1 && errors[0].contains(place) && errors[0].contains(cause),
            "{components} {file:?}: {errors:?}"
        );
        if let Some(report) = play(folder.path(), "game", "key Enter; frames 30; settle") {
            assert_eq!(report["ok"], false, "{components} {file:?}");
        }
    }
}

#[test]
fn both_tools_give_the_same_warnings() {
    let components = r#""Txet": {}, "Text": {"fontsize": 1, "color": [255, 0, 0]}, "Button": {"key": "enter"},
        "Streamingzone": {}, "Health": {"points": 1}, "Script": {"$asset": "a.lua", "lives": 3}"#;
    let script = "function OnStart() end -- function OnClick()\nlocal function onClick() end
        function onKey(key) if key == 'space' or keys.w or keys.KeyA then print('function OnKey()') end end
        function later() SceneManager.loadScen(SceneManager.getOrigin(), Engine.spawn(print), AssetLoader.preload {}) end";
    let folder = project(components, &[("a.lua", script)]);
    let report = check(folder.path(), &["game"]);
    let warnings = messages(&report, "warnings");
    let meant = [
        "Text",
        "font_size",
        "#ff8800",
        "Enter",
        "StreamingZone",
        "onStart",
        "Space",
        "KeyW",
        "loadScene",
    ];
    for expected in meant
        .map(|name| format!("\"{name}\""))
        .into_iter()
        .chain(["line 2: onClick is local".into()])
    {
        assert!(warnings.iter().any(|it| it.contains(&expected)), "{expected}: {warnings:?}");
    }
    assert!(report["ok"] == true && warnings.len() == meant.len() + 1, "{report}");
    if let Some(played) = play(folder.path(), "game", "frames 2") {
        let mut told = messages(&played, "warnings");
        told.sort();
        assert_eq!((told, &played["ok"]), (warnings, &json!(true)));
    }
}

#[test]
fn a_project_is_found_from_any_path_and_one_scene_is_followed_through_its_names() {
    let door = r#""Button": {"scene": "harbour"}"#;
    let folder = project(door, &[("harbour.scene.json", r#"{"preload": ["gone.png"]}"#)]);
    let game = folder.path().join("game");
    for (here, args) in [
        (folder.path(), &["game"][..]),
        (folder.path(), &["game/menu.scene.json"]),
        (&game, &[]),
        (&game, &["hitchless.toml"]),
    ] {
        let report = check(here, args);
        assert_eq!(
            messages(&report, "errors"),
            ["gone.png: no such file (asked for by harbour.scene.json:1:14)"]
        );
    }
}

#[test]
fn a_game_s_own_components_are_checked_and_are_in_its_schema() {
    let settings =
        format!("{SETTINGS}[components.Door]\nto = 'scene'\ntext = 'file'\nwidth = 'number'");
    let door = r#""Door": {"to": "harbor", "text": "door.txt"}}}, {"components": {"Door": {"width": "wide"}"#;
    let folder = project(door, &[("hitchless.toml", &settings)]);
    let errors = messages(&check(folder.path(), &["game"]), "errors");
    assert!(errors.len() == 3 && errors[0].starts_with("door.txt: no such file"), "{errors:?}");
    let schema: Value =
        serde_json::from_slice(&run(folder.path(), &["schema", "game"]).stdout).unwrap();
    let known = &schema["definitions"]["entity"]["properties"]["components"]["properties"];
    assert_eq!(known["Door"]["properties"]["width"]["type"], "number");
    assert_eq!(known["Text"]["properties"]["font_size"]["default"], 24);
}

#[test]
fn a_game_with_an_engine_of_its_own_is_not_held_to_the_player_s_rules() {
    let own = r#""Camera": {"fov": "wide"}, "Script": {"$asset": "a.lua"}, "SceneLoader": {"scene": "in_code"}"#;
    let folder = project(
        own,
        &[("hitchless.toml", "player = false"), ("a.lua", "require 'ffi' return 1LL")],
    );
    let report = check(folder.path(), &["game"]);
    assert_eq!((&report["errors"], &report["warnings"]), (&json!([]), &json!([])));
}

#[test]
fn a_file_is_judged_as_its_users_load_it() {
    let ground = r#"{"entities": [{"terrain": {"heightmap": "long.r16", "columns": 2}}]}"#;
    let folder = project("", &[("harbour.scene.json", ground), ("long.r16", &"\0".repeat(12))]);
    for path in ["game", "game/long.r16"] {
        assert_eq!(check(folder.path(), &[path])["errors"], json!([]));
    }
    std::fs::write(folder.path().join("game/harbour.scene.json"), "{}").unwrap();
    assert_eq!(check(folder.path(), &["game/long.r16"])["errors"][0]["path"], "long.r16");
}

#[test]
fn the_tree_has_a_shared_file_once_and_the_largest_first() {
    let uses = |files: &[&str]| json!({"preload": files}).to_string();
    let (small, large) = (uses(&["a.lua"]), uses(&["a.lua", "b.lua", "c.lua"]));
    let files = [
        ("menu.scene.json", &*small),
        ("harbour.scene.json", &large),
        ("a.lua", " "),
        ("b.lua", "  "),
        ("c.lua", &" ".repeat(500)),
    ];
    let folder = project("", &files);
    let tree = check(folder.path(), &["--tree", "game"])["tree"].as_array().unwrap().clone();
    let shown: Vec<_> = tree
        .iter()
        .map(|it| format!("{} {} {}", it["depth"], it["path"].as_str().unwrap(), it["shared"]))
        .collect();
    assert_eq!(
        shown,
        [
            "0 harbour.scene.json false",
            "1 c.lua false",
            "1 b.lua false",
            "0 menu.scene.json false",
            "1 a.lua true"
        ]
    );
    let total = files.iter().map(|(_, text)| text.len()).sum::<usize>();
    let text = String::from_utf8(run(folder.path(), &["check", "--tree", "game"]).stdout).unwrap();
    assert!(
        text.lines().any(|line| line.contains(&format!(" {total} B ")) && line.contains("in all")),
        "{text}"
    );
}

#[test]
fn the_untouched_demo_is_clean_raw_and_cooked() {
    let folder = tempfile::tempdir().unwrap();
    for (name, flags) in
        [("raw", &[][..]), ("plain", &["--no-scripts"]), ("cooked", &["--cooked", "desktop"])]
    {
        assert!(
            run(
                folder.path(),
                &[&["demo", "--write", name, "--texture-size", "16"], flags].concat()
            )
            .status
            .success()
        );
        let report = check(folder.path(), &[name]);
        assert_eq!((&report["errors"], &report["warnings"]), (&json!([]), &json!([])), "{name}");
    }
}

#[test]
fn a_shader_that_the_player_cannot_draw_with_is_an_error() {
    let files = [
        ("a.material.json", r#"{"shader": "a.wgsl"}"#),
        ("a.wgsl", "@compute @workgroup_size(1) fn main() {}"),
    ];
    let errors = messages(&check(project("", &files).path(), &["game"]), "errors");
    assert!(
        errors.len() == 2 && errors[0].starts_with("a.wgsl: the player draws with"),
        "{errors:?}"
    );
}
