//! Moves one load through its stages.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use glam::Mat4;
use hitchless_core::{AnyHandle, BuildGuard, BuildKind, Error, ErrorKind, Handle, State};

use super::build::Walk;
use super::host::SceneHost;
use super::load::{LoadOptions, SceneLoad, Stage, Status};
use super::scene_ref::SceneRef;
use super::state::{Active, Built, Role, SceneEvent, Scenes};
use crate::file::scene::{Link, Scene};
use crate::group::{EntityId, Group, GroupInfo};

/// For the bar, an asset that has yet to load weighs as much as building this many entities.
const ENTITIES_PER_ASSET: f64 = 1000.0;

fn cancelled(why: &str) -> Error {
    Error::new(ErrorKind::Cancelled, why)
}

impl Scenes {
    pub(super) fn start(
        &mut self,
        scene: &SceneRef,
        role: Role,
        options: LoadOptions,
        placement: Mat4,
    ) -> SceneLoad {
        self.last_group += 1;
        let (group, resolved) = (Group(self.last_group), self.resolve(scene));
        let name =
            resolved.as_ref().map_or_else(|error| error.path().into(), |scene| scene.name.clone());
        let mut status = Status::default();
        status.allow_activation = options.allow_activation;
        let load = SceneLoad { group, name, status: Arc::new(Mutex::new(status)) };
        if role == Role::Change
            && let Some(earlier) = self.change.replace(load.clone())
        {
            if self.cover.change.as_ref().is_some_and(|covered| !covered.is_done()) {
                self.cover.change = Some(load.clone());
            }
            // One that is half revealed is the running scene already.
            if self.loads.get(&earlier.group).is_none_or(|earlier| !earlier.revealing) {
                self.abort(earlier.group, cancelled("a later scene change has won"));
            }
        }
        match resolved {
            Err(error) => self.end_badly(&load, error),
            Ok(scene) => {
                let outline = (role == Role::Change && options.unload_first).then(|| {
                    self.assets
                        .request(&scene.path)
                        .settings(scene.settings.clone())
                        .priority(options.priority)
                        .load()
                });
                let handle = outline
                    .is_none()
                    .then(|| self.request(&scene, options.priority, options.strict));
                load.status().scene.clone_from(&handle);
                let (load, rose_at) = (load.clone(), Some(self.assets.now()));
                let (walk, kept, scale, revealed, skips_cover, added_by) = Default::default();
                let build =
                    Some(self.assets.tracker().start_guarded(None, BuildKind::Scene, &load.name));
                let active = Active {
                    build,
                    load,
                    options,
                    skips_cover,
                    added_by,
                    handle,
                    walk,
                    role,
                    scene,
                    placement,
                    outline,
                    kept,
                    scale,
                    revealed,
                    revealing: false,
                    rose_at,
                };
                self.loads.insert(group, active);
            }
        }
        load
    }

    /// Notes that a component in `by` has started a load by itself, and fails one that adds a scene
    /// which that component is there because of.
    pub(super) fn note_added_by(&mut self, group: Group, by: Group) {
        let unattended = |a: &&mut Active| a.role == Role::Additive && a.options.allow_activation;
        let Some(active) = self.loads.get_mut(&group).filter(unattended) else {
            return;
        };
        active.added_by = Some(by);
        let line =
            std::iter::successors(self.shown.get(&by), |built| self.shown.get(&built.added_by?));
        let mut names = vec![&*active.load.name];
        for built in line {
            names.push(&built.name);
            if active.handle.as_ref().is_some_and(|scene| scene.path() == built.scene.path()) {
                names.reverse();
                let cause = format!("it adds itself without end: {}", names.join(" -> "));
                return self.abort(group, Error::new(ErrorKind::Cycle, cause));
            }
        }
    }

    fn end_badly(&mut self, load: &SceneLoad, error: Error) {
        let error = error.in_file(&load.name);
        let failed = error.kind() != ErrorKind::Cancelled;
        self.happened
            .extend(failed.then(|| SceneEvent::Failed { group: load.group, error: error.clone() }));
        load.end(if failed { Stage::Failed } else { Stage::Cancelled }, Some(error));
    }

