//! Works out how much detail the viewers need of each model and material that an entity draws.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{Mat4, Vec3};
use hitchless_core::__private::count_work;
use hitchless_core::{AnyHandle, AssetId, Assets, Dependency, Want};
use hitchless_formats::model::extent::{largest_scale, moved_bounds};
use hitchless_formats::{Model, Terrain};

use super::LOOKS_AT_ONCE;
use super::groups::Groups;
use super::places::Places;
use crate::group::{EntityId, EntityView, Group};

/// A screen that is 1080 pixels high, and shows 60 degrees.
const USUAL_FOCAL_PIXELS: f32 = 935.0;
/// Nothing is taken to be nearer than this.
const NEAREST: f32 = 0.1;
/// A viewer who is this far from where it was at the last survey, or farther, has jumped.
const JUMP: f32 = 25.0;
/// A smaller move than this leaves a sharp view sharp, until the next survey finds otherwise.
const DRIFT: f32 = 2.0;
/// While things only move, surveys are this many pumps apart, and one more for so many entities.
const PUMPS_BETWEEN_SURVEYS: usize = 4;
const ENTITIES_FOR_A_PUMP: usize = 2000;

/// What one entity draws.
struct Drawn {
    in_group: Mat4,
    /// With the one node of it that is meant, if not all.
    model: Option<(Dependency<Model>, Option<usize>)>,
    terrain: Option<Dependency<Terrain>>,
    material: Option<AssetId>,
}

/// A model or a material that entities draw.
struct Watched {
    /// It carries the want.
    handle: AnyHandle,
    entities: usize,
    /// By the survey under way.
    found: Want,
}

#[derive(Clone, Copy)]
enum Survey {
    /// It looks at the entities, and then states the wants of the assets, each from this one on.
    Measuring(EntityId),
    Stating(Option<AssetId>),
    Over,
}

/// What the loading screen waits for. It is the view at one moment, so that a game in which things go on
/// moving, coming and going cannot make the wait endless.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Zones,
    Survey,
    /// For the pumps to have followed this many changes of the wants.
    Detail(u64),
}

pub(super) struct Views {
    assets: Assets,
    drawn: BTreeMap<EntityId, Drawn>,
    watched: BTreeMap<AssetId, Watched>,
    /// The fixed positions of the viewers: now, and for the latest survey.
    eyes: Vec<Vec3>,
    surveyed_eyes: Vec<Vec3>,
    /// The pixels that a metre covers at a distance of one metre.
    focal_pixels: f32,
    survey: Survey,
    /// The group that the survey is in, with its fixed placement.
    placed: Option<(Group, Mat4)>,
    /// Whether there has been a change since the latest survey began that makes its result worthless, and
    /// whether that survey is for such a change.
    is_outdated: bool,
    is_catching_up: bool,
    /// Whether an entity has moved a little since then.
    has_drifted: bool,
    /// Whether that survey has met an asset that was still loading.
    has_missed_some: bool,
    has_jumped: bool,
    pumps_to_wait: usize,
    wait: Option<Wait>,
}

