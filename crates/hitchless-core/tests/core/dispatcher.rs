use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hitchless_core::*;

use crate::script::sim;

#[derive(Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<u32>>>);

impl Notes {
    /// A closure that notes `n`.
    pub(crate) fn of(&self, n: u32) -> impl FnOnce() + Send + use<> {
        let notes = self.clone();
        move || notes.0.lock().unwrap().push(n)
    }

    pub(crate) fn take(&self) -> Vec<u32> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn bound() -> (Dispatcher, Notes) {
    let dispatcher = Dispatcher::new();
    dispatcher.bind_to_current_thread();
    (dispatcher, Notes::default())
}

fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[test]
fn posts_queue_until_a_thread_is_bound_and_binding_again_moves_the_engine_thread() {
    let (dispatcher, notes) = (Dispatcher::new(), Notes::default());
    dispatcher.post(notes.of(1));
    assert!(
        !dispatcher.is_on_engine_thread() && dispatcher.drain().is_err() && notes.take().is_empty()
    );

    dispatcher.bind_to_current_thread();
    elsewhere(|| {
        assert_eq!(dispatcher.drain().unwrap_err().kind(), ErrorKind::WrongThread);
        dispatcher.bind_to_current_thread();
        assert_eq!(dispatcher.drain(), Ok(1));
    });
    dispatcher.post(notes.of(2));
    assert_eq!(
        (dispatcher.is_on_engine_thread(), dispatcher.queued(), notes.take()),
        (false, 1, vec![1])
    );
}

#[test]
fn a_post_runs_at_once_on_the_engine_thread_and_queues_from_any_other() {
    let (dispatcher, notes) = bound();
    elsewhere(|| dispatcher.post(notes.of(1)));
    dispatcher.defer(notes.of(2));
    dispatcher.post(notes.of(3));
    assert_eq!(notes.take(), [3]);
    assert_eq!((dispatcher.drain(), notes.take()), (Ok(2), vec![1, 2]));
}

#[test]
fn what_anyone_posts_during_a_drain_waits_for_the_next() {
    let (dispatcher, notes) = bound();
    let (inner, [one, two]) = (dispatcher.clone(), [notes.of(1), notes.of(2)]);
    dispatcher.defer(move || {
        inner.post(one);
        elsewhere(|| inner.post(two));
        assert_eq!(inner.drain().unwrap_err().kind(), ErrorKind::WrongThread);
    });
    dispatcher.defer(notes.of(0));
    assert_eq!((dispatcher.drain(), notes.take()), (Ok(2), vec![0]));
    assert_eq!((dispatcher.drain(), notes.take()), (Ok(2), vec![1, 2]));
}

#[test]
fn a_closure_that_posts_itself_runs_once_a_pump_and_cannot_overflow_the_stack() {
    fn again(dispatcher: Dispatcher, notes: Notes) {
        notes.of(0)();
        dispatcher.clone().post(move || again(dispatcher, notes));
    }
    let (mut sim, notes) = (sim(&[]), Notes::default());
    sim.frames(1);
    again(sim.assets().dispatcher(), notes.clone());
    assert_eq!(notes.take().len(), 33);
    sim.frames(5);
    assert_eq!(notes.take().len(), 5);
}

#[test]
fn the_pump_drains_within_its_budget_and_leaves_the_rest_in_order() {
    let (mut sim, notes) = (sim(&[]), Notes::default());
    let dispatcher = sim.assets().dispatcher();
    let post = |n| {
        let (clock, note) = (sim.clock.clone(), notes.of(n));
        move || {
            clock.advance(Duration::from_micros(100));
            note();
        }
    };
    let later: Vec<_> = (2500..3000).map(post).collect();
    (0..2500).for_each(|n| dispatcher.post(post(n)));
    sim.frames(1);
    assert!((2460..2470).contains(&dispatcher.queued()), "{}", dispatcher.queued());
    later.into_iter().for_each(|closure| dispatcher.defer(closure));
    sim.run_until_idle();
    assert!(notes.take().into_iter().eq(0..3000) && sim.streamer.stats().overruns == 0);
}

#[test]
fn a_panic_reaches_whoever_ran_the_closure_and_the_rest_stays_queued() {
    let (mut sim, notes) = (sim(&[]), Notes::default());
    let dispatcher = sim.assets().dispatcher();
    dispatcher.bind_to_current_thread();
    let panics = |call: &mut dyn FnMut()| {
        catch_unwind(AssertUnwindSafe(call)).unwrap_err().downcast_ref() == Some(&"on purpose")
    };
    assert!(panics(&mut || dispatcher.post(|| panic!("on purpose"))));

    dispatcher.defer(|| panic!("on purpose"));
    dispatcher.defer(notes.of(1));
    let reply = dispatcher.call_with(|(): &mut ()| panic!("on purpose"));
    dispatcher.defer(notes.of(2));
    assert!(panics(&mut || drop(dispatcher.drain())));
    dispatcher.defer(notes.of(3));
    assert!(panics(&mut || sim.streamer.pump()));
    assert_eq!((notes.take(), reply.wait().unwrap_err().kind()), (vec![1], ErrorKind::Panicked));
    sim.streamer.pump();
    dispatcher.post(notes.of(4));
    assert_eq!(notes.take(), [2, 3, 4]);
}

#[test]
fn a_post_that_borrows_the_state_always_queues_and_waits_for_a_pump_that_lends_it() {
    let (mut sim, notes) = (sim(&[]), Notes::default());
    let dispatcher = sim.assets().dispatcher();
    dispatcher.bind_to_current_thread();
    let push = |n| dispatcher.post_with(move |world: &mut Vec<u32>| world.push(n));
    push(1);
    dispatcher.defer(notes.of(0));
    push(2);
    sim.streamer.pump();
    push(3);
    sim.streamer.pump_with(&mut "another state");
    assert_eq!((notes.take(), dispatcher.queued()), (vec![0], 3));

    push(4);
    let mut length = dispatcher.call_with(|world: &mut Vec<u32>| world.len());
    let mut world: Vec<u32> = Vec::new();
    sim.streamer.pump_with(&mut world);
    assert_eq!(
        (world, length.try_take(), length.try_take()),
        (vec![1, 2, 3, 4], Some(Ok(4)), None)
    );
}

#[test]
fn other_threads_wait_on_or_await_a_reply_and_the_engine_thread_cannot_wait_for_itself() {
    let (dispatcher, _) = bound();
    assert_eq!(dispatcher.call(|| 1).wait(), Ok(1));
    assert_eq!(
        dispatcher.call_with(|(): &mut ()| 1).wait().unwrap_err().kind(),
        ErrorKind::WrongThread
    );
    let remote = dispatcher.clone();
    let other = thread::spawn(move || {
        let engine = || thread::current().id();
        [remote.call(engine).wait(), pollster::block_on(remote.call(engine))]
    });
    while !other.is_finished() {
        dispatcher.drain().unwrap();
    }
    assert_eq!(other.join().unwrap(), [Ok(thread::current().id()), Ok(thread::current().id())]);
}

#[test]
fn at_shutdown_waiters_get_an_error_and_nothing_more_runs() {
    let (sim, notes) = (sim(&[]), Notes::default());
    let dispatcher = sim.assets().dispatcher();
    let before = dispatcher.call(notes.of(1));
    dispatcher.bind_to_current_thread();
    drop(sim);
    for reply in [before, dispatcher.call(notes.of(2))] {
        assert_eq!(reply.wait().unwrap_err().kind(), ErrorKind::ShutDown);
    }
    assert_eq!((dispatcher.drain(), dispatcher.queued(), notes.take()), (Ok(0), 0, vec![]));
}

#[test]
fn of_a_million_posts_from_eight_threads_none_is_lost_and_each_thread_s_are_in_order() {
    const EACH: usize = 125_000;
    let mut streamer = Streamer::builder().build();
    let dispatcher = streamer.assets().dispatcher();
    let mut next = [0_usize; 8];
    thread::scope(|scope| {
        let producer = |thread: usize| {
            let dispatcher = &dispatcher;
            scope.spawn(move || {
                for n in 0..EACH {
                    dispatcher.post_with(move |next: &mut [usize; 8]| {
                        assert_eq!(next[thread], n);
                        next[thread] += 1;
                    });
                }
            })
        };
        let producers: Vec<_> = (0..8).map(producer).collect();
        while !producers.iter().all(|producer| producer.is_finished()) {
            streamer.pump_with(&mut next);
        }
    });
    streamer.pump_with(&mut next);
    dispatcher.drain_with(&mut next).unwrap();
    assert_eq!((next, dispatcher.queued()), ([EACH; 8], 0));
}
