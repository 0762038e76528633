//! The progress tracker: one view of every load and of the game's own jobs.

use std::fmt::Display;
use std::sync::Arc;

use super::handle::AnyHandle;
use crate::base::error::{Error, ErrorKind};
use crate::base::priority::Priority;
use crate::engine::hub::Hub;
use crate::graph::attempt::Attempt;
use crate::graph::claim::Claim;
use crate::graph::event::{AssetId, BuildKind};
use crate::graph::key::Key;
use crate::graph::slot::{Role, Slot};

/// Follows every load of a streamer, and the jobs that the game reports. Each is a *build*. Cheap
/// to clone and usable on any thread; nothing here blocks.
///
/// A *busy period* lasts from when a build starts with none active until none is active again.
///
/// ```
/// # let streamer = hitchless_core::Streamer::builder().build();
/// # let assets = streamer.assets();
/// let tracker = assets.tracker();
/// let island = tracker.start_guarded(1, hitchless_core::BuildKind::Terrain, "island");
/// island.update_progress(0.5);
/// assert_eq!(tracker.overall().total_progress, 0.5);
/// island.complete();
/// ```
#[derive(Clone)]
pub struct ProgressTracker {
    pub(super) hub: Arc<Hub>,
}

/// Which build it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BuildId {
    /// A load, or a job without an id of the game's.
    Asset(AssetId),
    /// A job of the game, with the id that the game gave it.
    Job(u64),
}

/// A build that is active.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Build {
    /// Which it is.
    pub id: BuildId,
    /// What it makes.
    pub kind: BuildKind,
    /// An asset's path, or a job's name.
    pub name: Arc<str>,
    /// From 0 to 1, without its dependencies.
    pub progress: f64,
}

/// The present busy period or, when there is none, the last.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OverallProgress {
    /// From 0 to 1. It never falls within a busy period, and is 1 only when no build is active.
    pub total_progress: f64,
    /// The builds that have started, without those that were cancelled.
    pub total_builds: usize,
    /// Those that have succeeded.
    pub completed_builds: usize,
    /// Those that have failed.
    pub failed_builds: usize,
    /// The build that last began or reported, or else the oldest. `None` when none is active.
    pub current: Option<Build>,
}

fn describe(attempt: &Attempt) -> Build {
    let identity = attempt.identity();
    let id = match identity.role {
        Role::GameWork(Some(id)) => BuildId::Job(id),
        _ => BuildId::Asset(AssetId(identity.id)),
    };
    let progress = attempt.meter().fraction();
    Build { id, kind: identity.key.kind, name: identity.name.clone(), progress }
}

impl ProgressTracker {
    /// Starts a job under an id of the game's choice. If one is active under that id, it goes on.
    pub fn start_build(&self, id: u64, kind: BuildKind, name: &str) {
        drop(self.start(Some(id), kind, name));
    }

    fn start(&self, id: Option<u64>, kind: BuildKind, name: &str) -> AnyHandle {
        let graph = &self.hub.loads.graph;
        let key = Key { kind, ..Key::unshared(name) };
        let begin = || graph.unshared(key, Role::GameWork(id), graph.asker(Priority::NORMAL)).0;
        let job = match id {
            Some(id) => {
                AnyHandle::to(self.hub.game_work.lock().entry(id).or_insert_with(begin).slot())
            }
            None => AnyHandle::new(begin(), false),
        };
        report(job.slot(), 0.0);
        job
    }

    /// Like [`start_build`](Self::start_build), with a guard that fails the build if it is
    /// dropped unfinished, as by a panic or an early return. With the id `None`, the job is
    /// reported on through the guard alone, and meets no other.
    pub fn start_guarded(
        &self,
        id: impl Into<Option<u64>>,
        kind: BuildKind,
        name: &str,
    ) -> BuildGuard {
        let id = id.into();
        BuildGuard { tracker: self.clone(), id, handle: self.start(id, kind, name) }
    }

