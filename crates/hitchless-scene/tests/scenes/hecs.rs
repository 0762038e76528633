//! The hecs host.

use hitchless_core::Error;
use hitchless_scene::hecs_0_11::{Drawable, HecsHost, Name, Parent, Unbuilt};
use hitchless_scene::*;
use serde_json::json;

use crate::game::Game;

struct Health(f64);

#[test]
fn entities_reach_queries_only_while_revealed_and_components_are_built_by_name() {
    let mut game = Game::new();
    game.model("orc");
    let orc =
        json!({"name": "orc", "model": "orc.gltf", "components": {"Health": 2, "Mood": "sour"}});
    game.file("a.scene.json", json!({"entities": [{"children": vec![orc; 5000]}]}));
    game.file("b.scene.json", json!({"entities": [{"components": {"Health": "good"}}]}));
    let mut host = HecsHost::new(game.sim.assets());
    host.register("Health", |value, entity| {
        entity.add(Health(value.as_f64().ok_or_else(|| Error::malformed("Health is a number"))?));
        Ok(())
    });
    let run = |game: &mut Game, host: &mut HecsHost| {
        for _ in 0..10 {
            game.sim.work(usize::MAX);
            game.scenes.pump(&mut game.sim.streamer, host);
        }
        host.worlds()
            .map(|(_, world)| world.query::<&Health>().iter().map(|health| health.0).sum::<f64>())
            .sum::<f64>()
    };

    let load = game
        .scenes
        .load_async_with("a.scene.json", LoadOptions::default().with_allow_activation(false));
    assert_eq!((run(&mut game, &mut host), load.stage()), (0.0, Stage::Ready));
    load.activate();
    assert_eq!(run(&mut game, &mut host), 10_000.0);
    let last = host.entity(EntityId { group: load.group(), index: 5000 }).unwrap();
    assert_eq!(
        (&*last.get::<&Name>().unwrap().0, last.get::<&Parent>().unwrap().0.index),
        ("orc", 0)
    );
    assert!(last.get::<&Drawable>().unwrap().model.get().is_some());
    assert_eq!(last.get::<&Unbuilt>().unwrap().0.keys().collect::<Vec<_>>(), ["Mood"]);

    let bad = game.scenes.load_async("b.scene.json");
    assert_eq!((run(&mut game, &mut host), bad.stage()), (10_000.0, Stage::Failed));
    game.scenes.unload(load.group());
    assert_eq!((run(&mut game, &mut host), host.entity_count()), (0.0, 0));
}

#[test]
fn a_group_that_was_built_far_out_is_exact_once_the_origin_is_there() {
    let mut streamer =
        hitchless_scene::add_loaders(hitchless_core::Streamer::builder()).workers(0).build();
    let (mut scenes, mut host) = (Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
    let pin = Entity::new("pin").position([0.0001, 0.0, 0.0]);
    let far = Transform { position: [40_000.0, 0.0, 0.0], ..Transform::default() };
    let load = scenes.spawn(
        SceneData::new().with(Entity::new("post").position([0.0, 2.0, 0.0]).child(pin)),
        far,
    );
    while !load.is_done() {
        scenes.pump(&mut streamer, &mut host);
    }
    scenes.move_origin(&mut host, [40_000.0, 0.0, 0.0]);
    let pin = host.entity(EntityId { group: load.group(), index: 1 }).unwrap();
    assert_eq!(pin.get::<&hecs_0_11::WorldTransform>().unwrap().0[3], [0.0001, 2.0, 0.0, 1.0]);
}
