//! `check --tree`: each file once, under a file that pulls it in, largest first.

use std::cmp::Reverse;
use std::io::{self, Write};

use serde::Serialize;

use super::inventory::Inventory;
use crate::terminal::{Plain, size};

/// Deeper files are indented no further.
const DEEPEST_INDENT: usize = 40;

#[derive(Serialize)]
pub(super) struct Branch {
    depth: usize,
    path: String,
    file_bytes: u64,
    memory_bytes: u64,
    failed: bool,
    /// Whether more than one file pulls it in.
    shared: bool,
    /// Its file's bytes with those of all below it.
    total_file_bytes: u64,
}

pub(super) fn grow(inventory: &Inventory) -> Vec<Branch> {
    let files = &inventory.files;
    let mut users = vec![0_usize; files.len()];
    files.iter().flat_map(|file| &file.parts).for_each(|&part| users[part] += 1);
    // Files that only pull each other in come last, so that they hide no other's parts.
    let checked = || (0..files.len()).filter(|&index| files[index].is_checked);
    let starts = checked().filter(|&index| users[index] == 0).chain(checked());

    let (mut is_placed, mut tops) = (vec![false; files.len()], Vec::new());
    let (mut children, mut parents_first) = (vec![Vec::new(); files.len()], Vec::new());
    for start in starts {
        if std::mem::replace(&mut is_placed[start], true) {
            continue;
        }
        tops.push(start);
        let mut open = vec![start];
        while let Some(parent) = open.pop() {
            parents_first.push(parent);
            let new = files[parent]
                .parts
                .iter()
                .filter(|&&it| !std::mem::replace(&mut is_placed[it], true));
            children[parent] = new.copied().collect();
            open.extend(&children[parent]);
        }
    }
    let mut totals = vec![0; files.len()];
    for &index in parents_first.iter().rev() {
        totals[index] =
            files[index].disk_bytes + children[index].iter().map(|&it| totals[it]).sum::<u64>();
    }

    let smallest_first = |mut all: Vec<usize>, depth: usize| {
        all.sort_by_key(|&index| (totals[index], Reverse(&files[index].path)));
        all.into_iter().map(move |index| (depth, index))
    };
    let (mut open, mut tree) = (smallest_first(tops, 0).collect::<Vec<_>>(), Vec::new());
    while let Some((depth, index)) = open.pop() {
        let file = &files[index];
        tree.push(Branch {
            depth,
            path: file.path.clone(),
            file_bytes: file.disk_bytes,
            memory_bytes: file.memory_bytes,
            failed: file.has_failed,
            shared: users[index] > 1,
            total_file_bytes: totals[index],
        });
        open.extend(smallest_first(std::mem::take(&mut children[index]), depth + 1));
    }
    tree
}

pub(super) fn print(tree: &[Branch], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{:>10} {:>10} {:>10}", "with parts", "file", "memory")?;
    for branch in tree {
        let [total, file, memory] =
            [branch.total_file_bytes, branch.file_bytes, branch.memory_bytes].map(size);
        let (indent, path) = ("  ".repeat(branch.depth.min(DEEPEST_INDENT)), Plain(&branch.path));
        let shared = if branch.shared { " (shared)" } else { "" };
        let failed = if branch.failed { " (failed)" } else { "" };
        writeln!(out, "{total:>10} {file:>10} {memory:>10}  {indent}{path}{shared}{failed}")?;
    }
    let sum = |of: fn(&Branch) -> u64| size(tree.iter().map(of).sum());
    let (file, memory) = (sum(|it| it.file_bytes), sum(|it| it.memory_bytes));
    writeln!(out, "{:>10} {file:>10} {memory:>10}  in all, of {} files\n", "", tree.len())
}
