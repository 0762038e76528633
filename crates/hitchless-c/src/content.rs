//! Reading what is decoded. All of it can be read as soon as it is, before its upload.

use std::ffi::c_char;
use std::sync::Arc;

use hitchless::model::{AlphaMode, Material, Transform};
use hitchless::{
    Asset, Attribute, Buffer, IndexFormat, Mesh, Model, Sound, Terrain, Texture, TextureDesc,
    Topology,
};

use crate::boundary::hl_status::HL_ERROR_NOT_READY;
use crate::boundary::*;
use crate::handles::hl_asset;
use crate::table;
use crate::uploader::hl_texture;

/// What a value on each vertex means. All are floats, except that joints in a vertex buffer are 16-bit integers.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_attribute {
    /// Three.
    HL_ATTRIBUTE_POSITION,
    /// Three.
    HL_ATTRIBUTE_NORMAL,
    /// Four.
    HL_ATTRIBUTE_TANGENT,
    /// Two.
    HL_ATTRIBUTE_TEXCOORD_0,
    HL_ATTRIBUTE_TEXCOORD_1,
    /// Four.
    HL_ATTRIBUTE_COLOR,
    /// Four.
    HL_ATTRIBUTE_JOINTS,
    /// Four.
    HL_ATTRIBUTE_WEIGHTS,
}

pub(crate) const ATTRIBUTES: [Attribute; 8] = {
    use Attribute::{Color, Joints, Normal, Position, Tangent, TexCoord, Weights};
    [Position, Normal, Tangent, TexCoord(0), TexCoord(1), Color(0), Joints(0), Weights(0)]
};

/// How vertices join up.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)]
pub enum hl_topology {
    HL_TOPOLOGY_POINTS,
    HL_TOPOLOGY_LINES,
    HL_TOPOLOGY_LINE_STRIP,
    HL_TOPOLOGY_TRIANGLES,
    HL_TOPOLOGY_TRIANGLE_STRIP,
}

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

/// Scale, then rotation, then translation. Where you give one, a rotation or scale of all zeros is none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_transform {
    pub position: [f32; 3],
    /// A quaternion, as x, y, z, w.
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

impl From<Transform> for hl_transform {
    fn from(Transform { position, rotation, scale }: Transform) -> Self {
        Self { position, rotation, scale }
    }
}

/// The sizes of the lists of a model. A terrain is one mesh, whose primitives are its chunks.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_model {
    pub size: u32,
    pub node_count: u32,
    pub mesh_count: u32,
    pub material_count: u32,
}

impl Sized32 for hl_model {}

/// A place in a model's hierarchy.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_node {
    pub size: u32,
    pub name: *const c_char,
    /// An index, or -1.
    pub parent: i32,
    /// An index, or -1.
    pub mesh: i32,
    /// Of that mesh.
    pub primitive_count: u32,
    /// Relative to its parent.
    pub transform: hl_transform,
    /// Whether the file hides it or a node above it, so that its mesh is not to be drawn.
    pub is_hidden: bool,
    /// Zero. It leaves no padding in which a later field could hide.
    pub reserved: [u8; 3],
}

impl Sized32 for hl_node {}

/// Geometry for one draw call. Its pointers last while you hold the asset, until a reload.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_primitive {
    pub size: u32,
    /// In its mesh.
    pub primitive_count: u32,
    /// An hl_topology.
    pub topology: u32,
    /// An index, or -1.
    pub material: i32,
    pub vertex_count: u32,
    /// 0 if it has no indices.
    pub index_count: u32,
    pub index_bytes: u32,
    pub stride: u32,
    /// Of each hl_attribute in a vertex, or -1.
    pub offsets: [i32; 8],
    /// The uploader's buffers, once they are uploaded; else 0.
    pub vertex_gpu: u64,
    pub index_gpu: u64,
    /// Those buffers' bytes, if there is no uploader; else null.
    pub vertex_data: *const u8,
    pub index_data: *const u8,
    /// With `keep_data`: the values of each hl_attribute that the file has, side by side; else null.
    pub attributes: [*const f32; 8],
    /// Likewise.
    pub indices: *const u32,
    /// The least and the greatest corner.
    pub bounds: [[f32; 3]; 2],
}

