//! Makes metallic-roughness materials of Lambert, Phong and the exporters' physical ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use hitchless_core::ColorSpace::{self, Linear, Srgb};
use hitchless_core::{LoadContext, Result, TextureSettings};
use ufbx::{MaterialMap, SceneRoot, ShaderType};

use super::Origin;
use super::nodes::extras;
use super::textures::{Pictures, Use};
use crate::Value;
use crate::model::pictures::{Ingredient, Mix};
use crate::model::{AlphaMode, Material, Model, ModelSettings, TextureSlot};

const WHITE: [u8; 4] = [255; 4];
const FLAT: [u8; 4] = [128, 128, 255, 255];

pub(super) async fn read(
    ctx: &LoadContext,
    scene: &SceneRoot,
    origin: Origin,
    settings: &ModelSettings,
    model: &mut Model,
) -> Result<()> {
    let mut pictures = Pictures::find(ctx, scene, &origin).await?;
    let count = scene.materials.len();
    for index in 0..count {
        let (raw, pictures) = (&scene.materials[index], &mut pictures);
        let mut material = Reader {
            ctx,
            raw,
            pictures,
            settings: settings.textures,
            is_from_blender: origin.is_from_blender,
            used: Vec::new(),
        }
        .material();
        settings.add_pipelines(ctx, &mut material);
        model.materials.push(material);
        ctx.checkpoint().await;
    }
    model.images = pictures.images;
    Ok(())
}

fn number(map: &MaterialMap, otherwise: f32) -> f32 {
    if map.has_value { map.value_vec4.x as f32 } else { otherwise }
}

fn colour(map: &MaterialMap, otherwise: f32) -> [f32; 3] {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    if map.has_value { [x, y, z].map(|part| part as f32) } else { [otherwise; 3] }
}

struct Reader<'a> {
    ctx: &'a LoadContext,
    raw: &'a ufbx::Material,
    pictures: &'a mut Pictures,
    settings: TextureSettings,
    is_from_blender: bool,
    /// The textures that have found a use.
    used: Vec<u32>,
}

