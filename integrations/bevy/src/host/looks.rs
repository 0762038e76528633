//! Makes each material and its images when the first entity needs them.

use std::collections::HashMap;
use std::sync::Arc;

use bevy::prelude::*;
use hitchless::model::{Material, TextureSlot};
use hitchless::{Dependency, Model};

use super::Host;
use crate::convert::material::{convert, omissions, pipeline_key};
use crate::costs::Chore;
use crate::images::{self, ImageUse, Images};
use crate::tracked::WeakHandle;

/// Where a material comes from.
pub(crate) enum Look {
    Model(hitchless::AssetId, Arc<Model>, Option<usize>),
    File(Dependency<Material>, Arc<Material>),
    Ground,
    Missing,
}

impl Look {
    /// `None` also if it has failed.
    pub(super) fn of_file(file: Option<&Dependency<Material>>) -> Option<Self> {
        Some(Self::File(file?.clone(), file?.get()?))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MaterialKey {
    /// With how often it has been reloaded, and the index in a model.
    Asset(hitchless::AssetId, u32, usize),
    Plain,
    Ground,
    Missing,
}

/// Finds each material by what it was made from, for as long as the game holds it.
pub(crate) struct Looks {
    pub(crate) images: Images,
    /// By its key and whether it is mirrored. Each with its id and the key of its pipelines.
    materials: HashMap<(MaterialKey, bool), (WeakHandle, AssetId<StandardMaterial>, u64)>,
    keys: HashMap<AssetId<StandardMaterial>, (MaterialKey, bool)>,
    reloads: HashMap<hitchless::AssetId, u32>,
    marker: Option<Handle<Mesh>>,
}

impl Looks {
    pub(super) fn new(images: Images) -> Self {
        Self { images, materials: default(), keys: default(), reloads: default(), marker: None }
    }

    pub(crate) fn forget(&mut self, material: AssetId<StandardMaterial>) {
        if let Some(key) = self.keys.remove(&material)
            && self.materials.get(&key).is_some_and(|(_, current, _)| *current == material)
        {
            self.materials.remove(&key);
        }
    }

    /// Has entities that are spawned from now on use the new version of a model or a material file.
    pub(super) fn outdate(&mut self, asset: hitchless::AssetId) {
        *self.reloads.entry(asset).or_default() += 1;
    }

    fn key(&self, look: &Look) -> MaterialKey {
        let of =
            |id, index| MaterialKey::Asset(id, self.reloads.get(&id).map_or(0, |it| *it), index);
        match look {
            Look::Model(id, _, Some(index)) => of(*id, *index),
            Look::Model(_, _, None) => MaterialKey::Plain,
            Look::File(file, _) => of(file.id(), 0),
            Look::Ground => MaterialKey::Ground,
            Look::Missing => MaterialKey::Missing,
        }
    }
}

impl Host {
    /// With the key of its pipelines.
    pub(crate) fn material(
        &mut self,
        look: &Look,
        mirrored: bool,
    ) -> (Handle<StandardMaterial>, u64) {
        let key = (self.looks.key(look), mirrored);
        let known = self.looks.materials.get(&key);
        if let Some(known) = known.and_then(|(weak, _, key)| Some((weak.upgrade()?, *key))) {
            return known;
        }
        let material = self.make_material(look, mirrored);
        let pipelines = pipeline_key(&material);
        let handle = self.world.add_asset(material);
        self.looks.materials.insert(key, (WeakHandle::new(&handle), handle.id(), pipelines));
        self.looks.keys.insert(handle.id(), key);
        (handle, pipelines)
    }

    pub(crate) fn make_material(&mut self, look: &Look, mirrored: bool) -> StandardMaterial {
        self.charge(Chore::Asset, 1.0);
        let mut make = |from: &Material, is_of_model| {
            convert(from, is_of_model, mirrored, |it| self.image(it))
        };
        match look {
            Look::Model(_, model, Some(index)) => make(&model.materials[*index], true),
            Look::Model(_, _, None) => make(&default(), true),
            Look::File(file, from) => {
                omissions(from, false).iter().for_each(|what| warn!("{}: {what}", file.path()));
                make(from, false)
            }
            Look::Ground => StandardMaterial { metallic: 0.0, ..make(&default(), true) },
            Look::Missing => {
                let base_color = Color::srgb(1.0, 0.0, 1.0);
                StandardMaterial { base_color, unlit: true, ..make(&default(), true) }
            }
        }
    }

    fn image(&mut self, slot: &TextureSlot) -> Handle<Image> {
        let (usage, texture) = (ImageUse::Slot(slot.sampler, slot.placeholder), slot.texture.get());
        self.looks.images.clone().get_or_make((&slot.texture).into(), usage, || {
            // Through the server, or a material that it tracks would wait for this for ever.
            let image = images::describe(texture.as_deref(), usage);
            let handle = self.world.resource::<AssetServer>().add(image);
            images::install(&mut self.world, &handle, texture.as_deref(), usage);
            self.charge(Chore::Asset, 1.0);
            handle
        })
    }

    /// A small magenta cube.
    pub(super) fn missing_model(&mut self) -> impl Bundle + use<> {
        let (material, _) = self.material(&Look::Missing, false);
        let cube = || self.world.add_asset(Cuboid::from_length(0.5));
        (Mesh3d(self.looks.marker.get_or_insert_with(cube).clone()), MeshMaterial3d(material))
    }
}