impl Sized32 for hl_primitive {}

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
    /// For each hl_slot.
    pub has_texture: [bool; 5],
    /// For each hl_slot, its set of texture coordinates.
    pub tex_coord: [u8; 5],
}

impl Sized32 for hl_material {}

/// A decoded sound.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_sound {
    pub size: u32,
    pub sample_rate: u32,
    pub channels: u32,
    pub frames: usize,
    /// Frame after frame. They last while you hold the asset, until a reload.
    pub samples: *const f32,
}

impl Sized32 for hl_sound {}

pub(crate) fn decoded<T: Asset>(asset: hl_asset) -> Outcome<Arc<T>> {
    let handle = asset.handle()?;
    handle.error().map_or(Ok(()), Err)?;
    let typed = handle.typed::<T>().ok_or_else(|| bad_argument("asset", "is of another type"))?;
    typed.partial().ok_or_else(|| {
        Failure(HL_ERROR_NOT_READY, format!("{}: it is not decoded yet", handle.path()))
    })
}

fn is<T: Asset>(asset: hl_asset) -> bool {
    asset.handle().is_ok_and(|handle| handle.typed::<T>().is_some())
}

fn or_null<T>(values: Option<&[T]>) -> *const T {
    values.map_or(std::ptr::null(), <[T]>::as_ptr)
}

fn or_minus_one(index: Option<usize>) -> i32 {
    index.map_or(-1, |index| index as i32)
}

fn with_material<T>(
    asset: hl_asset,
    index: u32,
    act: impl FnOnce(&Material) -> Outcome<T>,
) -> Outcome<T> {
    match is::<Material>(asset) {
        true => act(&*decoded::<Material>(asset)?),
        false => act(item(&decoded::<Model>(asset)?.materials, index, "material")?),
    }
}

fn slots(it: &Material) -> [Option<&hitchless::model::TextureSlot>; 5] {
    [
        &it.base_color_texture,
        &it.metallic_roughness_texture,
        &it.normal_texture,
        &it.occlusion_texture,
        &it.emissive_texture,
    ]
    .map(Option::as_ref)
}

fn describe(mesh: &Mesh, count: usize, material: Option<usize>, out: &mut hl_primitive) {
    use Topology::{LineStrip, Lines, Points, TriangleStrip, Triangles};
    let reach = |buffer: &Buffer| {
        (buffer.gpu::<(u64, hitchless::BufferDesc)>().map_or(0, |it| it.0), or_null(buffer.data()))
    };
    (out.primitive_count, out.material) = (count as u32, or_minus_one(material));
    out.topology = code(&[Points, Lines, LineStrip, Triangles, TriangleStrip], &mesh.topology);
    (out.vertex_count, out.bounds) = (mesh.vertex_count, mesh.bounds);
    out.stride = mesh.layout.first().map_or(0, |stream| stream.stride as u32);
    out.offsets = ATTRIBUTES
        .map(|attribute| mesh.stream(&attribute).map_or(-1, |stream| stream.offset as i32));
    (out.vertex_gpu, out.vertex_data) = reach(&mesh.vertices);
    if let Some(indices) = &mesh.indices {
        (out.index_count, out.index_bytes) =
            (indices.count, if indices.format == IndexFormat::U16 { 2 } else { 4 });
        (out.index_gpu, out.index_data) = reach(&indices.buffer);
    }
    if let Some(data) = &mesh.data {
        (out.attributes, out.indices) =
            (ATTRIBUTES.map(|it| or_null(data.get(&it))), or_null(data.indices.as_deref()));
    }
}

/// Fills in `out`, for a texture. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_texture(asset: hl_asset, out: *mut hl_texture) -> hl_status {
    call(|| {
        fill(out, |out| {
            let texture = decoded::<Texture>(asset)?;
            *out = hl_texture::of(
                texture.desc(),
                texture.gpu::<(u64, TextureDesc)>().map_or(0, |it| it.0),
            );
            (out.data, out.data_size) =
                (or_null(texture.data()), texture.data().map_or(0, <[u8]>::len));
            Ok(())
        })
    })
}

