//! World streaming: decides which zones to load, at what priority, and which to unload.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use glam::{DMat4, DVec3, Mat4, Vec3};
use hitchless_core::__private::count_work;
use hitchless_core::{ErrorKind, Priority};

use super::LOOKS_AT_ONCE;
use super::arrival::{Arrival, ZoneProgress};
use super::grid::{Found, Grid, Search};
use super::groups::Groups;
use super::load::{SceneLoad, Stage};
use super::scene_ref::SceneRef;
use super::zone::{Pairing, Viewer, Way, Zone, ZoneId, ZoneInfo};
use crate::data::StreamingZone;
use crate::group::{EntityId, Group};

/// More zones wait their turn, so that a nearer one never queues behind many.
const LOADS_AT_ONCE: usize = 8;
/// The wait before a zone that could not be read or uploaded is tried again. It doubles with each failure.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// One more try of a shown zone reads at most this many files again.
const FILES_IN_A_RETRY: usize = 64;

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
    /// The files of assets that a shown zone has had to do without.
    ReadAgain(Vec<String>),
}

/// A load to start, and to hand to [`Zones::note_load`].
pub(super) struct ZoneLoad {
    pub(super) zone: ZoneId,
    pub(super) scene: SceneRef,
    pub(super) placement: DMat4,
    pub(super) priority: Priority,
    pub(super) owner: Option<Group>,
}

/// A zone that is loading, is loaded or has failed.
struct Entered {
    load: SceneLoad,
    /// The priority that its distance last gave it.
    priority: Priority,
    /// How often it has been tried again on this visit, and when it is due again.
    retries: u32,
    retry_at: Option<Duration>,
    /// How often the assets that it is shown without have been read again.
    rereads: u32,
}

fn pause_after(tries: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(tries)).min(LONGEST_PAUSE)
}

impl Entered {
    /// For a zone that is shown: the files that could not be read, each time that a pause is over.
    fn files_due_again(&mut self, now: Duration, groups: &Groups) -> Option<Vec<String>> {
        if *self.retry_at.get_or_insert(now + pause_after(0)) > now {
            return None;
        }
        let problems = groups.shown(self.load.group())?.handle().problems();
        let unread = problems.iter().filter(|problem| problem.kind() == ErrorKind::Io);
        let paths: Vec<_> = unread.take(FILES_IN_A_RETRY).map(|it| it.path().to_owned()).collect();
        self.rereads += 1;
        self.retry_at =
            Some(if paths.is_empty() { Duration::MAX } else { now + pause_after(self.rereads) });
        Some(paths).filter(|paths| !paths.is_empty())
    }

    fn is_due_again(&mut self, now: Duration) -> bool {
        self.load.error().is_some_and(|error| {
            matches!(
                error.kind(),
                ErrorKind::Io | ErrorKind::DeviceLost | ErrorKind::OutOfGpuMemory
            )
        }) && *self.retry_at.get_or_insert(now + pause_after(self.retries)) <= now
    }

