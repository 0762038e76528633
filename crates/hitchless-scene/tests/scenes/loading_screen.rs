//! The loading screen.

use hitchless_core::Budget;
use hitchless_scene::*;

use crate::game::{FRAME, Game};

fn with_screen(more: usize) -> (Game, Group) {
    let mut game = Game::new();
    game.level("old", 0);
    game.level("screen", 0);
    game.level("new", more);
    game.scenes.set_loading_scene("screen.scene.json");
    let old = game.enter("old.scene.json").group();
    game.host.loaded.clear();
    (game, old)
}

fn change(game: &mut Game, scene: &str) -> SceneLoad {
    game.scenes.load_scene(&mut game.host, scene)
}

#[test]
fn the_swap_happens_under_the_loading_screen_once_the_delay_is_over() {
    let (mut game, old) = with_screen(0);
    game.scenes.set_loading_delay(10 * FRAME);
    let load = change(&mut game, "new.scene.json");
    game.frames(1);
    assert!(game.scenes.is_loading() && game.scenes.is_covered(old));
    assert_eq!([false, true].map(|release| game.scenes.gets_input(old, release)), [false, true]);
    game.frames(8);
    assert_eq!((game.names(), game.scenes.loading_progress()), (vec!["old", "screen"], 0.9));

    assert_eq!(game.until(|_| load.is_done()), 2);
    assert_eq!(
        (game.names(), &game.host.loaded[..]),
        (vec!["screen", "new"], &[(load.group(), true)][..])
    );
    game.settle();
    assert_eq!((game.names(), game.host.loaded.len()), (vec!["new"], 1));
    assert!(!game.scenes.is_loading() && game.scenes.gets_input(load.group(), false));
}

#[test]
fn a_held_loading_screen_stays_until_it_is_released() {
    let (mut game, _) = with_screen(0);
    change(&mut game, "new.scene.json");
    game.scenes.hold_loading();
    game.frames(30);
    assert_eq!((game.names(), game.scenes.is_loading()), (vec!["screen", "new"], true));
    game.scenes.release_loading();
    game.frames(2);
    assert_eq!((game.names(), game.scenes.is_loading()), (vec!["new"], false));
}

#[test]
fn after_a_failure_the_loading_screen_goes_and_the_old_scene_runs_on() {
    let (mut game, _) = with_screen(0);
    let load = change(&mut game, "gone.scene.json");
    game.settle();
    assert_eq!((game.names(), game.host.loaded.len()), (vec!["old"], 0));
    assert!(game.heard_of_failure(&load));
}

#[test]
fn a_broken_or_absent_loading_scene_holds_nothing_up() {
    let (mut game, _) = with_screen(0);
    game.scenes.set_loading_delay(100 * FRAME);
    game.scenes.set_loading_scene("gone.scene.json");
    let load = change(&mut game, "new.scene.json");
    assert!(game.until(|_| load.stage() == Stage::Done) < 5);
    game.scenes.clear_loading_scene();
    let load = change(&mut game, "old.scene.json");
    assert!(game.until(|_| load.stage() == Stage::Done) < 5);
}

#[test]
fn a_second_change_goes_on_under_the_same_loading_screen() {
    let (mut game, _) = with_screen(9000);
    let first = change(&mut game, "new.scene.json");
    game.frames(2);
    let second = change(&mut game, "old.scene.json");
    while !second.is_done() {
        game.frames(1);
        assert_eq!(game.names().iter().filter(|name| **name == "screen").count(), 1);
    }
    assert_eq!(
        (first.stage(), &game.host.loaded[..]),
        (Stage::Cancelled, &[(second.group(), true)][..])
    );
}

#[test]
fn the_budget_can_be_higher_while_the_loading_screen_is_up() {
    let (mut game, _) = with_screen(50_000);
    game.scenes.set_covered_budget(Some(Budget::from_millis(14.0)));
    let load = change(&mut game, "new.scene.json");
    assert!(game.until(|_| load.is_done()) <= 7);
    game.settle();
    game.scenes.load_async("old.scene.json");
    game.frames(3);
    assert!(game.host.alive() > 30_000 && game.last_pump_fits(Budget::default()));
}

