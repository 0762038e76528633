//! The render world's part: uploads in slices, and stands the results in for Bevy's own uploads.

use std::collections::{HashMap, VecDeque};

use bevy::image::ImageSampler;
use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::DefaultImageSampler;
use bevy::render::renderer::RenderDevice;
use bevy::render::texture::GpuImage;
use bevy::render::{ExtractSchedule, MainWorld, Render, RenderSystems};
use hitchless::wgpu_29::TextureExt;
use hitchless::{Budget, Texture, UploadPump};

/// By then Bevy's bind groups and the GPU have let go of a texture, so that our hold is the last and
/// the slow drop happens off the render thread.
const FRAMES_OF_GRACE: usize = 4;

/// What the main world leaves for the render world in each frame.
#[derive(Resource, Default)]
pub(crate) struct Handover {
    pub(crate) added: Vec<(Handle<Image>, Image, Texture)>,
    pub(crate) unused: Vec<AssetId<Image>>,
    pub(crate) budget: Budget,
}

#[derive(Resource)]
struct Uploads {
    pump: UploadPump,
    handover: Handover,
    held: HashMap<AssetId<Image>, Texture>,
    leaving: VecDeque<Vec<Texture>>,
}

pub(crate) fn install(render_app: &mut SubApp, pump: UploadPump) {
    let (handover, held, leaving) = default();
    render_app
        .insert_resource(Uploads { pump, handover, held, leaving })
        .add_systems(ExtractSchedule, take_handover)
        .add_systems(Render, stand_in.in_set(RenderSystems::ExtractCommands))
        .add_systems(Render, upload.in_set(RenderSystems::PrepareAssets));
}

fn take_handover(mut main: ResMut<MainWorld>, mut uploads: ResMut<Uploads>) {
    let mut from = main.resource_mut::<Handover>();
    uploads.handover.added.append(&mut from.added);
    uploads.handover.unused.append(&mut from.unused);
    uploads.handover.budget = from.budget;
}

/// Bevy does not extract these images, and removes their `GpuImage`s like any other.
fn stand_in(
    mut uploads: ResMut<Uploads>,
    mut gpu_images: ResMut<RenderAssets<GpuImage>>,
    device: Res<RenderDevice>,
    default_sampler: Res<DefaultImageSampler>,
) {
    let Uploads { handover, held, leaving, .. } = &mut *uploads;
    for (handle, image, texture) in handover.added.drain(..) {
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
        held.insert(handle.id(), texture);
    }
    leaving.push_front(handover.unused.drain(..).filter_map(|id| held.remove(&id)).collect());
    leaving.truncate(FRAMES_OF_GRACE);
}

fn upload(mut uploads: ResMut<Uploads>) {
    let budget = uploads.handover.budget;
    if let Some(overrun) = uploads.pump.pump(budget) {
        debug!("an upload passed the budget: {overrun:?}");
    }
}
