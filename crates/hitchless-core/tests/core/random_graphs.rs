//! Seeded graphs with failures, cycles, cancels, held reads, saves and changes of priority,
//! checked on every frame.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use hitchless_core::testkit::Sim;
use hitchless_core::*;

use crate::script::{Log, Script, ScriptLoader, sim_with};

const FILES: usize = 24;
const MOST_WORK_IN_A_STEP: u64 = 200;

fn name(index: usize) -> String {
    format!("{index}.s")
}

pub(crate) fn random_script(rng: &mut Rng, index: usize, cycles: bool) -> String {
    let line = |_| {
        let later = name(if cycles && rng.u8(..12) == 0 {
            rng.usize(..FILES)
        } else {
            rng.usize(index + 1..=FILES)
        });
        match rng.u8(..40) {
            0..12 => format!("depend {later}"),
            12..17 => format!("need {later}"),
            17..23 => format!("texture {} {}", rng.u32(1..200), rng.u32(1..200)),
            23..27 => format!("buffer {}", 4 * rng.u32(1..9000)),
            27..32 => format!("work {} 200", rng.u32(..8)),
            32..34 => "children 3".into(),
            34..36 => format!("reserve {}", rng.u32(..1 << 20)),
            36 => "fail".into(),
            _ => format!("value {}", rng.u32(..)),
        }
    };
    (0..5).map(line).collect::<Vec<_>>().join(";")
}

fn random_sim(seed: u64, workers: usize, cycles: bool) -> (Sim, Log) {
    let (sim, log) =
        sim_with(seed, Streamer::builder().workers(workers).in_flight_limit(200_000), &[]);
    let mut rng = Rng::with_seed(seed);
    (0..FILES)
        .for_each(|index| sim.source.insert(&name(index), random_script(&mut rng, index, cycles)));
    (sim, log)
}

fn save_random_script(sim: &Sim, rng: &mut Rng, cycles: bool) {
    let index = rng.usize(..FILES);
    sim.source.insert(&name(index), random_script(rng, index, cycles));
    sim.assets().reload(&name(index));
}

fn assert_ready_means_usable(handle: &Handle<Script>) {
    let Some(script) = handle.get() else { return };
    assert!(script.dependencies.iter().all(|dependency| dependency.state().is_done()));
    assert!(
        script.textures.iter().all(Texture::is_uploaded)
            && script.buffers.iter().all(Buffer::is_uploaded)
    );
}

#[test]
fn whatever_happens_every_request_ends_once_and_all_is_given_back() {
    for seed in 0..300 {
        let (mut sim, _) = random_sim(seed, seed as usize % 4, true);
        let mut rng = Rng::with_seed(!seed);
        let (mut requests, ends) = (Vec::new(), Arc::new(Mutex::new(Vec::new())));
        let mut ended = HashMap::new();
        for _ in 0..80 {
            let path = name(rng.usize(..FILES));
            match rng.u8(..15) {
                0..4 => {
                    let handle: Handle<Script> =
                        sim.assets().request(&path).priority(Priority(rng.i16(-2..3))).load();
                    let (ends, number) = (ends.clone(), ends.lock().unwrap().len());
                    ends.lock().unwrap().push(0);
                    handle.on_done(move |_| ends.lock().unwrap()[number] += 1);
                    requests.push((handle, 0.0));
                }
                4 | 5 if !requests.is_empty() => {
                    drop(requests.swap_remove(rng.usize(..requests.len())))
                }
                6 => sim.source.hold(&path),
                7 => sim.source.waiting().iter().take(1).for_each(|path| sim.source.release(path)),
                8 => sim.assets().set_workers(rng.usize(..4)),
                9 => sim.assets().clear_cache(),
                10 => sim
                    .uploader
                    .fail_once([Step::Create, Step::Write, Step::Seal][rng.usize(..3)], &path),
                11 | 12 => save_random_script(&sim, &mut rng, true),
                _ => {
                    if let Some((handle, _)) = rng.choice(&requests) {
                        handle.set_priority(Priority(rng.i16(-2..3)));
                    }
                }
            }
            sim.work(rng.usize(..12));
            sim.streamer.pump();

            assert!(sim.streamer.overrun().is_none());
            for event in sim
                .streamer
                .events()
                .iter()
                .filter(|e| matches!(e.kind, EventKind::Ready | EventKind::Failed))
            {
                assert_eq!(ended.insert(event.id, event.kind), None, "{} ended twice", event.path);
            }
            for (handle, shown) in &mut requests {
                let progress = handle.progress();
                assert!(progress >= *shown && (progress == 1.0) == handle.is_done());
                assert!(handle.is_done() || sim.assets().pending() > 0);
                assert_ready_means_usable(handle);
                *shown = progress;
            }
        }
        (0..=FILES).for_each(|index| sim.source.release(&name(index)));
        sim.run_until_idle();
        assert!(requests.iter().all(|(handle, _)| handle.is_done()));
        assert!(ends.lock().unwrap().iter().all(|&count| count == 1));

        drop(requests);
        sim.assets().clear_cache();
        sim.run_until_idle();
        sim.frames(1);
        let stats = sim.streamer.stats();
        assert_eq!(
            (stats.gpu_bytes, stats.in_flight_bytes, stats.cached_bytes, stats.pending),
            (0, 0, 0, 0)
        );
        assert_eq!(sim.uploader.live_objects(), 0);
        assert!(sim.heaviest_step() <= MOST_WORK_IN_A_STEP, "{}", sim.heaviest_step());
    }
}

