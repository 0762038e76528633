//! World streaming.

use std::time::Duration;

use hitchless_core::{Error, ErrorKind};
use hitchless_scene::*;
use serde_json::json;

use crate::game::Game;

/// Zones named by number, every 100 m along x, that load within 30 m and unload beyond 60.
fn world(zones: usize) -> Game {
    let mut game = Game::with(1, 1);
    let zone = |n: usize| {
        game.file(&format!("{n}.scene.json"), json!({"entities": [{"name": n.to_string()}]}));
        let zone = json!({"scene": format!("{n}.scene.json"), "bounds": {"max": [10, 10, 10]}, "load_distance": 30, "unload_distance": 60});
        json!({"position": [100 * n, 0, 0], "components": {"StreamingZone": zone}})
    };
    game.file("world.scene.json", json!({"entities": (0..zones).map(zone).collect::<Vec<_>>()}));
    game.enter("world.scene.json");
    game
}

fn at(x: f32) -> Viewer {
    Viewer::new([x, 0.0, 0.0])
}

fn seen_by(game: &mut Game, viewers: &[Viewer]) -> String {
    game.scenes.set_viewers(viewers);
    game.frames(10);
    game.names().join(" ")
}

#[test]
fn a_zone_loads_when_near_and_stays_until_the_viewer_is_far() {
    let mut game = world(3000);
    for (x, shown) in [
        (169.0, ""),
        (170.0, "2"),
        (270.0, "2 3"),
        (271.0, "3"),
        (f32::NAN, ""),
        (299_900.0, "2999"),
    ] {
        assert_eq!(seen_by(&mut game, &[at(x)]), shown, "{x}");
    }
    assert_eq!(game.host.shown().last().unwrap().position, [299_900.0, 0.0, 0.0]);
    assert_eq!(seen_by(&mut game, &[at(0.0), at(500.0)]), "0 5");
    game.enter(SceneData::new());
    assert_eq!(game.host.alive(), 0);
}

#[test]
fn zones_load_ahead_of_a_moving_viewer_nearest_first() {
    let mut game = world(9);
    assert_eq!(seen_by(&mut game, &[at(500.0).with_velocity([-300.0, 0.0, 0.0])]), "5 4 3 2");
}

#[test]
fn a_fast_viewer_skips_no_zone_on_its_way() {
    let mut game = world(21);
    let shown = seen_by(&mut game, &[at(0.0).with_velocity([2000.0, 0.0, 0.0])]);
    assert_eq!(shown.split(' ').count(), 21, "{shown}");
}

#[test]
fn a_zone_that_is_left_while_loading_is_cancelled() {
    let mut game = world(1);
    game.sim.source.hold("0.scene.json");
    seen_by(&mut game, &[at(0.0)]);
    let group = game.scenes.current_scene().unwrap().0;
    let load = game
        .scenes
        .zone_load(game.scenes.zone_of(EntityId { group, index: 0 }).unwrap())
        .cloned()
        .unwrap();
    seen_by(&mut game, &[at(1000.0)]);
    assert_eq!((load.stage(), game.sim.assets().pending()), (Stage::Cancelled, 0));
}

#[test]
fn a_zone_from_code_outlives_scene_changes_and_a_failed_one_is_tried_once_a_visit() {
    let mut game = world(1);
    let zone = |scene| StreamingZone::new(scene, [[900.0, 0.0, 0.0], [901.0; 3]], 5.0);
    let good = game.scenes.add_zone(zone("0.scene.json"));
    game.scenes.add_zone(zone("gone.scene.json"));
    assert_eq!(seen_by(&mut game, &[at(900.0)]), "0");
    game.enter(SceneData::new());
    assert_eq!((game.names(), game.sim.source.reads("gone.scene.json")), (vec!["0"], 1));
    game.scenes.remove_zone(good);
    assert_eq!(seen_by(&mut game, &[at(900.0)]), "");
}

