use std::sync::mpsc;
use std::time::Duration;

use hitchless_core::testkit::VirtualClock;
use hitchless_core::*;

use crate::script::{Script, ScriptLoader, sim};

#[test]
fn a_batch_counts_what_loaded_and_lists_failures_problems_and_warnings() {
    let mut sim =
        sim(&[("a.s", "warn odd"), ("b.s", "depend gone.s"), ("c.s", "dance"), ("d.txt", "")]);
    let batch = sim.assets().preload(["a.s", "b.s", "c.s", "d.txt", "../e.s"]);
    let (sender, received) = mpsc::channel();
    batch.on_done(move |result| sender.send(result.unwrap_err().path().to_owned()).unwrap());
    assert_eq!(
        (batch.total(), batch.loaded(), batch.progress(), batch.is_done()),
        (5, 0, 0.0, false)
    );
    sim.run_until_idle();
    assert_eq!(
        (batch.loaded(), batch.failed(), batch.progress(), batch.is_done()),
        (2, 3, 1.0, true)
    );

    let kinds = |errors: Vec<Error>| {
        errors.iter().map(|e| format!("{} {}", e.path(), e.kind().name())).collect::<Vec<_>>()
    };
    assert_eq!(kinds(batch.failures()), ["c.s malformed", "d.txt unsupported", "../e.s bad_path"]);
    assert_eq!(kinds(batch.problems()), ["gone.s not_found"]);
    assert_eq!(batch.warnings()[0].to_string(), "a.s: odd");
    assert_eq!(batch.handles()[1].path(), "b.s");
    assert_eq!(received.try_iter().collect::<Vec<_>>(), ["c.s"]);
}

#[test]
fn what_a_dropped_batch_loaded_stays_and_counts_at_once_in_the_next() {
    let mut sim = sim(&[("a.s", "texture 8 8"), ("b.s", ""), ("c.s", ""), ("d.s", "")]);
    sim.assets().preload(["a.s", "b.s", "c.s"]).wait().unwrap();
    sim.run_until_idle();

    let same = sim.assets().preload(["a.s", "b.s"]);
    assert_eq!((same.is_done(), same.loaded(), same.progress()), (true, 2, 1.0));
    let more = sim.assets().preload(["a.s", "b.s", "c.s", "d.s"]);
    assert_eq!((more.is_done(), more.loaded(), more.progress()), (false, 3, 0.75));
    assert!(sim.assets().preload([""; 0]).is_done());
    assert_eq!(sim.source.reads("a.s"), 1);
}

#[test]
fn dropping_a_batch_cancels_only_what_is_not_loaded() {
    let mut sim = sim(&[("a.s", ""), ("b.s", "")]);
    sim.source.hold("b.s");
    let batch = sim.assets().preload(["a.s", "b.s"]);
    sim.frames(1);
    drop(batch);
    sim.run_until_idle();
    assert!(sim.assets().load::<Script>("a.s").is_ready());
    assert_eq!(sim.assets().load::<Script>("b.s").state(), State::Queued);
}

#[test]
fn progress_weighs_by_bytes_and_counts_a_shared_dependency_once() {
    let (big, small) = (" ".repeat(3_000_000), " ".repeat(1_000_000));
    let files = [
        ("a.s", "depend big.s; depend small.s"),
        ("b.s", "depend small.s"),
        ("big.s", &big),
        ("small.s", &small),
    ];
    let mut sim = sim(&files);
    sim.source.hold("big.s");
    let batch = sim.assets().batch(["a.s", "b.s"].map(|path| sim.assets().load::<Script>(path)));
    sim.frames(2);
    assert!((batch.progress() - 0.25).abs() < 0.01, "{}", batch.progress());
}

/// Time passes whenever it is looked at.
struct Hasty(VirtualClock);

impl Clock for Hasty {
    fn now(&self) -> Duration {
        self.0.advance(Duration::from_micros(100));
        self.0.now()
    }
}

#[test]
fn a_large_batch_makes_most_of_its_requests_later() {
    let source = testkit::GatedSource::new();
    let paths: Vec<_> = (0..2000).map(|n| format!("{n}.s")).collect();
    paths.iter().for_each(|path| source.insert(path, ""));
    let builder = Streamer::builder().workers(0).source(source).loader(ScriptLoader::default());
    let streamer = builder.clock(Hasty(VirtualClock::new())).build();
    let batch = streamer.assets().preload(&paths);
    assert!(batch.handles().len() < 500 && batch.total() == 2000 && !batch.is_done());
    batch.wait().unwrap();
    assert!(batch.handles().iter().map(AnyHandle::path).eq(&paths));
}

#[test]
fn members_that_are_added_before_the_first_pump_count_against_what_was_loaded_already() {
    let mut sim = sim(&[("a.s", ""), ("b.s", ""), ("c.s", ""), ("d.s", "")]);
    let _loaded = sim.assets().load::<Script>("a.s");
    sim.run_until_idle();
    let mut batch = sim.assets().preload(["a.s", "b.s"]);
    batch.add(sim.assets().load::<Script>("c.s"));
    batch.add(sim.assets().load::<Script>("d.s"));
    assert_eq!(batch.progress(), 0.25);
}
