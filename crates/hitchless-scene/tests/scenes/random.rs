//! Seeded random scenes, and random calls on them.

use std::time::Duration;

use fastrand::Rng;
use hitchless_core::Priority;
use hitchless_scene::*;
use serde_json::json;

use crate::game::{Game, MOST_WORK};

/// Eight prefabs, each of which may hold later ones and name any. The model 3 is missing. The first
/// also names `texts` small files, some of which are missing.
fn content(game: &Game, rng: &mut Rng, texts: u64) {
    (0..3).for_each(|n| game.model(&n.to_string()));
    for file in 0..8 {
        let entities: Vec<_> = (0..rng.usize(..6))
            .map(|n| {
                let prefab = Some(rng.usize(file + 1..12)).filter(|&n| n < 8).map(|n| format!("{n}.prefab.json"));
                let children = vec![json!({}); rng.usize(..300)];
                json!({"name": format!("{file}.{n}"), "model": format!("{}.gltf", rng.usize(..4)), "prefab": prefab, "children": children})
            })
            .collect();
        let mut later = vec![format!("{}.prefab.json", rng.usize(..8))];
        for n in (0..texts).filter(|_| file == 0) {
            later.push(format!("{n}.txt"));
            if n % 100 != 99 {
                game.sim.source.insert(&format!("{n}.txt"), "text");
            }
        }
        game.file(&format!("{file}.prefab.json"), json!({"entities": entities, "preload": later}));
    }
}

#[test]
fn entities_and_their_order_do_not_depend_on_threads_or_timing() {
    let mut entities = 0;
    for seed in 0..12 {
        let [first, rest @ ..] = [0, 1, 4, 9].map(|workers| {
            let mut game = Game::with(seed + workers as u64, workers);
            content(&game, &mut Rng::with_seed(seed), 0);
            let load = game.enter("0.prefab.json");
            (game.host.shown().cloned().collect::<Vec<_>>(), load.asset_count(), load.problems())
        });
        assert!(rest.iter().all(|other| *other == first), "seed {seed}");
        entities += first.0.len();
    }
    assert!(entities > 10_000);
}

#[test]
fn whatever_is_called_every_load_ends_and_all_is_given_back() {
    for seed in 0..150 {
        let (mut game, rng) = (Game::with(seed, seed as usize % 3), &mut Rng::with_seed(seed));
        // In some runs, a step that walks a whole scene or all groups goes past the bound.
        let many = if seed % 16 == 0 { 2 * MOST_WORK } else { 0 };
        content(&game, rng, many);
        game.file("prop.prefab.json", json!({"entities": [{}]}));
        for _ in 0..many {
            game.scenes.load_additive_async("prop.prefab.json");
        }
        game.scenes.set_stall_time(Duration::ZERO);
        game.scenes.set_loading_scene("7.prefab.json");
        let mut loads: Vec<(SceneLoad, f64)> = Vec::new();
        for _ in 0..40 {
            let path = &*format!("{}.prefab.json", rng.usize(..9));
            let mut seldom = || rng.u8(..4) == 0;
            let options = LoadOptions::default()
                .with_allow_activation(!seldom())
                .with_strict(seldom())
                .with_unload_first(seldom())
                .with_show_at_once(seldom())
                .with_persistent(seldom());
            let earlier = rng.choice(&loads).map(|(load, _)| load.clone());
            match (rng.u8(..13), earlier) {
                (0, _) => loads.push((game.scenes.load_async_with(path, options), 0.0)),
                (1, _) => loads.push((game.scenes.load_covered_async(path, options), 0.0)),
                (2, _) => loads.push((game.scenes.load_additive_async_with(path, options), 0.0)),
                (3, _) => game.scenes.preload_scene(path).unwrap(),
                (4, Some(load)) => load.cancel(),
                (5, Some(load)) => drop(game.scenes.unload(load.group())),
                (6, Some(load)) => load.activate(),
                (7, Some(load)) => game.scenes.set_priority(load.group(), Priority(rng.i16(..))),
                _ => game.frames(1),
            }
            for (load, before) in &mut loads {
                assert!(
                    load.progress() >= *before
                        && (load.progress() == 1.0) == (load.stage() == Stage::Done)
                );
                *before = load.progress();
            }
        }
        loads.iter().for_each(|(load, _)| load.activate());
        game.settle();
        assert!(loads.iter().all(|(load, _)| load.is_done()));

        game.scenes.clear_loading_scene();
        (0..9).for_each(|n| game.scenes.cancel_preload(&*format!("{n}.prefab.json")));
        game.scenes
            .groups()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|group| assert!(game.scenes.unload(group)));
        game.sim.assets().set_cache_limit(0);
        game.settle();
        assert_eq!((game.host.open_groups(), game.sim.uploader.live_objects()), (0, 0));
        assert!(game.sim.heaviest_step() <= MOST_WORK, "{}", game.sim.heaviest_step());
    }
}