#[test]
fn a_zone_that_names_its_own_scene_is_stopped() {
    let mut game = Game::new();
    game.file(
        "a.scene.json",
        json!({"entities": [{"components": {"StreamingZone": {"scene": "a.scene.json"}}}]}),
    );
    game.scenes.set_viewers(&[at(0.0)]);
    game.enter("a.scene.json");
    game.frames(20);
    assert!(
        matches!(&game.events[..], [SceneEvent::Changed { .. }, SceneEvent::Failed { .. }]),
        "{:?}",
        game.events
    );
    assert_eq!(game.host.alive(), 1);
}

/// A game in an empty scene that changes to [`world`] behind a loading screen.
fn arriving(zones: usize, viewers: &[Viewer]) -> (Game, SceneLoad) {
    let mut game = world(zones);
    game.level("screen", 0);
    game.scenes.set_loading_scene("screen.scene.json");
    game.enter(SceneData::new());
    game.scenes.set_viewers(viewers);
    let load = game.scenes.load_scene(&mut game.host, "world.scene.json");
    (game, load)
}

#[test]
fn the_loading_screen_waits_for_the_zones_where_the_viewers_begin_and_counts_them() {
    let (mut game, load) = arriving(30, &[at(2900.0)]);
    ["11.scene.json", "20.scene.json"].into_iter().for_each(|path| game.sim.source.hold(path));
    game.sim.source.insert("3.scene.json", "broken");
    game.until(|_| load.is_done());
    // More than load at once, and two at one place.
    let places: Vec<Viewer> = (0..13).map(|n| at(100.0 * n.min(11) as f32)).collect();
    game.scenes.set_viewers(&places);
    let mut shown = vec![game.scenes.loading_progress()];
    for _ in 0..30 {
        game.frames(1);
        shown.push(game.scenes.loading_progress());
        game.scenes.set_viewers(&[at(2000.0)]);
    }
    assert!(game.names().contains(&"screen") && game.scenes.is_loading());
    assert!(shown.is_sorted() && shown[0] == 0.9, "{shown:?}");
    assert!((shown[30] - (0.9 + 0.1 * 11.0 / 12.0)).abs() < 0.001, "{shown:?}");

    game.sim.source.release("11.scene.json");
    game.until(|game| game.scenes.loading_progress() == 1.0);
    assert!(game.names().contains(&"screen") && game.names().contains(&"11"));
    game.frames(2);
    assert!(!game.names().contains(&"screen") && !game.scenes.is_loading());
}

#[test]
fn the_loading_screen_waits_for_no_zone_without_viewers_or_if_told_not_to() {
    for (viewers, wait) in [(&[][..], true), (&[at(0.0)], false), (&[at(f32::NAN)], true)] {
        let (mut game, load) = arriving(1, viewers);
        game.sim.source.hold("0.scene.json");
        game.scenes.set_wait_for_zones(wait);
        game.until(|_| load.is_done());
        game.frames(1);
        assert!(game.names().is_empty() && game.scenes.loading_progress() == 1.0, "{viewers:?}");
    }
}

#[test]
fn after_a_teleport_a_game_can_tell_when_the_zones_there_are_in() {
    let mut game = world(9);
    game.scenes.add_zone(StreamingZone::new("gone.scene.json", [[500.0, 0.0, 0.0]; 2], 5.0));
    let state = |game: &Game, x: f32| {
        let it = game.scenes.zone_progress([x, 0.0, 0.0]);
        (it.zones, it.loaded, it.failed, it.is_done(), it.progress())
    };
    seen_by(&mut game, &[at(0.0)]);
    assert_eq!(
        [state(&game, 0.0), state(&game, 60.0)],
        [(1, 1, 0, true, 1.0), (0, 0, 0, true, 1.0)]
    );
    assert_eq!(state(&game, 500.0), (2, 0, 0, false, 0.0));
    game.sim.source.hold("5.scene.json");
    seen_by(&mut game, &[at(500.0)]);
    assert_eq!(state(&game, 500.0), (2, 0, 1, false, 0.5));
    game.sim.source.release("5.scene.json");
    game.settle();
    assert_eq!(state(&game, 500.0), (2, 1, 1, true, 1.0));
}