/// Fills in `out`, for a model or a terrain. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_model(asset: hl_asset, out: *mut hl_model) -> hl_status {
    call(|| {
        fill(out, |out| {
            let counts = match is::<Terrain>(asset) {
                true => decoded::<Terrain>(asset).map(|_| [0, 1, 0]),
                false => decoded::<Model>(asset)
                    .map(|it| [it.nodes.len(), it.meshes.len(), it.materials.len()]),
            };
            [out.node_count, out.mesh_count, out.material_count] =
                counts?.map(|count| count as u32);
            Ok(())
        })
    })
}

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_node(
    asset: hl_asset,
    index: u32,
    out: *mut hl_node,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = decoded::<Model>(asset)?;
            let node = item(&model.nodes, index, "index")?;
            (out.name, out.transform) = (lend(&node.name), node.transform.into());
            (out.parent, out.mesh) = (or_minus_one(node.parent), or_minus_one(node.mesh));
            out.is_hidden = !node.is_shown;
            out.primitive_count =
                node.mesh.map_or(0, |mesh| model.meshes[mesh].primitives.len() as u32);
            Ok(())
        })
    })
}

/// Fills in `out`, for a model, a terrain, or a mesh that a scope has made. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_primitive(
    asset: hl_asset,
    mesh: u32,
    index: u32,
    out: *mut hl_primitive,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            if is::<Mesh>(asset) {
                describe(&*decoded::<Mesh>(asset)?, 1, None, out);
            } else if is::<Terrain>(asset) {
                let chunks = &decoded::<Terrain>(asset)?.chunks;
                describe(item(chunks, index, "index")?, chunks.len(), None, out);
            } else {
                let model = decoded::<Model>(asset)?;
                let all = &item(&model.meshes, mesh, "mesh")?.primitives;
                item(all, index, "index")
                    .map(|it| describe(&it.mesh, all.len(), it.material, out))?;
            }
            Ok(())
        })
    })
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
            with_material(asset, material, |it| {
                (out.name, out.base_color, out.emissive) =
                    (lend(&it.name), it.base_color, it.emissive);
                (out.metallic, out.roughness) = (it.metallic, it.roughness);
                (out.normal_scale, out.occlusion_strength) =
                    (it.normal_scale, it.occlusion_strength);
                (out.alpha_mode, out.alpha_cutoff) = match it.alpha_mode {
                    AlphaMode::Mask(cutoff) => (hl_alpha_mode::HL_ALPHA_MASK as u32, cutoff),
                    AlphaMode::Blend => (hl_alpha_mode::HL_ALPHA_BLEND as u32, 0.0),
                    _ => (hl_alpha_mode::HL_ALPHA_OPAQUE as u32, 0.0),
                };
                (out.double_sided, out.unlit) = (it.double_sided, it.unlit);
                out.has_texture = slots(it).map(|slot| slot.is_some());
                out.tex_coord = slots(it).map(|slot| slot.map_or(0, |slot| slot.tex_coord));
                Ok(())
            })
        })
    })
}

/// Gives the texture in an hl_slot of such a material. It may have failed. `out` is yours. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_material_texture(
    asset: hl_asset,
    material: u32,
    slot: u32,
    out: *mut hl_asset,
) -> hl_status {
    call(|| {
        put(out, || {
            with_material(asset, material, |it| {
                let slot = item(&slots(it), slot, "slot")?
                    .ok_or_else(|| bad_argument("slot", "is empty"))?;
                Ok(hl_asset::new(&table::owner(asset.id)?, &slot.texture))
            })
        })
    })
}

/// Gives the height of a terrain at a point. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_height_at(
    asset: hl_asset,
    x: f32,
    z: f32,
    out: *mut f32,
) -> hl_status {
    call(|| put(out, || Ok(decoded::<Terrain>(asset)?.height_at(x, z))))
}

/// Fills in `out`, for a sound. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_sound(asset: hl_asset, out: *mut hl_sound) -> hl_status {
    call(|| {
        fill(out, |out| {
            let sound = decoded::<Sound>(asset)?;
            (out.sample_rate, out.channels) = (sound.sample_rate, sound.channels as u32);
            (out.frames, out.samples) = (sound.frames(), sound.samples.as_ptr());
            Ok(())
        })
    })
}
