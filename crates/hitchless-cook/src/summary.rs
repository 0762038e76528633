//! Adds up a build for its report.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use hitchless::__private::SOURCE_FORM;
use hitchless::pack_format::{Chunk, Family, Hash, Index};

use crate::outcome::Input;
use crate::plan::Plan;
use crate::report::{Kind, PictureQuality, Report};
use crate::tree::Tree;

/// `before` is the build that was current until now.
pub(crate) fn summarize(
    plan: &Plan<'_>,
    tree: &Tree,
    index: &Index,
    before: Option<&Index>,
) -> Report {
    let index_bytes = index.bytes().len() as u64;
    let mut report = Report {
        build: Hash::of(index.bytes()).to_string(),
        build_bytes: index_bytes
            + (0..index.chunk_count()).map(|it| u64::from(index.chunk(it).stored)).sum::<u64>(),
        download_bytes: download_bytes(index, before),
        is_update: before.is_some(),
        warnings: plan.warnings.iter().cloned().collect(),
        ..Report::default()
    };
    let (mut files, mut counted) = (BTreeMap::<&str, (Kind, u64)>::new(), HashSet::new());
    for number in 0..index.record_count() {
        let record = index.record(number);
        let (kind, bytes) = files.entry(record.path).or_insert((Kind::Unchanged, 0));
        *kind = match record.label {
            "model" => Kind::Models,
            "scene" => Kind::Scenes,
            label
                if label == SOURCE_FORM
                    || *kind != Kind::Unchanged
                    || index.chunks_of(number).count() == 0 =>
            {
                *kind
            }
            _ => Kind::Pictures,
        };
        let own = index.chunks_of(number).filter(|&chunk| counted.insert(chunk));
        *bytes += own.map(|chunk| u64::from(index.chunk(chunk).stored)).sum::<u64>();
    }
    for (path, &(kind, bytes)) in &files {
        let sizes = report.kinds.entry(kind).or_default();
        sizes.files += 1;
        sizes.source_bytes += tree.size(path).unwrap_or(0);
        sizes.cooked_bytes += bytes;
        report.files.push(((*path).to_owned(), bytes));
    }
    report.files.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));

    let inputs = plan.outcomes.values().flat_map(|outcome| &outcome.inputs);
    let merged = inputs.filter(|(path, input)| {
        matches!(input, Input::Read(_)) && !files.contains_key(path.as_str())
    });
    for path in merged.map(|(path, _)| path).collect::<BTreeSet<_>>() {
        report.kinds.entry(Kind::Models).or_default().source_bytes += tree.size(path).unwrap_or(0);
    }

    // A picture with several forms counts with its worst.
    let mut worst = BTreeMap::<&str, u32>::new();
    for (name, psnr) in
        plan.outcomes.values().flat_map(|it| &it.forms).filter_map(|form| form.quality.as_ref())
    {
        worst.entry(name).and_modify(|least| *least = (*least).min(*psnr)).or_insert(*psnr);
    }
    let quality = |(path, psnr): (&str, u32)| PictureQuality {
        path: path.to_owned(),
        psnr: f64::from(psnr) / 100.0,
    };
    report.pictures = worst.into_iter().map(quality).collect();
    report.pictures.sort_by(|one, other| one.psnr.total_cmp(&other.psnr));
    report
}

/// The index and the chunks that `before` lacks, for the kind of device that needs most.
fn download_bytes(index: &Index, before: Option<&Index>) -> u64 {
    if before.is_some_and(|before| **before.bytes() == **index.bytes()) {
        return 0;
    }
    // A player's cache knows a chunk by its place.
    let place = |index: &Index, chunk: Chunk| (index.pack(chunk.pack).hash, chunk.offset);
    let has = before.iter().flat_map(|&before| {
        (0..before.chunk_count()).map(move |it| place(before, before.chunk(it)))
    });
    let has: HashSet<(Hash, u32)> = has.collect();
    let without = |other: Family| {
        let records =
            (0..index.record_count()).filter(|&record| index.record(record).family != other);
        let chunks: HashSet<u32> = records.flat_map(|record| index.chunks_of(record)).collect();
        let new = chunks
            .into_iter()
            .map(|it| index.chunk(it))
            .filter(|&chunk| !has.contains(&place(index, chunk)));
        new.map(|chunk| u64::from(chunk.stored)).sum::<u64>()
    };
    index.bytes().len() as u64 + without(Family::Astc).max(without(Family::Bc))
}