#[test]
fn a_stalled_load_names_what_it_waits_for_and_goes_on_waiting() {
    let (mut game, _) = with_screen(0);
    game.events.clear();
    game.sim.source.hold("new.png");
    let load = change(&mut game, "new.scene.json");
    game.frames(300);
    assert_eq!(game.events, []);
    game.frames(1000);
    assert!(matches!(&game.events[..], [SceneEvent::Stalled { group, waiting_for, .. }]
        if *group == load.group() && waiting_for == &["new.png"]));
    assert_eq!((load.stage(), game.scenes.is_loading()), (Stage::Loading, true));
    game.sim.source.release("new.png");
    game.settle();
    assert_eq!(game.names(), ["new"]);
}

#[test]
fn a_change_that_the_new_scene_holds_at_its_gate_does_not_keep_the_loading_screen_up() {
    let (mut game, _) = with_screen(0);
    let first = change(&mut game, "new.scene.json");
    game.until(|_| first.is_done());
    let door = game
        .scenes
        .load_async_with("old.scene.json", LoadOptions::default().with_allow_activation(false));
    game.frames(10);
    assert_eq!(
        (game.names(), door.stage(), game.scenes.is_loading()),
        (vec!["new"], Stage::Ready, false)
    );
}

#[test]
fn the_bar_stays_full_until_the_loading_screen_is_hidden_though_another_change_has_begun() {
    let (mut game, _) = with_screen(0);
    change(&mut game, "new.scene.json");
    game.scenes.hold_loading();
    game.frames(30);
    let held = LoadOptions::default().with_allow_activation(false);
    game.scenes.load_async_with("old.scene.json", held);
    game.frames(5);
    game.scenes.release_loading();
    // One step a pump.
    game.sim.assets().set_budget(Budget::from_millis(0.0));
    for _ in 0..100 {
        game.scenes.pump(&mut game.sim.streamer, &mut game.host);
        let is_up = game.names().contains(&"screen");
        assert_eq!(game.scenes.loading_progress(), if is_up { 1.0 } else { 0.9 });
    }
    assert_eq!(game.names(), ["new"]);
}

#[test]
fn a_host_that_reveals_in_slices_does_so_under_the_loading_screen_and_within_the_budget() {
    let (mut game, _) = with_screen(0);
    game.host.put_off = 20_000;
    let load = change(&mut game, "new.scene.json");
    game.until(|game| game.names().contains(&"new"));
    load.cancel();
    game.scenes.load_async("absent.scene.json");
    game.frames(5);
    assert!(game.host.is_behind() && game.host.loaded.is_empty());
    assert_eq!((load.stage(), game.names()), (Stage::Loading, vec!["screen", "new"]));

    game.until(|_| load.is_done());
    assert_eq!((load.stage(), &game.host.loaded[..]), (Stage::Done, &[(load.group(), true)][..]));
    game.settle();
    assert_eq!((game.names(), game.host.open_groups()), (vec!["new"], 1));

    assert!(game.scenes.load(&mut game.host, "old.scene.json").is_done() && !game.host.is_behind());
}

#[test]
fn with_one_step_a_frame_the_scene_still_comes_and_the_screen_goes() {
    let (mut game, _) = with_screen(3);
    game.sim.assets().set_budget(Budget::from_millis(0.0));
    change(&mut game, "new.scene.json");
    for _ in 0..500 {
        game.sim.work(usize::MAX);
        game.scenes.pump(&mut game.sim.streamer, &mut game.host);
    }
    assert_eq!((game.names(), game.scenes.is_idle()), (vec!["new"], true));
}

#[test]
fn a_change_that_fails_or_is_cancelled_releases_a_held_screen() {
    for scene in ["gone.scene.json", "new.scene.json"] {
        let (mut game, _) = with_screen(0);
        game.scenes.set_loading_delay(10 * FRAME);
        game.scenes.hold_loading();
        let load = change(&mut game, scene);
        game.frames(5);
        load.cancel();
        game.frames(30);
        assert_eq!((game.names(), game.scenes.is_loading()), (vec!["old"], false));
        // The hold does not wait for the next change.
        change(&mut game, "new.scene.json");
        game.frames(30);
        assert_eq!(game.names(), ["new"]);
    }
}
