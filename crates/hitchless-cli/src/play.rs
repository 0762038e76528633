//! `hitchless play`: its options, and its report.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hitchless::GpuHolder;
use hitchless::pack_format::ENTRY;
use hitchless::scene::Project;
use hitchless_player::{FrameTime, Report, Run, Tour, ZoneState};
use serde_json::json;

use crate::load::report::{Spread, millis, resident_bytes};
use crate::project::Settings;
use crate::root::{self, Root};
use crate::terminal::Plain;
use crate::trace::TraceFile;

#[derive(clap::Args, Clone)]
pub(crate) struct Options {
    /// Open no window. The run ends after --frames, or else with --input
    #[arg(long)]
    pub(crate) headless: bool,
    /// End after this many frames, counted from when the first scene is shown
    #[arg(long, value_name = "N")]
    frames: Option<usize>,
    /// Save the last frame as a PNG
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Steps to play, such as "click Play; scene island; key Space; screenshot a.png"
    #[arg(long, value_name = "STEPS")]
    pub(crate) input: Option<Tour>,
    /// The size in pixels [default: 1280x720, or half that on a software GPU]
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<[u32; 2]>,
    /// Start with async loading off (F2 switches)
    #[arg(long)]
    pub(crate) blocking: bool,
    /// Start with the overlay open (F1 switches)
    #[arg(long)]
    pub(crate) overlay: bool,
    /// Smooth edges on a software GPU too
    #[arg(long)]
    antialias: bool,
    /// Read no more than this many megabytes a second, to see a loading screen as on a slow disk
    #[arg(long, value_name = "MB_PER_S", value_parser = rate)]
    throttle: Option<f64>,
    /// Write a trace of every thread, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub(crate) trace: Option<PathBuf>,
    /// Print one JSON object in place of the report
    #[arg(long)]
    json: bool,
}

impl Options {
    /// Whether a run that draws nothing would leave out something that was asked for.
    pub(crate) fn needs_frames(&self) -> bool {
        self.json || self.frames.is_some() || self.screenshot.is_some() || self.input.is_some()
    }
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let sides = text.split_once('x').and_then(|(w, h)| Some([w.parse().ok()?, h.parse().ok()?]));
    sides
        .filter(|sides| sides.iter().all(|side| (1..=8192).contains(side)))
        .ok_or("expected a size such as 1280x720, up to 8192")
}

/// In bytes a second.
fn rate(text: &str) -> Result<f64, &'static str> {
    let megabytes = text.parse::<f64>().ok().filter(|rate| (0.001..=1e6).contains(rate));
    megabytes.map(|rate| rate * 1e6).ok_or("expected megabytes a second, from 0.001 to 1000000")
}

/// What is to be played.
#[derive(Clone)]
pub(crate) struct Subject {
    root: Root,
    /// In place of the project's start scene.
    scene: Option<String>,
    has_project: bool,
}

impl Subject {
    /// A scene or a model is played in the project that it is part of, or else in its folder.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let path = Path::new(text);
        let as_root = Root::parse(text);
        let is_archive =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
                || matches!(as_root, Ok(Root::Zip(_) | Root::Build(..)));
        if let Some((build, scene)) = in_build(path) {
            let root = Root::of_folder(build);
            let has_project = !Settings::read(std::slice::from_ref(&root)).is_absent();
            return Ok(Self { root, scene: Some(scene), has_project });
        } else if matches!(as_root, Ok(Root::Folder(_))) && !path.join(Project::FILE).exists() {
            return Err(format!(
                "it has no {}; name a scene or a model in it, or try `hitchless demo`",
                Project::FILE
            ));
        } else if !path.exists() && !text.contains("://") {
            return Err("there is no such file or folder".into());
        } else if !path.is_file() || is_archive {
            return Ok(Self { root: as_root?, scene: None, has_project: true });
        }
        let path = path.canonicalize().map_err(|error| error.to_string())?;
        let project = path.ancestors().find(|folder| folder.join(Project::FILE).is_file());
        let root = project.or(path.parent()).unwrap_or(&path);
        let scene = path.strip_prefix(root).ok().map(|below| below.to_string_lossy().into_owned());
        Ok(Self {
            root: Root::Folder(root.into()),
            scene: scene.filter(|it| it != Project::FILE),
            has_project: project.is_some(),
        })
    }
}

/// The cooked build that `path` leads into, and the rest of the path, unless that is a real file.
fn in_build(path: &Path) -> Option<(&Path, String)> {
    let build = path
        .ancestors()
        .skip(1)
        .find(|folder| folder.join(ENTRY).is_file())
        .filter(|_| !path.exists())?;
    Some((build, path.strip_prefix(build).ok()?.to_string_lossy().into_owned()))
}

