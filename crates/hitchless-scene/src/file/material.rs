//! Loads `*.material.json`.

use hitchless_core::ColorSpace::{Linear, Srgb};
use hitchless_core::{ErrorKind, LoadContext, Loader, Result};
use hitchless_formats::ModelSettings;
use hitchless_formats::model::{AlphaMode, Material, TextureSlot};

use super::json::{Reader, decode};
use crate::notation::ColorUse;

const KEYS: [&str; 20] = [
    "name",
    "version",
    "base_color",
    "base_color_texture",
    "metallic",
    "roughness",
    "metallic_roughness_texture",
    "normal_texture",
    "normal_scale",
    "occlusion_texture",
    "occlusion_strength",
    "emissive",
    "emissive_texture",
    "alpha_mode",
    "alpha_cutoff",
    "double_sided",
    "unlit",
    "extras",
    "uv_scale",
    "shader",
];

pub(crate) struct MaterialLoader;

impl Loader for MaterialLoader {
    type Asset = Material;

    fn extensions(&self) -> &[&str] {
        &["material.json"]
    }

    async fn load(&self, ctx: &LoadContext, settings: &ModelSettings) -> Result<Material> {
        let bytes = ctx.read().await?;
        let text = decode(ctx, &bytes).await?;
        let json = &mut Reader::new(ctx, &text);
        let slot = |path: &str, textures, placeholder| {
            TextureSlot::new(ctx.depend(path, textures), placeholder)
        };
        let data = settings.textures.with_color_space(Linear);
        let color = settings.textures.with_color_space(Srgb).with_alpha_as_coverage(false);
        // It is loaded once the alpha mode is known.
        let mut base_color_path = None;
        let (mut m, mut cutoff, mut uv_scale) = (Material::default(), 0.5, [1.0; 2]);
        // Unlike in glTF, a material that does not say is no metal.
        m.metallic = 0.0;
        json.open(b'{')?;
        while let Some(key) = json.key(&KEYS)? {
            match key {
                "name" => m.name = json.string()?.into_owned(),
                "version" => json.version()?,
                "base_color" => m.base_color = json.color(ColorUse::Surface)?,
                "base_color_texture" => base_color_path = Some(json.path()?),
                "metallic" => m.metallic = json.number()?,
                "roughness" => m.roughness = json.number()?,
                "metallic_roughness_texture" => {
                    m.metallic_roughness_texture = Some(slot(&json.path()?, data, [255; 4]))
                }
                "normal_texture" => {
                    m.normal_texture = Some(slot(&json.path()?, data, [128, 128, 255, 255]))
                }
                "normal_scale" => m.normal_scale = json.number()?,
                "occlusion_texture" => {
                    m.occlusion_texture = Some(slot(&json.path()?, data, [255; 4]))
                }
                "occlusion_strength" => m.occlusion_strength = json.number()?,
                "emissive" => m.emissive = json.opaque_color(ColorUse::Light)?,
                "emissive_texture" => {
                    m.emissive_texture = Some(slot(&json.path()?, color, [0, 0, 0, 255]))
                }
                "alpha_cutoff" => cutoff = json.number()?,
                "double_sided" => m.double_sided = json.boolean()?,
                "unlit" => m.unlit = json.boolean()?,
                "shader" => drop(ctx.depend_any(m.shader.insert(json.path()?))),
                "uv_scale" => uv_scale = json.numbers()?,
                "extras" => m.extras = json.value(&mut |_, path| path)?,
                _ => {
                    m.alpha_mode = match &*json.string()?.to_lowercase() {
                        "opaque" => AlphaMode::Opaque,
                        "mask" => AlphaMode::Mask(0.5),
                        "blend" => AlphaMode::Blend,
                        _ => {
                            return Err(json.error(
                                ErrorKind::Malformed,
                                "expected \"opaque\", \"mask\" or \"blend\"",
                            ));
                        }
                    };
                }
            }
        }
        if let AlphaMode::Mask(below) = &mut m.alpha_mode {
            *below = cutoff;
        }
        let base_color = color.with_alpha_as_coverage(m.alpha_mode != AlphaMode::Opaque);
        m.base_color_texture = base_color_path.map(|path| slot(&path, base_color, [255; 4]));
        let slots = [
            &mut m.base_color_texture,
            &mut m.metallic_roughness_texture,
            &mut m.normal_texture,
            &mut m.occlusion_texture,
            &mut m.emissive_texture,
        ];
        slots.into_iter().flatten().for_each(|slot| slot.transform.scale = uv_scale);
        json.finish()?;
        settings.add_pipelines(ctx, &mut m);
        if ctx.is_streaming() {
            let mut spans = Default::default();
            m.add_spans([1.0; 2], &mut spans);
            ctx.set_spans(spans);
        }
        Ok(m)
    }
}
