//! Priorities that rise and fall.

use hitchless_core::{Priority, State};
use hitchless_formats::Model;
use hitchless_scene::*;

use crate::game::Game;

/// With one worker, and the levels `a` and `b`, whose models' files are held back.
fn waiting_for_models() -> Game {
    let game = Game::with(1, 1);
    for name in ["a", "b"] {
        game.level(name, 0);
        game.sim.source.hold(&format!("{name}.gltf"));
    }
    game
}

/// Lets both models' files through, and tells which the worker decodes first.
fn first_decoded(game: &mut Game) -> &'static str {
    let watch = |path| game.sim.assets().request::<Model>(path).priority(Priority(i16::MIN)).load();
    let models = [("a", watch("a.gltf")), ("b", watch("b.gltf"))];
    game.frames(3);
    game.sim.source.release("a.gltf");
    game.sim.source.release("b.gltf");
    while game.sim.work(1) == 1 {
        let is_decoded = |state| !matches!(state, State::Queued | State::Reading | State::Decoding);
        let found = models.iter().find(|(_, it)| it.partial().is_some() || is_decoded(it.state()));
        if let Some((name, _)) = found {
            return name;
        }
    }
    panic!("neither model was decoded");
}

#[test]
fn the_assets_of_a_load_whose_priority_is_lowered_come_later() {
    for (priority, first) in [(Priority::URGENT, "a"), (Priority::LOW, "b")] {
        let mut game = waiting_for_models();
        let high = LoadOptions::default().with_priority(Priority::HIGH);
        let load = game.scenes.load_additive_async_with("a.scene.json", high);
        game.scenes.load_additive_async("b.scene.json");
        game.frames(3);
        game.scenes.set_priority(load.group(), priority);
        game.scenes.raise_priority(load.group(), Priority::LOW);
        assert_eq!(first_decoded(&mut game), first);
    }
}

#[test]
fn a_load_whose_priority_is_lowered_is_built_later() {
    let mut game = Game::new();
    game.level("far", 20_000);
    let [first, second] = [0; 2].map(|_| game.scenes.load_additive_async("far.scene.json"));
    game.until(|game| game.host.alive() > 0);
    game.scenes.set_priority(first.group(), Priority::LOW);
    game.until(|_| second.is_done());
    assert!(!first.is_done());
}

#[test]
fn a_preload_falls_back_when_the_load_that_raised_it_is_cancelled() {
    for (cancels, first) in [(false, "a"), (true, "b")] {
        for show_at_once in [false, true] {
            let mut game = waiting_for_models();
            game.scenes.preload_scene("a.scene.json").unwrap();
            let options =
                LoadOptions::default().with_allow_activation(false).with_show_at_once(show_at_once);
            let load = game.scenes.load_async_with("a.scene.json", options);
            let modest = LoadOptions::default().with_priority(Priority(-1));
            game.scenes.load_additive_async_with("b.scene.json", modest);
            game.frames(3);
            if cancels {
                load.cancel();
            }
            assert_eq!(first_decoded(&mut game), first);
        }
    }
}

#[test]
fn the_priority_of_a_zone_follows_its_distance_up_and_down() {
    // A load at -300 lies between a zone at 10 m and one at 90 m.
    for (way, first) in [([10.0, 90.0], "b"), ([90.0, 10.0], "a")] {
        let mut game = waiting_for_models();
        game.scenes.add_zone(StreamingZone::new("a.scene.json", [[0.0; 3]; 2], 100.0));
        let between = LoadOptions::default().with_priority(Priority(-300));
        game.scenes.load_additive_async_with("b.scene.json", between);
        for x in way {
            game.scenes.set_viewers(&[Viewer::new([x, 0.0, 0.0])]);
            game.frames(5);
        }
        assert_eq!(first_decoded(&mut game), first);
    }
}

#[test]
fn a_zone_keeps_a_priority_that_the_game_has_given_it() {
    let mut game = waiting_for_models();
    let zone = game.scenes.add_zone(StreamingZone::new("a.scene.json", [[0.0; 3]; 2], 100.0));
    game.scenes.load_additive_async("b.scene.json");
    game.scenes.set_viewers(&[Viewer::new([10.0, 0.0, 0.0])]);
    game.frames(5);
    let group = game.scenes.zone_load(zone).unwrap().group();
    game.scenes.raise_priority(group, Priority::URGENT);
    game.scenes.set_viewers(&[Viewer::new([90.0, 0.0, 0.0])]);
    game.frames(5);
    assert_eq!(first_decoded(&mut game), "a");
}
