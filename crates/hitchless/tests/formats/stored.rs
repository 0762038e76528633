//! Files as users have stored them with each version of the formats. They must open whole for good,
//! so those in `tests/stored` never change.

use std::path::PathBuf;

use hitchless::model::AlphaMode;
use hitchless::scene::hecs_0_11::{Drawable, Ground, HecsHost, Name, Unbuilt, WorldTransform};
use hitchless::scene::{EntityId, Fog, Project, SceneLoaderSettings, Scenes, Viewer};
use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, red_png};

const VERSION_1: [(&str, &str); 4] = [
    ("hitchless.toml", include_str!("../stored/1/hitchless.toml")),
    ("docks.scene.json", include_str!("../stored/1/docks.scene.json")),
    ("lamp.prefab.json", include_str!("../stored/1/lamp.prefab.json")),
    ("rust.material.json", include_str!("../stored/1/rust.material.json")),
];

pub(crate) fn folder(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

fn opens_whole(save: impl Fn(&str) -> Vec<u8>) {
    let source = MemorySource::new();
    let model = Gltf::triangle().glb();
    let shader = b"@compute @workgroup_size(1) fn main() {}".to_vec();
    let others = [
        ("crane.glb", model.clone()),
        ("crate.glb", model),
        ("red.png", red_png()),
        ("quay.r16", vec![255; 2 * 17 * 9]),
        ("rust.wgsl", shader),
    ];
    for (path, bytes) in VERSION_1.map(|(path, text)| (path, save(text))).into_iter().chain(others)
    {
        source.insert(path, bytes).unwrap();
    }
    is_whole(builder().source(source).build());
}

/// Checks all that the files of version 1 say.
pub(crate) fn is_whole(mut streamer: Streamer) {
    let assets = streamer.assets().clone();
    let (mut scenes, mut host) = (Scenes::new(&assets), HecsHost::new(&assets));

    let settings = assets.load::<Project>(Project::FILE);
    let project = settings.wait().unwrap();
    project.apply(&assets, &mut scenes);
    let names = [&project.name, &project.start_scene, &project.loading_scene]
        .map(|it| it.as_deref().unwrap());
    assert_eq!((names, settings.warnings().len()), (["Docks", "docks", "lamp"], 0));
    let times = [assets.budget().time(), scenes.loading_delay()].map(|time| time.as_micros());
    assert_eq!((times, assets.workers(), assets.async_loading()), ([2500, 500_000], 3, false));

    let load = scenes.load(&mut host, 1);
    assert_eq!((load.error(), load.problems(), load.warnings().len()), (None, vec![], 0));
    assert!(assets.load_any("crate.glb").is_ready());
    let environment = host.environment();
    assert_eq!(environment.sky.as_ref().unwrap().path(), "red.png");
    let fog = Fog::new([1.0, 0.5, 0.0], 0.125);
    assert_eq!((environment.ambient, environment.fog), (Some([0.25, 0.5, 0.75]), Some(fog)));

    let id = |index| EntityId { group: load.group(), index };
    let entity = |index| host.entity(id(index)).unwrap();
    let names: Vec<_> =
        (0..6).map(|index| entity(index).get::<&Name>().unwrap().0.clone()).collect();
    assert_eq!(names, ["crane", "hook", "bulb", "quay", "door", "yard"]);
    assert_eq!(entity(2).get::<&WorldTransform>().unwrap().0[3], [-1.0, 2.0, 3.0, 1.0]);
    let spawner = entity(0).get::<&Unbuilt>().unwrap().0["Spawner"].clone();
    assert_eq!(spawner["what"]["$asset"].as_str(), Some("lamp.prefab.json"));
    assert_eq!(
        spawner["every"],
        Value::Array(vec![Value::Number(1.5), Value::Bool(true), Value::Null])
    );
    let quay = entity(3).get::<&Ground>().unwrap().terrain.get().unwrap();
    assert_eq!(
        (quay.samples(), quay.chunks.len(), quay.chunks[1].bounds[1]),
        ([17, 9], 2, [16.0, 5.0, 8.0])
    );

    let crane = (*entity(0).get::<&Drawable>().unwrap()).clone();
    let rust = crane.material.unwrap().get().unwrap();
    assert_eq!(
        (crane.model.path(), &*rust.name, rust.shader.as_deref()),
        ("crane.glb", "Rust", Some("rust.wgsl"))
    );
    assert_eq!((rust.base_color, rust.emissive), ([0.5, 0.25, 0.0, 1.0], [0.0, 0.5, 1.0]));
    let numbers = [rust.metallic, rust.roughness, rust.normal_scale, rust.occlusion_strength];
    assert_eq!((numbers, rust.alpha_mode), ([0.75, 0.5, 2.0, 0.25], AlphaMode::Mask(0.125)));
    assert!(rust.double_sided && rust.unlit && rust.extras["grip"] == Value::Number(3.0));
    let textures: Vec<_> =
        rust.textures().map(|it| (it.texture.path(), it.transform.scale)).collect();
    assert_eq!(textures, [("red.png", [2.0, 4.0]); 5]);

    let mut door = SceneLoaderSettings::new("lamp");
    (door.additive, door.apply_environment, door.load_on_start, door.activate_when_ready) =
        (true, true, false, false);
    assert_eq!(scenes.scene_loader(id(4)).unwrap().settings(), &door);
    assets.set_budget(Budget::UNLIMITED);
    let yard = scenes.zone_of(id(5)).unwrap();
    let is_there = [94.0, 96.0, 129.0, 131.0].map(|east| {
        scenes.set_viewers(&[Viewer::new([east, 0.0, 0.0])]);
        scenes.pump(&mut streamer, &mut host);
        scenes.zone_load(yard).is_some()
    });
    assert_eq!(is_there, [false, true, true, false]);
}

/// Checks all that the files in `1-additions` say, except the cooker's rules.
pub(crate) fn additions_are_whole(mut streamer: Streamer) {
    let assets = streamer.assets().clone();
    let (mut scenes, mut host) = (Scenes::new(&assets), HecsHost::new(&assets));

    let settings = assets.load::<Project>(Project::FILE);
    let project = settings.wait().unwrap();
    project.apply(&assets, &mut scenes);
    assert_eq!((project.player, settings.warnings()), (Some(false), vec![]));
    assert_eq!(assets.gpu_budget(), Some(48 << 20));
    assert!(assets.is_streaming() && scenes.wait_for_detail());

    let load = scenes.load(&mut host, "fort");
    assert_eq!((load.error(), load.problems(), load.warnings()), (None, vec![], vec![]));
    let (environment, fog) = (host.environment(), Fog::new([0.0, 1.0, 0.0], 0.125));
    assert_eq!((environment.ambient, environment.fog), (Some([1.0, 0.0, 0.0]), Some(fog)));

    let entity = |index| host.entity(EntityId { group: load.group(), index }).unwrap();
    // X turns the bolt from above the gate to +Z, and then Y turns it to +X.
    let bolt = entity(1).get::<&WorldTransform>().unwrap().0[3];
    assert_eq!(bolt.map(|it| (it * 1000.0).round()), [2000.0, 0.0, 0.0, 1000.0]);
    let gate = entity(0).get::<&Unbuilt>().unwrap().0.clone();
    let door = json!({
        "to": "hut", "lock": "iron", "width": 1.5, "is_open": true, "tint": [1, 0, 0, 0],
        "glow": [0, 0.5, 1, 1], "hinge": [1, 2], "knob": [1, 2, 3], "frame": [1, 2, 3, 4],
        "hotkey": "KeyE", "notes": [null], "owner": "guard",
    });
    assert_eq!(
        (gate["Health"].as_u64(), &gate["Door"]),
        (Some(u64::MAX), &Value::from_json(&door))
    );

    let yard = (*entity(2).get::<&Ground>().unwrap()).clone();
    assert_eq!(yard.terrain.get().unwrap().samples(), [9, 9]);
    let clay = yard.material.unwrap().get().unwrap();
    assert_eq!((clay.base_color, clay.emissive), ([0.5, 0.25, 0.0, 1.0], [0.0, 1.0, 1.0]));

    let wanted = [51.0, 49.0].map(|east| {
        scenes.set_viewers(&[Viewer::new([east, 0.0, 0.0])]);
        assets.set_budget(Budget::UNLIMITED);
        scenes.pump(&mut streamer, &mut host);
        let wanted = scenes.zones().filter(|zone| zone.stage.is_some());
        wanted.map(|zone| zone.scene.to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(wanted, [vec![], vec!["outline.prefab.json"]]);
}

#[test]
fn the_additions_to_version_1_open_whole() {
    additions_are_whole(from_folder(folder("1-additions")).build());
}

#[test]
fn version_1_opens_whole() {
    opens_whole(|text| text.into());
}

#[test]
fn version_1_opens_whole_as_windows_editors_save_it() {
    let windows =
        |text: &str| format!("\u{feff}{}", text.replace('\n', " \r\n").replace("./", ".\\\\"));
    opens_whole(|text| windows(text).into());
    opens_whole(|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect());
}
