//! Hot reload of a scene that is running.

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
