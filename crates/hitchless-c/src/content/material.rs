//! Materials, and how they use textures.

use std::ffi::c_char;

use hitchless::Model;
use hitchless::model::{AlphaMode, Filter, Material, Sampler, TextureSlot, UvTransform, Wrap};

use super::{is, stable};
use crate::boundary::*;
use crate::handles::hl_asset;
use crate::names::Names;
use crate::table;

/// A material's textures.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_slot {
    HL_SLOT_BASE_COLOR,
    HL_SLOT_METALLIC_ROUGHNESS,
    HL_SLOT_NORMAL,
    HL_SLOT_OCCLUSION,
    HL_SLOT_EMISSIVE,
    /// The first of those that its extensions name. The others follow it.
    HL_SLOT_EXTENSIONS,
}

/// What a material's alpha means.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_alpha_mode {
    HL_ALPHA_OPAQUE,
    HL_ALPHA_MASK,
    HL_ALPHA_BLEND,
}

/// A metallic-roughness material, as in glTF.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_material {
    pub size: u32,
    pub name: *const c_char,
    pub base_color: [f32; 4],
    pub emissive: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    /// An hl_alpha_mode.
    pub alpha_mode: u32,
    pub alpha_cutoff: f32,
    pub double_sided: bool,
    pub unlit: bool,
    /// For each hl_slot before HL_SLOT_EXTENSIONS.
    pub has_texture: [bool; 5],
    /// For each of those, its set of texture coordinates.
    pub tex_coord: [u8; 5],
    /// How many slots there are from HL_SLOT_EXTENSIONS on.
    pub extension_texture_count: u32,
    /// The shader that a material file names, as a path from the root, or null.
    pub shader: *const c_char,
    /// Its extensions, as a JSON object, or null.
    pub extensions: *const c_char,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_material {}

/// How neighbouring texels combine.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_filter {
    HL_FILTER_NEAREST,
    HL_FILTER_LINEAR,
    /// Between mip levels: only level 0 is used.
    HL_FILTER_NONE,
}

/// What lies beyond a texture's edge.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_wrap {
    HL_WRAP_REPEAT,
    HL_WRAP_MIRROR,
    HL_WRAP_CLAMP,
}

/// How a texture is sampled.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_sampler {
    /// Each an hl_filter.
    pub mag_filter: u32,
    pub min_filter: u32,
    pub mip_filter: u32,
    /// Each an hl_wrap: along u, and along v.
    pub wrap: [u32; 2],
}

impl From<Sampler> for hl_sampler {
    fn from(it: Sampler) -> Self {
        let filter = |filter| code(&[Some(Filter::Nearest), Some(Filter::Linear), None], &filter);
        Self {
            mag_filter: filter(Some(it.mag_filter)),
            min_filter: filter(Some(it.min_filter)),
            mip_filter: filter(it.mip_filter),
            wrap: it.wrap.map(|wrap| code(&[Wrap::Repeat, Wrap::Mirror, Wrap::Clamp], &wrap)),
        }
    }
}

/// One use of a texture in a material.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_texture_slot {
    pub size: u32,
    /// The set of texture coordinates.
    pub tex_coord: u32,
    /// Its key in a glTF, such as "normalTexture" or "KHR_materials_sheen.sheenColorTexture".
    pub name: *const c_char,
    pub sampler: hl_sampler,
    /// What is done to the coordinates first: scale, then rotation in radians, then offset.
    pub uv_scale: [f32; 2],
    pub uv_rotation: f32,
    pub uv_offset: [f32; 2],
    /// The same as the three columns of a matrix, by which (u, v, 1) is multiplied.
    pub uv_matrix: [[f32; 2]; 3],
    /// The linear texel that does least harm here while the texture is missing.
    pub placeholder: [u8; 4],
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 4],
}

impl Sized32 for hl_texture_slot {}

