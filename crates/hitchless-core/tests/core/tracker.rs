use hitchless_core::*;

use crate::script::{Script, sim};

fn counts(tracker: &ProgressTracker) -> [usize; 3] {
    let overall = tracker.overall();
    [overall.total_builds, overall.completed_builds, overall.failed_builds]
}

#[test]
fn jobs_report_without_any_pump_and_odd_values_are_clamped_or_ignored() {
    let sim = sim(&[]);
    let tracker = sim.assets().tracker();
    assert!(!tracker.has_active_builds() && tracker.overall().current.is_none());
    tracker.start_build(1, BuildKind::Terrain, "island");
    tracker.start_build(2, BuildKind::Shader, "water");
    tracker.start_build(2, BuildKind::Other, "again");
    for (id, value) in [(2, -3.0), (2, f64::NAN), (9, 0.7), (1, 0.5)] {
        tracker.update_progress(id, value);
    }
    tracker.complete_build(9);
    let builds: Vec<_> = tracker
        .active_builds()
        .iter()
        .map(|b| (b.id, b.kind, b.name.to_string(), b.progress))
        .collect();
    assert_eq!(
        builds,
        [
            (BuildId::Job(1), BuildKind::Terrain, "island".into(), 0.5),
            (BuildId::Job(2), BuildKind::Shader, "water".into(), 0.0)
        ]
    );
    let overall = tracker.overall();
    assert_eq!((overall.total_progress, &*overall.current.unwrap().name), (0.25, "island"));

    tracker.update_progress(1, 40.0);
    assert_eq!((tracker.active_builds()[0].progress, tracker.overall().total_progress), (1.0, 0.5));
    tracker.complete_build(1);
    assert_eq!(tracker.overall().current.unwrap().kind, BuildKind::Shader);
    tracker.fail_build(2, "no water");
    assert_eq!(
        (tracker.has_active_builds(), tracker.overall().total_progress, counts(&tracker)),
        (false, 1.0, [2, 1, 1])
    );

    tracker.start_build(1, BuildKind::Sound, "the next period");
    assert_eq!((tracker.overall().total_progress, counts(&tracker)), (0.0, [1, 0, 0]));
}

#[test]
fn a_guard_fails_its_build_if_dropped_unfinished_and_never_ends_another() {
    let sim = sim(&[]);
    let tracker = sim.assets().tracker();
    let [done, dropped, outlived] =
        [1, 2, 3].map(|id| tracker.start_guarded(id, BuildKind::Other, "save"));
    let handle = dropped.handle();
    done.complete();
    drop(dropped);
    assert_eq!(counts(&tracker), [3, 1, 1]);
    assert_eq!(handle.error().unwrap().to_string(), "save: the job was dropped unfinished");

    tracker.complete_build(3);
    tracker.start_build(3, BuildKind::Other, "another");
    outlived.fail("too late");
    assert_eq!((tracker.has_active_builds(), counts(&tracker)), (true, [1, 0, 0]));
}

#[test]
fn every_load_reports_with_its_kind_and_a_cancelled_one_is_not_counted() {
    let mut sim = sim(&[("a.s", "depend b.s; depend gone.s"), ("b.s", ""), ("c.s", "")]);
    ["b.s", "c.s"].iter().for_each(|path| sim.source.hold(path));
    let tracker = sim.assets().tracker();
    let (a, c) = (sim.assets().load::<Script>("a.s"), sim.assets().preload(["c.s"]));
    let scope = sim.assets().scope();
    scope.create_picture("made", 1, vec![0; 4], TextureSettings::default()).unwrap();
    sim.frames(1);
    let builds = tracker.active_builds();
    assert_eq!(
        builds.iter().map(|build| &*build.name).collect::<Vec<_>>(),
        ["a.s", "c.s", "made", "b.s"]
    );
    assert_eq!((builds[0].id, builds[2].kind), (BuildId::Asset(a.id()), BuildKind::Texture));

    drop((c, scope));
    sim.source.release("b.s");
    sim.run_until_idle();
    assert_eq!((tracker.has_active_builds(), counts(&tracker)), (false, [4, 3, 1]));
}

#[test]
fn total_progress_never_falls_within_a_busy_period_as_builds_join_and_end() {
    for seed in 0..50 {
        let (mut sim, mut rng) = (sim(&[]), fastrand::Rng::with_seed(seed));
        let tracker = sim.assets().tracker();
        let long = tracker.start_guarded(99, BuildKind::Scene, "keeps the period open");
        let (mut shown, mut loads) = (0.0, Vec::new());
        for step in 0..200 {
            let id = rng.u64(..6);
            match rng.u8(..7) {
                0 => tracker.start_build(id, BuildKind::Other, "job"),
                1 => tracker.update_progress(id, rng.f64() * 1.4 - 0.2),
                2 => tracker.complete_build(id),
                3 => tracker.fail_build(id, "no"),
                4 => {
                    sim.source.insert(
                        &format!("{step}.s"),
                        format!("work 2 1;{}", " ".repeat(rng.usize(..90_000))),
                    );
                    loads.push(sim.assets().load::<Script>(&format!("{step}.s")));
                }
                5 => drop(loads.pop()),
                _ => _ = sim.work(3),
            }
            sim.streamer.pump();
            let now = tracker.overall().total_progress;
            assert!(shown <= now && now < 1.0, "{shown} then {now}");
            shown = now;
        }
        assert!(shown > 0.5);
        long.complete();
    }
}

#[test]
fn one_batch_covers_loads_and_a_job_of_the_game() {
    for cached in [false, true] {
        let mut sim = sim(&[("a.s", "")]);
        if cached {
            sim.assets().preload(["a.s"]).wait().unwrap();
        }
        let job = sim.assets().tracker().start_guarded(1, BuildKind::Terrain, "island");
        let mut batch = sim.assets().preload(["a.s"]);
        batch.add(job.handle());
        sim.frames(2);
        assert_eq!(
            (batch.total(), batch.loaded(), batch.is_done(), batch.progress()),
            (2, 1, false, 0.5)
        );
        job.update_progress(0.5);
        assert_eq!(batch.progress(), 0.75);
        job.fail("out of sand");
        assert_eq!(batch.wait().unwrap_err().to_string(), "island: out of sand");
    }
}
