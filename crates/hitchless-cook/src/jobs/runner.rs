//! Runs jobs on all cores, and skips those whose files and rules are as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use hitchless::__private::lock;
use hitchless::Result;
use hitchless::pack_format::{Hash, VERSION};

use super::{Job, Worker};
use crate::outcome::Outcome;
use crate::output::Notes;
use crate::output::store::Store;
use crate::picture::Target;
use crate::rules::Rules;
use crate::tree::{Tree, Watched};

/// Raise it when the same input is to give other bytes than before, as with a better encoder.
const REVISION: u32 = 1;
/// Each holds a whole picture with its mips. The encoding of that uses every core anyway.
const MOST_JOBS_AT_ONCE: usize = 16;

pub(crate) struct Runner<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) rules: &'a Rules,
    pub(crate) store: &'a Store,
    pub(crate) target: Target,
    pub(crate) earlier: Mutex<Notes>,
    /// Is told of each job that has ended.
    pub(crate) on_done: &'a (dyn Fn(&Job) + Sync),
    pub(crate) has_failed: AtomicBool,
    /// The files for which a job has really run.
    pub(crate) cooked: Mutex<BTreeSet<String>>,
}

impl Runner<'_> {
    /// What a job's outcome is noted under. It covers all that the outcome depends on, apart from files.
    pub(crate) fn recipe(&self, job: &Job) -> String {
        let cooker = (VERSION, REVISION, env!("CARGO_PKG_VERSION"));
        Hash::of(format!("{:?}", (cooker, job, self.rules.of(&job.path), self.target)).as_bytes())
            .to_string()
    }

    pub(crate) fn run_all(&self, mut jobs: Vec<Job>) -> BTreeMap<Job, Result<Outcome>> {
        // The largest first, so that no core is left alone with one at the end.
        jobs.sort_by_cached_key(|job| std::cmp::Reverse(self.tree.size(&job.path)));
        let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
        std::thread::scope(|scope| {
            for _ in 0..rayon::current_num_threads().min(MOST_JOBS_AT_ONCE).min(jobs.len()) {
                scope.spawn(|| {
                    while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)) {
                        let outcome = self.reuse(job).map_or_else(|| self.run(job), Ok);
                        self.has_failed.fetch_or(outcome.is_err(), Relaxed);
                        lock(&outcomes).insert(job.clone(), outcome);
                        (self.on_done)(job);
                    }
                });
            }
        });
        std::mem::take(&mut *lock(&outcomes))
    }

    fn reuse(&self, job: &Job) -> Option<Outcome> {
        let recipe = self.recipe(job);
        let outcome = lock(&self.earlier).remove(&recipe)?;
        let mut chunks = outcome.forms.iter().flat_map(|form| &form.chunks);
        let is_valid = chunks.all(|&chunk| self.store.earlier_place(chunk).is_some())
            && self.tree.still_has(&outcome.inputs);
        is_valid.then_some(outcome)
    }

    fn run(&self, job: &Job) -> Result<Outcome> {
        lock(&self.cooked).insert(job.path.clone());
        let worker = Worker {
            path: &job.path,
            source: Watched::new(self.tree),
            store: self.store,
            rule: self.rules.of(&job.path),
            target: self.target,
            only_checks: self.has_failed.load(Relaxed),
            outcome: Outcome::default(),
        };
        worker.run(&job.task).map_err(|error| error.in_file(&job.path))
    }
}