#[test]
fn after_any_saves_at_any_moments_assets_are_as_if_loaded_afresh() {
    let mut compared = 0;
    for seed in 0..200 {
        let (mut sim, _) = random_sim(seed, seed as usize % 4, false);
        let mut rng = Rng::with_seed(!seed);
        let mut handles: Vec<Handle<Script>> = Vec::new();
        for _ in 0..60 {
            match rng.u8(..6) {
                0 | 1 => handles.push(sim.assets().load(&name(rng.usize(..FILES)))),
                2 if !handles.is_empty() => drop(handles.swap_remove(rng.usize(..handles.len()))),
                _ => save_random_script(&sim, &mut rng, false),
            }
            sim.work(rng.usize(..12));
            sim.streamer.pump();
        }
        sim.run_until_idle();

        let builder = Streamer::builder().workers(0).source(sim.source.clone());
        let afresh = builder.loader(ScriptLoader::default()).build();
        for handle in handles {
            // A reload that fails keeps the old value.
            if let Ok(expected) = afresh.assets().load::<Script>(handle.path()).wait() {
                let value = handle.get().map(|script| script.value);
                assert_eq!(value, Some(expected.value), "{}", handle.path());
                compared += 1;
            }
        }
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn no_step_does_more_in_a_large_random_graph_than_in_a_small_one() {
    for seed in 0..4 {
        let (mut sim, _) = sim_with(seed, Streamer::builder().workers(3).cache_limit(1 << 16), &[]);
        let (mut rng, files) = (Rng::with_seed(seed), 3000);
        for index in 0..files {
            // A few files have very many dependencies, and the last few very many dependants.
            let edges = if index < 4 { 1500 } else { 2 };
            let mut script = format!("buffer 16; depend {}", name(files + rng.usize(..3)));
            for _ in 0..edges {
                let verb = if rng.u8(..20) == 0 && index >= 4 { "need" } else { "depend" };
                script += &format!("; {verb} {}", name(rng.usize(index + 1..=files)));
            }
            sim.source.insert(&name(index), script);
        }
        (0..2).for_each(|shared| sim.source.insert(&name(files + shared), "texture 8 8"));
        let mut roots: [Option<Handle<Script>>; 4] = [None, None, None, None];
        for _ in 0..60 {
            let index = rng.usize(..roots.len());
            match (rng.u8(..4), &roots[index]) {
                (_, None) => roots[index] = Some(sim.assets().load(&name(index))),
                (0, _) => roots[index] = None,
                (1, Some(root)) => root.set_priority(Priority(rng.i16(-2..3))),
                (2, _) => sim.assets().reload(&name(index)),
                _ => sim.assets().reload(&name(files + rng.usize(..3))),
            }
            sim.work(rng.usize(..4000));
            sim.streamer.pump();
        }
        sim.run_until_idle();
        assert!(sim.heaviest_step() <= MOST_WORK_IN_A_STEP, "{}", sim.heaviest_step());
    }
}

#[test]
fn results_are_equal_on_zero_one_and_many_workers_and_each_file_is_decoded_once() {
    let mut outcomes_seen = [0, 0];
    for seed in 0..100 {
        let results = [0, 1, 6].map(|workers| {
            let (mut sim, log) = random_sim(seed, workers, false);
            let handles: Vec<Handle<Script>> =
                (0..FILES).map(|index| sim.assets().load(&name(index))).collect();
            sim.run_until_idle();
            assert!((0..FILES).all(|index| sim.source.reads(&name(index)) == 1));
            assert_eq!(
                log.lock().unwrap().len(),
                handles.iter().filter(|handle| handle.is_ready()).count()
            );
            let outcome = |handle: &Handle<Script>| handle.wait().map(|script| script.value);
            handles.iter().map(outcome).collect::<Vec<_>>()
        });
        assert!(results[0] == results[1] && results[1] == results[2], "seed {seed}");
        results[0].iter().for_each(|result| outcomes_seen[usize::from(result.is_ok())] += 1);
    }
    assert!(outcomes_seen.iter().all(|&count| count > 300), "{outcomes_seen:?}");
}
