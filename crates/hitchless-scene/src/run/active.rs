//! One load that has not ended, and the phases that it goes through.

use std::time::Duration;

use hitchless_core::{
    AnyHandle, Assets, BuildGuard, BuildKind, Error, ErrorKind, Handle, Priority, Result, Want,
};

use super::event::SceneEvent;
use super::groups::{Content, Groups};
use super::guard::GuardedHost;
use super::kept::{KeptAssets, Walked};
use super::lineage::Lineage;
use super::load::{SceneLoad, Stage};
use super::loading_screen::LoadingScreen;
use super::options::LoadOptions;
use super::places::Places;
use super::registry::Resolved;
use super::releases::Releases;
use super::stall::StallSearch;
use super::walk::Walk;
use crate::file::outline::Outline;
use crate::file::scene::Scene;
use crate::group::{Group, GroupInfo};

/// For the bar, an asset that has yet to load weighs as much as building this many entities.
const ENTITIES_PER_ASSET: f64 = 1000.0;
/// The progress at the end of reading, and when the scene is built.
const READ: f64 = 0.1;
pub(super) const BUILT: f64 = 0.9;
/// The priority of a request that only keeps an asset, and is to hurry nothing.
const NO_HURRY: Priority = Priority(i16::MIN);

pub(super) fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the load was cancelled")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Change,
    Additive,
    LoadingScreen,
}

/// In the order in which they come. Only a change with `unload_first` has the first two.
enum Phase {
    /// It reads its files, and then finds the assets that it shares with the old scene.
    Comparing(Handle<Outline>),
    /// It waits until the old scene has been taken down.
    MakingRoom(Handle<Outline>),
    /// It waits for its files and, unless it shows entities at once, for its assets.
    Loading(Handle<Scene>),
    /// The host has its group. Once that is built, it waits here until it may be revealed.
    Building(Handle<Scene>, Walk),
    /// The host is catching up with the reveal, or old groups are still being hidden. It is too late
    /// to cancel.
    Revealing(Handle<Scene>),
    /// It is shown, and waits for its last assets or for the host to be prepared.
    Shown(Handle<Scene>),
}

/// What a load needs of `Scenes` after it has advanced.
pub(super) enum Next {
    /// Nothing before the next pump.
    Wait,
    /// Another step, since it is in the middle of a walk.
    Continue,
    /// The old scene is to be taken out now.
    ClearOldScene,
    Reveal,
    Done,
}

/// The other parts of `Scenes`, as a load needs them to advance.
pub(super) struct Surroundings<'a> {
    pub(super) assets: &'a Assets,
    pub(super) groups: &'a mut Groups,
    pub(super) places: &'a Places,
    pub(super) loading_screen: &'a LoadingScreen,
    pub(super) releases: &'a mut Releases,
    pub(super) events: &'a mut Vec<SceneEvent>,
    pub(super) stall_time: Duration,
}

/// How the bar is divided, from the end of reading on.
#[derive(Clone, Copy)]
struct Scale {
    /// The progress of the assets at that time.
    start: f64,
    /// The share of the rest that stands for building.
    building: f64,
}

pub(super) struct ActiveLoad {
    load: SceneLoad,
    role: Role,
    scene: Resolved,
    options: LoadOptions,
    phase: Phase,
    /// Whether the game blocks on it, so that it cannot wait for the loading screen.
    is_blocking: bool,
    lineage: Option<Lineage>,
    /// The group that it takes the place of, if it rebuilds one.
    replaces: Option<Group>,
    /// With `unload_first`, until its own assets have claimed what they share with the old scene.
    kept: Option<KeptAssets>,
    /// The progress of the awaited request. It is costly to read, so the steps of a walk do not.
    asset_progress: f64,
    is_walking: bool,
    scale: Option<Scale>,
    /// When progress last rose, unless the stall since then has been noticed.
    rose_at: Option<Duration>,
    stall_search: Option<StallSearch>,
    /// Stands for it in the progress tracker, until it is built.
    tracked: Option<BuildGuard>,
}

