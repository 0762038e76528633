//! Puts the new chunks into packs, and writes the index.
//!
//! Chunks lie in the order in which scenes need them, so that a scene takes few requests.

use std::collections::{BTreeMap, HashMap, HashSet};

use hitchless::__private::SOURCE_FORM;
use hitchless::Result;
use hitchless::pack_format::{
    Chunk, Family, Hash, IndexWriter, LARGEST_PACK, NewRecord, PACK_HEADER, Pack, Record,
};

use crate::jobs::Task;
use crate::outcome::{ChunkId, Form, Role};
use crate::output::store::{Place, Store};
use crate::output::{Output, about};
use crate::plan::Plan;

/// The forms of a build, in the order of its index.
struct Forms<'a>(Vec<(&'a str, &'a Form)>);

impl<'a> Forms<'a> {
    fn of(plan: &'a Plan<'_>) -> Self {
        let of_jobs = plan
            .outcomes
            .iter()
            .flat_map(|(job, it)| it.forms.iter().map(|form| (&*job.path, form)));
        let mut forms: Vec<(&str, &Form)> = of_jobs.collect();
        forms.sort_by_key(|&(path, form)| (path, &form.label, form.family));
        Self(forms)
    }

    /// The first form of a file whose label is `label` or, with `or_later`, comes after it.
    fn find(&self, path: &str, label: &str, or_later: bool) -> Option<usize> {
        let at = self.0.partition_point(|&(other, form)| (other, &*form.label) < (path, label));
        self.0
            .get(at)
            .filter(|&&(other, form)| other == path && (or_later || form.label == label))
            .map(|_| at)
    }

    /// The form that a loader reads of a file that it names in this role.
    fn read_as(&self, path: &str, role: &Role) -> Option<usize> {
        let source = || self.find(path, SOURCE_FORM, false);
        let cooked = || self.find(path, "\0", true);
        match role {
            Role::Picture(used) => self.find(path, &used.meaning.label(""), false).or_else(source),
            Role::Model | Role::Prefab => cooked(),
            Role::Terrain(_) | Role::Material => source(),
            _ => {
                let main = ["coverage", "model", "scene"]
                    .into_iter()
                    .find_map(|it| self.find(path, it, false));
                main.or_else(source).or_else(cooked)
            }
        }
    }

    /// For each form, those that loading it reads next.
    fn needs(&self, plan: &Plan<'_>) -> Vec<Vec<usize>> {
        let mut needs = vec![Vec::new(); self.0.len()];
        let naming = plan
            .outcomes
            .iter()
            .filter(|(job, _)| matches!(job.task, Task::Model | Task::Scene | Task::Material));
        for (job, outcome) in naming {
            let label = outcome.forms.first().map_or(SOURCE_FORM, |form| &form.label);
            let Some(form) = self.find(&job.path, label, false) else { continue };
            let own =
                outcome.own_needs.iter().filter_map(|label| self.find(&job.path, label, false));
            let named = plan.needs.get(&job.path).into_iter().flatten();
            let mut seen = HashSet::new();
            let all = own.chain(named.filter_map(|(path, role)| self.read_as(path, role)));
            needs[form] = all.filter(|&need| seen.insert(need)).collect();
        }
        needs
    }

    /// Every form once: each scene with all that it needs, and then the rest. Those for ASTC come last, so
    /// that they do not lie between what another device needs.
    fn in_order_of_need(&self, needs: &[Vec<usize>]) -> Vec<usize> {
        let is_needed: HashSet<usize> = needs.iter().flatten().copied().collect();
        let mut open: Vec<usize> = (0..self.0.len()).collect();
        open.sort_by_key(|&form| {
            (is_needed.contains(&form), needs[form].is_empty(), self.0[form].1.label != "scene")
        });
        open.reverse();
        let (mut order, mut is_placed) = (Vec::new(), vec![false; self.0.len()]);
        while let Some(form) = open.pop() {
            if !std::mem::replace(&mut is_placed[form], true) {
                order.push(form);
                let key = |form: usize| self.0.get(form).map(|(path, form)| (path, &form.label));
                open.extend(
                    needs[form]
                        .iter()
                        .rev()
                        .copied()
                        .chain((key(form + 1) == key(form)).then_some(form + 1)),
                );
            }
        }
        let has_both = self.0.iter().any(|(_, form)| form.family == Family::Bc);
        order.sort_by_key(|&form| has_both && self.0[form].1.family == Family::Astc);
        order
    }
}

