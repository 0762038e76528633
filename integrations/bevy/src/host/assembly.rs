//! One placing of a model, as its nodes get their entities.

use std::sync::Arc;

use bevy::prelude::*;
use hitchless::model::Material;
use hitchless::scene::Group;
use hitchless::{Dependency, Model};

use crate::convert::{Blueprint, Layout, Slot, default_scene};

/// What an entity of a scene draws.
#[derive(Clone)]
pub(super) struct Content {
    pub(super) group: Group,
    pub(super) model: Dependency<Model>,
    pub(super) material: Option<Dependency<Material>>,
}

impl Content {
    pub(super) fn new(
        group: Group,
        model: &Dependency<Model>,
        material: Option<&Dependency<Material>>,
    ) -> Self {
        Self { group, model: model.clone(), material: material.cloned() }
    }
}

/// What all nodes of one placing share.
pub(super) struct Placing {
    pub(super) content: Content,
    pub(super) model: Arc<Model>,
    pub(super) blueprint: Arc<Blueprint>,
    scene: usize,
}

impl Placing {
    pub(super) fn layout(&self) -> &Layout {
        &self.blueprint.layouts[self.scene]
    }
}

/// A node whose entity has yet to get its meshes, light and camera.
pub(super) struct Bare {
    pub(super) placing: Arc<Placing>,
    pub(super) slot: usize,
    pub(super) entity: Entity,
    /// The entity at the top of its tree.
    pub(super) top: Entity,
    pub(super) mirrored: bool,
    /// If it has a skin: the entity of every slot.
    pub(super) skeleton: Option<Arc<Vec<Entity>>>,
    /// How many of its meshes it has.
    pub(super) drawn: usize,
}

pub(super) struct Assembly {
    pub(super) placing: Arc<Placing>,
    /// By slot.
    pub(super) entities: Vec<Entity>,
    /// They wait for their joints, which may come later.
    skinned: Vec<Bare>,
}

impl Assembly {
    /// Of the model's default scene, unless one is given. `None` if the model has failed.
    pub(super) fn new(content: Content, scene: Option<usize>) -> Option<Self> {
        let model = content.model.partial()?;
        let (blueprint, scene) = (Blueprint::of(&model)?, scene.unwrap_or(default_scene(&model)));
        blueprint.layouts.get(scene)?;
        let placing = Arc::new(Placing { content, model, blueprint, scene });
        Some(Self { placing, entities: Vec::new(), skinned: Vec::new() })
    }

    pub(super) fn next(&self) -> Option<&Slot> {
        self.placing.layout().slots.get(self.entities.len())
    }

    /// Takes the entity of the next node, and gives `dress` the nodes that can now be dressed.
    pub(super) fn place(&mut self, entity: Entity, mirrored: bool, mut dress: impl FnMut(Bare)) {
        let (slot, placing) = (self.entities.len(), self.placing.clone());
        // A hot reload can give a model fewer nodes than the scene that is being built from it.
        let Some(plan) = placing.layout().slots.get(slot) else { return };
        self.entities.push(entity);
        let (top, has_skin) =
            (self.entities[plan.top], placing.model.nodes[plan.node].skin.is_some());
        let bare = Bare { placing, slot, entity, top, mirrored, skeleton: None, drawn: 0 };
        if has_skin {
            self.skinned.push(bare);
        } else {
            dress(bare);
        }
        if self.next().is_none() && !self.skinned.is_empty() {
            let skeleton = Some(Arc::new(self.entities.clone()));
            let whole = |bare| Bare { skeleton: skeleton.clone(), ..bare };
            self.skinned.drain(..).map(whole).for_each(dress);
        }
    }
}
