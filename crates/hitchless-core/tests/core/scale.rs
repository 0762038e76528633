//! No step and no call costs more because the graph is large.

use hitchless_core::testkit::{Sim, work_done};
use hitchless_core::*;

use crate::script::{Script, sim};

/// `count` models that share one picture, and a scene of them all.
fn town(count: usize) -> (Sim, Vec<String>) {
    let sim = sim(&[("picture.s", "texture 8 8")]);
    let paths: Vec<_> = (0..count).map(|number| format!("{number}.s")).collect();
    paths.iter().for_each(|path| sim.source.insert(path, "depend picture.s; buffer 4"));
    sim.source.insert("scene.s", format!("depend {}", paths.join("; depend ")));
    (sim, paths)
}

fn work_of(call: impl FnOnce()) -> u64 {
    let before = work_done();
    call();
    work_done() - before
}

/// `measure` gives the units of work for a town of a size. The small one is past all bounds on a step.
fn assert_does_not_grow(measure: impl Fn(usize) -> u64) {
    let (small, large) = (measure(1000), measure(16_000));
    assert!(small > 0 && large <= small + small / 4, "{small} units, then {large}");
}

#[test]
fn no_step_grows_while_a_scene_loads_changes_priority_reloads_and_is_evicted() {
    assert_does_not_grow(|count| {
        let (mut sim, _) = town(count);
        sim.source.hold("picture.s");
        let scene = sim.assets().load::<Script>("scene.s");
        for priority in [Priority::HIGH, Priority::LOW] {
            sim.frames(3);
            scene.set_priority(priority);
        }
        sim.source.release("picture.s");
        sim.run_until_idle();
        for path in ["picture.s", "scene.s"] {
            sim.assets().reload(path);
            sim.run_until_idle();
        }
        drop(scene);
        sim.assets().clear_cache();
        sim.run_until_idle();
        assert_eq!(sim.uploader.live_objects(), 0);
        sim.heaviest_step()
    });
}

#[test]
fn no_step_grows_when_a_batch_is_cancelled_or_its_shared_picture_fails() {
    assert_does_not_grow(|count| {
        let (mut sim, paths) = town(count);
        sim.source.hold("picture.s");
        let batch = sim.assets().preload(&paths);
        sim.frames(3);
        drop(batch);
        sim.run_until_idle();

        sim.source.insert("picture.s", "fail");
        let batch = sim.assets().preload(&paths);
        sim.frames(3);
        sim.source.release("picture.s");
        sim.run_until_idle();
        assert_eq!((batch.loaded(), batch.problems().len()), (count, 1));
        sim.heaviest_step()
    });
}

#[test]
fn saving_an_unused_file_looks_at_no_asset() {
    assert_does_not_grow(|count| {
        let (mut sim, paths) = town(count);
        let _batch = sim.assets().preload(&paths);
        sim.run_until_idle();
        work_of(|| {
            sim.assets().reload("notes.txt");
            sim.run_until_idle();
        })
    });
}

#[test]
fn adding_to_a_finished_batch_copies_no_member() {
    assert_does_not_grow(|count| {
        let (mut sim, paths) = town(count);
        let mut batch = sim.assets().preload(&paths);
        sim.run_until_idle();
        let scene = sim.assets().load::<Script>("scene.s");
        let work = work_of(|| batch.add(scene));
        assert_eq!((batch.total(), batch.loaded()), (count + 1, count));
        work
    });
}

#[test]
fn the_first_progress_of_models_that_wait_for_one_picture_is_bounded() {
    assert_does_not_grow(|count| {
        let (mut sim, paths) = town(count);
        sim.source.hold("picture.s");
        let batch = sim.assets().preload(&paths);
        sim.frames(3);
        work_of(|| assert!(batch.progress() < 1.0))
    });
}

#[test]
fn setting_a_batch_s_priority_again_walks_no_member() {
    assert_does_not_grow(|count| {
        let (mut sim, paths) = town(count);
        sim.source.hold("picture.s");
        let batch = sim.assets().preload(&paths);
        batch.set_priority(Priority::LOW);
        sim.frames(200);
        work_of(|| {
            batch.set_priority(Priority::LOW);
            sim.frames(3);
        })
    });
}
