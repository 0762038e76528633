//! A ready [`SceneHost`] on hecs 0.11.
//!
//! A group is a run of small hecs worlds. Revealing it only moves that run to the list that the game
//! queries, so it takes constant time and dormant entities cost queries nothing. And no world is
//! large, so none takes long to grow.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use glam::Mat4;
pub use hecs;
use hecs::{EntityBuilder, EntityRef, World};
use hitchless_core::{Assets, Dependency, Result};
use hitchless_formats::model::{Material, Transform};
use hitchless_formats::{Model, Terrain, Value};

use crate::file::scene::Environment;
use crate::group::{EntityId, EntityView, Group, GroupInfo};
use crate::run::host::SceneHost;

const WORLD_SIZE: usize = 2048;

/// A component: an entity's name, if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(pub String);

/// A component: an entity's parent, if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent(pub EntityId);

/// A component: an entity's place in the world, as the columns of a matrix. It is worked out again, from the
/// [`Transform`]s, only when its whole group is [moved](SceneHost::place).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorldTransform(pub [[f32; 4]; 4]);

/// A component: what is drawn at an entity. See [`EntityView`] for the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Drawable {
    /// The model.
    pub model: Dependency<Model>,
    /// One node of it, or `None` for all of it.
    pub node: Option<usize>,
    /// In place of the model's own materials.
    pub material: Option<Dependency<Material>>,
}

/// A component: a model of one of the game's own formats. See [`EntityView::custom_model`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CustomModel {
    /// What the game's loader has made.
    pub asset: Dependency<dyn Any>,
    /// In place of the model's own materials.
    pub material: Option<Dependency<Material>>,
}

/// A component: the terrain at an entity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ground {
    /// The terrain.
    pub terrain: Dependency<Terrain>,
    /// What it is drawn with.
    pub material: Option<Dependency<Material>>,
}

/// A component: those of an entity's components that no builder is registered for, by name.
///
/// The map takes about 650 bytes, and so does each object in it. For a component that many entities
/// have, [register](HecsHost::register) a builder, even one that adds nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Unbuilt(pub BTreeMap<String, Value>);

type ComponentBuilder = Box<dyn Fn(&Value, &mut EntityBuilder) -> Result<()>>;

#[derive(Default)]
struct Worlds {
    is_loading_screen: bool,
    /// Each with its entities in the order of their indices.
    worlds: Vec<(World, Vec<hecs::Entity>)>,
}

/// Builds scenes into hecs. Every entity has an [`EntityId`], a [`Transform`] and a
/// [`WorldTransform`], and the other components of this module where they apply.
///
/// ```
/// # let mut streamer = hitchless_scene::add_loaders(hitchless_core::Streamer::builder()).build();
/// # let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// use hitchless_scene::{Entity, SceneData, hecs_0_11::HecsHost};
///
/// let mut host = HecsHost::new(streamer.assets());
/// scenes.load(&mut host, SceneData::new().with(Entity::new("crane")));
/// assert_eq!(host.entity_count(), 1);
/// ```
pub struct HecsHost {
    assets: Assets,
    shown: BTreeMap<Group, Worlds>,
    dormant: BTreeMap<Group, Worlds>,
    builders: HashMap<String, ComponentBuilder>,
    builder: EntityBuilder,
    environment: Environment,
}

impl HecsHost {
    /// An empty host, which has `assets` free what it takes down.
    pub fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            shown: BTreeMap::new(),
            dormant: BTreeMap::new(),
            builders: HashMap::new(),
            builder: EntityBuilder::new(),
            environment: Environment::default(),
        }
    }

    /// Has `build` turn each component called `name` into hecs components. An error fails the load.
    pub fn register(
        &mut self,
        name: &str,
        build: impl Fn(&Value, &mut EntityBuilder) -> Result<()> + 'static,
    ) {
        self.builders.insert(name.to_owned(), Box::new(build));
    }

    /// The worlds of the revealed groups, to query, in the order of drawing: the loading screen last.
    pub fn worlds(&self) -> impl Iterator<Item = (Group, &World)> {
        let layer =
            |on_top| self.shown.iter().filter(move |(_, group)| group.is_loading_screen == on_top);
        layer(false)
            .chain(layer(true))
            .flat_map(|(&id, group)| group.worlds.iter().map(move |(world, _)| (id, world)))
    }

    /// The worlds of the revealed groups, to change. What is spawned in one goes with its group.
    pub fn worlds_mut(&mut self) -> impl Iterator<Item = (Group, &mut World)> {
        self.shown
            .iter_mut()
            .flat_map(|(&id, group)| group.worlds.iter_mut().map(move |(world, _)| (id, world)))
    }

    /// A revealed entity, unless the game has despawned it.
    pub fn entity(&self, id: EntityId) -> Option<EntityRef<'_>> {
        let (world, entities) =
            self.shown.get(&id.group)?.worlds.get(id.index as usize / WORLD_SIZE)?;
        world.entity(*entities.get(id.index as usize % WORLD_SIZE)?).ok()
    }

    /// How many entities are revealed.
    pub fn entity_count(&self) -> usize {
        self.worlds().map(|(_, world)| world.len() as usize).sum()
    }

    /// The sky, fog and ambient light.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }
}

