//! Texture coordinates. A glTF material can give each texture its own set and transform. Bevy has two
//! sets, and one transform for both, so what differs from that is worked into the vertices.

use bevy::math::Affine2;
use bevy::mesh::UvChannel;
use bevy::prelude::*;
use hitchless::model::TextureSlot;
use hitchless::{Attribute, MeshData};

#[derive(Clone, Copy, PartialEq)]
struct Mapping {
    set: u8,
    transform: Affine2,
}

impl Mapping {
    fn of(slot: &TextureSlot) -> Self {
        let uv = slot.transform;
        let transform =
            Affine2::from_scale_angle_translation(uv.scale.into(), -uv.rotation, uv.offset.into());
        Self { set: slot.tex_coord, transform }
    }

    fn own_channel(&self) -> usize {
        usize::from(self.set > 0)
    }
}

/// How one material's textures share Bevy's two sets.
pub(crate) struct UvPlan {
    /// The one for the material.
    pub(super) transform: Affine2,
    channels: [Option<Mapping>; 2],
    /// Whether each texture is mapped as its file says.
    pub(super) is_complete: bool,
}

impl UvPlan {
    /// Earlier slots win. With `may_rewrite` the meshes that it is for will be [rewritten](Self::rewrite).
    pub(super) fn new<'a>(slots: impl Iterator<Item = &'a TextureSlot>, may_rewrite: bool) -> Self {
        let (mut channels, mut is_complete) = ([None::<Mapping>; 2], true);
        let mut first = None;
        for mapping in slots.map(Mapping::of) {
            let first = *first.get_or_insert(mapping.transform);
            let own = mapping.own_channel();
            let needs_rewrite = mapping.set > 1 || mapping.transform != first;
            let open = &[own, 1 - own][..if may_rewrite { 2 } else { usize::from(!needs_rewrite) }];
            if channels.contains(&Some(mapping)) {
                continue;
            }
            match open.iter().find(|&&at| channels[at].is_none()) {
                Some(&at) => channels[at] = Some(mapping),
                None => is_complete = false,
            }
        }
        // The first set stays as it is where it can, since another material may be put on the mesh.
        let kept = channels[0].or(channels[1]).map(|mapping| mapping.transform);
        let transform = kept.filter(|it| !may_rewrite || it.inverse().is_finite());
        Self { transform: transform.unwrap_or_default(), channels, is_complete }
    }

    pub(super) fn channel_of(&self, slot: &TextureSlot) -> UvChannel {
        let mapping = Mapping::of(slot);
        let planned = self.channels.iter().position(|it| *it == Some(mapping));
        if planned.unwrap_or(mapping.own_channel()) == 0 { UvChannel::Uv0 } else { UvChannel::Uv1 }
    }

    /// Gives a mesh the first two sets that the material expects, and drops any other that it uses.
    pub(super) fn rewrite(&self, mut data: MeshData) -> MeshData {
        let rewritten = [0, 1].map(|channel| {
            let as_it_is = Mapping { set: channel, transform: self.transform };
            let mapping = self.channels[usize::from(channel)].filter(|it| *it != as_it_is)?;
            let change = self.transform.inverse() * mapping.transform;
            let uvs = data.get(&Attribute::TexCoord(mapping.set))?.as_chunks().0;
            let moved = uvs.iter().map(|&uv| change.transform_point2(Vec2::from(uv)).to_array());
            Some((channel, mapping.set, moved.collect::<Vec<_>>()))
        });
        for (channel, set, uvs) in rewritten.into_iter().flatten() {
            data.attributes.retain(|(it, _)| set < 2 || *it != Attribute::TexCoord(set));
            data = data.with(Attribute::TexCoord(channel), uvs);
        }
        data
    }
}
