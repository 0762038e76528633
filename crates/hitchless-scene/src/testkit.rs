//! A host for tests, to go with the core's test kit.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use glam::{DMat4, Mat4, Vec3};
use hitchless_core::testkit::VirtualClock;
use hitchless_core::{Error, Result};

use crate::file::scene::Environment;
use crate::group::{EntityView, Group, GroupInfo};
use crate::run::host::SceneHost;
use crate::run::scenes::Scenes;

/// What a [`RecordingHost`] keeps of an entity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecordedEntity {
    /// Its name.
    pub name: String,
    /// The index of its parent.
    pub parent: Option<u32>,
    /// Where it is in the world.
    pub position: [f32; 3],
    /// The path of its model.
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Building,
    Shown,
    Leaving,
}

/// A host that keeps what it is given and charges virtual time for each entity.
///
/// # Panics
/// On any call that comes out of the order that [`SceneHost`] promises.
#[non_exhaustive]
pub struct RecordingHost {
    /// What building or removing one entity costs. Default: 1 µs.
    pub cost: Duration,
    /// In how many steps, each of that cost, it catches up after a reveal or a hide. Default: 0.
    pub put_off: u32,
    /// The groups that it is not prepared to draw.
    pub unprepared: Vec<Group>,
    /// An entity of this name cannot be built.
    pub refuse: Option<String>,
    /// The last that was set.
    pub environment: Environment,
    /// Each scene change that it was told of, and whether the loading screen was up then.
    pub loaded: Vec<(Group, bool)>,
    behind: u32,
    clock: VirtualClock,
    groups: BTreeMap<Group, (Phase, Vec<RecordedEntity>)>,
    placements: BTreeMap<Group, DMat4>,
}

impl RecordingHost {
    /// An empty host that charges `clock`.
    pub fn new(clock: &VirtualClock) -> Self {
        Self {
            cost: Duration::from_micros(1),
            put_off: 0,
            behind: 0,
            unprepared: Vec::new(),
            refuse: None,
            environment: Environment::default(),
            loaded: Vec::new(),
            clock: clock.clone(),
            groups: BTreeMap::new(),
            placements: BTreeMap::new(),
        }
    }

    /// The revealed entities, by group and then by index.
    pub fn shown(&self) -> impl Iterator<Item = &RecordedEntity> {
        self.groups.values().filter(|(phase, _)| *phase == Phase::Shown).flat_map(|(_, all)| all)
    }

    /// How many entities exist, dormant ones included.
    pub fn alive(&self) -> usize {
        self.groups.values().map(|(_, entities)| entities.len()).sum()
    }

    /// How many groups are begun and not ended.
    pub fn open_groups(&self) -> usize {
        self.groups.len()
    }

    fn step(&mut self, group: Group, from: &[Phase], to: Phase) -> &mut Vec<RecordedEntity> {
        let Some((phase, entities)) = self.groups.get_mut(&group) else {
            panic!("{group:?} is not open")
        };
        assert!(from.contains(phase), "{group:?} went from {phase:?} to {to:?}");
        *phase = to;
        entities
    }
}

impl SceneHost for RecordingHost {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        self.placements.insert(group, Mat4::from_cols_array_2d(&info.placement).as_dmat4());
        let before = self.groups.insert(group, (Phase::Building, Vec::new()));
        assert!(before.is_none(), "{group:?} was begun twice");
    }

    fn spawn(&mut self, entity: &EntityView<'_>) -> Result<()> {
        self.clock.advance(self.cost);
        if self.refuse.as_deref() == Some(entity.name) {
            return Err(Error::malformed(format_args!("the host refuses \"{}\"", entity.name)));
        }
        let entities = self.step(entity.id.group, &[Phase::Building], Phase::Building);
        assert_eq!(entity.id.index as usize, entities.len(), "an entity came out of order");
        let [x, y, z, _] = entity.world[3];
        entities.push(RecordedEntity {
            name: entity.name.to_owned(),
            parent: entity.parent,
            position: [x, y, z],
            model: entity.model.map(|model| model.path().to_owned()),
        });
        Ok(())
    }

    fn reveal(&mut self, group: Group) {
        self.step(group, &[Phase::Building], Phase::Shown);
        self.behind += self.put_off;
    }

    fn hide(&mut self, group: Group) {
        self.step(group, &[Phase::Shown], Phase::Leaving);
        self.behind += self.put_off;
    }

    fn place(&mut self, group: Group, placement: [[f32; 4]; 4]) {
        let placement = Mat4::from_cols_array_2d(&placement).as_dmat4();
        let before = self.placements.insert(group, placement);
        let (Some(before), Some((_, entities))) = (before, self.groups.get_mut(&group)) else {
            panic!("{group:?} is not open")
        };
        let change = placement * before.inverse();
        for RecordedEntity { position, .. } in entities {
            *position = change.transform_point3(Vec3::from(*position).as_dvec3()).as_vec3().into();
        }
    }

    fn is_behind(&self) -> bool {
        self.behind > 0
    }

    fn is_prepared(&mut self, group: Group) -> bool {
        !self.unprepared.contains(&group)
    }

    fn catch_up(&mut self) {
        self.clock.advance(self.cost);
        self.behind -= 1;
    }

    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        assert_eq!(self.behind, 0, "{group:?} was taken down before the host had caught up");
        self.clock.advance(self.cost * indices.len() as u32);
        let entities = self.step(group, &[Phase::Building, Phase::Leaving], Phase::Leaving);
        assert_eq!(indices.end as usize, entities.len(), "entities went out of order");
        entities.truncate(indices.start as usize);
    }

    fn end(&mut self, group: Group) {
        let left = self.step(group, &[Phase::Building, Phase::Leaving], Phase::Leaving).len();
        assert_eq!(left, 0, "{group:?} ended with entities in it");
        self.groups.remove(&group);
        self.placements.remove(&group);
    }

    fn set_environment(&mut self, environment: &Environment) {
        self.environment.clone_from(environment);
    }

    fn on_scene_loaded(&mut self, scenes: &mut Scenes, group: Group) {
        self.loaded.push((group, scenes.is_covered(group)));
    }
}

hitchless_core::__opaque_debug!(RecordingHost);
