//! `hitchless load`: its options, and the load and unload that it measures.

mod game;
mod pacer;
pub(crate) mod report;
mod requests;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use hitchless::wgpu_29::WgpuUploader;
use hitchless::{Budget, Error};
use indicatif::{ProgressBar, ProgressStyle};

use hitchless_player::Gpu;

use self::game::GameWork;
use self::pacer::Pacer;
use self::report::{Report, millis, resident_bytes};
use self::requests::Requests;
use crate::files::Files;
use crate::trace::TraceFile;

#[derive(Parser)]
pub(crate) struct Options {
    /// The time that the library may take in each frame, or "unlimited"
    #[arg(long, value_name = "N", default_value = "4", value_parser = budget)]
    budget_ms: Budget,
    /// Worker threads; with 0 all decoding is done inside the budget [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Frames in a second
    #[arg(long, value_name = "N", default_value = "60", value_parser = fps)]
    fps: f64,
    /// Milliseconds of the game's own work on the engine thread in each frame
    #[arg(long, value_name = "N", default_value = "0", value_parser = game_work)]
    game_ms: Duration,
    /// Threads that spin all the time, as those of a job system do
    #[arg(long, value_name = "N", default_value = "0", value_parser = clap::value_parser!(u16).range(..=256))]
    busy_threads: u16,
    /// Make all drawable at its coarsest first, and then sharpen it
    #[arg(long)]
    stream: bool,
    /// The most MiB that textures and meshes may take on the GPU. It turns --stream on
    #[arg(long, value_name = "N", value_parser = mebibytes)]
    gpu_budget_mb: Option<u64>,
    /// Where textures and buffers go
    #[arg(long, value_enum, default_value = "auto")]
    gpu: GpuChoice,
    /// Print one JSON object in place of the report
    #[arg(long)]
    json: bool,
    /// Write a trace of every thread, for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

impl Default for Options {
    /// Those of a command line with no flags.
    fn default() -> Self {
        Self::parse_from([""])
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum GpuChoice {
    /// The best adapter, or memory if there is none
    Auto,
    /// Memory
    None,
}

fn budget(text: &str) -> Result<Budget, &'static str> {
    let millis = if text == "unlimited" { Ok(f64::INFINITY) } else { text.parse::<f64>() };
    let millis = millis.ok().filter(|&millis| millis > 0.0);
    millis.map(Budget::from_millis).ok_or("expected milliseconds above 0, or \"unlimited\"")
}

/// In bytes.
fn mebibytes(text: &str) -> Result<u64, &'static str> {
    let count = text.parse::<f64>().ok().filter(|count| *count > 0.0 && *count <= 1e9);
    count.map(|count| (count * f64::from(1 << 20)) as u64).ok_or("expected MiB above 0")
}

fn fps(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|fps| (0.1..=1e6).contains(fps))
        .ok_or("expected a number from 0.1 to 1000000")
}

fn game_work(text: &str) -> Result<Duration, &'static str> {
    let millis = text.parse::<f64>().ok().filter(|millis| (0.0..=1000.0).contains(millis));
    let time = millis.map(|millis| Duration::from_secs_f64(millis / 1000.0));
    time.ok_or("expected milliseconds from 0 to 1000")
}

pub(crate) fn run(files: &Files, options: &Options) -> io::Result<bool> {
    let traced = options.trace.as_deref().map(TraceFile::create).transpose()?;
    let gpu = (options.gpu == GpuChoice::Auto).then(Gpu::open).and_then(|opened| {
        opened.inspect_err(|why| eprintln!("No GPU adapter, so loading into memory. ({why})")).ok()
    });

    let mut builder = files.builder().budget(options.budget_ms);
    if let Some(threads) = options.threads {
        builder = builder.workers(threads);
    }
    if options.stream {
        builder = builder.streaming();
    }
    if let Some(bytes) = options.gpu_budget_mb {
        builder = builder.gpu_budget(bytes);
    }
    if let Some(gpu) = &gpu {
        builder = builder.uploader(WgpuUploader::new(&gpu.device, &gpu.queue));
    }
    if let Some(traced) = &traced {
        builder = traced.attach(builder);
    }
    let tracer = traced.as_ref().map(|traced| traced.trace.clone());
    let game = GameWork::start(options.game_ms, options.busy_threads)?;
    let pacer = Pacer::new(builder.build(), gpu, tracer, game, options.fps);
    let report = measure(pacer, files, options);

    let mut out = io::stdout().lock();
    if options.json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        report.print(&mut out)?;
    }
    if let Some(traced) = traced {
        traced.write()?;
    }
    Ok(report.ok)
}

fn measure(mut pacer: Pacer, files: &Files, options: &Options) -> Report {
    let mut paths: Vec<String> = Vec::new();
    let mut errors: Vec<Error> = Vec::new();
    for file in files.expand(pacer.assets()) {
        match file {
            Ok(path) => paths.push(path),
            Err(error) => errors.push(error),
        }
    }
    let mut report = Report {
        adapter: pacer.adapter(),
        files: paths.len() + errors.len(),
        workers: pacer.assets().workers(),
        idle_rss_bytes: resident_bytes("VmRSS"),
        ..Report::default()
    };
    let bar = if options.json { ProgressBar::hidden() } else { ProgressBar::new(1000) };
    if let Ok(style) = ProgressStyle::with_template("Loading [{bar:40}] {percent:>3}%  {msg}") {
        bar.set_style(style.progress_chars("=> "));
    }

    let mut requests = Requests::new(pacer.assets(), &paths);
    let (start, mut done) = (Instant::now(), false);
    while !done {
        let (progress, ended) = pacer.frame(|streamer| requests.load(streamer));
        done = progress == 1.0;
        report.progress.push(progress);
        bar.set_message(format!("{ended} of {} files", paths.len()));
        bar.set_position((progress * 1000.0) as u64);
    }
    report.ready_frames = report.progress.len();
    report.ready_ms = millis(start.elapsed());
    bar.set_message("sharpening");
    let wanted = pacer.assets().is_streaming().then(|| requests.want_all());
    while !requests.is_sharp() {
        pacer.frame(|streamer| requests.load(streamer));
    }
    pacer.await_gpu();
    report.elapsed_ms = millis(start.elapsed());
    let stats = pacer.stats();
    (report.gpu_bytes, report.peak_gpu_bytes) = (stats.gpu_bytes, stats.peak_gpu_bytes);
    (report.is_streamed, report.blurred) = (pacer.assets().is_streaming(), stats.blurred);
    bar.finish_and_clear();
    requests.report(errors, &mut report);
    drop(wanted);

    let start = Instant::now();
    while !pacer.frame(|streamer| requests.unload(streamer)) {}
    report.unload_ms = millis(start.elapsed());
    report.gpu_bytes_after_unload = pacer.stats().gpu_bytes;
    report.peak_rss_bytes = resident_bytes("VmHWM");
    pacer.finish(&mut report);
    report
}
