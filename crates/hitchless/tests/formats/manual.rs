//! The files that the manual shows. Its Rust is run as doctests.

use hitchless::scene::{Project, Scene};

use crate::fixtures::{Gltf, in_memory, red_png};

fn sample<'a>(page: &'a str, language: &str) -> &'a [u8] {
    page.split("```").find_map(|block| block.strip_prefix(language)).unwrap().as_bytes()
}

#[test]
fn its_scene_loads_with_no_warning() {
    let streamer = in_memory(&[
        ("a.scene.json", sample(include_str!("../../../../docs/scene-files.md"), "jsonc")),
        ("sky.hdr", &red_png()),
        ("models/crane.glb", &Gltf::triangle().glb()),
        ("rust.material.json", b"{}"),
        ("crate.prefab.json", b"{}"),
        ("lamp.prefab.json", br#"{"entities": [{}]}"#),
    ]);
    let scene = streamer.assets().load::<Scene>("a.scene.json");
    assert_eq!((scene.wait().unwrap().entities(), scene.warnings()), (3, vec![]));
    let problems = scene.problems();
    assert_eq!(problems.iter().map(|it| it.path()).collect::<Vec<_>>(), ["sounds/horn.ogg"]);
}

#[test]
fn its_settings_load_with_no_warning() {
    let file = sample(include_str!("../../../../docs/player.md"), "toml");
    let streamer = in_memory(&[(Project::FILE, file)]);
    let project = streamer.assets().load::<Project>(Project::FILE);
    assert_eq!((project.wait().unwrap().scenes.len(), project.warnings()), (2, vec![]));
}
