//! A cooked model: its structure, and after that the vertices and indices of each primitive, ready to copy.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use hitchless_core::__private::{CookedFile, FormReader, PackedMesh};
use hitchless_core::{
    Attribute, Dependency, Error, IndexFormat, LoadContext, Loader, MeshSettings, Result, Texture,
    TextureSettings, Topology,
};

use super::codec::{Decoder, Encoder, Stored, damaged};
use super::picture::{self, Meaning};
use crate::geometry::{Geometry, Needs};
use crate::model::{Animation, Material, MeshGroup, Model, ModelSettings, MorphTarget, Primitive};
use crate::{__stored_enum as stored_enum, __stored_struct as stored_struct, Value};

/// The label of the form.
pub const FORM: &str = "model";

/// How a model finds one of its textures.
struct TextureSource {
    /// The picture's file, or the one by which other models share a texture that was mixed from files.
    /// `None` for the model's own.
    file: Option<String>,
    /// With this, the picture is a form of the model, and this is its label as an asset.
    part: Option<String>,
    meaning: Meaning,
}

/// A primitive without its vertices and indices.
struct Outline {
    topology: Topology,
    attributes: Vec<Attribute>,
    vertex_bytes: u64,
    indices: Option<(IndexFormat, u32)>,
    bounds: [[f32; 3]; 2],
    material: Option<usize>,
    variants: BTreeMap<usize, usize>,
    stored_vertices: u32,
    stored_indices: u32,
    extensions: Value,
    extras: Value,
}

stored_enum!(Meaning { 0 => Color, 1 => Coverage, 2 => Data });
stored_struct!(TextureSource { file, part, meaning });
stored_struct!(Outline {
    topology,
    attributes,
    vertex_bytes,
    indices,
    bounds,
    material,
    variants,
    stored_vertices,
    stored_indices,
    extensions,
    extras
});

/// The textures of a model, each once, in the order in which its cooked form numbers them.
pub fn textures(model: &Model) -> Vec<Dependency<Texture>> {
    let of_materials =
        model.materials.iter().flat_map(Material::textures).map(|slot| &slot.texture);
    let mut seen = HashSet::new();
    let all = of_materials.chain(model.images.iter().flat_map(|image| &image.texture));
    all.filter(|texture| seen.insert(texture.id())).cloned().collect()
}

/// What the labels of the forms of a model's own picture begin with, by its number among [`textures`].
pub fn picture_prefix(number: usize) -> String {
    format!("picture {number} ")
}

/// The cooked form of the model at `path`, in sections. Its meshes must be in main memory, in the
/// default layout.
pub fn write(model: &Model, path: &str) -> Result<Vec<Vec<u8>>> {
    let unfit = || Error::malformed("the model was not loaded for cooking");
    let (mut out, mut sections, mut sources) = (Encoder::default(), Vec::new(), Vec::new());
    for (number, texture) in textures(model).iter().enumerate() {
        let (file, part, settings) = texture.origin().ok_or_else(unfit)?;
        let file = Some(file.to_string()).filter(|file| part.is_none() || file != path);
        sources.push(TextureSource {
            file,
            part: part.map(String::from),
            meaning: Meaning::of(settings),
        });
        out.textures.insert(texture.id(), number);
    }
    let out = &mut out;
    // No field is left out unseen.
    let Model {
        scenes,
        default_scene,
        nodes,
        meshes,
        materials,
        variants,
        images,
        skins,
        animations,
        cameras,
        lights,
        extensions_required,
        extensions,
        extras,
        attachment: _,
        cpu_bytes,
    } = model;
    0_u64.put(out);
    sources.put(out);
    materials.put(out);
    images.put(out);
    variants.put(out);
    scenes.put(out);
    default_scene.put(out);
    nodes.put(out);
    skins.put(out);
    cameras.put(out);
    lights.put(out);
    extensions_required.put(out);
    extensions.put(out);
    extras.put(out);
    cpu_bytes.put(out);
    animations.len().put(out);
    for animation in animations {
        animation.put(out);
        animation.channels.put(out);
        animation.pointers.put(out);
    }
    meshes.len().put(out);
    for MeshGroup { name, primitives, weights, extras } in meshes {
        name.put(out);
        weights.put(out);
        extras.put(out);
        primitives.len().put(out);
        for primitive in primitives {
            let mesh = &primitive.mesh;
            let vertices = mesh.vertices.data().ok_or_else(unfit)?;
            outline(primitive, vertices.len() as u64).put(out);
            out.put_list(&primitive.targets);
            sections.push(vertices.to_vec());
            if let Some(indices) = &mesh.indices {
                sections.push(indices.buffer.data().ok_or_else(unfit)?.to_vec());
            }
        }
    }
    let mut structure = std::mem::take(&mut out.bytes);
    let len = structure.len() as u64 - 8;
    structure[..8].copy_from_slice(&len.to_le_bytes());
    sections.insert(0, structure);
    Ok(sections)
}

fn outline(primitive: &Primitive, vertex_bytes: u64) -> Outline {
    let Primitive {
        mesh,
        material,
        variants,
        targets: _,
        stored_vertices,
        stored_indices,
        extensions,
        extras,
    } = primitive.clone();
    Outline {
        topology: mesh.topology,
        attributes: mesh.layout.iter().map(|stream| stream.attribute.clone()).collect(),
        vertex_bytes,
        indices: mesh.indices.map(|indices| (indices.format, indices.count)),
        bounds: mesh.bounds,
        material,
        variants,
        stored_vertices,
        stored_indices,
        extensions,
        extras,
    }
}