impl Views {
    pub(super) fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            drawn: BTreeMap::new(),
            watched: BTreeMap::new(),
            eyes: Vec::new(),
            surveyed_eyes: Vec::new(),
            focal_pixels: USUAL_FOCAL_PIXELS,
            survey: Survey::Over,
            placed: None,
            is_outdated: false,
            is_catching_up: false,
            has_drifted: false,
            has_jumped: false,
            pumps_to_wait: 0,
            has_missed_some: false,
            wait: None,
        }
    }

    pub(super) fn set_eyes(&mut self, eyes: impl Iterator<Item = Vec3>) {
        self.eyes.clear();
        self.eyes.extend(eyes.filter(|eye| eye.is_finite()));
    }

    pub(super) fn set_focal_pixels(&mut self, pixels: f32) {
        if pixels > 0.0 && std::mem::replace(&mut self.focal_pixels, pixels) != pixels {
            self.is_outdated = true;
        }
    }

    pub(super) fn add(&mut self, entity: &EntityView<'_>, in_group: Mat4) {
        if !self.assets.is_streaming() || (entity.model.is_none() && entity.terrain.is_none()) {
            return;
        }
        let assets = entity.model.map(Dependency::untyped).into_iter();
        for asset in assets.chain(entity.material.map(Dependency::untyped)) {
            let new = || Watched { handle: (&asset).into(), entities: 0, found: Want::COARSEST };
            self.watched.entry(asset.id()).or_insert_with(new).entities += 1;
        }
        let drawn = Drawn {
            in_group,
            model: entity.model.map(|model| (model.clone(), entity.model_node)),
            terrain: entity.terrain.cloned(),
            material: entity.material.map(Dependency::id),
        };
        self.drawn.insert(entity.id, drawn);
        (self.is_outdated, self.pumps_to_wait) = (true, 0);
    }

    pub(super) fn remove_of(&mut self, entities: Range<EntityId>) {
        for (_, drawn) in self.drawn.extract_if(entities, |_, _| true) {
            for id in drawn.model.map(|(model, _)| model.id()).into_iter().chain(drawn.material) {
                let is_last = self.watched.get_mut(&id).is_some_and(|watched| {
                    watched.entities -= 1;
                    watched.entities == 0
                });
                if is_last {
                    self.watched.remove(&id);
                }
            }
            self.is_outdated = true;
        }
    }

    pub(super) fn move_entity(&mut self, entity: EntityId, in_group: impl FnOnce() -> Mat4) {
        if let Some(drawn) = self.drawn.get_mut(&entity) {
            let before = std::mem::replace(&mut drawn.in_group, in_group());
            let is_far = before.w_axis.distance(drawn.in_group.w_axis) >= DRIFT;
            self.is_outdated |= is_far;
            self.has_drifted = true;
        }
    }

    pub(super) fn note_group_moved(&mut self) {
        (self.has_drifted, self.placed) = (true, None);
    }

    pub(super) fn note_revealed(&mut self) {
        self.is_outdated |= self.is_blind();
    }

    /// Whether nothing tells how far away things are, so that all that is shown is wanted whole.
    fn is_blind(&self) -> bool {
        self.eyes.is_empty() || self.focal_pixels.is_infinite()
    }

    /// Has the loading screen wait until the view is sharp, as that is once the zones have arrived.
    pub(super) fn begin_wait(&mut self) {
        self.wait = self.assets.is_streaming().then_some(Wait::Zones);
    }

    /// For each pump in which no zone is waited for.
    pub(super) fn advance_wait(&mut self) {
        let (stated, followed) = self.assets.wants_stated_and_followed();
        self.wait = match self.wait {
            Some(Wait::Survey) if self.is_surveying() => return,
            Some(Wait::Survey) if !self.has_missed_some => Some(Wait::Detail(stated)),
            Some(Wait::Zones | Wait::Survey) => {
                self.is_outdated = true;
                self.begin_survey();
                Some(Wait::Survey)
            }
            Some(Wait::Detail(needed)) if followed < needed => return,
            Some(Wait::Detail(_)) | None => None,
        };
    }

    pub(super) fn end_wait(&mut self) {
        self.wait = None;
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.wait.is_some()
    }

    /// Whether what the viewers see has the levels that they need, or the best that it can have.
    pub(super) fn is_sharp(&self) -> bool {
        let is_behind = self.is_outdated
            || self.has_missed_some
            || (self.is_catching_up && self.is_surveying())
            || self.have_eyes_moved_by(DRIFT);
        (self.drawn.is_empty() || !is_behind) && self.assets.is_sharp()
    }

    fn have_eyes_moved_by(&self, distance: f32) -> bool {
        let mut ways = self.eyes.iter().zip(&self.surveyed_eyes);
        self.eyes.len() != self.surveyed_eyes.len()
            || ways.any(|(now, before)| now.distance(*before) >= distance)
    }

    /// Begins a survey, if one is due.
    pub(super) fn start_survey(&mut self) {
        self.pumps_to_wait = self.pumps_to_wait.saturating_sub(1);
        let has_changed = self.is_outdated || self.has_drifted || self.has_missed_some;
        let is_due = (has_changed || self.eyes != self.surveyed_eyes)
            && (self.pumps_to_wait == 0 || self.have_eyes_moved_by(JUMP));
        let is_held = matches!(self.wait, Some(Wait::Survey | Wait::Detail(_)));
        if is_due && !(is_held || self.is_surveying() || self.drawn.is_empty()) {
            self.begin_survey();
        }
    }

    fn begin_survey(&mut self) {
        self.has_jumped |= self.have_eyes_moved_by(JUMP);
        self.is_catching_up =
            self.is_outdated || self.has_missed_some || self.have_eyes_moved_by(DRIFT);
        self.surveyed_eyes.clone_from(&self.eyes);
        self.pumps_to_wait = PUMPS_BETWEEN_SURVEYS + self.drawn.len() / ENTITIES_FOR_A_PUMP;
        (self.is_outdated, self.has_drifted, self.has_missed_some) = (false, false, false);
        self.placed = None;
        self.survey = Survey::Measuring(EntityId { group: Group(0), index: 0 });
    }

    pub(super) fn is_surveying(&self) -> bool {
        !matches!(self.survey, Survey::Over)
    }

    /// Looks at the next few entities or assets.
    pub(super) fn step(&mut self, places: &Places, groups: &Groups) {
        count_work(LOOKS_AT_ONCE as u64);
        match self.survey {
            Survey::Measuring(from) => self.measure(from, places, groups),
            Survey::Stating(from) => self.state(from),
            Survey::Over => {}
        }
    }

    fn measure(&mut self, from: EntityId, places: &Places, groups: &Groups) {
        let is_blind = self.is_blind();
        self.survey = Survey::Stating(None);
        for (count, (&entity, drawn)) in self.drawn.range(from..).enumerate() {
            if count == LOOKS_AT_ONCE {
                self.survey = Survey::Measuring(entity);
                break;
            } else if is_blind && !groups.is_shown(entity.group) {
                // Its viewer may come with it.
                continue;
            }
            let known = self.placed.filter(|(group, _)| *group == entity.group);
            let placed = known.unwrap_or_else(|| (entity.group, places.of(entity.group).as_mat4()));
            let world = self.placed.insert(placed).1 * drawn.in_group;
            let view = View { eyes: &self.surveyed_eyes, focal_pixels: self.focal_pixels, world };
            let mut raise = |asset: Option<AssetId>, want: Want| {
                if let Some(watched) = asset.and_then(|id| self.watched.get_mut(&id)) {
                    watched.found = watched.found.and(want);
                }
            };
            if let Some((model, node)) = &drawn.model {
                // A scene that shows its entities at once has models that are yet to come.
                self.has_missed_some |= !model.state().is_done();
                if let Some(extent) = model.get().and_then(|model| model.extent(*node)) {
                    raise(Some(model.id()), view.want(extent.bounds, extent.per_model_unit));
                    raise(drawn.material, view.want(extent.bounds, extent.uv_span));
                }
            }
            if let Some(terrain) = &drawn.terrain {
                self.has_missed_some |= !terrain.state().is_done();
                if let Some(bounds) = terrain.get().map(|terrain| terrain.bounds()) {
                    let side = 2.0 * bounds[1][0].max(bounds[1][2]);
                    raise(drawn.material, view.want(bounds, side));
                }
            }
        }
    }

    fn state(&mut self, from: Option<AssetId>) {
        let start = from.map_or(std::ops::Bound::Unbounded, std::ops::Bound::Included);
        let mut rest = self.watched.range_mut((start, std::ops::Bound::Unbounded));
        for (_, watched) in rest.by_ref().take(LOOKS_AT_ONCE) {
            watched.handle.set_want(std::mem::replace(&mut watched.found, Want::COARSEST));
        }
        self.survey = rest.next().map_or(Survey::Over, |(&id, _)| Survey::Stating(Some(id)));
        if !self.is_surveying() && std::mem::take(&mut self.has_jumped) {
            self.assets.note_camera_cut();
        }
    }
}

/// One entity, as the viewers see it.
struct View<'a> {
    eyes: &'a [Vec3],
    focal_pixels: f32,
    world: Mat4,
}

impl View<'_> {
    /// For an asset that is drawn within `bounds`, and one of whose units covers `span` of the entity's.
    fn want(&self, bounds: [[f32; 3]; 2], span: f32) -> Want {
        let [low, high] = moved_bounds(bounds, &self.world);
        let distances = self.eyes.iter().map(|eye| eye.distance(eye.max(low).min(high)));
        let Some(distance) = distances.reduce(f32::min).map(|it| it.max(NEAREST)) else {
            return Want::WHOLE;
        };
        let pixels = self.focal_pixels / distance * largest_scale(&self.world) * span;
        let share_of_view = (low.distance(high) / distance).min(1.0);
        Want::pixels_per_unit(in_steps(pixels)).with_importance(in_steps(share_of_view))
    }
}

/// Rounds up to one of four steps in each doubling, so that most small moves change no want.
fn in_steps(number: f32) -> f32 {
    ((4.0 * number.log2()).ceil() / 4.0).exp2()
}
