//! Nothing piles up without a bound.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use hitchless_core::testkit::GatedSource;
use hitchless_core::*;

use crate::script::{Script, sim_with};
use crate::threads::pump_until;

const MIB: u64 = 1 << 20;

/// Stands for a mebibyte. Freeing it takes as long as the test holds the lock.
struct SlowToFree(Arc<Memory>);

struct Memory {
    live: AtomicU64,
    freeing_began: mpsc::Sender<()>,
    busy_core: Mutex<()>,
}

impl Asset for SlowToFree {
    type Settings = ();

    fn cpu_bytes(&self) -> Option<u64> {
        Some(MIB)
    }
}

impl Drop for SlowToFree {
    fn drop(&mut self) {
        _ = self.0.freeing_began.send(());
        drop(self.0.busy_core.lock());
        self.0.live.fetch_sub(MIB, SeqCst);
    }
}

#[test]
fn evicted_assets_count_until_they_are_freed_and_loading_waits_for_them() {
    let (freeing_began, has_freeing_begun) = mpsc::channel();
    let memory = Arc::new(Memory { live: 0.into(), freeing_began, busy_core: Mutex::new(()) });
    let (source, in_loader) = (GatedSource::new(), memory.clone());
    (0..=400).for_each(|number| source.insert(&format!("{number}.big"), "big"));
    let builder = Streamer::builder().workers(3).source(source).loader_fn(&["big"], move |_| {
        in_loader.live.fetch_add(MIB, SeqCst);
        Ok(SlowToFree(in_loader.clone()))
    });
    let mut streamer = builder.cache_limit(0).in_flight_limit(16 * MIB).build();
    let assets = streamer.assets().clone();
    let load = |number: u32| assets.load::<SlowToFree>(&format!("{number}.big"));

    let busy_core = memory.busy_core.lock().unwrap();
    load(0).wait().unwrap();
    pump_until(&mut streamer, |_| has_freeing_begun.try_recv().is_ok());
    let held_back = (1..=400).map(load).find(|handle| {
        // Only the thread that frees is busy, for more pumps than a load needs to report.
        let mut quiet_pumps = 0;
        pump_until(&mut streamer, |streamer| {
            let stats = streamer.stats();
            let is_quiet = stats.queued_jobs == 0 && stats.busy_workers <= 1;
            quiet_pumps = if is_quiet { quiet_pumps + 1 } else { 0 };
            handle.is_done() || quiet_pumps > 2000
        });
        !handle.is_done()
    });
    let (live, counted) = (memory.live.load(SeqCst), streamer.stats().cached_bytes);
    drop(busy_core);
    assert!(live <= 20 * MIB && counted + MIB >= live, "{live} live, {counted} counted");
    held_back.unwrap().wait().unwrap();
}

#[test]
fn a_program_that_pumps_once_and_then_only_blocks_gathers_a_bounded_list_of_events() {
    let (mut sim, _) = sim_with(0, Streamer::builder().workers(0).cache_limit(0), &[]);
    sim.source.insert("early.s", " ");
    let mut early = Some(sim.assets().load::<Script>("early.s"));
    sim.run_until_idle();
    for number in 0..40_000 {
        let path = format!("{number}.s");
        sim.source.insert(&path, " ");
        sim.assets().load::<Script>(&path).wait().unwrap();
        early.take_if(|_| number == 39_000);
    }
    sim.streamer.pump();
    // The game may have a bind group of what it has been told of.
    assert!(
        sim.streamer
            .events()
            .iter()
            .any(|it| &*it.path == "early.s" && it.kind == EventKind::Evicted)
    );
    let events = sim.streamer.events().len();
    assert!((60_000..66_000).contains(&events), "{events}");
}

#[test]
fn a_program_that_only_blocks_lets_old_versions_go() {
    let files = [("a.s", "texture 1024 1024"), ("slow.s", "texture 2048 1024")];
    let (sim, _) = sim_with(0, Streamer::builder().workers(0).cache_limit(0), &files);
    let _a = sim.assets().load::<Script>("a.s");
    for round in 0..60 {
        sim.assets().reload("a.s");
        sim.assets()
            .request::<Script>("slow.s")
            .settings(round)
            .priority(Priority::LOW)
            .load()
            .wait()
            .unwrap();
    }
    let created = sim.uploader.calls().into_iter().filter(|call| call.step == Step::Create);
    assert!(created.filter(|call| call.label == "a.s").count() > 50);
    assert!(sim.streamer.stats().gpu_bytes < 100 * MIB, "{:?}", sim.streamer.stats());
}
