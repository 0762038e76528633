//! Reads materials, and starts loading the pictures that they use.

use std::collections::HashMap;

use hitchless_core::ColorSpace::{self, Linear, Srgb};
use hitchless_core::{Error, LoadContext, Result, TextureSettings};

use super::container::PICTURE_EXTENSIONS;
use super::document::{Document, Target, resolve};
use super::glossiness;
use super::schema::{self, Int, TextureUse, at, from_json};
use crate::model::pictures::{Picture, Place};
use crate::model::{AlphaMode, Filter, Image, Material, Sampler, TextureSlot, UvTransform, Wrap};
use crate::{ModelSettings, Value};

/// How a slot reads its picture, and what stands in for it.
#[derive(Clone, Copy)]
struct Role {
    space: ColorSpace,
    /// It matters only in sRGB. Elsewhere it has the default, so that the texture can be shared.
    alpha_is_coverage: bool,
    placeholder: [u8; 4],
}

const COLOR: Role = Role { space: Srgb, alpha_is_coverage: false, placeholder: [255; 4] };
const GLOW: Role = Role { placeholder: [0, 0, 0, 255], ..COLOR };
const FACTOR: Role = Role { space: Linear, alpha_is_coverage: true, placeholder: [255; 4] };
const NORMAL: Role = Role { placeholder: [128, 128, 255, 255], ..FACTOR };

fn extension_role(key: &str, base_color: Role) -> Role {
    match key {
        "diffuseTexture" => base_color,
        "specularGlossinessTexture" => COLOR,
        "anisotropyTexture" => Role { placeholder: [255, 128, 255, 255], ..FACTOR },
        _ if key.ends_with("ColorTexture") => COLOR,
        _ if key.ends_with("NormalTexture") => NORMAL,
        _ => FACTOR,
    }
}

struct Reader<'a> {
    ctx: &'a LoadContext,
    document: &'a Document,
    settings: TextureSettings,
    images: Vec<Image>,
    /// By the index of an image.
    places: HashMap<Int, Place>,
}

pub(super) async fn read(
    ctx: &LoadContext,
    document: &Document,
    models: &ModelSettings,
) -> Result<(Vec<Material>, Vec<Image>)> {
    let image = |image: &schema::Image| Image {
        name: image.name.clone().unwrap_or_default(),
        texture: None,
    };
    let images = document.root.images.iter().map(image).collect();
    let mut reader =
        Reader { ctx, document, settings: models.textures, images, places: HashMap::new() };
    let mut materials = Vec::with_capacity(document.root.materials.len());
    for (index, material) in document.root.materials.iter().enumerate() {
        let mut material =
            Box::pin(reader.material(material)).await.map_err(at("materials", index))?;
        models.add_pipelines(ctx, &mut material);
        materials.push(material);
        ctx.checkpoint().await;
    }
    Ok((materials, reader.images))
}

