//! One load, and changing from scene to scene.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hitchless_core::{BuildKind, ErrorKind, Priority, State};
use hitchless_formats::Model;
use hitchless_scene::*;
use serde_json::json;

use crate::game::Game;

fn in_old_level(more: usize) -> Game {
    let mut game = Game::new();
    game.level("old", more);
    game.level("new", more);
    game.enter("old.scene.json");
    game
}

fn held() -> LoadOptions {
    LoadOptions::default().with_allow_activation(false)
}

#[test]
fn a_load_goes_through_its_stages_and_waits_at_the_gate() {
    let mut game = in_old_level(0);
    game.sim.source.hold("new.scene.json");
    game.sim.source.hold("new.png");
    let load = game.scenes.load_async_with("new.scene.json", held());
    game.frames(3);
    assert!(load.stage() == Stage::Reading && load.progress() < 0.1);

    game.sim.source.release("new.scene.json");
    game.frames(3);
    assert!(load.stage() == Stage::Loading && (0.1..0.9).contains(&load.progress()));
    assert_eq!((load.assets_loaded(), load.asset_count()), (0, 1));

    game.sim.source.release("new.png");
    game.frames(20);
    assert_eq!((load.stage(), load.progress(), game.names()), (Stage::Ready, 0.9, vec!["old"]));

    load.activate();
    game.frames(1);
    assert_eq!((load.stage(), load.progress(), game.names()), (Stage::Done, 1.0, vec!["new"]));
    assert_eq!(game.scenes.current_scene(), Some((load.group(), "new.scene.json")));
    game.enter("old.scene.json");
    assert_eq!((load.assets_loaded(), pollster::block_on(load.clone())), (1, Ok(load.group())));
}

#[test]
fn a_large_swap_is_spread_over_frames_and_shows_one_whole_scene_in_each() {
    let mut game = in_old_level(30_000);
    let (load, mut progress) = (game.scenes.load_async("new.scene.json"), vec![]);
    while !game.scenes.is_idle() {
        game.frames(1);
        assert_eq!(game.host.shown().count(), 30_001);
        assert_eq!(game.names(), [if load.is_done() { "new" } else { "old" }]);
        assert_eq!(game.sim.assets().tracker().has_active_builds(), !load.is_done());
        progress.push(load.progress());
    }
    assert!(progress.is_sorted() && progress.len() > 15, "{progress:?}");
    assert_eq!((game.host.alive(), game.host.open_groups()), (30_001, 1));
}

#[test]
fn a_missing_or_malformed_file_fails_the_load_and_leaves_the_running_scene() {
    let mut game = in_old_level(0);
    game.sim.source.insert("bad.prefab.json", "[]");
    game.sim
        .source
        .insert("a.scene.json", "{\"entities\": [\n  {\"prefab\": \"gone.prefab.json\"}]}");
    game.file("b.scene.json", json!({"entities": [{"prefab": "bad.prefab.json"}]}));
    game.host.refuse = Some("new".into());
    for (scene, message) in [
        ("gone.scene.json".into(), "gone.scene.json: no such file"),
        ("a.scene.json".into(), "gone.prefab.json: no such file (asked for by a.scene.json:2:14)"),
        (
            "b.scene.json".into(),
            "bad.prefab.json:1:1: expected an object, found `[]` (asked for by b.scene.json:1:24)",
        ),
        ("new.scene.json".into(), "new.scene.json: the host refuses \"new\""),
        (SceneRef::from(7), "no scene is registered under the id 7"),
    ] {
        let load = game.enter(scene);
        let error = load.error().unwrap();
        assert_eq!((load.stage(), &*error.to_string()), (Stage::Failed, message));
        assert!(game.heard_of_failure(&load));
        assert_eq!((game.names(), game.host.open_groups()), (vec!["old"], 1));
    }
}

#[test]
fn a_missing_asset_is_a_problem_unless_the_load_is_strict() {
    let mut game = in_old_level(0);
    game.file("a.scene.json", json!({"entities": [{"name": "a", "model": "gone.gltf"}]}));
    let strict =
        game.scenes.load_async_with("a.scene.json", LoadOptions::default().with_strict(true));
    game.settle();
    assert_eq!((strict.stage(), game.names()), (Stage::Failed, vec!["old"]));

    let lenient = game.enter("a.scene.json");
    assert_eq!((lenient.problems(), game.names()), (vec![strict.error().unwrap()], vec!["a"]));
    assert_eq!(
        lenient.problems()[0].to_string(),
        "gone.gltf: no such file (asked for by a.scene.json:1:23)"
    );
    let stand_in = game.scenes.placeholder_mesh().unwrap();
    game.settle();
    assert!(stand_in.is_uploaded());
}

