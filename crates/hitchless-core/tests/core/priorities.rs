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

/// The order in which loaders return, after `steer` has had two requests of high priority for one asset.
fn order_after(steer: impl FnOnce(&mut Vec<Handle<Script>>)) -> Vec<String> {
    let files = [("a.s", "depend part.s"), ("part.s", ""), ("other.s", "")];
    let (mut sim, log) = sim_with(0, Streamer::builder().workers(1), &files);
    let mut requests = vec![load(&sim, "a.s", Priority::HIGH), load(&sim, "a.s", Priority::HIGH)];
    while log.lock().unwrap().is_empty() {
        sim.work(1);
    }
    let _other = load(&sim, "other.s", Priority::NORMAL);
    steer(&mut requests);
    sim.streamer.pump();
    sim.run_until_idle();
    log.lock().unwrap()[1..].to_vec()
}

#[test]
fn an_asset_and_its_dependencies_have_the_highest_priority_of_those_who_want_it() {
    let (stays, falls) = (["part.s", "other.s"], ["other.s", "part.s"]);
    assert_eq!(order_after(|both| both[0].set_priority(Priority::LOW)), stays);
    assert_eq!(
        order_after(|both| both.iter().for_each(|it| it.set_priority(Priority::LOW))),
        falls
    );
    let lower_one_and_drop_the_other = |both: &mut Vec<Handle<Script>>| {
        both[0].set_priority(Priority::LOW);
        both.pop();
    };
    assert_eq!(order_after(lower_one_and_drop_the_other), falls);
}

#[test]
fn a_batch_that_is_lowered_is_overtaken_in_the_upload_queue() {
    let mut sim = sim(&[("a.s", "texture 2048 2048"), ("b.s", "texture 2048 2048")]);
    let batch = sim.assets().preload_at(["a.s"], Priority::HIGH);
    let _b = load(&sim, "b.s", Priority::NORMAL);
    sim.frames(1);
    batch.set_priority(Priority::LOW);
    assert_eq!(events_until_idle(&mut sim, EventKind::Ready), ["b.s", "a.s"]);
}

#[test]
fn a_task_that_is_lowered_runs_later() {
    let mut sim = sim(&[]);
    let (order, ran) = std::sync::mpsc::channel();
    let [first, _second] =
        [(1, Priority::HIGH), (2, Priority::NORMAL)].map(|(number, priority)| {
            let order = order.clone();
            sim.assets().tasks().spawn(priority, move |_| order.send(number).unwrap())
        });
    first.set_priority(Priority::LOW);
    sim.run_until_idle();
    assert_eq!(ran.try_iter().collect::<Vec<_>>(), [2, 1]);
}
