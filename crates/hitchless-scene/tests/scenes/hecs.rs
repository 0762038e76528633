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