#[test]
fn of_two_changes_the_later_wins_at_whatever_stage() {
    for frames in 0..8 {
        let mut game = in_old_level(9000);
        game.level("last", 0);
        let earlier = game.scenes.load_async_with("new.scene.json", held());
        game.frames(frames);
        let later = game.enter("last.scene.json");
        assert_eq!((earlier.stage(), later.stage()), (Stage::Cancelled, Stage::Done));
        assert_eq!(pollster::block_on(earlier).unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(
            (game.host.alive(), game.sim.assets().tracker().overall().failed_builds),
            (1, 0)
        );
    }
}

#[test]
fn a_held_load_delays_no_other() {
    let mut game = in_old_level(0);
    let waiting =
        game.scenes.load_async_with("new.scene.json", held().with_priority(Priority::URGENT));
    game.until(|_| waiting.stage() == Stage::Ready);
    let added = game.scenes.load_additive_async("new.scene.json");
    game.frames(2);
    assert_eq!((added.stage(), waiting.stage()), (Stage::Done, Stage::Ready));
    waiting.cancel();
    game.settle();
    assert_eq!((waiting.stage(), game.host.alive()), (Stage::Cancelled, 2));
}

#[test]
fn taking_the_old_scene_down_first_keeps_what_both_use() {
    let mut game = in_old_level(0);
    game.model("both");
    for name in ["old", "new"] {
        let entities =
            json!([{"name": name, "model": format!("{name}.gltf")}, {"model": "both.gltf"}]);
        game.file(&format!("{name}2.scene.json"), json!({"entities": entities}));
    }
    game.enter("old2.scene.json");
    let first = LoadOptions::default().with_unload_first(true);
    game.scenes.load_async_with("gone.scene.json", first.clone());
    game.settle();
    assert_eq!(game.names(), ["old"]);

    game.sim.source.hold("new.png");
    let load = game.scenes.load_async_with("new2.scene.json", first);
    game.frames(20);
    assert_eq!((game.host.alive(), game.sim.uploader.live_objects()), (0, 1));
    game.sim.source.release("new.png");
    game.settle();
    assert_eq!(
        (load.stage(), game.names(), game.sim.source.reads("both.png")),
        (Stage::Done, vec!["new"], 1)
    );
}

#[test]
fn entities_can_be_shown_before_their_assets() {
    let mut game = in_old_level(0);
    game.sim.source.hold("new.gltf");
    let load = game
        .scenes
        .load_async_with("new.scene.json", LoadOptions::default().with_show_at_once(true));
    game.frames(3);
    assert_eq!((load.stage(), game.names()), (Stage::Loading, vec!["new"]));
    game.sim.source.release("new.gltf");
    game.settle();
    assert_eq!((load.stage(), game.host.loaded.len()), (Stage::Done, 2));
}

#[test]
fn a_blocking_load_returns_with_the_scene_revealed() {
    let mut game = in_old_level(5000);
    let load = game.scenes.load(&mut game.host, "new.scene.json");
    assert_eq!((load.stage(), game.names(), game.host.loaded.len()), (Stage::Done, vec!["new"], 2));
    game.sim.assets().set_async_loading(false);
    assert_eq!(game.scenes.load_scene(&mut game.host, "old.scene.json").stage(), Stage::Done);
    for allowed in [true, false] {
        let options = LoadOptions::default().with_allow_activation(allowed);
        let load = game.scenes.load_scene_with(&mut game.host, "old.scene.json", options);
        assert_eq!(load.is_done(), allowed);
    }
    assert_eq!(game.scenes.load(&mut game.host, "gone.scene.json").stage(), Stage::Failed);
}

#[test]
fn a_scene_is_found_by_its_name_or_id_and_a_function_runs_for_each_load() {
    let (mut game, calls) = (in_old_level(0), Arc::new(AtomicUsize::new(0)));
    game.scenes.register(1, "docks", "new.scene.json");
    let maze =
        move || SceneData::new().with(Entity::new(&format!("maze {}", calls.fetch_add(1, SeqCst))));
    game.scenes.register(2, "maze", SceneRef::function(maze));
    for (scene, name, shown) in [
        (1.into(), "docks", "new"),
        ("maze".into(), "maze", "maze 0"),
        (SceneRef::from(2), "maze", "maze 1"),
    ] {
        assert_eq!(game.enter(scene).scene(), name);
        assert_eq!(game.names(), [shown]);
    }
}

#[test]
fn a_preloaded_scene_is_pinned_and_loads_within_three_frames() {
    let mut game = Game::new();
    game.level("new", 999);
    game.sim.assets().set_cache_limit(0);
    assert_eq!(game.scenes.preload_progress("new.scene.json"), 0.0);
    game.scenes.preload_scene("new.scene.json").unwrap();
    game.settle();
    assert_eq!((game.scenes.preload_progress("./new.scene.json"), game.host.alive()), (1.0, 0));

    let load = game.scenes.load_async("new.scene.json");
    assert_eq!((load.assets_loaded(), load.asset_count()), (1, 1));
    assert!(game.until(|_| load.is_done()) <= 3);
    assert_eq!(
        (game.sim.source.reads("new.png"), game.scenes.preload_progress("new.scene.json")),
        (1, 0.0)
    );

    game.scenes.preload_scene("new.scene.json").unwrap();
    game.enter(SceneData::new());
    assert_eq!(game.sim.uploader.live_objects(), 1);
    game.scenes.cancel_preload("new.scene.json");
    game.settle();
    assert_eq!(game.sim.uploader.live_objects(), 0);
}

#[test]
fn a_preload_yields_to_other_loads_until_its_scene_is_loaded() {
    for enters in [false, true] {
        let mut game = Game::with(1, 1);
        game.level("next", 0);
        game.model("other");
        game.sim.source.hold("next.gltf");
        game.scenes.preload_scene("next.scene.json").unwrap();
        game.frames(3);
        if enters {
            game.scenes.load_async("next.scene.json");
            game.frames(1);
        }
        let other = game.sim.assets().request::<Model>("other.gltf").priority(Priority(-1)).load();
        game.sim.source.release("next.gltf");
        game.sim.work(1);
        assert_eq!(other.state() == State::Queued, enters);
    }
}

#[test]
fn the_tracker_shows_a_scene_as_a_build() {
    let mut game = in_old_level(20_000);
    game.scenes.load_async("new.scene.json");
    game.frames(4);
    let [build] = &game.sim.assets().tracker().active_builds()[..] else { panic!() };
    assert_eq!((build.kind, &*build.name), (BuildKind::Scene, "new.scene.json"));
    assert!(build.progress > 0.1 && build.progress < 1.0);
}

#[test]
fn a_load_ends_when_its_scenes_are_dropped() {
    let load = in_old_level(0).scenes.load_async("new.scene.json");
    assert_eq!(pollster::block_on(load).unwrap_err().kind(), ErrorKind::ShutDown);
}

#[test]
fn assets_are_counted_once_each_as_they_arrive() {
    let mut game = Game::new();
    game.model("twice");
    game.model("once");
    game.picture("rust.png");
    game.file("rust.material.json", json!({"base_color_texture": "rust.png"}));
    game.file("lamp.prefab.json", json!({"entities": [{"model": "twice.gltf"}]}));
    let entities = json!([
        {"model": "twice.gltf", "material": "rust.material.json", "prefab": "lamp.prefab.json"},
        {"model": "once.gltf"},
    ]);
    game.file("a.scene.json", json!({"entities": entities}));
    let steps = [("once.png", 1), ("rust.png", 2), ("twice.png", 4)];
    steps.iter().for_each(|(path, _)| game.sim.source.hold(path));
    let load = game.scenes.load_async("a.scene.json");
    for (path, loaded) in steps {
        game.frames(5);
        assert_eq!((load.assets_loaded(), load.asset_count()), (loaded, 5), "before {path}");
        game.sim.source.release(path);
    }
    game.settle();
    assert_eq!(load.assets_loaded(), 5);
}

#[test]
fn every_thread_that_awaits_a_load_is_woken_whenever_it_began_to() {
    let mut game = in_old_level(0);
    for _ in 0..200 {
        let load = game.scenes.load_additive_async("old.scene.json");
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_eq!(pollster::block_on(load.clone()), Ok(load.group())));
            }
            game.until(|_| load.is_done());
        });
    }
}

#[test]
fn a_preload_that_has_failed_is_not_complete_and_says_why() {
    let mut game = Game::new();
    game.scenes.register(0, "harbour", "harbour.scene.json");
    game.scenes.preload_scene("harbor").unwrap();
    assert_eq!(game.scenes.preload_error("harbor"), None);
    game.frames(10);
    assert_eq!(game.scenes.preload_progress("harbor"), 0.0);
    let error = game.scenes.preload_error("harbor").unwrap().to_string();
    assert!(error.ends_with("did you mean \"harbour\"?"), "{error}");
}
