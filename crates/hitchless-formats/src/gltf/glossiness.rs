//! Converts a specular-glossiness material to metallic-roughness.

use hitchless_core::LoadContext;

use super::schema::SpecularGlossiness;
use crate::model::Material;

pub(super) const EXTENSION: &str = "KHR_materials_pbrSpecularGlossiness";
/// The share of light that a surface reflects head on, if it is no metal.
const DIELECTRIC: f32 = 0.04;

/// Sets the base colour, metalness and roughness of `material`, which has its extensions' textures.
pub(super) fn convert(ctx: &LoadContext, raw: &SpecularGlossiness, material: &mut Material) {
    let [r, g, b, alpha] = raw.diffuse_factor.unwrap_or([1.0; 4]);
    let mut specular = raw.specular_factor.unwrap_or([1.0; 3]);
    let mut glossiness = raw.glossiness_factor.unwrap_or(1.0);
    if raw.specular_glossiness_texture.is_some() {
        ctx.warn(format_args!(
            "the material \"{}\" has a specular-glossiness texture, which is not converted, so it is \
             taken as no metal and half as glossy; export it as metallic-roughness",
            material.name
        ));
        specular = [DIELECTRIC; 3];
        glossiness /= 2.0;
    }
    let ([r, g, b], metallic) = base_color_and_metalness([r, g, b], specular);
    material.base_color = [r, g, b, alpha];
    material.metallic = metallic;
    material.roughness = (1.0 - glossiness).clamp(0.0, 1.0);
    let diffuse = material.extension_textures.get(&format!("{EXTENSION}.diffuseTexture"));
    material.base_color_texture = diffuse.cloned();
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