    /// Ends a load that has not ended, and has what it has built taken down.
    pub(super) fn abort(&mut self, group: Group, error: Error) {
        let Some(active) = self.loads.remove(&group) else { return };
        match active.build {
            Some(build) if error.kind() == ErrorKind::Cancelled => build.cancel(),
            Some(build) => build.fail(&error),
            None => {}
        }
        self.end_badly(&active.load, error);
        self.agenda.building.remove(&(std::cmp::Reverse(active.options.priority), group));
        if active.revealed {
            // The scene before it is gone, so a change that has shown its entities stays.
            if active.role != Role::Change {
                self.unload(group);
            }
        } else if let (Some(walk), Some(scene)) = (active.walk, active.handle) {
            let built = Built {
                name: active.load.name,
                entities: walk.visited,
                persistent: false,
                added_by: None,
                scene,
            };
            self.leaving.push_back((group, built));
        }
    }

    /// Takes out every group and additive load that does not outlive a scene change.
    fn clear_stage(&mut self, host: &mut dyn SceneHost) {
        let loading =
            self.loads.iter().filter(|(_, a)| a.role == Role::Additive && !a.options.persistent);
        let shown = self.shown.iter().filter(|(_, built)| !built.persistent);
        let current = self.current.as_ref().map(|(group, _)| *group);
        let going: Vec<Group> =
            loading.map(|(g, _)| *g).chain(shown.map(|(g, _)| *g)).chain(current).collect();
        going.into_iter().for_each(|group| _ = self.unload(group));
        self.hide(host, usize::MAX);
    }

    /// Does whatever the load can do now, except building.
    pub(super) fn advance(&mut self, group: Group, host: &mut dyn SceneHost) {
        let Some(active) = self.loads.get(&group) else { return };
        if active.load.status().cancel && !active.revealing {
            return self.abort(group, cancelled("the load was cancelled"));
        }
        let waited_on = active.handle.as_deref().or(active.outline.as_deref()).cloned();
        let Some(waited_on) = waited_on else { return };
        if let Some(error) = waited_on.error() {
            let scene = active.handle.as_ref().and_then(Handle::partial);
            return self.abort(group, scene.iter().fold(error, |error, scene| scene.locate(error)));
        }
        if active.handle.is_none() {
            self.make_room(group, host);
        }
        let gate_open = self.cover_lets_swap();
        let Some(active) = self.loads.get_mut(&group) else { return };
        let scene = active.handle.as_ref().and_then(Handle::partial);
        let assets_done =
            scene.is_some() && active.handle.as_ref().is_some_and(|handle| handle.is_done());
        let progress = active.progress(scene.as_deref(), waited_on.progress());

        if let Some(scene) = scene {
            // By now every model and material has claimed the textures that it shares.
            let claimed = |link: &Link| match link {
                Link::Model(model) => {
                    !matches!(model.state(), State::Queued | State::Reading | State::Decoding)
                }
                _ => true,
            };
            if active.kept.take_if(|_| scene.links.iter().flatten().all(claimed)).is_some() {
                self.assets.clear_cache();
            }
            if active.walk.is_none() && (assets_done || active.options.show_at_once) {
                let (entities, is_cover) = (scene.outline.entities, active.role == Role::Cover);
                host.begin(
                    group,
                    &GroupInfo {
                        scene: &active.load.name,
                        entities,
                        is_cover,
                        placement: active.placement.to_cols_array_2d(),
                    },
                );
                active.walk = Some(Walk::new(scene, active.placement));
                self.agenda.building.extend(
                    (entities > 0).then_some((std::cmp::Reverse(active.options.priority), group)),
                );
            }
        }

        let built = active.walk.as_ref().is_some_and(|walk| walk.remaining() == 0);
        let (load, now) = (active.load.clone(), self.assets.now());
        let mut status = load.status();
        let progress = if built && assets_done { 0.9 } else { progress };
        if progress > status.progress {
            (status.progress, active.rose_at) = (progress, Some(now));
        }
        let held = !status.allow_activation && !active.revealed;
        if active.scale.is_some() {
            status.stage = if built && assets_done && held { Stage::Ready } else { Stage::Loading };
        }
        drop(status);
        active.build.iter().for_each(|build| build.update_progress(progress / 0.9));
        active.build.take_if(|_| built && assets_done).into_iter().for_each(BuildGuard::complete);
        if !waited_on.is_done()
            && active.rose_at.take_if(|at| now - *at >= self.stall_time).is_some()
        {
            self.happened
                .push(SceneEvent::Stalled { group, waiting_for: unfinished_leaves(waited_on) });
        }

        let may_swap = active.role != Role::Change || active.skips_cover || gate_open;
        if built && !held && may_swap && !active.revealed {
            self.reveal(group, host);
        }
        let Some(active) = self.loads.get_mut(&group).filter(|active| active.revealed) else {
            return;
        };
        active.revealing &= host.is_behind();
        if active.revealing {
            self.agenda.built.push(group);
        } else if assets_done {
            self.loads.remove(&group);
            load.end(Stage::Done, None);
        }
    }

