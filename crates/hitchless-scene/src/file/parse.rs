//! Turns one scene file, prefab file or glTF into data, without following what it names.

use hitchless_core::{ErrorKind, LoadContext, Loader, Result};
use hitchless_formats::{Model, ModelSettings, TerrainSettings};

use super::component;
use super::json::{Reader, decode};
use crate::data::{Fog, Node, Rare, SceneData, Use};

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

    async fn load(&self, ctx: &LoadContext, models: &ModelSettings) -> Result<SceneData> {
        if ["gltf", "glb"].iter().any(|extension| ctx.path().has_extension(extension)) {
            return from_model(ctx, models).await;
        }
        let bytes = ctx.read().await?;
        ctx.reserve(bytes.len() as u64).await?;
        let text = decode(ctx, &bytes).await;
        let (json, mut data) = (&mut Reader::new(ctx, &text), SceneData::new());
        json.open(b'{')?;
        while let Some(key) = json.key(&["entities", "version", "environment", "preload"])? {
            match key {
                "version" => json.version()?,
                "environment" => environment(json, &mut data)?,
                "entities" => entities(json, &mut data).await?,
                _ => {
                    json.open(b'[')?;
                    while json.item()? {
                        data.refer_later(json.path()?, Some(json.position()));
                        ctx.checkpoint().await;
                    }
                }
            }
        }
        json.finish().map(|()| data)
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
            "ambient" => data.ambient = Some(json.numbers()?),
            _ => {
                let fog = data.fog.insert(Fog { color: [1.0; 3], density: 0.01 });
                json.open(b'{')?;
                while let Some(key) = json.key(&["color", "density"])? {
                    match key {
                        "color" => fog.color = json.numbers()?,
                        _ => fog.density = json.number()?,
                    }
                }
            }
        }
    }
    Ok(())
}

/// Reads the tree in a loop, so that its depth costs no stack.
async fn entities(json: &mut Reader<'_>, data: &mut SceneData) -> Result<()> {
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
                "rotation" => data.nodes[index].transform.rotation = json.numbers()?,
                "scale" => data.nodes[index].transform.scale = json.numbers()?,
                "model" => data.nodes[index].model = reference(json, data, Use::Model)?,
                "material" => data.nodes[index].material = reference(json, data, Use::Material)?,
                "prefab" => data.nodes[index].prefab = reference(json, data, Use::Prefab)?,
                "components" | "terrain" => {
                    let mut rare = data.nodes[index].rare.take().unwrap_or_default();
                    if key == "terrain" {
                        rare.terrain = Some(terrain(json, data)?);
                    } else {
                        components(json, data, &mut rare)?;
                    }
                    data.nodes[index].rare = Some(rare);
                }
                _ => {
                    json.open(b'[')?;
                    parents.push(index);
                    continue 'entities;
                }
            }
        }
        let Node { prefab, material, model, rare, .. } = &data.nodes[index];
        if prefab.is_some() && material.is_some() && model.is_none() && rare.is_none() {
            let (line, column) = json.position();
            ctx.warn(format_args!(
                "line {line}, column {column}: a material does not reach into a prefab"
            ));
        }
    }
}

fn terrain(json: &mut Reader<'_>, data: &mut SceneData) -> Result<u32> {
    let (mut heightmap, mut settings) = (None, TerrainSettings::default());
    json.open(b'{')?;
    while let Some(key) = json.key(&["heightmap", "size", "chunk_cells", "columns"])? {
        match key {
            "heightmap" => heightmap = Some((json.path()?, json.position())),
            "size" => settings = settings.with_size(json.numbers()?),
            "chunk_cells" => settings = settings.with_chunk_cells(json.number()? as u32),
            _ => settings = settings.with_columns(json.number()? as u32),
        }
    }
    let (path, position) = heightmap
        .ok_or_else(|| json.error(ErrorKind::Malformed, "this terrain names no heightmap"))?;
    Ok(data.refer_terrain(path, settings, Some(position)))
}

fn components(json: &mut Reader<'_>, data: &mut SceneData, rare: &mut Rare) -> Result<()> {
    json.open(b'{')?;
    while let Some(name) = json.member()? {
        match name.as_str() {
            "SceneLoader" => rare.loader = Some(component::scene_loader(json)?),
            "StreamingZone" => rare.zone = Some(component::streaming_zone(json)?),
            _ => {
                let value = json.value(&mut |position, path| {
                    data.refer_later(path.clone(), Some(position));
                    path
                })?;
                rare.components.insert(name, value);
            }
        }
    }
    Ok(())
}

/// One entity for each node that the glTF shows.
async fn from_model(ctx: &LoadContext, settings: &ModelSettings) -> Result<SceneData> {
    let path = ctx.path().as_str();
    let model = ctx.need(&ctx.depend::<Model>(path, settings.clone())).await?;
    let mut data = SceneData::new();
    let reference = Some(data.refer(Use::Model, path.to_owned(), None));
    for (depth, index) in model.shown_nodes() {
        let node = &model.nodes[index];
        let (name, rare) = (
            data.name(&node.name),
            Some(Box::new(Rare { model_node: Some(index), ..Rare::default() })),
        );
        data.nodes.push(Node {
            depth,
            transform: node.transform,
            name,
            model: reference,
            rare,
            ..Node::default()
        });
        if data.nodes.len().is_multiple_of(STRETCH) {
            ctx.checkpoint().await;
        }
    }
    Ok(data)
}
