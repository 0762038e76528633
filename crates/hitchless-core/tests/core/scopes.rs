use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use hitchless_core::testkit::Recorded;
use hitchless_core::*;

use crate::script::{Script, pattern, sim, sim_with};

fn texture(scope: &AsyncScope, side: u32) -> Decoded<Texture> {
    let desc = TextureDesc::new(side, side, TextureFormat::Rgba8);
    scope.create_texture("made", desc, pattern(desc.byte_len() as usize)).unwrap()
}

#[test]
fn a_scope_decodes_on_its_own_thread_and_touches_no_graphics_api_until_it_ends() {
    let files = [
        ("a.s", "need b.s; depend c.s; children 3; embed e value 9"),
        ("b.s", "value 4; texture 8 8"),
        ("c.s", "buffer 16"),
    ];
    let mut sim = sim(&files);
    let scope = sim.assets().scope();
    let a = scope.load::<Script>("a.s").unwrap();
    assert_eq!((a.value, sim.work(9)), (10, 0));
    assert!(a.dependencies.iter().all(|dependency| dependency.partial().is_some()));
    sim.frames(3);
    assert!(sim.uploader.calls().is_empty() && !a.handle().is_done());

    drop(scope);
    sim.frames(1);
    assert!(a.handle().is_ready() && a.dependencies[0].get().unwrap().textures[0].is_uploaded());
    assert_eq!(sim.assets().load::<Script>("a.s"), *a.handle());
}

#[test]
fn made_textures_and_meshes_are_uploaded_in_slices_even_if_only_their_values_are_kept() {
    let mut sim = sim(&[]);
    let scope = sim.assets().scope();
    let large = (*texture(&scope, 4096)).clone();
    let picture =
        scope.create_picture("map", 2, vec![200; 16], TextureSettings::default()).unwrap();
    let points = MeshData::new(Topology::Points, vec![[1.0; 3]]);
    let mesh = scope.create_mesh("hill", points, MeshSettings::default()).unwrap();
    drop(scope);
    assert!(
        sim.run_until_idle() > 8 && sim.streamer.stats().worst_pump <= Duration::from_millis(4)
    );
    assert!(large.gpu::<Recorded>().unwrap().bytes == pattern(64 << 20));
    assert_eq!(picture.gpu::<Recorded>().unwrap().bytes, [200; 20]);
    assert!(mesh.is_uploaded() && mesh.handle().path() == "hill");

    drop((large, picture, mesh));
    sim.run_until_idle();
    assert_eq!(sim.uploader.live_objects(), 0, "what no path names is not cached");
}

#[test]
fn only_the_outermost_scope_commits_even_by_a_panic_and_commit_hands_over_early() {
    let mut sim = sim(&[]);
    let assets = sim.assets().clone();
    let mut made = Vec::new();
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        let outer = assets.scope();
        made.push(texture(&assets.scope(), 1));
        sim.frames(1);
        assert!(assets.is_async_thread() && !made[0].is_uploaded());

        let early = outer.commit();
        made.push(texture(&outer, 1));
        sim.frames(1);
        assert!(
            early.is_done()
                && early.total() == 1
                && made[0].is_uploaded()
                && !made[1].is_uploaded()
        );
        panic!("on purpose");
    }));
    assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&"on purpose"));
    sim.frames(1);
    assert!(made[1].is_uploaded() && !assets.is_async_thread());
}

#[test]
fn a_scope_belongs_to_one_thread_and_one_streamer() {
    let (ours, theirs) = (sim(&[]), sim(&[]));
    let (_scope, assets) = (ours.assets().scope(), ours.assets().clone());
    assert!(assets.is_async_thread() && !theirs.assets().is_async_thread());
    assert!(!thread::spawn(move || assets.is_async_thread()).join().unwrap());
}

