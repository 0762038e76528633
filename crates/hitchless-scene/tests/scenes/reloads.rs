//! Hot reload of a scene that is running.

use hitchless_scene::{SceneRef, Stage, StreamingZone, Viewer};
use serde_json::json;

use crate::game::Game;

#[test]
fn a_model_that_is_saved_out_of_the_running_scene_stays_until_its_entity_goes() {
    for file in ["a.scene.json", "lamp.prefab.json"] {
        let mut game = Game::new();
        game.sim.assets().set_cache_limit(0);
        game.level("lamp", 0);
        game.file("lamp.prefab.json", json!({"entities": [{"model": "lamp.gltf"}]}));
        game.file("a.scene.json", json!({"entities": [{"prefab": "lamp.prefab.json"}]}));
        let group = game.enter("a.scene.json").group();

        game.file(file, json!({}));
        game.sim.assets().reload(file);
        game.settle();
        assert!(game.scenes.scene_of(group).unwrap().get().unwrap().entities() < 2);
        assert_eq!((game.host.alive(), game.sim.uploader.live_objects()), (2, 1), "{file}");

        game.scenes.unload(group);
        game.settle();
        assert_eq!(game.sim.uploader.live_objects(), 0);
    }
}

/// Saves a file, and pumps as an editor would. Returns how many rebuilds that has started.
fn save(game: &mut Game, path: &str, json: serde_json::Value) -> usize {
    game.file(path, json);
    game.sim.assets().reload(path);
    let mut rebuilds = 0;
    for _ in 0..30 {
        let before = game.names().len();
        game.frames(1);
        assert!(game.names().len() >= before, "a frame showed neither the old nor the new");
        rebuilds += game.scenes.rebuild_edited(game.sim.streamer.events()).len();
    }
    rebuilds
}

#[test]
fn a_saved_zone_is_rebuilt_alone_in_its_place_and_still_goes_with_the_viewer() {
    let mut game = Game::new();
    game.level("sea", 0);
    game.level("lamp", 0);
    let adds_lamp = json!({"SceneLoader": {"scene": "lamp.scene.json", "additive": true}});
    let isle = |name| json!({"entities": [{"name": name, "components": adds_lamp}]});
    game.file("isle.scene.json", isle("palm"));
    let sea = game.enter("sea.scene.json").group();
    let place = hitchless_scene::Transform { position: [7.0, 0.0, 0.0], ..Default::default() };
    game.scenes.add_zone_at(StreamingZone::new("isle.scene.json", [[0.0; 3]; 2], 10.0), place);
    game.scenes.set_viewers(&[Viewer::new([0.0; 3])]);
    game.settle();
    assert_eq!(game.names(), ["sea", "palm", "lamp"]);

    game.file("isle.scene.json", isle("hut"));
    game.sim.assets().reload("isle.scene.json");
    for _ in 0..30 {
        game.frames(1);
        game.scenes.rebuild_edited(game.sim.streamer.events());
        assert_eq!(game.names().iter().filter(|it| ["palm", "hut"].contains(it)).count(), 1);
    }
    assert_eq!(game.names(), ["sea", "hut", "lamp"]);
    assert_eq!(game.host.shown().nth(1).unwrap().position, [7.0, 0.0, 0.0]);
    assert_eq!(game.scenes.current_scene().unwrap().0, sea);

    game.scenes.set_viewers(&[Viewer::new([500.0; 3])]);
    game.settle();
    assert!(!game.names().contains(&"hut"));
}

#[test]
fn a_saved_model_rebuilds_what_draws_it_once_and_a_picture_or_a_broken_save_nothing() {
    let mut game = Game::new();
    game.level("lamp", 0);
    game.enter("lamp.scene.json");
    game.scenes.load_additive_async(SceneRef::of_model("lamp.gltf", "0"));
    game.settle();
    assert_eq!(game.names(), ["lamp", "body", "arm"]);
    game.scenes.set_persistent(game.scenes.groups().last().unwrap(), true);

    game.sim.assets().reload("lamp.png");
    assert_eq!(save(&mut game, "lamp.scene.json", json!("broken")), 0);
    let nodes = json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]);
    assert_eq!(
        save(&mut game, "lamp.gltf", json!({"asset": {"version": "2.0"}, "nodes": nodes})),
        2
    );
    assert_eq!(game.names(), ["lamp", "a", "b", "c"]);
}

#[test]
fn a_rebuild_is_cancelled_if_its_group_goes_meanwhile() {
    let mut game = Game::new();
    game.level("lamp", 0);
    let group = game.scenes.load_additive_async("lamp.scene.json").group();
    game.settle();
    let load = game.scenes.rebuild(group).unwrap();
    game.scenes.unload(group);
    game.settle();
    assert_eq!((load.stage(), game.host.alive()), (Stage::Cancelled, 0));
}
