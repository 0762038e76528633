use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};

use hitchless_core::testkit::Recorded;
use hitchless_core::*;

use crate::script::{Script, events, pattern, sim, sim_with};

#[test]
fn a_load_passes_through_its_states_and_becomes_ready_only_in_a_pump() {
    let mut sim = sim(&[("a.s", "work 2 1; depend b.s; texture 4 4"), ("b.s", "")]);
    sim.source.hold("a.s");
    sim.source.hold("b.s");
    let a = sim.assets().load::<Script>("a.s");
    assert_eq!((a.state(), sim.assets().pending()), (State::Queued, 1));
    sim.work(9);
    assert_eq!(a.state(), State::Reading);
    sim.source.release("a.s");
    sim.work(1);
    assert_eq!(a.state(), State::Decoding);
    sim.work(9);
    assert_eq!((a.state(), sim.assets().pending()), (State::Uploading, 2));
    sim.streamer.pump();
    assert_eq!(a.state(), State::Waiting);
    assert!(a.get().is_none() && a.partial().unwrap().textures[0].is_uploaded());

    sim.source.release("b.s");
    sim.work(9);
    assert_eq!((a.state(), sim.assets().pending()), (State::Waiting, 2));
    assert!(a.progress() < 1.0);
    sim.streamer.pump();
    assert_eq!((a.state(), a.progress(), sim.assets().pending()), (State::Ready, 1.0, 0));
    assert_eq!(events(&sim, EventKind::Ready), ["b.s", "a.s"]);
}

#[test]
fn every_spelling_of_a_path_shares_one_decode_and_other_settings_do_not() {
    let mut sim = sim(&[("d/\u{e9}.s", "")]);
    let spellings = ["d/\u{e9}.s", "./d//\u{e9}.s", "d\\e\u{301}.s", "x/../d/\u{e9}.s"];
    let handles = spellings.map(|path| sim.assets().load::<Script>(path));
    let untyped = sim.assets().load_any(spellings[0]);
    sim.run_until_idle();
    assert!(handles.iter().all(|handle| *handle == handles[0] && handle.is_ready()));
    assert_eq!(untyped.typed::<Script>(), Some(handles[0].clone()));
    assert!(untyped.typed::<String>().is_none());
    assert_eq!(sim.source.reads(spellings[0]), 1);

    let other = sim.assets().request::<Script>(spellings[0]).settings(1).load();
    sim.run_until_idle();
    assert_ne!(other.id(), handles[0].id());
    assert_eq!(sim.source.reads(spellings[0]), 2);
}

#[test]
fn a_chain_of_twenty_thousand_needs_loads_and_unloads_on_one_worker_or_none() {
    for workers in [0, 1] {
        let (mut sim, _) = sim_with(0, Streamer::builder().workers(workers), &[("20000.s", "")]);
        for n in 0..20_000 {
            sim.source
                .insert(&format!("{n}.s"), format!("reserve 1000000; value 1; need {}.s", n + 1));
        }
        let top = sim.assets().load::<Script>("0.s");
        sim.run_until_idle();
        assert_eq!(top.get().unwrap().value, 20_000);
        // The handle outlives the streamer, so the whole chain goes in this one drop.
        drop(sim);
        drop(top);
    }
}

#[test]
fn a_callback_runs_once_in_a_pump_and_may_start_a_load() {
    let mut sim = sim(&[("a.s", "value 3"), ("b.s", "value 4")]);
    let (sender, received) = mpsc::channel();
    let (a, assets) = (sim.assets().load::<Script>("a.s"), sim.assets().clone());
    a.on_done(move |a| sender.send((a.unwrap().value, assets.load::<Script>("b.s"))).unwrap());
    sim.work(9);
    assert!(received.try_recv().is_err());
    sim.run_until_idle();
    let (value, b) = received.try_recv().unwrap();
    assert_eq!((value, b.get().unwrap().value), (3, 4));

    let (sender, late) = mpsc::channel();
    a.on_done(move |a| sender.send(a.is_ok()).unwrap());
    assert!(late.try_recv().is_err());
    sim.frames(2);
    assert_eq!(late.try_iter().collect::<Vec<_>>(), [true]);
}

#[test]
fn a_panic_in_a_callback_leaves_the_streamer_usable() {
    let mut sim = sim(&[("a.s", "")]);
    let (a, (sender, received)) = (sim.assets().load::<Script>("a.s"), mpsc::channel());
    a.on_done(|_| panic!("on purpose"));
    a.on_done(move |_| sender.send(()).unwrap());
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| sim.frames(1))).is_err());
    sim.frames(1);
    assert!(received.try_recv().is_ok());
    assert_eq!(events(&sim, EventKind::Ready), ["a.s"]);
    assert!(
        sim.assets()
            .load::<Script>("none.s")
            .wait()
            .is_err_and(|e| e.kind() == ErrorKind::NotFound)
    );
}

#[test]
fn a_handle_can_be_awaited() {
    let mut sim = sim(&[("a.s", "value 5")]);
    let mut a = pin!(sim.assets().load::<Script>("a.s"));
    let mut cx = Context::from_waker(Waker::noop());
    assert!(a.as_mut().poll(&mut cx).is_pending());
    sim.run_until_idle();
    assert!(matches!(a.poll(&mut cx), Poll::Ready(Ok(script)) if script.value == 5));
}

