//! Reads meshes, the large primitives in parallel.

use std::collections::BTreeMap;
use std::sync::Arc;

use hitchless_core::{Attribute, Error, LoadContext, MeshData, MeshSettings, Result, Topology};

use super::accessor::Elements;
use super::document::Document;
use super::joints;
use super::schema::{self, Int, at, from_json};
use crate::Value;
use crate::geometry::{Geometry, Needs};
use crate::model::{Material, MeshGroup, MorphTarget, Primitive};

/// A primitive with this many vertices is worth a worker of its own.
const LARGE: usize = 8192;

pub(super) const DRACO: &str = "KHR_draco_mesh_compression";
const VARIANTS: &str = "KHR_materials_variants";

/// A primitive's geometry where it is compressed as a whole.
#[derive(Default)]
pub(super) struct Unpacked {
    pub(super) vertices: usize,
    pub(super) attributes: BTreeMap<String, Elements>,
    pub(super) indices: Vec<u32>,
}

pub(super) async fn read(
    ctx: &LoadContext,
    document: &Arc<Document>,
    materials: &[Material],
    settings: &MeshSettings,
) -> Result<Vec<MeshGroup>> {
    let root = &document.root;
    let mut plans = Vec::new();
    let joints = joints::fewest_by_mesh(root);
    for (mesh, raw) in root.meshes.iter().enumerate() {
        for (index, primitive) in raw.primitives.iter().enumerate() {
            let material = primitive.material.map(|i| i.of(materials, "materials")).transpose();
            let mut needs = Needs::of(material.map_err(at("meshes", mesh))?);
            for (_, material) in variants(root, primitive).map_err(at("meshes", mesh))? {
                needs = needs.and(Needs::of(materials.get(material)));
            }
            let needs = (needs, joints.get(&mesh).copied());
            let vertices = document.vertex_count(primitive);
            let mut child = None;
            if vertices >= LARGE {
                document.fetch_buffers(ctx, primitive).await?;
                let (document, settings) = (document.clone(), settings.clone());
                child = Some(ctx.child(move |ctx| async move {
                    let raw = &document.root.meshes[mesh].primitives[index];
                    read_primitive(&ctx, &document, raw, needs, &settings).await
                }));
            }
            plans.push((mesh, index, needs, vertices, child));
        }
        ctx.checkpoint().await;
    }

    let group = |raw: &schema::Mesh| MeshGroup {
        name: raw.name.clone().unwrap_or_default(),
        primitives: Vec::with_capacity(raw.primitives.len()),
        weights: raw.weights.clone(),
        extras: Value::from_json(&raw.extras),
    };
    let mut groups: Vec<MeshGroup> = root.meshes.iter().map(group).collect();
    let (total, mut done) = (plans.iter().map(|plan| plan.3 as f64).sum::<f64>(), 0.0);
    for (mesh, index, needs, vertices, child) in plans {
        let raw = &root.meshes[mesh].primitives[index];
        let primitive = match child {
            Some(child) => child.await,
            None => read_primitive(ctx, document, raw, needs, settings).await,
        };
        match primitive.map_err(at("primitives", index)).map_err(at("meshes", mesh))? {
            Some(primitive) => groups[mesh].primitives.push(primitive),
            None => {
                ctx.warn(format_args!("meshes[{mesh}]: primitives[{index}] has nothing to draw"))
            }
        }
        done += vertices as f64;
        ctx.progress(done / total);
    }
    Ok(groups)
}

/// The names of the model's material variants.
pub(super) fn variant_names(root: &schema::Root) -> Result<Vec<String>> {
    let all: Option<Vec<schema::Variant>> =
        from_json(&root.extensions[VARIANTS]["variants"], VARIANTS)?;
    Ok(all.into_iter().flatten().map(|variant| variant.name).collect())
}

