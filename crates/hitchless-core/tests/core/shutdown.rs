//! What is left when a streamer or its task pool ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hitchless_core::*;

use crate::script::{Script, sim};

#[test]
fn twenty_thousand_loads_that_wait_for_the_source_are_dropped_without_recursion() {
    let mut sim = sim(&[]);
    let load = |number| {
        let path = format!("{number}.s");
        sim.source.hold(&path);
        sim.assets().load::<Script>(&path)
    };
    let handles: Vec<_> = (0..20_000).map(load).collect();
    sim.frames(2);
    drop(sim);
    assert!(handles.iter().all(|handle| handle.error().unwrap().kind() == ErrorKind::ShutDown));
}

#[test]
fn a_chain_of_twenty_thousand_dependencies_is_dropped_without_recursion() {
    let mut sim = sim(&[("20000.s", "buffer 4")]);
    for number in 0..20_000 {
        sim.source.insert(&format!("{number}.s"), format!("depend {}.s", number + 1));
    }
    let first = sim.assets().load::<Script>("0.s");
    sim.run_until_idle();
    assert!(first.is_ready());
    let uploader = sim.uploader.clone();
    drop((sim, first));
    assert_eq!(uploader.live_objects(), 0);
}

struct PostsWhenDropped(Dispatcher, Arc<AtomicUsize>);

impl Drop for PostsWhenDropped {
    fn drop(&mut self) {
        self.0.post(|| {});
        self.1.fetch_add(1, SeqCst);
    }
}

#[test]
fn posts_whose_captures_post_are_dropped_without_recursion() {
    let (sim, dropped) = (sim(&[]), Arc::new(AtomicUsize::new(0)));
    let dispatcher = sim.assets().dispatcher();
    for _ in 0..30_000 {
        let capture = PostsWhenDropped(dispatcher.clone(), dropped.clone());
        dispatcher.post(move || drop(capture));
    }
    drop(sim);
    assert_eq!(dropped.load(SeqCst), 30_000);
}

#[test]
fn tasks_that_each_await_the_one_before_are_dropped_without_recursion() {
    let mut sim = sim(&[]);
    let pool = sim.assets().tasks();
    let mut last = pool.spawn_async(Priority::NORMAL, |_| std::future::pending::<()>());
    for _ in 0..20_000 {
        last = pool.spawn_async(Priority::NORMAL, |_| async move { drop(last.await) });
    }
    sim.frames(1);
    drop(sim);
    assert!(last.is_done());
}

struct PanicsWhenDropped;

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        panic!("on purpose");
    }
}

#[test]
fn a_detached_task_whose_result_panics_when_dropped_still_ends() {
    let mut sim = sim(&[]);
    let pool = sim.assets().tasks();
    drop(pool.spawn(Priority::NORMAL, |_| PanicsWhenDropped));
    let next = pool.spawn(Priority::NORMAL, |_| 7);
    sim.frames(1);
    assert_eq!((pool.shut_down(Shutdown::Finish), next.wait()), (Ok(()), Ok(7)));
}

#[test]
fn gpu_objects_that_outlive_the_streamer_are_destroyed_with_their_last_holder() {
    let mut sim = sim(&[("a.s", "texture 8 8; buffer 16"), ("b.s", "texture 8 8")]);
    let [a, b] = ["a.s", "b.s"].map(|path| sim.assets().load::<Script>(path));
    sim.run_until_idle();
    let (uploader, texture) = (sim.uploader.clone(), a.get().unwrap().textures[0].clone());
    drop((b, sim));
    assert_eq!(uploader.live_objects(), 2);
    drop(a);
    assert_eq!(uploader.live_objects(), 1);
    drop(texture);
    assert_eq!(uploader.live_objects(), 0);
}
