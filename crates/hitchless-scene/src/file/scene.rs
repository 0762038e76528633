//! A scene with all that it names.

use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use hitchless_core::{
    AnyHandle, Asset, AssetId, AssetPath, BuildKind, Dependency, Error, LoadContext, Loader,
    Result, Texture,
};
use hitchless_formats::model::Material;
use hitchless_formats::{Model, ModelSettings, Terrain, TerrainSettings};

use super::outline::Outline;
pub use super::outline::SceneSettings;
use super::review::Mention;
use crate::components::vec_bytes;
use crate::data::{Fog, Reference, SceneData, Use};

/// Of more prefabs and material textures than this, the share that has ended is judged by a sample.
const SAMPLE: usize = 64;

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
    named: Vec<Dependency<dyn Any>>,
    /// The part of `named` that it depends on itself. Prefabs come before it, and the textures of
    /// materials after it.
    direct: Range<usize>,
    /// Its one other dependency.
    outline_dependency: Dependency<Outline>,
}

/// What a reference in a file stands for.
#[derive(Clone)]
pub(crate) enum Link {
    Model(Dependency<Model>),
    Material(Dependency<Material>),
    Terrain(Dependency<Terrain>),
    Sky(Dependency<Texture>),
    /// A custom model, or an asset that is only loaded, for later use.
    Other(Dependency<dyn Any>),
    /// A file of the outline.
    Prefab,
}

impl Link {
    fn dependency(&self) -> Option<Dependency<dyn Any>> {
        match self {
            Self::Model(model) => Some(model.untyped()),
            Self::Material(material) => Some(material.untyped()),
            Self::Terrain(terrain) => Some(terrain.untyped()),
            Self::Sky(sky) => Some(sky.untyped()),
            Self::Other(other) => Some(other.clone()),
            Self::Prefab => None,
        }
    }
}

/// What a reference is loaded as.
#[derive(PartialEq, Eq, Hash)]
enum Wanted<'a> {
    Model,
    Material,
    Terrain(&'a TerrainSettings),
    Sky,
    Other,
    Prefab,
}

impl<'a> Wanted<'a> {
    fn by(ctx: &LoadContext, reference: &Reference, file: &'a SceneData) -> Self {
        let has_extension =
            |extension| AssetPath::new(&reference.path).is_ok_and(|it| it.has_extension(extension));
        match reference.usage {
            Use::Model | Use::Later if ctx.is_custom_model(&reference.path) => Self::Other,
            Use::Model => Self::Model,
            Use::Material => Self::Material,
            Use::Terrain(index) => Self::Terrain(&file.terrains[index as usize]),
            Use::Sky => Self::Sky,
            Use::Prefab | Use::LaterScene => Self::Prefab,
            // What is only preloaded gets the settings that its later use will ask for.
            Use::Later
                if hitchless_formats::model::EXTENSIONS.iter().copied().any(has_extension) =>
            {
                Self::Model
            }
            Use::Later if has_extension("material.json") => Self::Material,
            Use::Later => Self::Other,
        }
    }

    fn depend(&self, ctx: &LoadContext, path: &str, models: &ModelSettings) -> Link {
        match *self {
            Self::Model => Link::Model(ctx.depend(path, models.clone())),
            Self::Material => Link::Material(ctx.depend(path, models.clone())),
            Self::Terrain(own) => {
                Link::Terrain(ctx.depend(path, own.clone().with_meshes(models.meshes.clone())))
            }
            Self::Sky => Link::Sky(ctx.depend(path, models.textures)),
            Self::Other => Link::Other(ctx.depend_any(path)),
            Self::Prefab => Link::Prefab,
        }
    }
}

impl Asset for Scene {
    type Settings = SceneSettings;
    const KIND: BuildKind = BuildKind::Scene;

