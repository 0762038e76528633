//! What a load measured, as JSON and as text. The field names are those of the JSON.

use std::io::{self, Write};
use std::time::Duration;

use hitchless::{Error, Warning, WarningKind};
use serde::Serialize;

use crate::terminal::{Plain, size};

/// Of each kind of finding, the text report shows this many.
const FINDINGS_SHOWN: usize = 20;

#[derive(Default, Serialize)]
pub(super) struct Report {
    pub(super) ok: bool,
    pub(super) adapter: Option<String>,
    pub(super) workers: usize,
    pub(super) files: usize,
    pub(super) loaded: usize,
    pub(super) entities: usize,
    #[serde(skip)]
    pub(super) is_streamed: bool,
    pub(super) ready_frames: usize,
    pub(super) ready_ms: f64,
    pub(super) elapsed_ms: f64,
    pub(super) unload_ms: f64,
    pub(super) frames: usize,
    pub(super) missed_frames: usize,
    pub(super) pump_wall_ms: Spread,
    pub(super) pump_cpu_ms: Spread,
    pub(super) frame_wall_ms: Spread,
    pub(super) submit_wall_ms: Spread,
    pub(super) gpu_bytes: u64,
    pub(super) peak_gpu_bytes: u64,
    pub(super) blurred: usize,
    pub(super) gpu_bytes_after_unload: u64,
    pub(super) idle_rss_bytes: Option<u64>,
    pub(super) peak_rss_bytes: Option<u64>,
    pub(super) slowest: Vec<Slow>,
    pub(super) overruns: Vec<Overrun>,
    pub(super) errors: Vec<Finding>,
    pub(super) problems: Vec<Finding>,
    pub(super) warnings: Vec<Finding>,
    pub(super) progress: Vec<f64>,
}

#[derive(Default, Serialize)]
pub(crate) struct Spread {
    pub(crate) p50: f64,
    pub(crate) p99: f64,
    pub(crate) max: f64,
}

#[derive(Serialize)]
pub(super) struct Slow {
    pub(super) path: String,
    pub(super) work_ms: f64,
}

#[derive(Serialize)]
pub(super) struct Overrun {
    frame: usize,
    path: String,
    step: &'static str,
    predicted_ms: f64,
    actual_ms: f64,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Finding {
    path: String,
    kind: &'static str,
    pub(crate) message: String,
}

/// To the microsecond.
pub(crate) fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// A figure of this process's memory, where the system has `/proc`.
pub(crate) fn resident_bytes(field: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    Some(line.split_whitespace().nth(1)?.parse::<u64>().ok()? * 1024)
}

impl Spread {
    /// By nearest rank.
    pub(crate) fn of(mut samples: Vec<Duration>) -> Self {
        samples.sort();
        let at = |percent: usize| {
            let rank = (samples.len() * percent).div_ceil(100).saturating_sub(1);
            samples.get(rank).copied().map_or(0.0, millis)
        };
        Self { p50: at(50), p99: at(99), max: at(100) }
    }
}

impl Overrun {
    pub(super) fn new(frame: usize, overrun: &hitchless::Overrun) -> Self {
        let (predicted_ms, actual_ms) = (millis(overrun.predicted), millis(overrun.actual));
        Self {
            frame,
            path: overrun.asset.clone(),
            step: overrun.step.name(),
            predicted_ms,
            actual_ms,
        }
    }
}

impl From<&Error> for Finding {
    fn from(error: &Error) -> Self {
        Self {
            path: error.path().to_owned(),
            kind: error.kind().name(),
            message: error.to_string(),
        }
    }
}

impl From<&Warning> for Finding {
    fn from(warning: &Warning) -> Self {
        let kind = if warning.kind == WarningKind::LetterCase { "letter_case" } else { "content" };
        Self { path: warning.path.clone(), kind, message: warning.to_string() }
    }
}

impl Report {
    pub(super) fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { loaded, files, frames, missed_frames, workers, .. } = self;
        let place =
            self.adapter.as_ref().map_or("into memory".into(), |name| format!("onto {name}"));
        let (bytes, seconds) = (size(self.gpu_bytes), self.elapsed_ms / 1000.0);
        writeln!(
            out,
            "Loaded {loaded} of {files} files, {bytes}, {} in {seconds:.2} s.",
            Plain(place)
        )?;
        writeln!(
            out,
            "Missed {missed_frames} of {frames} frames, unloading included. Workers: {workers}."
        )?;
        if self.is_streamed {
            let (frames, peak, blurred) =
                (self.ready_frames, size(self.peak_gpu_bytes), self.blurred);
            writeln!(
                out,
                "Drawable after {frames} frames. GPU memory at its peak: {peak}. Assets left blurred: {blurred}."
            )?;
        }
        if self.entities > 0 {
            writeln!(out, "Built {} entities.", self.entities)?;
        }

        writeln!(out, "\n  ms a frame       median      p99    worst")?;
        let rows = [
            ("library", &self.pump_wall_ms),
            ("library, CPU", &self.pump_cpu_ms),
            ("submit", &self.submit_wall_ms),
            ("whole frame", &self.frame_wall_ms),
        ];
        for (name, Spread { p50, p99, max }) in rows {
            writeln!(out, "  {name:<14} {p50:8.2} {p99:8.2} {max:8.2}")?;
        }
        if !self.slowest.is_empty() {
            writeln!(out, "\n  Slowest assets")?;
        }
        for Slow { path, work_ms } in &self.slowest {
            writeln!(out, "  {work_ms:8.1} ms  {}", Plain(path))?;
        }
        if let Some(worst) = self.overruns.iter().max_by(|a, b| a.actual_ms.total_cmp(&b.actual_ms))
        {
            let Overrun { step, path, predicted_ms, actual_ms, .. } = worst;
            writeln!(
                out,
                "\n  Pumps past the budget by the wall clock: {}. The worst step:",
                self.overruns.len()
            )?;
            writeln!(
                out,
                "  {actual_ms:8.1} ms  {step} {} (predicted: {predicted_ms:.1} ms)",
                Plain(path)
            )?;
        }

        let findings =
            [("warning", &self.warnings), ("problem", &self.problems), ("error", &self.errors)];
        for (label, found) in findings.into_iter().filter(|(_, found)| !found.is_empty()) {
            writeln!(out)?;
            for finding in found.iter().take(FINDINGS_SHOWN) {
                writeln!(out, "{label}: {}", Plain(&finding.message))?;
            }
            if found.len() > FINDINGS_SHOWN {
                writeln!(
                    out,
                    "... and {} more; --json lists them all",
                    found.len() - FINDINGS_SHOWN
                )?;
            }
        }
        Ok(())
    }
}
