//! A model as plain data that any engine can use. Its parts refer to each other by index, and
//! every index has been checked. Units and axes are those of glTF: metres, +Y up, right-handed.

mod animation;
#[doc(hidden)]
pub mod extent;
mod loader;
mod material;
mod part;
pub(crate) mod pictures;
mod scene;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use animation::{Animation, Channel, Interpolation, PointerChannel, Property, Skin};
use hitchless_core::{
    Asset, Attribute, BuildKind, Dependency, LoadContext, Mesh, MeshSettings, Texture,
    TextureSettings,
};
pub use loader::{EXTENSIONS, ModelLoader};
pub use material::{AlphaMode, Filter, Material, Sampler, TextureSlot, UvTransform, Wrap};
pub use part::PartLoader;
pub use scene::{Camera, Light, LightKind, Node, Projection, Scene, Transform};

use crate::Value;
use crate::identity::Identity;

type NamePipelines = dyn Fn(&LoadContext, &Material) -> Vec<Dependency<dyn Any>> + Send + Sync;

/// All that a model file holds.
///
/// ```
/// # use hitchless_formats::Model;
/// # fn run(assets: &hitchless_core::Assets) -> hitchless_core::Result<()> {
/// let crane = assets.load::<Model>("models/crane.glb").wait()?;
/// for primitive in crane.meshes.iter().flat_map(|group| &group.primitives) {
///     let material = primitive.material.map(|index| &crane.materials[index].name);
///     println!("{} vertices, drawn with {material:?}", primitive.mesh.vertex_count);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Model {
    /// Its scenes.
    pub scenes: Vec<Scene>,
    /// The scene to show, if the file says.
    pub default_scene: Option<usize>,
    /// The nodes of all scenes. They form trees: no cycle, and at most one parent each.
    pub nodes: Vec<Node>,
    /// Its meshes.
    pub meshes: Vec<MeshGroup>,
    /// Its materials.
    pub materials: Vec<Material>,
    /// The names of its material variants.
    pub variants: Vec<String>,
    /// Its pictures.
    pub images: Vec<Image>,
    /// Its skins.
    pub skins: Vec<Skin>,
    /// Its animations.
    pub animations: Vec<Animation>,
    /// Its cameras.
    pub cameras: Vec<Camera>,
    /// Its punctual lights.
    pub lights: Vec<Light>,
    /// The extensions that the file cannot be shown without.
    pub extensions_required: Vec<String>,
    /// The file's top-level extensions, by name.
    pub extensions: Value,
    /// The file's own data for the game.
    pub extras: Value,
    /// An engine's own form of it, for a loader that wraps ours to make on the worker.
    pub attachment: Option<Arc<dyn Any + Send + Sync>>,
    pub(crate) cpu_bytes: u64,
    pub(crate) extents: Option<Arc<extent::Extents>>,
    /// For loading its other levels of detail.
    #[cfg(feature = "pack")]
    pub(crate) outlines: Option<Arc<crate::cooked::geometry::Outlines>>,
}

impl Model {
    /// The [placed nodes](Self::placed_nodes) that are not hidden.
    pub fn shown_nodes(&self) -> impl Iterator<Item = (u32, usize)> {
        self.placed_nodes().filter(|&(_, index)| self.nodes[index].is_shown)
    }

    /// The nodes of the default scene, or else of the first, or else all: as depth and index, each
    /// right before its descendants. Hidden ones are among them, and may be joints or be shown later.
    pub fn placed_nodes(&self) -> impl Iterator<Item = (u32, usize)> {
        self.nodes_of_scene(self.default_scene.unwrap_or(0))
    }

    /// Like [`placed_nodes`](Self::placed_nodes), for the scene of this index.
    pub fn nodes_of_scene(&self, scene: usize) -> impl Iterator<Item = (u32, usize)> {
        let roots = match self.scenes.get(scene) {
            Some(scene) => scene.roots.clone(),
            None => (0..self.nodes.len()).filter(|&i| self.nodes[i].parent.is_none()).collect(),
        };
        let mut seen = vec![false; self.nodes.len()];
        let mut open: Vec<_> = roots.into_iter().rev().map(|root| (0, root)).collect();
        std::iter::from_fn(move || {
            let (depth, index) = std::iter::from_fn(|| open.pop())
                .find(|&(_, index)| !std::mem::replace(&mut seen[index], true))?;
            open.extend(self.nodes[index].children.iter().rev().map(|&child| (depth + 1, child)));
            Some((depth, index))
        })
    }

