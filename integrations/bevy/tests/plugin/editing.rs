//! Hot reload, through Bevy's own watcher.

use bevy::prelude::*;
use hitchless_bevy::*;
use serde_json::json;

use crate::game::Game;
use crate::gltf::Gltf;

const LOADED: &str = "loaded with 0 problems";

#[test]
fn a_save_reaches_live_entities_and_labelled_parts_and_a_broken_one_changes_nothing() {
    let mut game = Game::headless_with(true, |_| {}, |_| {});
    Gltf::square(1).with_animation("wave", 1.0).save(game.root.join("flag.glb"));
    game.file("a.scene.json", json!({"entities": [{"name": "pole", "model": "flag.glb"}]}));
    // The watcher tells of these first writes too.
    let owner = game.load(StreamedScene::new("a.scene.json"));
    let clip = game.hitchless().load_asset::<AnimationClip>("flag.glb#Animation0");
    game.wait_for(&clip);

    Gltf::square(2).with_animation("wave", 5.0).save(game.root.join("flag.glb"));
    game.until(|game| {
        assert_eq!(game.visible(), 1);
        game.count::<Mesh3d>() == 1 && {
            let mesh = game.only::<Mesh3d, _>();
            game.asset(&mesh).count_vertices() == 9 && game.asset(&clip).duration() == 5.0
        }
    });
    game.file("a.scene.json", json!("broken"));
    game.until(|game| {
        let events = game.world().non_send::<hitchless::Streamer>().events();
        events.iter().any(|event| event.kind == hitchless::EventKind::ReloadFailed)
    });
    assert_eq!(game.visible(), 1);

    game.file("a.scene.json", json!({"entities": [{"name": "mast"}]}));
    game.until(|game| game.find("mast").is_some() && game.find("pole").is_none());
    game.frames(2);
    assert!(game.heard(owner).len() >= 3 && game.heard(owner).iter().all(|it| it == LOADED));
    game.world().despawn(owner);
    game.until(|game| game.count::<Name>() == 0);
}

#[test]
fn a_scene_that_was_broken_or_missing_comes_once_it_is_saved() {
    for path in ["broken.scene.json", "missing.scene.json"] {
        let mut game = Game::headless_with(true, |_| {}, |_| {});
        game.file("broken.scene.json", json!("broken"));
        let owner = game.load(StreamedScene::change_to(path));
        game.frames(5);
        game.file(path, json!({"entities": [{"name": "mast"}]}));
        game.until(|game| game.heard(owner).last().unwrap() == LOADED);
        assert!(game.find("mast").is_some());
    }
}
