//! `hitchless cook` and `hitchless prune`: their options, and their reports.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hitchless_cook::{Cook, Failure, Kind, Report, Sizes, Target};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::files::inside_root;
use crate::load::report::Finding;
use crate::terminal::{Plain, size};

/// How many of the largest files and of the worst pictures are shown.
const SHOWN: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder where paths start. Of several, a later one wins
    #[arg(long = "root", value_name = "ROOT", default_value = ".")]
    roots: Vec<PathBuf>,
    /// The folder of the build. Earlier builds in it stay, and only what has changed is added
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The devices that it is for
    #[arg(long, value_enum, default_value = "desktop")]
    target: TargetChoice,
    /// Print one JSON object in place of the report
    #[arg(long)]
    json: bool,
    /// Files, relative to the root. A folder means every file in it, and "." the whole project
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum TargetChoice {
    /// BC7
    Desktop,
    /// ASTC
    Mobile,
    /// Both, of which each browser downloads one
    Web,
}

impl From<TargetChoice> for Target {
    fn from(choice: TargetChoice) -> Self {
        match choice {
            TargetChoice::Desktop => Self::Desktop,
            TargetChoice::Mobile => Self::Mobile,
            TargetChoice::Web => Self::Web,
        }
    }
}

/// Runs a cook, and shows its progress on `bar`.
pub(crate) fn with_bar(
    cook: Cook,
    paths: impl Iterator<Item = String>,
    bar: ProgressBar,
) -> Result<Report, Failure> {
    if let Ok(style) = ProgressStyle::with_template("Cooking [{bar:40}] {percent:>3}%  {wide_msg}")
    {
        bar.set_style(style.progress_chars("=> "));
    }
    let shown = bar.clone();
    let cook = cook.with_progress(move |progress| {
        shown.set_length(progress.total_bytes);
        shown.set_position(progress.done_bytes);
        shown.set_message(Plain(progress.path).to_string());
    });
    let outcome = cook.run(paths);
    bar.finish_and_clear();
    outcome
}

pub(crate) fn run(options: &Options) -> io::Result<bool> {
    let bar = if options.json { ProgressBar::hidden() } else { ProgressBar::new(1) };
    let cook =
        options.roots[1..].iter().fold(Cook::new(&options.roots[0], &options.out), Cook::with_root);
    let relative = |given: &String| options.roots.iter().find_map(|root| inside_root(root, given));
    let paths = options.paths.iter().map(|given| relative(given).unwrap_or(given.clone()));
    let outcome = with_bar(cook.with_target(options.target.into()), paths, bar);

    let mut out = io::stdout().lock();
    match (&outcome, options.json) {
        (Ok(report), true) => {
            let mut object = serde_json::to_value(report)?;
            (object["ok"], object["errors"]) = (json!(true), json!([]));
            writeln!(out, "{object}")?;
        }
        (Ok(report), false) => print(&mut out, report)?,
        (Err(failure), true) => {
            let errors: Vec<Finding> = failure.errors.iter().map(Finding::from).collect();
            writeln!(out, "{}", json!({"ok": false, "errors": errors}))?;
        }
        (Err(failure), false) => {
            failure.errors.iter().for_each(|error| eprintln!("error: {}", Plain(error)));
            eprintln!("No build was made, and an earlier one is as it was.");
        }
    }
    Ok(outcome.is_ok())
}

fn print(out: &mut impl Write, report: &Report) -> io::Result<()> {
    report.warnings.iter().try_for_each(|warning| writeln!(out, "warning: {}", Plain(warning)))?;
    writeln!(out, "{:<20}{:>8}{:>12}{:>12}", "", "files", "source", "cooked")?;
    let mut row = |name: &str, files: usize, source: u64, cooked: u64| {
        writeln!(out, "{name:<20}{files:>8}{:>12}{:>12}", size(source), size(cooked))
    };
    for (kind, &Sizes { files, source_bytes, cooked_bytes, .. }) in &report.kinds {
        let name = match kind {
            Kind::Pictures => "Pictures",
            Kind::Models => "Models",
            Kind::Scenes => "Scenes",
            _ => "Kept as they are",
        };
        row(name, files, source_bytes, cooked_bytes)?;
    }
    let source_bytes = report.kinds.values().map(|sizes| sizes.source_bytes).sum();
    row("All, with the index", report.files.len(), source_bytes, report.build_bytes)?;

    writeln!(out, "\nLargest:")?;
    for (path, bytes) in report.files.iter().take(SHOWN) {
        writeln!(out, "{:>12}  {}", size(*bytes), Plain(path))?;
    }
    if let Some(median) = report.pictures.get(report.pictures.len() / 2) {
        writeln!(out, "\nWorst pictures, by PSNR (the median is {:.1} dB):", median.psnr)?;
        for picture in report.pictures.iter().take(SHOWN) {
            writeln!(out, "{:>9.1} dB  {}", picture.psnr, Plain(&picture.path))?;
        }
    }
    let download = size(report.download_bytes);
    write!(out, "\nFiles cooked: {} of {}. ", report.cooked_files, report.files.len())?;
    match (report.is_update, report.download_bytes) {
        (true, 0) => {
            writeln!(out, "The build is the same as before, so a player downloads nothing.")
        }
        (true, _) => writeln!(out, "A player who has the build before downloads {download}."),
        (false, _) => writeln!(out, "A player downloads {download}."),
    }
}

pub(crate) fn prune(folder: &Path, keep: usize, json: bool) -> io::Result<bool> {
    let pruned = hitchless_cook::prune(folder, keep).map_err(io::Error::other)?;
    let line = if json {
        serde_json::to_string(&pruned)?
    } else {
        let (builds, files, bytes) =
            (pruned.kept_builds, pruned.deleted_files, size(pruned.deleted_bytes));
        format!("Builds kept: {builds}. Files deleted: {files}, with {bytes}.")
    };
    writeln!(io::stdout(), "{line}").map(|()| true)
}