    fn cpu_bytes(&self) -> Option<u64> {
        let links = vec_bytes(&self.links) + self.links.iter().map(vec_bytes).sum::<usize>();
        Some((size_of::<Self>() + links + vec_bytes(&self.named)) as u64)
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

    /// How many of [`named`](Self::named) have ended, in bounded time. `own` is a handle to this scene.
    pub(crate) fn count_ended(&self, own: &AnyHandle) -> usize {
        if own.is_done() {
            return self.named.len();
        }
        let outline_is_coming = !self.outline_dependency.state().is_done();
        let (dependencies, ended) = own.dependency_counts();
        let coming = dependencies.saturating_sub(ended + usize::from(outline_is_coming));
        let direct_ended = self.direct.len().saturating_sub(coming);

        let others = self.named.len() - self.direct.len();
        let sample = others.min(SAMPLE);
        let has_ended = |pick: &usize| {
            let index = pick * others / sample;
            let index = if index < self.direct.start { index } else { index + self.direct.len() };
            self.named[index].state().is_done()
        };
        direct_ended + (0..sample).filter(has_ended).count() * others / sample.max(1)
    }

    /// What the components of its files name, if it was loaded to [keep going](SceneSettings::with_keep_going).
    /// Each comes with its file, and with whether that file's entities are built with the scene.
    #[doc(hidden)]
    pub fn mentions(&self) -> impl Iterator<Item = (&str, &Mention, bool)> {
        let files = &self.outline.files;
        let (mut is_built, mut open) = (vec![false; files.len()], vec![0]);
        while let Some(index) = open.pop() {
            if !std::mem::replace(&mut is_built[index], true) {
                let named = files[index].data.references.iter().zip(&files[index].targets);
                open.extend(named.filter(|(it, _)| it.usage == Use::Prefab).filter_map(|it| *it.1));
            }
        }
        files.iter().zip(is_built).flat_map(|(file, is_built)| {
            let mentions = file.data.notes.iter().flat_map(|notes| &notes.mentions);
            mentions.map(move |mention| (file.path.as_str(), mention, is_built))
        })
    }

    /// Each file that is loaded with it, after the scene or prefab file that names it.
    #[doc(hidden)]
    pub fn references(&self) -> impl Iterator<Item = (&str, &str)> {
        self.outline.files.iter().flat_map(|file| {
            file.data.references.iter().map(|it| (file.path.as_str(), it.path.as_str()))
        })
    }

    /// The cycles, the sizes past a limit and the values that do not fit, if it was loaded to
    /// [keep going](SceneSettings::with_keep_going).
    #[doc(hidden)]
    pub fn faults(&self) -> &[Error] {
        &self.outline.faults
    }

    /// Adds to an error about one of its assets the line that names the asset.
    #[doc(hidden)]
    pub fn locate(&self, error: Error) -> Error {
        self.outline.places.locate(error)
    }
}

pub(crate) struct SceneFileLoader;

impl Loader for SceneFileLoader {
    type Asset = Scene;

    fn extensions(&self) -> &[&str] {
        &crate::data::EXTENSIONS
    }

    async fn load(&self, ctx: &LoadContext, settings: &SceneSettings) -> Result<Scene> {
        let outline_dependency = ctx.depend::<Outline>(ctx.path().as_str(), settings.clone());
        let outline = ctx.need(&outline_dependency).await?;
        let mut named = Named::default();
        for prefab in outline.files[1..].iter().filter_map(|file| file.dependency.as_ref()) {
            named.add(prefab.untyped());
        }

        // An asset that many files name becomes a dependency once, as `count_ended` expects.
        let first_direct = named.list.len();
        let mut known = HashMap::new();
        let mut links = Vec::with_capacity(outline.files.len());
        for file in &outline.files {
            let mut own = Vec::with_capacity(file.data.references.len());
            for reference in &file.data.references {
                let key = (Wanted::by(ctx, reference, &file.data), reference.path.as_str());
                let link = known.entry(key).or_insert_with_key(|(wanted, path)| {
                    wanted.depend(ctx, path, &settings.files.models)
                });
                if let Some(dependency) = link.dependency() {
                    named.add(dependency);
                }
                own.push(link.clone());
                ctx.checkpoint().await;
            }
            links.push(own);
        }
        drop(known);
        let direct = first_direct..named.list.len();

        for link in links.iter().flatten() {
            // One that fails is a problem, like any other asset.
            if let Link::Material(material) = link
                && let Ok(material) = ctx.need(material).await
            {
                material.textures().for_each(|slot| named.add(slot.texture.untyped()));
            }
        }
        if ctx.is_streaming() {
            // The viewers decide about what entities draw, and what is only preloaded stays coarse.
            let mut spans = BTreeMap::new();
            spans.insert(outline_dependency.id(), 0.0);
            for link in
                links.iter().flatten().filter(|it| !matches!(it, Link::Sky(_) | Link::Other(_)))
            {
                spans.extend(link.dependency().map(|asset| (asset.id(), 0.0)));
                ctx.checkpoint().await;
            }
            ctx.set_spans(spans);
        }
        let root = &outline.files[0].data;
        let sky = match root.sky.map(|reference| &links[0][reference as usize]) {
            Some(Link::Sky(sky)) => Some(sky.clone()),
            _ => None,
        };
        let environment = Environment { sky, ambient: root.ambient, fog: root.fog };
        Ok(Scene { outline, links, environment, named: named.list, direct, outline_dependency })
    }
}

/// Gathers assets, each once.
#[derive(Default)]
struct Named {
    list: Vec<Dependency<dyn Any>>,
    seen: HashSet<AssetId>,
}

impl Named {
    fn add(&mut self, asset: Dependency<dyn Any>) {
        if self.seen.insert(asset.id()) {
            self.list.push(asset);
        }
    }
}

hitchless_core::__opaque_debug!(Scene);
