use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use hitchless_core::*;

use crate::dispatcher::Notes;
use crate::script::{Script, sim, sim_with};
use crate::threads::pump_until;

const NORMAL: Priority = Priority::NORMAL;

fn pool(workers: usize) -> (Streamer, TaskPool) {
    let streamer = Streamer::builder().workers(workers).build();
    let tasks = streamer.assets().tasks();
    (streamer, tasks)
}

#[test]
fn a_task_can_be_polled_awaited_or_waited_on() {
    let (_streamer, tasks) = pool(1);
    let mut first = tasks.spawn(NORMAL, |_| thread::current().name().map(String::from));
    let second = tasks.spawn_async(NORMAL, |_| async { 2 });
    let third = tasks.spawn_async(NORMAL, |_| async { second.await.unwrap() + 1 });
    assert_eq!(pollster::block_on(third), Ok(3));
    assert!(first.is_done());
    assert_eq!((first.try_take(), first.try_take()), (Some(Ok(Some("hitchless-1".into()))), None));
    assert_eq!(tasks.spawn(NORMAL, |_| 4).wait(), Ok(4));
}

#[test]
fn tasks_and_loads_share_one_queue_in_order_of_priority() {
    let (mut sim, notes) = (sim(&[("a.s", "")]), Notes::default());
    let tasks = sim.assets().tasks();
    let spawn = |n, priority| {
        let note = notes.of(n);
        tasks.spawn(priority, |_| note())
    };
    let (_, raised, _) = (spawn(4, Priority::LOW), spawn(1, Priority::LOW), spawn(3, NORMAL));
    let load = sim.assets().request::<Script>("a.s").priority(Priority::HIGH).load();
    raised.raise_priority(Priority::URGENT);
    assert_eq!(tasks.queue_size(), 3);
    sim.work(2);
    assert_eq!((notes.take(), load.partial().is_some(), tasks.queue_size()), (vec![1], true, 2));
    sim.work(2);
    assert_eq!((notes.take(), tasks.queue_size()), (vec![3, 4], 0));
}

#[test]
fn a_result_is_delivered_on_the_engine_thread_with_the_game_s_state() {
    let (mut streamer, tasks) = pool(2);
    let (sender, received) = mpsc::channel();
    tasks
        .spawn(NORMAL, |_| 1)
        .on_done(move |result| sender.send((result, thread::current().id())).unwrap());
    let ended = tasks.spawn(NORMAL, |_| 2);
    while !ended.is_done() {
        thread::yield_now();
    }
    ended.on_done_with(|world: &mut Vec<i32>, result| world.push(result.unwrap()));
    assert!(received.try_recv().is_err());
    let mut world: Vec<i32> = Vec::new();
    while !streamer.is_idle() {
        streamer.pump_with(&mut world);
    }
    assert_eq!((received.try_recv().unwrap(), world), ((Ok(1), thread::current().id()), vec![2]));
}

#[test]
fn a_panic_is_that_task_s_error_and_the_worker_lives_on() {
    let (_streamer, tasks) = pool(1);
    let error = tasks.spawn(NORMAL, |_| panic!("on purpose")).wait().unwrap_err();
    assert_eq!(
        (error.kind(), error.cause()),
        (ErrorKind::Panicked, "the task panicked: on purpose")
    );
    assert_eq!(tasks.spawn(NORMAL, |_| 1).wait(), Ok(1));
}

#[test]
fn a_cancelled_task_ends_at_once_if_queued_and_at_its_next_pause_if_not() {
    let (mut sim, notes) = (sim(&[]), Notes::default());
    let (tasks, [one, two]) = (sim.assets().tasks(), [notes.of(1), notes.of(2)]);
    let parked = tasks.spawn_async(NORMAL, |_| std::future::pending::<()>());
    let running = tasks.spawn_async(NORMAL, |ctx| async move {
        ctx.checkpoint().await;
        one();
    });
    let queued = tasks.spawn(NORMAL, |_| two());
    sim.work(2);
    let all = [parked, running, queued];
    all.iter().for_each(Task::cancel);
    assert_eq!((all.each_ref().map(Task::is_done), tasks.queue_size()), ([false, false, true], 0));
    assert!(all.into_iter().all(|task| task.wait().unwrap_err().kind() == ErrorKind::Cancelled));
    sim.run_until_idle();
    assert!(notes.take().is_empty());
}

