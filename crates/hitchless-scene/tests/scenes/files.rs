//! Scene, prefab and material files.

use hitchless_core::{Error, ErrorKind};
use hitchless_formats::Value;
use hitchless_formats::model::{AlphaMode, Material};
use hitchless_scene::*;
use serde_json::{Value as Json, json};

use crate::game::Game;

fn load(text: impl Into<Vec<u8>>) -> (Game, SceneLoad) {
    let mut game = Game::new();
    game.sim.source.insert("a.scene.json", text.into());
    let load = game.enter("a.scene.json");
    (game, load)
}

fn refusal(text: impl Into<Vec<u8>>) -> Error {
    load(text).1.error().unwrap()
}

#[test]
fn a_scene_finds_every_dependency_at_any_depth_and_counts_each_once() {
    let mut game = Game::new();
    game.model("models/crane");
    game.picture("sky.png");
    game.picture("levels/rust.png");
    game.sim.source.insert("horn.txt", "toot");
    game.file("levels/rust.material.json", json!({"base_color_texture": "./rust.png"}));
    game.file("crate.prefab.json", json!({"preload": ["horn.txt", "levels/docks.scene.json"]}));
    game.file("lamp.prefab.json", json!({"entities": [{"name": "bulb", "position": [0, 2, 0], "model": "models/crane.gltf"}]}));
    game.file("levels/docks.scene.json", json!({
        "version": 1, "preload": ["horn.txt"],
        "environment": {"sky": "../sky.png", "ambient": [0.2, 0.2, 0.3], "fog": {"density": 0.5}},
        "entities": [{
            "name": "crane", "position": [1, 0, 0], "scale": [2, 2, 2],
            "model": "models\\crane.gltf", "material": "./rust.material.json",
            "components": {"Spawner": {"what": {"$asset": "crate.prefab.json"}, "next": "gone.scene.json"}},
            "children": [{"name": "lamp", "prefab": "lamp.prefab.json", "children": [{"name": "moth"}]}],
        }],
    }));
    let load = game.enter("levels/docks.scene.json");

    assert_eq!((load.stage(), load.problems(), load.warnings()), (Stage::Done, vec![], vec![]));
    assert_eq!((load.asset_count(), load.assets_loaded()), (7, 7));
    for path in
        ["horn.txt", "models/crane.png", "levels/rust.png", "sky.png", "levels/docks.scene.json"]
    {
        assert_eq!(game.sim.source.reads(path), 1, "{path}");
    }
    let shown: Vec<_> = game.host.shown().map(|e| (&*e.name, e.parent, e.position)).collect();
    let (base, up) = ([1.0, 0.0, 0.0], [1.0, 4.0, 0.0]);
    assert_eq!(
        shown,
        [
            ("crane", None, base),
            ("lamp", Some(0), base),
            ("bulb", Some(1), up),
            ("moth", Some(1), base)
        ]
    );
    let environment = &game.host.environment;
    assert!(environment.sky.as_ref().unwrap().get().is_some());
    assert_eq!(
        (environment.ambient, environment.fog.unwrap().density),
        (Some([0.2, 0.2, 0.3]), 0.5)
    );
}

#[test]
fn a_file_as_an_editor_saves_it_loads_like_a_clean_one() {
    let text = "// docks\r\n{ /* all */ \"entities\": [\r\n{\"name\": \"caf\\u00e9 //\", \"model\": null,},\r\n],\r\n} // end";
    let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16.collect()] {
        let (game, load) = load(bytes);
        assert_eq!((game.names(), load.warnings()), (vec!["café //"], vec![]));
    }
    assert_eq!(load("{}").1.stage(), Stage::Done);
}

#[test]
fn an_error_gives_the_file_the_line_and_the_column() {
    for (text, message) in [
        (
            "{\r\n \"entities\": [{\"name\": \"é\", \"position\": [1, 2]}]}",
            "2:41: expected 3 numbers, found 2",
        ),
        ("{\"entities\": [{} {}]}", "1:18: expected `,` or `]`, found `{}]}`"),
        ("{\"entities\": [{\"scale\": [1, 1e99, 1]}]}", "1:29: expected a number, found `1e99,`"),
        (
            "{\"version\": 2}",
            "1:13: the file is of version 2, and this build reads up to version 1",
        ),
        ("{} {}", "1:4: there is more after the closing `}`"),
    ] {
        assert_eq!(refusal(text).to_string(), format!("a.scene.json:{message}"));
    }
}

