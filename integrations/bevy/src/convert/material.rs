//! Materials, mapped as Bevy's own glTF loader maps them.

use bevy::math::Affine2;
use bevy::mesh::UvChannel;
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use hitchless::Value;
use hitchless::model::{self, TextureSlot};

/// A `mirrored` one is for an entity whose transform turns its faces inside out.
pub(crate) fn convert(
    from: &model::Material,
    mirrored: bool,
    mut image: impl FnMut(&TextureSlot) -> Handle<Image>,
) -> StandardMaterial {
    let value =
        |extension: &str, key: &str| &from.extensions[&format!("KHR_materials_{extension}")][key];
    let number =
        |extension, key, usual: f32| value(extension, key).as_f64().map_or(usual, |n| n as f32);
    let color = |extension, key| match value(extension, key).as_array() {
        Some([Value::Number(r), Value::Number(g), Value::Number(b)]) => {
            Color::linear_rgb(*r as f32, *g as f32, *b as f32)
        }
        _ => Color::WHITE,
    };
    let uv = from.base_color_texture.as_ref().map(|slot| slot.transform).unwrap_or_default();
    let mut to = StandardMaterial {
        base_color: LinearRgba::from_f32_array(from.base_color).into(),
        metallic: from.metallic,
        perceptual_roughness: from.roughness,
        emissive: LinearRgba::from_f32_array_no_alpha(from.emissive)
            * number("emissive_strength", "emissiveStrength", 1.0),
        double_sided: from.double_sided,
        cull_mode: (!from.double_sided).then_some(if mirrored { Face::Front } else { Face::Back }),
        unlit: from.unlit,
        alpha_mode: match from.alpha_mode {
            model::AlphaMode::Mask(cutoff) => AlphaMode::Mask(cutoff),
            model::AlphaMode::Blend => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        uv_transform: Affine2::from_scale_angle_translation(
            uv.scale.into(),
            -uv.rotation,
            uv.offset.into(),
        ),
        ior: number("ior", "ior", 1.5),
        specular_transmission: number("transmission", "transmissionFactor", 0.0),
        thickness: number("volume", "thicknessFactor", 0.0),
        attenuation_distance: number("volume", "attenuationDistance", f32::INFINITY),
        attenuation_color: color("volume", "attenuationColor"),
        clearcoat: number("clearcoat", "clearcoatFactor", 0.0),
        clearcoat_perceptual_roughness: number("clearcoat", "clearcoatRoughnessFactor", 0.0),
        anisotropy_strength: number("anisotropy", "anisotropyStrength", 0.0),
        anisotropy_rotation: number("anisotropy", "anisotropyRotation", 0.0),
        reflectance: 0.5 * number("specular", "specularFactor", 1.0),
        specular_tint: color("specular", "specularColorFactor"),
        ..default()
    };

    let mut texture = |slot: Option<&TextureSlot>| {
        let second = slot.is_some_and(|slot| slot.tex_coord == 1);
        (slot.map(&mut image), if second { UvChannel::Uv1 } else { UvChannel::Uv0 })
    };
    (to.base_color_texture, to.base_color_channel) = texture(from.base_color_texture.as_ref());
    (to.metallic_roughness_texture, to.metallic_roughness_channel) =
        texture(from.metallic_roughness_texture.as_ref());
    (to.normal_map_texture, to.normal_map_channel) = texture(from.normal_texture.as_ref());
    (to.occlusion_texture, to.occlusion_channel) = texture(from.occlusion_texture.as_ref());
    (to.emissive_texture, to.emissive_channel) = texture(from.emissive_texture.as_ref());

    // Bevy has these fields only with the feature of the same name.
    macro_rules! extended {
        ($($feature:literal $texture:ident $channel:ident $key:literal,)*) => {$(
            #[cfg(feature = $feature)]
            {
                let slot = from.extension_textures.get(concat!("KHR_materials_", $key));
                (to.$texture, to.$channel) = texture(slot);
            }
        )*};
    }
    extended! {
        "pbr_anisotropy_texture" anisotropy_texture anisotropy_channel "anisotropy.anisotropyTexture",
        "pbr_multi_layer_material_textures" clearcoat_texture clearcoat_channel "clearcoat.clearcoatTexture",
        "pbr_multi_layer_material_textures" clearcoat_roughness_texture clearcoat_roughness_channel
            "clearcoat.clearcoatRoughnessTexture",
        "pbr_multi_layer_material_textures" clearcoat_normal_texture clearcoat_normal_channel
            "clearcoat.clearcoatNormalTexture",
        "pbr_specular_textures" specular_texture specular_channel "specular.specularTexture",
        "pbr_specular_textures" specular_tint_texture specular_tint_channel "specular.specularColorTexture",
        "pbr_transmission_textures" specular_transmission_texture specular_transmission_channel
            "transmission.transmissionTexture",
        "pbr_transmission_textures" thickness_texture thickness_channel "volume.thicknessTexture",
    }
    to
}