    /// Sets [`Node::is_shown`].
    pub(crate) fn find_shown_nodes(&mut self) {
        let mut open: Vec<usize> =
            (0..self.nodes.len()).filter(|&i| !self.nodes[i].visible).collect();
        while let Some(index) = open.pop() {
            if std::mem::replace(&mut self.nodes[index].is_shown, false) {
                open.extend(&self.nodes[index].children);
            }
        }
    }
}

impl Asset for Model {
    type Settings = ModelSettings;
    const KIND: BuildKind = BuildKind::Model;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(self.cpu_bytes)
    }
}

/// How a model is loaded. Loads that differ in this give different models, which share the
/// textures whose settings agree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ModelSettings {
    /// For its pictures. Their colour space is not taken from here, but from their use.
    pub textures: TextureSettings,
    /// For its geometry.
    pub meshes: MeshSettings,
    pipelines: Option<Identity<NamePipelines>>,
}

impl ModelSettings {
    /// Sets how its pictures become textures.
    #[must_use]
    pub fn with_textures(self, textures: TextureSettings) -> Self {
        // Each material decides these two, so they must not tell one model from another.
        let textures = textures.with_color_space(Default::default()).with_alpha_as_coverage(true);
        Self { textures, ..self }
    }

    /// Has `name` called on a worker for each material, to [depend](LoadContext::depend) on what
    /// drawing it needs. The material is then ready only when those are, and keeps them in
    /// [`Material::pipelines`]. Settings are equal only if they share one such function.
    #[must_use]
    pub fn with_pipelines(
        self,
        name: impl Fn(&LoadContext, &Material) -> Vec<Dependency<dyn Any>> + Send + Sync + 'static,
    ) -> Self {
        Self { pipelines: Some(Identity(Arc::new(name))), ..self }
    }

    /// For a loader of materials: calls the function of [`with_pipelines`](Self::with_pipelines).
    #[doc(hidden)]
    pub fn add_pipelines(&self, ctx: &LoadContext, material: &mut Material) {
        if let Some(Identity(name)) = &self.pipelines {
            material.pipelines = name(ctx, material);
        }
    }

    /// Sets the form of its geometry.
    #[must_use]
    pub fn with_meshes(self, meshes: MeshSettings) -> Self {
        Self { meshes, ..self }
    }
}

/// What glTF calls a mesh: primitives that are placed together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MeshGroup {
    /// Its name; empty if it has none.
    pub name: String,
    /// One for each draw call.
    pub primitives: Vec<Primitive>,
    /// The default weight of each morph target.
    pub weights: Vec<f32>,
    /// The file's own data for the game. Exporters put the morph targets' names here.
    pub extras: Value,
}

/// Geometry with its material.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Primitive {
    /// The geometry. Fans have become triangle lists, and loops line strips.
    pub mesh: Mesh,
    /// An index into [`Model::materials`]; `None` means [`Material::default`].
    pub material: Option<usize>,
    /// The material that takes its place, by index into [`Model::variants`].
    pub variants: BTreeMap<usize, usize>,
    /// Its morph targets.
    pub targets: Arc<[MorphTarget]>,
    /// The number of vertices in the file, before normals or tangents split any. Of an FBX or OBJ, it
    /// is the number of different corners.
    pub stored_vertices: u32,
    /// The number of indices in the file; 0 if it has none.
    pub stored_indices: u32,
    /// Its extensions, by name.
    pub extensions: Value,
    /// The file's own data for the game.
    pub extras: Value,
}

/// What a morph target adds to each vertex of its mesh at weight 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MorphTarget {
    /// Vertex after vertex, as many values as the attribute has. A tangent's fourth is 0.
    pub offsets: Vec<(Attribute, Vec<f32>)>,
}

/// A picture of a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Image {
    /// Its name; empty if it has none.
    pub name: String,
    /// Its texture, as the first material to use it has it. One that none uses is not loaded.
    pub texture: Option<Dependency<Texture>>,
}
