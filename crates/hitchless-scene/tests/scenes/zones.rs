//! World streaming.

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
