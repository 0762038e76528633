//! What only real threads can show.

use std::collections::HashSet;
use std::sync::{Arc, Barrier, Mutex, OnceLock, mpsc};
use std::thread;

use hitchless_core::testkit::{GatedSource, RecordingUploader, VirtualClock};
use hitchless_core::*;

use crate::random_graphs::random_script;
use crate::script::{Script, ScriptLoader};

fn text_streamer(workers: usize, parse: impl Fn() -> String + Send + Sync + 'static) -> Streamer {
    let source = GatedSource::new();
    (0..100).for_each(|n| source.insert(&format!("{n}.txt"), "text"));
    Streamer::builder()
        .workers(workers)
        .source(source)
        .loader_fn(&["txt"], move |_| Ok(parse()))
        .build()
}

pub(crate) fn pump_until(streamer: &mut Streamer, mut done: impl FnMut(&Streamer) -> bool) {
    while !done(streamer) {
        streamer.pump();
        thread::yield_now();
    }
}

#[test]
fn there_is_a_worker_for_each_core_and_all_of_them_work_at_once() {
    let cores = thread::available_parallelism().unwrap().get();
    assert_eq!(Streamer::builder().build().assets().workers(), cores);

    let all_here = Barrier::new(5);
    let streamer = text_streamer(5, move || {
        all_here.wait();
        thread::current().name().unwrap().to_owned()
    });
    let handles: Vec<Handle<String>> =
        (0..5).map(|n| streamer.assets().load(&format!("{n}.txt"))).collect();
    assert_eq!(
        handles.iter().map(|handle| handle.wait().unwrap()).collect::<HashSet<_>>().len(),
        5
    );
}

#[test]
#[cfg(target_os = "linux")]
fn workers_have_the_game_s_priority_so_that_a_busy_game_cannot_starve_them() {
    let niceness = || {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        stat.rsplit(") ").next().unwrap().split(' ').nth(16).unwrap().to_owned()
    };
    let of_worker = text_streamer(1, niceness).assets().load::<String>("0.txt").wait().unwrap();
    assert_eq!(*of_worker, niceness());
}

#[test]
fn a_blocking_wait_on_a_worker_is_an_error() {
    let assets = Arc::new(OnceLock::<Assets>::new());
    let inside = assets.clone();
    let streamer = text_streamer(1, move || {
        inside.get().unwrap().load::<String>("1.txt").wait().unwrap_err().kind().name().to_owned()
    });
    assets.get_or_init(|| streamer.assets().clone());
    assert_eq!(*streamer.assets().load::<String>("0.txt").wait().unwrap(), "wrong_thread");
}

#[test]
fn other_threads_wait_and_await_while_the_engine_thread_pumps() {
    let mut streamer = text_streamer(1, || "done".into());
    streamer.assets().set_async_loading(false);
    let assets = streamer.assets().clone();
    let other = thread::spawn(move || {
        let awaited = pollster::block_on(assets.load::<String>("0.txt")).unwrap();
        pollster::block_on(assets.preload(["2.txt", "3.txt"])).unwrap();
        format!("{awaited} {}", assets.load::<String>("1.txt").wait().unwrap())
    });
    pump_until(&mut streamer, |_| other.is_finished());
    assert_eq!(other.join().unwrap(), "done done");
}

#[test]
fn going_to_zero_workers_waits_for_none_and_moves_the_rest_into_the_pump() {
    let (entered, has_entered) = mpsc::channel();
    let (let_go, may_go) = mpsc::channel::<()>();
    let (may_go, engine) = (Mutex::new(may_go), thread::current().id());
    let mut streamer = text_streamer(1, move || {
        if thread::current().id() == engine {
            return "pump".into();
        }
        entered.send(()).unwrap();
        may_go.lock().unwrap().recv().unwrap();
        "worker".into()
    });
    let [first, second] = ["0.txt", "1.txt"].map(|path| streamer.assets().load::<String>(path));
    has_entered.recv().unwrap();
    streamer.assets().set_workers(0);
    pump_until(&mut streamer, |_| second.is_done());
    let_go.send(()).unwrap();
    assert_eq!(
        [first, second].map(|handle| handle.wait().unwrap().to_string()),
        ["worker", "pump"]
    );
}

