use std::sync::mpsc;
use std::time::Duration;

use hitchless_core::testkit::Sim;
use hitchless_core::*;

use crate::script::{Script, sim, sim_with};

const MS: Duration = Duration::from_millis(1);

/// The length and the uploaded bytes of each pump, until idle.
fn pumps(sim: &mut Sim) -> Vec<(Duration, u64)> {
    let mut all = Vec::new();
    while !sim.streamer.is_idle() {
        sim.frames(1);
        all.push((sim.streamer.stats().last_pump, sim.streamer.stats().last_upload_bytes));
        assert!(all.len() < 10_000);
    }
    all
}

#[test]
fn a_large_texture_is_cut_to_fit_and_the_budget_is_well_used() {
    let mut sim = sim(&[("a.s", "texture 4096 4096")]);
    assert_eq!(sim.assets().budget().time(), 4 * MS);
    let a = sim.assets().load::<Script>("a.s");
    let pumps = pumps(&mut sim);
    assert!(a.is_ready());
    assert!(pumps.iter().all(|&(time, _)| time <= 4 * MS), "{pumps:?}");
    // 64 MiB at 0.5 ms each would fill eight frames to the brim.
    assert!((9..=12).contains(&pumps.len()), "{pumps:?}");
    assert_eq!(sim.streamer.stats().overruns, 0);
}

#[test]
fn slices_shrink_on_a_slow_device() {
    let mut sim = sim(&[("a.s", "texture 512 512")]);
    sim.uploader.set_costs(MS / 10, 40 * MS);
    let _a = sim.assets().load::<Script>("a.s");
    assert!(pumps(&mut sim).iter().all(|&(time, _)| time <= 4 * MS));
}

#[test]
fn the_byte_cap_holds_on_a_device_that_costs_no_time() {
    let mut sim = sim(&[("a.s", "texture 1024 1024; buffer 1048576")]);
    sim.uploader.set_costs(Duration::ZERO, Duration::ZERO);
    sim.assets().set_budget(Budget::default().with_byte_cap(1 << 20));
    let _a = sim.assets().load::<Script>("a.s");
    let bytes: Vec<u64> =
        pumps(&mut sim).iter().map(|&(_, bytes)| bytes).filter(|&b| b > 0).collect();
    assert_eq!(bytes, [1 << 20; 5]);
}

#[test]
fn the_budget_can_change_at_any_time_from_nothing_to_unlimited() {
    let mut sim = sim(&[("a.s", "texture 4096 2048")]);
    let a = sim.assets().load::<Script>("a.s");
    sim.assets().set_budget(Budget::new(MS));
    sim.frames(3);
    assert!(sim.streamer.stats().worst_pump <= MS);

    sim.assets().set_budget(Budget::new(Duration::ZERO));
    let before = sim.uploader.calls().len();
    sim.frames(5);
    assert_eq!(sim.uploader.calls().len(), before + 5, "one step a frame");

    sim.assets().set_budget(Budget::UNLIMITED);
    sim.frames(1);
    assert!(a.is_ready() && sim.streamer.overrun().is_none());
    assert_eq!(Budget::from_millis(f64::INFINITY), Budget::UNLIMITED);
    assert_eq!(Budget::from_millis(f64::NAN).time(), Duration::ZERO);
}

#[test]
fn with_zero_workers_decoding_and_uploading_share_the_budget() {
    let files =
        [("a.s", "work 100 300; texture 1024 1024"), ("b.s", "work 100 300; texture 1024 1024")];
    let (mut sim, _) = sim_with(0, Streamer::builder().workers(0), &files);
    let batch = sim.assets().preload(["a.s", "b.s"]);
    let pumps = pumps(&mut sim);
    assert_eq!(batch.loaded(), 2);
    assert!(pumps.iter().all(|&(time, _)| time <= 4 * MS), "{pumps:?}");
    assert!((16..=22).contains(&pumps.len()), "{pumps:?}");
}

#[test]
fn an_indivisible_step_gets_a_frame_to_itself_and_is_reported() {
    let files = [("a.s", "work 3 100; indivisible 9000"), ("busy.s", "texture 4096 4096")];
    let (mut sim, _) = sim_with(0, Streamer::builder().workers(0).in_flight_limit(1 << 30), &files);
    let [busy, a] = ["busy.s", "a.s"].map(|path| sim.assets().load::<Script>(path));
    let mut overruns = Vec::new();
    while !a.is_done() {
        sim.frames(1);
        overruns
            .extend(sim.streamer.overrun().map(|o| (o.clone(), sim.streamer.stats().last_pump)));
    }
    assert!(!busy.is_done(), "it did not have to wait for the uploads to end");
    let [(overrun, pump)] = &overruns[..] else { panic!("{overruns:?}") };
    assert_eq!((overrun.asset.as_str(), overrun.step), ("a.s", Step::Decode));
    assert_eq!((overrun.predicted, overrun.actual, *pump), (9 * MS, 9 * MS, 9 * MS));
}

