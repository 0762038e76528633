//! Converts a specular-glossiness material to metallic-roughness.

use std::sync::Arc;

use hitchless_core::{ColorSpace, LoadContext, TextureSettings};

use super::schema::SpecularGlossiness;
use crate::model::pictures::{Ingredient, Mix, Picture};
use crate::model::{AlphaMode, Material, TextureSlot};

pub(super) const EXTENSION: &str = "KHR_materials_pbrSpecularGlossiness";
/// The share of light that a surface reflects head on, if it is no metal.
const DIELECTRIC: f32 = 0.04;

/// Sets the base colour, metalness and roughness of `material`, which has its extensions' textures.
/// `pictures` are the diffuse one and the specular-glossiness one.
pub(super) fn convert(
    ctx: &LoadContext,
    raw: &SpecularGlossiness,
    pictures: [Option<Picture>; 2],
    settings: TextureSettings,
    material: &mut Material,
) {
    let [r, g, b] = raw.specular_factor.unwrap_or([1.0; 3]);
    let factors =
        [raw.diffuse_factor.unwrap_or([1.0; 4]), [r, g, b, raw.glossiness_factor.unwrap_or(1.0)]];
    let slot = |name: &str| {
        material.extension_textures.get(&format!("{EXTENSION}.{name}Texture")).cloned()
    };
    let (diffuse, specular) = (slot("diffuse"), slot("specularGlossiness"));
    let Some(specular) = specular else {
        let [base_color, [_, roughness, metallic, _]] = converted(factors, [[1.0; 4]; 2]);
        (material.base_color, material.roughness, material.metallic) =
            (base_color, roughness, metallic);
        material.base_color_texture = diffuse;
        return;
    };

    let placed = |slot: &TextureSlot| (slot.tex_coord, slot.transform);
    if diffuse.as_ref().is_some_and(|diffuse| placed(diffuse) != placed(&specular)) {
        ctx.warn(format_args!(
            "the diffuse and specular textures of the material \"{}\" lie differently, and are \
             converted as if they did not",
            material.name
        ));
    }
    let ingredient =
        |picture: Picture| Ingredient { picture, space: ColorSpace::Srgb, is_mask: false };
    let ingredients = pictures.map(|picture| picture.map(ingredient));
    let numbers: Vec<String> = factors.as_flattened().iter().map(f32::to_string).collect();
    let mix = |output: usize, purpose: &str, settings: TextureSettings| {
        let recipe = Arc::new(move |texels: [[f32; 4]; 2]| converted(factors, texels)[output]);
        let purpose = format!("{purpose} by {}", numbers.join(" "));
        Mix { ingredients: ingredients.clone(), recipe }.texture(ctx, &purpose, settings)
    };
    let is_coverage = material.alpha_mode != AlphaMode::Opaque;
    let texture = mix(0, "base colour", settings.with_alpha_as_coverage(is_coverage));
    material.base_color_texture =
        Some(TextureSlot { texture, ..diffuse.unwrap_or(specular.clone()) });
    let texture = mix(1, "roughness and metalness", settings.with_color_space(ColorSpace::Linear));
    material.metallic_roughness_texture =
        Some(TextureSlot { texture, placeholder: [255, 128, 0, 255], ..specular });
}

/// The texels of the base colour and of the metallic-roughness texture, for a diffuse and a
/// specular-glossiness one.
fn converted(factors: [[f32; 4]; 2], texels: [[f32; 4]; 2]) -> [[f32; 4]; 2] {
    let [[r, g, b, alpha], [specular @ .., glossiness]] = [0, 1]
        .map(|at| std::array::from_fn::<f32, 4, _>(|part| factors[at][part] * texels[at][part]));
    let ([r, g, b], metallic) = base_color_and_metalness([r, g, b], specular);
    [[r, g, b, alpha], [1.0, (1.0 - glossiness).clamp(0.0, 1.0), metallic, 1.0]]
}

fn brightness([r, g, b]: [f32; 3]) -> f32 {
    (0.299 * r * r + 0.587 * g * g + 0.114 * b * b).sqrt()
}

/// With base colour `c` and metalness `m`, a surface scatters `c (1 - m) (1 - DIELECTRIC)` and
/// reflects `DIELECTRIC (1 - m) + c m`. Equating both with the file's gives a quadratic in `m`.
fn base_color_and_metalness(diffuse: [f32; 3], specular: [f32; 3]) -> ([f32; 3], f32) {
    const LEAST: f32 = 1e-6;
    let unreflected = (1.0 - specular.into_iter().fold(0.0, f32::max)) / (1.0 - DIELECTRIC);
    let scattered = diffuse.map(|part| part * unreflected);
    let linear = brightness(scattered) + brightness(specular) - 2.0 * DIELECTRIC;
    let excess = brightness(specular) - DIELECTRIC;
    let root = (linear * linear + 4.0 * DIELECTRIC * excess).max(0.0).sqrt();
    let metallic =
        if excess > LEAST { ((root - linear) / (2.0 * DIELECTRIC)).clamp(0.0, 1.0) } else { 0.0 };
    // Each of the two equations gives a colour. The second is exact for a metal.
    let channel = |index: usize| {
        let by_diffuse = scattered[index] / (1.0 - metallic).max(LEAST);
        let by_specular = (specular[index] - DIELECTRIC * (1.0 - metallic)) / metallic.max(LEAST);
        (by_diffuse + (by_specular - by_diffuse) * metallic * metallic).clamp(0.0, 1.0)
    };
    ([0, 1, 2].map(channel), metallic)
}