#[test]
fn a_long_closure_lets_urgent_work_through_at_its_checkpoints_and_can_be_cancelled_there() {
    let (_streamer, tasks) = pool(1);
    let (started, has_started) = mpsc::channel();
    let endless = tasks.spawn(NORMAL, move |ctx| -> Result<()> {
        started.send(()).unwrap();
        loop {
            ctx.checkpoint_blocking()?;
        }
    });
    has_started.recv().unwrap();
    let equal = tasks.spawn(NORMAL, |_| ());
    assert_eq!(pollster::block_on(tasks.spawn(Priority::HIGH, |_| 7)), Ok(7));
    assert!(!equal.is_done());
    endless.cancel();
    assert_eq!(endless.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn with_zero_workers_a_future_runs_inside_the_budget() {
    let (mut sim, _) = sim_with(0, Streamer::builder().workers(0), &[]);
    let clock = sim.clock.clone();
    let task = sim.assets().tasks().spawn_async(NORMAL, |ctx| async move {
        for _ in 0..100 {
            clock.advance(Duration::from_micros(300));
            ctx.checkpoint().await;
        }
    });
    assert!((8..=11).contains(&sim.run_until_idle()));
    assert!(task.is_done() && sim.streamer.stats().overruns == 0);
}

#[test]
fn a_task_awaits_loads_and_posts_and_may_not_block_on_them() {
    let mut sim = sim(&[("a.s", "value 5")]);
    let assets = sim.assets().clone();
    let mut task = sim.assets().tasks().spawn_async(NORMAL, |_| async move {
        let (tasks, dispatcher) = (assets.tasks(), assets.dispatcher());
        let refused = [
            dispatcher.call(|| ()).wait(),
            tasks.spawn(NORMAL, |_| ()).wait(),
            tasks.shut_down(Shutdown::Finish),
        ];
        assert!(
            refused
                .iter()
                .all(|result| result.as_ref().is_err_and(|e| e.kind() == ErrorKind::WrongThread))
        );
        assets.load::<Script>("a.s").await.unwrap().value + dispatcher.call(|| 1).await.unwrap()
    });
    sim.run_until_idle();
    assert_eq!(task.try_take(), Some(Ok(6)));
}

#[test]
fn a_shutdown_finishes_or_cancels_what_is_queued_and_a_start_reopens_the_pool() {
    for (how, expected) in
        [(Shutdown::Finish, Ok(1)), (Shutdown::Cancel, Err(ErrorKind::Cancelled))]
    {
        let sim = sim(&[("a.s", "")]);
        let tasks = sim.assets().tasks();
        let mut queued = [0, 1, 2].map(|_| tasks.spawn(NORMAL, |_| 1));
        let load = sim.assets().load::<Script>("a.s");
        tasks.shut_down(how).unwrap();
        assert!(
            queued
                .iter_mut()
                .all(|task| task.try_take().unwrap().map_err(|e| e.kind()) == expected)
        );
        assert_eq!(tasks.spawn(NORMAL, |_| 1).wait().unwrap_err().kind(), ErrorKind::ShutDown);
        assert!(sim.assets().workers() == 0 && load.wait().is_ok());

        tasks.start(3);
        assert_eq!((sim.assets().workers(), tasks.spawn(NORMAL, |_| 2).wait()), (3, Ok(2)));
    }
}

#[test]
fn a_host_s_job_system_does_all_the_work_and_gets_its_threads_back() {
    let (submit, turns) = mpsc::channel::<LentWork>();
    let clock = testkit::VirtualClock::new();
    let builder = Streamer::builder().workers(1).clock(clock.clone());
    let streamer = builder.job_system(move |work| submit.send(work).unwrap()).build();
    let mut task = streamer.assets().tasks().spawn_async(NORMAL, |ctx| async move {
        for _ in 0..9 {
            clock.advance(Duration::from_millis(1));
            ctx.checkpoint().await;
        }
        thread::current().id()
    });
    assert_eq!(turns.try_iter().map(LentWork::run).count(), 5, "two milliseconds a turn");
    assert_eq!(task.try_take(), Some(Ok(thread::current().id())));
}

#[test]
fn several_lent_threads_work_at_once_and_a_job_system_that_refuses_leaves_it_to_the_pump() {
    let streamer = Streamer::builder()
        .workers(3)
        .job_system(|work| drop(thread::spawn(|| work.run())))
        .build();
    let all_here = Arc::new(Barrier::new(3));
    let meet = |all_here: Arc<Barrier>| {
        streamer.assets().tasks().spawn(NORMAL, move |_| all_here.wait().is_leader())
    };
    let tasks = [all_here.clone(), all_here.clone(), all_here].map(meet);
    assert_eq!(tasks.into_iter().filter_map(|task| task.wait().unwrap().then_some(())).count(), 1);

    let mut streamer = Streamer::builder().job_system(drop).build();
    let task = streamer.assets().tasks().spawn(NORMAL, |_| thread::current().id());
    pump_until(&mut streamer, |_| task.is_done());
    assert_eq!(task.wait(), Ok(thread::current().id()));
}