fn with_material<T>(
    asset: hl_asset,
    index: u32,
    act: impl FnOnce(&Material, &Names) -> Outcome<T>,
) -> Outcome<T> {
    if is::<Material>(asset) {
        let material = stable::<Material>(asset)?;
        return act(&material, material.names());
    }
    let model = stable::<Model>(asset)?;
    act(item(&model.materials, index, "material")?, model.names())
}

/// In the order of `hl_slot`.
fn own_slots(it: &Material) -> [(&str, Option<&TextureSlot>); 5] {
    [
        ("baseColorTexture", it.base_color_texture.as_ref()),
        ("metallicRoughnessTexture", it.metallic_roughness_texture.as_ref()),
        ("normalTexture", it.normal_texture.as_ref()),
        ("occlusionTexture", it.occlusion_texture.as_ref()),
        ("emissiveTexture", it.emissive_texture.as_ref()),
    ]
}

fn filled_slot(material: &Material, index: u32) -> Outcome<(&str, &TextureSlot)> {
    let of_extensions = material.extension_textures.iter().map(|(key, slot)| (&**key, Some(slot)));
    let all: Vec<_> = own_slots(material).into_iter().chain(of_extensions).collect();
    let (name, slot) = *item(&all, index, "slot")?;
    Ok((name, slot.ok_or_else(|| bad_argument("slot", "is empty"))?))
}

/// Fills in `out`, for one of a model's materials or for a material file. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_material(
    asset: hl_asset,
    material: u32,
    out: *mut hl_material,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            with_material(asset, material, |it, names| {
                (out.name, out.base_color, out.emissive) =
                    (names.keep(&it.name), it.base_color, it.emissive);
                (out.metallic, out.roughness) = (it.metallic, it.roughness);
                (out.normal_scale, out.occlusion_strength) =
                    (it.normal_scale, it.occlusion_strength);
                (out.alpha_mode, out.alpha_cutoff) = match it.alpha_mode {
                    AlphaMode::Mask(cutoff) => (hl_alpha_mode::HL_ALPHA_MASK as u32, cutoff),
                    AlphaMode::Blend => (hl_alpha_mode::HL_ALPHA_BLEND as u32, 0.0),
                    _ => (hl_alpha_mode::HL_ALPHA_OPAQUE as u32, 0.0),
                };
                (out.double_sided, out.unlit) = (it.double_sided, it.unlit);
                out.has_texture = own_slots(it).map(|(_, slot)| slot.is_some());
                out.tex_coord =
                    own_slots(it).map(|(_, slot)| slot.map_or(0, |slot| slot.tex_coord));
                out.extension_texture_count = it.extension_textures.len() as u32;
                out.shader = it.shader.as_ref().map_or(std::ptr::null(), |path| names.keep(path));
                (out.extensions, out.extras) =
                    (names.keep_json(&it.extensions), names.keep_json(&it.extras));
                Ok(())
            })
        })
    })
}

/// Fills in `out`, for an hl_slot of such a material that has a texture. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_texture_slot(
    asset: hl_asset,
    material: u32,
    slot: u32,
    out: *mut hl_texture_slot,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            with_material(asset, material, |material, names| {
                let (name, it) = filled_slot(material, slot)?;
                (out.name, out.tex_coord) = (names.keep(name), it.tex_coord.into());
                (out.sampler, out.placeholder) = (it.sampler.into(), it.placeholder);
                let UvTransform { offset, rotation, scale } = it.transform;
                (out.uv_scale, out.uv_rotation, out.uv_offset) = (scale, rotation, offset);
                let ((sin, cos), [u, v]) = (rotation.sin_cos(), scale);
                out.uv_matrix = [[cos * u, -sin * u], [sin * v, cos * v], offset];
                Ok(())
            })
        })
    })
}

/// Gives the texture in such a slot. It may have failed. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_material_texture(
    asset: hl_asset,
    material: u32,
    slot: u32,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            with_material(asset, material, |material, _| {
                Ok(hl_asset::new(&table::owner(asset.id)?, &filled_slot(material, slot)?.1.texture))
            })
        })
    })
}
