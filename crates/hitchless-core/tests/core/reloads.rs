//! Asking again, and hot reload.

use hitchless_core::testkit::Sim;
use hitchless_core::*;

use crate::script::{Script, events_until_idle, sim};

fn save(sim: &Sim, path: &str, text: &str) {
    sim.source.insert(path, text.to_owned());
    sim.assets().reload(path);
}

fn value(handle: &Handle<Script>) -> u64 {
    handle.get().unwrap().value
}

fn strict(sim: &Sim, path: &str) -> Handle<Script> {
    sim.assets().request(path).strict().load()
}

#[test]
fn a_strict_request_that_lacked_a_picture_succeeds_when_asked_again() {
    let mut sim = sim(&[("model.s", "depend picture.s")]);
    let first = strict(&sim, "model.s");
    sim.run_until_idle();
    assert_eq!(first.error().unwrap().path(), "picture.s");

    sim.source.insert("picture.s", "");
    let second = strict(&sim, "model.s");
    sim.run_until_idle();
    assert_eq!((second.error(), second.is_ready()), (None, true));
    assert_eq!(first.progress(), 1.0);
}

#[test]
fn a_strict_request_that_lacked_a_picture_recovers_when_that_is_saved() {
    let mut sim = sim(&[("model.s", "depend picture.s")]);
    let model = strict(&sim, "model.s");
    sim.run_until_idle();
    assert_eq!(model.state(), State::Failed);
    save(&sim, "picture.s", "");
    sim.run_until_idle();
    assert_eq!((model.error(), model.is_ready()), (None, true));
}

#[test]
fn a_failed_scene_recovers_when_a_prefab_in_between_is_mended() {
    let mut sim = sim(&[("scene.s", "need a.s"), ("a.s", "need b.s"), ("b.s", "need typo.s")]);
    let scene = sim.assets().load::<Script>("scene.s");
    sim.run_until_idle();
    assert_eq!(scene.error().unwrap().path(), "typo.s");
    save(&sim, "b.s", "value 3");
    sim.run_until_idle();
    assert_eq!(value(&scene), 3);
}

#[test]
fn what_is_first_loaded_while_its_part_reloads_ends_up_with_the_new_part() {
    let mut sim = sim(&[("scene.s", "need prefab.s"), ("prefab.s", "value 1")]);
    let _prefab = sim.assets().load::<Script>("prefab.s");
    sim.run_until_idle();
    sim.source.hold("prefab.s");
    save(&sim, "prefab.s", "value 2");
    sim.frames(3);
    let scene = sim.assets().load::<Script>("scene.s");
    sim.frames(3);
    sim.source.release("prefab.s");
    sim.run_until_idle();
    assert_eq!(value(&scene), 2);
}

#[test]
fn what_a_scope_has_decoded_a_second_time_reloads_too() {
    let mut sim = sim(&[("a.s", "value 1")]);
    let by_a_worker = sim.assets().load::<Script>("a.s");
    let scope = sim.assets().scope();
    let by_the_scope = scope.load::<Script>("a.s").unwrap().handle().clone();
    drop(scope);
    sim.run_until_idle();
    save(&sim, "a.s", "value 2");
    sim.run_until_idle();
    assert_eq!((value(&by_a_worker), value(&by_the_scope)), (2, 2));
}

#[test]
fn saving_a_stalled_load_stops_no_other_reload_and_it_can_still_be_cancelled() {
    let mut sim = sim(&[("scene.s", "depend slow.s"), ("slow.s", ""), ("other.s", "value 1")]);
    sim.source.hold("slow.s");
    let [scene, other] = ["scene.s", "other.s"].map(|path| sim.assets().load::<Script>(path));
    sim.frames(3);
    save(&sim, "scene.s", "depend slow.s; value 5");
    sim.frames(3);
    save(&sim, "other.s", "value 2");
    sim.frames(5);
    assert_eq!(value(&other), 2);

    drop(scene);
    sim.frames(5);
    assert!(sim.streamer.is_idle(), "{:?}", sim.streamer.stats());
}

#[test]
fn a_thousand_saved_files_reload_side_by_side() {
    let mut sim = sim(&[]);
    let paths: Vec<_> = (0..1000).map(|number| format!("{number}.s")).collect();
    paths.iter().for_each(|path| sim.source.insert(path, "value 1"));
    let handles: Vec<Handle<Script>> = paths.iter().map(|path| sim.assets().load(path)).collect();
    sim.run_until_idle();
    paths.iter().for_each(|path| save(&sim, path, "value 2"));
    let pumps = sim.run_until_idle();
    assert!(pumps <= 5, "{pumps} pumps");
    assert!(handles.iter().all(|handle| value(handle) == 2));
}

#[test]
fn a_file_that_is_saved_many_times_at_once_is_read_and_told_of_once() {
    let mut sim = sim(&[("a.s", "value 0")]);
    let handle = sim.assets().load::<Script>("a.s");
    sim.run_until_idle();
    (1..=50).for_each(|number| save(&sim, "a.s", &format!("value {number}")));
    assert_eq!(events_until_idle(&mut sim, EventKind::Reloaded), ["a.s"]);
    assert_eq!((value(&handle), sim.source.reads("a.s")), (50, 2));
}

#[test]
fn a_cycle_is_mended_by_saving_any_file_on_it() {
    for (path, text) in [("a.s", ""), ("b.s", ""), ("c.s", "")] {
        let mut sim = sim(&[("a.s", "depend b.s"), ("b.s", "depend c.s"), ("c.s", "depend a.s")]);
        let a = sim.assets().load::<Script>("a.s");
        sim.run_until_idle();
        assert_eq!(a.error().unwrap().kind(), ErrorKind::Cycle);
        save(&sim, path, text);
        sim.run_until_idle();
        assert!(a.is_ready(), "{path}");
    }
}