impl ActiveLoad {
    pub(super) fn start(
        assets: &Assets,
        load: SceneLoad,
        role: Role,
        scene: Resolved,
        options: LoadOptions,
    ) -> Self {
        let unloads_first = role == Role::Change && options.unload_first;
        let phase = if unloads_first {
            let outline: Handle<Outline> = scene.request(options.priority).load();
            outline.set_want(Want::COARSEST);
            Phase::Comparing(outline)
        } else {
            Phase::Loading(request(&scene, &options, &load))
        };
        Self {
            tracked: Some(assets.tracker().start_guarded(None, BuildKind::Scene, load.scene())),
            load,
            role,
            scene,
            options,
            phase,
            is_blocking: false,
            lineage: None,
            replaces: None,
            kept: unloads_first.then(KeptAssets::new),
            asset_progress: 0.0,
            is_walking: false,
            scale: None,
            rose_at: Some(assets.now()),
            stall_search: None,
        }
    }

    pub(super) fn load(&self) -> &SceneLoad {
        &self.load
    }

    pub(super) fn role(&self) -> Role {
        self.role
    }

    pub(super) fn scene(&self) -> &Resolved {
        &self.scene
    }

    pub(super) fn priority(&self) -> Priority {
        self.options.priority
    }

    pub(super) fn set_priority(&mut self, priority: Priority) {
        self.options.priority = priority;
        self.awaited().set_priority(priority);
    }

    pub(super) fn sets_environment(&self) -> bool {
        self.role == Role::Change || self.options.apply_environment
    }

    pub(super) fn starts_loaders(&self) -> bool {
        self.options.start_loaders
    }

    pub(super) fn is_revealing(&self) -> bool {
        matches!(self.phase, Phase::Revealing(_))
    }

    fn is_revealed(&self) -> bool {
        matches!(self.phase, Phase::Revealing(_) | Phase::Shown(_))
    }

    /// Whether its group stays if it ends badly now. The scene before it is gone.
    pub(super) fn is_the_running_scene(&self) -> bool {
        self.role == Role::Change && self.is_revealed()
    }

    /// Its walk, while entities are left to build.
    pub(super) fn walk(&mut self) -> Option<&mut Walk> {
        match &mut self.phase {
            Phase::Building(_, walk) if walk.remaining() > 0 => Some(walk),
            _ => None,
        }
    }

    /// The request that it waits for.
    fn awaited(&self) -> &AnyHandle {
        match &self.phase {
            Phase::Comparing(outline) | Phase::MakingRoom(outline) => outline,
            Phase::Loading(scene)
            | Phase::Building(scene, _)
            | Phase::Revealing(scene)
            | Phase::Shown(scene) => scene,
        }
    }

    fn handle(&self) -> Option<&Handle<Scene>> {
        match &self.phase {
            Phase::Comparing(_) | Phase::MakingRoom(_) => None,
            Phase::Loading(scene)
            | Phase::Building(scene, _)
            | Phase::Revealing(scene)
            | Phase::Shown(scene) => Some(scene),
        }
    }

