//! Gives each texture, with each sampler, one Bevy image.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bevy::asset::RenderAssetUsages;
use bevy::image::{ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor};
use bevy::prelude::*;
use bevy::render::render_resource::{
    Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension,
};
use hitchless::__private::lock;
use hitchless::model::{Filter, Sampler, Wrap};
use hitchless::wgpu_29::TextureExt;
use hitchless::{Texture, TextureKind};

use crate::render::Handover;
use crate::tracked::WeakHandle;

/// How a texture is made into an image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImageUse {
    /// As it is, with Bevy's default sampler.
    Plain,
    /// In a material, which takes only a flat texture, and has this texel while it lacks one.
    Slot(Sampler, [u8; 4]),
}

struct Known {
    id: AssetId<Image>,
    handle: WeakHandle,
    usage: ImageUse,
    /// Keeps the texture loaded for as long as the image is used.
    texture: hitchless::Handle<Texture>,
}

#[derive(Default)]
struct Table {
    by_texture: HashMap<hitchless::AssetId, Vec<Known>>,
    texture_of: HashMap<AssetId<Image>, hitchless::AssetId>,
}

/// The images that the game holds. Usable on any thread.
#[derive(Clone, Default)]
pub(crate) struct Images(Arc<Mutex<Table>>);

impl Images {
    /// The image, for which `make` is called unless it is there already.
    pub(crate) fn get_or_make(
        &self,
        texture: hitchless::Handle<Texture>,
        usage: ImageUse,
        make: impl FnOnce() -> Handle<Image>,
    ) -> Handle<Image> {
        let table = &mut *lock(&self.0);
        let known = table.by_texture.entry(texture.id()).or_default();
        known
            .iter()
            .filter(|it| it.usage == usage)
            .find_map(|it| it.handle.upgrade())
            .unwrap_or_else(|| {
                let handle = make();
                table.texture_of.insert(handle.id(), texture.id());
                known.push(Known {
                    id: handle.id(),
                    handle: WeakHandle::new(&handle),
                    usage,
                    texture,
                });
                handle
            })
    }

    pub(crate) fn has_texture(&self, texture: hitchless::AssetId) -> bool {
        lock(&self.0).by_texture.contains_key(&texture)
    }

    /// Has each image of a texture show the version that it has now. Returns their ids.
    pub(crate) fn renew(
        &self,
        world: &mut World,
        texture: hitchless::AssetId,
    ) -> Vec<AssetId<Image>> {
        let table = lock(&self.0);
        let renew = |known: &Known| {
            install(world, &known.handle.upgrade()?, known.texture.get().as_deref(), known.usage);
            Some(known.id)
        };
        table.by_texture.get(&texture).into_iter().flatten().filter_map(renew).collect()
    }

    /// Whether it was one of these.
    pub(crate) fn forget(&self, image: AssetId<Image>) -> bool {
        let table = &mut *lock(&self.0);
        let Some(texture) = table.texture_of.remove(&image) else { return false };
        let known = table.by_texture.entry(texture).or_default();
        known.retain(|it| it.id != image);
        if known.is_empty() {
            table.by_texture.remove(&texture);
        }
        true
    }
}

fn usable(texture: Option<&Texture>, usage: ImageUse) -> Option<&Texture> {
    let fits = |it: &&Texture| usage == ImageUse::Plain || it.desc().kind == TextureKind::Flat;
    texture.filter(|it| it.wgpu().is_some()).filter(fits)
}

/// What the main world has of a texture. With none on the GPU, as on a server, it is one texel.
pub(crate) fn describe(texture: Option<&Texture>, usage: ImageUse) -> Image {
    let texture = usable(texture, usage);
    let Some((texture, raw)) = texture.zip(texture.and_then(TextureExt::wgpu)) else {
        let texel = if let ImageUse::Slot(_, texel) = usage { texel } else { [255; 4] };
        let (size, format) = (Extent3d::default(), TextureFormat::Rgba8Unorm);
        return Image::new(size, TextureDimension::D2, texel.to_vec(), format, default());
    };
    // Bevy uploads only what is for the render world.
    let mut image =
        Image::new_uninit(raw.size(), raw.dimension(), raw.format(), RenderAssetUsages::MAIN_WORLD);
    image.texture_descriptor.mip_level_count = raw.mip_level_count();
    image.texture_descriptor.usage = raw.usage();
    if let ImageUse::Slot(sampler, _) = usage {
        image.sampler = ImageSampler::Descriptor(of(sampler));
    }
    let dimension = match texture.desc().kind {
        TextureKind::Array => Some(TextureViewDimension::D2Array),
        TextureKind::Cube => Some(TextureViewDimension::Cube),
        TextureKind::CubeArray => Some(TextureViewDimension::CubeArray),
        _ => None,
    };
    image.texture_view_descriptor =
        dimension.map(|_| TextureViewDescriptor { dimension, ..default() });
    image
}

/// Makes `handle` stand for a texture, in both worlds.
pub(crate) fn install(
    world: &mut World,
    handle: &Handle<Image>,
    texture: Option<&Texture>,
    usage: ImageUse,
) {
    let image = describe(texture, usage);
    if let Some(texture) = usable(texture, usage) {
        world.resource_mut::<Handover>().images.push((
            handle.clone(),
            image.clone(),
            texture.clone(),
        ));
    }
    insert(world, handle, image);
}

pub(crate) fn insert<A: Asset>(world: &mut World, handle: &Handle<A>, asset: A) {
    // It fails only for an id that has no strong handle.
    let _ = world.resource_mut::<Assets<A>>().insert(handle, asset);
}

fn of(sampler: Sampler) -> ImageSamplerDescriptor {
    let filter = |filter| match filter {
        Filter::Nearest => ImageFilterMode::Nearest,
        Filter::Linear => ImageFilterMode::Linear,
    };
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Clamp => ImageAddressMode::ClampToEdge,
        Wrap::Mirror => ImageAddressMode::MirrorRepeat,
        _ => ImageAddressMode::Repeat,
    });
    ImageSamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: filter(sampler.mag_filter),
        min_filter: filter(sampler.min_filter),
        mipmap_filter: filter(sampler.mip_filter.unwrap_or(Filter::Nearest)),
        // Not 0, which would make every texel count as magnified.
        lod_max_clamp: if sampler.mip_filter.is_some() { 32.0 } else { 0.25 },
        ..default()
    }
}
