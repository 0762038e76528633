//! Turns one scene file, prefab file or glTF into data, without following what it names.

use hitchless_core::__private::did_you_mean;
use hitchless_core::{Error, ErrorKind, LoadContext, Loader, Result};
use hitchless_formats::{Model, ModelSettings, TerrainSettings};

use super::component;
use super::json::{Reader, decode};
use super::review::{FileSettings, Review, Written};
use crate::components::{Members, Stored};
use crate::data::{Fog, Node, SceneData, Use};
use crate::notation::ColorUse;

const ENTITY_KEYS: [&str; 10] = [
    "name",
    "position",
    "rotation",
    "scale",
    "model",
    "material",
    "prefab",
    "components",
    "children",
    "terrain",
];
/// Entities between checkpoints.
const STRETCH: usize = 128;

pub(crate) struct FileLoader;

impl Loader for FileLoader {
    type Asset = SceneData;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &FileSettings) -> Result<SceneData> {
        if hitchless_formats::model::EXTENSIONS
            .iter()
            .any(|extension| ctx.path().has_extension(extension))
        {
            return from_model(ctx, &settings.models, None).await;
        }
        let mut review = Review::new(ctx, settings);
        #[cfg(feature = "pack")]
        if let Some(file) = ctx.cooked().await?.filter(|file| file.has(super::cooked::FORM)) {
            return Box::pin(super::cooked::read(ctx, &*file, review)).await;
        }
        let bytes = ctx.read().await?;
        ctx.reserve(bytes.len() as u64).await?;
        let text = decode(ctx, &bytes).await?;
        let (json, mut data) = (&mut Reader::new(ctx, &text), SceneData::new());
        json.open(b'{')?;
        while let Some(key) = json.key(&["entities", "version", "environment", "preload"])? {
            match key {
                "version" => json.version()?,
                "environment" => environment(json, &mut data)?,
                "entities" => entities(json, &mut data, &mut review).await?,
                _ => {
                    json.open(b'[')?;
                    while json.item()? {
                        data.refer_later(json.path()?, Some(json.position()));
                        ctx.checkpoint().await;
                    }
                }
            }
        }
        json.finish()?;
        data.notes = review.finish();
        data.shrink_to_fit();
        Ok(data)
    }
}

fn reference(json: &mut Reader<'_>, data: &mut SceneData, usage: Use) -> Result<Option<u32>> {
    Ok(Some(data.refer(usage, json.path()?, Some(json.position()))))
}

fn environment(json: &mut Reader<'_>, data: &mut SceneData) -> Result<()> {
    json.open(b'{')?;
    while let Some(key) = json.key(&["sky", "ambient", "fog"])? {
        match key {
            "sky" => data.sky = reference(json, data, Use::Sky)?,
            "ambient" => data.ambient = Some(json.opaque_color(ColorUse::Light)?),
            _ => {
                let fog = data.fog.insert(Fog { color: [1.0; 3], density: 0.01 });
                json.open(b'{')?;
                while let Some(key) = json.key(&["color", "density"])? {
                    match key {
                        "color" => fog.color = json.opaque_color(ColorUse::Surface)?,
                        _ => fog.density = json.number()?,
                    }
                }
            }
        }
    }
    Ok(())
}

/// Reads the tree in a loop, so that its depth costs no stack.
async fn entities(
    json: &mut Reader<'_>,
    data: &mut SceneData,
    review: &mut Review<'_>,
) -> Result<()> {
    let (ctx, limits) = (json.ctx, *json.ctx.limits());
    // The entities whose list of children the reader is in.
    let mut parents: Vec<usize> = Vec::new();
    json.open(b'[')?;
    'entities: loop {
        let index = if json.item()? {
            json.open(b'{')?;
            let past = |what, name, limit| {
                json.error(
                    ErrorKind::TooLarge,
                    format_args!("{what} past the limit {name} of {limit}"),
                )
            };
            if parents.len() >= limits.nesting as usize {
                return Err(past("entities nest", "nesting", u64::from(limits.nesting)));
            }
            if data.nodes.len() as u64 >= limits.entities {
                return Err(past("the entities go", "entities", limits.entities));
            }
            if data.nodes.len() % STRETCH == STRETCH - 1 {
                ctx.progress(json.share_read());
                ctx.checkpoint().await;
            }
            data.nodes.push(Node { depth: parents.len() as u32, ..Node::default() });
            data.nodes.len() - 1
        } else if let Some(parent) = parents.pop() {
            parent
        } else {
            return Ok(());
        };
        while let Some(key) = json.key(&ENTITY_KEYS)? {
            match key {
                "name" => data.nodes[index].name = data.name(&json.string()?),
                "position" => data.nodes[index].transform.position = json.numbers()?,
                "rotation" => data.nodes[index].transform.rotation = json.rotation()?,
                "scale" => data.nodes[index].transform.scale = json.scale()?,
                "model" => data.nodes[index].model = reference(json, data, Use::Model)?,
                "material" => data.nodes[index].material = reference(json, data, Use::Material)?,
                "prefab" => data.nodes[index].prefab = reference(json, data, Use::Prefab)?,
                "components" => components(json, data, index, review)?,
                "terrain" => {
                    let terrain = terrain(json, data)?;
                    data.change_rare(index, |rare| rare.terrain = Some(terrain));
                }
                _ => {
                    json.open(b'[')?;
                    parents.push(index);
                    continue 'entities;
                }
            }
        }
        let node = &data.nodes[index];
        let may_use_material =
            node.model.is_some() || node.rare.is_some() || node.components != Stored::Nothing;
        if node.prefab.is_some() && node.material.is_some() && !may_use_material {
            json.warn("a material does not reach into a prefab");
        }
    }
}