    /// Says how far a job has come, from 0 to 1. The value is clamped, and a job never goes back.
    /// NaN and unknown ids are ignored.
    pub fn update_progress(&self, id: u64, progress: f64) {
        if let Some(job) = self.handle(id) {
            report(job.slot(), progress);
        }
    }

    /// Ends a job well. An unknown id is ignored.
    pub fn complete_build(&self, id: u64) {
        self.end(id, None, None);
    }

    /// Ends a job with a failure, which its handles and batches give. An unknown id is ignored.
    pub fn fail_build(&self, id: u64, cause: impl Display) {
        self.end(id, None, Some(Error::new(ErrorKind::Other, cause)));
    }

    /// `only` keeps a guard from ending a later job under its id.
    fn end(&self, id: u64, only: Option<&Slot>, failure: Option<Error>) {
        let mut jobs = self.hub.game_work.lock();
        let is_meant = |job: &Claim| only.is_none_or(|slot| slot.id() == job.slot().id());
        let job = if jobs.get(&id).is_some_and(is_meant) { jobs.remove(&id) } else { None };
        drop(jobs);
        if let Some(job) = job {
            finish(job.slot(), failure);
        }
    }

    /// A handle to an active job, to wait on or to [add to a batch](crate::Batch::add).
    pub fn handle(&self, id: u64) -> Option<AnyHandle> {
        self.hub.game_work.lock().get(&id).map(|job| AnyHandle::to(job.slot()))
    }

    /// Whether any build is active.
    pub fn has_active_builds(&self) -> bool {
        self.hub.loads.graph.builds.active().next().is_some()
    }

    /// The active builds, oldest first.
    pub fn active_builds(&self) -> Vec<Build> {
        self.hub.loads.graph.builds.active().map(|attempt| describe(&attempt)).collect()
    }

    /// The figures for a loading screen.
    pub fn overall(&self) -> OverallProgress {
        let builds = &self.hub.loads.graph.builds;
        let (current, period) = (builds.current(), builds.period());
        let [total_builds, completed_builds, failed_builds] = period.counts();
        OverallProgress {
            total_progress: if current.is_some() { period.progress() } else { 1.0 },
            total_builds,
            completed_builds,
            failed_builds,
            current: current.as_deref().map(describe),
        }
    }
}

fn finish(job: &Slot, failure: Option<Error>) {
    let Some(attempt) = job.loading() else { return };
    if let Some(failure) = failure {
        attempt.fail(failure);
    }
    job.end_here(&attempt);
}

fn report(job: &Slot, progress: f64) {
    if let Some(attempt) = job.loading().filter(|_| !progress.is_nan()) {
        attempt.meter().advance(progress);
        job.graph().builds.note_current(&attempt);
    }
}

/// An active job, which fails if this is dropped before it has ended.
#[must_use = "dropping the guard fails the build"]
pub struct BuildGuard {
    tracker: ProgressTracker,
    id: Option<u64>,
    handle: AnyHandle,
}

impl BuildGuard {
    /// See [`ProgressTracker::update_progress`].
    pub fn update_progress(&self, progress: f64) {
        report(self.handle.slot(), progress);
    }

    /// Ends the job well.
    pub fn complete(self) {
        self.end(None);
    }

    /// Ends the job with a failure.
    pub fn fail(self, cause: impl Display) {
        self.end(Some(Error::new(ErrorKind::Other, cause)));
    }

    /// Ends the job as one that is no longer wanted, which counts as neither done nor failed.
    pub fn cancel(self) {
        self.end(Some(Error::new(ErrorKind::Cancelled, "the job was cancelled")));
    }

    /// A handle to the job, to wait on or to [add to a batch](crate::Batch::add).
    pub fn handle(&self) -> AnyHandle {
        self.handle.clone()
    }

    fn end(&self, failure: Option<Error>) {
        match self.id {
            Some(id) => self.tracker.end(id, Some(self.handle.slot()), failure),
            None => finish(self.handle.slot(), failure),
        }
    }
}

impl Drop for BuildGuard {
    fn drop(&mut self) {
        if !self.handle.is_done() {
            self.end(Some(Error::new(ErrorKind::Other, "the job was dropped unfinished")));
        }
    }
}