    /// Blocks until its assets have ended. It is an error if this thread may not block.
    pub(super) fn block_on_assets(&mut self) -> Result<()> {
        self.is_blocking = true;
        match self.awaited().wait() {
            Err(refusal) if !self.awaited().is_done() => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Notes that a component in `parent` has started it. It is an error if that would go on for ever.
    pub(super) fn note_added_by(&mut self, parent: Group, groups: &Groups) -> Result<()> {
        if self.role == Role::Additive && self.options.allow_activation {
            let path = self.awaited().path();
            self.lineage = Some(Lineage::check(self.load.scene(), path, parent, groups)?);
        }
        Ok(())
    }

    pub(super) fn note_rebuild_of(&mut self, group: Group, lineage: Option<Lineage>) {
        (self.replaces, self.lineage) = (Some(group), lineage);
    }

    pub(super) fn replaces(&self) -> Option<Group> {
        self.replaces
    }

    pub(super) fn note_revealed(&mut self) {
        debug_assert!(matches!(self.phase, Phase::Building(..)), "only a built load is revealed");
        if let Some(handle) = self.handle() {
            self.phase = Phase::Revealing(handle.clone());
        }
    }

    /// Does whatever it can do now in bounded time, except building. An error is to end it.
    pub(super) fn advance(
        &mut self,
        around: &mut Surroundings<'_>,
        host: &mut GuardedHost<'_>,
    ) -> Result<Next> {
        if self.load.is_asked_to_cancel() && !self.is_revealing() {
            return Err(cancelled());
        }
        // Read once and before the error, so that a failure in between is not taken for success.
        let has_assets = self.handle().is_some_and(|handle| handle.is_done());
        if let Some(error) = self.awaited().error() {
            return Err(match self.handle().and_then(Handle::partial) {
                Some(scene) => scene.locate(error),
                None => error,
            });
        }
        if has_assets || self.options.show_at_once {
            self.begin(around, host)?;
        }
        let is_held = !self.load.allow_activation();
        let is_prepared = has_assets && self.is_built() && self.is_prepared(host)?;
        self.report_progress(is_prepared, is_held, around.assets.now());
        let is_searching = self.watch_for_stall(around);
        let is_releasing = self.release_kept_assets(around);
        self.is_walking = is_searching || is_releasing;

        let next = match &self.phase {
            Phase::Comparing(outline) => self.compare(outline.clone(), around),
            Phase::MakingRoom(outline) if around.groups.is_old_scene_gone() => {
                self.start_assets(outline.clone())
            }
            Phase::Building(..)
                if self.is_built() && !is_held && (is_prepared || self.options.show_at_once) =>
            {
                let may_swap = self.role != Role::Change
                    || self.is_blocking
                    || around.loading_screen.allows_swap(around.groups, around.assets.now());
                if may_swap { Next::Reveal } else { Next::Wait }
            }
            Phase::Revealing(_) if host.is_behind() || around.groups.is_clearing() => {
                Next::Continue
            }
            Phase::Revealing(_) | Phase::Shown(_) if is_prepared => Next::Done,
            Phase::Revealing(handle) => {
                self.phase = Phase::Shown(handle.clone());
                Next::Wait
            }
            _ => Next::Wait,
        };
        Ok(match next {
            Next::Wait if self.is_walking => Next::Continue,
            next => next,
        })
    }

    /// The old scene goes only when the new one's files are known to be good, and the loading screen is up.
    fn compare(&mut self, handle: Handle<Outline>, around: &Surroundings<'_>) -> Next {
        let (Some(outline), Some(kept)) = (handle.partial(), &mut self.kept) else {
            return Next::Wait;
        };
        if around.loading_screen.is_coming() {
            return Next::Wait;
        }
        if kept.compare(&outline, around.groups) != Walked::ToTheEnd {
            self.is_walking = true;
            return Next::Continue;
        }
        self.phase = Phase::MakingRoom(handle);
        Next::ClearOldScene
    }

    fn start_assets(&mut self, outline: Handle<Outline>) -> Next {
        self.phase = Phase::Loading(request(&self.scene, &self.options, &self.load));
        // The scene's loader has yet to claim the outline.
        outline.set_priority(NO_HURRY);
        if let Some(kept) = &mut self.kept {
            kept.keep(outline.into());
        }
        Next::Continue
    }

    /// Tells the host of its group, if it is loading and its files have been read.
    fn begin(&mut self, around: &mut Surroundings<'_>, host: &mut GuardedHost<'_>) -> Result<()> {
        let Phase::Loading(handle) = &self.phase else { return Ok(()) };
        let Some(content) = Content::new(&self.scene, handle, self.lineage) else {
            return Ok(());
        };
        let group = self.load.group();
        let walk = Walk::new(group, content.scene().clone());
        let info = GroupInfo {
            scene: self.load.scene(),
            entities: walk.remaining(),
            is_cover: self.role == Role::LoadingScreen,
            placement: around.places.for_host(group).to_cols_array_2d(),
        };
        self.phase = Phase::Building(handle.clone(), walk);
        around.groups.begin(group, content, &info, host)
    }

    fn is_built(&self) -> bool {
        match &self.phase {
            Phase::Building(_, walk) => walk.remaining() == 0,
            _ => self.is_revealed(),
        }
    }

    fn is_prepared(&self, host: &mut GuardedHost<'_>) -> Result<bool> {
        let group = self.load.group();
        Ok(self.is_blocking || host.call("is_prepared", |host| host.is_prepared(group))?)
    }

    fn report_progress(&mut self, is_complete: bool, is_held: bool, now: Duration) {
        let progress = if is_complete { BUILT } else { self.progress() };
        if self.load.raise_progress(progress) {
            self.rose_at = Some(now);
        }
        if is_complete && is_held && !self.is_revealed() {
            self.load.set_stage(Stage::Ready);
        } else if is_complete || self.scale.is_some() {
            self.load.set_stage(Stage::Loading);
        }
        if let Some(tracked) = &self.tracked {
            tracked.update_progress(progress / BUILT);
        }
        if let Some(tracked) = self.tracked.take_if(|_| is_complete) {
            tracked.complete();
        }
    }

    /// The progress before it is complete.
    fn progress(&mut self) -> f64 {
        if !self.is_walking {
            self.asset_progress = self.awaited().progress();
        }
        let of_assets = self.asset_progress;
        let Some((handle, scene)) = self.handle().and_then(|it| Some((it, it.partial()?))) else {
            return READ * of_assets.min(0.99);
        };
        let entities = scene.entities() as f64;
        let scale = self.scale.unwrap_or_else(|| {
            let coming = (scene.named().len() - scene.count_ended(handle)) as f64;
            let building = entities / (entities + ENTITIES_PER_ASSET * coming).max(1.0);
            Scale { start: of_assets, building }
        });
        self.scale = Some(scale);
        let loaded =
            if scale.start < 1.0 { (of_assets - scale.start) / (1.0 - scale.start) } else { 1.0 };
        let built = match &self.phase {
            Phase::Building(_, walk) => 1.0 - f64::from(walk.remaining()) / entities.max(1.0),
            _ => f64::from(self.is_revealed()),
        };
        let share = (1.0 - scale.building) * loaded + scale.building * built;
        READ + (BUILT - READ) * share.clamp(0.0, 0.999)
    }

    /// Reports a stall, once it has found what it waits for. Returns whether it is still searching.
    fn watch_for_stall(&mut self, around: &mut Surroundings<'_>) -> bool {
        let now = around.assets.now();
        let is_waiting = !self.awaited().is_done();
        if is_waiting
            && self.stall_search.is_none()
            && self.rose_at.take_if(|at| now - *at >= around.stall_time).is_some()
        {
            self.stall_search = Some(StallSearch::below(self.awaited().clone()));
        }
        let Some(mut search) = self.stall_search.take() else { return false };
        let Some(waiting_for) = search.step() else {
            self.stall_search = Some(search);
            return true;
        };
        if is_waiting {
            around.events.push(SceneEvent::Stalled { group: self.load.group(), waiting_for });
        }
        around.releases.add(search.into_handles(around.assets));
        false
    }

    /// With `unload_first`: once its assets have claimed what they share with the old scene, has the
    /// rest evicted. Returns whether it has more assets to look at now.
    fn release_kept_assets(&mut self, around: &mut Surroundings<'_>) -> bool {
        let scene = self.kept.as_ref().and(self.handle()).and_then(Handle::partial);
        let (Some(scene), Some(kept)) = (scene, &mut self.kept) else { return false };
        let walked = kept.await_claims(&scene);
        if let Some(kept) = self.kept.take_if(|_| walked == Walked::ToTheEnd) {
            around.releases.add(kept.into_handles(around.assets));
            around.releases.then_clear_cache();
        }
        walked == Walked::Partly
    }

    /// Lets go of all that it holds, in constant time. `error` is why it ends, if it is not done.
    pub(super) fn wind_up(
        self,
        error: Option<&Error>,
        assets: &Assets,
        releases: &mut Releases,
    ) -> SceneLoad {
        if error.is_some() && !self.is_the_running_scene() {
            // Its group holds the same request until it has been taken down.
            self.awaited().set_priority(NO_HURRY);
        }
        match (self.tracked, error) {
            (Some(tracked), Some(error)) if error.kind() == ErrorKind::Cancelled => {
                tracked.cancel()
            }
            (Some(tracked), Some(error)) => tracked.fail(error),
            (tracked, _) => debug_assert!(tracked.is_none(), "a load that is done is built"),
        }
        if let Some(search) = self.stall_search {
            releases.add(search.into_handles(assets));
        }
        if let Some(kept) = self.kept {
            releases.add(kept.into_handles(assets));
            if error.is_none() {
                releases.then_clear_cache();
            }
        }
        self.load
    }
}

/// Asks for a scene with all that it names, and has `load` report on it.
fn request(scene: &Resolved, options: &LoadOptions, load: &SceneLoad) -> Handle<Scene> {
    let request = scene.request(options.priority);
    let handle = if options.strict { request.strict() } else { request }.load();
    load.follow(&handle);
    handle
}
