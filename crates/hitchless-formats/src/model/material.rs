//! Materials, and how they use textures.

use std::collections::BTreeMap;

use hitchless_core::{Dependency, Result, Streamer, Texture, TextureKind};

use crate::Value;

/// A metallic-roughness material. Colours are linear, and each factor multiplies its texture.
///
/// ```
/// # use hitchless_formats::model::Material;
/// # fn run(assets: &hitchless_core::Assets) -> hitchless_core::Result<()> {
/// let rust = assets.load::<Material>("rust.material.json").wait()?;
/// // A picture that is missing or broken gives `None`, and the material loads without it.
/// if let Some(texture) = rust.base_color_texture.as_ref().and_then(|slot| slot.texture.get()) {
///     println!("{:?} times a picture {} wide", rust.base_color, texture.desc().width);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Material {
    /// Its name; empty if it has none.
    pub name: String,
    /// Colour and alpha.
    pub base_color: [f32; 4],
    /// sRGB colour, and alpha.
    pub base_color_texture: Option<TextureSlot>,
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_texture: Option<TextureSlot>,
    /// Normals in tangent space.
    pub normal_texture: Option<TextureSlot>,
    /// Multiplies the x and y of those normals.
    pub normal_scale: f32,
    /// Occlusion in red.
    pub occlusion_texture: Option<TextureSlot>,
    /// How much of the occlusion applies, from 0 to 1.
    pub occlusion_strength: f32,
    /// The light that it gives off.
    pub emissive: [f32; 3],
    /// sRGB colour.
    pub emissive_texture: Option<TextureSlot>,
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether it shows its base colour as it is, with no lighting.
    pub unlit: bool,
    /// The shader that a material file names, as a path from the root.
    pub shader: Option<String>,
    /// What [`ModelSettings::with_pipelines`](super::ModelSettings::with_pipelines) has named for it.
    pub pipelines: Vec<Dependency<dyn std::any::Any>>,
    /// Its extensions, by name.
    pub extensions: Value,
    /// The textures that those name, by keys such as `KHR_materials_sheen.sheenColorTexture`.
    pub extension_textures: BTreeMap<String, TextureSlot>,
    /// The file's own data for the game.
    pub extras: Value,
}

impl Default for Material {
    /// The material of a primitive that has none.
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: [1.0; 4],
            base_color_texture: None,
            metallic: 1.0,
            roughness: 1.0,
            metallic_roughness_texture: None,
            normal_texture: None,
            normal_scale: 1.0,
            occlusion_texture: None,
            occlusion_strength: 1.0,
            emissive: [0.0; 3],
            emissive_texture: None,
            alpha_mode: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            shader: None,
            pipelines: Vec::new(),
            extensions: Value::Null,
            extension_textures: BTreeMap::new(),
            extras: Value::Null,
        }
    }
}

impl Material {
    /// Every texture that it uses, those of its extensions last.
    pub fn textures(&self) -> impl Iterator<Item = &TextureSlot> {
        let own = [
            &self.base_color_texture,
            &self.metallic_roughness_texture,
            &self.normal_texture,
            &self.occlusion_texture,
            &self.emissive_texture,
        ];
        own.into_iter().flatten().chain(self.extension_textures.values())
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// What has less than this is not drawn.
    Mask(f32),
    /// How much covers what is behind.
    Blend,
}

/// One use of a texture in a material.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TextureSlot {
    /// The texture, which may still be loading or may have failed.
    pub texture: Dependency<Texture>,
    /// How it is sampled.
    pub sampler: Sampler,
    /// The set of texture coordinates.
    pub tex_coord: u8,
    /// What is done to those coordinates first.
    pub transform: UvTransform,
    /// The linear texel that does least harm in this slot while the texture is missing.
    pub placeholder: [u8; 4],
}

impl TextureSlot {
    /// A use with the first texture coordinates, untransformed, sampled linearly and repeating.
    pub fn new(texture: Dependency<Texture>, placeholder: [u8; 4]) -> Self {
        let linear = Filter::Linear;
        let sampler = Sampler {
            mag_filter: linear,
            min_filter: linear,
            mip_filter: Some(linear),
            wrap: [Wrap::Repeat; 2],
        };
        Self { texture, sampler, tex_coord: 0, transform: UvTransform::default(), placeholder }
    }

    /// The texture if it is ready and flat, else its placeholder. Engine thread.
    pub fn texture_or_placeholder(&self, streamer: &mut Streamer) -> Result<Texture> {
        self.texture
            .get()
            .filter(|texture| texture.desc().kind == TextureKind::Flat)
            .map_or_else(|| streamer.placeholder(self.placeholder), |t| Ok((*t).clone()))
    }
}

/// Scale, then rotation, then offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UvTransform {
    /// The offset.
    pub offset: [f32; 2],
    /// Counter-clockwise, in radians.
    pub rotation: f32,
    /// The scale.
    pub scale: [f32; 2],
}

impl Default for UvTransform {
    fn default() -> Self {
        Self { offset: [0.0; 2], rotation: 0.0, scale: [1.0; 2] }
    }
}

/// How a texture is sampled. What a file leaves open is linear and repeating.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sampler {
    /// When a texel covers more than a pixel.
    pub mag_filter: Filter,
    /// When it covers less.
    pub min_filter: Filter,
    /// Between mip levels; `None` uses level 0 only.
    pub mip_filter: Option<Filter>,
    /// Along u, and along v.
    pub wrap: [Wrap; 2],
}

/// How neighbouring texels combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest is taken.
    Nearest,
    /// They are blended.
    Linear,
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The texture again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The edge.
    Clamp,
}