/// The model, if the asset's file is a cooked one.
pub(crate) async fn load(ctx: &LoadContext, settings: &ModelSettings) -> Result<Option<Model>> {
    match ctx.cooked().await?.filter(|file| file.has(FORM)) {
        Some(file) => Box::pin(read(ctx, &file, settings)).await.map(Some),
        None => Ok(None),
    }
}

async fn read(
    ctx: &LoadContext,
    file: &Arc<dyn CookedFile>,
    settings: &ModelSettings,
) -> Result<Model> {
    let mut reader = FormReader::open(ctx, &**file, FORM).await?;
    reader.want(0..reader.size());
    let len = Decoder::new(&reader.read(8).await?).take()?;
    let structure = reader.read(len).await?;
    let input = &mut Decoder::new(&structure);

    // Pictures first: they are most of the work, and other workers can start on them.
    for (number, source) in input.take_list::<TextureSource>(ctx).await?.into_iter().enumerate() {
        let settings = source.meaning.apply_to(settings.textures);
        input.textures.push(match (source.file, source.part) {
            (Some(path), None) => ctx.depend(&path, settings),
            (shared, Some(label)) => {
                ctx.derive(shared.as_deref(), &label, settings, OwnPicture(file.clone(), number))
            }
            (None, None) => return Err(damaged()),
        });
        ctx.checkpoint().await;
    }
    let mut model = Model {
        materials: input.take_list(ctx).await?,
        images: input.take_list(ctx).await?,
        variants: input.take_list(ctx).await?,
        scenes: input.take_list(ctx).await?,
        default_scene: input.take()?,
        nodes: input.take_list(ctx).await?,
        skins: input.take_list(ctx).await?,
        cameras: input.take_list(ctx).await?,
        lights: input.take_list(ctx).await?,
        extensions_required: input.take()?,
        extensions: input.take()?,
        extras: input.take()?,
        cpu_bytes: input.take()?,
        ..Model::default()
    };
    for material in &mut model.materials {
        settings.add_pipelines(ctx, material);
        ctx.checkpoint().await;
    }
    for _ in 0..input.take_len()? {
        let mut animation: Animation = input.take()?;
        animation.channels = input.take_list(ctx).await?;
        animation.pointers = input.take_list(ctx).await?;
        model.animations.push(animation);
        ctx.checkpoint().await;
    }
    let mut done = len;
    for _ in 0..input.take_len()? {
        let (name, weights, extras) = (input.take()?, input.take()?, input.take()?);
        let mut group = MeshGroup { name, primitives: Vec::new(), weights, extras };
        for _ in 0..input.take_len()? {
            let (outline, targets) = (input.take::<Outline>()?, input.take_list(ctx).await?);
            done = done.saturating_add(outline.vertex_bytes);
            let geometry = read_geometry(&mut reader, &outline).await?;
            group.primitives.push(
                primitive(ctx, &model, (outline, geometry, targets), &settings.meshes).await?,
            );
            ctx.progress(done as f64 / reader.size() as f64);
        }
        model.meshes.push(group);
        ctx.checkpoint().await;
    }
    super::model_check::check(ctx, &model).await?;
    Ok(model)
}

async fn read_geometry(reader: &mut FormReader<'_>, outline: &Outline) -> Result<PackedMesh> {
    let (vertices, mut indices) = (reader.read(outline.vertex_bytes).await?, None);
    if let Some((format, count)) = outline.indices {
        let len = u64::from(count) * if format == IndexFormat::U16 { 2 } else { 4 };
        indices = Some((format, count, reader.read(len.next_multiple_of(4)).await?));
    }
    let Outline { topology, bounds, .. } = *outline;
    Ok(PackedMesh { topology, attributes: outline.attributes.clone(), vertices, indices, bounds })
}

async fn primitive(
    ctx: &LoadContext,
    model: &Model,
    (outline, packed, targets): (Outline, PackedMesh, Vec<MorphTarget>),
    settings: &MeshSettings,
) -> Result<Primitive> {
    let Outline { material, variants, stored_vertices, stored_indices, extensions, extras, .. } =
        outline;
    let vertices = packed.checked_count()?;
    let mut offsets = targets.iter().flat_map(|target| &target.offsets);
    if offsets.any(|(attribute, values)| values.len() != vertices * attribute.components())
        || variants.keys().any(|&variant| variant >= model.variants.len())
        || material.iter().chain(variants.values()).any(|&index| index >= model.materials.len())
    {
        return Err(damaged());
    }
    let (mesh, targets) = if packed.fits(settings) {
        (packed.upload(ctx, settings.usage).await?, targets)
    } else {
        let mut geometry = Geometry::new(ctx, packed.unpack(ctx).await?, targets).await?;
        if matches!(geometry.mesh.topology, Topology::Triangles | Topology::TriangleStrip) {
            let of = |index: Option<usize>| Needs::of(index.map(|index| &model.materials[index]));
            let needs =
                variants.values().fold(of(material), |needs, &index| needs.and(of(Some(index))));
            Box::pin(needs.meet(&mut geometry, settings)).await?;
        }
        (ctx.upload_mesh(geometry.mesh, settings).await?, geometry.targets)
    };
    let targets = targets.into();
    Ok(Primitive {
        mesh,
        material,
        variants,
        targets,
        stored_vertices,
        stored_indices,
        extensions,
        extras,
    })
}

/// Loads a picture that is among the forms of a model, by its number.
struct OwnPicture(Arc<dyn CookedFile>, usize);

impl Loader for OwnPicture {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TextureSettings) -> Result<Texture> {
        picture::load(ctx, &*self.0, &picture_prefix(self.1), settings).await
    }
}
