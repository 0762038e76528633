//! Additive loads, and the `SceneLoader` component.

use hitchless_scene::*;
use serde_json::json;

use crate::game::Game;

#[test]
fn one_file_can_be_added_many_times_and_each_taken_out() {
    let mut game = Game::new();
    game.level("hut", 0);
    let at = |x| Transform { position: [x, 0.0, 0.0], ..Transform::default() };
    let huts = [1.0, 2.0, 3.0].map(|x| game.scenes.spawn("hut.scene.json", at(x)));
    game.settle();
    assert!(game.scenes.unload(huts[1].group()));
    game.settle();
    assert_eq!(game.host.shown().map(|hut| hut.position[0]).collect::<Vec<_>>(), [1.0, 3.0]);
    assert!(
        matches!(game.events[..], [SceneEvent::Unloaded { group, .. }] if group == huts[1].group())
    );
    assert!(!game.scenes.unload(huts[1].group()) && game.sim.source.reads("hut.scene.json") == 1);
}

#[test]
fn an_added_scene_sets_the_environment_only_if_asked() {
    let mut game = Game::new();
    game.enter(SceneData::new().with_ambient([1.0; 3]));
    for (apply, ambient) in [(false, 1.0), (true, 0.5)] {
        let options = LoadOptions::default().with_apply_environment(apply);
        game.scenes.load_additive_async_with(SceneData::new().with_ambient([0.5; 3]), options);
        game.settle();
        assert_eq!(game.host.environment.ambient, Some([ambient; 3]));
    }
}

#[test]
fn a_scene_change_removes_every_group_but_the_persistent() {
    let mut game = Game::new();
    ["player", "music", "prop", "late", "next"].iter().for_each(|name| game.level(name, 0));
    game.scenes.load_additive_async_with(
        "player.scene.json",
        LoadOptions::default().with_persistent(true),
    );
    let music = game.scenes.load_additive_async("music.scene.json");
    game.scenes.load_additive_async("prop.scene.json");
    game.settle();
    game.scenes.set_persistent(music.group(), true);
    game.sim.source.hold("late.png");
    let late = game.scenes.load_additive_async("late.scene.json");
    game.enter("next.scene.json");
    assert_eq!((game.names(), late.stage()), (vec!["player", "music", "next"], Stage::Cancelled));
}

fn with_loader(fields: serde_json::Value) -> (Game, EntityId) {
    let mut game = Game::new();
    game.level("cellar", 0);
    game.file(
        "a.scene.json",
        json!({"entities": [{}, {"name": "door", "components": {"SceneLoader": fields}}]}),
    );
    let group = game.scenes.load_async("a.scene.json").group();
    game.frames(10);
    (game, EntityId { group, index: 1 })
}

#[test]
fn a_scene_loader_changes_the_scene_by_itself() {
    let (mut game, door) = with_loader(json!({"scene": "cellar.scene.json"}));
    assert_eq!(game.names(), ["cellar"]);
    assert!(game.scenes.scene_loader(door).is_none());
}

#[test]
fn a_scene_loader_can_wait_to_begin_and_to_activate() {
    let fields = json!({"scene": "./cellar.scene.json", "additive": true, "load_on_start": false, "activate_when_ready": false});
    let (mut game, door) = with_loader(fields);
    let read = |game: &mut Game| {
        game.frames(10);
        let loader = game.scenes.scene_loader(door).unwrap();
        (loader.progress(), loader.finished(), loader.group().is_some())
    };
    assert_eq!(read(&mut game), (0.0, false, false));
    game.scenes.scene_loader(door).unwrap().begin();
    assert_eq!(read(&mut game), (0.9, false, false));
    game.scenes.scene_loader(door).unwrap().activate();
    assert_eq!(read(&mut game), (1.0, true, true));
    game.scenes.scene_loader(door).unwrap().begin();
    game.settle();
    assert_eq!(game.names(), ["door", "cellar"]);
}