    /// With `unload_first`: takes the old scene down once the new one's files are known to be
    /// good, and starts the new one's assets when it is gone.
    fn make_room(&mut self, group: Group, host: &mut dyn SceneHost) {
        let covered = !self.is_cover_coming();
        let Some(active) = self.loads.get_mut(&group) else { return };
        let Some(outline) = active.outline.as_ref().and_then(Handle::partial).filter(|_| covered)
        else {
            return;
        };
        if active.kept.is_none() {
            let paths: HashSet<&str> = outline
                .files
                .iter()
                .flat_map(|f| &f.data.references)
                .map(|r| r.path.as_str())
                .collect();
            let old: Vec<_> =
                self.shown.values().filter_map(|built| built.scene.partial()).collect();
            let both = old
                .iter()
                .flat_map(|scene| scene.named())
                .filter(|asset| paths.contains(asset.path()));
            active.kept = Some(both.map(AnyHandle::from).collect());
            self.agenda.room_after = self.last_group;
            return self.clear_stage(host);
        }
        if self.leaving.front().is_none_or(|(leaving, _)| leaving.0 > self.agenda.room_after) {
            let (scene, options) = (active.scene.clone(), active.options.clone());
            let handle = self.request(&scene, options.priority, options.strict);
            if let Some(active) = self.loads.get_mut(&group) {
                active.load.status().scene = Some(active.handle.insert(handle).clone());
            }
        }
    }

    /// Reveals the new and hides the old, in one step.
    fn reveal(&mut self, group: Group, host: &mut dyn SceneHost) {
        let Some(active) = self.loads.get_mut(&group) else { return };
        let (Some(walk), Some(scene)) = (&active.walk, active.handle.clone()) else { return };
        (active.revealed, active.revealing) = (true, true);
        let (role, options, name) = (active.role, active.options.clone(), active.load.name.clone());
        let (entities, environment, added_by) =
            (walk.visited, walk.scene.environment.clone(), active.added_by);
        if role != Role::Cover {
            self.preloads.remove(&active.scene.key);
        }
        if role == Role::Change {
            self.clear_stage(host);
            self.current = Some((group, name.clone()));
            self.happened.push(SceneEvent::Changed { group, scene: name.clone() });
            self.unannounced.push(group);
        }
        if role == Role::Change || options.apply_environment {
            host.set_environment(&environment);
        }
        host.reveal(group);
        let persistent = role == Role::Cover || (role == Role::Additive && options.persistent);
        self.shown.insert(group, Built { name, entities, persistent, added_by, scene });
        self.note_revealed(group);
        self.agenda.starting.extend(options.start_loaders.then_some(EntityId { group, index: 0 }));
    }
}

impl Active {
    fn progress(&mut self, scene: Option<&Scene>, of_assets: f64) -> f64 {
        let Some(scene) = scene else { return 0.1 * of_assets.min(0.99) };
        let entities = scene.entities() as f64;
        let (start, building) = *self.scale.get_or_insert_with(|| {
            let coming =
                scene.named().iter().filter(|asset| !asset.state().is_done()).count() as f64;
            (of_assets, entities / (entities + ENTITIES_PER_ASSET * coming).max(1.0))
        });
        let loaded = if start < 1.0 { (of_assets - start) / (1.0 - start) } else { 1.0 };
        let built =
            self.walk.as_ref().map_or(0.0, |walk| f64::from(walk.visited) / entities.max(1.0));
        0.1 + 0.8 * ((1.0 - building) * loaded + building * built).clamp(0.0, 0.999)
    }
}

/// The unfinished assets below `root` that wait for no other.
fn unfinished_leaves(root: AnyHandle) -> Vec<String> {
    let (mut open, mut seen, mut leaves) = (vec![root], HashSet::new(), Vec::new());
    while let Some(handle) = open.pop().filter(|_| leaves.len() < 10) {
        let unfinished: Vec<_> =
            handle.dependencies().into_iter().filter(|d| !d.is_done()).collect();
        if unfinished.is_empty() {
            leaves.push(handle.path().to_owned());
        }
        open.extend(unfinished.into_iter().rev().filter(|d| seen.insert(d.id())));
    }
    leaves
}
