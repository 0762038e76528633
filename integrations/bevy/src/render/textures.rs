//! Stands the library's textures in for Bevy's own uploads.

use std::collections::{HashMap, VecDeque};

use bevy::image::ImageSampler;
use bevy::pbr::PreprocessBindGroups;
use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::DefaultImageSampler;
use bevy::render::renderer::RenderDevice;
use bevy::render::texture::GpuImage;
use hitchless::Texture;
use hitchless::wgpu_29::TextureExt;

/// By then Bevy's bind groups and the GPU have let go of a texture, so that our hold is the last and
/// the slow drop happens off the render thread.
const FRAMES_OF_GRACE: usize = 4;

#[derive(Resource, Default)]
pub(super) struct StandIns {
    /// An image that has a texture already gets another.
    pub(super) new: Vec<(Handle<Image>, Image, Texture)>,
    pub(super) unused: Vec<AssetId<Image>>,
    held: HashMap<AssetId<Image>, Texture>,
    leaving: VecDeque<Vec<Texture>>,
}

/// On a new device, Bevy renews these only once it has something to draw, and until then would use the old
/// device's and panic. Its own textures are back at once, but ours take a few frames.
pub(super) fn drop_stale_bind_groups(
    views: Query<Entity, With<PreprocessBindGroups>>,
    mut commands: Commands,
) {
    for view in &views {
        commands.entity(view).remove::<PreprocessBindGroups>();
    }
}

/// Bevy does not extract these images, and removes their `GpuImage`s like any other.
pub(super) fn stand_in(
    mut stand_ins: ResMut<StandIns>,
    mut gpu_images: ResMut<RenderAssets<GpuImage>>,
    device: Res<RenderDevice>,
    default_sampler: Res<DefaultImageSampler>,
) {
    let StandIns { new, unused, held, leaving } = &mut *stand_ins;
    let mut gone: Vec<_> = unused.drain(..).filter_map(|id| held.remove(&id)).collect();
    for (handle, image, texture) in new.drain(..) {
        let (Some(raw), Some(view)) = (texture.wgpu(), texture.view()) else { continue };
        let gpu_image = GpuImage {
            texture: raw.clone().into(),
            texture_view: view.clone().into(),
            sampler: match &image.sampler {
                ImageSampler::Default => (**default_sampler).clone(),
                ImageSampler::Descriptor(sampler) => device.create_sampler(&sampler.as_wgpu()),
            },
            texture_descriptor: image.texture_descriptor,
            texture_view_descriptor: image.texture_view_descriptor,
            had_data: true,
        };
        gpu_images.insert(&handle, gpu_image);
        gone.extend(held.insert(handle.id(), texture));
    }
    leaving.push_front(gone);
    leaving.truncate(FRAMES_OF_GRACE);
}
