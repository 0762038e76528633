//! World streaming: decides which zones to load, at what priority, and which to unload.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use glam::Mat4;
use hitchless_core::__private::count_work;
use hitchless_core::Priority;

use super::LOOKS_AT_ONCE;
use super::grid::{Found, Grid, Search};
use super::groups::Groups;
use super::load::{SceneLoad, Stage};
use super::scene_ref::SceneRef;
use super::zone::{Viewer, Way, Zone, ZoneId};
use crate::data::StreamingZone;
use crate::group::{EntityId, Group};

/// More zones wait their turn, so that a nearer one never queues behind many.
const LOADS_AT_ONCE: usize = 8;

/// What `Scenes` is to do for a zone.
pub(super) enum Order {
    Load(ZoneLoad),
    /// Unless the game has given the load another priority than `from`.
    SetPriority {
        group: Group,
        from: Priority,
        to: Priority,
    },
    Unload(Group),
}

/// A load to start, and to hand to [`Zones::note_load`].
pub(super) struct ZoneLoad {
    pub(super) zone: ZoneId,
    pub(super) scene: SceneRef,
    pub(super) placement: Mat4,
    pub(super) priority: Priority,
    pub(super) owner: Option<Group>,
}

/// A zone that is loading, is loaded or has failed.
struct Entered {
    load: SceneLoad,
    /// The priority that its distance last gave it.
    priority: Priority,
}

/// The parts of one survey of the zones, in their order.
enum Survey {
    /// It looks at the entered zones, from this id on.
    Reviewing(u64),
    /// It looks for zones to load along the way of this index.
    Searching(usize, Search),
    /// It starts the loads of the nearest.
    Starting,
    Over,
}

pub(super) struct Zones {
    all: BTreeMap<u64, Zone>,
    last_id: u64,
    of_entities: BTreeMap<EntityId, u64>,
    /// Has the reach of each of `all`.
    grid: Grid,
    /// Its keys are among those of `all`.
    entered: BTreeMap<u64, Entered>,
    viewers: Vec<Viewer>,
    look_ahead: Duration,
    survey: Survey,
    /// The ways of the viewers when the survey began.
    ways: Vec<Way>,
    /// How many more loads the survey may start.
    room: usize,
    /// The nearest zones that it has found to load, nearest first, with their distances. At most `room`.
    nearest: Vec<(f32, u64)>,
}

impl Zones {
    pub(super) fn new() -> Self {
        Self {
            all: BTreeMap::new(),
            last_id: 0,
            of_entities: BTreeMap::new(),
            grid: Grid::default(),
            entered: BTreeMap::new(),
            viewers: Vec::new(),
            look_ahead: Duration::from_secs(1),
            survey: Survey::Over,
            ways: Vec::new(),
            room: 0,
            nearest: Vec::new(),
        }
    }

    pub(super) fn set_viewers(&mut self, viewers: &[Viewer]) {
        viewers.clone_into(&mut self.viewers);
    }

    pub(super) fn set_look_ahead(&mut self, time: Duration) {
        self.look_ahead = time;
    }

    /// `entity` is the one whose component it is.
    pub(super) fn insert(
        &mut self,
        settings: StreamingZone,
        placement: Mat4,
        entity: Option<EntityId>,
    ) -> ZoneId {
        let zone = Zone::new(settings, placement, entity.map(|entity| entity.group));
        self.last_id += 1;
        self.grid.insert(self.last_id, zone.reach());
        self.all.insert(self.last_id, zone);
        if let Some(entity) = entity {
            self.of_entities.insert(entity, self.last_id);
        }
        ZoneId(self.last_id)
    }

    /// Returns the zone's group, if it has one, for the caller to unload.
    pub(super) fn remove(&mut self, zone: ZoneId) -> Option<Group> {
        let removed = self.all.remove(&zone.0)?;
        self.grid.remove(zone.0, removed.reach());
        Some(self.entered.remove(&zone.0)?.load.group())
    }

    /// Removes the zones of these entities, and returns their groups for the caller to unload.
    pub(super) fn remove_of(&mut self, entities: Range<EntityId>) -> Vec<Group> {
        let zones: Vec<_> = self.of_entities.extract_if(entities, |_, _| true).collect();
        zones.into_iter().filter_map(|(_, id)| self.remove(ZoneId(id))).collect()
    }