#[test]
fn with_async_loading_off_a_load_is_finished_except_inside_a_pump() {
    let mut sim =
        sim(&[("a.s", "depend b.s"), ("b.s", "texture 2048 2048"), ("c.s", ""), ("d.s", "")]);
    assert!(sim.assets().async_loading());
    sim.assets().set_async_loading(false);
    let a = sim.assets().load::<Script>("a.s");
    assert!(a.get().unwrap().dependencies[0].get().unwrap().textures[0].is_uploaded());

    let (assets, (sender, received)) = (sim.assets().clone(), mpsc::channel());
    a.on_done(move |_| {
        let c = assets.load::<Script>("c.s");
        sender.send((c.is_done(), c.wait().unwrap_err())).unwrap();
    });
    assert!(sim.assets().preload(["d.s"]).is_done());
    assert!(received.try_recv().is_err(), "a blocking call runs no callbacks");
    sim.streamer.pump();
    let (done, error) = received.try_recv().unwrap();
    assert_eq!((done, error.kind(), error.path()), (false, ErrorKind::WrongThread, "c.s"));
    assert_eq!(events(&sim, EventKind::Ready), ["b.s", "a.s", "d.s"]);
}

#[test]
fn layers_and_levels_arrive_whole_however_they_are_cut() {
    for cap in [1, 1000, 50_000] {
        let mut sim = sim(&[("a.s", "texture 67 33 3; buffer 40004")]);
        sim.assets().set_budget(Budget::default().with_byte_cap(cap));
        let a = sim.assets().load::<Script>("a.s");
        sim.run_until_idle();
        let a = a.get().unwrap();
        let len = a.textures[0].desc().byte_len() as usize;
        assert_eq!(a.textures[0].gpu::<Recorded>().unwrap().bytes, pattern(len));
        assert_eq!(a.buffers[0].gpu::<Recorded>().unwrap().bytes, pattern(40_004));
        assert!(a.textures[0].data().is_none());
    }
}

#[test]
fn an_asset_reports_a_change_as_each_of_its_parts_arrives() {
    let mut sim = sim(&[("a.s", "depend b.s; depend c.s"), ("b.s", ""), ("c.s", "")]);
    ["b.s", "c.s"].iter().for_each(|path| sim.source.hold(path));
    let _a = sim.assets().load::<Script>("a.s");
    sim.frames(1);
    assert_eq!(events(&sim, EventKind::Changed), ["a.s"]);
    sim.frames(1);
    assert!(sim.streamer.events().is_empty());
    sim.source.release("b.s");
    sim.frames(1);
    assert_eq!(events(&sim, EventKind::Ready), ["b.s"]);
    assert_eq!(events(&sim, EventKind::Changed), ["a.s"]);
}

#[test]
fn children_and_embedded_assets_load_beside_their_parent() {
    let mut sim = sim(&[("a.s", "embed inner value 7; children 4")]);
    let a = sim.assets().load::<Script>("a.s");
    sim.work(1);
    assert_eq!(sim.streamer.stats().queued_jobs, 5);
    sim.run_until_idle();
    let a = a.get().unwrap();
    assert_eq!((a.value, a.dependencies[0].get().unwrap().value), (10, 7));
    assert_eq!(a.dependencies[0].path(), "a.s#inner");
}

#[test]
fn a_held_read_holds_up_nothing_else() {
    let mut sim = sim(&[("slow.s", ""), ("quick.s", "texture 8 8")]);
    sim.source.hold("slow.s");
    let [slow, quick] = ["slow.s", "quick.s"].map(|path| sim.assets().load::<Script>(path));
    sim.frames(1);
    assert!(quick.is_ready() && !slow.is_done());
}

#[test]
fn the_longest_extension_and_then_the_later_loader_wins() {
    let says = |name: &'static str| move |_: &[u8]| Ok(name.to_owned());
    let builder = Streamer::builder()
        .loader_fn(&["level.json"], says("level"))
        .loader_fn(&["json"], says("early"))
        .loader_fn(&["json"], says("late"));
    let (sim, _) = sim_with(0, builder, &[("a.LEVEL.json", ""), ("a.json", "")]);
    assert_eq!(*sim.assets().load::<String>("a.LEVEL.json").wait().unwrap(), "level");
    assert_eq!(*sim.assets().load::<String>("a.json").wait().unwrap(), "late");
}

#[test]
fn detached_uploads_advance_only_in_their_own_pump() {
    let mut sim = sim(&[("a.s", "texture 64 64")]);
    let mut uploads = sim.streamer.detach_uploads().unwrap();
    assert!(sim.streamer.detach_uploads().is_none());
    let a = sim.assets().load::<Script>("a.s");
    sim.frames(3);
    assert_eq!((a.state(), sim.uploader.calls().len()), (State::Uploading, 0));
    assert_eq!(uploads.pump(Budget::default()), None);
    sim.frames(1);
    assert!(a.is_ready());
}

#[test]
fn a_placeholder_is_made_once() {
    let mut sim = sim(&[]);
    let textures = [0, 1].map(|_| sim.streamer.placeholder([1, 2, 3, 4]).unwrap());
    assert_eq!(textures[1].gpu::<Recorded>().unwrap().bytes, [1, 2, 3, 4]);
    assert_eq!(sim.uploader.live_objects(), 1);
}

#[test]
fn a_callback_that_renews_itself_cannot_keep_an_unlimited_pump_going() {
    fn renew(handle: Handle<Script>) {
        handle.clone().on_done(move |_| renew(handle));
    }
    let mut sim = sim(&[("a.s", "")]);
    sim.assets().set_budget(Budget::UNLIMITED);
    renew(sim.assets().load("a.s"));
    sim.frames(2);
    assert!(!sim.streamer.is_idle());
}
