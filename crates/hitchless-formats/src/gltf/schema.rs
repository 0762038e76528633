//! The JSON of glTF 2.0, as it is written. Nothing here is checked yet.

use std::collections::BTreeMap;
use std::fmt;

use hitchless_core::{Error, Result};
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};
use serde_json::Value as Json;

/// A whole number that is not negative. The specification allows it to be written as `2.0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Int(pub(super) usize);

impl<'de> Deserialize<'de> for Int {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Whole;
        impl Visitor<'_> for Whole {
            type Value = Int;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a whole number from 0 to 4294967295")
            }

            fn visit_u64<E: de::Error>(self, value: u64) -> Result<Int, E> {
                let misfit = |_| E::invalid_value(de::Unexpected::Unsigned(value), &self);
                u32::try_from(value).map(|value| Int(value as usize)).map_err(misfit)
            }

            fn visit_f64<E: de::Error>(self, value: f64) -> Result<Int, E> {
                if value >= 0.0 && value.fract() == 0.0 {
                    return self.visit_u64(value as u64);
                }
                Err(E::invalid_value(de::Unexpected::Float(value), &self))
            }
        }
        deserializer.deserialize_any(Whole)
    }
}

impl Int {
    /// The item of `list` that this index means. `name` is the list's name in the file.
    pub(super) fn of<'a, T>(self, list: &'a [T], name: &str) -> Result<&'a T> {
        list.get(self.0).ok_or_else(|| {
            Error::malformed(format_args!(
                "there is no {name}[{}]; the file has {}",
                self.0,
                list.len()
            ))
        })
    }

    /// This index, if `list` has it.
    pub(super) fn within<T>(self, list: &[T], name: &str) -> Result<usize> {
        self.of(list, name).map(|_| self.0)
    }
}

/// Declares structs whose keys are in camel case and may all be left out.
macro_rules! objects {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[allow(dead_code, reason = "an extension's feature may be off")]
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub(super) struct $name {
            $($(#[$meta])* pub(super) $field: $type,)*
        }
    )*};
}