impl Reader<'_> {
    /// A texture takes the place of its colour or number, where in glTF it would multiply that.
    fn material(mut self) -> Material {
        let (raw, pbr) = (self.raw, &self.raw.pbr);
        let mut material = Material {
            name: raw.element.name.to_string(),
            double_sided: raw.features.double_sided.enabled,
            unlit: raw.features.unlit.enabled,
            extras: extras(&raw.element),
            ..Material::default()
        };
        self.base_colour(&mut material);
        self.metal_and_roughness(&mut material);
        material.normal_texture = self.normal_map();
        material.normal_scale =
            self.pictures.use_of(raw, &pbr.normal_map).map_or(1.0, |it| it.strength);
        material.occlusion_texture = self.plain(&pbr.ambient_occlusion, Linear, WHITE);
        material.emissive_texture = self.plain(&pbr.emission_color, Srgb, [0, 0, 0, 255]);
        let has_texture = material.emissive_texture.is_some();
        let glow = if has_texture { [1.0; 3] } else { colour(&pbr.emission_color, 0.0) };
        let glow = glow.map(|part| part * number(&pbr.emission_factor, 1.0));
        let strength = glow.into_iter().fold(1.0, f32::max);
        material.emissive = glow.map(|part| part / strength);
        material.extensions = self.extensions(strength);
        self.warn_of_unused_textures();
        material
    }

    fn use_of(&mut self, map: &MaterialMap) -> Option<Use> {
        let used = self.pictures.use_of(self.raw, map)?;
        if used.is_set_disputed {
            self.warn("a texture whose coordinates are another set in some of its meshes");
        }
        self.used.push(used.texture);
        Some(used)
    }

    fn plain(
        &mut self,
        map: &MaterialMap,
        space: ColorSpace,
        placeholder: [u8; 4],
    ) -> Option<TextureSlot> {
        let used = self.use_of(map)?;
        let settings =
            self.settings.with_color_space(space).with_alpha_as_coverage(space == Linear);
        let texture = self.pictures.picture(used).texture(self.ctx, settings);
        Some(self.pictures.slot(used, texture, placeholder))
    }

    fn normal_map(&mut self) -> Option<TextureSlot> {
        let map = &self.raw.pbr.normal_map;
        if self.raw.shader_type != ShaderType::WavefrontMtl {
            return self.plain(map, Linear, FLAT);
        }
        let (used, settings) = (self.use_of(map)?, self.settings.with_color_space(Linear));
        let texture = super::bump::as_normal_map(self.ctx, self.pictures.picture(used), settings);
        Some(self.pictures.slot(used, texture, FLAT))
    }

    fn ingredient(
        &self,
        used: Option<Use>,
        space: ColorSpace,
        is_mask: bool,
    ) -> Option<Ingredient> {
        Some(Ingredient { picture: self.pictures.picture(used?).clone(), space, is_mask })
    }

    /// The slot of a texture that is mixed from two, either of which may be absent.
    fn mixed(
        &mut self,
        uses: [Option<Use>; 2],
        mix: Mix,
        purpose: &str,
        space: ColorSpace,
    ) -> Option<TextureSlot> {
        let first = uses[0].or(uses[1])?;
        if uses[1].is_some_and(|second| !second.is_placed_as(first)) {
            self.warn(format_args!(
                "two textures for its {purpose} that lie differently; both lie as the first"
            ));
        }
        let texture = mix.texture(self.ctx, purpose, self.settings.with_color_space(space));
        Some(self.pictures.slot(first, texture, WHITE))
    }

    fn base_colour(&mut self, material: &mut Material) {
        let (pbr, fbx) = (&self.raw.pbr, &self.raw.fbx);
        let base = self.use_of(&pbr.base_color);
        let masks = [&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor];
        let mask = masks.into_iter().find_map(|map| self.use_of(map));
        let tint = if base.is_some() { [1.0; 3] } else { colour(&pbr.base_color, 1.0) };
        let [r, g, b] = tint.map(|part| part * number(&pbr.base_factor, 1.0));
        let alpha = if mask.is_some() { 1.0 } else { self.opacity().clamp(0.0, 1.0) };
        material.base_color = [r, g, b, alpha];
        if mask.is_some() || alpha < 1.0 {
            material.alpha_mode = AlphaMode::Blend;
        }
        material.base_color_texture = match (base, mask) {
            (Some(base), mask) if mask.is_none_or(|mask| mask.file == base.file) => {
                let is_coverage = material.alpha_mode == AlphaMode::Blend;
                let settings =
                    self.settings.with_color_space(Srgb).with_alpha_as_coverage(is_coverage);
                let texture = self.pictures.picture(base).texture(self.ctx, settings);
                Some(self.pictures.slot(base, texture, WHITE))
            }
            _ => {
                let ingredients =
                    [self.ingredient(base, Srgb, false), self.ingredient(mask, Linear, true)];
                let recipe = Arc::new(|[[r, g, b, _], mask]: [[f32; 4]; 2]| [r, g, b, mask[3]]);
                self.mixed([base, mask], Mix { ingredients, recipe }, "colour and opacity", Srgb)
            }
        };
    }

    fn opacity(&self) -> f32 {
        let (raw, fbx) = (self.raw, &self.raw.fbx);
        let stated = |name: &str| raw.element.props.props.iter().find(|prop| &*prop.name == name);
        match raw.shader_type {
            _ if raw.pbr.opacity.has_value => number(&raw.pbr.opacity, 1.0),
            ShaderType::WavefrontMtl => stated("Tr").map_or(1.0, |it| 1.0 - it.value_vec4.x as f32),
            // Exporters disagree on the two values of transparency, but not on this one.
            ShaderType::FbxLambert | ShaderType::FbxPhong | ShaderType::Unknown => {
                let clear = colour(&fbx.transparency_color, 0.0).into_iter().sum::<f32>() / 3.0;
                let by_transparency = 1.0 - clear * number(&fbx.transparency_factor, 0.0);
                stated("Opacity").map_or(by_transparency, |it| it.value_vec4.x as f32)
            }
            _ => 1.0,
        }
    }

    fn metal_and_roughness(&mut self, material: &mut Material) {
        let (raw, pbr) = (self.raw, &self.raw.pbr);
        let (metal, rough, gloss) = (
            self.use_of(&pbr.metalness),
            self.use_of(&pbr.roughness),
            self.use_of(&pbr.glossiness),
        );
        // ufbx gives a Phong exponent's texture as roughness, which is only how Blender writes it.
        let exponent = self.pictures.use_of(raw, &raw.fbx.specular_exponent);
        let is_phong = matches!(raw.shader_type, ShaderType::FbxPhong | ShaderType::WavefrontMtl);
        let is_exponent = is_phong && exponent.zip(rough).is_some_and(|(a, b)| a.file == b.file);
        let is_gloss = rough.is_none() || (is_exponent && !self.is_from_blender);
        let rough = rough.or(gloss);
        let factor = |used: Option<Use>, map: &MaterialMap, otherwise: f32| match used {
            Some(_) => 1.0,
            None => number(map, otherwise).clamp(0.0, 1.0),
        };
        material.metallic = factor(metal, &pbr.metalness, 0.0);
        material.roughness = factor(rough, &pbr.roughness, 1.0);

        let is_inverted = is_gloss && rough.is_some();
        // One picture for both is packed already, as glTF and the engines have it.
        let is_packed = metal.zip(rough).is_some_and(|(metal, rough)| metal.file == rough.file);
        if is_packed && !is_inverted {
            material.metallic_roughness_texture = self.plain(&pbr.roughness, Linear, WHITE);
            return;
        }
        let ingredients = [rough, metal].map(|used| self.ingredient(used, Linear, false));
        let recipe = Arc::new(move |[rough, metal]: [[f32; 4]; 2]| {
            [1.0, if is_inverted { 1.0 - rough[0] } else { rough[0] }, metal[0], 1.0]
        });
        let purpose = match (rough, metal) {
            (None, _) => "metalness",
            (_, None) if is_inverted => "glossiness",
            (_, None) => "roughness",
            _ if is_inverted => "glossiness and metalness",
            _ => "roughness and metalness",
        };
        material.metallic_roughness_texture =
            self.mixed([rough, metal], Mix { ingredients, recipe }, purpose, Linear);
    }

    /// What glTF keeps in its material extensions.
    fn extensions(&self, emissive_strength: f32) -> Value {
        let (pbr, features) = (&self.raw.pbr, &self.raw.features);
        let mut extensions = BTreeMap::new();
        let mut add = |name: &str, members: Vec<(&str, Value)>| {
            let members = members.into_iter().map(|(key, value)| (key.to_owned(), value));
            extensions.insert(format!("KHR_materials_{name}"), Value::Object(members.collect()));
        };
        let value = |number: f32| Value::Number(number.into());
        if emissive_strength > 1.0 {
            add("emissive_strength", vec![("emissiveStrength", value(emissive_strength))]);
        }
        let is_physical = features.pbr.enabled && self.raw.shader_type != ShaderType::WavefrontMtl;
        let transmission = number(&pbr.transmission_factor, 0.0);
        if is_physical && transmission > 0.0 {
            add("transmission", vec![("transmissionFactor", value(transmission))]);
            add("ior", vec![("ior", value(number(&pbr.specular_ior, 1.5)))]);
        }
        if let coat @ f32::MIN_POSITIVE.. = number(&pbr.coat_factor, 0.0) {
            let roughness = value(number(&pbr.coat_roughness, 0.0));
            add(
                "clearcoat",
                vec![("clearcoatFactor", value(coat)), ("clearcoatRoughnessFactor", roughness)],
            );
        }
        let sheen = colour(&pbr.sheen_color, 0.0).map(|part| part * number(&pbr.sheen_factor, 1.0));
        if sheen != [0.0; 3] {
            let (colour, roughness) =
                (sheen.map(value).into(), value(number(&pbr.sheen_roughness, 0.5)));
            add(
                "sheen",
                vec![
                    ("sheenColorFactor", Value::Array(colour)),
                    ("sheenRoughnessFactor", roughness),
                ],
            );
        }
        if number(&pbr.subsurface_factor, 0.0) > 0.0 {
            self.warn("subsurface scattering, which is left out");
        }
        if extensions.is_empty() { Value::Null } else { Value::Object(extensions) }
    }

    fn warn_of_unused_textures(&self) {
        for named in &self.raw.textures {
            let mut files = named.texture.file_textures.iter().filter(|texture| texture.has_file);
            if let Some(unused) = files.find(|it| !self.used.contains(&it.element.typed_id)) {
                let name = &self.pictures.images[unused.file_index as usize].name;
                let purpose = &named.material_prop;
                self.warn(format_args!("the texture \"{name}\" for {purpose}, which is left out"));
            }
        }
    }

    fn warn(&self, what: impl std::fmt::Display) {
        self.ctx.warn(format_args!("the material \"{}\" has {what}", self.raw.element.name));
    }
}
