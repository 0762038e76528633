//! The bind groups of the models and materials that entities have. They are made one at a time, within the
//! frame's budget: first when an entity is built, and again when an event says that a texture has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use hitchless::model::Material;
use hitchless::{AssetId, Dependency, Event, EventKind, Model};

use super::pipelines::slots;
use super::surface::{Surface, Surfaces};
use crate::gpu::Gpu;

/// A model with the index of one of its materials, or a material file with 0.
type Key = (AssetId, usize);

/// An asset that has materials.
pub(crate) enum Owner {
    Model(Dependency<Model>),
    Material(Dependency<Material>),
}

pub(crate) struct Catalog {
    maker: Surfaces,
    owners: HashMap<AssetId, Owner>,
    /// Each with the ids of its textures.
    surfaces: BTreeMap<Key, (Surface, Vec<AssetId>)>,
    /// By the id of a texture.
    users: HashMap<AssetId, BTreeSet<Key>>,
    /// What is to be made, each with whether the owner's later materials are to follow.
    due: BTreeMap<Key, bool>,
}

impl Catalog {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        Self {
            maker: Surfaces::new(gpu),
            owners: HashMap::new(),
            surfaces: BTreeMap::new(),
            users: HashMap::new(),
            due: BTreeMap::new(),
        }
    }

    pub(super) fn surface(&self, key: Key) -> Option<&Surface> {
        self.surfaces.get(&key).map(|(surface, _)| surface)
    }

    /// Takes note of an asset that an entity has.
    pub(crate) fn add(&mut self, id: AssetId, owner: impl FnOnce() -> Owner) {
        self.owners.entry(id).or_insert_with(|| {
            self.due.insert((id, 0), true);
            owner()
        });
    }

    pub(crate) fn note(&mut self, event: &Event) {
        let id = event.id;
        match event.kind {
            EventKind::Evicted if self.owners.remove(&id).is_some() => self.remove_from((id, 0)),
            EventKind::Ready | EventKind::Reloaded if self.owners.contains_key(&id) => {
                self.due.insert((id, 0), true);
            }
            EventKind::Ready | EventKind::Reloaded | EventKind::Swapped => {
                for &key in self.users.get(&id).into_iter().flatten() {
                    self.due.entry(key).or_default();
                }
            }
            _ => {}
        }
    }

    pub(crate) fn is_behind(&self) -> bool {
        !self.due.is_empty()
    }

    /// Makes one bind group. Until then, the one before is drawn.
    pub(crate) fn catch_up(&mut self) {
        let Some((key @ (id, index), goes_on)) = self.due.pop_first() else { return };
        let (model, alone);
        let materials = match self.owners.get(&id) {
            Some(Owner::Model(owner)) => {
                model = owner.get();
                model.as_ref().map_or(&[][..], |model| &model.materials)
            }
            Some(Owner::Material(owner)) => {
                alone = owner.get();
                alone.as_ref().map(Arc::as_ref).map_or(&[][..], std::slice::from_ref)
            }
            None => return,
        };
        // There is none if the owner is still loading, or has fewer since a reload.
        let Some(material) = materials.get(index) else { return self.remove_from(key) };
        self.remove(key);
        let textures: Vec<_> =
            slots(material).into_iter().flatten().map(|slot| slot.texture.id()).collect();
        for &texture in &textures {
            self.users.entry(texture).or_default().insert(key);
        }
        self.surfaces.insert(key, (self.maker.make(material), textures));
        if goes_on {
            self.due.insert((id, index + 1), true);
        }
    }

    /// Removes the surfaces of an owner from this index on.
    fn remove_from(&mut self, (id, index): Key) {
        while let Some((&key, _)) = self.surfaces.range((id, index)..(id, usize::MAX)).next() {
            self.remove(key);
        }
    }

    fn remove(&mut self, key: Key) {
        for texture in self.surfaces.remove(&key).into_iter().flat_map(|(_, textures)| textures) {
            if self.users.get_mut(&texture).is_some_and(|all| all.remove(&key) && all.is_empty()) {
                self.users.remove(&texture);
            }
        }
    }
}
