//! Lets go of what the library holds for Bevy's assets, once their last handles have gone.

use bevy::mesh::skinning::SkinnedMeshInverseBindposes;
use bevy::prelude::*;

use crate::host::Host;
use crate::labels::Contents;
use crate::render::Handover;
use crate::resource::Hitchless;
use crate::tracked::unused;

pub(crate) fn release_unused(
    mut images: MessageReader<AssetEvent<Image>>,
    mut materials: MessageReader<AssetEvent<StandardMaterial>>,
    (mut meshes, mut clips, mut skins, mut contents): (
        MessageReader<AssetEvent<Mesh>>,
        MessageReader<AssetEvent<AnimationClip>>,
        MessageReader<AssetEvent<SkinnedMeshInverseBindposes>>,
        MessageReader<AssetEvent<Contents>>,
    ),
    hitchless: Res<Hitchless>,
    mut host: NonSendMut<Host>,
    mut handover: ResMut<Handover>,
) {
    let mut parts = Vec::new();
    // Without a renderer nothing takes the last frame's.
    handover.unused_images.clear();
    for image in images.read().filter_map(unused) {
        match hitchless.images.forget(image) {
            true => handover.unused_images.push(image),
            false => parts.push(image.untyped()),
        }
    }
    for material in materials.read().filter_map(unused) {
        host.looks.forget(material);
        parts.push(material.untyped());
    }
    parts.extend(meshes.read().filter_map(unused).map(AssetId::untyped));
    parts.extend(clips.read().filter_map(unused).map(AssetId::untyped));
    parts.extend(skins.read().filter_map(unused).map(AssetId::untyped));
    parts.extend(contents.read().filter_map(unused).map(AssetId::untyped));
    parts.into_iter().for_each(|part| hitchless.labels.forget(part, &mut host));
}