#[test]
fn a_zone_that_cannot_be_read_is_tried_again_after_ever_longer_pauses() {
    let mut game = world(1);
    game.sim.source.fail("0.scene.json", Error::new(ErrorKind::Io, "the disc is dirty"));
    seen_by(&mut game, &[at(0.0)]);
    let mut seconds_of_tries = Vec::new();
    for second in 1..=100 {
        let before = game.sim.source.reads("0.scene.json");
        game.sim.clock.advance(Duration::from_secs(1));
        game.frames(3);
        seconds_of_tries.extend((game.sim.source.reads("0.scene.json") > before).then_some(second));
    }
    assert_eq!(seconds_of_tries[..3], [1, 3, 7]);
    assert_eq!(seconds_of_tries.len(), 7, "{seconds_of_tries:?}");
    game.file("0.scene.json", json!({"entities": [{"name": "back"}]}));
    game.sim.clock.advance(Duration::from_secs(30));
    assert_eq!(seen_by(&mut game, &[at(0.0)]), "back");
}

#[test]
fn a_zone_that_a_viewer_walks_into_overtakes_one_that_was_nearer() {
    let mut game = Game::with(1, 1);
    for (name, x) in [("left", -10.0), ("right", 90.0)] {
        game.level(name, 0);
        game.sim.source.hold(&format!("{name}.png"));
        game.scenes.add_zone(StreamingZone::new(
            &format!("{name}.scene.json"),
            [[x, 0.0, 0.0]; 2],
            200.0,
        ));
    }
    seen_by(&mut game, &[at(0.0)]);
    seen_by(&mut game, &[at(90.0)]);
    ["left.png", "right.png"].into_iter().for_each(|path| game.sim.source.release(path));
    game.settle();
    let first = game.sim.uploader.calls().into_iter().find(|call| call.label.ends_with(".png"));
    assert_eq!(first.unwrap().label, "right.png");
}

#[test]
fn eight_viewers_who_walk_over_ten_thousand_zones_keep_to_the_budget() {
    let mut game = world(10_000);
    for step in 0..100 {
        let walker =
            |n: u16| at(f32::from(n) * 1e5 + 3.0 * step as f32).with_velocity([5.0, 0.0, 0.0]);
        game.scenes.set_viewers(&(0..8).map(walker).collect::<Vec<_>>());
        game.frames(1);
    }
    assert_eq!(game.names(), ["3", "1003", "2003", "3003", "4003", "5003", "6003", "7003"]);
}

fn placed_at(x: f32) -> Transform {
    Transform { position: [x, 0.0, 0.0], ..Transform::default() }
}

fn last_x(game: &Game) -> f32 {
    game.host.shown().last().unwrap().position[0]
}

#[test]
fn a_zone_follows_its_entity_with_what_it_has_loaded() {
    let mut game = world(1);
    let ship = EntityId { group: game.scenes.current_scene().unwrap().0, index: 0 };
    assert_eq!(seen_by(&mut game, &[at(500.0)]), "");
    game.scenes.move_entity(&mut game.host, ship, placed_at(490.0).matrix());
    assert_eq!((seen_by(&mut game, &[at(500.0)]), last_x(&game)), ("0".into(), 490.0));
    game.scenes.move_entity(&mut game.host, ship, placed_at(495.0).matrix());
    assert_eq!((last_x(&game), game.sim.source.reads("0.scene.json")), (495.0, 1));
    game.scenes.move_entity(&mut game.host, ship, placed_at(0.0).matrix());
    assert_eq!(seen_by(&mut game, &[at(500.0)]), "");
}

#[test]
fn a_cell_40_km_out_is_exact_once_the_origin_is_moved_there() {
    let mut game = Game::new();
    game.file(
        "cell.scene.json",
        json!({"entities": [{"name": "pin", "position": [0.0001, 0, 0]}]}),
    );
    let cell = StreamingZone::new("cell.scene.json", [[0.0; 3], [10.0; 3]], 30.0);
    let zone = game.scenes.add_zone_at(cell, placed_at(40_000.0));
    game.scenes.move_origin(&mut game.host, [40_000.0, 0.0, 0.0]);
    assert_eq!((seen_by(&mut game, &[at(0.0)]), last_x(&game)), ("pin".into(), 0.0001));
    game.scenes.move_origin(&mut game.host, [-8.0, 0.0, 0.0]);
    assert_eq!((last_x(&game), game.scenes.origin()), (8.0001, [39_992.0, 0.0, 0.0]));
    game.scenes.move_zone(&mut game.host, zone, placed_at(500.0));
    assert_eq!(seen_by(&mut game, &[at(8.0)]), "");
}

