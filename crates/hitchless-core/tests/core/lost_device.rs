//! A device that is lost, and the uploader that takes its place.

use hitchless_core::testkit::{Recorded, RecordingUploader};
use hitchless_core::*;

use crate::script::{Script, events_until_idle, pattern, sim};
use crate::streaming::{gallery, level, load, settle};

#[test]
fn loads_fail_as_lost_and_all_that_is_claimed_comes_back_behind_its_handles() {
    let mut sim = sim(&[
        ("ship.s", "depend sail.s; buffer 40"),
        ("sail.s", "texture 8 8"),
        ("cached.s", "buffer 8"),
        ("late.s", "buffer 16"),
        ("text.s", "value 1"),
    ]);
    let [ship, cached, text] =
        ["ship.s", "cached.s", "text.s"].map(|path| sim.assets().load::<Script>(path));
    sim.run_until_idle();
    drop(cached);
    sim.uploader.lose_device();
    let late = sim.assets().load::<Script>("late.s");
    let error = late.wait().unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::DeviceLost, "late.s"));
    assert!(sim.streamer.stats().is_device_lost && !ship.get().unwrap().buffers[0].is_uploaded());

    let new = RecordingUploader::new(&sim.clock);
    sim.streamer.replace_uploader(new.clone());
    let mut swapped = events_until_idle(&mut sim, EventKind::Swapped);
    swapped.sort();
    assert_eq!(swapped, ["late.s", "sail.s", "ship.s"]);
    let ship = ship.get().unwrap();
    let sail = ship.dependencies[0].get().unwrap();
    assert_eq!(ship.buffers[0].gpu::<Recorded>().unwrap().bytes, pattern(40));
    assert_eq!(sail.textures[0].gpu::<Recorded>().unwrap().bytes, pattern(256));
    assert!(late.is_ready() && text.is_ready() && !sim.streamer.stats().is_device_lost);
    assert_eq!((sim.uploader.live_objects(), new.live_objects()), (0, 3));
    assert_eq!(sim.source.reads("text.s"), 1);

    let cached = sim.assets().load::<Script>("cached.s").wait().unwrap();
    assert!(cached.buffers[0].is_uploaded());
}

#[test]
fn a_device_can_be_lost_at_any_moment_of_streaming() {
    for seed in 0..60 {
        let (mut rng, budget) = (fastrand::Rng::with_seed(seed), 1 << 20);
        let builder = Streamer::builder().workers([0, 1, 3][seed as usize % 3]).gpu_budget(budget);
        let slow = Budget::default().with_byte_cap(40_000);
        let mut sim = gallery(seed, builder.budget(slow), 2);
        let handles = [0, 1].map(|number| load(&sim, number));
        let mut uploaders = vec![sim.uploader.clone()];
        for _ in 0..3 {
            for is_lost in [rng.bool(), false] {
                for _ in 0..rng.u32(..12) {
                    sim.work(rng.usize(..4));
                    sim.streamer.pump();
                }
                uploaders.last().filter(|_| is_lost).inspect(|it| it.lose_device());
            }
            uploaders.push(RecordingUploader::new(&sim.clock));
            sim.streamer.replace_uploader(uploaders.last().unwrap().clone());
        }
        settle(&mut sim);
        assert_eq!(handles.each_ref().map(level), [0, 0]);
        let objects: Vec<_> = uploaders.iter().map(RecordingUploader::live_objects).collect();
        assert_eq!(objects, [0, 0, 0, 4]);
        assert!(uploaders.iter().all(|it| it.take_peak_bytes() <= budget));
    }
}

#[test]
fn what_cannot_be_read_for_the_new_device_is_tried_again() {
    let mut sim = gallery(0, Streamer::builder().workers(1), 1);
    let wall = load(&sim, 0);
    sim.run_until_idle();
    sim.source.fail("0.square", Error::new(ErrorKind::Io, "the server is away"));
    sim.streamer.replace_uploader(RecordingUploader::new(&sim.clock));
    assert_eq!(events_until_idle(&mut sim, EventKind::ReloadFailed), ["0.square"]);
    assert!(!wall.get().unwrap().is_uploaded());
    sim.source.insert("0.square", "512");
    settle(&mut sim);
    assert_eq!(level(&wall), 0);
}