/// Fills packs with the chunks that no earlier pack has.
struct Packer<'a> {
    output: &'a Output,
    places: HashMap<ChunkId, Place>,
    /// The pack that is being filled, and the offset and length of each chunk in it.
    bytes: Vec<u8>,
    inside: Vec<(ChunkId, u32, u32)>,
}

impl Packer<'_> {
    fn add(&mut self, chunk: ChunkId, stored: &[u8]) -> Result<()> {
        if self.bytes.len() + stored.len() > LARGEST_PACK as usize {
            self.finish_pack()?;
        }
        self.inside.push((chunk, self.bytes.len() as u32, stored.len() as u32));
        self.bytes.extend_from_slice(stored);
        Ok(())
    }

    fn finish_pack(&mut self) -> Result<()> {
        let bytes = std::mem::replace(&mut self.bytes, PACK_HEADER.to_vec());
        let pack = Pack { hash: Hash::of(&bytes), size: bytes.len() as u32 };
        if !self.inside.is_empty() {
            self.output.write(&pack.hash.pack_path(), &bytes)?;
        }
        self.places.extend(
            self.inside.drain(..).map(|(id, offset, stored)| (id, Place { pack, offset, stored })),
        );
        Ok(())
    }
}

/// Writes the new packs and the index, and returns the hash of that.
pub(crate) fn write(plan: &Plan<'_>, store: &Store, output: &Output) -> Result<Hash> {
    let forms = Forms::of(plan);
    let (needs, mut seen) = (forms.needs(plan), HashSet::new());
    let in_order =
        forms.in_order_of_need(&needs).into_iter().flat_map(|form| &forms.0[form].1.chunks);
    let mut chunks: Vec<ChunkId> = in_order.copied().filter(|&chunk| seen.insert(chunk)).collect();
    let mut packer =
        Packer { output, places: HashMap::new(), bytes: PACK_HEADER.to_vec(), inside: Vec::new() };
    for &chunk in &chunks {
        match store.earlier_place(chunk) {
            Some(place) => _ = packer.places.insert(chunk, place),
            None => packer.add(chunk, &store.new_chunk(chunk).map_err(about(&output.folder))?)?,
        }
    }
    packer.finish_pack()?;

    let (mut index, mut pack_numbers, places) =
        (IndexWriter::default(), BTreeMap::new(), packer.places);
    for pack in chunks.iter().map(|chunk| places[chunk].pack) {
        pack_numbers.entry(pack.hash).or_insert_with(|| {
            index.packs.push(pack);
            index.packs.len() as u32 - 1
        });
    }
    let row = |id: &ChunkId| {
        let Place { pack, offset, stored } = places[id];
        Chunk { hash: id.0, pack: pack_numbers[&pack.hash], offset, stored, size: id.1 }
    };
    chunks.sort_by_cached_key(|id| (row(id).pack, row(id).offset));
    index.chunks = chunks.iter().map(row).collect();
    let numbers: HashMap<ChunkId, u32> = chunks.into_iter().zip(0..).collect();
    for (&(path, form), needs) in forms.0.iter().zip(needs) {
        index.records.push(NewRecord {
            record: Record { path, label: &form.label, family: form.family },
            chunks: form.chunks.iter().map(|chunk| numbers[chunk]).collect(),
            needs: needs.into_iter().map(|need| need as u32).collect(),
        });
    }
    let bytes = index.to_bytes()?;
    let hash = Hash::of(&bytes);
    output.write(&hash.index_path(), &bytes).map(|()| hash)
}