objects! {
    Root {
        asset: About,
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Option<Int>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        samplers: Vec<Sampler>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<View>,
        buffers: Vec<Buffer>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        cameras: Vec<Camera>,
        extensions: Json,
        extras: Json,
    }
    Head {
        asset: About,
    }
    About {
        version: Option<String>,
        min_version: Option<String>,
    }
    Scene {
        name: Option<String>,
        nodes: Vec<Int>,
        extras: Json,
    }
    Node {
        name: Option<String>,
        children: Vec<Int>,
        // JavaScript writes NaN as null.
        matrix: Option<Box<[Option<f32>; 16]>>,
        translation: Option<[Option<f32>; 3]>,
        rotation: Option<[Option<f32>; 4]>,
        scale: Option<[Option<f32>; 3]>,
        mesh: Option<Int>,
        skin: Option<Int>,
        camera: Option<Int>,
        weights: Vec<f32>,
        extensions: Json,
        extras: Json,
    }
    Mesh {
        name: Option<String>,
        primitives: Vec<Primitive>,
        weights: Vec<f32>,
        extras: Json,
    }
    Primitive {
        attributes: BTreeMap<String, Int>,
        indices: Option<Int>,
        material: Option<Int>,
        mode: Option<Int>,
        targets: Vec<BTreeMap<String, Int>>,
        extras: Json,
        extensions: Json,
    }
    Material {
        name: Option<String>,
        pbr_metallic_roughness: Pbr,
        normal_texture: Option<TextureUse>,
        occlusion_texture: Option<TextureUse>,
        emissive_texture: Option<TextureUse>,
        emissive_factor: [f32; 3],
        alpha_mode: Option<String>,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: Json,
        extras: Json,
    }
    Pbr {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<TextureUse>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureUse>,
    }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>,
        specular_factor: Option<[f32; 3]>,
        glossiness_factor: Option<f32>,
        diffuse_texture: Option<TextureUse>,
        specular_glossiness_texture: Option<TextureUse>,
    }
    TextureUse {
        index: Option<Int>,
        // Blender writes -1 for a mesh that has none.
        tex_coord: f64,
        scale: Option<f32>,
        strength: Option<f32>,
        extensions: TextureUseExtensions,
    }
    TextureUseExtensions {
        #[serde(rename = "KHR_texture_transform")]
        transform: TextureTransform,
    }
    TextureTransform {
        offset: [f32; 2],
        rotation: f32,
        scale: Option<[f32; 2]>,
        tex_coord: Option<Int>,
    }
    Texture {
        source: Option<Int>,
        extensions: Json,
        sampler: Option<Int>,
    }
    Image {
        name: Option<String>,
        uri: Option<String>,
        buffer_view: Option<Int>,
    }
    Sampler {
        mag_filter: Int,
        min_filter: Int,
        wrap_s: Int,
        wrap_t: Int,
    }
    Accessor {
        buffer_view: Option<Int>,
        byte_offset: Int,
        component_type: Int,
        normalized: bool,
        count: Int,
        r#type: String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse {
        count: Int,
        indices: SparsePart,
        values: SparsePart,
    }
    SparsePart {
        buffer_view: Option<Int>,
        byte_offset: Int,
        component_type: Int,
    }
    View {
        buffer: Int,
        byte_offset: Int,
        byte_length: Int,
        byte_stride: Option<Int>,
        extensions: ViewExtensions,
    }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
        meshopt: Option<Box<Meshopt>>,
    }
    Meshopt {
        buffer: Int,
        byte_offset: Int,
        byte_length: Int,
        byte_stride: Int,
        count: Int,
        mode: String,
        filter: Option<String>,
    }
    Draco {
        buffer_view: Int,
        attributes: BTreeMap<String, Int>,
    }
    Mapping {
        material: Int,
        variants: Vec<Int>,
    }
    Variant {
        name: String,
    }
    Buffer {
        uri: Option<String>,
        byte_length: Int,
    }
    Skin {
        name: Option<String>,
        joints: Vec<Int>,
        inverse_bind_matrices: Option<Int>,
        skeleton: Option<Int>,
        extras: Json,
    }
    Animation {
        name: Option<String>,
        channels: Vec<Channel>,
        samplers: Vec<Keys>,
        extras: Json,
    }
    Channel {
        sampler: Int,
        target: Target,
    }
    Target {
        node: Option<Int>,
        path: String,
        extensions: Json,
    }
    Keys {
        input: Int,
        output: Int,
        interpolation: Option<String>,
    }
    Camera {
        name: Option<String>,
        r#type: String,
        perspective: Option<Lens>,
        orthographic: Option<Lens>,
        extras: Json,
    }
    Lens {
        aspect_ratio: Option<f32>,
        yfov: f32,
        xmag: f32,
        ymag: f32,
        znear: f32,
        zfar: Option<f32>,
    }
    Light {
        name: Option<String>,
        r#type: String,
        color: Option<[f32; 3]>,
        intensity: Option<f32>,
        range: Option<f32>,
        spot: Spot,
        extras: Json,
    }
    Spot {
        inner_cone_angle: f32,
        outer_cone_angle: Option<f32>,
    }
}

impl Pbr {
    pub(super) fn is_empty(&self) -> bool {
        self.base_color_factor.is_none()
            && self.base_color_texture.is_none()
            && self.metallic_factor.is_none()
            && self.roughness_factor.is_none()
            && self.metallic_roughness_texture.is_none()
    }
}

/// Reads something out of an extension's JSON.
pub(super) fn from_json<'a, T: Deserialize<'a>>(json: &'a Json, what: &str) -> Result<T> {
    T::deserialize(json).map_err(|error| Error::malformed(format_args!("{what}: {error}")))
}

/// Says where in the file an error arose, unless it is about another file.
pub(super) fn at(list: &'static str, index: usize) -> impl Fn(Error) -> Error {
    move |error| match error.path() {
        "" => Error::new(error.kind(), format_args!("{list}[{index}]: {}", error.cause())),
        _ => error,
    }
}