fn terrain(json: &mut Reader<'_>, data: &mut SceneData) -> Result<u32> {
    let (mut heightmap, mut settings) = (None, TerrainSettings::default());
    json.open(b'{')?;
    while let Some(key) = json.key(&["heightmap", "size", "chunk_cells", "columns", "apron"])? {
        match key {
            "heightmap" => heightmap = Some((json.path()?, json.position())),
            "apron" => settings = settings.with_apron(json.boolean()?),
            "size" => settings = settings.with_size(json.numbers()?),
            "chunk_cells" => settings = settings.with_chunk_cells(json.number()? as u32),
            _ => settings = settings.with_columns(json.number()? as u32),
        }
    }
    let (path, position) = heightmap
        .ok_or_else(|| json.error(ErrorKind::Malformed, "this terrain names no heightmap"))?;
    Ok(data.refer_terrain(path, settings, Some(position)))
}

fn components(
    json: &mut Reader<'_>,
    data: &mut SceneData,
    node: usize,
    review: &mut Review<'_>,
) -> Result<()> {
    let mut members = Members::new();
    json.open(b'{')?;
    while let Some(name) = json.member()? {
        let rare = data.nodes[node].rare.as_deref();
        let is_repeated = match name.as_str() {
            "SceneLoader" => rare.is_some_and(|rare| rare.loader.is_some()),
            "StreamingZone" => rare.is_some_and(|rare| rare.zone.is_some()),
            _ => members.contains_key(&name),
        };
        if is_repeated {
            json.warn_of_repeat(&name);
        }
        match name.as_str() {
            "SceneLoader" => {
                let loader = component::scene_loader(json, review)?;
                data.change_rare(node, |rare| rare.loader = Some(loader));
            }
            "StreamingZone" => {
                let zone = component::streaming_zone(json, review)?;
                data.change_rare(node, |rare| rare.zone = Some(zone));
            }
            _ => {
                let position = Some(json.position());
                json.key_places = review.declaration(&name).map(|_| Default::default());
                let mut value = json.value(&mut |position, path| {
                    data.refer_later(path.clone(), Some(position));
                    path
                })?;
                let written =
                    Written { name: position, keys: json.key_places.take().unwrap_or_default() };
                review.component(&name, &mut value, &written)?;
                members.insert(name, value);
            }
        }
    }
    let stored = &mut data.nodes[node].components;
    *stored = data.components.add(*stored, members);
    Ok(())
}

/// One entity for each node of the model's default scene, or of the scene with this name or index.
pub(super) async fn from_model(
    ctx: &LoadContext,
    settings: &ModelSettings,
    scene: Option<&str>,
) -> Result<SceneData> {
    let path = ctx.path().as_str();
    let model = ctx.need(&ctx.depend::<Model>(path, settings.clone())).await?;
    let mut data = SceneData::new();
    data.model_scene = scene.map(|wanted| find_scene(&model, wanted)).transpose()?;
    let reference = Some(data.refer(Use::Model, path.to_owned(), None));
    for (depth, index) in
        model.nodes_of_scene(data.model_scene.or(model.default_scene).unwrap_or(0))
    {
        let node = &model.nodes[index];
        let name = data.name(&node.name);
        let transform = node.transform;
        data.nodes.push(Node { depth, transform, name, model: reference, ..Node::default() });
        data.change_rare(data.nodes.len() - 1, |rare| {
            (rare.model_node, rare.is_hidden) = (Some(index), !node.is_shown);
        });
        if data.nodes.len().is_multiple_of(STRETCH) {
            ctx.checkpoint().await;
        }
    }
    data.shrink_to_fit();
    Ok(data)
}

fn find_scene(model: &Model, wanted: &str) -> Result<usize> {
    let names = || model.scenes.iter().map(|scene| scene.name.as_str());
    let by_index = || wanted.parse().ok().filter(|&index| index < model.scenes.len().max(1));
    names().position(|name| name == wanted).or_else(by_index).ok_or_else(|| {
        let (count, hint) = (model.scenes.len(), did_you_mean(wanted, names()));
        let cause = format!("the model has no scene \"{wanted}\" among its {count}{hint}");
        Error::new(ErrorKind::NotFound, cause)
    })
}