    pub(super) fn of_entity(&self, entity: EntityId) -> Option<ZoneId> {
        self.of_entities.get(&entity).copied().map(ZoneId)
    }

    pub(super) fn load_of(&self, zone: ZoneId) -> Option<&SceneLoad> {
        self.entered.get(&zone.0).map(|entered| &entered.load)
    }

    pub(super) fn note_load(&mut self, order: &ZoneLoad, load: SceneLoad) {
        self.entered.insert(order.zone.0, Entered { load, priority: order.priority });
    }

    /// Begins a survey, unless the last one is still under way or there is nothing to look at.
    pub(super) fn start_survey(&mut self) {
        let may_load = !self.viewers.is_empty() && !self.all.is_empty();
        if self.is_surveying() || (self.entered.is_empty() && !may_load) {
            return;
        }
        let seconds = self.look_ahead.as_secs_f32();
        self.ways.clear();
        self.ways.extend(self.viewers.iter().filter_map(|viewer| viewer.way(seconds)));
        self.room = LOADS_AT_ONCE;
        self.survey = Survey::Reviewing(0);
    }

    pub(super) fn is_surveying(&self) -> bool {
        !matches!(self.survey, Survey::Over)
    }

    /// Looks at the next few zones, up to the first for which something is to be done.
    pub(super) fn step(&mut self, groups: &Groups) -> Option<Order> {
        (0..LOOKS_AT_ONCE).find_map(|_| self.look(groups))
    }

    fn look(&mut self, groups: &Groups) -> Option<Order> {
        count_work(1);
        match &mut self.survey {
            &mut Survey::Reviewing(from) => return self.review(from, groups),
            Survey::Searching(way, search) => match search.step(&self.grid) {
                Found::Box(id) => self.consider(id, groups),
                Found::Nothing => {}
                Found::End => {
                    let next = *way + 1;
                    self.search_along(next);
                }
            },
            Survey::Starting if self.nearest.is_empty() => self.survey = Survey::Over,
            Survey::Starting => return self.start_nearest(groups),
            Survey::Over => {}
        }
        None
    }

    /// A zone of an entity counts only while that entity is shown.
    fn active(&self, id: u64, groups: &Groups) -> Option<&Zone> {
        self.all.get(&id).filter(|zone| zone.owner().is_none_or(|owner| groups.is_shown(owner)))
    }

    fn review(&mut self, from: u64, groups: &Groups) -> Option<Order> {
        let Some((&id, Entered { load, .. })) = self.entered.range(from..).next() else {
            self.search_along(0);
            return None;
        };
        self.survey = Survey::Reviewing(id + 1);
        let group = load.group();
        // One that has failed is not tried again until it has been left. One that a scene change
        // took away is.
        let is_there = !load.is_done() || load.stage() == Stage::Failed || groups.is_shown(group);
        let zone = self.active(id, groups).filter(|zone| is_there && zone.should_stay(&self.ways));
        let Some(zone) = zone else {
            self.entered.remove(&id);
            return Some(Order::Unload(group));
        };
        if load.is_done() {
            return None;
        }
        let priority = zone.priority(&self.ways);
        self.room = self.room.saturating_sub(1);
        let before = std::mem::replace(&mut self.entered.get_mut(&id)?.priority, priority);
        (priority != before).then_some(Order::SetPriority { group, from: before, to: priority })
    }

    fn search_along(&mut self, way: usize) {
        self.survey = match self.ways.get(way) {
            Some(&ends) if self.room > 0 => Survey::Searching(way, Search::along(ends)),
            _ => Survey::Starting,
        };
    }

    fn consider(&mut self, id: u64, groups: &Groups) {
        if self.entered.contains_key(&id) || self.nearest.iter().any(|&(_, known)| known == id) {
            return;
        }
        if let Some(zone) = self.active(id, groups).filter(|zone| zone.should_load(&self.ways)) {
            let found = (zone.distance(&self.ways), id);
            self.nearest.insert(self.nearest.partition_point(|known| *known < found), found);
            self.nearest.truncate(self.room);
        }
    }

    fn start_nearest(&mut self, groups: &Groups) -> Option<Order> {
        let (_, id) = self.nearest.remove(0);
        let zone = self.active(id, groups)?;
        Some(Order::Load(ZoneLoad {
            zone: ZoneId(id),
            scene: zone.scene().into(),
            placement: zone.placement(),
            priority: zone.priority(&self.ways),
            owner: zone.owner(),
        }))
    }
}
