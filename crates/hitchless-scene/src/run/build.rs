//! Walks a scene entity by entity, expanding prefabs as it goes.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Mat4;

use crate::data::Rare;
use crate::file::scene::{Link, Scene};
use crate::group::{EntityId, EntityView, Group};

pub(super) struct Walk {
    pub(super) scene: Arc<Scene>,
    placement: Mat4,
    /// The files that the walk is in: each with its next node, and the depth of its roots.
    files: Vec<(usize, usize, usize)>,
    /// The last entity and its ancestors.
    ancestors: Vec<(u32, Mat4)>,
    pub(super) visited: u32,
}

impl Walk {
    pub(super) fn new(scene: Arc<Scene>, placement: Mat4) -> Self {
        Self { scene, placement, files: vec![(0, 0, 0)], ancestors: Vec::new(), visited: 0 }
    }

    pub(super) fn remaining(&self) -> u32 {
        self.scene.outline.entities - self.visited
    }

    pub(super) fn next(&mut self, group: Group) -> Option<(EntityView<'_>, Option<&Rare>)> {
        static NO_COMPONENTS: BTreeMap<String, hitchless_formats::Value> = BTreeMap::new();
        let (index, node, base) = loop {
            let (index, next, base) = self.files.last_mut()?;
            if let Some(node) = self.scene.outline.files[*index].data.nodes.get(*next) {
                *next += 1;
                break (*index, node, *base);
            }
            self.files.pop();
        };
        let (file, links) = (&self.scene.outline.files[index], &self.scene.links[index]);
        self.ancestors.truncate(base + node.depth as usize);
        let parent = self.ancestors.last().copied();
        let world = parent.map_or(self.placement, |(_, world)| world)
            * Mat4::from_cols_array_2d(&node.transform.matrix());
        let id = EntityId { group, index: self.visited };
        self.ancestors.push((id.index, world));
        self.visited += 1;
        if let Some(prefab) = node.prefab.and_then(|reference| file.targets[reference as usize]) {
            self.files.push((prefab, 0, self.ancestors.len()));
        }
        let (link, rare) =
            (|reference: Option<u32>| reference.map(|r| &links[r as usize]), node.rare.as_deref());
        let view = EntityView {
            id,
            parent: parent.map(|(index, _)| index),
            name: file
                .data
                .names
                .get(node.name.0 as usize..node.name.1 as usize)
                .unwrap_or_default(),
            transform: node.transform,
            world: world.to_cols_array_2d(),
            model: if let Some(Link::Model(model)) = link(node.model) { Some(model) } else { None },
            terrain: match link(rare.and_then(|rare| rare.terrain)) {
                Some(Link::Terrain(terrain)) => Some(terrain),
                _ => None,
            },
            model_node: rare.and_then(|rare| rare.model_node),
            material: if let Some(Link::Material(material)) = link(node.material) {
                Some(material)
            } else {
                None
            },
            components: rare.map_or(&NO_COMPONENTS, |rare| &rare.components),
        };
        Some((view, rare))
    }
}
