//! Offers the work of `Scenes` to the streamer's pump, as steps that the budget can cut.

use std::sync::Arc;

use hitchless_core::{SlicedWork, Step};

use super::guard::{GuardedHost, Panics};
use super::host::SceneHost;
use super::scenes::Scenes;

/// The kinds of work that `Scenes` does in a pump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Work {
    /// The host does what it has put off.
    CatchUp,
    /// The groups that a scene change has left over are taken out.
    Clear,
    /// Groups are hidden, scene loaders started, and loads advanced.
    Advance,
    SurveyZones,
    SurveyViews,
    Release,
    Build,
    TakeDown,
}

/// These take turns, unless there is catching up or clearing to do.
const ROTATION: [Work; 6] = [
    Work::Advance,
    Work::SurveyZones,
    Work::SurveyViews,
    Work::Release,
    Work::Build,
    Work::TakeDown,
];
/// The units of the small kinds of work differ much in cost, so a step takes only a few.
const MOST_SMALL_UNITS: usize = 8;

/// Whose turn it is. It is kept from pump to pump, so that even with one step a frame each kind of
/// work goes on.
#[derive(Default)]
pub(super) struct Rotation {
    next: usize,
}

impl Rotation {
    /// Every kind that takes turns, from the one whose turn it is.
    fn order(&self) -> impl Iterator<Item = Work> + use<> {
        ROTATION.into_iter().cycle().skip(self.next).take(ROTATION.len())
    }

    fn note_step(&mut self, work: Work) {
        if let Some(index) = ROTATION.iter().position(|kind| *kind == work) {
            self.next = index + 1;
        }
    }
}

pub(super) struct Slices<'a> {
    scenes: &'a mut Scenes,
    panics: &'a mut Panics,
    /// What `next_step` last offered.
    offered: Work,
}

impl<'a> Slices<'a> {
    pub(super) fn new(scenes: &'a mut Scenes, panics: &'a mut Panics) -> Self {
        Self { scenes, panics, offered: Work::Advance }
    }
}

impl<H: SceneHost> SlicedWork<H> for Slices<'_> {
    fn next_step(&mut self, host: &H) -> Option<(Step, usize)> {
        let (work, units) = if self.panics.is_behind(host) {
            (Work::CatchUp, 1)
        } else {
            let order = std::iter::once(Work::Clear).chain(self.scenes.rotation().order());
            order.map(|work| (work, self.scenes.waiting(work))).find(|&(_, units)| units > 0)?
        };
        self.offered = work;
        Some(match work {
            Work::CatchUp => (Step::CatchUp, units),
            Work::Build => (Step::Build, units),
            Work::TakeDown => (Step::TakeDown, units),
            _ => (Step::Scene, units.min(MOST_SMALL_UNITS)),
        })
    }

    fn run(&mut self, host: &mut H, units: usize) -> Arc<str> {
        self.scenes.rotation().note_step(self.offered);
        let host = &mut GuardedHost::new(host, self.panics);
        self.scenes.work(self.offered, units, host).unwrap_or_default()
    }
}
