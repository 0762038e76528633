//! What counts against the frame's budget, under the virtual clock.

use std::time::Duration;

use bevy::prelude::*;
use hitchless::scene::Scenes;
use hitchless_bevy::*;

use crate::game::Game;

#[test]
fn what_the_game_s_own_systems_spend_on_new_entities_is_learned_apart_from_their_steady_work() {
    const EACH: Duration = Duration::from_micros(20);
    let mut game = Game::headless();
    game.model("crowd.glb", 6000);
    let clock = game.clock.clone();
    game.app.add_systems(
        PostUpdate,
        move |new: Query<(), Added<Name>>, all: Query<(), With<Name>>| {
            clock.advance(
                EACH * new.count() as u32 + Duration::from_nanos(100) * all.count() as u32,
            );
        },
    );
    game.spawn((StreamedScene::new("crowd.glb"), HoldActivation));
    game.until(|game| game.count::<Name>() > 11_000);
    let (learned, before) = (game.world().resource::<LaterCosts>().spawn, game.count::<Name>());
    assert!(learned > EACH * 2 / 3 && learned < EACH * 3 / 2, "{learned:?}");
    game.frames(1);
    assert!(EACH * (game.count::<Name>() - before) as u32 <= Duration::from_millis(5));
}

#[test]
fn a_crowd_of_requests_is_started_and_released_over_frames_and_an_urgent_one_first() {
    let mut game = Game::headless();
    game.world().resource_mut::<LaterCosts>().spawn = Duration::from_micros(100);
    game.model("a.glb", 1);
    let owners: Vec<_> = (0..200).map(|_| game.spawn(StreamedScene::new("a.glb"))).collect();
    let urgent =
        game.spawn((StreamedScene::new("a.glb"), LoadPriority(hitchless::Priority::URGENT)));
    game.frames(1);
    // An entity whose load has been started has a component more.
    let parts = |it: Entity| game.app.world().entity(it).archetype().component_count();
    assert!(owners.iter().filter(|&&it| parts(it) > parts(owners[199])).count() <= 25);
    assert!(parts(owners[0]) > parts(owners[199]));

    game.until(|game| !game.heard(urgent).is_empty());
    assert!(game.heard(owners[199]).is_empty());
    game.until(|game| game.visible() == 201);
    owners.into_iter().for_each(|owner| _ = game.world().despawn(owner));
    game.until(|game| game.count::<Mesh3d>() == 1 && game.world().non_send::<Scenes>().is_idle());
}