/// The primitive's material in each variant that changes it.
fn variants(root: &schema::Root, raw: &schema::Primitive) -> Result<BTreeMap<usize, usize>> {
    let all = root.extensions[VARIANTS]["variants"].as_array().map_or(&[][..], Vec::as_slice);
    let mappings: Option<Vec<schema::Mapping>> =
        from_json(&raw.extensions[VARIANTS]["mappings"], VARIANTS)?;
    let mut materials = BTreeMap::new();
    for mapping in mappings.into_iter().flatten() {
        let material = mapping.material.within(&root.materials, "materials")?;
        for variant in mapping.variants {
            materials.insert(variant.within(all, "variants")?, material);
        }
    }
    Ok(materials)
}

impl Document {
    fn accessor(&self, index: Int) -> Option<&schema::Accessor> {
        self.root.accessors.get(index.0)
    }

    pub(super) fn vertex_count(&self, primitive: &schema::Primitive) -> usize {
        let positions =
            primitive.attributes.get("POSITION").and_then(|&index| self.accessor(index));
        positions.map_or(0, |accessor| accessor.count.0)
    }

    /// Reads the buffers of a primitive, so that its siblings do not each read them at once.
    async fn fetch_buffers(&self, ctx: &LoadContext, primitive: &schema::Primitive) -> Result<()> {
        let of_targets = primitive.targets.iter().flat_map(|target| target.values());
        let accessors = primitive.attributes.values().chain(&primitive.indices).chain(of_targets);
        let views: Vec<Int> =
            accessors.filter_map(|&index| self.accessor(index)?.buffer_view).collect();
        let draco: Option<Int> = from_json(&primitive.extensions[DRACO]["bufferView"], DRACO)?;
        for view in views.into_iter().chain(draco) {
            self.view(ctx, view).await?;
        }
        Ok(())
    }

    /// What a name in a primitive stands for; `None` if it is unknown.
    pub(super) fn attribute(&self, name: &str, accessor: Int) -> Option<Attribute> {
        let set = |prefix: &str| name.strip_prefix(prefix)?.parse().ok();
        match name {
            "POSITION" => Some(Attribute::Position),
            "NORMAL" => Some(Attribute::Normal),
            "TANGENT" => Some(Attribute::Tangent),
            _ if name.starts_with('_') => {
                let width = self.accessor(accessor)?.width().ok().filter(|&width| width <= 4)?;
                Some(Attribute::Custom(name.into(), width as u8))
            }
            _ => (set("TEXCOORD_").map(Attribute::TexCoord))
                .or_else(|| set("COLOR_").map(Attribute::Color))
                .or_else(|| set("JOINTS_").map(Attribute::Joints))
                .or_else(|| set("WEIGHTS_").map(Attribute::Weights)),
        }
    }

    /// Reads the attributes of a primitive or of one of its morph targets.
    async fn attributes(
        &self,
        ctx: &LoadContext,
        named: &BTreeMap<String, Int>,
        unpacked: &BTreeMap<String, Elements>,
        vertices: usize,
        is_target: bool,
    ) -> Result<Vec<(Attribute, Vec<f32>)>> {
        let mut attributes = Vec::with_capacity(named.len());
        for (name, &accessor) in named {
            let Some(attribute) = self.attribute(name, accessor) else {
                ctx.warn(format_args!("the attribute {name} is unknown and left out"));
                continue;
            };
            let width = attribute.components();
            let short = matches!(attribute, Attribute::Color(_))
                || (is_target && attribute == Attribute::Tangent);
            let stored_width = match (&attribute, self.accessor(accessor)) {
                (Attribute::TexCoord(_), Some(stored)) if stored.r#type == "VEC3" => 3,
                _ => width,
            };
            let widths = stored_width - usize::from(short)..=stored_width;
            let mut values = self
                .floats_from(
                    ctx,
                    (accessor, unpacked.get(name)),
                    widths,
                    if is_target { 0.0 } else { 1.0 },
                )
                .await?;
            if stored_width > width {
                drop_third_values(ctx, name, &mut values).await;
            }
            if values.len() != vertices * width {
                let count = values.len() / width;
                return Err(Error::malformed(format_args!(
                    "{name} has {count} of {vertices} vertices"
                )));
            }
            attributes.push((attribute, values));
        }
        Ok(attributes)
    }
}

