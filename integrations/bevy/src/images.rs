//! Gives each texture, with each sampler, one Bevy image.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use bevy::asset::{AssetHandleProvider, RenderAssetUsages, StrongHandle};
use bevy::image::{ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor};
use bevy::prelude::*;
use bevy::render::render_resource::{TextureViewDescriptor, TextureViewDimension};
use hitchless::__private::lock;
use hitchless::model::{Filter, Sampler, Wrap};
use hitchless::wgpu_29::TextureExt;
use hitchless::{Texture, TextureKind};

use crate::render::Handover;

/// Finds a Bevy asset by what it was made from, for as long as the game holds it.
pub(crate) struct Known<K, A: Asset> {
    provider: AssetHandleProvider,
    by_key: HashMap<K, (Weak<StrongHandle>, AssetId<A>)>,
    by_id: HashMap<AssetId<A>, (K, Option<hitchless::AnyHandle>)>,
}

impl<K: Copy + Eq + Hash, A: Asset> Known<K, A> {
    pub(crate) fn new(world: &World) -> Self {
        let provider = world.resource::<Assets<A>>().get_handle_provider();
        Self { provider, by_key: default(), by_id: default() }
    }

    /// The handle, and whether it is new and has no asset yet.
    pub(crate) fn handle(&mut self, key: K) -> (Handle<A>, bool) {
        if let Some(strong) = self.by_key.get(&key).and_then(|(weak, _)| weak.upgrade()) {
            return (Handle::Strong(strong), false);
        }
        let handle = self.provider.reserve_handle().typed::<A>();
        self.by_key.insert(key, (downgrade(&handle), handle.id()));
        self.by_id.insert(handle.id(), (key, None));
        (handle, true)
    }

    /// Keeps `source` loaded for as long as the Bevy asset is used.
    pub(crate) fn hold(&mut self, id: AssetId<A>, source: hitchless::AnyHandle) {
        self.by_id.entry(id).and_modify(|(_, held)| *held = Some(source));
    }

    /// Whether it was one of these.
    pub(crate) fn forget(&mut self, id: AssetId<A>) -> bool {
        let Some((key, _)) = self.by_id.remove(&id) else { return false };
        if self.by_key.get(&key).is_some_and(|(_, current)| *current == id) {
            self.by_key.remove(&key);
        }
        true
    }

    /// Has new handles made for these keys, whose files have changed.
    pub(crate) fn outdate(&mut self, stale: impl Fn(&K) -> bool) {
        self.by_key.retain(|key, _| !stale(key));
    }
}

pub(crate) fn downgrade<A: Asset>(handle: &Handle<A>) -> Weak<StrongHandle> {
    match handle {
        Handle::Strong(strong) => Arc::downgrade(strong),
        Handle::Uuid(..) => Weak::new(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ImageKey {
    /// With no sampler it has Bevy's default.
    Texture(hitchless::AssetId, Option<Sampler>),
    Texel([u8; 4]),
}

/// Usable on any thread.
#[derive(Clone)]
pub(crate) struct Images(Arc<Mutex<Known<ImageKey, Image>>>);

impl Images {
    pub(crate) fn new(world: &World) -> Self {
        Self(Arc::new(Mutex::new(Known::new(world))))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Known<ImageKey, Image>> {
        lock(&self.0)
    }
}

/// Makes `handle` stand for an uploaded texture. Without a renderer there is none, and it stays empty.
pub(crate) fn install(
    world: &mut World,
    handle: &Handle<Image>,
    texture: &Texture,
    sampler: Option<Sampler>,
) {
    let Some(raw) = texture.wgpu() else { return };
    // Bevy uploads only what is for the render world.
    let mut image =
        Image::new_uninit(raw.size(), raw.dimension(), raw.format(), RenderAssetUsages::MAIN_WORLD);
    image.texture_descriptor.mip_level_count = raw.mip_level_count();
    image.texture_descriptor.usage = raw.usage();
    image.sampler = sampler.map_or(ImageSampler::Default, |it| ImageSampler::Descriptor(of(it)));
    let dimension = match texture.desc().kind {
        TextureKind::Array => Some(TextureViewDimension::D2Array),
        TextureKind::Cube => Some(TextureViewDimension::Cube),
        TextureKind::CubeArray => Some(TextureViewDimension::CubeArray),
        _ => None,
    };
    image.texture_view_descriptor =
        dimension.map(|_| TextureViewDescriptor { dimension, ..default() });
    world.resource_mut::<Handover>().added.push((handle.clone(), image.clone(), texture.clone()));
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