/// `None` if it is to have a window and there is no display.
pub(crate) fn play(subject: &Subject, options: &Options) -> io::Result<Option<Report>> {
    let mut run = Run::default();
    (run.options.scene, run.options.without_project) =
        (subject.scene.clone(), !subject.has_project);
    (run.options.blocking, run.options.overlay) = (options.blocking, options.overlay);
    (run.options.antialias, run.tour) =
        (options.antialias.then_some(true), options.input.clone().unwrap_or_default());
    (run.size, run.frames, run.screenshot) =
        (options.size, options.frames, options.screenshot.clone());
    run.is_traced = options.trace.is_some();
    let mut builder = match options.throttle {
        Some(rate) => subject.root.throttled(rate).map_err(io::Error::other)?,
        None => root::builder(root::source(std::slice::from_ref(&subject.root))),
    };
    let traced = options.trace.as_deref().map(TraceFile::create).transpose()?;
    if let Some(traced) = &traced {
        builder = traced.attach(builder);
    }
    let say = &|line: &str| eprintln!("{}", Plain(line));
    let outcome = match options.headless {
        true => Some(run.headless(builder, say)),
        false => run.in_window(builder, say),
    };
    // That of a run which has failed shows what it was waiting for.
    if let Some(traced) = traced {
        let frames = outcome.iter().flatten().flat_map(|report| &report.work);
        frames.for_each(|frame| traced.trace.add_span("frame", frame.clone()));
        traced.write()?;
    }
    outcome.transpose().map_err(io::Error::other)
}

pub(crate) fn run(subject: &Subject, options: &Options) -> io::Result<bool> {
    let no_display = || io::Error::other("there is no display; try --headless");
    print(&play(subject, options)?.ok_or_else(no_display)?, options)
}

pub(crate) fn print(report: &Report, options: &Options) -> io::Result<bool> {
    let times = |of: fn(&FrameTime) -> Duration| report.frames.iter().map(of).collect::<Vec<_>>();
    let (whole, pump) = (Spread::of(times(|it| it.whole)), Spread::of(times(|it| it.pump)));
    let (mut out, ok) = (io::stdout().lock(), report.errors.is_empty());
    if !options.json {
        writeln!(out, "{} frames on {}", report.frames.len(), Plain(&report.adapter))?;
        writeln!(out, "{:<22}{:>8}{:>8}{:>8}", "ms, by the wall clock", "p50", "p99", "worst")?;
        for (name, Spread { p50, p99, max }) in
            [("whole frame", whole), ("the library's pump", pump)]
        {
            writeln!(out, "{name:<22}{p50:>8.1}{p99:>8.1}{max:>8.1}")?;
        }
        return Ok(ok);
    }
    let holder = |it: &GpuHolder| {
        let (resident, wanted) = it.detail.map(|it| (it.resident, it.wanted)).unzip();
        json!({"path": &*it.path, "bytes": it.bytes, "resident": resident, "wanted": wanted})
    };
    let zone = |it: &ZoneState| json!({"scene": it.scene, "bounds": it.bounds, "state": it.state});
    let marks = report.marks.iter().map(|mark| {
        json!({
            "name": mark.name, "scene": mark.scene, "texts": mark.texts, "bars": mark.bars,
            "entities": mark.entities, "groups": mark.groups, "sounds_started": mark.sounds_started,
            "gpu_bytes": mark.gpu_bytes, "cached_bytes": mark.cached_bytes, "lua_bytes": mark.lua_bytes,
            "zones": mark.zones.iter().map(zone).collect::<Vec<_>>(),
            "gpu_holders": mark.gpu_holders.iter().map(holder).collect::<Vec<_>>(),
        })
    });
    let [errors, warnings] = [&report.errors, &report.warnings]
        .map(|list| list.iter().map(|text| json!({"message": text})).collect::<Vec<_>>());
    let object = json!({
        "ok": ok, "adapter": report.adapter, "errors": errors, "warnings": warnings,
        "left_out": report.left_out, "peak_gpu_bytes": report.peak_gpu_bytes,
        "frames": report.frames.len(), "frame_wall_ms": whole, "pump_wall_ms": pump,
        "each_frame_ms": report.frames.iter().map(|it| millis(it.whole)).collect::<Vec<_>>(),
        "peak_rss_bytes": resident_bytes("VmHWM"), "marks": marks.collect::<Vec<_>>(),
    });
    writeln!(out, "{object}").map(|()| ok)
}