#[test]
fn a_file_cut_off_at_any_byte_is_refused_as_that() {
    let text = r#"{"entities": [{"name": "a\"b", /* c */ "position": [1.5, 2, 3], "components": {"A": [true, null]}}]}"#;
    for len in 1..text.len() {
        assert_eq!(refusal(&text[..len]).kind(), ErrorKind::CutOff, "{}", &text[..len]);
    }
}

#[test]
fn an_unknown_key_warns_and_suggests_the_nearest() {
    let (game, load) = load(r#"{"entities": [{"postion": [1, 2, 3], "name": "a"}]}"#);
    let expected =
        r#"a.scene.json: line 1, column 16: unknown key "postion"; did you mean "position"?"#;
    assert_eq!((load.warnings()[0].to_string(), game.names()), (expected.into(), vec!["a"]));
}

#[test]
fn a_material_beside_a_prefab_warns() {
    let mut game = Game::new();
    game.file("b.prefab.json", json!({}));
    game.file("b.material.json", json!({}));
    let entity =
        json!({"children": [{}], "prefab": "b.prefab.json", "material": "b.material.json"});
    game.file("a.scene.json", json!({"entities": [entity]}));
    let group = game.enter("a.scene.json").group();
    let warnings = game.scenes.scene_of(group).unwrap().warnings();
    assert!(
        warnings.len() == 1 && warnings[0].to_string().ends_with("reach into a prefab"),
        "{warnings:?}"
    );
}

#[test]
fn a_scene_loader_that_would_start_with_no_scene_is_refused() {
    let (_, load) = load(r#"{"entities": [{"components": {"SceneLoader": {}}}]}"#);
    let error = load.error().unwrap();
    assert!(error.path() == "a.scene.json" && error.cause().contains("names no scene"), "{error}");
}

#[test]
fn a_path_that_leaves_the_root_is_refused_by_name() {
    let (_, load) = load(
        r#"{"entities": [{"model": "../up.glb"}, {"model": "/etc/a.glb"}, {"model": "http://a/b.glb"}]}"#,
    );
    let problems = load.problems();
    assert_eq!(problems.iter().map(Error::kind).collect::<Vec<_>>(), [ErrorKind::BadPath; 3]);
    assert_eq!(problems[1].chain().next(), Some("a.scene.json:1:49"));
}

#[test]
fn a_prefab_cycle_names_the_way_round() {
    let mut game = Game::new();
    for (file, next) in [("a.scene", "b"), ("b.prefab", "c"), ("c.prefab", "b")] {
        let entity = json!({"prefab": format!("{next}.prefab.json"), "model": "big.gltf"});
        game.file(&format!("{file}.json"), json!({"entities": [entity]}));
    }
    let error = game.enter("a.scene.json").error().unwrap();
    assert_eq!(
        error.cause(),
        "a prefab contains itself: b.prefab.json -> c.prefab.json -> b.prefab.json"
    );
    assert_eq!((error.kind(), game.sim.source.reads("big.gltf")), (ErrorKind::Cycle, 0));
}

#[test]
fn a_prefab_bomb_is_refused_before_anything_is_built() {
    let mut game = Game::new();
    for level in 0..70 {
        let next = json!({"prefab": format!("{}.prefab.json", level + 1)});
        game.file(&format!("{level}.prefab.json"), json!({"entities": [next, next]}));
    }
    game.file("70.prefab.json", json!({}));
    let error = game.enter("0.prefab.json").error().unwrap();
    assert!(error.cause().ends_with("past the limit entities of 16777216"), "{error}");
    assert_eq!(game.host.alive(), 0);
}

#[test]
fn nesting_loads_up_to_its_limit_and_is_refused_past_it() {
    let nested = |levels: usize| {
        format!("{{\"entities\":[{}{}]}}", "{\"children\":[".repeat(levels), "]}".repeat(levels))
    };
    assert_eq!(load(nested(1024)).0.host.shown().last().unwrap().parent, Some(1022));
    assert_eq!(refusal(nested(200_000)).cause(), "entities nest past the limit nesting of 1024");
    let value = format!("{{\"entities\":[{{\"components\":{{\"A\":{}", "[".repeat(200_000));
    assert_eq!(refusal(value).kind(), ErrorKind::TooLarge);

    let mut game = Game::new();
    for level in 0..2000 {
        game.file(
            &format!("{level}.prefab.json"),
            json!({"entities": [{"prefab": format!("{}.prefab.json", level + 1)}]}),
        );
    }
    game.file("2000.prefab.json", json!({}));
    assert!(game.enter("0.prefab.json").error().unwrap().cause().ends_with("nesting of 1024"));
    game.enter("1700.prefab.json");
    assert_eq!(game.host.alive(), 300);
}

#[test]
fn a_gltf_is_a_scene_and_a_prefab() {
    let mut game = Game::new();
    game.model("robot");
    game.enter("robot.gltf");
    assert_eq!(game.names(), ["body", "arm"]);
    game.enter(
        SceneData::new().with(Entity::new("spot").position([5.0, 0.0, 0.0]).prefab("robot.gltf")),
    );
    let arm = game.host.shown().last().unwrap();
    assert_eq!((arm.position, arm.model.as_deref()), ([5.0, 1.0, 0.0], Some("robot.gltf")));
    assert_eq!(game.sim.source.reads("robot.gltf"), 1);
}

#[test]
fn a_material_reads_each_texture_in_the_colour_space_of_its_use() {
    let mut game = Game::new();
    game.picture("a.png");
    game.file("m.material.json", json!({
        "alpha_cutoff": 0.25, "alpha_mode": "MASK", "base_color_texture": "a.png", "normal_texture": "a.png", "uv_scale": [2, 3],
    }));
    let handle = game.sim.assets().load::<Material>("m.material.json");
    game.settle();
    let material = handle.get().unwrap();
    let slots: Vec<_> = material
        .textures()
        .map(|slot| (slot.texture.get().unwrap().desc().format, slot.transform.scale))
        .collect();
    use hitchless_core::TextureFormat::{Rgba8, Rgba8Srgb};
    assert_eq!(slots, [(Rgba8Srgb, [2.0, 3.0]), (Rgba8, [2.0, 3.0])]);
    assert_eq!((material.alpha_mode, material.metallic), (AlphaMode::Mask(0.25), 0.0));
}

/// A value with every key that `schema` allows.
fn fullest(schema: &Json, root: &Json, depth: usize) -> Json {
    let given = ["default", "const"].iter().find_map(|key| schema.get(key));
    match (given, schema["type"].as_str()) {
        (Some(value), _) => value.clone(),
        _ if schema.get("$ref").is_some() && depth < 4 => {
            fullest(&root["definitions"]["entity"], root, depth)
        }
        _ if schema.get("allOf").is_some() => json!("#fff"),
        (_, Some("object")) => {
            let members = schema["properties"].as_object().unwrap().iter();
            members.map(|(key, member)| (key.clone(), fullest(member, root, depth + 1))).collect()
        }
        (_, Some("array")) => vec![
            fullest(&schema["items"], root, depth + 1);
            schema["minItems"].as_u64().unwrap_or(1) as usize
        ]
        .into(),
        (_, Some("string")) => "empty.prefab.json".into(),
        (_, Some("number" | "integer")) => 200.into(),
        _ => json!({}),
    }
}

#[test]
fn every_key_of_the_schemas_is_one_that_the_loaders_know() {
    for (path, schema, key) in [
        ("a.scene.json", SCENE_SCHEMA, "unload_distance"),
        ("a.material.json", MATERIAL_SCHEMA, "uv_scale"),
    ] {
        let (mut game, schema) = (Game::new(), serde_json::from_str(schema).unwrap());
        let file = fullest(&schema, &schema, 0);
        assert!(file.to_string().contains(key));
        game.file("empty.prefab.json", json!({}));
        game.file(path, file);
        let handle = game.sim.assets().load_any(path);
        game.settle();
        assert_eq!((handle.error(), handle.warnings()), (None, vec![]));
    }
}

#[test]
fn a_scene_made_in_code_sets_the_environment_and_preloads() {
    let mut game = Game::new();
    ["sky.png", "later.png"].iter().for_each(|path| game.picture(path));
    let fog = hitchless_scene::Fog::new([0.5; 3], 0.25);
    game.enter(SceneData::new().with_sky("sky.png").with_fog(fog).with_preload("later.png"));
    let environment = &game.host.environment;
    assert_eq!((environment.sky.as_ref().unwrap().path(), environment.fog), ("sky.png", Some(fog)));
    assert!(game.sim.assets().load_any("later.png").is_ready());
}

/// Keeps the components of each entity.
#[derive(Default)]
pub(crate) struct Components(pub(crate) Vec<Value>);

impl SceneHost for Components {
    fn spawn(&mut self, entity: &EntityView<'_>) -> hitchless_core::Result<()> {
        self.0.push(Value::Object(entity.components.clone()));
        Ok(())
    }

    fn reveal(&mut self, _: Group) {}

    fn hide(&mut self, _: Group) {}

    fn despawn(&mut self, _: Group, _: std::ops::Range<u32>) {}
}

fn random_value(rng: &mut fastrand::Rng, depth: u32) -> (Json, Value) {
    let len = if rng.u8(..20) == 0 { rng.usize(..200) } else { rng.usize(..4) };
    match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => (json!(null), Value::Null),
        1 => (json!(len == 1), Value::Bool(len == 1)),
        2 => (json!(len as f64 / 7.0), Value::Number(len as f64 / 7.0)),
        3 => (json!("é\"".repeat(10 * len)), Value::String("é\"".repeat(10 * len))),
        4 => {
            let (json, items): (Vec<_>, _) = (0..len).map(|_| random_value(rng, depth - 1)).unzip();
            (json.into(), Value::Array(items))
        }
        _ => random_object(rng, len, depth - 1),
    }
}

fn random_object(rng: &mut fastrand::Rng, len: usize, depth: u32) -> (Json, Value) {
    let member = |n: usize| {
        let (json, value) = random_value(rng, depth);
        ((n.to_string(), json), (n.to_string(), value))
    };
    let (json, members): (serde_json::Map<_, _>, _) = (0..len).map(member).unzip();
    (json.into(), Value::Object(members))
}

#[test]
fn components_of_any_shape_and_size_reach_the_host_as_they_were_written() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let (written, expected): (Vec<_>, Vec<_>) =
        (0..500).map(|n| random_object(rng, n % 4, 2)).unzip();
    let entities: Vec<_> = written.iter().map(|it| json!({"components": it})).collect();
    let mut game = Game::new();
    game.file("a.scene.json", json!({"entities": entities}));
    let mut host = Components::default();
    game.scenes.load(&mut host, "a.scene.json");
    assert!(host.0 == expected);
}

#[test]
fn components_under_a_repeated_key_are_joined() {
    let mut game = Game::new();
    let text = r#"{"entities": [{"components": {"A": 1, "B": 1}, "children": [{"components": {"A": 9}}],
        "components": {"B": 2}, "components": {"C": 3}}]}"#;
    game.sim.source.insert("a.scene.json", text);
    let mut host = Components::default();
    game.scenes.load(&mut host, "a.scene.json");
    let numbers = ["A", "B", "C"].map(|name| host.0[0][name].as_f64());
    assert_eq!(numbers, [1.0, 2.0, 3.0].map(Some));
}

#[test]
fn an_unknown_key_that_is_like_no_known_one_warns_without_a_suggestion() {
    let (_game, load) = load(r#"{"entities": [{"waterproof": true}]}"#);
    assert_eq!(load.warnings()[0].message, r#"line 1, column 16: unknown key "waterproof""#);
}
