//! Walks a scene entity by entity, expanding prefabs as it goes.

use std::sync::Arc;

use glam::Mat4;
use hitchless_core::Result;

use crate::data::Rare;
use crate::file::scene::{Link, Scene};
use crate::group::{EntityId, EntityView, Group};

pub(super) struct Walk {
    group: Group,
    scene: Arc<Scene>,
    /// The files that the walk is in, the scene's own first.
    open_files: Vec<OpenFile>,
    /// The index and the place in the group of the last entity and its ancestors.
    ancestors: Vec<(u32, Mat4)>,
    visited: u32,
}

#[derive(Clone, Copy)]
struct OpenFile {
    /// An index into the outline's files.
    index: usize,
    next_node: usize,
    /// How many ancestors its top-level entities have.
    depth: usize,
}

impl Walk {
    pub(super) fn new(group: Group, scene: Arc<Scene>) -> Self {
        let open_files = vec![OpenFile { index: 0, next_node: 0, depth: 0 }];
        Self { group, scene, open_files, ancestors: Vec::new(), visited: 0 }
    }

    pub(super) fn remaining(&self) -> u32 {
        self.scene.outline.entities - self.visited
    }

    /// Lends the next entity, if there is one, to `visit`, with its place in the group.
    pub(super) fn visit_next(
        &mut self,
        placement: Mat4,
        visit: impl FnOnce(&EntityView<'_>, Mat4, Option<&Rare>) -> Result<()>,
    ) -> Result<()> {
        let files = &self.scene.outline.files;
        let (open, node) = loop {
            let Some(open) = self.open_files.last_mut() else { return Ok(()) };
            if let Some(node) = files[open.index].data.nodes.get(open.next_node) {
                open.next_node += 1;
                break (*open, node);
            }
            self.open_files.pop();
        };
        let file = &files[open.index];
        self.ancestors.truncate(open.depth + node.depth as usize);
        let parent = self.ancestors.last().copied();
        let own = Mat4::from_cols_array_2d(&node.transform.matrix());
        let in_group = parent.map_or(own, |(_, above)| above * own);
        let id = EntityId { group: self.group, index: self.visited };
        self.ancestors.push((id.index, in_group));
        self.visited += 1;
        if let Some(index) = node.prefab.and_then(|reference| file.targets[reference as usize]) {
            self.open_files.push(OpenFile { index, next_node: 0, depth: self.ancestors.len() });
        }

        let links = &self.scene.links[open.index];
        let link = |reference: Option<u32>| reference.map(|reference| &links[reference as usize]);
        let rare = node.rare.as_deref();
        let components = file.data.components.get(node.components);
        let model = match link(node.model) {
            Some(Link::Model(model)) => Some(model),
            _ => None,
        };
        let (model_node, is_hidden) =
            rare.map_or((None, false), |it| (it.model_node, it.is_hidden));
        let view = EntityView {
            id,
            parent: parent.map(|(index, _)| index),
            name: file.data.name_of(node),
            transform: node.transform,
            world: (placement * in_group).to_cols_array_2d(),
            model: model.filter(|_| !is_hidden),
            custom_model: match link(node.model) {
                Some(Link::Other(asset)) => Some(asset),
                _ => None,
            },
            terrain: match link(rare.and_then(|rare| rare.terrain)) {
                Some(Link::Terrain(terrain)) => Some(terrain),
                _ => None,
            },
            model_node: model_node.filter(|_| !is_hidden),
            hidden_node: model.zip(model_node).filter(|_| is_hidden),
            model_scene: file.data.model_scene,
            material: match link(node.material) {
                Some(Link::Material(material)) => Some(material),
                _ => None,
            },
            has_zone: rare.is_some_and(|rare| rare.zone.is_some()),
            components: &components,
        };
        visit(&view, in_group, rare)
    }
}
