//! The order in which the nodes of one of a model's scenes get their entities.

use std::collections::HashMap;

use bevy::animation::AnimationTargetId;
use bevy::prelude::*;
use hitchless::{Error, ErrorKind, LoadContext, Model, Result};

use super::mirrors;
use super::notes::Notes;

/// Nodes between checkpoints.
const STRETCH: usize = 256;

pub(crate) struct Layout {
    /// In the order of `Model::nodes_of_scene`.
    pub(crate) slots: Vec<Slot>,
    /// Where each of those nodes is among them.
    pub(crate) slot_of: HashMap<usize, usize>,
    /// The node whose camera is active.
    pub(crate) first_camera: Option<usize>,
    /// Of the scene.
    pub(crate) notes: Option<Notes>,
}

pub(crate) struct Slot {
    pub(crate) node: usize,
    pub(crate) name: Name,
    pub(crate) notes: Option<Notes>,
    /// The slots of its parent, and of the top of its tree.
    pub(crate) parent: Option<usize>,
    pub(crate) top: usize,
    /// Within the model.
    pub(crate) mirrored: bool,
    /// In a tree that is animated. It is made of names as Bevy's loader does, so clips can be mixed.
    pub(crate) target: Option<AnimationTargetId>,
}

impl Layout {
    /// One for each scene, or one of all nodes if the model has no scene.
    pub(super) async fn all(ctx: &LoadContext, model: &Model) -> Result<Vec<Self>> {
        let mut is_animated = vec![false; model.nodes.len()];
        for channel in model.animations.iter().flat_map(|animation| &animation.channels) {
            is_animated[channel.node] = true;
        }
        let (mut layouts, mut slots, most) = (Vec::new(), 0, ctx.limits().entities);
        for scene in 0..model.scenes.len().max(1) {
            let mut layout = Self::new(ctx, model, scene).await?;
            slots += layout.slots.len() as u64;
            if slots > most {
                let cause = format!("its scenes together pass the limit `entities` of {most}");
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            layout.name_targets(ctx, &is_animated).await;
            layouts.push(layout);
            ctx.checkpoint().await;
        }
        Ok(layouts)
    }

    async fn new(ctx: &LoadContext, model: &Model, scene: usize) -> Result<Self> {
        let (mut slots, mut slot_of) = (Vec::<Slot>::new(), HashMap::new());
        let (most, mut first_camera) = (ctx.limits().nesting, None);
        for (depth, index) in model.nodes_of_scene(scene) {
            // Bevy walks hierarchies by recursion.
            if depth >= most {
                let cause = format!("nodes nest deeper than the limit `nesting` of {most}");
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            let node = &model.nodes[index];
            let parent = node.parent.filter(|_| depth > 0).and_then(|it| slot_of.get(&it).copied());
            let above = parent.map(|parent: usize| &slots[parent]);
            let name =
                if node.name.is_empty() { format!("GltfNode{index}") } else { node.name.clone() };
            first_camera = first_camera.or(node.camera.map(|_| index));
            slot_of.insert(index, slots.len());
            slots.push(Slot {
                node: index,
                name: name.into(),
                notes: Notes::of_extras(&node.extras),
                parent,
                top: above.map_or(slots.len(), |above| above.top),
                mirrored: above.is_some_and(|above| above.mirrored) != mirrors(&node.transform),
                target: None,
            });
            if slots.len().is_multiple_of(STRETCH) {
                ctx.checkpoint().await;
            }
        }
        let notes = model.scenes.get(scene).and_then(Notes::of_scene);
        Ok(Self { slots, slot_of, first_camera, notes })
    }

    async fn name_targets(&mut self, ctx: &LoadContext, is_animated: &[bool]) {
        let slots = &mut self.slots;
        let mut is_animated_top = vec![false; slots.len()];
        for slot in slots.iter().filter(|slot| is_animated[slot.node]) {
            is_animated_top[slot.top] = true;
        }
        for at in 0..slots.len() {
            if is_animated_top[slots[at].top] {
                let upward = std::iter::successors(Some(&slots[at]), |it| Some(&slots[it.parent?]));
                let names: Vec<&Name> = upward.map(|slot| &slot.name).collect();
                slots[at].target = Some(AnimationTargetId::from_names(names.into_iter().rev()));
                ctx.checkpoint().await;
            }
        }
    }
}