#[test]
fn dropping_the_streamer_returns_although_a_worker_is_stuck() {
    let (entered, has_entered) = mpsc::channel();
    let release = Arc::new(Barrier::new(2));
    let stuck_at = release.clone();
    let streamer = text_streamer(1, move || {
        entered.send(()).unwrap();
        stuck_at.wait();
        String::new()
    });
    let handle = streamer.assets().load::<String>("0.txt");
    has_entered.recv().unwrap();
    drop(streamer);
    assert_eq!(handle.error().unwrap().kind(), ErrorKind::ShutDown);
    release.wait();
}

#[test]
fn loads_cancels_and_resizes_from_many_threads_all_end_and_leak_nothing() {
    for seed in 0..12 {
        let (source, uploader) = (GatedSource::new(), RecordingUploader::new(&VirtualClock::new()));
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..24).for_each(|n| source.insert(&format!("{n}.s"), random_script(&mut rng, n, true)));
        let builder = Streamer::builder().source(source).loader(ScriptLoader::default());
        let mut streamer = builder
            .uploader(uploader.clone())
            .in_flight_limit(200_000)
            .cache_limit(300_000)
            .build();
        let player = |_| {
            let (assets, mut rng) = (streamer.assets().clone(), rng.fork());
            thread::spawn(move || {
                for _ in 0..60 {
                    let path = format!("{}.s", rng.usize(..24));
                    let handle: Handle<Script> =
                        assets.request(&path).priority(Priority(rng.i16(-2..3))).load();
                    match rng.u8(..6) {
                        0 => assets.set_workers(rng.usize(..5)),
                        1 => assets.clear_cache(),
                        2 => thread::yield_now(),
                        _ => match handle.wait() {
                            Ok(script) => assert!(script.textures.iter().all(Texture::is_uploaded)),
                            Err(error) => assert_ne!(
                                error.kind(),
                                ErrorKind::Cancelled,
                                "seed {seed}: {error}"
                            ),
                        },
                    }
                }
            })
        };
        let players: Vec<_> = (0..4).map(player).collect();
        while !players.iter().all(|player| player.is_finished()) {
            streamer.pump();
            thread::park_timeout(std::time::Duration::from_micros(50));
        }
        players.into_iter().for_each(|player| player.join().unwrap());
        pump_until(&mut streamer, Streamer::is_idle);
        streamer.assets().clear_cache();
        pump_until(&mut streamer, Streamer::is_idle);
        assert_eq!(
            (uploader.live_objects(), streamer.stats().in_flight_bytes),
            (0, 0),
            "seed {seed}"
        );
    }
}

#[test]
fn the_creating_thread_can_wait_while_another_becomes_the_engine_thread() {
    let mut streamer = Streamer::builder().build();
    let dispatcher = streamer.assets().dispatcher();
    let task = streamer
        .assets()
        .tasks()
        .spawn_async(Priority::NORMAL, |_| async move { dispatcher.call(|| 1).await });
    let (stop, stopped) = mpsc::channel::<()>();
    let engine = thread::spawn(move || pump_until(&mut streamer, |_| stopped.try_recv().is_ok()));
    assert_eq!(task.wait(), Ok(Ok(1)));
    stop.send(()).unwrap();
    engine.join().unwrap();
}

#[test]
fn loads_go_on_while_the_workers_leave_a_core_to_the_engine() {
    let cores = thread::available_parallelism().unwrap().get().max(2);
    let mut streamer = text_streamer(cores, || thread::current().name().unwrap().into());
    for (leaves, path) in [(true, "0.txt"), (false, "1.txt")] {
        streamer.assets().leave_a_core(leaves);
        let handle = streamer.assets().load::<String>(path);
        pump_until(&mut streamer, |_| handle.is_done());
        let loaded_on = handle.get().unwrap();
        assert!(loaded_on.starts_with("hitchless-"), "{loaded_on}");
        assert!(!leaves || cores > 2 || *loaded_on == "hitchless-spare", "{loaded_on}");
    }
}
