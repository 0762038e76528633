//! What scenes do in a pump, as steps that the budget can cut.

use std::cmp::Reverse;
use std::sync::Arc;

use glam::Mat4;
use hitchless_core::{SlicedWork, Step};

use super::host::SceneHost;
use super::state::{LoaderState, SceneEvent, Scenes};
use crate::group::{EntityId, Group};

pub(super) struct Slices<'a>(pub(super) &'a mut Scenes);

impl<H: SceneHost> SlicedWork<H> for Slices<'_> {
    fn next_step(&mut self, host: &H) -> Option<(Step, usize)> {
        if host.is_behind() {
            return Some((Step::CatchUp, 1));
        }
        let Scenes { agenda, loads, leaving, .. } = &mut *self.0;
        let small =
            agenda.to_hide.len() + agenda.built.len() + agenda.starting.len() + agenda.to_advance;
        let walk = agenda.building.first().and_then(|(_, group)| loads.get(group)?.walk.as_ref());
        // Nothing is taken down while it is still shown.
        let dormant = leaving.front().filter(|_| agenda.to_hide.is_empty());
        let waiting = [
            (Step::Scene, (small + usize::from(agenda.tending)).min(8)),
            (Step::Build, walk.map_or(0, |walk| walk.remaining() as usize)),
            (Step::TakeDown, dormant.map_or(0, |(_, built)| built.entities.max(1) as usize)),
        ];
        agenda.turn = (agenda.turn..agenda.turn + 3)
            .map(|turn| turn % 3)
            .find(|&turn| waiting[turn].1 > 0)?;
        Some(waiting[agenda.turn])
    }

    fn run(&mut self, host: &mut H, units: usize) -> Arc<str> {
        if host.is_behind() {
            host.catch_up();
            return Arc::default();
        }
        let scenes = &mut *self.0;
        scenes.agenda.turn += 1;
        let name = match scenes.agenda.turn - 1 {
            0 => (0..units)
                .map_while(|_| (!host.is_behind()).then(|| scenes.tend(host)))
                .flatten()
                .last(),
            1 => scenes
                .agenda
                .building
                .first()
                .copied()
                .and_then(|(_, group)| scenes.build(group, host, units)),
            _ => scenes.take_down(host, units),
        };
        name.unwrap_or_default()
    }
}

impl Scenes {
    pub(super) fn plan_frame(&mut self) {
        let agenda = &mut self.agenda;
        agenda.to_advance = self.loads.len();
        agenda.tending = (self.cover.is_in_use() || self.zones.is_in_use())
            && (!agenda.has_tended || self.loads.is_empty());
    }

    /// One small piece of work. Returns the scene that it was for.
    fn tend(&mut self, host: &mut dyn SceneHost) -> Option<Arc<str>> {
        if !self.agenda.to_hide.is_empty() {
            self.hide(host, 1);
        } else if std::mem::take(&mut self.agenda.tending) {
            self.agenda.has_tended = true;
            self.tend_cover();
            self.tend_zones();
        } else if let Some(from) = self.agenda.starting.pop_front() {
            self.start_next_loader(from);
        } else if let Some(group) = self.agenda.built.pop().or_else(|| self.next_to_advance()) {
            self.agenda.has_tended = false;
            let name = self.loads.get(&group)?.load.name.clone();
            self.advance(group, host);
            return Some(name);
        }
        None
    }

    /// Goes round, so that with more loads than fit a frame each still gets its turn.
    fn next_to_advance(&mut self) -> Option<Group> {
        self.agenda.to_advance = self.agenda.to_advance.checked_sub(1)?;
        let later = self.loads.range(Group(self.agenda.advanced + 1)..).next();
        let (&group, _) = later.or(self.loads.first_key_value())?;
        self.agenda.advanced = group.0;
        Some(group)
    }

    pub(super) fn hide(&mut self, host: &mut dyn SceneHost, most: usize) {
        let to_hide = &mut self.agenda.to_hide;
        to_hide.drain(..most.min(to_hide.len())).for_each(|group| host.hide(group));
        self.forget_covered_change();
    }

    pub(super) fn build(
        &mut self,
        group: Group,
        host: &mut dyn SceneHost,
        most: usize,
    ) -> Option<Arc<str>> {
        let active = self.loads.get_mut(&group)?;
        let (walk, name) = (active.walk.as_mut()?, active.load.name.clone());
        for _ in 0..most.min(walk.remaining() as usize) {
            let (entity, rare) = walk.next(group)?;
            if let Err(error) = host.spawn(&entity) {
                walk.visited -= 1;
                self.abort(group, error);
                return Some(name);
            }
            if let Some(settings) = rare.and_then(|rare| rare.loader.clone()) {
                self.loaders.insert(entity.id, LoaderState { settings, load: None });
            }
            if let Some(zone) = rare.and_then(|rare| rare.zone.clone()) {
                self.zones.insert(zone, Mat4::from_cols_array_2d(&entity.world), Some(entity.id));
            }
        }
        if walk.remaining() == 0 {
            self.agenda.building.remove(&(Reverse(active.options.priority), group));
            self.agenda.built.push(group);
        }
        Some(name)
    }

    fn take_down(&mut self, host: &mut dyn SceneHost, most: usize) -> Option<Arc<str>> {
        let &mut (group, ref mut built) = self.leaving.front_mut()?;
        let indices = built.entities.saturating_sub(most as u32)..built.entities;
        let name = built.name.clone();
        built.entities = indices.start;
        let ids = EntityId { group, index: indices.start }..EntityId { group, index: indices.end };
        self.remove_loaders_of(ids.clone());
        self.remove_zones_of(ids);
        if !indices.is_empty() {
            host.despawn(group, indices.clone());
        }
        if indices.start == 0 && !host.is_behind() {
            host.end(group);
            self.leaving.pop_front();
            self.happened.push(SceneEvent::Unloaded { group });
        }
        Some(name)
    }
}
