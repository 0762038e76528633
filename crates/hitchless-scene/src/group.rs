//! Groups and entities, as a host is told of them.

use std::any::Any;
use std::collections::BTreeMap;

use hitchless_core::Dependency;
use hitchless_formats::model::{Material, Transform};
use hitchless_formats::{Model, Terrain, Value};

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
    /// If the scene or prefab is a model: the one node of `model` that this entity stands for. They
    /// come one after another, in the order of [`Model::shown_nodes`].
    pub model_node: Option<usize>,
    /// In place of those two, for a node that is hidden. With these, the nodes come in the order of
    /// [`Model::placed_nodes`].
    pub hidden_node: Option<(&'a Dependency<Model>, usize)>,
    /// If a [scene of the model](crate::SceneRef::of_model) was asked for: its index. The nodes then come in
    /// the order of [`Model::nodes_of_scene`].
    pub model_scene: Option<usize>,
    /// In place of `model`, if a loader that [makes custom models](hitchless_core::Loader::makes_custom_models)
    /// has the file's extension.
    pub custom_model: Option<&'a Dependency<dyn Any>>,
    /// The ground that is drawn here.
    pub terrain: Option<&'a Dependency<Terrain>>,
    /// In place of the model's own materials, and for the terrain.
    pub material: Option<&'a Dependency<Material>>,
    /// Whether it has a `StreamingZone`, which [follows it](crate::Scenes::move_entity) when it moves.
    pub has_zone: bool,
    /// By name. Each `$asset` in them is a path from the root, and is loaded. The map is made
    /// for this call; a clone of it takes about 650 bytes, so keep only what you need of it.
    pub components: &'a BTreeMap<String, Value>,
}
