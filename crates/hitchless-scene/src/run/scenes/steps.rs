//! The steps that a pump does for scenes.

use std::sync::Arc;

use hitchless_core::Result;

use super::Scenes;
use crate::group::{EntityId, Group};
use crate::run::active::{Next, Role, Surroundings};
use crate::run::event::SceneEvent;
use crate::run::guard::GuardedHost;
use crate::run::load::{SceneLoad, Stage};
use crate::run::options::LoadOptions;
use crate::run::scene_loaders::SceneLoaders;
use crate::run::slices::{Rotation, Work};
use crate::run::zones::Order;

/// How many groups a scene change hides beside the old scene, in the step that reveals the new one.
/// Any more are hidden in the steps after it.
const GROUPS_IN_A_SWAP: usize = 16;

impl Scenes {
    pub(in crate::run) fn rotation(&mut self) -> &mut Rotation {
        &mut self.rotation
    }

    pub(in crate::run) fn loaders(&self) -> &SceneLoaders {
        &self.loaders
    }

    pub(in crate::run) fn loaders_mut(&mut self) -> &mut SceneLoaders {
        &mut self.loaders
    }

    /// How many units of a kind of work could be done now; `usize::MAX` if some, but it is
    /// not known how many.
    pub(in crate::run) fn waiting(&mut self, work: Work) -> usize {
        match work {
            Work::Clear => self.groups.outgoing(),
            Work::Advance => {
                self.groups.waiting_to_hide()
                    + self.loaders.waiting_to_start()
                    + self.loads.waiting_to_advance()
            }
            Work::SurveyZones if self.zones.is_surveying() => usize::MAX,
            Work::SurveyViews if self.views.is_surveying() => usize::MAX,
            Work::Release if !self.releases.is_empty() => usize::MAX,
            Work::CatchUp | Work::SurveyZones | Work::SurveyViews | Work::Release => 0,
            Work::Build => self.loads.next_to_build().map_or(0, |(_, entities)| entities),
            Work::TakeDown => self.groups.waiting_to_take_down(),
        }
    }

    /// Does one step of up to `units` units. Returns the name of the scene that it was for.
    pub(in crate::run) fn work(
        &mut self,
        work: Work,
        units: usize,
        host: &mut GuardedHost<'_>,
    ) -> Option<Arc<str>> {
        match work {
            Work::CatchUp => self.catch_up(host),
            Work::Clear => self.clear_outgoing(units, host),
            Work::Advance => return self.advance_several(units, host),
            Work::SurveyZones => (0..units).for_each(|_| self.survey_zones()),
            Work::SurveyViews => {
                (0..units).for_each(|_| self.views.step(&self.places, &self.groups))
            }
            Work::Release => (0..units).for_each(|_| self.releases.step(&self.assets)),
            Work::Build => {
                let (group, _) = self.loads.next_to_build()?;
                return self.build(group, units, host);
            }
            Work::TakeDown => return self.take_down(units, host),
        }
        None
    }

    /// At the end of a pump, so that the loading screen is drawn with a full bar before it goes.
    pub(super) fn advance_wait_for_detail(&mut self) {
        if self.zones.arrival_progress().is_none() {
            self.views.advance_wait();
        }
    }

    pub(super) fn close_loading_screen_if_due(&mut self) {
        if self.unannounced.is_empty()
            && self.zones.arrival_progress().is_none()
            && !self.views.is_awaited()
            && let Some(group) = self.loading_screen.close_if_due(&self.groups)
        {
            self.unload(group);
        }
        self.loading_screen.forget_change_if_hidden(&self.groups);
    }

    pub(super) fn catch_up(&mut self, host: &mut GuardedHost<'_>) {
        if let Err(error) = host.catch_up()
            && let Some(group) = self.last_served
        {
            self.abort(group, error);
        }
    }

