//! The player's entities, and its side of building and removing them.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{Mat4, Quat, Vec3};
use hitchless::model::Material;
use hitchless::scene::{
    EntityId, EntityView, Environment, Group, GroupInfo, SceneHost, Scenes, Transform,
};
use hitchless::{Assets, Dependency, Model, Result, Terrain};

use crate::components::Component;
use crate::gpu::Gpu;
use crate::render::{Catalog, Owner};

pub(crate) enum Shape {
    /// With the one node of it that is meant, if not all.
    Model(Dependency<Model>, Option<usize>),
    Terrain(Dependency<Terrain>),
}

pub(crate) struct Entity {
    pub(crate) name: Box<str>,
    parent: Option<u32>,
    pub(crate) transform: Transform,
    pub(crate) visible: bool,
    /// Of its UI.
    pub(crate) alpha: f32,
    /// These three follow from those above, and from its parent's.
    pub(crate) world: Mat4,
    pub(crate) is_shown: bool,
    pub(crate) opacity: f32,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) material: Option<Dependency<Material>>,
}

/// The entities of one group.
#[derive(Default)]
pub(crate) struct Cast {
    pub(crate) is_cover: bool,
    placement: Mat4,
    /// How far it has been moved since it was built.
    pub(crate) shift: Vec3,
    /// Each comes right before its descendants.
    pub(crate) entities: Vec<Entity>,
    /// By the index of their entity.
    pub(crate) components: Vec<(u32, Component)>,
    /// The entities that have moved since the scenes were last told.
    moved: Vec<u32>,
}

impl Cast {
    pub(crate) fn components_of(&mut self, index: u32) -> impl Iterator<Item = &mut Component> {
        let first = self.components.partition_point(|(at, _)| *at < index);
        self.components[first..]
            .iter_mut()
            .take_while(move |(at, _)| *at == index)
            .map(|(_, it)| it)
    }

    /// Brings an entity and its descendants up to date, after a change to it.
    pub(crate) fn propagate(&mut self, top: u32) {
        for index in top as usize..self.entities.len() {
            let parent = self.entities[index].parent;
            if index > top as usize && parent.is_none_or(|parent| parent < top) {
                break;
            }
            let above = parent.map(|parent| &self.entities[parent as usize]);
            let (world, is_shown, opacity) =
                above.map_or((self.placement, true, 1.0), |it| (it.world, it.is_shown, it.opacity));
            let entity = &mut self.entities[index];
            let world = world * Mat4::from_cols_array_2d(&entity.transform.matrix());
            if std::mem::replace(&mut entity.world, world) != world {
                self.moved.push(index as u32);
            }
            (entity.is_shown, entity.opacity) =
                (is_shown && entity.visible, opacity * entity.alpha);
        }
    }
}

/// Revealing a group only moves it from one map to the other.
pub(crate) struct Stage {
    assets: Assets,
    dormant: BTreeMap<Group, Cast>,
    pub(crate) shown: BTreeMap<Group, Cast>,
    /// Since the player last looked.
    pub(crate) revealed: Vec<Group>,
    pub(crate) environment: Environment,
    pub(crate) catalog: Catalog,
}

impl Stage {
    pub(crate) fn new(assets: &Assets, gpu: &Gpu) -> Self {
        Self {
            assets: assets.clone(),
            dormant: BTreeMap::new(),
            shown: BTreeMap::new(),
            revealed: Vec::new(),
            environment: Environment::default(),
            catalog: Catalog::new(gpu),
        }
    }

    /// The components of what is shown, with their entities, the loading screen's last.
    pub(crate) fn components(&self) -> impl Iterator<Item = (EntityId, &Entity, &Component)> {
        let layer = |is_cover| self.shown.iter().filter(move |(_, cast)| cast.is_cover == is_cover);
        let all = layer(false).chain(layer(true)).flat_map(|(&group, cast)| {
            cast.components.iter().map(move |&(index, ref it)| {
                (EntityId { group, index }, &cast.entities[index as usize], it)
            })
        });
        all.filter(|(_, entity, _)| entity.is_shown)
    }

