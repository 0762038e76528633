//! A scene as plain data, from a file or from code.

use std::collections::HashMap;

use hitchless_core::Asset;
use hitchless_formats::model::Transform;
use hitchless_formats::{TerrainSettings, Value};

use crate::components::{ComponentStore, Members, Stored, vec_bytes};
use crate::file::review::{FileSettings, Notes};

/// A line and a column.
pub(crate) type Position = (u32, u32);

/// How a scene uses a file that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    Model,
    Material,
    Sky,
    /// With the index of its settings.
    Terrain(u32),
    /// Its entities become children.
    Prefab,
    /// A scene that may be spawned later.
    LaterScene,
    /// Any other asset that may be used later.
    Later,
}

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(crate) usage: Use,
    /// From the root.
    pub(crate) path: String,
    /// Where a file first names it.
    pub(crate) position: Option<Position>,
}

/// An entity in a flat list, in which each comes right before its descendants.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) depth: u32,
    pub(crate) transform: Transform,
    /// A range of [`SceneData::names`].
    pub(crate) name: (u32, u32),
    /// Indices into [`SceneData::references`].
    pub(crate) model: Option<u32>,
    pub(crate) material: Option<u32>,
    pub(crate) prefab: Option<u32>,
    /// In [`SceneData::components`].
    pub(crate) components: Stored,
    pub(crate) rare: Option<Box<Rare>>,
}

/// What most entities lack.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rare {
    pub(crate) model_node: Option<usize>,
    /// Whether that node is hidden.
    pub(crate) is_hidden: bool,
    /// An index into [`SceneData::references`].
    pub(crate) terrain: Option<u32>,
    pub(crate) loader: Option<SceneLoaderSettings>,
    pub(crate) zone: Option<StreamingZone>,
}

impl Rare {
    /// The scenes that its `SceneLoader` and its `StreamingZone` name.
    pub(crate) fn linked_scenes(&self) -> impl Iterator<Item = &str> {
        let of_loader = self.loader.iter().map(|loader| loader.scene.as_str());
        let of_zone =
            self.zone.iter().flat_map(|zone| [&zone.scene].into_iter().chain(&zone.stand_in));
        of_loader.chain(of_zone.map(String::as_str))
    }

    fn boxed_bytes(&self) -> usize {
        size_of::<Self>() + self.linked_scenes().map(str::len).sum::<usize>()
    }
}

pub(crate) const EXTENSIONS: [&str; 2] = ["scene.json", "prefab.json"];

/// Whether `path` names a scene or a prefab file.
pub fn is_scene_file(path: &str) -> bool {
    hitchless_core::AssetPath::new(path)
        .is_ok_and(|path| EXTENSIONS.iter().any(|e| path.has_extension(e)))
}

/// Fog.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fog {
    /// Its linear colour.
    pub color: [f32; 3],
    /// How much of the light it takes in each metre.
    pub density: f32,
}

impl Fog {
    /// Fog of this colour and density.
    pub fn new(color: [f32; 3], density: f32) -> Self {
        Self { color, density }
    }
}

/// A scene that is built in code. Its paths start at the asset root.
///
/// ```
/// # let mut streamer = hitchless_scene::add_loaders(hitchless_core::Streamer::builder()).build();
/// # let mut scenes = hitchless_scene::Scenes::new(streamer.assets());
/// use hitchless_scene::{Entity, SceneData};
///
/// let crane = Entity::new("crane").model("models/crane.glb").position([0.0, 0.0, 5.0]);
/// scenes.register(1, "docks", SceneData::new().with_sky("sky.hdr").with(crane));
/// ```
#[derive(Clone, Debug, Default)]
pub struct SceneData {
    pub(crate) nodes: Vec<Node>,
    names: String,
    pub(crate) components: ComponentStore,
    /// Each once.
    pub(crate) references: Vec<Reference>,
    known: HashMap<(Use, String), u32>,
    pub(crate) terrains: Vec<TerrainSettings>,
    pub(crate) sky: Option<u32>,
    pub(crate) ambient: Option<[f32; 3]>,
    pub(crate) fog: Option<Fog>,
    /// If it is made of a model, and of another scene than the default: that scene's index.
    pub(crate) model_scene: Option<usize>,
    /// If it was read for a check.
    pub(crate) notes: Option<Box<Notes>>,
    /// What the nodes, `references` and `known` point to, summed as they are added.
    indirect_bytes: usize,
}

impl Asset for SceneData {
    type Settings = FileSettings;
    const KIND: hitchless_core::BuildKind = hitchless_core::BuildKind::Scene;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(self.bytes() as u64)
    }
}