#[test]
fn a_stand_in_shows_from_afar_and_each_gives_way_to_the_other_with_no_gap() {
    let mut game = Game::new();
    game.level("town", 3000);
    game.level("outline", 0);
    let zone =
        json!({"scene": "town.scene.json", "load_distance": 30, "stand_in": "outline.scene.json"});
    game.file("world.scene.json", json!({"entities": [{"components": {"StreamingZone": zone}}]}));
    game.enter("world.scene.json");
    assert_eq!([500.0, 100.0].map(|x| seen_by(&mut game, &[at(x)])), ["", "outline"]);
    for (x, from, to) in [(0.0, "outline", "town"), (100.0, "town", "outline")] {
        game.scenes.set_viewers(&[at(x)]);
        let mut shown: Vec<String> = Vec::new();
        for _ in 0..30 {
            game.frames(1);
            shown.push(game.names().join(" "));
        }
        shown.dedup();
        assert_eq!(shown, [from, to]);
    }
    assert_eq!(seen_by(&mut game, &[at(500.0)]), "");
}

#[test]
fn the_loading_screen_waits_for_a_first_zone_that_is_added_after_the_pump_that_has_revealed_the_scene()
 {
    let (mut game, load) = arriving(0, &[at(0.0)]);
    game.level("town", 0);
    game.until(|_| load.is_done());
    game.scenes.add_zone(StreamingZone::new("town.scene.json", [[0.0; 3]; 2], 5.0));
    game.until(|game| !game.scenes.is_loading());
    assert!(game.names().contains(&"town"));
}

#[test]
fn an_asset_of_a_shown_zone_that_could_not_be_read_is_tried_again() {
    let mut game = Game::new();
    game.level("town", 0);
    game.sim.source.fail("town.gltf", Error::new(ErrorKind::Io, "the server is away"));
    let zone = game.scenes.add_zone(StreamingZone::new("town.scene.json", [[0.0; 3]; 2], 5.0));
    assert_eq!(seen_by(&mut game, &[at(0.0)]), "town");
    let group = game.scenes.zone_load(zone).unwrap().group();
    game.frames(100);
    assert_eq!(game.scenes.scene_of(group).unwrap().problems().len(), 1);
    game.model("town");
    game.frames(1000);
    assert_eq!(game.scenes.scene_of(group).unwrap().problems(), []);
    assert_eq!(game.sim.source.reads("town.gltf"), 3);
}

#[test]
fn a_move_of_the_origin_leaves_the_loading_screen_and_keeps_what_a_loader_adds_in_line() {
    let mut game = Game::new();
    game.level("screen", 0);
    game.level("annex", 0);
    let loader = json!({"scene": "annex.scene.json", "additive": true, "load_on_start": false});
    game.file(
        "hall.scene.json",
        json!({"entities": [{"name": "hall", "components": {"SceneLoader": loader}}]}),
    );
    game.scenes.set_loading_scene("screen.scene.json");
    game.scenes.move_origin(&mut game.host, [7.0, 0.0, 0.0]);
    let load = game.scenes.load_scene(&mut game.host, "hall.scene.json");
    game.scenes.hold_loading();
    game.until(|_| load.is_done());
    game.scenes.move_origin(&mut game.host, [1000.0, 0.0, 0.0]);
    game.scenes.scene_loader(EntityId { group: load.group(), index: 0 }).unwrap().begin();
    game.frames(10);
    let places: Vec<_> = game.host.shown().map(|it| (&*it.name, it.position[0])).collect();
    assert_eq!(places, [("screen", 0.0), ("hall", -1000.0), ("annex", -1000.0)]);
}
