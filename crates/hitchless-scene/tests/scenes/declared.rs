//! Components that a game declares.

use hitchless_formats::Value;
use hitchless_scene::{Components, SceneLoad};
use serde_json::json;

use crate::game::Game;

const DECLARED: &str = r#"
    Health = "whole"
    [Enemy]
    kind = { type = ["melee", "ranged"], required = true }
    speed = { type = "number", default = 3, about = "In metres a second." }
    tint = "color"
    hotkey = "key"
"#;

fn load(components: &str) -> (SceneLoad, Vec<Value>) {
    let mut game = Game::new();
    game.scenes.set_components(Components::from_toml(DECLARED).unwrap());
    game.sim.source.insert(
        "a.scene.json",
        format!("{{\"entities\": [{{\"components\": {{\n{components}}}}}]}}"),
    );
    let mut host = crate::files::Components::default();
    (game.scenes.load(&mut host, "a.scene.json"), host.0)
}

#[test]
fn a_declared_component_reaches_the_host_whole_and_another_as_it_is_written() {
    let (load, entities) = load(
        r##""Enemy": {"kind": "melee", "tint": "#f00"}, "Health": 3, "Loot": {"tint": "#f00"}"##,
    );
    let expected = json!({"Enemy": {"kind": "melee", "speed": 3, "tint": [1, 0, 0, 1]}, "Health": 3, "Loot": {"tint": "#f00"}});
    assert_eq!((entities, load.warnings()), (vec![Value::from_json(&expected)], vec![]));
}

#[test]
fn a_value_that_does_not_fit_fails_the_load_at_its_place() {
    for (components, expected) in [
        (r#""Health": 1.5"#, "2:1: Health must be a whole number"),
        (r#""Enemy": {"speed": 1}"#, r#"2:1: Enemy needs "kind""#),
        (
            r#""Enemy": {"kind": "mele"}"#,
            r#"2:11: Enemy.kind must be "melee" or "ranged"; did you mean "melee"?"#,
        ),
        (
            "\"Enemy\": {\"kind\": \"melee\",\n \"speed\": \"3\"}",
            "3:2: Enemy.speed must be a number",
        ),
    ] {
        assert_eq!(
            load(components).0.error().unwrap().to_string(),
            format!("a.scene.json:{expected}")
        );
    }
}

#[test]
fn a_near_miss_warns() {
    for (components, expected) in [
        (r#""Enmey": {}"#, r#"did you mean "Enemy"?"#),
        (
            r#""Enemy": {"kind": "melee", "sped": 1}"#,
            r#"Enemy has no key "sped"; did you mean "speed"?"#,
        ),
        (r#""Enemy": {"kind": "melee", "hotkey": "w"}"#, r#"did you mean "KeyW"?"#),
        (r#""Enemy": {"kind": "melee", "tint": [255, 0, 0]}"#, "not to 255"),
    ] {
        let warnings = load(components).0.warnings();
        assert!(warnings.len() == 1 && warnings[0].message.contains(expected), "{warnings:?}");
    }
}

#[test]
fn a_wrong_declaration_is_refused_at_its_place() {
    for (text, line, expected) in [
        ("[A]\nb = 'nubmer'", 2, r#"did you mean "number"?"#),
        ("[A]\nb = { type = 'number', default = 'x' }", 2, "expected a number"),
        ("[A]\nb = { type = 'number', defualt = 1 }", 2, r#"did you mean "default"?"#),
        ("[SceneLoader]", 1, "the library declares this component itself"),
    ] {
        let error = Components::from_toml(text).unwrap_err();
        assert!(
            error.position().unwrap().0 == line && error.cause().ends_with(expected),
            "{error}"
        );
    }
}
