//! One run of one peer: the same frames, clocks and phases for all.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use crate::work::{URGENT, Work};

pub(crate) const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
const INTERRUPT_AFTER: Duration = Duration::from_millis(200);
/// Longer than any peer stays busy after a cancel.
const FRAMES_AFTER_CANCEL: usize = 150;

/// Only `request`, `release` and `frame` are timed.
pub(crate) trait Subject {
    fn frame(&mut self);
    /// Starts loading files that are to be spawned later, and says whether they are there.
    fn prepare(&mut self, _: &[String]) -> bool {
        true
    }
    fn request(&mut self, paths: &[String]);
    fn request_urgently(&mut self, path: &str);
    fn has_urgent(&mut self) -> bool;
    /// Whether all has been handed to the GPU. It panics if a load has failed.
    fn is_loaded(&mut self) -> bool;
    fn await_gpu(&mut self);
    fn release(&mut self);
    fn is_unloaded(&mut self) -> bool;
}

/// In milliseconds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Phase {
    pub(crate) time: f64,
    /// The median frame just before.
    pub(crate) idle: f64,
    pub(crate) frames: Vec<f64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub(crate) load: Phase,
    pub(crate) unload: Phase,
    pub(crate) peak_mib: f64,
    pub(crate) idle_mib: f64,
    /// Above that of as many idle frames.
    pub(crate) cpu_ms_after_cancel: f64,
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// 0 where there is no `/proc`.
fn memory_mib(key: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    kib.and_then(|kib| kib.parse::<f64>().ok()).map_or(0.0, |kib| kib / 1024.0)
}

/// Runs frames at 60 Hz, with `first` as part of the first, until `done` says so.
fn phase<S: Subject>(
    subject: &mut S,
    first: impl FnOnce(&mut S),
    mut done: impl FnMut(&mut S, usize) -> bool,
) -> Phase {
    let (start, mut frames) = (Instant::now(), Vec::new());
    let mut beat = start;
    first(subject);
    loop {
        subject.frame();
        frames.push(millis(beat.elapsed()));
        if done(subject, frames.len()) {
            return Phase { time: millis(start.elapsed()), idle: 0.0, frames };
        }
        assert!(start.elapsed() < Duration::from_secs(15), "it never ended");
        std::thread::sleep(PERIOD.saturating_sub(beat.elapsed()));
        beat = Instant::now();
    }
}

fn idle(subject: &mut impl Subject, frames: usize) -> f64 {
    median(phase(subject, |_| {}, |_, done| done == frames).frames)
}

pub(crate) fn run(work: Work, subject: &mut impl Subject) -> Sample {
    let paths = work.paths();
    if work == Work::Entities {
        phase(subject, |_| {}, |it, _| it.prepare(&paths));
    }
    idle(subject, 45);
    let (idle_cpu, idle_frame) = (ProcessTime::now(), idle(subject, 30));
    let idle_cpu = millis(idle_cpu.elapsed()) / 30.0;
    let mut sample = Sample { idle_mib: memory_mib("VmRSS:"), ..Sample::default() };

    let start = Instant::now();
    if matches!(work, Work::Urgent | Work::Cancel) {
        phase(subject, |it| it.request(&paths), |_, _| start.elapsed() >= INTERRUPT_AFTER);
        std::thread::sleep(PERIOD / 2);
        if work == Work::Urgent {
            sample.load = phase(subject, |it| it.request_urgently(URGENT), |it, _| it.has_urgent());
        } else {
            let cpu = ProcessTime::now();
            sample.load = phase(subject, Subject::release, |_, done| done == FRAMES_AFTER_CANCEL);
            sample.cpu_ms_after_cancel =
                millis(cpu.elapsed()) - idle_cpu * FRAMES_AFTER_CANCEL as f64;
        }
        sample.load.idle = idle_frame;
        return sample;
    }
    sample.load = phase(subject, |it| it.request(&paths), |it, _| it.is_loaded());
    subject.await_gpu();
    (sample.load.time, sample.load.idle) = (millis(start.elapsed()), idle_frame);
    // What a peer has put off until after its last frame counts too.
    let after = phase(subject, |_| {}, |_, done| done == 3);
    sample.load.frames.extend(after.frames);
    sample.peak_mib = memory_mib("VmHWM:");

    let loaded_frame = idle(subject, 20);
    sample.unload = phase(subject, Subject::release, |it, _| it.is_unloaded());
    sample.unload.frames.extend(phase(subject, |_| {}, |_, done| done == 8).frames);
    sample.unload.idle = loaded_frame;
    sample
}
