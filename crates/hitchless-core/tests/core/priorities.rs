use hitchless_core::*;

use crate::script::{Script, events_until_idle, sim, sim_with};

fn load(sim: &testkit::Sim, path: &str, priority: Priority) -> Handle<Script> {
    sim.assets().request(path).priority(priority).load()
}

#[test]
fn dependencies_inherit_the_priority() {
    let files = [("low.s", ""), ("normal.s", ""), ("high.s", "depend part.s"), ("part.s", "")];
    let (mut sim, log) = sim_with(0, Streamer::builder().workers(1), &files);
    let _handles = [
        load(&sim, "low.s", Priority::LOW),
        load(&sim, "normal.s", Priority::NORMAL),
        load(&sim, "high.s", Priority::HIGH),
    ];
    sim.run_until_idle();
    assert_eq!(*log.lock().unwrap(), ["high.s", "part.s", "normal.s", "low.s"]);
}

#[test]
fn raising_a_load_raises_the_dependencies_that_it_has_named() {
    let files = [("a.s", "depend b.s"), ("b.s", "depend c.s"), ("c.s", ""), ("other.s", "")];
    let (mut sim, log) = sim_with(0, Streamer::builder().workers(1), &files);
    let a = load(&sim, "a.s", Priority::LOW);
    sim.work(2);
    let _other = load(&sim, "other.s", Priority::NORMAL);
    a.raise_priority(Priority::HIGH);
    sim.streamer.pump();
    sim.run_until_idle();
    assert_eq!(*log.lock().unwrap(), ["a.s", "b.s", "c.s", "other.s"]);
}

#[test]
fn asking_again_at_a_higher_priority_overtakes_in_the_upload_queue() {
    let mut sim = sim(&[("a.s", "texture 2048 2048"), ("b.s", "texture 2048 2048")]);
    let _handles = ["a.s", "b.s"].map(|path| load(&sim, path, Priority::NORMAL));
    sim.frames(1);
    let _again = load(&sim, "b.s", Priority::HIGH);
    assert_eq!(events_until_idle(&mut sim, EventKind::Ready), ["b.s", "a.s"]);
}

#[test]
fn an_urgent_load_passes_a_long_decode_a_full_allowance_and_a_long_upload() {
    let big = "texture 4096 4096";
    let files = [("a.s", big), ("b.s", "work 1000 1"), ("c.s", big), ("urgent.s", "texture 64 64")];
    let (mut sim, _) =
        sim_with(0, Streamer::builder().workers(1).in_flight_limit(60 << 20), &files);
    let batch = sim.assets().preload(["a.s", "c.s", "b.s"]);
    sim.work(10);
    sim.streamer.pump();
    let urgent = load(&sim, "urgent.s", Priority::URGENT);
    sim.work(1);
    sim.streamer.pump();
    assert!(urgent.is_ready());
    assert_eq!(batch.loaded(), 0);
}
