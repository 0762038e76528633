//! A server with no GPU: it streams the world in around a player who walks east, at 20 ticks a second.

use std::time::Duration;

use hitchless::scene::hecs_0_11::HecsHost;
use hitchless::scene::{Entity, SceneData, SceneEvent, SceneRef, Scenes, StreamingZone, Viewer};
use hitchless::{Error, Value};

const FIELDS: u32 = 5;

struct Sheep {
    wool: f64,
}

/// Returns the wool that the player has gathered, and the most entities that were there at once.
fn serve(tick: Duration) -> (f64, usize) {
    let mut streamer = hitchless::builder().build();
    let (mut scenes, mut host) = (Scenes::new(streamer.assets()), HecsHost::new(streamer.assets()));
    host.register("Sheep", |value, entity| {
        let wool = value.as_f64().ok_or_else(|| Error::malformed("a Sheep is a number"))?;
        entity.add(Sheep { wool });
        Ok(())
    });
    // A real server names scene files. These are made on a worker.
    let field = || {
        (0..1000).fold(SceneData::new(), |field, _| {
            field.with(Entity::new("").component("Sheep", Value::Number(2.0)))
        })
    };
    scenes.register(0, "field", SceneRef::function(field));
    let zones = (0..FIELDS).map(|n| {
        let west = 100.0 * n as f32;
        scenes.add_zone(StreamingZone::new(
            "field",
            [[west, 0.0, 0.0], [west + 100.0, 0.0, 100.0]],
            30.0,
        ))
    });
    let zones: Vec<_> = zones.collect();

    let (mut east, mut wool, mut most) = (0.0, 0.0, 0);
    while let Some(&under_foot) = zones.get((east / 100.0) as usize) {
        scenes.set_viewers(&[Viewer::new([east, 0.0, 50.0])]);
        scenes.pump(&mut streamer, &mut host);
        for event in scenes.events() {
            if let SceneEvent::Failed { error, .. } = event {
                eprintln!("{error}");
            }
        }
        // Nobody walks on ground that is not there yet.
        if scenes.zone_load(under_foot).is_some_and(|load| load.is_done()) {
            east += 10.0;
        }
        for (_, world) in host.worlds_mut() {
            wool += world
                .query_mut::<&mut Sheep>()
                .into_iter()
                .map(|it| std::mem::take(&mut it.wool))
                .sum::<f64>();
        }
        most = most.max(host.entity_count());
        std::thread::sleep(tick);
    }
    (wool, most)
}

fn main() {
    let (wool, most) = serve(Duration::from_millis(50));
    println!("{wool} kg of wool, with at most {most} sheep in memory");
}

#[test]
fn every_field_is_there_once_and_never_all_at_once() {
    let (wool, most) = serve(Duration::from_millis(1));
    assert!(wool == 10_000.0 && most <= 2000, "{wool} {most}");
}
