//! `check --report`: writes the inventory into a web page, which `page.js` draws.

use std::io::{self, Write};

use serde::Serialize;

use super::Report;
use super::inventory::Inventory;

/// The type `Data` of `page.js`.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    files: Vec<Row<'a>>,
    scenes: Vec<(&'a str, usize)>,
    knows_unused: bool,
    errors: Vec<&'a str>,
    warnings: Vec<&'a str>,
}

/// A list, since names for its parts would be most of a large page.
type Row<'a> = (&'a str, u64, u64, &'static str, Vec<usize>, Vec<usize>);

pub(super) fn write(mut out: impl Write, report: &Report, inventory: &Inventory) -> io::Result<()> {
    let rows = inventory.files.iter().zip(inventory.unused()).map(|(file, is_unused)| {
        let state = match (file.has_failed, is_unused) {
            (true, true) => "failed, unused",
            (true, false) => "failed",
            (false, true) => "unused",
            (false, false) => "",
        };
        let [parts, links] = [&file.parts, &file.links].map(|all| all.iter().copied().collect());
        (file.path.as_str(), file.disk_bytes, file.gpu_bytes, state, parts, links)
    });
    let data = Data {
        title: &inventory.title,
        files: rows.collect(),
        scenes: inventory.scenes.iter().map(|(&file, name)| (name.as_str(), file)).collect(),
        knows_unused: inventory.entries.is_some(),
        errors: report.errors.iter().map(|found| found.message.as_str()).collect(),
        warnings: report.warnings.iter().map(|found| found.message.as_str()).collect(),
    };
    // With no `<` in it, nothing in a name can end the element.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    write!(out, "{}", include_str!("page.html"))?;
    writeln!(out, "<script type=\"application/json\" id=\"data\">{data}</script>")?;
    writeln!(out, "<script type=\"module\">\n{}</script>", include_str!("page.js"))?;
    out.flush()
}
