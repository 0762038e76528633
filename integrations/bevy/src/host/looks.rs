//! Makes each material and its images when the first entity needs them.

use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use hitchless::model::{Material, TextureSlot};
use hitchless::{Dependency, Model, TextureKind};

use crate::convert::material::convert;
use crate::images::{self, ImageKey, Images, Known, insert};

/// Where a material comes from.
pub(super) enum Look {
    Model(hitchless::AssetId, Arc<Model>, Option<usize>),
    File(hitchless::AssetId, Arc<Material>),
    Ground,
    Missing,
}

impl Look {
    /// `None` also if it has failed.
    pub(super) fn of_file(file: Option<&Dependency<Material>>) -> Option<Self> {
        Some(Self::File(file?.id(), file?.get()?))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum MaterialKey {
    Asset(hitchless::AssetId, usize),
    Plain,
    Ground,
    Missing,
}

pub(crate) struct Looks {
    pub(crate) images: Images,
    /// With whether it is mirrored.
    pub(crate) materials: Known<(MaterialKey, bool), StandardMaterial>,
    marker: Option<Handle<Mesh>>,
}

impl Looks {
    pub(super) fn new(world: &World, images: Images) -> Self {
        Self { images, materials: Known::new(world), marker: None }
    }

    /// Also returns how many assets it has added.
    pub(super) fn material(
        &mut self,
        world: &mut World,
        look: &Look,
        mirrored: bool,
    ) -> (Handle<StandardMaterial>, u32) {
        let (key, from) = match look {
            Look::Model(id, model, Some(at)) => {
                (MaterialKey::Asset(*id, *at), Some(&model.materials[*at]))
            }
            Look::Model(_, _, None) => (MaterialKey::Plain, None),
            Look::File(id, material) => (MaterialKey::Asset(*id, 0), Some(&**material)),
            Look::Ground => (MaterialKey::Ground, None),
            Look::Missing => (MaterialKey::Missing, None),
        };
        let (handle, is_new) = self.materials.handle((key, mirrored));
        if !is_new {
            return (handle, 0);
        }
        let mut added = 1;
        let mut material = convert(from.unwrap_or(&default()), mirrored, |slot| {
            let (image, is_new) = self.image(world, slot);
            added += u32::from(is_new);
            image
        });
        match look {
            Look::Ground => material.metallic = 0.0,
            Look::Missing => {
                (material.base_color, material.unlit) = (Color::srgb(1.0, 0.0, 1.0), true)
            }
            _ => {}
        }
        insert(world, &handle, material);
        (handle, added)
    }

    fn image(&self, world: &mut World, slot: &TextureSlot) -> (Handle<Image>, bool) {
        let texture = slot.texture.get().filter(|texture| texture.desc().kind == TextureKind::Flat);
        let key = match texture {
            Some(_) => ImageKey::Texture(slot.texture.id(), Some(slot.sampler)),
            None => ImageKey::Texel(slot.placeholder),
        };
        let (handle, is_new) = self.images.lock().handle(key);
        match texture {
            _ if !is_new => {}
            Some(texture) => images::install(world, &handle, &texture, Some(slot.sampler)),
            None => {
                let (texel, usage) = (slot.placeholder.to_vec(), RenderAssetUsages::default());
                let format = TextureFormat::Rgba8Unorm;
                let image =
                    Image::new(Extent3d::default(), TextureDimension::D2, texel, format, usage);
                insert(world, &handle, image);
            }
        }
        (handle, is_new)
    }

    /// A small magenta cube.
    pub(super) fn missing_model(&mut self, world: &mut World) -> impl Bundle + use<> {
        let (material, _) = self.material(world, &Look::Missing, false);
        let cube = || world.resource_mut::<Assets<Mesh>>().add(Cuboid::from_length(0.5));
        (Mesh3d(self.marker.get_or_insert_with(cube).clone()), MeshMaterial3d(material))
    }

    /// Has entities that are spawned from now on use the new version of an asset.
    pub(super) fn outdate(&mut self, asset: hitchless::AssetId) {
        // Any material may use a texture.
        self.materials.outdate(|(key, _)| matches!(key, MaterialKey::Asset(..)));
        self.images.lock().outdate(|key| matches!(key, ImageKey::Texture(id, _) if *id == asset));
    }
}
