//! The cooked form of a scene or prefab file, which needs no text parsing, and what the cooker needs to
//! know of a scene.

use hitchless_core::__private::{CookedFile, FormReader};
use hitchless_core::{LoadContext, Result};
use hitchless_formats::TerrainSettings;
use hitchless_formats::cooked::codec::{Decoder, Encoder, Stored, damaged};
use hitchless_formats::{__stored_enum as stored_enum, __stored_struct as stored_struct};

use super::review::{self, MentionKind, Review, Written};
use crate::components::{self, Members};
use crate::data::{Fog, Node, Rare, Reference, SceneData, SceneLoaderSettings, StreamingZone, Use};

/// The label of the form.
pub const FORM: &str = "scene";
/// Entities between checkpoints.
const STRETCH: usize = 256;

stored_enum!(Use { 0 => Model, 1 => Material, 2 => Sky, 3 => Terrain(settings), 4 => Prefab, 5 => LaterScene, 6 => Later });
stored_struct!(Reference { usage, path, position });
stored_struct!(Fog { color, density });
stored_struct!(Rare { terrain, loader, zone; model_node, is_hidden });
stored_struct!(SceneLoaderSettings {
    scene,
    additive,
    apply_environment,
    load_on_start,
    activate_when_ready
});
stored_struct!(StreamingZone {
    scene,
    bounds,
    load_distance,
    unload_distance,
    stand_in,
    stand_in_distance
});

/// The cooked form of what a scene file holds.
pub fn write(data: &SceneData) -> Vec<u8> {
    let out = &mut Encoder::default();
    data.terrains.put(out);
    data.references.put(out);
    data.sky.put(out);
    data.ambient.put(out);
    data.fog.put(out);
    data.nodes.len().put(out);
    for node in &data.nodes {
        let Node { depth, transform, name: _, model, material, prefab, components, rare } = node;
        depth.put(out);
        transform.put(out);
        out.put_str(data.name_of(node));
        [*model, *material, *prefab].put(out);
        data.components.get(*components).put(out);
        rare.as_deref().cloned().put(out);
    }
    std::mem::take(&mut out.bytes)
}

pub(super) async fn read(
    ctx: &LoadContext,
    file: &dyn CookedFile,
    mut review: Review<'_>,
) -> Result<SceneData> {
    let bytes = FormReader::open(ctx, file, FORM).await?.read_all().await?;
    let (input, mut data) = (&mut Decoder::new(&bytes), SceneData::new());
    data.terrains = input.take_list(ctx).await?;
    for (index, reference) in (0..).zip(input.take_list::<Reference>(ctx).await?) {
        let Reference { usage, path, position } = reference;
        let lacks_settings =
            matches!(usage, Use::Terrain(it) if it as usize >= data.terrains.len());
        if lacks_settings || data.refer(usage, path, position) != index {
            return Err(damaged());
        }
        ctx.checkpoint().await;
    }
    (data.sky, data.ambient, data.fog) = (input.take()?, input.take()?, input.take()?);
    check_use(&data, data.sky, Use::Sky)?;

    let count = input.take_len()?;
    data.nodes = ctx.vec_with_capacity(count as u64).await?;
    for index in 0..count {
        let (depth, transform, name) = (input.take()?, input.take()?, data.name(input.take_str()?));
        let [model, material, prefab] = input.take()?;
        let mut members: Members = input.take()?;
        for (name, value) in &mut members {
            review.component(name, value, &Written::default())?;
        }
        let components = data.components.add(components::Stored::Nothing, members);
        let deepest = data.nodes.last().map_or(0, |before| before.depth + 1);
        if depth > deepest {
            return Err(damaged());
        }
        for (reference, usage) in
            [(model, Use::Model), (material, Use::Material), (prefab, Use::Prefab)]
        {
            check_use(&data, reference, usage)?;
        }
        data.nodes.push(Node {
            depth,
            transform,
            name,
            model,
            material,
            prefab,
            components,
            rare: None,
        });
        if let Some(stored) = input.take::<Option<Rare>>()? {
            check_use(&data, stored.terrain, Use::Terrain(0))?;
            if let Some(loader) = &stored.loader {
                review.loader(loader, None);
            }
            for scene in stored.linked_scenes().skip(usize::from(stored.loader.is_some())) {
                review.mention(MentionKind::AddedScene, scene, None);
            }
            data.change_rare(index, |rare| *rare = stored);
        }
        if index % STRETCH == STRETCH - 1 {
            ctx.progress(index as f64 / count as f64);
            ctx.checkpoint().await;
        }
    }
    data.notes = review.finish();
    data.shrink_to_fit();
    Ok(data)
}

/// Fails unless `reference` is none, or one of the same kind as `usage`.
fn check_use(data: &SceneData, reference: Option<u32>, usage: Use) -> Result<()> {
    let is_alike =
        |found: &Reference| std::mem::discriminant(&found.usage) == std::mem::discriminant(&usage);
    let fits =
        reference.is_none_or(|index| data.references.get(index as usize).is_some_and(is_alike));
    fits.then_some(()).ok_or_else(damaged)
}

/// How a scene uses a file.
#[derive(Clone, Debug)]
pub enum Role<'a> {
    /// An entity draws it.
    Model,
    /// An entity is drawn with it.
    Material,
    /// The picture of the sky.
    Sky,
    /// A heightmap.
    Terrain(&'a TerrainSettings),
    /// Its entities become children.
    Prefab,
    /// It is loaded with the scene, as what its extension says.
    Preload,
}

/// Each file that is loaded with a scene, and the line and column that first name it.
pub fn files(data: &SceneData) -> impl Iterator<Item = (&str, Role<'_>, Option<(u32, u32)>)> {
    data.references.iter().map(|reference| {
        let role = match reference.usage {
            Use::Model => Role::Model,
            Use::Material => Role::Material,
            Use::Sky => Role::Sky,
            Use::Terrain(index) => Role::Terrain(&data.terrains[index as usize]),
            Use::Prefab => Role::Prefab,
            Use::LaterScene | Use::Later => Role::Preload,
        };
        (reference.path.as_str(), role, reference.position)
    })
}

/// The paths and names in its `SceneLoader`s and `StreamingZone`s.
pub fn linked_scenes(data: &SceneData) -> impl Iterator<Item = &str> {
    data.nodes.iter().filter_map(|node| node.rare.as_deref()).flat_map(Rare::linked_scenes)
}

/// Calls `found` with each text in its other components, any of which may be the path of a file. The
/// path of an `$asset` is left out, as it is among the [`files`].
pub fn texts(data: &SceneData, mut found: impl FnMut(&str)) {
    for node in &data.nodes {
        data.components.get(node.components).values().flat_map(review::texts).for_each(&mut found);
    }
}
