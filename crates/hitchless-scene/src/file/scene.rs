//! A scene with all that it names.

use std::any::Any;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use hitchless_core::{Asset, BuildKind, Dependency, Error, LoadContext, Loader, Result, Texture};
use hitchless_formats::model::Material;
use hitchless_formats::{Model, Terrain};

pub use super::outline::SceneSettings;
use super::outline::{Outline, named_at};
use crate::data::{Fog, Position, Use};

/// A scene's sky, ambient light and fog. What the scene does not give is `None`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Environment {
    /// The picture of the sky.
    pub sky: Option<Dependency<Texture>>,
    /// The linear colour of the ambient light.
    pub ambient: Option<[f32; 3]>,
    /// The fog.
    pub fog: Option<Fog>,
}

/// A scene, a prefab or a glTF, as an asset that is ready when all that it names is. Nothing is
/// built by loading it; [`Scenes`](crate::Scenes) does that.
pub struct Scene {
    pub(crate) outline: Arc<Outline>,
    /// For each file, what each of its references stands for.
    pub(crate) links: Vec<Vec<Link>>,
    pub(crate) environment: Environment,
    /// Each once, without the scene's own file.
    pub(crate) named: Vec<Dependency<dyn Any>>,
    /// The file that first names each path, and where.
    places: BTreeMap<String, (usize, Option<Position>)>,
}

pub(crate) enum Link {
    Model(Dependency<Model>),
    Material(Dependency<Material>),
    Terrain(Dependency<Terrain>),
    Other,
}

impl Asset for Scene {
    type Settings = SceneSettings;
    const KIND: BuildKind = BuildKind::Scene;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(128 * self.places.len() as u64)
    }
}

impl Scene {
    /// How many entities it has, with its prefabs expanded.
    pub fn entities(&self) -> usize {
        self.outline.entities as usize
    }

    /// The prefabs and assets that it names at any depth, and its materials' textures, each once.
    pub fn named(&self) -> &[Dependency<dyn Any>] {
        &self.named
    }

    /// The scenes that its `SceneLoader`s and `StreamingZone`s name, which are not loaded with it.
    #[doc(hidden)]
    pub fn linked_scenes(&self) -> impl Iterator<Item = &str> {
        let rare = self
            .outline
            .files
            .iter()
            .flat_map(|file| &file.data.nodes)
            .filter_map(|node| node.rare.as_deref());
        rare.flat_map(|rare| {
            rare.loader
                .iter()
                .map(|l| l.scene.as_str())
                .chain(rare.zone.iter().map(|z| z.scene.as_str()))
        })
    }

    /// The cycles and the sizes past a limit, if it was loaded to
    /// [keep going](SceneSettings::with_keep_going).
    #[doc(hidden)]
    pub fn faults(&self) -> &[Error] {
        &self.outline.faults
    }

    /// Adds to an error about one of its assets the line that names the asset.
    #[doc(hidden)]
    pub fn locate(&self, error: Error) -> Error {
        match self.places.get(error.path()) {
            Some(&(file, position)) => named_at(error, &self.outline.files[file].path, position),
            None => error,
        }
    }
}

pub(crate) struct SceneFileLoader;

impl Loader for SceneFileLoader {
    type Asset = Scene;

    fn extensions(&self) -> &[&str] {
        &crate::data::EXTENSIONS
    }

    async fn load(&self, ctx: &LoadContext, settings: &SceneSettings) -> Result<Scene> {
        let outline =
            ctx.need(&ctx.depend::<Outline>(ctx.path().as_str(), settings.clone())).await?;
        let root = &outline.files[0].data;
        let mut environment = Environment { sky: None, ambient: root.ambient, fog: root.fog };
        let (mut links, mut places) = (Vec::new(), BTreeMap::new());
        let mut named: Vec<_> = outline.files[1..]
            .iter()
            .filter_map(|file| Some(file.dependency.as_ref()?.untyped()))
            .collect();
        let models = || settings.models.clone();
        for (index, file) in outline.files.iter().enumerate() {
            let mut own = Vec::with_capacity(file.data.references.len());
            for reference in &file.data.references {
                let path = reference.path.as_str();
                let has_extension = |extension| {
                    hitchless_core::AssetPath::new(path).is_ok_and(|p| p.has_extension(extension))
                };
                // What is only preloaded gets the settings that its later use will ask for.
                let link = match reference.usage {
                    Use::Model => Link::Model(ctx.depend(path, models())),
                    Use::Material => Link::Material(ctx.depend(path, models())),
                    Use::Terrain(index) => {
                        let own = file.data.terrains[index as usize].clone();
                        Link::Terrain(ctx.depend(path, own.with_meshes(models().meshes)))
                    }
                    Use::Later if has_extension("glb") || has_extension("gltf") => {
                        Link::Model(ctx.depend(path, models()))
                    }
                    Use::Later if has_extension("material.json") => {
                        Link::Material(ctx.depend(path, models()))
                    }
                    _ => Link::Other,
                };
                named.extend(match (&link, reference.usage) {
                    (Link::Model(model), _) => Some(model.untyped()),
                    (Link::Material(material), _) => Some(material.untyped()),
                    (Link::Terrain(terrain), _) => Some(terrain.untyped()),
                    (_, Use::Later) => Some(ctx.depend_any(path)),
                    (_, Use::Sky) => {
                        let sky = ctx.depend::<Texture>(path, settings.models.textures);
                        let is_own = index == 0 && root.sky == Some(own.len() as u32);
                        environment.sky = environment.sky.take().or(is_own.then(|| sky.clone()));
                        Some(sky.untyped())
                    }
                    _ => None,
                });
                places.entry(reference.path.clone()).or_insert((index, reference.position));
                own.push(link);
                ctx.checkpoint().await;
            }
            links.push(own);
        }
        for link in links.iter().flatten() {
            // One that fails is a problem, like any other asset.
            if let Link::Material(material) = link
                && let Ok(material) = ctx.need(material).await
            {
                named.extend(material.textures().map(|slot| slot.texture.untyped()));
            }
        }
        let mut seen = HashSet::new();
        named.retain(|dependency| seen.insert(dependency.id()));
        Ok(Scene { outline, links, environment, named, places })
    }
}

hitchless_core::__opaque_debug!(Scene);
