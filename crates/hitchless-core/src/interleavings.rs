//! Wake-ups and shutdown of the real streamer under shuttle, which picks the order in which threads
//! pass each lock and atomic, and fails on a deadlock. A lost wake-up is one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::thread;

use crate::testkit::{GatedSource, RecordingUploader, VirtualClock};
use crate::*;

fn explore(scenario: fn()) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, 400), config.clone()).run(scenario);
    shuttle::Runner::new(PctScheduler::new_from_seed(1, 4, 400), config).run(scenario);
}

/// Needs the file that its text names, if any, and uploads a texture.
struct Chain;

impl Loader for Chain {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, _: &TextureSettings) -> Result<Texture> {
        let next = ctx.read().await?;
        let pixel = ctx.buffer(4).await?;
        if !next.is_empty() {
            ctx.need::<Texture>(&ctx.depend(str::from_utf8(&next).unwrap(), Default::default()))
                .await?;
        }
        ctx.checkpoint().await;
        ctx.upload_texture(TextureDesc::new(1, 1, TextureFormat::Rgba8), pixel.freeze(), false)
    }
}

fn streamer(workers: usize) -> (Streamer, GatedSource) {
    let (source, clock) = (GatedSource::new(), VirtualClock::new());
    [("a", "b"), ("b", ""), ("c", "b"), ("x", "y"), ("y", "x")]
        .iter()
        .for_each(|&(path, next)| source.insert(path, next));
    let builder = Streamer::builder()
        .workers(workers)
        .in_flight_limit(1)
        .source(source.clone())
        .loader(Chain);
    (builder.uploader(RecordingUploader::new(&clock)).clock(clock).build(), source)
}

#[test]
fn no_wake_up_is_lost_between_tasks_and_sleeping_workers() {
    explore(|| {
        let (streamer, _) = streamer(2);
        let spawner = |n| {
            let tasks = streamer.assets().tasks();
            thread::spawn(move || {
                (0..2)
                    .map(|_| tasks.spawn(Priority::NORMAL, move |_| n).wait().unwrap())
                    .sum::<u32>()
            })
        };
        assert_eq!([1, 2].map(spawner).map(|thread| thread.join().unwrap()), [2, 4]);
    });
}

#[test]
fn a_blocked_engine_thread_hears_of_reads_memory_and_a_change_of_workers() {
    explore(|| {
        let (streamer, source) = streamer(2);
        source.hold("b");
        let assets = streamer.assets().clone();
        let handles = ["a", "c"].map(|path| assets.load::<Texture>(path));
        let other = thread::spawn(move || {
            assets.set_workers(0);
            source.release("b");
            assets.set_workers(1);
        });
        assert!(handles.iter().all(|handle| handle.wait().unwrap().is_uploaded()));
        other.join().unwrap();
    });
}

#[test]
fn two_workers_cannot_close_a_cycle_unseen() {
    explore(|| {
        let (streamer, _) = streamer(2);
        for handle in ["x", "y"].map(|path| streamer.assets().load::<Texture>(path)) {
            assert_eq!(handle.wait().unwrap_err().kind(), ErrorKind::Cycle);
        }
    });
}

#[test]
fn a_request_that_races_a_cancellation_is_not_cancelled() {
    explore(|| {
        let (mut streamer, _) = streamer(1);
        drop(streamer.assets().load::<Texture>("a"));
        let assets = streamer.assets().clone();
        let other = thread::spawn(move || assets.load::<Texture>("a"));
        streamer.assets().clear_cache();
        streamer.pump();
        assert!(other.join().unwrap().wait().is_ok());
    });
}

#[test]
fn dropping_the_streamer_releases_every_waiter() {
    explore(|| {
        let (streamer, _) = streamer(1);
        let waiter = |wait: fn(Assets) -> Option<Error>| {
            let assets = streamer.assets().clone();
            thread::spawn(move || wait(assets))
        };
        let waiters = [
            waiter(|assets| assets.load::<Texture>("a").wait().err()),
            waiter(|assets| assets.dispatcher().call(|| ()).wait().err()),
            waiter(|assets| {
                assets
                    .tasks()
                    .spawn_async(Priority::NORMAL, |_| std::future::pending::<()>())
                    .wait()
                    .err()
            }),
        ];
        drop(streamer);
        assert!(
            waiters
                .into_iter()
                .all(|waiter| waiter.join().unwrap().unwrap().kind() == ErrorKind::ShutDown)
        );
    });
}

#[test]
fn a_shutdown_that_races_a_spawn_either_finishes_the_task_or_refuses_it() {
    explore(|| {
        let (streamer, _) = streamer(1);
        let (tasks, ran) = (streamer.assets().tasks(), Arc::new(AtomicUsize::new(0)));
        let counter = ran.clone();
        let other = thread::spawn(move || {
            tasks.spawn(Priority::NORMAL, move |_| counter.fetch_add(1, SeqCst)).wait()
        });
        streamer.assets().tasks().shut_down(Shutdown::Finish).unwrap();
        let ran_by_then = ran.load(SeqCst);
        assert_eq!(other.join().unwrap().is_ok(), ran_by_then == 1);
    });
}

#[test]
fn a_post_that_races_a_drain_and_a_shutdown_runs_or_fails() {
    explore(|| {
        let dispatcher = Dispatcher::new();
        dispatcher.bind_to_current_thread();
        let callers = [0, 1].map(|n| {
            let dispatcher = dispatcher.clone();
            thread::spawn(move || dispatcher.call(move || n).wait())
        });
        let ran = dispatcher.drain().unwrap();
        dispatcher.shut_down();
        assert_eq!(
            callers.into_iter().filter_map(|caller| caller.join().unwrap().ok()).count(),
            ran
        );
    });
}

#[test]
fn a_flush_ends_whatever_scopes_on_other_threads_are_doing() {
    explore(|| {
        let (mut streamer, _) = streamer(1);
        let scopes = ["a", "c"].map(|path| {
            let assets = streamer.assets().clone();
            thread::spawn(move || assets.scope().load::<Texture>(path).unwrap())
        });
        streamer.flush();
        let made = scopes.map(|scope| scope.join().unwrap());
        streamer.flush();
        assert!(made.iter().all(|texture| texture.handle().is_ready()));
    });
}
