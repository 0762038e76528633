//! `hitchless check`: its options, and its report.

mod inventory;
mod loops;
mod no_gpu;
mod page;
mod presence;
mod survey;
mod tree;
mod unknown_scene;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use serde::Serialize;

use self::tree::Branch;
use crate::files::Files;
use crate::load::report::Finding;
use crate::root::Root;
use crate::terminal::{Plain, about};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Where paths start: a folder, a zip archive or a URL, raw or cooked. Of several, a later one wins
    /// [default: the project that the paths lie in, or else the current folder]
    #[arg(long = "root", value_name = "ROOT", value_parser = Root::parse)]
    roots: Vec<Root>,
    /// A project, or files in one. A folder means every asset in it
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<String>,
    /// Print one JSON object in place of the report
    #[arg(long)]
    json: bool,
    /// Also show what each file pulls in, with sizes
    #[arg(long)]
    tree: bool,
    /// Write a web page that shows what takes the disk and the GPU, and what nothing uses
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    files: usize,
    errors: BTreeSet<Finding>,
    warnings: BTreeSet<Finding>,
    /// Parents before children.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tree: Vec<Branch>,
}

pub(crate) fn run(options: Options) -> io::Result<bool> {
    // Opened first, so that a bad name costs no check.
    let page = options.report.as_deref().map(|path| File::create(path).map_err(about(path)));
    let page = page.transpose()?;
    let files = match options.roots.is_empty() {
        true => crate::project::find(&options.paths)?,
        false => Files { roots: options.roots, paths: options.paths },
    };
    let (mut report, inventory) = survey::run(&files, options.tree || page.is_some());
    if let (Some(file), Some(path)) = (page, &options.report) {
        page::write(BufWriter::new(file), &report, &inventory).map_err(about(path))?;
    }
    if options.tree {
        report.tree = tree::grow(&inventory);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if options.json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        report.print(&mut out)?;
    }
    out.flush().map(|()| report.ok)
}

impl Report {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        if !self.tree.is_empty() {
            tree::print(&self.tree, out)?;
        }
        for (name, findings) in [("warning", &self.warnings), ("error", &self.errors)] {
            findings
                .iter()
                .try_for_each(|found| writeln!(out, "{name}: {}", Plain(&found.message)))?;
        }
        let (files, errors, warnings) = (self.files, self.errors.len(), self.warnings.len());
        writeln!(out, "Files checked: {files}. Errors: {errors}. Warnings: {warnings}.")
    }
}