impl Reader<'_> {
    async fn material(&mut self, raw: &schema::Material) -> Result<Material> {
        let pbr = &raw.pbr_metallic_roughness;
        let mut material = Material {
            name: raw.name.clone().unwrap_or_default(),
            base_color: pbr.base_color_factor.unwrap_or([1.0; 4]),
            metallic: pbr.metallic_factor.unwrap_or(1.0),
            roughness: pbr.roughness_factor.unwrap_or(1.0),
            normal_scale: raw.normal_texture.as_ref().and_then(|t| t.scale).unwrap_or(1.0),
            occlusion_strength: raw
                .occlusion_texture
                .as_ref()
                .and_then(|t| t.strength)
                .unwrap_or(1.0),
            emissive: raw.emissive_factor,
            alpha_mode: match raw.alpha_mode.as_deref() {
                None | Some("OPAQUE") => AlphaMode::Opaque,
                Some("MASK") => AlphaMode::Mask(raw.alpha_cutoff.unwrap_or(0.5)),
                Some("BLEND") => AlphaMode::Blend,
                Some(other) => {
                    return Err(Error::malformed(format_args!("\"{other}\" is no alphaMode")));
                }
            },
            double_sided: raw.double_sided,
            unlit: raw.extensions.get("KHR_materials_unlit").is_some(),
            extensions: Value::from_json(&raw.extensions),
            extras: Value::from_json(&raw.extras),
            ..Material::default()
        };
        let base_color =
            Role { alpha_is_coverage: material.alpha_mode != AlphaMode::Opaque, ..COLOR };
        for (slot, raw, role) in [
            (&mut material.base_color_texture, &pbr.base_color_texture, base_color),
            (&mut material.normal_texture, &raw.normal_texture, NORMAL),
            (&mut material.metallic_roughness_texture, &pbr.metallic_roughness_texture, FACTOR),
            (&mut material.occlusion_texture, &raw.occlusion_texture, FACTOR),
            (&mut material.emissive_texture, &raw.emissive_texture, GLOW),
        ] {
            if let Some(raw) = raw {
                *slot = self.slot(raw, role).await?;
            }
        }
        for (extension, members) in raw.extensions.as_object().into_iter().flatten() {
            for (key, json) in members.as_object().into_iter().flatten() {
                if key.ends_with("Texture") && json.get("index").is_some() {
                    let slot =
                        self.slot(&from_json(json, key)?, extension_role(key, base_color)).await?;
                    material
                        .extension_textures
                        .extend(slot.map(|s| (format!("{extension}.{key}"), s)));
                }
            }
        }
        // A file that has both has made its own conversion.
        if pbr.is_empty()
            && let Some(json) = raw.extensions.get(glossiness::EXTENSION)
        {
            let raw: schema::SpecularGlossiness = from_json(json, glossiness::EXTENSION)?;
            let mut pictures = [None, None];
            for (picture, used) in
                pictures.iter_mut().zip([&raw.diffuse_texture, &raw.specular_glossiness_texture])
            {
                if let Some(index) = used.as_ref().and_then(|used| used.index) {
                    *picture = self.picture(index).await?.map(|(_, picture)| picture);
                }
            }
            glossiness::convert(self.ctx, &raw, pictures, self.settings, &mut material);
        }
        Ok(material)
    }

    async fn slot(
        &mut self,
        raw: &TextureUse,
        Role { space, alpha_is_coverage, placeholder }: Role,
    ) -> Result<Option<TextureSlot>> {
        let root = &self.document.root;
        let index = raw.index.ok_or_else(|| Error::malformed("a texture has no index"))?;
        let texture = index.of(&root.textures, "textures")?;
        let Some((image, picture)) = self.picture(index).await? else { return Ok(None) };
        let default = schema::Sampler::default();
        let sampler =
            sampler(texture.sampler.map_or(Ok(&default), |i| i.of(&root.samplers, "samplers"))?);
        let transform = &raw.extensions.transform;
        let set = transform.tex_coord.map_or(raw.tex_coord, |set| set.0 as f64);
        if set == -1.0 {
            self.ctx.warn(format_args!(
                "a use of textures[{}] has the texCoord -1, which is taken as 0",
                index.0
            ));
        } else if set != f64::from(set as u8) {
            return Err(Error::malformed(format_args!("texCoord is {set}")));
        }
        let tex_coord = set as u8;
        let (offset, rotation) = (transform.offset, transform.rotation);
        let transform =
            UvTransform { offset, rotation, scale: transform.scale.unwrap_or([1.0; 2]) };
        let settings =
            self.settings.with_color_space(space).with_alpha_as_coverage(alpha_is_coverage);
        let texture = picture.texture(self.ctx, settings);
        self.images[image.0].texture.get_or_insert_with(|| texture.clone());
        Ok(Some(TextureSlot { texture, sampler, tex_coord, transform, placeholder }))
    }

    /// The picture of a texture, and the index of its best image.
    async fn picture(&mut self, index: Int) -> Result<Option<(Int, Picture)>> {
        let texture = index.of(&self.document.root.textures, "textures")?;
        let offered = |name: &&str| texture.extensions[name].get("source");
        let better = PICTURE_EXTENSIONS.iter().find_map(offered);
        let better = better.map(|source| from_json(source, "a texture's source")).transpose()?;
        let Some(best) = better.or(texture.source) else {
            let index = index.0;
            self.ctx
                .warn(format_args!("textures[{index}] has no picture that this build can read"));
            return Ok(None);
        };
        let mut places = vec![self.place(best).await?];
        if let [Place::File(path)] = &places[..]
            && let Some(plain) = texture.source.filter(|&plain| plain != best)
            && self.ctx.file_size(path).is_none()
        {
            places.extend(self.place(plain).await.ok());
        }
        Ok(Some((best, Picture(places))))
    }

    async fn place(&mut self, index: Int) -> Result<Place> {
        if let Some(known) = self.places.get(&index) {
            return Ok(known.clone());
        }
        let (ctx, located) = (self.ctx, at("images", index.0));
        let image = index.of(&self.document.root.images, "images")?;
        let target = match (&image.uri, image.buffer_view) {
            (_, Some(view)) => {
                Target::Data(self.document.view(ctx, view).await.map_err(located)?.0)
            }
            (Some(uri), None) => resolve(ctx, uri).await.map_err(located)?,
            (None, None) => {
                return Err(located(Error::malformed("it has no uri and no bufferView")));
            }
        };
        let place = match target {
            Target::Data(bytes) => Place::Inside(format!("images/{}", index.0), bytes),
            Target::File(path) => Place::File(path),
        };
        Ok(self.places.entry(index).or_insert(place).clone())
    }
}

/// The numbers are OpenGL's.
fn sampler(raw: &schema::Sampler) -> Sampler {
    use Filter::{Linear, Nearest};
    let (min_filter, mip_filter) = match raw.min_filter.0 {
        9728 => (Nearest, None),
        9729 => (Linear, None),
        9984 => (Nearest, Some(Nearest)),
        9985 => (Linear, Some(Nearest)),
        9986 => (Nearest, Some(Linear)),
        _ => (Linear, Some(Linear)),
    };
    let wrap = [raw.wrap_s, raw.wrap_t].map(|code| match code.0 {
        33071 => Wrap::Clamp,
        33648 => Wrap::Mirror,
        _ => Wrap::Repeat,
    });
    let mag_filter = if raw.mag_filter.0 == 9728 { Nearest } else { Linear };
    Sampler { mag_filter, min_filter, mip_filter, wrap }
}