/// Makes pairs of texture coordinates that are stored in threes, as assimp writes them.
async fn drop_third_values(ctx: &LoadContext, name: &str, values: &mut Vec<f32>) {
    let (vertices, mut is_used) = (values.len() / 3, false);
    for vertex in 0..vertices {
        is_used |= values[3 * vertex + 2] != 0.0;
        values.copy_within(3 * vertex..3 * vertex + 2, 2 * vertex);
        if vertex % LARGE == LARGE - 1 {
            ctx.checkpoint().await;
        }
    }
    values.truncate(2 * vertices);
    if is_used {
        ctx.warn(format_args!("{name} has three values, of which the third is left out"));
    }
}

/// `None` for a primitive with nothing to draw, which the specification says to skip. `joints` is
/// their number in the smallest skin that deforms it.
async fn read_primitive(
    ctx: &LoadContext,
    document: &Document,
    raw: &schema::Primitive,
    (needs, joints): (Needs, Option<usize>),
    settings: &MeshSettings,
) -> Result<Option<Primitive>> {
    raw.attributes
        .get("POSITION")
        .map(|i| i.of(&document.root.accessors, "accessors"))
        .transpose()?;
    #[cfg(feature = "draco")]
    let unpacked = Box::pin(document.unpack_draco(ctx, raw)).await?;
    #[cfg(not(feature = "draco"))]
    let unpacked = None;
    let is_unpacked = unpacked.is_some();
    let Unpacked { vertices, attributes, indices } = match unpacked {
        Some(unpacked) => unpacked,
        None => Unpacked { vertices: document.vertex_count(raw), ..Unpacked::default() },
    };
    if vertices == 0 {
        return Ok(None);
    }
    let mut mesh = MeshData::default();
    mesh.attributes =
        document.attributes(ctx, &raw.attributes, &attributes, vertices, false).await?;
    drop(attributes);
    if let Some(joints) = joints {
        joints::check(ctx, &mut mesh, joints).await?;
    }
    if is_unpacked {
        mesh.indices = Some(indices);
    } else if let Some(indices) = raw.indices {
        mesh.indices = Some(document.indices(ctx, indices).await?);
    }
    let stored_indices = mesh.indices.as_ref().map_or(0, Vec::len) as u32;
    let mut targets = Vec::with_capacity(raw.targets.len());
    for target in &raw.targets {
        targets.push(MorphTarget {
            offsets: document.attributes(ctx, target, &BTreeMap::new(), vertices, true).await?,
        });
    }

    let mut geometry = Geometry::new(ctx, mesh, targets).await?;
    // Draco gives a list of triangles, also for a strip.
    match raw.mode.filter(|_| !is_unpacked).map_or(4, |mode| mode.0) {
        0 => geometry.mesh.topology = Topology::Points,
        1 => geometry.mesh.topology = Topology::Lines,
        2 => geometry.close_loop().await?,
        3 => geometry.mesh.topology = Topology::LineStrip,
        4 => geometry.mesh.topology = Topology::Triangles,
        5 => geometry.mesh.topology = Topology::TriangleStrip,
        6 => geometry.unfold_fan().await?,
        other => return Err(Error::malformed(format_args!("{other} is no mode"))),
    }
    let is_surface =
        matches!(geometry.mesh.topology, Topology::Triangles | Topology::TriangleStrip);
    if geometry.corners() < if is_surface { 3 } else { 1 } {
        return Ok(None);
    }
    if is_surface {
        Box::pin(needs.meet(&mut geometry, settings)).await?;
    }

    let Geometry { mesh, targets, .. } = geometry;
    Ok(Some(Primitive {
        mesh: ctx.upload_mesh(mesh, settings).await?,
        material: raw.material.map(|index| index.0),
        variants: variants(&document.root, raw)?,
        targets: targets.into(),
        stored_vertices: vertices as u32,
        stored_indices,
        extensions: Value::from_json(&raw.extensions),
        extras: Value::from_json(&raw.extras),
    }))
}
