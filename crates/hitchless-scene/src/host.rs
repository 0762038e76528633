//! The engine's side of building, revealing and removing entities.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;

use hitchless_core::{Dependency, Result};
use hitchless_formats::model::{Material, Transform};
use hitchless_formats::{Model, Terrain, Value};

use crate::file::scene::Environment;
use crate::run::scenes::Scenes;

/// The entities that one scene load has added. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Group(pub(crate) u64);

impl Group {
    /// As a number, for a script or another language.
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The group that [`to_bits`](Self::to_bits) gave this for. Any other number is no group.
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// One entity. Its index depends only on the scene's files, not on timing or the number of
/// threads, so machines that load the same scene agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityId {
    /// The load that added it.
    pub group: Group,
    /// Its place in the scene, from 0: parents before children, a prefab's before an entity's own.
    pub index: u32,
}

/// What a host is told before a group is built.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GroupInfo<'a> {
    /// The scene's path or name.
    pub scene: &'a str,
    /// How many entities will come.
    pub entities: u32,
    /// Whether it is the loading screen, to be drawn over all other groups.
    pub is_cover: bool,
    /// Where it is placed in the world, as the columns of a matrix.
    pub placement: [[f32; 4]; 4],
}

/// An entity to build. Its assets have ended loading, unless the load shows entities at once. One
/// that has failed gives `None`; draw a placeholder for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EntityView<'a> {
    /// Which it is.
    pub id: EntityId,
    /// The index of its parent in the same group, which has been built.
    pub parent: Option<u32>,
    /// Its name; empty if it has none.
    pub name: &'a str,
    /// Relative to its parent, or to where the group is placed.
    pub transform: Transform,
    /// Relative to the world, as the columns of a matrix.
    pub world: [[f32; 4]; 4],
    /// What is drawn here.
    pub model: Option<&'a Dependency<Model>>,
    /// If the scene or prefab is a glTF: the one node of `model` that this entity stands for. They
    /// come one after another, in the order of [`Model::shown_nodes`].
    pub model_node: Option<usize>,
    /// The ground that is drawn here.
    pub terrain: Option<&'a Dependency<Terrain>>,
    /// In place of the model's own materials, and for the terrain.
    pub material: Option<&'a Dependency<Material>>,
    /// By name. Each `$asset` in them is a path from the root, and is loaded.
    pub components: &'a BTreeMap<String, Value>,
}

/// An engine's side of scenes. Every method is called on the engine thread, and all but the last
/// inside the pump's budget.
///
/// A group is begun, built, perhaps revealed and hidden, taken down and ended. While it is not
/// revealed it is *dormant*: not drawn, simulated, scripted or heard.
///
/// A host may put off what would take too long in one call, and say that it
/// [is behind](Self::is_behind). It [charges](hitchless_core::Assets::charge) what the engine pays
/// later in the frame.
#[allow(unused_variables)]
pub trait SceneHost: Any {
    /// Announces a group.
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {}

    /// Builds one dormant entity. An error fails the load, and the entity counts as not built.
    fn spawn(&mut self, entity: &EntityView<'_>) -> Result<()>;

    /// Wakes a whole group. It should take constant time, or be put off.
    fn reveal(&mut self, group: Group);

    /// Makes a revealed group dormant for good. It too should take constant time, or be put off.
    fn hide(&mut self, group: Group);

    /// Removes dormant entities. Ranges come from the last entity down, so children go first.
    fn despawn(&mut self, group: Group, indices: Range<u32>);

    /// Says that a group has no entities left.
    fn end(&mut self, group: Group) {}

    /// Whether it has put work off. Scenes then do nothing but have it [catch up](Self::catch_up):
    /// no load is built or done, and no loading screen goes, before it has.
    fn is_behind(&self) -> bool {
        false
    }

    /// Does the next small part of what was put off: at most about a quarter of a millisecond.
    fn catch_up(&mut self) {}

    /// Sets the sky, fog and ambient light, in the step that reveals a scene.
    fn set_environment(&mut self, environment: &Environment) {}

    /// Called once for each scene change, at the end of the pump that has revealed all of it, while a loading
    /// screen is still up: the place to put the player and the camera, or to hold the screen.
    fn on_scene_loaded(&mut self, scenes: &mut Scenes, group: Group) {}
}