    /// Turns what has a `Spin`.
    pub(crate) fn advance(&mut self, seconds: f32) {
        for cast in self.shown.values_mut() {
            for at in 0..cast.components.len() {
                if let (index, Component::Spin(rate)) = cast.components[at] {
                    let rotation = &mut cast.entities[index as usize].transform.rotation;
                    *rotation = (Quat::from_rotation_y(rate * seconds)
                        * Quat::from_array(*rotation))
                    .normalize()
                    .into();
                    cast.propagate(index);
                }
            }
        }
    }

    /// Tells the scenes what has moved, so that zones and detail follow.
    pub(crate) fn report_moves(&mut self, scenes: &mut Scenes) {
        let mut moved = Vec::new();
        for (&group, cast) in &mut self.shown {
            moved.extend(cast.moved.drain(..).map(|index| EntityId { group, index }));
        }
        for id in moved {
            // One move can move another group, so each place is read only now.
            let world = self.shown[&id.group].entities[id.index as usize].world;
            scenes.move_entity(self, id, world.to_cols_array_2d());
        }
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.shown.values().chain(self.dormant.values()).map(|cast| cast.entities.len()).sum()
    }
}

impl SceneHost for Stage {
    fn begin(&mut self, group: Group, info: &GroupInfo<'_>) {
        // All the room at once, so that no step has to move them.
        let entities = Vec::with_capacity(info.entities as usize);
        let placement = Mat4::from_cols_array_2d(&info.placement);
        let cast = Cast { is_cover: info.is_cover, placement, entities, ..Cast::default() };
        self.dormant.insert(group, cast);
    }

    fn spawn(&mut self, view: &EntityView<'_>) -> Result<()> {
        let cast = self.dormant.entry(view.id.group).or_default();
        for (name, value) in view.components {
            let component = Component::read(name, value, &self.assets);
            cast.components.extend(component.map(|component| (view.id.index, component)));
        }
        if let Some(material) = view.material {
            self.catalog.add(material.id(), || Owner::Material(material.clone()));
        } else if let Some(model) = view.model {
            self.catalog.add(model.id(), || Owner::Model(model.clone()));
        }
        let model = view.model.map(|model| Shape::Model(model.clone(), view.model_node));
        cast.entities.push(Entity {
            name: view.name.into(),
            parent: view.parent,
            transform: view.transform,
            visible: true,
            alpha: 1.0,
            world: Mat4::from_cols_array_2d(&view.world),
            is_shown: true,
            opacity: 1.0,
            shapes: model.into_iter().chain(view.terrain.cloned().map(Shape::Terrain)).collect(),
            material: view.material.cloned(),
        });
        Ok(())
    }

    fn reveal(&mut self, group: Group) {
        self.shown.extend(self.dormant.remove_entry(&group));
        self.revealed.push(group);
    }

    fn hide(&mut self, group: Group) {
        self.dormant.extend(self.shown.remove_entry(&group));
    }

    fn place(&mut self, group: Group, placement: [[f32; 4]; 4]) {
        let Some(cast) = self.shown.get_mut(&group).or(self.dormant.get_mut(&group)) else {
            return;
        };
        let before = std::mem::replace(&mut cast.placement, Mat4::from_cols_array_2d(&placement));
        cast.shift += (cast.placement.w_axis - before.w_axis).truncate();
        let own_moves = cast.moved.len();
        for index in 0..cast.entities.len() {
            if cast.entities[index].parent.is_none() {
                cast.propagate(index as u32);
            }
        }
        cast.moved.truncate(own_moves);
    }

    fn is_behind(&self) -> bool {
        self.catalog.is_behind()
    }

    fn catch_up(&mut self) {
        self.catalog.catch_up();
    }

    fn despawn(&mut self, group: Group, indices: Range<u32>) {
        if let Some(cast) = self.dormant.get_mut(&group) {
            cast.entities.truncate(indices.start as usize);
            cast.components
                .truncate(cast.components.partition_point(|(at, _)| *at < indices.start));
        }
    }

    fn end(&mut self, group: Group) {
        self.assets.discard(self.dormant.remove(&group));
    }

    fn set_environment(&mut self, environment: &Environment) {
        self.environment.clone_from(environment);
    }
}
