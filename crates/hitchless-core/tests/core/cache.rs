use std::sync::mpsc;

use hitchless_core::*;

use crate::script::{Script, events_until_idle, sim, sim_with};

const MODEL: &[(&str, &str)] = &[
    ("model.s", "depend skin.s; work 3 1; buffer 400000"),
    ("skin.s", "work 3 1; texture 2048 2048"),
];

#[test]
fn dropping_the_last_handle_cancels_at_any_stage_and_a_new_load_then_works() {
    let mut cancelled = 0;
    for steps in 0..14 {
        let mut sim = sim(MODEL);
        let model = sim.assets().load::<Script>("model.s");
        let (sender, received) = mpsc::channel();
        model.on_done(move |result| sender.send(result.map(drop).map_err(|e| e.kind())).unwrap());
        for _ in 0..steps {
            sim.work(1);
            sim.streamer.pump();
        }
        let was_done = model.is_done();
        drop(model);
        sim.assets().clear_cache();
        sim.streamer.pump();
        assert!(sim.work(usize::MAX) <= 2, "each loader is dropped without running on");
        sim.run_until_idle();

        let expected = if was_done { Ok(()) } else { Err(ErrorKind::Cancelled) };
        assert_eq!(received.try_iter().collect::<Vec<_>>(), [expected], "after {steps} steps");
        let stats = sim.streamer.stats();
        assert_eq!(
            (sim.uploader.live_objects(), stats.gpu_bytes, stats.in_flight_bytes),
            (0, 0, 0)
        );
        assert!(sim.assets().load::<Script>("model.s").wait().is_ok());
        cancelled += usize::from(!was_done);
    }
    assert!((9..14).contains(&cancelled), "the steps cover every stage, and the end: {cancelled}");
}

#[test]
fn dropping_and_asking_again_within_a_frame_loses_nothing() {
    let mut sim = sim(MODEL);
    let first = sim.assets().load::<Script>("model.s");
    sim.work(2);
    let id = first.id();
    drop(first);
    let second = sim.assets().load::<Script>("model.s");
    sim.run_until_idle();
    assert!(second.is_ready() && second.id() == id);
}

#[test]
fn a_shared_dependency_survives_the_cancellation_of_one_parent() {
    let mut sim = sim(&[("a.s", "depend shared.s"), ("b.s", "depend shared.s"), ("shared.s", "")]);
    sim.source.hold("shared.s");
    let [a, b] = ["a.s", "b.s"].map(|path| sim.assets().load::<Script>(path));
    sim.frames(1);
    drop(a);
    sim.frames(1);
    sim.source.release("shared.s");
    sim.run_until_idle();
    assert!(b.is_ready() && b.problems().is_empty());
    assert_eq!(sim.source.reads("shared.s"), 1);
}

#[test]
fn an_unused_asset_counts_with_its_dependencies_and_comes_back_at_once() {
    let mut sim = sim(MODEL);
    assert_eq!(sim.assets().cache_limit(), 512 << 20);
    let model = sim.assets().load::<Script>("model.s");
    sim.run_until_idle();
    assert_eq!(sim.streamer.stats().cached_bytes, 0);
    drop(model);
    sim.run_until_idle();
    let (cached, on_gpu) = (sim.streamer.stats().cached_bytes, (16 << 20) + 400_000);
    assert!((on_gpu..on_gpu + 10_000).contains(&cached), "{cached}");

    let model = sim.assets().load::<Script>("model.s");
    assert!(model.is_ready());
    sim.assets().clear_cache();
    assert!(events_until_idle(&mut sim, EventKind::Evicted).is_empty());
    assert_eq!((sim.streamer.stats().cached_bytes, sim.streamer.stats().gpu_bytes), (0, on_gpu));
}

#[test]
fn the_least_recently_used_goes_first_when_the_cache_is_full() {
    let files = ["a.s", "b.s", "c.s"].map(|path| (path, "texture 512 512"));
    let (mut sim, _) = sim_with(0, Streamer::builder().cache_limit(5 << 19), &files);
    let mut evicted = Vec::new();
    for path in ["a.s", "b.s", "a.s", "c.s"] {
        sim.assets().load::<Script>(path).wait().unwrap();
        evicted.extend(events_until_idle(&mut sim, EventKind::Evicted));
    }
    assert_eq!(evicted, ["b.s"]);
    assert_eq!((sim.uploader.live_objects(), sim.source.reads("a.s")), (2, 1));

    sim.assets().set_cache_limit(0);
    assert_eq!(events_until_idle(&mut sim, EventKind::Evicted), ["a.s", "c.s"]);
}

#[test]
fn a_handle_to_a_dependency_keeps_it_when_its_parent_is_evicted() {
    let mut sim = sim(MODEL);
    let skin =
        Handle::from(&sim.assets().load::<Script>("model.s").wait().unwrap().dependencies[0]);
    sim.assets().clear_cache();
    assert_eq!(events_until_idle(&mut sim, EventKind::Evicted), ["model.s"]);
    assert!(skin.get().unwrap().textures[0].is_uploaded());
    assert_eq!(sim.uploader.live_objects(), 1);
}

#[test]
fn a_texture_that_the_game_still_holds_is_destroyed_only_after_that() {
    let mut sim = sim(MODEL);
    let texture = sim.assets().load::<Script>("skin.s").wait().unwrap().textures[0].clone();
    sim.assets().clear_cache();
    sim.run_until_idle();
    assert_eq!(sim.uploader.live_objects(), 1);
    drop(texture);
    sim.run_until_idle();
    assert_eq!(sim.uploader.live_objects(), 0);
}

#[test]
fn dropping_the_streamer_fails_what_is_pending_and_destroys_what_it_made() {
    let mut sim = sim(MODEL);
    let (model, assets) = (sim.assets().load::<Script>("model.s"), sim.assets().clone());
    let batch = assets.preload(["model.s"]);
    sim.frames(1);
    let uploader = sim.uploader.clone();
    assert_eq!(uploader.live_objects(), 2);
    drop(sim);
    assert_eq!(model.wait().unwrap_err().kind(), ErrorKind::ShutDown);
    assert_eq!(batch.wait().unwrap_err().kind(), ErrorKind::ShutDown);
    assert_eq!(assets.load::<Script>("skin.s").error().unwrap().kind(), ErrorKind::ShutDown);
    assert_eq!((uploader.live_objects(), assets.pending()), (0, 0));
}

#[test]
fn a_brief_use_renews_an_asset_in_the_cache_with_its_dependencies() {
    let mut sim = sim(MODEL);
    for _ in 0..2 {
        sim.assets().load::<Script>("model.s").wait().unwrap();
        sim.run_until_idle();
    }
    sim.assets().clear_cache();
    assert_eq!(events_until_idle(&mut sim, EventKind::Evicted), ["model.s", "skin.s"]);
}
