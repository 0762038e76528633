//! What people write in scene and material files, and the slips that they make.

use hitchless_formats::model::Material;
use hitchless_scene::SceneLoad;
use serde_json::json;

use crate::game::Game;

fn load(text: &str) -> (Game, SceneLoad) {
    let mut game = Game::new();
    game.sim.source.insert("a.scene.json", text.to_owned());
    let load = game.enter("a.scene.json");
    (game, load)
}

fn is_near(found: &[f32], expected: &[f32]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3)
}

#[test]
fn a_rotation_may_be_degrees_and_a_scale_one_number() {
    // A turn of 90 degrees about X takes Y to Z, and one about Y then takes that to X.
    let (game, load) = load(
        r#"{"entities": [{"rotation": [90, 90, 0], "scale": 2, "children": [{"position": [0, 1, 0]}]}]}"#,
    );
    let child = game.host.shown().nth(1).unwrap();
    assert!(is_near(&child.position, &[2.0, 0.0, 0.0]), "{:?}", child.position);
    assert_eq!(load.warnings(), []);
}

#[test]
fn a_colour_may_be_hex_or_three_or_four_numbers_and_hex_is_srgb() {
    let (mut game, _) =
        load(r##"{"environment": {"ambient": "#808080", "fog": {"color": [0, 1, 0, 1]}}}"##);
    let environment = game.host.environment.clone();
    assert!(is_near(&environment.ambient.unwrap(), &[0.2159; 3]));
    assert_eq!(environment.fog.unwrap().color, [0.0, 1.0, 0.0]);
    for (index, (color, expected)) in [
        (json!([1, 0, 0]), [1.0, 0.0, 0.0, 1.0]),
        (json!("#F00"), [1.0, 0.0, 0.0, 1.0]),
        (json!("#00ff0080"), [0.0, 1.0, 0.0, 0.502]),
    ]
    .into_iter()
    .enumerate()
    {
        let path = format!("{index}.material.json");
        game.file(&path, json!({"base_color": color, "emissive": color}));
        let material = game.sim.assets().load::<Material>(&path);
        game.settle();
        let material = material.get().unwrap();
        assert!(
            is_near(&material.base_color, &expected) && is_near(&material.emissive, &expected[..3])
        );
    }
}

#[test]
fn a_likely_slip_loads_with_a_warning_at_its_place() {
    for (entity, expected) in [
        (
            r#""name": "a", "children": [{"name": "b"}], "name": "c""#,
            r#"column 43: the key "name" is given twice"#,
        ),
        (r#""components": {"A": {"b": 1, "b": 2}}"#, r#"column 30: the key "b" is given twice"#),
        (r#""components": {"A": 1, "A": 2}"#, r#"column 24: the key "A" is given twice"#),
        (r#""rotation": [0, 90, 0, 1]"#, "column 13: this rotation is no unit quaternion"),
        (
            r#""components": {"Streamingzone": {}, "Health": 1}"#,
            r#"column 16: unknown component "Streamingzone"; did you mean "StreamingZone"?"#,
        ),
        (
            r#""rotation": [0, 0.71, 0, 0.71]}], "environment": {"fog": {"color": [255, 128, 0]}}, "preload": [], "entities": [{"#,
            "column 68: a colour goes from 0 to 1",
        ),
    ] {
        let (_game, load) = load(&format!("{{\"entities\": [{{\n{entity}}}]}}"));
        let warnings = load.warnings();
        let other = usize::from(entity.contains("entities"));
        assert!(load.error().is_none() && warnings.len() == 1 + other, "{warnings:?}");
        assert!(
            warnings.iter().any(|it| it.message.starts_with(&format!("line 2, {expected}"))),
            "{warnings:?}"
        );
    }
}

#[test]
fn an_error_is_in_a_designer_s_words() {
    for (entity, expected) in [
        (r#""scale": [1, 2]"#, "expected one number or three, found 2"),
        (
            r#""rotation": 90"#,
            "expected three angles in degrees, or the four numbers of a quaternion, found `90",
        ),
        (r#""model": "models\flag.glb""#, "so write / in paths"),
        (r#""model": "models\crane.glb""#, "use / in paths"),
    ] {
        let (_game, load) = load(&format!("{{\"entities\": [{{{entity}}}]}}"));
        let error = load.error().or(load.problems().pop()).unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
