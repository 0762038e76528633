//! Turns the library's plain data into Bevy's, on workers wherever it is large.

mod animation;
mod blueprint;
mod layout;
pub(crate) mod material;
mod mesh;
mod notes;
mod omissions;
mod staged;
mod uv;

use std::sync::Arc;

use hitchless::{
    LoadContext, Loader, Model, ModelSettings, Result, Terrain, TerrainLoader, TerrainSettings,
};

pub(crate) use self::blueprint::{Blueprint, Part, default_scene};
pub(crate) use self::layout::{Layout, Slot};
pub(crate) use self::notes::{Notes, json};
pub(crate) use self::staged::{Arrival, Install, StagedMesh, Stager};

pub(crate) fn transform(from: &hitchless::model::Transform) -> bevy::prelude::Transform {
    bevy::prelude::Transform {
        translation: from.position.into(),
        rotation: bevy::math::Quat::from_vec4(
            bevy::math::Vec4::from(from.rotation).normalize_or(bevy::math::Vec4::W),
        ),
        scale: from.scale.into(),
    }
}

/// Whether it turns faces inside out.
pub(crate) fn mirrors(transform: &hitchless::model::Transform) -> bool {
    transform.scale.iter().product::<f32>() < 0.0
}

/// Loads a model, and attaches its [`Blueprint`].
pub(crate) struct ModelLoader(pub(crate) Stager);

impl Loader for ModelLoader {
    type Asset = Model;

    fn extensions(&self) -> &[&str] {
        hitchless::model::EXTENSIONS
    }

    async fn load(&self, ctx: &LoadContext, wanted: &ModelSettings) -> Result<Model> {
        let settings = wanted.clone().with_meshes(wanted.meshes.clone().with_upload(false));
        let mut model = hitchless::ModelLoader::new().load(ctx, &settings).await?;
        let blueprint = Blueprint::new(ctx, &mut model, &self.0, wanted.meshes.keep_data).await?;
        model.attachment = Some(Arc::new(blueprint));
        Ok(model)
    }
}

/// Loads a terrain, and attaches a [`Part`] for each chunk.
pub(crate) struct GroundLoader(pub(crate) Stager);

impl Loader for GroundLoader {
    type Asset = Terrain;

    fn extensions(&self) -> &[&str] {
        &["r16"]
    }

    async fn load(&self, ctx: &LoadContext, wanted: &TerrainSettings) -> Result<Terrain> {
        let meshes = hitchless::MeshSettings::default().with_upload(false);
        let mut terrain =
            TerrainLoader::new().load(ctx, &wanted.clone().with_meshes(meshes)).await?;
        let mut parts = Vec::new();
        for chunk in &mut terrain.chunks {
            let data = chunk.data.take().map(Arc::unwrap_or_clone).unwrap_or_default();
            let mesh = mesh::plain(data, self.0.custom_attributes(), |what| ctx.warn(what));
            let part = Part::new(ctx, &self.0, (mesh, chunk), "Terrain".into()).await?;
            self.0.send_ahead(ctx, &part.mesh, None);
            parts.push(part);
            ctx.checkpoint().await;
        }
        terrain.attachment = Some(Arc::new(parts));
        Ok(terrain)
    }
}
