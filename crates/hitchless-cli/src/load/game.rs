//! Stands for a game's own work: some on the engine thread in each frame, and a job system that spins.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use cpu_time::ThreadTime;

/// The threads spin until this is dropped.
pub(crate) struct GameWork {
    each_frame: Duration,
    is_over: Arc<AtomicBool>,
}

impl GameWork {
    pub(crate) fn start(each_frame: Duration, busy_threads: u16) -> io::Result<Self> {
        let work = Self { each_frame, is_over: Arc::default() };
        for _ in 0..busy_threads {
            let is_over = work.is_over.clone();
            std::thread::Builder::new().name("busy".into()).spawn(move || {
                while !is_over.load(Relaxed) {
                    compute_briefly();
                }
            })?;
        }
        Ok(work)
    }

    /// It counts CPU time, so that it takes longer when the thread loses its core, as real work does.
    pub(crate) fn do_frame(&self) {
        let start = ThreadTime::now();
        while start.elapsed() < self.each_frame {
            compute_briefly();
        }
    }
}

impl Drop for GameWork {
    fn drop(&mut self) {
        self.is_over.store(true, Relaxed);
    }
}

/// Some microseconds of arithmetic. A spin hint would let a hypervisor give the core away.
fn compute_briefly() {
    for number in 0..20_000_u32 {
        std::hint::black_box(number);
    }
}
