//! What scene data takes, by the allocator's count.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hitchless_formats::Value;
use hitchless_scene::*;
use serde_json::{Value as Json, json};

use crate::game::Game;

const ENTITIES: usize = 10_000;

thread_local! {
    /// The test kit has no threads, so this is all that a test's game holds.
    static HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promises are those that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: likewise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// A game with `a.scene.json`, whose entities `entity` makes from their indices.
fn with_entities(count: usize, entity: impl Fn(usize) -> Json) -> Game {
    let game = Game::new();
    game.file("a.scene.json", json!({"entities": (0..count).map(entity).collect::<Vec<_>>()}));
    game
}

/// Leaves a scene in the cache. Returns the bytes that the cache says it holds, and the bytes that
/// clearing it gives back.
fn cached(mut game: Game, scene: impl Into<SceneRef>) -> (f64, f64) {
    let scene = scene.into();
    game.scenes.preload_scene(scene.clone()).unwrap();
    game.settle();
    game.scenes.cancel_preload(scene);
    game.settle();
    let counted = game.sim.streamer.stats().cached_bytes;
    let before = HELD.get();
    game.sim.assets().clear_cache();
    game.settle();
    (counted as f64, (before - HELD.get()) as f64)
}

#[test]
fn an_entity_with_a_component_of_one_number_takes_at_most_200_bytes() {
    let shapes: [fn(usize) -> Json; 2] = [
        |n| json!({"components": {"Health": n}}),
        |n| json!({"components": {"Spin": {"speed": n}}}),
    ];
    for entity in shapes {
        let (counted, taken) = cached(with_entities(ENTITIES, entity), "a.scene.json");
        let [counted, taken] = [counted, taken].map(|bytes| bytes / ENTITIES as f64);
        println!("{}: {taken:.0} bytes, of which the cache counts {counted:.0}", entity(1));
        assert!(taken <= 200.0);
    }
}

#[test]
fn the_cache_counts_what_scene_data_takes() {
    let shapes: [fn(usize) -> Json; 5] = [
        |_| json!({}),
        |n| json!({"name": format!("entity {n}"), "components": {"Spin": {"speed": n}}}),
        |n| json!({"components": {"Path": vec![json!({"x": n}); 200]}}),
        |n| json!({"components": {"Text": "words ".repeat(n)}}),
        |n| json!({"components": {"StreamingZone": {"scene": format!("{n}.scene.json")}}}),
    ];
    let files = shapes.map(|entity| cached(with_entities(1000, entity), "a.scene.json"));
    let entity = |n| Entity::new("").component("Health", Value::Number(f64::from(n)));
    let in_code = (0..5000).map(entity).fold(SceneData::new(), SceneData::with);
    for (case, (counted, taken)) in
        files.into_iter().chain([cached(Game::new(), in_code)]).enumerate()
    {
        assert!((0.8..1.2).contains(&(counted / taken)), "case {case}: {counted} of {taken}");
    }
}

#[cfg(feature = "hecs-0_11")]
#[test]
fn the_hecs_host_keeps_no_more_of_a_registered_component_than_its_builder_makes() {
    let held_by_host = |entity: fn(usize) -> Json, registered: &str| {
        let mut game = with_entities(ENTITIES, entity);
        let mut host = hecs_0_11::HecsHost::new(game.sim.assets());
        host.register(registered, |value, entity| {
            entity.add(value.as_f64());
            Ok(())
        });
        assert_eq!(game.scenes.load(&mut host, "a.scene.json").stage(), Stage::Done);
        let before = HELD.get();
        drop(host);
        (before - HELD.get()) as usize / ENTITIES
    };
    let healthy = |n| json!({"components": {"Health": n}});
    let bare = held_by_host(|_| json!({}), "Health");
    let built = held_by_host(healthy, "Health");
    let unbuilt = held_by_host(healthy, "Other");
    println!("bare: {bare} bytes, registered: {built}, not registered: {unbuilt}");
    assert!(built <= bare + 20 && built <= 200);
}
