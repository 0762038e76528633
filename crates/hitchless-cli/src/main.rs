//! The `hitchless` program: its command line and exit status.

mod check;
mod content;
mod cook;
mod demo;
mod files;
mod inspect;
mod load;
mod play;
mod plot;
mod project;
mod root;
mod tap;
mod terminal;
mod trace;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use files::Files;

/// Loads a game's models, textures, sounds and scenes while the game keeps its frame rate.
///
/// Exit status: 0 if all is well, 1 after any failure or problem, 2 for wrong usage.
#[derive(Parser)]
#[command(name = "hitchless", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Play a generated island behind a loading screen, or tour it if there is no display
    Demo(demo::Options),
    /// Run a project's scenes in a window, or show one scene or model
    Play {
        /// A folder, zip or URL with a hitchless.toml; or a scene or a model
        #[arg(default_value = ".", value_parser = play::Subject::parse)]
        project: play::Subject,
        #[command(flatten)]
        options: play::Options,
    },
    /// Load files onto the GPU in a paced loop, unload them, and report the frame times
    Load {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        options: load::Options,
    },
    /// Load files into memory and describe each
    Inspect {
        #[command(flatten)]
        files: Files,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Find all that would go wrong in playing a project or in loading some files, and show what is large
    Check(check::Options),
    /// Print the JSON Schema of a project's scene files, with its components, for an editor
    Schema {
        /// A folder, zip or URL with a hitchless.toml
        #[arg(default_value = ".")]
        project: String,
    },
    /// Cook files, and all that they name, into a build that loads quickly and patches in small pieces
    Cook(cook::Options),
    /// Delete the packs of a cooked folder that its newest builds do not need
    Prune {
        /// The folder that was cooked into
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// How many builds to keep, for the players who are still running them
        #[arg(long, value_name = "N", default_value = "2")]
        keep: std::num::NonZeroUsize,
        /// Print one JSON object in place of the report
        #[arg(long)]
        json: bool,
    },
    /// Generate sample models and pictures as real files, and load them
    Sample {
        /// Leave the files in this folder, which must be new or empty
        #[arg(long, value_name = "DIR")]
        write: Option<PathBuf>,
        #[command(flatten)]
        options: load::Options,
    },
}

/// True if all is well.
fn run(command: Command) -> io::Result<bool> {
    match command {
        Command::Demo(options) => demo::run(options),
        Command::Play { project, options } => play::run(&project, &options),
        Command::Load { files, options } => load::run(&files, &options),
        Command::Inspect { files, json } => inspect::run(&files, json),
        Command::Check(options) => check::run(options),
        Command::Schema { project } => project::print_schema(&project),
        Command::Cook(options) => cook::run(&options),
        Command::Prune { folder, keep, json } => cook::prune(&folder, keep.get(), json),
        Command::Sample { write, options } => {
            let scratch = write.is_none().then(tempfile::tempdir).transpose()?;
            let root =
                write.or_else(|| Some(scratch.as_ref()?.path().to_owned())).unwrap_or_default();
            eprintln!("Generating sample content...");
            let paths = content::sample(&root).map_err(terminal::about(&root))?;
            load::run(&Files { roots: vec![root::Root::Folder(root)], paths }, &options)
        }
    }
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            // A reader such as `head` has seen all that it wants.
            if error.kind() != io::ErrorKind::BrokenPipe {
                eprintln!("error: {}", terminal::Plain(error));
            }
            ExitCode::FAILURE
        }
    }
}