    fn advance_several(&mut self, units: usize, host: &mut GuardedHost<'_>) -> Option<Arc<str>> {
        let mut name = None;
        for _ in 0..units {
            if self.groups.waiting_to_hide() > 0 {
                self.hide(host);
            } else if self.loaders.waiting_to_start() > 0 {
                self.start_next_loader();
            } else if let Some(group) = self.loads.next_to_advance() {
                name = self.loads.get(group).map(|active| active.load().name().clone());
                self.advance(group, host);
            }
            if host.is_behind() || self.groups.is_clearing() {
                break;
            }
        }
        name
    }

    pub(super) fn hide(&mut self, host: &mut GuardedHost<'_>) {
        self.last_served = None;
        self.groups.hide_oldest(host);
        self.loading_screen.forget_change_if_hidden(&self.groups);
    }

    fn start_next_loader(&mut self) {
        if let Some(entity) = self.loaders.next_to_start() {
            self.start_loader(entity);
        }
    }

    pub(super) fn start_loader(&mut self, entity: EntityId) {
        let Some(mut loader) = self.scene_loader(entity) else { return };
        loader.begin();
        if let Some(group) = loader.load().map(SceneLoad::group) {
            self.note_added_by(group, entity.group);
        }
    }

    pub(super) fn advance(&mut self, group: Group, host: &mut GuardedHost<'_>) {
        let Some(active) = self.loads.get_mut(group) else { return };
        self.last_served = Some(group);
        let mut around = Surroundings {
            assets: &self.assets,
            groups: &mut self.groups,
            places: &self.places,
            loading_screen: &self.loading_screen,
            releases: &mut self.releases,
            events: &mut self.new_events,
            stall_time: self.stall_time,
        };
        match active.advance(&mut around, host) {
            Ok(Next::Wait) => {}
            Ok(Next::Continue) => self.loads.make_due(group),
            Ok(Next::ClearOldScene) => self.clear_old_scene(host),
            Ok(Next::Reveal) => match self.reveal(group, host) {
                // Most loads are done in the step that reveals them.
                Ok(()) => self.advance(group, host),
                Err(error) => self.abort(group, error),
            },
            Ok(Next::Done) => {
                if let Some(active) = self.loads.remove(group) {
                    let load = active.wind_up(None, &self.assets, &mut self.releases);
                    load.end(Stage::Done, None, &self.assets);
                }
            }
            Err(error) => self.abort(group, error),
        }
        self.loads.update_build_queue(group);
    }

    pub(super) fn build(
        &mut self,
        group: Group,
        most: usize,
        host: &mut GuardedHost<'_>,
    ) -> Option<Arc<str>> {
        let active = self.loads.get_mut(group)?;
        let name = active.load().name().clone();
        let walk = active.walk()?;
        self.last_served = Some(group);
        let (mut spawned, placement) = (0, self.places.for_host(group));
        let result = (0..most.min(walk.remaining() as usize)).try_for_each(|_| {
            walk.visit_next(placement, |entity, in_group, rare| {
                host.call("spawn", |host| host.spawn(entity))??;
                spawned += 1;
                self.views.add(entity, in_group);
                if let Some(settings) = rare.and_then(|rare| rare.loader.clone()) {
                    self.loaders.insert(entity.id, settings);
                }
                if let Some(zone) = rare.and_then(|rare| rare.zone.clone()) {
                    let placement = self.places.of(group) * in_group.as_dmat4();
                    self.zones.insert(zone, placement, Some((entity.id, in_group)));
                }
                Ok(())
            })
        });
        self.groups.note_spawned(group, spawned);
        match result {
            Ok(()) => self.loads.update_build_queue(group),
            Err(error) => self.abort(group, error),
        }
        Some(name)
    }