#[test]
fn flush_uploads_what_every_scope_has_recorded_now_whatever_the_budget() {
    let mut sim = sim(&[("unrelated.s", "")]);
    sim.source.hold("unrelated.s");
    let (assets, step) = (sim.assets().clone(), Barrier::new(2));
    let _unrelated = assets.load::<Script>("unrelated.s");
    assets.set_budget(Budget::new(Duration::ZERO));
    let committed = texture(&assets.scope(), 2048);
    thread::scope(|threads| {
        threads.spawn(|| {
            let scope = assets.scope();
            let open = texture(&scope, 512);
            step.wait();
            step.wait();
            assert!(open.handle().is_ready());
        });
        step.wait();
        sim.streamer.flush();
        step.wait();
    });
    assert!(committed.handle().is_ready() && sim.streamer.stats().frames == 0);
}

#[test]
fn a_scope_on_the_only_worker_waits_for_no_queued_load_and_no_full_allowance() {
    let files =
        [("full.s", "texture 512 512"), ("a.s", "need b.s"), ("b.s", "reserve 9000000; value 3")];
    let (mut sim, _) = sim_with(0, Streamer::builder().workers(1).in_flight_limit(1000), &files);
    let assets = sim.assets().clone();
    let _full = assets.load::<Script>("full.s");
    let mut task = sim
        .assets()
        .tasks()
        .spawn(Priority::NORMAL, move |_| assets.scope().load::<Script>("a.s").unwrap());
    let queued = sim.assets().load::<Script>("b.s");
    sim.work(2);
    let a = task.try_take().unwrap().unwrap();
    assert_eq!((a.value, queued.state()), (3, State::Queued));
    sim.run_until_idle();
    assert!(a.handle().is_ready() && queued.is_ready());
}

#[test]
fn a_scope_that_is_stuck_in_a_read_holds_up_no_other_and_what_is_decoded_is_shared() {
    let sim = sim(&[
        ("slow.s", "need shared.s"),
        ("quick.s", "need shared.s"),
        ("shared.s", "texture 4 4"),
    ]);
    sim.source.hold("slow.s");
    let assets = sim.assets().clone();
    let slow = thread::spawn(move || assets.scope().load::<Script>("slow.s").unwrap());
    while sim.source.waiting().is_empty() {
        thread::yield_now();
    }
    let quick = sim.assets().scope().load::<Script>("quick.s").unwrap();
    sim.source.release("slow.s");
    assert_eq!(slow.join().unwrap().dependencies[0].id(), quick.dependencies[0].id());
    assert_eq!(sim.source.reads("shared.s"), 1);
}

#[test]
fn failures_in_a_scope_are_errors_and_waiting_in_one_does_not_hang() {
    let sim = sim(&[("a.s", "need a.s"), ("b.s", "texture 4 4; panic"), ("c.s", "depend gone.s")]);
    let scope = sim.assets().scope();
    let kind = |path| scope.load::<Script>(path).unwrap_err().kind();
    assert_eq!(
        ["a.s", "b.s", "gone.s"].map(kind),
        [ErrorKind::Cycle, ErrorKind::Panicked, ErrorKind::NotFound]
    );
    let short =
        scope.create_texture("short", TextureDesc::new(2, 2, TextureFormat::R8), vec![0; 3]);
    assert_eq!(short.unwrap_err().to_string(), "short: the texture needs 4 bytes and has 3");
    assert!(scope.create_picture("ragged", 2, vec![0; 12], TextureSettings::default()).is_err());

    let lacking = scope.load::<Script>("c.s").unwrap();
    assert!(texture(&scope, 4).handle().wait().is_ok() && lacking.handle().wait().is_ok());
    assert_eq!(lacking.handle().problems().len(), 1);
}

#[test]
fn an_open_scope_holds_up_no_other_thread_that_wants_its_asset_and_a_retry_reads_again() {
    let mut sim = sim(&[]);
    let scope = sim.assets().scope();
    assert!(scope.load::<Script>("a.s").is_err());
    sim.source.insert("a.s", "texture 4 4");
    let ours = scope.load::<Script>("a.s").unwrap();
    let assets = sim.assets().clone();
    let theirs = thread::spawn(move || assets.load::<Script>("a.s")).join().unwrap();
    sim.frames(1);
    assert!(theirs.is_ready() && theirs == *ours.handle());
}