    /// False if it was cancelled or unloaded, as by a scene change, and so has to be loaded anew.
    fn is_there(&self, groups: &Groups) -> bool {
        let load = &self.load;
        !load.is_done() || load.stage() == Stage::Failed || groups.is_shown(load.group())
    }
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
    /// Each with its entity's place in the group.
    of_entities: BTreeMap<EntityId, (u64, Mat4)>,
    /// Has the reach of each of `all`.
    grid: Grid,
    /// Its keys are among those of `all`.
    entered: BTreeMap<u64, Entered>,
    /// The ids of those, by their groups.
    of_groups: BTreeMap<Group, u64>,
    viewers: Vec<Viewer>,
    look_ahead: Duration,
    survey: Survey,
    /// When the survey began, and the ways of the viewers then. The places of an arrival come first.
    now: Duration,
    ways: Vec<Way>,
    arrival: Option<Arrival>,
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
            of_groups: BTreeMap::new(),
            viewers: Vec::new(),
            look_ahead: Duration::from_secs(1),
            survey: Survey::Over,
            now: Duration::ZERO,
            ways: Vec::new(),
            arrival: None,
            room: 0,
            nearest: Vec::new(),
        }
    }

    /// With fixed positions, like all that it is given.
    pub(super) fn set_viewers(&mut self, viewers: impl Iterator<Item = Viewer>) {
        self.viewers.clear();
        self.viewers.extend(viewers);
    }

    pub(super) fn set_look_ahead(&mut self, time: Duration) {
        self.look_ahead = time;
    }

    /// `entity` is the one whose component it is, with its place in its group.
    pub(super) fn insert(
        &mut self,
        settings: StreamingZone,
        placement: DMat4,
        entity: Option<(EntityId, Mat4)>,
    ) -> ZoneId {
        let id = self.last_id + 1;
        for zone in Zone::pair(settings, placement, entity.map(|(entity, _)| entity.group)) {
            self.last_id += 1;
            self.grid.insert(self.last_id, zone.reach());
            self.all.insert(self.last_id, zone);
        }
        self.of_entities.extend(entity.map(|(entity, in_group)| (entity, (id, in_group))));
        ZoneId(id)
    }

    /// The ids of a zone and of its stand-in.
    fn with_stand_in(&self, ZoneId(id): ZoneId) -> Range<u64> {
        let count = |zone: &Zone| 1 + u64::from(zone.pairing() == Pairing::HasStandIn);
        id..id + self.all.get(&id).map_or(0, count)
    }

    fn leave(&mut self, id: u64) -> Option<Group> {
        let group = self.entered.remove(&id)?.load.group();
        self.of_groups.remove(&group);
        Some(group)
    }

    /// Returns the zone's groups, for the caller to unload.
    pub(super) fn remove(&mut self, zone: ZoneId) -> Vec<Group> {
        let ids = self.with_stand_in(zone);
        let remove = |id: u64| {
            self.grid.remove(id, self.all.remove(&id)?.reach());
            self.leave(id)
        };
        ids.filter_map(remove).collect()
    }

    /// Removes the zones of these entities, and returns their groups for the caller to unload.
    pub(super) fn remove_of(&mut self, entities: Range<EntityId>) -> Vec<Group> {
        let zones: Vec<_> = self.of_entities.extract_if(entities, |_, _| true).collect();
        zones.into_iter().flat_map(|(_, (id, _))| self.remove(ZoneId(id))).collect()
    }

    /// Returns the zone's groups, for the caller to move there too.
    pub(super) fn place(&mut self, zone: ZoneId, placement: DMat4) -> Vec<Group> {
        let ids = self.with_stand_in(zone);
        let place = |id: u64| {
            let zone = self.all.get_mut(&id).filter(|zone| zone.placement() != placement)?;
            self.grid.remove(id, zone.reach());
            zone.place(placement);
            self.grid.insert(id, zone.reach());
            Some(self.entered.get(&id)?.load.group())
        };
        ids.filter_map(place).collect()
    }

    pub(super) fn list(&self, origin: DVec3) -> impl Iterator<Item = ZoneInfo<'_>> {
        let stage = |id| self.entered.get(id).map(|entered| entered.load.stage());
        self.all.iter().map(move |(id, zone)| zone.info(origin, stage(id)))
    }

    /// Has the zones that have failed loaded anew, if a viewer is still near.
    pub(super) fn forget_failures(&mut self) {
        let failed = self.entered.iter().filter(|(_, it)| it.load.stage() == Stage::Failed);
        for id in failed.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.leave(id);
        }
    }

    pub(super) fn of_entity(&self, entity: EntityId) -> Option<ZoneId> {
        self.of_entities.get(&entity).map(|&(id, _)| ZoneId(id))
    }

    /// Takes note of an entity's new place in its group, and returns its zone if it has one.
    pub(super) fn move_entity(
        &mut self,
        entity: EntityId,
        place: impl FnOnce() -> Mat4,
    ) -> Option<ZoneId> {
        let (id, in_group) = self.of_entities.get_mut(&entity)?;
        *in_group = place();
        Some(ZoneId(*id))
    }

    /// The zones of a group's entities, with their places in it.
    pub(super) fn in_group(&self, group: Group) -> impl Iterator<Item = (ZoneId, Mat4)> {
        let entities = EntityId { group, index: 0 }..=EntityId { group, index: u32::MAX };
        self.of_entities.range(entities).map(|(_, &(id, in_group))| (ZoneId(id), in_group))
    }

    /// Returns the group that gives way to one that has just been revealed, for the caller to unload.
    pub(super) fn note_revealed(&mut self, group: Group, groups: &Groups) -> Option<Group> {
        let id = *self.of_groups.get(&group)?;
        match self.all.get(&id)?.pairing() {
            Pairing::HasStandIn => self.leave(id + 1),
            Pairing::StandIn if !self.all.get(&(id - 1))?.should_stay(&self.ways) => {
                self.leave(id - 1)
            }
            // The viewer has turned back.
            Pairing::StandIn if self.is_shown(id - 1, groups) => self.leave(id),
            Pairing::StandIn | Pairing::Alone => None,
        }
    }

    fn is_shown(&self, id: u64, groups: &Groups) -> bool {
        self.entered.get(&id).is_some_and(|entered| groups.is_shown(entered.load.group()))
    }

    /// Whether it is a stand-in whose zone is shown, and is to stay.
    fn is_needless(&self, id: u64, zone: &Zone, groups: &Groups) -> bool {
        zone.pairing() == Pairing::StandIn
            && self.is_shown(id - 1, groups)
            && self.all.get(&(id - 1)).is_some_and(|main| main.should_stay(&self.ways))
    }

    /// Whether it is shown, and cannot go before its stand-in has come.
    fn awaits_stand_in(&self, id: u64, zone: &Zone, groups: &Groups) -> bool {
        zone.pairing() == Pairing::HasStandIn
            && self.is_shown(id, groups)
            && self.entered.get(&(id + 1)).is_none_or(|stand_in| !stand_in.load.is_done())
            && self.all.get(&(id + 1)).is_some_and(|stand_in| stand_in.should_load(&self.ways))
    }

    /// Whether it is among what a viewer at `place` is to see.
    fn counts_at(&self, id: u64, zone: &Zone, place: Vec3, groups: &Groups) -> bool {
        let gives_way = zone.pairing() == Pairing::StandIn
            && (self.is_shown(id - 1, groups)
                || self.all.get(&(id - 1)).is_some_and(|main| main.reaches(place)));
        zone.reaches(place) && !gives_way
    }

    pub(super) fn load_of(&self, zone: ZoneId) -> Option<&SceneLoad> {
        self.entered.get(&zone.0).map(|entered| &entered.load)
    }

    pub(super) fn note_load(&mut self, order: &ZoneLoad, load: SceneLoad) {
        let retries = self.entered.get(&order.zone.0).map_or(0, |before| before.retries + 1);
        let entered =
            Entered { load, priority: order.priority, retries, retry_at: None, rereads: 0 };
        self.leave(order.zone.0);
        self.of_groups.insert(entered.load.group(), order.zone.0);
        self.entered.insert(order.zone.0, entered);
    }

    /// Has the zone that `old` was loaded for, if any, stand for its rebuilt group.
    pub(super) fn note_rebuilt(&mut self, old: Group, new: &SceneLoad) {
        let Some(id) = self.of_groups.remove(&old) else { return };
        self.of_groups.insert(new.group(), id);
        if let Some(entered) = self.entered.get_mut(&id) {
            entered.load = new.clone();
        }
    }

    /// It looks at every zone near the place.
    pub(super) fn progress_at(&self, place: Vec3, groups: &Groups) -> ZoneProgress {
        let (mut search, mut near) = (Search::along([place; 2]), BTreeSet::new());
        loop {
            match search.step(&self.grid) {
                Found::Box(id) => _ = near.insert(id),
                Found::Nothing => {}
                Found::End => break,
            }
        }
        near.retain(|&id| {
            self.active(id, groups).is_some_and(|zone| self.counts_at(id, zone, place, groups))
        });
        let mut progress = ZoneProgress::default();
        for id in near {
            match self.entered.get(&id).filter(|entered| entered.is_there(groups)) {
                Some(entered) => progress.add(&entered.load, entered.retries > 0),
                None => progress.add_waiting(),
            }
        }
        progress
    }

    /// Begins to wait for the zones around the viewers, as both are at the next survey.
    pub(super) fn begin_arrival(&mut self) {
        self.arrival = Some(Arrival::default());
    }

    pub(super) fn end_arrival(&mut self) {
        self.arrival = None;
    }

    /// From 0 to 1, until the wait is over.
    pub(super) fn arrival_progress(&self) -> Option<f64> {
        self.arrival.as_ref().filter(|_| !self.all.is_empty()).map(|arrival| arrival.progress)
    }

    /// Begins a survey, unless the last one is still under way or there is nothing to look at.
    pub(super) fn start_survey(&mut self, now: Duration) {
        if self.is_surveying() {
            return;
        }
        self.ways.clear();
        if let Some(arrival) = &mut self.arrival {
            if arrival.places.is_empty() {
                let places = self.viewers.iter().filter_map(|viewer| Some(viewer.way(0.0)?[0]));
                arrival.places.extend(places);
            }
            arrival.counted = ZoneProgress::default();
            self.ways.extend(arrival.places.iter().map(|&place| [place; 2]));
        }
        self.arrival.take_if(|arrival| arrival.places.is_empty() || self.all.is_empty());
        let may_load = !self.all.is_empty() && (self.arrival.is_some() || !self.viewers.is_empty());
        if self.entered.is_empty() && !may_load {
            return;
        }
        let seconds = self.look_ahead.as_secs_f32();
        self.ways.extend(self.viewers.iter().filter_map(|viewer| viewer.way(seconds)));
        (self.now, self.room) = (now, LOADS_AT_ONCE);
        self.survey = Survey::Reviewing(0);
    }

    fn end_survey(&mut self) {
        self.survey = Survey::Over;
        self.arrival.take_if(|arrival| {
            let was_counted = !arrival.places.is_empty();
            if was_counted {
                arrival.progress = arrival.progress.max(arrival.counted.progress());
            }
            was_counted && arrival.counted.is_done()
        });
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
                Found::Box(id) => {
                    let way = *way;
                    self.consider(id, way, groups);
                }
                Found::Nothing => {}
                Found::End => {
                    let next = *way + 1;
                    self.search_along(next);
                }
            },
            Survey::Starting if self.nearest.is_empty() => self.end_survey(),
            Survey::Starting => return self.start_nearest(groups),
            Survey::Over => {}
        }
        None
    }

    /// A zone of an entity counts only while that entity is shown.
    fn active(&self, id: u64, groups: &Groups) -> Option<&Zone> {
        self.all.get(&id).filter(|zone| zone.owner().is_none_or(|owner| groups.is_shown(owner)))
    }

    /// The index of the first of the arrival's places that a zone reaches.
    fn first_place_in(&self, id: u64, zone: &Zone, groups: &Groups) -> Option<usize> {
        self.arrival
            .as_ref()?
            .places
            .iter()
            .position(|&place| self.counts_at(id, zone, place, groups))
    }

    fn review(&mut self, from: u64, groups: &Groups) -> Option<Order> {
        let Some((&id, entered)) = self.entered.range(from..).next() else {
            self.search_along(0);
            return None;
        };
        self.survey = Survey::Reviewing(id + 1);
        let group = entered.load.group();
        let stays = |zone: &&Zone| {
            let is_near = zone.should_stay(&self.ways) && !self.is_needless(id, zone, groups);
            entered.is_there(groups) && (is_near || self.awaits_stand_in(id, zone, groups))
        };
        let Some(zone) = self.active(id, groups).filter(stays) else {
            self.leave(id);
            return Some(Order::Unload(group));
        };
        let priority = (entered.load.stage() != Stage::Done).then(|| zone.priority(&self.ways));
        let is_awaited = self.first_place_in(id, zone, groups).is_some();
        let entered = self.entered.get_mut(&id)?;
        if let Some(arrival) = self.arrival.as_mut().filter(|_| is_awaited) {
            arrival.counted.add(&entered.load, entered.retries > 0);
        }
        let Some(priority) = priority else {
            return entered.files_due_again(self.now, groups).map(Order::ReadAgain);
        };
        let has_failed = entered.load.is_done();
        if has_failed && !(entered.is_due_again(self.now) && self.room > 0) {
            return None;
        }
        self.room = self.room.saturating_sub(1);
        if has_failed {
            return self.order_load(id, groups);
        }
        let before = std::mem::replace(&mut entered.priority, priority);
        (priority != before).then_some(Order::SetPriority { group, from: before, to: priority })
    }

    fn search_along(&mut self, way: usize) {
        let is_counted = self.arrival.as_ref().is_some_and(|arrival| way < arrival.places.len());
        self.survey = match self.ways.get(way) {
            Some(&ends) if self.room > 0 || is_counted => {
                Survey::Searching(way, Search::along(ends))
            }
            _ => Survey::Starting,
        };
    }

    /// Looks at a zone that lies near the way of this index. Other ways find it by themselves.
    fn consider(&mut self, id: u64, way: usize, groups: &Groups) {
        let zone = self.active(id, groups).filter(|_| !self.entered.contains_key(&id));
        let Some(zone) = zone.filter(|zone| {
            zone.should_load(&self.ways[way..=way]) && !self.is_needless(id, zone, groups)
        }) else {
            return;
        };
        let found = (zone.distance(&self.ways), id);
        if self.first_place_in(id, zone, groups) == Some(way) {
            self.arrival.iter_mut().for_each(|arrival| arrival.counted.add_waiting());
        }
        if !self.nearest.contains(&found) {
            self.nearest.insert(self.nearest.partition_point(|known| *known < found), found);
            self.nearest.truncate(self.room);
        }
    }

    fn start_nearest(&mut self, groups: &Groups) -> Option<Order> {
        let (_, id) = self.nearest.remove(0);
        // Its zone may have been revealed since it was found.
        self.all.get(&id).filter(|zone| !self.is_needless(id, zone, groups))?;
        self.order_load(id, groups)
    }

    fn order_load(&self, id: u64, groups: &Groups) -> Option<Order> {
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