#[test]
fn one_stall_is_reported_and_soon_forgotten() {
    let mut sim = sim(&[("a.s", "texture 4096 4096")]);
    let _a = sim.assets().load::<Script>("a.s");
    sim.frames(2);
    sim.uploader.set_costs(50 * MS, MS / 2);
    sim.frames(1);
    let overrun = sim.streamer.overrun().unwrap();
    assert!(overrun.step == Step::Write && overrun.predicted < MS && overrun.actual >= 50 * MS);
    sim.uploader.set_costs(MS / 100, MS / 2);
    assert!(pumps(&mut sim).len() <= 12);
}

#[test]
fn callbacks_are_spread_over_frames_and_do_not_starve_uploads() {
    let mut sim = sim(&[("a.s", ""), ("big.s", "texture 1024 1024")]);
    let (a, (sender, received)) = (sim.assets().load::<Script>("a.s"), mpsc::channel());
    for n in 0..100 {
        let (clock, sender) = (sim.clock.clone(), sender.clone());
        a.on_done(move |_| {
            clock.advance(MS / 2);
            sender.send(n).unwrap();
        });
    }
    let big = sim.assets().load::<Script>("big.s");
    sim.frames(3);
    assert!(big.is_ready());
    assert!(pumps(&mut sim).len() > 8 && sim.streamer.stats().worst_pump <= 4 * MS);
    assert!(received.try_iter().eq(0..100));
}

#[test]
fn buffers_take_turns_with_an_older_texture() {
    let mut sim = sim(&[("a.s", "texture 4096 4096"), ("b.s", "buffer 400000")]);
    let [a, b] = ["a.s", "b.s"].map(|path| sim.assets().load::<Script>(path));
    sim.assets().set_workers(8);
    sim.frames(2);
    assert!(b.is_ready() && !a.is_done());
}

#[test]
fn decoded_bytes_that_wait_for_upload_stay_within_the_allowance_and_one_asset() {
    let (mut sim, _) = sim_with(3, Streamer::builder().workers(4).in_flight_limit(4 << 20), &[]);
    let paths: Vec<_> = (0..40).map(|n| format!("{n}.s")).collect();
    paths.iter().for_each(|path| sim.source.insert(path, "texture 512 512"));
    let batch = sim.assets().preload(&paths);
    let mut most = 0;
    while !batch.is_done() {
        sim.work(usize::MAX);
        most = most.max(sim.streamer.stats().in_flight_bytes);
        sim.streamer.pump();
    }
    assert!((4 << 20..=(5 << 20) + 1000).contains(&most), "{most}");
    sim.run_until_idle();
    assert_eq!((batch.loaded(), sim.streamer.stats().in_flight_bytes), (40, 0));
}

#[test]
fn a_loader_that_holds_more_than_the_allowance_does_not_wait_for_each_of_its_uploads() {
    let text = format!("reserve 100000000; {}", "texture 8 8;".repeat(50));
    let mut sim = sim(&[("a.s", &text)]);
    let a = sim.assets().load::<Script>("a.s");
    sim.work(usize::MAX);
    assert_eq!(a.state(), State::Uploading);
}

#[test]
fn time_that_the_engine_pays_later_counts_against_the_pump() {
    let mut sim = sim(&[]);
    for _ in 0..10 {
        let assets = sim.assets().clone();
        sim.assets().dispatcher().defer(move || assets.charge(MS));
    }
    sim.frames(1);
    let stats = sim.streamer.stats();
    assert_eq!((stats.last_charged, stats.last_pump), (3 * MS, Duration::ZERO));
    assert_eq!((sim.assets().dispatcher().queued(), stats.overruns), (7, 0));
}

#[test]
fn an_upload_goes_on_after_a_stall_although_its_priority_changes_in_every_frame() {
    let mut sim = sim(&[("a.s", "texture 2048 2048")]);
    let a = sim.assets().load::<Script>("a.s");
    sim.frames(1);
    sim.uploader.set_costs(500 * MS, MS / 2);
    sim.frames(1);
    sim.uploader.set_costs(MS / 100, MS / 2);
    for frame in 0..100 {
        a.set_priority(Priority(frame % 2));
        sim.frames(1);
    }
    assert!(a.is_ready());
}
