//! Loads glTF 2.0.

mod accessor;
mod animation;
mod container;
mod document;
#[cfg(feature = "draco")]
mod draco;
mod glossiness;
mod instances;
mod joints;
mod material;
mod mesh;
#[cfg(feature = "meshopt")]
mod meshopt;
mod scene;
mod schema;

use std::sync::Arc;

use document::Document;
use hitchless_core::{LoadContext, Loader, Result};

use crate::Value;
use crate::model::{Model, ModelSettings};

/// Loads a [`Model`] from .gltf or .glb. The content decides which it is.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct GltfLoader;

impl GltfLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for GltfLoader {
    type Asset = Model;

    fn extensions(&self) -> &[&str] {
        &["gltf", "glb"]
    }

    async fn load(&self, ctx: &LoadContext, settings: &ModelSettings) -> Result<Model> {
        #[cfg(feature = "pack")]
        if let Some(model) = crate::cooked::model::load(ctx, settings).await? {
            return Ok(model);
        }
        let (root, json_bytes, binary) = container::open(ctx).await?;
        let document = Arc::new(Document::new(root, binary));
        let root = &document.root;
        let mut model = Model {
            variants: mesh::variant_names(root)?,
            extensions_required: root.extensions_required.clone(),
            extensions: Value::from_json(&root.extensions),
            extras: Value::from_json(&root.extras),
            // What is made of the JSON takes about as much memory as its text.
            cpu_bytes: json_bytes,
            ..Model::default()
        };
        // Pictures first: they are most of the work, and other workers can start on them.
        (model.materials, model.images) = material::read(ctx, &document, settings).await?;
        scene::read(ctx, root, &mut model).await?;
        instances::read(ctx, &document, &mut model).await?;
        animation::read(ctx, &document, &mut model).await?;
        model.meshes = mesh::read(ctx, &document, &model.materials, &settings.meshes).await?;

        let targets =
            model.meshes.iter().flat_map(|m| &m.primitives).flat_map(|p| p.targets.iter());
        let offsets = targets.flat_map(|target| &target.offsets);
        model.cpu_bytes += offsets.map(|(_, values)| 4 * values.len() as u64).sum::<u64>();
        Ok(model.measured(ctx).await)
    }
}