    /// Reveals a load that is built. A scene change hides the old scene in the same step.
    fn reveal(&mut self, group: Group, host: &mut GuardedHost<'_>) -> Result<()> {
        if self.loads.get(group).is_some_and(|active| active.role() == Role::Change) {
            self.clear_old_scene(host);
        }
        self.take_over(group, host)?;
        let Some(active) = self.loads.get_mut(group) else { return Ok(()) };
        self.groups.reveal(group, active.sets_environment(), host)?;
        active.note_revealed();
        if active.starts_loaders() {
            self.loaders.queue(group);
        }
        match active.role() {
            Role::LoadingScreen => self.loading_screen.note_revealed(group, self.assets.now()),
            Role::Additive => self.registry.end_preload(active.scene()),
            Role::Change => {
                self.registry.end_preload(active.scene());
                self.groups.set_current(group);
                let scene = active.load().name().clone();
                self.new_events.push(SceneEvent::Changed { group, scene });
                self.unannounced.push(group);
            }
        }
        self.views.note_revealed();
        if let Some(replaced) = self.zones.note_revealed(group, &self.groups) {
            self.unload(replaced);
            self.groups.hide_now(replaced, host);
        }
        Ok(())
    }

    /// Takes out the running scene, and begins on all else that does not outlive a scene change.
    fn clear_old_scene(&mut self, host: &mut GuardedHost<'_>) {
        if let Some(running) = self.groups.start_clearing() {
            self.unload(running);
            self.groups.hide_now(running, host);
        }
        self.clear_outgoing(GROUPS_IN_A_SWAP, host);
    }

    pub(super) fn clear_outgoing(&mut self, most: usize, host: &mut GuardedHost<'_>) {
        for _ in 0..most {
            let Some(group) = self.groups.pop_outgoing() else { break };
            self.unload(group);
            self.groups.hide_now(group, host);
        }
        self.groups.mark_old_scene();
    }

    fn survey_zones(&mut self) {
        match self.zones.step(&self.groups) {
            Some(Order::Load(order)) => {
                let persistent = order.owner.is_none_or(|owner| self.groups.is_persistent(owner));
                let options = LoadOptions::default()
                    .with_priority(order.priority)
                    .with_persistent(persistent);
                let load = self.start_at(&order.scene, Role::Additive, options, order.placement);
                if let Some(owner) = order.owner {
                    self.note_added_by(load.group(), owner);
                }
                self.zones.note_load(&order, load);
            }
            Some(Order::SetPriority { group, from, to })
                if self.loads.get(group).is_some_and(|active| active.priority() == from) =>
            {
                self.set_priority(group, to);
            }
            Some(Order::ReadAgain(paths)) => paths.iter().for_each(|it| self.assets.reload(it)),
            Some(Order::Unload(group)) => _ = self.unload(group),
            Some(Order::SetPriority { .. }) | None => {}
        }
    }

    fn take_down(&mut self, most: usize, host: &mut GuardedHost<'_>) -> Option<Arc<str>> {
        self.last_served = None;
        let taken = self.groups.take_down(u32::try_from(most).unwrap_or(u32::MAX), host)?;
        let entity = |index| EntityId { group: taken.group, index };
        let entities = entity(taken.indices.start)..entity(taken.indices.end);
        self.loaders.remove_of(entities.clone());
        self.views.remove_of(entities.clone());
        for group in self.zones.remove_of(entities) {
            self.unload(group);
        }
        if taken.has_ended {
            self.places.remove(taken.group);
            self.new_events.push(SceneEvent::Unloaded { group: taken.group });
        }
        Some(taken.name)
    }

    /// Tells the host of each scene change that is wholly revealed.
    pub(super) fn announce(&mut self, host: &mut GuardedHost<'_>) {
        let whole = self.unannounced.extract_if(.., |group| !self.loads.is_revealing(*group));
        for group in whole.collect::<Vec<_>>() {
            let told = host.call("on_scene_loaded", |host| host.on_scene_loaded(self, group));
            if let Err(error) = told {
                self.abort(group, error);
            }
            let is_covered = self.loading_screen.is_up_for(group, &self.groups);
            if is_covered && self.wait_for_zones() {
                self.zones.begin_arrival();
            }
            if is_covered && self.wait_for_detail() {
                self.views.begin_wait();
            }
        }
    }
}
