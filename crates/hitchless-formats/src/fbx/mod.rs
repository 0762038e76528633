//! Loads FBX and OBJ, both of which ufbx parses into one kind of scene.
//!
//! References into that scene cannot go to another thread, so none is held across an `await`: each
//! short step starts again from the scene's root, by index.

mod animation;
mod bump;
mod material;
mod mesh;
#[cfg(feature = "obj")]
mod mtl;
mod nodes;
#[cfg(feature = "obj")]
mod obj;
mod parse;
mod skin;
mod textures;
mod vertices;

use std::collections::HashMap;

use hitchless_core::{LoadContext, Result};
use ufbx::SceneRoot;

use crate::model::{Model, ModelSettings, Transform};

/// Items between checkpoints.
const STRETCH: usize = 512;

/// What a scene does not tell of its file.
struct Origin {
    /// For an OBJ, the folder and the name that each of the scene's names for a picture stands for.
    pictures: HashMap<String, (String, String)>,
    is_from_blender: bool,
}

impl Origin {
    fn new(file: &[u8]) -> Self {
        let head = &file[..file.len().min(2048)];
        let is_from_blender = memchr::memmem::find(head, b"Blender").is_some();
        Self { pictures: HashMap::new(), is_from_blender }
    }
}

#[cfg(feature = "fbx")]
pub(crate) async fn load_fbx(ctx: &LoadContext, settings: &ModelSettings) -> Result<Model> {
    let bytes = ctx.read().await?;
    let origin = Origin::new(&bytes);
    let scene = parse::fbx(ctx, &bytes, origin.is_from_blender).await?;
    drop(bytes);
    convert(ctx, &scene, origin, settings).await
}

#[cfg(feature = "obj")]
pub(crate) async fn load_obj(ctx: &LoadContext, settings: &ModelSettings) -> Result<Model> {
    let (scene, origin) = obj::parse(ctx).await?;
    convert(ctx, &scene, origin, settings).await
}

async fn convert(
    ctx: &LoadContext,
    scene: &SceneRoot,
    origin: Origin,
    settings: &ModelSettings,
) -> Result<Model> {
    let mut model = Model::default();
    // Pictures first: they are most of the work, and other workers can start on them.
    material::read(ctx, scene, origin, settings, &mut model).await?;
    let numbering = nodes::read(ctx, scene, &mut model).await;
    mesh::read(ctx, scene, numbering, &settings.meshes, &mut model).await?;
    animation::read(ctx, scene, numbering, &mut model).await?;
    model.cpu_bytes += size_of_val(&*model.nodes) as u64 + size_of_val(&*model.materials) as u64;
    Ok(model)
}

fn vec3(vector: ufbx::Vec3) -> [f32; 3] {
    [vector.x, vector.y, vector.z].map(|value| value as f32)
}

fn quat(turn: ufbx::Quat) -> [f32; 4] {
    [turn.x, turn.y, turn.z, turn.w].map(|value| value as f32)
}

fn transform(from: &ufbx::Transform) -> Transform {
    Transform {
        position: vec3(from.translation),
        rotation: quat(from.rotation),
        scale: vec3(from.scale),
    }
}
