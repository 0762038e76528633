//! `hitchless demo`.

use std::io;
use std::path::{Path, PathBuf};

use hitchless::scene::Project;
use hitchless_cook::{Cook, Target};
use hitchless_player::Gpu;
use indicatif::ProgressBar;

use crate::cook::{self, TargetChoice};
use crate::files::Files;
use crate::load::report::millis;
use crate::play::{self, Subject};
use crate::root::Root;
use crate::terminal::about;
use crate::{content, load, plot};

/// With async loading off there is no loading screen.
fn tour(blocking: bool) -> Option<hitchless_player::Tour> {
    let screen = if blocking { "" } else { "text Press any key; frames 10; key Space" };
    let steps = format!(
        "text Play; frames 20; click Play; {screen}; text Crystal found; text Lap 2; \
        click Enter the vault; text Back; frames 30; click Back; text Play; frames 10"
    );
    steps.parse().ok().map(hitchless_player::Tour::optional)
}

#[derive(clap::Args)]
#[group(id = "demo")]
pub(crate) struct Options {
    /// Only write the project, into a folder that is new or empty
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
    /// Write it without Lua, as the web needs it
    #[arg(long, requires = "write")]
    no_scripts: bool,
    /// Write it as it is played: cooked, here for these devices, and streamed under a GPU budget
    #[arg(long, value_enum, value_name = "TARGET", requires = "write")]
    cooked: Option<TargetChoice>,
    /// The side of its textures
    #[arg(long, value_name = "N", default_value = "2048", value_parser = clap::value_parser!(u16).range(16..=4096))]
    texture_size: u16,
    /// Tour it headless with async loading on and off, and draw the frame times as an SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    play: play::Options,
}

/// Cooks the project into `out`, with a GPU budget of a ninth of its textures or less, but at least 4 MiB.
fn write_cooked(out: &Path, side: u16, has_scripts: bool, target: Target) -> io::Result<()> {
    content::make_empty_folder(out)?;
    let raw = tempfile::tempdir()?;
    content::demo(raw.path(), side.into(), has_scripts)?;
    let (settings, budget) =
        (raw.path().join(Project::FILE), (u32::from(side).pow(2) >> 18).max(4));
    let rest = std::fs::read_to_string(&settings)?;
    std::fs::write(settings, format!("gpu_budget_mb = {budget}\nwait_for_detail = true\n{rest}"))?;
    let cook = Cook::new(raw.path(), out).with_target(target);
    cook::with_bar(cook, std::iter::once(".".into()), ProgressBar::new(1))
        .map(drop)
        .map_err(io::Error::other)
}

/// The cooked project in the user's cache, which is made if it is not there.
fn cached(side: u16) -> io::Result<PathBuf> {
    let cache = dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("hitchless");
    let root = cache.join(format!("demo-{}-{side}-cooked", env!("CARGO_PKG_VERSION")));
    if !root.exists() {
        eprintln!("Generating and cooking the demo's content in {}...", root.display());
        std::fs::create_dir_all(&cache).map_err(about(&cache))?;
        // Under another name at first, so that a run that is cut short leaves no half of it.
        let draft = tempfile::tempdir_in(&cache).map_err(about(&cache))?;
        write_cooked(draft.path(), side, true, Target::Desktop).map_err(about(&cache))?;
        std::fs::rename(draft.path(), &root)
            .or_else(|error| if root.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(root)
}

pub(crate) fn run(options: Options) -> io::Result<bool> {
    if options.plot.is_some() && options.play.trace.is_some() {
        return Err(io::Error::other(
            "--plot makes two runs, and --trace records one; give one of them",
        ));
    }
    if let Some(root) = &options.write {
        let (side, has_scripts) = (options.texture_size, !options.no_scripts);
        let written = match options.cooked {
            Some(target) => write_cooked(root, side, has_scripts, target.into()),
            None => content::demo(root, side.into(), has_scripts),
        };
        written.map_err(about(root))?;
        eprintln!("Written. Play it with: hitchless play {}", root.display());
        return Ok(true);
    }
    let root = cached(options.texture_size)?;
    let subject = Subject::parse(&root.to_string_lossy()).map_err(io::Error::other)?;
    let mut how = options.play;
    how.overlay = true;
    if !how.headless && options.plot.is_none() {
        if let Some(report) = play::play(&subject, &how)? {
            return play::print(&report, &how);
        } else if !how.needs_frames() && Gpu::open().is_err() {
            eprintln!("There is nothing to draw with, so the demo's content is only loaded.");
            let root = Root::parse(&root.to_string_lossy()).map_err(io::Error::other)?;
            let files = Files { roots: vec![root], paths: vec![".".into()] };
            return load::run(&files, &load::Options::default());
        }
        eprintln!("There is no display, so this is a headless tour.");
    }
    let own_input = how.input.take();
    (how.headless, how.input) = (true, own_input.clone().or(tour(how.blocking)));
    let Some(path) = &options.plot else { return play::run(&subject, &how) };
    let (mut runs, mut all_well, mut adapter) = (Vec::new(), true, String::new());
    for (name, blocking) in [("Async loading on", false), ("Async loading off", true)] {
        eprintln!("{name}:");
        (how.blocking, how.input) = (blocking, own_input.clone().or(tour(blocking)));
        let report = play::play(&subject, &how)?.unwrap_or_default();
        all_well &= play::print(&report, &how)?;
        runs.push((name, report.frames.iter().map(|frame| millis(frame.whole)).collect()));
        adapter = report.adapter;
    }
    let svg =
        plot::frame_times(&format!("Each frame of the demo's tour, on {adapter}"), &runs, 0.0);
    std::fs::write(path, svg).map_err(about(path)).map(|()| all_well)
}
