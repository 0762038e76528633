//! The game that is written twice.

use std::path::Path;

use bevy::camera::RenderTarget;
use bevy::prelude::*;

use crate::game::Game;
use crate::screen::{differing, rendering_app, shoot, show, target};

#[path = "../../game/src/on_bevy.rs"]
mod on_bevy;
#[path = "../../game/src/on_hitchless.rs"]
mod on_hitchless;

/// Pictures of the menu, and of two moments of the dance.
fn play(plugin: fn(&mut App)) -> [Vec<u8>; 3] {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("game/assets");
    let mut app = rendering_app(&root, true, false);
    plugin(&mut app);
    let mut game = Game::new(app, &root, hitchless::builder());
    let target = target(&mut game);
    game.frames(1);
    let world = game.world();
    let camera = world.query_filtered::<Entity, With<Camera>>().single(world).unwrap();
    world.entity_mut(camera).insert(RenderTarget::Image(target.clone().into()));
    world.get_mut::<Projection>(camera).unwrap().set_changed();
    let menu = shoot(&mut game, &target);

    game.world().resource_mut::<ButtonInput<KeyCode>>().press(KeyCode::Space);
    game.until(|game| game.count::<AnimationGraphHandle>() == 1 && game.count::<GltfExtras>() == 3);
    let [left, right] = [0.5, 1.5].map(|time| {
        let world = game.world();
        let mut player = world.query::<&mut AnimationPlayer>().single_mut(world).unwrap();
        player.playing_animations_mut().for_each(|(_, dance)| _ = dance.seek_to(time).pause());
        shoot(&mut game, &target)
    });
    [menu, left, right]
}

#[test]
fn the_game_looks_the_same_on_both_loaders() {
    let (theirs, ours) = (play(on_bevy::game), play(on_hitchless::game));
    show("game-on-bevy", &theirs.each_ref().map(Vec::as_slice));
    show("game-on-hitchless", &ours.each_ref().map(Vec::as_slice));
    assert!(differing(&ours[0], &ours[1]) > 5000 && differing(&ours[1], &ours[2]) > 500);
    assert_eq!([0, 1, 2].map(|at| differing(&theirs[at], &ours[at])), [0; 3]);
}

#[test]
fn the_manual_shows_the_whole_difference_and_that_is_at_most_a_dozen_lines() {
    let [theirs, ours] =
        [include_str!("../../game/src/on_bevy.rs"), include_str!("../../game/src/on_hitchless.rs")];
    let manual = include_str!("../../../../docs/bevy-moving-over.md");
    for (sign, own, other) in [("-", theirs, ours), ("+", ours, theirs)] {
        let changed: Vec<_> =
            own.lines().filter(|line| !other.lines().any(|it| it == *line)).collect();
        let diff = manual.split("```diff\n").nth(1).unwrap().split("```").next().unwrap();
        assert_eq!(
            changed,
            diff.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>()
        );
        assert!(changed.len() <= 12);
    }
}
