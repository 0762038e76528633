//! Measures the dispatcher, an idle pump and idle workers against their targets.

#[path = "loading/table.rs"]
mod table;

use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use hitchless::{Dispatcher, Priority, Streamer};

const POSTS: usize = 2_000_000;

/// Nanoseconds for each post, from the producers' start until the last has run on this thread.
fn per_post<P: Fn(usize) + Send>(
    producers: usize,
    poster: impl Fn() -> P,
    mut drain: impl FnMut(&mut Totals),
) -> f64 {
    let (start, mut totals) = (Instant::now(), Totals::default());
    thread::scope(|scope| {
        for _ in 0..producers {
            let post = poster();
            scope.spawn(move || (0..POSTS / producers).for_each(post));
        }
        while totals.runs < POSTS {
            drain(&mut totals);
            thread::yield_now();
        }
    });
    std::hint::black_box(totals.sum);
    start.elapsed().as_nanos() as f64 / POSTS as f64
}

#[derive(Default)]
struct Totals {
    runs: usize,
    sum: usize,
}

/// A closure that carries `WORDS` words.
fn work<const WORDS: usize>(n: usize) -> impl FnOnce(&mut Totals) + Send {
    let payload = [n; WORDS];
    move |totals| {
        totals.runs += 1;
        totals.sum = payload.iter().fold(totals.sum, |sum, word| sum.wrapping_add(*word));
    }
}

fn compare<const WORDS: usize>(table: &mut table::Table, producers: usize) {
    let (sender, receiver) = mpsc::channel::<Box<dyn FnOnce(&mut Totals) + Send>>();
    let boxed = per_post(
        producers,
        || {
            let sender = sender.clone();
            move |n| sender.send(Box::new(work::<WORDS>(n))).unwrap()
        },
        |totals| receiver.try_iter().for_each(|closure| closure(totals)),
    );
    let dispatcher = Dispatcher::new();
    dispatcher.bind_to_current_thread();
    let ours = per_post(
        producers,
        || |n| dispatcher.post_with(work::<WORDS>(n)),
        |totals| _ = dispatcher.drain_with(totals).unwrap(),
    );
    let work = format!("{}-byte closures, producers: {producers}", 8 * WORDS);
    table.add(&work, "ns a post", None, ours);
    table.add(&work, "time over that of boxes through `mpsc`", Some(1.0), ours / boxed);
}

fn idle(table: &mut table::Table) {
    const WORKERS: usize = 4;
    const PUMPS: u32 = 1_000_000;
    let mut streamer = Streamer::builder().workers(WORKERS).build();
    let all_started = Arc::new(Barrier::new(WORKERS));
    let meet = |all: Arc<Barrier>| {
        streamer.assets().tasks().spawn(Priority::NORMAL, move |_| _ = all.wait())
    };
    let tasks: Vec<_> = std::iter::repeat_n(all_started, WORKERS).map(meet).collect();
    tasks.into_iter().for_each(|task| task.wait().unwrap());

    let start = Instant::now();
    (0..PUMPS).for_each(|_| streamer.pump());
    table.add(
        "An idle pump",
        "µs",
        Some(2.0),
        start.elapsed().as_secs_f64() * 1e6 / f64::from(PUMPS),
    );

    let (own, process) = (cpu_time::ThreadTime::now(), ProcessTime::now());
    thread::sleep(Duration::from_secs(1));
    let others = process.elapsed().saturating_sub(own.elapsed());
    table.add("Four idle workers", "µs of CPU in a second", Some(0.0), others.as_micros() as f64);
}

fn main() {
    let mut table = table::Table::default();
    for _ in 0..table::ROUNDS {
        for producers in [1, 4] {
            compare::<2>(&mut table, producers);
            compare::<8>(&mut table, producers);
            compare::<32>(&mut table, producers);
        }
        idle(&mut table);
    }
    table.print();
}