impl SceneHost for HecsHost {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        self.dormant.insert(group, Worlds { is_loading_screen: info.is_cover, worlds: Vec::new() });
    }

    fn spawn(&mut self, entity: &EntityView<'_>) -> Result<()> {
        let (builder, id) = (&mut self.builder, entity.id);
        builder.clear();
        builder.add(id).add::<Transform>(entity.transform).add(WorldTransform(entity.world));
        if !entity.name.is_empty() {
            builder.add(Name(entity.name.to_owned()));
        }
        if let Some(index) = entity.parent {
            builder.add(Parent(EntityId { index, ..id }));
        }
        if let Some(model) = entity.model.cloned() {
            builder.add(Drawable {
                model,
                node: entity.model_node,
                material: entity.material.cloned(),
            });
        }
        if let Some(asset) = entity.custom_model.cloned() {
            builder.add(CustomModel { asset, material: entity.material.cloned() });
        }
        if let Some(terrain) = entity.terrain.cloned() {
            builder.add(Ground { terrain, material: entity.material.cloned() });
        }
        let mut unbuilt = BTreeMap::new();
        for (name, value) in entity.components {
            match self.builders.get(name) {
                Some(build) => build(value, builder)?,
                None => drop(unbuilt.insert(name.clone(), value.clone())),
            }
        }
        if !unbuilt.is_empty() {
            builder.add(Unbuilt(unbuilt));
        }

        let worlds = &mut self.dormant.entry(id.group).or_default().worlds;
        worlds.resize_with(id.index as usize / WORLD_SIZE + 1, Default::default);
        if let Some((world, entities)) = worlds.last_mut() {
            entities.push(world.spawn(builder.build()));
        }
        Ok(())
    }

    fn reveal(&mut self, group: Group) {
        self.shown.extend(self.dormant.remove_entry(&group));
    }

    fn hide(&mut self, group: Group) {
        self.dormant.extend(self.shown.remove_entry(&group));
    }

    fn place(&mut self, group: Group, placement: [[f32; 4]; 4]) {
        let Some(group) = self.shown.get_mut(&group).or(self.dormant.get_mut(&group)) else {
            return;
        };
        let placement = Mat4::from_cols_array_2d(&placement);
        // From each entity's own transform, so that no rounding of an earlier place is kept.
        let mut in_group: Vec<Mat4> = Vec::new();
        for (world, entities) in &mut group.worlds {
            for &entity in entities.iter() {
                let found = world
                    .query_one_mut::<(&Transform, Option<&Parent>, &mut WorldTransform)>(entity);
                in_group.push(found.map_or(Mat4::IDENTITY, |(own, parent, place)| {
                    let above = parent.and_then(|Parent(it)| in_group.get(it.index as usize));
                    let own =
                        *above.unwrap_or(&Mat4::IDENTITY) * Mat4::from_cols_array_2d(&own.matrix());
                    place.0 = (placement * own).to_cols_array_2d();
                    own
                }));
            }
        }
    }

    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        // A world goes as a whole, once none of its entities is left.
        if let Some(Worlds { worlds, .. }) = self.dormant.get_mut(&group) {
            let kept = (indices.start as usize).div_ceil(WORLD_SIZE).min(worlds.len());
            worlds.drain(kept..).for_each(|world| self.assets.discard(world));
        }
    }

    fn end(&mut self, group: Group) {
        self.dormant.remove(&group);
    }

    fn set_environment(&mut self, environment: &Environment) {
        self.environment.clone_from(environment);
    }
}

hitchless_core::__opaque_debug!(HecsHost);