#[test]
fn a_held_load_goes_with_its_scene_loader() {
    for additive in [false, true] {
        let (mut game, door) = with_loader(
            json!({"scene": "cellar.scene.json", "additive": additive, "activate_when_ready": false}),
        );
        let load = game.scenes.scene_loader(door).unwrap().load().unwrap().clone();
        assert_eq!(load.stage(), Stage::Ready);
        game.scenes.unload(door.group);
        game.frames(10);
        assert_eq!((load.stage(), game.host.alive()), (Stage::Cancelled, 0));
        assert!(game.scenes.is_idle());
    }
}

#[test]
fn a_load_that_was_activated_outlives_its_scene_loader() {
    let (mut game, door) =
        with_loader(json!({"scene": "cellar.scene.json", "load_on_start": false}));
    game.scenes.scene_loader(door).unwrap().activate();
    game.scenes.unload(door.group);
    game.settle();
    assert_eq!(game.names(), ["cellar"]);
}

#[test]
fn a_dormant_scene_loader_starts_nothing() {
    let mut game = Game::new();
    let scene = SceneData::new()
        .with(Entity::new("").scene_loader(SceneLoaderSettings::new("b.scene.json")));
    game.scenes.load_async_with(scene, LoadOptions::default().with_allow_activation(false));
    game.frames(10);
    assert_eq!((game.host.alive(), game.sim.source.reads("b.scene.json")), (1, 0));
}

#[test]
fn a_scene_that_adds_itself_on_start_is_stopped() {
    let mut game = Game::new();
    for (name, next) in [("a", "b"), ("b", "a")] {
        let loader = json!({"components": {"SceneLoader": {"scene": format!("{next}.scene.json"), "additive": true}}});
        game.file(&format!("{name}.scene.json"), json!({"entities": [loader]}));
    }
    game.enter("a.scene.json");
    let Some(SceneEvent::Failed { error, .. }) = game.events.last() else {
        panic!("{:?}", game.events)
    };
    assert_eq!(
        error.to_string(),
        "a.scene.json: it adds itself without end: a.scene.json -> b.scene.json -> a.scene.json"
    );
    assert_eq!(game.host.alive(), 2);
}

#[test]
fn a_load_whose_priority_is_raised_overtakes_one_that_is_being_built() {
    let mut game = Game::new();
    game.level("far", 20_000);
    let [first, second] = [0; 2].map(|_| game.scenes.load_additive_async("far.scene.json"));
    game.until(|game| game.host.alive() > 0);
    game.scenes.raise_priority(second.group(), hitchless_core::Priority::HIGH);
    game.until(|_| second.is_done());
    assert!(!first.is_done());
}

#[test]
fn a_group_that_the_host_cannot_draw_yet_stays_dormant_and_holds_up_no_other() {
    let mut game = Game::new();
    game.level("slow", 0);
    game.level("quick", 0);
    let slow = game.scenes.load_additive_async("slow.scene.json");
    game.host.unprepared.push(slow.group());
    game.scenes.load_additive_async("quick.scene.json");
    game.frames(20);
    assert_eq!((game.names(), game.host.alive()), (vec!["quick"], 2));
    assert!(slow.progress() < 0.9);

    game.host.unprepared.clear();
    game.frames(1);
    assert_eq!((game.names(), slow.is_done()), (vec!["slow", "quick"], true));
}

#[test]
fn any_scene_of_a_model_is_loaded_by_its_name_or_index() {
    let mut game = Game::new();
    let scenes = json!([{"name": "day", "nodes": [0]}, {"name": "night", "nodes": [1]}]);
    let nodes = json!([{"name": "sun"}, {"name": "moon"}]);
    game.file("sky.gltf", json!({"asset": {"version": "2.0"}, "scenes": scenes, "nodes": nodes}));
    for (scene, shown) in [("night", "moon"), ("0", "sun"), ("1", "moon")] {
        game.enter(hitchless_scene::SceneRef::of_model("sky.gltf", scene));
        assert_eq!(game.names(), [shown]);
    }
    let error = game.enter(hitchless_scene::SceneRef::of_model("sky.gltf", "nihgt")).error();
    assert!(error.unwrap().to_string().contains("did you mean \"night\"?"));
}
