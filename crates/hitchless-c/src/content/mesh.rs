//! Geometry: meshes, their primitives, and the values on their vertices.

use std::ffi::c_char;

use hitchless::model::Primitive;
use hitchless::{Attribute, Buffer, IndexFormat, Mesh, MeshData, Model, Terrain, Topology};

use super::{decoded, is, list, or_minus_one, or_null, stable};
use crate::boundary::*;
use crate::handles::hl_asset;
use crate::names::Names;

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

/// Primitives that are placed together.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_mesh {
    pub size: u32,
    pub primitive_count: u32,
    pub name: *const c_char,
    /// The default weight of each morph target.
    pub weights: *const f32,
    pub weight_count: usize,
    /// The file's own data for the game, as JSON, or null. The morph targets' names are often here.
    pub extras: *const c_char,
}

impl Sized32 for hl_mesh {}

/// Geometry for one draw call. All of it, and its morph targets, change with HL_EVENT_SWAPPED.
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
    /// See hl_asset_get_attribute, which also has those that are no hl_attribute.
    pub attribute_count: u32,
    pub morph_target_count: u32,
    /// The metres that the way from 0 to 1 in its first texture coordinates covers, on average.
    pub uv_span: f32,
    /// How many the file has, before normals or tangents split any.
    pub stored_vertices: u32,
    pub stored_indices: u32,
    /// Its extensions, as a JSON object, or null.
    pub extensions: *const c_char,
    /// The file's own data for the game, as JSON, or null.
    pub extras: *const c_char,
}

impl Sized32 for hl_primitive {}

/// One attribute of all vertices, or of all instances.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_values {
    pub size: u32,
    /// An hl_attribute, or -1 if it is none of those.
    pub attribute: i32,
    /// As in a glTF, such as "JOINTS_1" or "_TEMPERATURE".
    pub name: *const c_char,
    /// How many numbers each vertex or instance has.
    pub components: u32,
    /// In a vertex of the vertex buffer, or -1.
    pub offset: i32,
    /// A primitive has these only with `keep_data`; else null.
    pub values: *const f32,
    pub value_count: usize,
}

impl Sized32 for hl_values {}

impl hl_values {
    pub(super) fn of(attribute: &Attribute, values: &[f32], names: &Names) -> Self {
        let name = match attribute {
            Attribute::Position => "POSITION".to_owned(),
            Attribute::Normal => "NORMAL".to_owned(),
            Attribute::Tangent => "TANGENT".to_owned(),
            Attribute::TexCoord(set) => format!("TEXCOORD_{set}"),
            Attribute::Color(set) => format!("COLOR_{set}"),
            Attribute::Joints(set) => format!("JOINTS_{set}"),
            Attribute::Weights(set) => format!("WEIGHTS_{set}"),
            Attribute::Custom(name, _) => name.to_string(),
            _ => String::new(),
        };
        let (values, value_count) = list(values);
        Self {
            attribute: or_minus_one(ATTRIBUTES.iter().position(|known| known == attribute)),
            name: names.keep(&name),
            components: attribute.components() as u32,
            offset: -1,
            values,
            value_count,
            ..Self::zeroed()
        }
    }
}

/// What a morph target adds to each vertex at weight 1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_morph_target {
    pub size: u32,
    /// See hl_asset_get_morph_attribute, which also has those that are no hl_attribute.
    pub attribute_count: u32,
    /// For each hl_attribute that it moves, vertex after vertex; else null. A tangent's fourth is 0.
    pub offsets: [*const f32; 8],
}

impl Sized32 for hl_morph_target {}

/// Triangles that the engine has made.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hl_mesh_data {
    pub size: u32,
    pub vertex_count: u32,
    /// The values of each hl_attribute, or null. Positions are required.
    pub attributes: [*const f32; 8],
    pub index_count: u32,
    pub indices: *const u32,
}

impl Sized32 for hl_mesh_data {}

impl hl_mesh_data {
    /// A copy of it.
    pub(crate) fn read(&self) -> Outcome<MeshData> {
        let mut mesh = MeshData::default();
        for (attribute, values) in ATTRIBUTES.into_iter().zip(self.attributes) {
            if !values.is_null() {
                let values = values
                    .slice(self.vertex_count as usize * attribute.components(), "attributes")?;
                mesh.attributes.push((attribute, values.to_vec()));
            }
        }
        let indices = self.indices.slice(self.index_count as usize, "indices")?;
        mesh.indices = (!indices.is_empty()).then(|| indices.to_vec());
        Ok(mesh)
    }
}

/// A primitive of a model, a chunk of a terrain, or a mesh by itself.
struct Found<'a> {
    mesh: &'a Mesh,
    /// How many it is one of.
    count: usize,
    in_model: Option<&'a Primitive>,
    names: &'a Names,
}

impl Found<'_> {
    /// Those in the vertex buffer, and then those that are only kept.
    fn attributes(&self) -> Vec<&Attribute> {
        let kept = self.mesh.data.iter().flat_map(|data| &data.attributes).map(|(it, _)| it);
        let only_kept = kept.filter(|attribute| self.mesh.stream(attribute).is_none());
        self.mesh.layout.iter().map(|stream| &stream.attribute).chain(only_kept).collect()
    }

    fn morph_offsets(&self, target: u32) -> Outcome<&[(Attribute, Vec<f32>)]> {
        let all = self.in_model.map_or(&[][..], |primitive| &primitive.targets);
        Ok(&item(all, target, "target")?.offsets)
    }
}

