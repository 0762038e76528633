//! Materials, mapped as Bevy's own glTF loader maps them.

use std::hash::{DefaultHasher, Hash, Hasher};

use bevy::mesh::UvChannel;
use bevy::pbr::StandardMaterialKey;
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use hitchless::Value;
use hitchless::model::{self, TextureSlot};

use super::uv::UvPlan;

/// The material extensions that Bevy draws, or that the library has worked into the material.
const DRAWN: [&str; 10] = [
    "anisotropy",
    "clearcoat",
    "diffuse_transmission",
    "emissive_strength",
    "ior",
    "pbrSpecularGlossiness",
    "specular",
    "transmission",
    "unlit",
    "volume",
];

/// Calls the macro `$with` on the textures that Bevy has only with the feature of the same name.
macro_rules! extension_textures {
    ($with:ident) => {
        $with! {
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
    };
}

macro_rules! listed {
    ($($feature:literal $texture:ident $channel:ident $key:literal,)*) => {
        [$((concat!("KHR_materials_", $key), $feature, cfg!(feature = $feature)),)*]
    };
}

/// Each one's key, its feature, and whether that is on.
const EXTENSION_TEXTURES: [(&str, &str, bool); 8] = extension_textures!(listed);

/// `is_of_model` says that it is for the meshes of its own model, which are made to fit it.
pub(super) fn uv_plan(from: &model::Material, is_of_model: bool) -> UvPlan {
    let own = [
        &from.base_color_texture,
        &from.normal_texture,
        &from.metallic_roughness_texture,
        &from.emissive_texture,
        &from.occlusion_texture,
    ];
    let extended = EXTENSION_TEXTURES.iter().filter(|(.., is_on)| *is_on);
    let extended = extended.filter_map(|(key, ..)| from.extension_textures.get(*key));
    UvPlan::new(own.into_iter().flatten().chain(extended), is_of_model)
}

/// A sentence for each thing about it that Bevy does not draw.
pub(crate) fn omissions(from: &model::Material, is_of_model: bool) -> Vec<String> {
    let mut found = Vec::new();
    let is_drawn =
        |key: &str| key.strip_prefix("KHR_materials_").is_some_and(|name| DRAWN.contains(&name));
    if let Value::Object(extensions) = &from.extensions {
        let others = extensions.keys().filter(|key| !is_drawn(key));
        found.extend(others.map(|key| format!("Bevy does not draw {key}")));
    }
    for key in from.extension_textures.keys() {
        match EXTENSION_TEXTURES.iter().find(|(known, ..)| known == key) {
            Some((_, feature, false)) => {
                found.push(format!("{key} is drawn only with the plugin's feature `{feature}`"));
            }
            None if is_drawn(key.split('.').next().unwrap_or_default()) => {
                found.push(format!("Bevy does not draw {key}"));
            }
            _ => {}
        }
    }
    if from.normal_texture.is_some() && from.normal_scale != 1.0 {
        found.push("Bevy draws the normal map at full strength".into());
    }
    if from.occlusion_texture.is_some() && from.occlusion_strength != 1.0 {
        found.push("Bevy draws the occlusion at full strength".into());
    }
    if !uv_plan(from, is_of_model).is_complete {
        found.push(
            "its textures are mapped in more ways than Bevy has, so some are misplaced".into(),
        );
    }
    if from.shader.is_some() {
        found.push("Bevy draws it as a standard material, without its shader".into());
    }
    found
}

/// Equal for materials that share their pipelines.
pub(crate) fn pipeline_key(material: &StandardMaterial) -> u64 {
    let mut hasher = DefaultHasher::new();
    let alpha_mode = std::mem::discriminant(&material.alpha_mode);
    (StandardMaterialKey::from(material).bits(), alpha_mode).hash(&mut hasher);
    hasher.finish()
}

/// A material that needs the same pipelines as a model's, and none of its textures.
pub(crate) struct Sketch {
    pub(crate) key: u64,
    pub(crate) material: StandardMaterial,
}

impl Sketch {
    pub(super) fn of(from: &model::Material) -> Self {
        let material = convert(from, true, false, |_| Handle::default());
        Self { key: pipeline_key(&material), material }
    }
}

/// A `mirrored` one is for an entity whose transform turns its faces inside out.
pub(crate) fn convert(
    from: &model::Material,
    is_of_model: bool,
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
    let uv = uv_plan(from, is_of_model);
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
        uv_transform: uv.transform,
        ior: number("ior", "ior", 1.5),
        specular_transmission: number("transmission", "transmissionFactor", 0.0),
        diffuse_transmission: number("diffuse_transmission", "diffuseTransmissionFactor", 0.0),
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
        (slot.map(&mut image), slot.map_or(UvChannel::Uv0, |slot| uv.channel_of(slot)))
    };
    (to.base_color_texture, to.base_color_channel) = texture(from.base_color_texture.as_ref());
    (to.metallic_roughness_texture, to.metallic_roughness_channel) =
        texture(from.metallic_roughness_texture.as_ref());
    (to.normal_map_texture, to.normal_map_channel) = texture(from.normal_texture.as_ref());
    (to.occlusion_texture, to.occlusion_channel) = texture(from.occlusion_texture.as_ref());
    (to.emissive_texture, to.emissive_channel) = texture(from.emissive_texture.as_ref());

    macro_rules! assigned {
        ($($feature:literal $texture:ident $channel:ident $key:literal,)*) => {$(
            #[cfg(feature = $feature)]
            {
                let slot = from.extension_textures.get(concat!("KHR_materials_", $key));
                (to.$texture, to.$channel) = texture(slot);
            }
        )*};
    }
    extension_textures!(assigned);
    to
}