impl SceneData {
    /// An empty scene.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entity, with its children, at the top level.
    #[must_use]
    pub fn with(mut self, entity: Entity) -> Self {
        let mut open = vec![(0, entity)];
        while let Some((depth, mut entity)) = open.pop() {
            open.extend(entity.children.drain(..).rev().map(|child| (depth + 1, child)));
            let [model, material, prefab] = [
                (Use::Model, &entity.model),
                (Use::Material, &entity.material),
                (Use::Prefab, &entity.prefab),
            ]
            .map(|(usage, path)| path.as_ref().map(|path| self.refer(usage, path.clone(), None)));
            let mut values: Vec<&Value> = entity.components.values().collect();
            while let Some(value) = values.pop() {
                match (value, value["$asset"].as_str()) {
                    (_, Some(path)) => self.refer_later(path.to_owned(), None),
                    (Value::Array(items), _) => values.extend(items),
                    (Value::Object(members), _) => values.extend(members.values()),
                    _ => {}
                }
            }
            let name = self.name(&entity.name);
            let components = self.components.add(Stored::Nothing, entity.components);
            let transform = entity.transform;
            let index = self.nodes.len();
            let rare = None;
            self.nodes.push(Node {
                depth,
                transform,
                name,
                model,
                material,
                prefab,
                components,
                rare,
            });
            if let Some((path, settings)) = entity.terrain {
                let terrain = self.refer_terrain(path, settings, None);
                self.change_rare(index, |rare| rare.terrain = Some(terrain));
            }
            if let Some(loader) = entity.loader {
                self.change_rare(index, |rare| rare.loader = Some(loader));
            }
            if let Some(zone) = entity.zone {
                self.change_rare(index, |rare| rare.zone = Some(zone));
            }
        }
        self
    }

    /// Names an asset that is loaded with the scene, for later use.
    #[must_use]
    pub fn with_preload(mut self, path: &str) -> Self {
        self.refer_later(path.to_owned(), None);
        self
    }

    /// Sets the picture of the sky.
    #[must_use]
    pub fn with_sky(mut self, path: &str) -> Self {
        self.sky = Some(self.refer(Use::Sky, path.to_owned(), None));
        self
    }

    /// Sets the linear colour of the ambient light.
    #[must_use]
    pub fn with_ambient(self, ambient: [f32; 3]) -> Self {
        Self { ambient: Some(ambient), ..self }
    }

    /// Sets the fog.
    #[must_use]
    pub fn with_fog(self, fog: Fog) -> Self {
        Self { fog: Some(fog), ..self }
    }

    /// The main memory that it takes. Constant time.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>()
            + vec_bytes(&self.nodes)
            + self.names.capacity()
            + self.components.heap_bytes()
            + vec_bytes(&self.references)
            + self.known.capacity() * size_of::<((Use, String), u32)>()
            + vec_bytes(&self.terrains)
            + self.indirect_bytes
    }

    /// Gives back the room that growing has left over.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.names.shrink_to_fit();
        self.components.shrink_to_fit();
        self.references.shrink_to_fit();
    }

    /// The only way to change the rare part of a node, so that its bytes are counted.
    pub(crate) fn change_rare(&mut self, node: usize, change: impl FnOnce(&mut Rare)) {
        let rare = &mut self.nodes[node].rare;
        self.indirect_bytes -= rare.as_ref().map_or(0, |rare| rare.boxed_bytes());
        let rare = rare.get_or_insert_default();
        change(rare);
        self.indirect_bytes += rare.boxed_bytes();
    }

    pub(crate) fn name_of(&self, node: &Node) -> &str {
        self.names.get(node.name.0 as usize..node.name.1 as usize).unwrap_or_default()
    }

    pub(crate) fn name(&mut self, name: &str) -> (u32, u32) {
        let start = self.names.len();
        self.names.push_str(name);
        (start as u32, self.names.len() as u32)
    }

    pub(crate) fn refer(&mut self, usage: Use, path: String, position: Option<Position>) -> u32 {
        *self.known.entry((usage, path)).or_insert_with_key(|(_, path)| {
            self.indirect_bytes += 2 * path.len();
            self.references.push(Reference { usage, path: path.clone(), position });
            self.references.len() as u32 - 1
        })
    }

    pub(crate) fn refer_terrain(
        &mut self,
        path: String,
        settings: TerrainSettings,
        position: Option<Position>,
    ) -> u32 {
        self.terrains.push(settings);
        self.refer(Use::Terrain(self.terrains.len() as u32 - 1), path, position)
    }

    pub(crate) fn refer_later(&mut self, path: String, position: Option<Position>) {
        self.refer(if is_scene_file(&path) { Use::LaterScene } else { Use::Later }, path, position);
    }
}