fn with_primitive<T>(
    asset: hl_asset,
    mesh: u32,
    index: u32,
    act: impl FnOnce(Found<'_>) -> Outcome<T>,
) -> Outcome<T> {
    if is::<Mesh>(asset) {
        let mesh = decoded::<Mesh>(asset)?;
        return act(Found { mesh: &mesh, count: 1, in_model: None, names: mesh.names() });
    }
    if is::<Terrain>(asset) {
        let terrain = decoded::<Terrain>(asset)?;
        let (mesh, count) = (item(&terrain.chunks, index, "index")?, terrain.chunks.len());
        return act(Found { mesh, count, in_model: None, names: terrain.names() });
    }
    let model = decoded::<Model>(asset)?;
    let all = &item(&model.meshes, mesh, "mesh")?.primitives;
    let it = item(all, index, "index")?;
    act(Found { mesh: &it.mesh, count: all.len(), in_model: Some(it), names: model.names() })
}

fn describe(mesh: &Mesh, out: &mut hl_primitive) {
    use Topology::{LineStrip, Lines, Points, TriangleStrip, Triangles};
    let reach = |buffer: &Buffer| {
        (buffer.gpu::<(u64, hitchless::BufferDesc)>().map_or(0, |it| it.0), or_null(buffer.data()))
    };
    out.topology = code(&[Points, Lines, LineStrip, Triangles, TriangleStrip], &mesh.topology);
    (out.vertex_count, out.bounds, out.uv_span) = (mesh.vertex_count, mesh.bounds, mesh.uv_span);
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

/// Fills in `out`, for a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_mesh(
    asset: hl_asset,
    index: u32,
    out: *mut hl_mesh,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            let model = stable::<Model>(asset)?;
            let mesh = item(&model.meshes, index, "index")?;
            (out.name, out.primitive_count) =
                (model.names().keep(&mesh.name), mesh.primitives.len() as u32);
            (out.weights, out.weight_count) = list(&mesh.weights);
            out.extras = model.names().keep_json(&mesh.extras);
            Ok(())
        })
    })
}

/// Fills in `out`, for a model, a terrain, or a mesh that a scope or a loader has made. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_primitive(
    asset: hl_asset,
    mesh: u32,
    index: u32,
    out: *mut hl_primitive,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            with_primitive(asset, mesh, index, |found| {
                describe(found.mesh, out);
                (out.primitive_count, out.attribute_count) =
                    (found.count as u32, found.attributes().len() as u32);
                out.material = or_minus_one(found.in_model.and_then(|it| it.material));
                if let Some(it) = found.in_model {
                    out.morph_target_count = it.targets.len() as u32;
                    (out.stored_vertices, out.stored_indices) =
                        (it.stored_vertices, it.stored_indices);
                    out.extensions = found.names.keep_json(&it.extensions);
                    out.extras = found.names.keep_json(&it.extras);
                }
                Ok(())
            })
        })
    })
}

/// Fills in `out` with one of the attributes of such a primitive. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_attribute(
    asset: hl_asset,
    mesh: u32,
    primitive: u32,
    index: u32,
    out: *mut hl_values,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            with_primitive(asset, mesh, primitive, |found| {
                let attribute = *item(&found.attributes(), index, "index")?;
                let kept = found.mesh.data.as_ref().and_then(|data| data.get(attribute));
                *out = hl_values::of(attribute, kept.unwrap_or_default(), found.names);
                out.offset = found.mesh.stream(attribute).map_or(-1, |stream| stream.offset as i32);
                Ok(())
            })
        })
    })
}

/// Fills in `out`, for a primitive of a model. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_morph_target(
    asset: hl_asset,
    mesh: u32,
    primitive: u32,
    target: u32,
    out: *mut hl_morph_target,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            with_primitive(asset, mesh, primitive, |found| {
                let all = found.morph_offsets(target)?;
                let offsets_of =
                    |wanted| all.iter().find(|(it, _)| *it == wanted).map(|(_, values)| &**values);
                (out.attribute_count, out.offsets) =
                    (all.len() as u32, ATTRIBUTES.map(offsets_of).map(or_null));
                Ok(())
            })
        })
    })
}

/// Fills in `out` with one of the attributes that a morph target moves. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_morph_attribute(
    asset: hl_asset,
    mesh: u32,
    primitive: u32,
    target: u32,
    index: u32,
    out: *mut hl_values,
) -> hl_status {
    call(|| {
        fill(out, |out| {
            with_primitive(asset, mesh, primitive, |found| {
                let (attribute, values) = item(found.morph_offsets(target)?, index, "index")?;
                *out = hl_values::of(attribute, values, found.names);
                Ok(())
            })
        })
    })
}

/// Gives the material that a primitive has in one of its model's variants, as an index or -1. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hl_asset_get_variant_material(
    asset: hl_asset,
    mesh: u32,
    primitive: u32,
    variant: u32,
    out: *mut i32,
) -> hl_status {
    call(|| {
        put(out, || {
            let model = stable::<Model>(asset)?;
            item(&model.variants, variant, "variant")?;
            let it = item(&item(&model.meshes, mesh, "mesh")?.primitives, primitive, "primitive")?;
            Ok(or_minus_one(it.variants.get(&(variant as usize)).copied().or(it.material)))
        })
    })
}
