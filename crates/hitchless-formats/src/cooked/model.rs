//! A cooked model: its structure, and after that the [geometry](super::geometry) that has only one level.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use hitchless_core::__private::{CookedFile, FormReader};
use hitchless_core::{
    Dependency, Error, LoadContext, Loader, Mesh, MeshSettings, Result, Texture, TextureSettings,
};

use super::codec::{Decoder, Encoder, Stored, damaged};
use super::geometry::{Outline, Outlines, Simplifications, Simplified, Sizes, label_of};
use super::picture::{self, Meaning};
use crate::model::{Animation, Material, MeshGroup, Model, ModelSettings, MorphTarget, Primitive};
use crate::{__stored_enum as stored_enum, __stored_struct as stored_struct};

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

stored_enum!(Meaning { 0 => Color, 1 => Coverage, 2 => Data });
stored_struct!(TextureSource { file, part, meaning });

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

/// The cooked forms of the model at `path` by their labels, each in sections. Its meshes must be in main
/// memory, in the default layout.
pub fn write(
    model: &Model,
    path: &str,
    mut simplifications: Simplifications,
) -> Result<BTreeMap<String, Vec<Vec<u8>>>> {
    let unfit = || Error::malformed("the model was not loaded for cooking");
    let (mut out, mut sources) = (Encoder::default(), Vec::new());
    let mut forms = BTreeMap::<String, Vec<Vec<u8>>>::new();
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
        extents: _,
        outlines: _,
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
    simplifications.errors.put(out);
    meshes.len().put(out);
    for (group, MeshGroup { name, primitives, weights, extras }) in meshes.iter().enumerate() {
        name.put(out);
        weights.put(out);
        extras.put(out);
        primitives.len().put(out);
        for (index, primitive) in primitives.iter().enumerate() {
            let Mesh { vertices, indices, .. } = &primitive.mesh;
            let index_bytes = indices.as_ref().map(|it| it.buffer.data().ok_or_else(unfit));
            let mut levels = vec![Simplified {
                vertices: vertices.data().ok_or_else(unfit)?.to_vec(),
                indices: index_bytes.transpose()?.unwrap_or_default().to_vec(),
                index_count: indices.as_ref().map_or(0, |indices| indices.count),
            }];
            levels.extend(simplifications.primitives.remove(&(group, index)).unwrap_or_default());
            outline(primitive, &levels).put(out);
            out.put_list(&primitive.targets);
            let count = levels.len();
            for (level, Simplified { vertices, indices, .. }) in levels.into_iter().enumerate() {
                let label = if count == 1 { FORM.to_owned() } else { label_of(level, count) };
                let sections = [vertices, indices].into_iter().filter(|it| !it.is_empty());
                forms.entry(label).or_default().extend(sections);
            }
        }
    }
    let mut structure = std::mem::take(&mut out.bytes);
    let len = structure.len() as u64 - 8;
    structure[..8].copy_from_slice(&len.to_le_bytes());
    forms.entry(FORM.to_owned()).or_default().insert(0, structure);
    Ok(forms)
}

fn outline(primitive: &Primitive, levels: &[Simplified]) -> Outline {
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
    let sizes = |level: &Simplified| Sizes {
        vertex_bytes: level.vertices.len() as u64,
        indices: mesh.indices.as_ref().map(|indices| (indices.format, level.index_count)),
    };
    Outline {
        topology: mesh.topology,
        attributes: mesh.layout.iter().map(|stream| stream.attribute.clone()).collect(),
        levels: levels.iter().map(sizes).collect(),
        bounds: mesh.bounds,
        uv_span: mesh.uv_span,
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
    let Some(file) = ctx.cooked().await?.filter(|file| file.has(FORM)) else { return Ok(None) };
    Ok(Some(match ctx.coarsest::<Model>() {
        Some(coarsest) => Box::pin(refine(ctx, &*file, &coarsest, &settings.meshes)).await?,
        None => Box::pin(read(ctx, &file, settings)).await?.measured(ctx).await,
    }))
}

/// The same model with finer meshes.
async fn refine(
    ctx: &LoadContext,
    file: &dyn CookedFile,
    coarsest: &Model,
    settings: &MeshSettings,
) -> Result<Model> {
    let outlines = coarsest.outlines.as_ref().ok_or_else(damaged)?;
    let level = outlines.choose_level(ctx, settings)?;
    let meshes = outlines.read_level(ctx, (file, level), &coarsest.materials, settings).await?;
    ctx.indivisible(std::time::Duration::from_nanos(coarsest.cpu_bytes)).await;
    let mut model = coarsest.clone();
    for (place, mesh) in meshes {
        let (group, index) = outlines.primitives[place].0;
        model.meshes[group].primitives[index].mesh = mesh;
    }
    Ok(model)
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
    Box::pin(read_meshes(ctx, (&**file, reader), input, &mut model, &settings.meshes)).await?;
    super::model_check::check(ctx, &model).await?;
    Ok(model)
}

/// `reader` stands at the geometry in the model's own form.
async fn read_meshes(
    ctx: &LoadContext,
    (file, mut reader): (&dyn CookedFile, FormReader<'_>),
    input: &mut Decoder<'_>,
    model: &mut Model,
    settings: &MeshSettings,
) -> Result<()> {
    let mut outlines = Outlines { errors: input.take()?, primitives: Vec::new() };
    let (mut primitives, mut done) = (BTreeMap::new(), 0_u64);
    for group in 0..input.take_len()? {
        let (name, weights, extras) = (input.take()?, input.take()?, input.take()?);
        model.meshes.push(MeshGroup { name, primitives: Vec::new(), weights, extras });
        for index in 0..input.take_len()? {
            let (outline, targets) = (input.take::<Outline>()?, input.take_list(ctx).await?);
            if !outline.is_sound(&model.materials, model.variants.len(), outlines.errors.len() + 1)
            {
                return Err(damaged());
            } else if outline.levels.len() > 1 {
                outlines.primitives.push(((group, index), outline));
                continue;
            }
            let from = (&mut reader, 0);
            let (mesh, targets) =
                outline.read(ctx, from, targets, &model.materials, settings).await?;
            primitives.insert((group, index), primitive(&outline, mesh, targets));
            done = done.saturating_add(outline.levels[0].vertex_bytes);
            ctx.progress(done as f64 / reader.size() as f64);
        }
        ctx.checkpoint().await;
    }
    // Its turn at the source goes before the next is waited for.
    drop(reader);

    let level = outlines.choose_level(ctx, settings)?;
    for (place, mesh) in outlines.read_level(ctx, (file, level), &model.materials, settings).await?
    {
        let (at, outline) = &outlines.primitives[place];
        primitives.insert(*at, primitive(outline, mesh, Vec::new()));
    }
    for ((group, _), primitive) in primitives {
        model.meshes[group].primitives.push(primitive);
        ctx.checkpoint().await;
    }
    model.outlines = (level > 0).then(|| Arc::new(outlines));
    Ok(())
}

fn primitive(outline: &Outline, mesh: Mesh, targets: Vec<MorphTarget>) -> Primitive {
    Primitive {
        mesh,
        material: outline.material,
        variants: outline.variants.clone(),
        targets: targets.into(),
        stored_vertices: outline.stored_vertices,
        stored_indices: outline.stored_indices,
        extensions: outline.extensions.clone(),
        extras: outline.extras.clone(),
    }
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