/// An entity of a scene that is built in code. Its methods are the keys of a scene file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Entity {
    name: String,
    transform: Transform,
    model: Option<String>,
    material: Option<String>,
    prefab: Option<String>,
    terrain: Option<(String, TerrainSettings)>,
    components: Members,
    loader: Option<SceneLoaderSettings>,
    zone: Option<StreamingZone>,
    children: Vec<Entity>,
}

impl Entity {
    /// An entity with nothing but a name, which may be empty.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Places it relative to its parent.
    pub fn transform(self, transform: Transform) -> Self {
        Self { transform, ..self }
    }

    /// Sets only the position.
    pub fn position(mut self, position: [f32; 3]) -> Self {
        self.transform.position = position;
        self
    }

    /// Draws a model here.
    pub fn model(self, path: &str) -> Self {
        Self { model: Some(path.to_owned()), ..self }
    }

    /// Draws a terrain here. Its meshes get the form of the scene's models.
    pub fn terrain(self, heightmap: &str, settings: TerrainSettings) -> Self {
        Self { terrain: Some((heightmap.to_owned(), settings)), ..self }
    }

    /// Draws the model or the terrain with this material in place of its own.
    pub fn material(self, path: &str) -> Self {
        Self { material: Some(path.to_owned()), ..self }
    }

    /// Makes the entities of a prefab, a scene or a glTF its first children.
    pub fn prefab(self, path: &str) -> Self {
        Self { prefab: Some(path.to_owned()), ..self }
    }

    /// Adds a value for the host to interpret. What an `$asset` in it names is loaded.
    pub fn component(mut self, name: &str, value: Value) -> Self {
        self.components.insert(name.to_owned(), value);
        self
    }

    /// Adds a `SceneLoader` component.
    pub fn scene_loader(mut self, settings: SceneLoaderSettings) -> Self {
        self.loader = Some(settings);
        self
    }

    /// Adds a `StreamingZone` component.
    pub fn streaming_zone(mut self, zone: StreamingZone) -> Self {
        self.zone = Some(zone);
        self
    }

    /// Adds a child.
    pub fn child(mut self, child: Self) -> Self {
        self.children.push(child);
        self
    }
}

/// The fields of a `SceneLoader` component.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SceneLoaderSettings {
    /// A path, or a registered name.
    pub scene: String,
    /// Whether the scene is added, rather than changed to. Default: no.
    pub additive: bool,
    /// Whether an added scene sets the sky, fog and ambient light. Default: no.
    pub apply_environment: bool,
    /// Whether the load begins when the entity is revealed. Default: yes.
    pub load_on_start: bool,
    /// Whether the scene is revealed without waiting to be activated. Default: yes.
    pub activate_when_ready: bool,
}

impl SceneLoaderSettings {
    /// The defaults, for this scene.
    pub fn new(scene: &str) -> Self {
        let scene = scene.to_owned();
        Self {
            scene,
            additive: false,
            apply_environment: false,
            load_on_start: true,
            activate_when_ready: true,
        }
    }
}

/// A scene that is there while a viewer is near.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StreamingZone {
    /// A path, or a registered name.
    pub scene: String,
    /// The least and the greatest corner of the box that distances are measured to.
    pub bounds: [[f32; 3]; 2],
    /// It is loaded when a viewer is this near, or soon will be.
    pub load_distance: f32,
    /// It is unloaded when no viewer is this near. At least the load distance.
    pub unload_distance: f32,
    /// A cheap scene that is there in its place while it is not.
    pub stand_in: Option<String>,
    /// The stand-in is loaded when a viewer is this near. Default: four times the load distance.
    pub stand_in_distance: f32,
}

impl StreamingZone {
    /// A zone whose unload distance is a quarter more than its load distance.
    pub fn new(scene: &str, bounds: [[f32; 3]; 2], load_distance: f32) -> Self {
        Self {
            scene: scene.to_owned(),
            bounds,
            load_distance,
            unload_distance: 1.25 * load_distance,
            stand_in: None,
            stand_in_distance: 4.0 * load_distance,
        }
    }

    /// Sets the unload distance.
    #[must_use]
    pub fn with_unload_distance(self, unload_distance: f32) -> Self {
        Self { unload_distance, ..self }
    }

    /// Gives it a stand-in, which shows from `distance` away. Each of the two is hidden in the step that
    /// reveals the other.
    #[must_use]
    pub fn with_stand_in(self, scene: &str, distance: f32) -> Self {
        Self { stand_in: Some(scene.to_owned()), stand_in_distance: distance, ..self }
    }
}
