//! The frame loop: on each beat it pumps, does the game's work and submits, and it times all that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use hitchless::{Assets, EventKind, Stats, Streamer};

use hitchless_player::Gpu;

use super::game::GameWork;
use super::report::{Overrun, Report, Slow, Spread, millis};
use crate::trace::Trace;

const SLOWEST_SHOWN: usize = 5;

pub(super) struct Pacer {
    /// Before the device, so that it is dropped first.
    streamer: Streamer,
    gpu: Option<Gpu>,
    trace: Option<Trace>,
    game: GameWork,
    period: Duration,
    next_beat: Option<Instant>,
    pump_wall: Vec<Duration>,
    pump_cpu: Vec<Duration>,
    /// From the beat, so that it includes any wait for a core.
    frame_wall: Vec<Duration>,
    submit_wall: Vec<Duration>,
    overruns: Vec<Overrun>,
    /// Slowest first.
    slowest: Vec<(Duration, Arc<str>)>,
}

impl Pacer {
    pub(super) fn new(
        streamer: Streamer,
        gpu: Option<Gpu>,
        trace: Option<Trace>,
        game: GameWork,
        fps: f64,
    ) -> Self {
        Self {
            streamer,
            gpu,
            trace,
            game,
            period: Duration::from_secs_f64(1.0 / fps),
            next_beat: None,
            pump_wall: Vec::new(),
            pump_cpu: Vec::new(),
            frame_wall: Vec::new(),
            submit_wall: Vec::new(),
            overruns: Vec::new(),
            slowest: Vec::new(),
        }
    }

    pub(super) fn assets(&self) -> &Assets {
        self.streamer.assets()
    }

    pub(super) fn stats(&self) -> Stats {
        self.streamer.stats()
    }

    pub(super) fn adapter(&self) -> Option<String> {
        self.gpu.as_ref().map(Gpu::name)
    }

    /// Waits for the next beat, then runs `library`, which makes all of a frame's calls into the
    /// library, does the game's work and submits.
    pub(super) fn frame<T>(&mut self, library: impl FnOnce(&mut Streamer) -> T) -> T {
        let now = Instant::now();
        // After a missed frame the beat starts anew, rather than hurrying to catch up.
        let beat = self.next_beat.map_or(now, |beat| beat.max(now));
        std::thread::sleep(beat - now);
        self.next_beat = Some(beat + self.period);

        let (start, cpu) = (Instant::now(), ThreadTime::now());
        let result = library(&mut self.streamer);
        self.pump_cpu.push(cpu.elapsed());
        self.pump_wall.push(start.elapsed());
        self.game.do_frame();
        let submit = Instant::now();
        if let Some(gpu) = &self.gpu {
            gpu.queue.submit([]);
        }
        self.submit_wall.push(submit.elapsed());
        self.frame_wall.push(beat.elapsed());

        if let Some(trace) = &self.trace {
            trace.add_since("submit", submit);
            trace.add_since("frame", beat);
        }
        let frame = self.frame_wall.len() - 1;
        self.overruns.extend(self.streamer.overrun().map(|overrun| Overrun::new(frame, overrun)));
        for event in self.streamer.events().iter().filter(|event| event.kind == EventKind::Ready) {
            // A scene file is several assets.
            let same = self.slowest.extract_if(.., |(_, path)| *path == event.path).next();
            let total = event.work + same.map_or(Duration::ZERO, |(work, _)| work);
            let place = self.slowest.partition_point(|(work, _)| *work >= total);
            if place < SLOWEST_SHOWN {
                self.slowest.insert(place, (total, event.path.clone()));
                self.slowest.truncate(SLOWEST_SHOWN);
            }
        }
        result
    }

    /// Waits until the GPU has done all that was submitted.
    pub(super) fn await_gpu(&self) {
        if let Some(Err(error)) = self.gpu.as_ref().map(Gpu::finish) {
            eprintln!("warning: the GPU did not finish: {error}");
        }
    }

    pub(super) fn finish(self, report: &mut Report) {
        report.frames = self.frame_wall.len();
        report.missed_frames = self.frame_wall.iter().filter(|&&wall| wall > self.period).count();
        report.pump_wall_ms = Spread::of(self.pump_wall);
        report.pump_cpu_ms = Spread::of(self.pump_cpu);
        report.frame_wall_ms = Spread::of(self.frame_wall);
        report.submit_wall_ms = Spread::of(self.submit_wall);
        report.overruns = self.overruns;
        let slow = |(work, path): (Duration, Arc<str>)| Slow {
            path: path.to_string(),
            work_ms: millis(work),
        };
        report.slowest = self.slowest.into_iter().map(slow).collect();
    }
}
