//! Joins a scene's files, and refuses cycles, bombs and absurd nesting before anything is built.

use std::collections::HashMap;
use std::sync::Arc;

use hitchless_core::{Asset, BuildKind, Dependency, Error, ErrorKind, LoadContext, Loader, Result};
use hitchless_formats::ModelSettings;
use hitchless_formats::identity::Identity;

use super::places::{Places, named_at};
use super::review::FileSettings;
use crate::components::vec_bytes;
use crate::data::{SceneData, Use};
use crate::declared::Components;

/// Makes a scene in code.
pub(crate) type Recipe = Identity<dyn Fn() -> Arc<SceneData> + Send + Sync>;

/// How a scene is loaded.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct SceneSettings {
    pub(crate) files: FileSettings,
    /// In place of a file.
    pub(crate) recipe: Option<Recipe>,
    /// If the file is a model: the name or index of the scene to place, in place of its default.
    pub(crate) model_scene: Option<Arc<str>>,
}

impl SceneSettings {
    /// Sets how its models, materials and sky are loaded.
    #[must_use]
    pub fn with_models(mut self, models: ModelSettings) -> Self {
        self.files.models = models;
        self
    }

    /// Sets the declarations that its components are [checked against](crate::Scenes::set_components). Two
    /// requests share a scene only if they have the very same ones.
    #[must_use]
    #[doc(hidden)]
    pub fn with_components(mut self, components: Arc<Components>) -> Self {
        self.files.components = Some(Identity(components));
        self
    }

    /// For a tool that wants every fault, not just the first: a broken prefab is a problem, and
    /// a cycle or a value that does not fit is listed in [`Scene::faults`](crate::Scene::faults).
    #[must_use]
    #[doc(hidden)]
    pub fn with_keep_going(mut self, keep_going: bool) -> Self {
        self.files.keep_going = keep_going;
        self
    }
}

/// All the files of a scene; the first is its own.
pub(crate) struct Outline {
    pub(crate) files: Vec<File>,
    /// With all prefabs expanded.
    pub(crate) entities: u32,
    pub(crate) faults: Vec<Error>,
    pub(crate) places: Arc<Places>,
}

pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) data: Arc<SceneData>,
    /// `None` for a scene that is made in code, or is one of a model's.
    pub(crate) dependency: Option<Dependency<SceneData>>,
    /// For each of its references that is to a scene, that scene's file.
    pub(crate) targets: Vec<Option<usize>>,
}

impl Asset for Outline {
    type Settings = SceneSettings;
    const KIND: BuildKind = BuildKind::Scene;

    fn cpu_bytes(&self) -> Option<u64> {
        let of_file = |file: &File| {
            // Data from a file is an asset of its own.
            let in_code = if file.dependency.is_none() { file.data.bytes() } else { 0 };
            file.path.len() + vec_bytes(&file.targets) + in_code
        };
        let files = vec_bytes(&self.files) + self.files.iter().map(of_file).sum::<usize>();
        Some((size_of::<Self>() + files + self.places.heap_bytes()) as u64)
    }
}

pub(crate) struct OutlineLoader;

impl Loader for OutlineLoader {
    type Asset = Outline;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, settings: &SceneSettings) -> Result<Outline> {
        let start = |path: &str| ctx.depend::<SceneData>(path, settings.files.clone());
        let root = ctx.path().to_string();
        let is_whole_file = settings.recipe.is_none() && settings.model_scene.is_none();
        let dependency = is_whole_file.then(|| start(&root));
        let mut known = HashMap::from([(root.clone(), 0)]);
        // Each with the file that first names it, and where.
        let mut found = vec![(root, dependency, 0, None)];
        let mut files: Vec<File> = Vec::new();
        let mut places = Places::default();
        while let Some((path, dependency, by, position)) = found.get(files.len()).cloned() {
            let data = match (&dependency, &settings.recipe) {
                (Some(dependency), _) => match ctx.need(dependency).await {
                    Err(_) if settings.files.keep_going && !files.is_empty() => Arc::default(),
                    read => read.map_err(|error| named_at(error, &found[by].0, position))?,
                },
                (None, Some(recipe)) => recipe.0(),
                (None, None) => {
                    let scene = settings.model_scene.as_deref();
                    Arc::new(super::parse::from_model(ctx, &settings.files.models, scene).await?)
                }
            };
            let mut targets = Vec::with_capacity(data.references.len());
            let shared_path = Arc::from(path.as_str());
            for reference in &data.references {
                places.note(reference, &shared_path);
                targets.push(matches!(reference.usage, Use::Prefab | Use::LaterScene).then(|| {
                    *known.entry(reference.path.clone()).or_insert_with(|| {
                        found.push((
                            reference.path.clone(),
                            Some(start(&reference.path)),
                            files.len(),
                            reference.position,
                        ));
                        found.len() - 1
                    })
                }));
                ctx.checkpoint().await;
            }
            files.push(File { path, data, dependency, targets });
        }
        let (entities, mut faults) = measure(ctx, &files).await;
        let notes = files.iter().filter_map(|file| file.data.notes.as_deref());
        faults.extend(notes.flat_map(|notes| notes.faults.clone()));
        match faults.first() {
            Some(fault) if !settings.files.keep_going => Err(fault.clone()),
            _ => Ok(Outline { files, entities, faults, places: Arc::new(places) }),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    entities: u64,
    levels: u64,
}

#[derive(Clone, Copy)]
enum Mark {
    Unseen,
    OnTrail,
    Measured(Size),
}

/// Counts the entities of each file, prefabs first and each once, so that a bomb costs no more than
/// its files. Returns the first file's count, and what is wrong with any.
async fn measure(ctx: &LoadContext, files: &[File]) -> (u32, Vec<Error>) {
    let (mut marks, mut faults) = (vec![Mark::Unseen; files.len()], Vec::new());
    let limits = ctx.limits();
    for start in 0..files.len() {
        let mut trail = vec![(start, 0)];
        while let Some(&mut (index, ref mut next)) =
            trail.last_mut().filter(|(index, _)| !matches!(marks[*index], Mark::Measured(_)))
        {
            ctx.checkpoint().await;
            let (file, place) = (&files[index], *next);
            (marks[index], *next) = (Mark::OnTrail, place + 1);
            if let Some(reference) = file.data.references.get(place) {
                match file.targets[place]
                    .filter(|_| reference.usage == Use::Prefab)
                    .map(|to| (to, marks[to]))
                {
                    Some((to, Mark::Unseen)) => trail.push((to, 0)),
                    Some((to, Mark::OnTrail)) if faults.len() < 100 => {
                        let round = trail
                            .iter()
                            .skip_while(|(on, _)| *on != to)
                            .map(|(on, _)| files[*on].path.as_str());
                        let round = round
                            .take(32)
                            .chain([files[to].path.as_str()])
                            .collect::<Vec<_>>()
                            .join(" -> ");
                        let error = Error::new(
                            ErrorKind::Cycle,
                            format_args!("a prefab contains itself: {round}"),
                        )
                        .in_file(&file.path);
                        faults.push(match reference.position {
                            Some((line, column)) => error.at(line, column),
                            None => error,
                        });
                    }
                    _ => {}
                }
                continue;
            }
            let mut size = Size::default();
            for nodes in file.data.nodes.chunks(8192) {
                for node in nodes {
                    let inner = match node
                        .prefab
                        .and_then(|prefab| file.targets[prefab as usize])
                        .map(|to| marks[to])
                    {
                        Some(Mark::Measured(inner)) => inner,
                        _ => Size::default(),
                    };
                    size.entities = size.entities.saturating_add(1 + inner.entities);
                    size.levels = size.levels.max(u64::from(node.depth) + 1 + inner.levels);
                }
                ctx.checkpoint().await;
            }
            let most = limits.entities.min(u32::MAX.into());
            let past = [
                ("entities", size.entities, "entities", most),
                ("levels", size.levels, "nesting", limits.nesting.into()),
            ];
            if let Some((what, count, name, limit)) =
                past.into_iter().find(|(_, count, _, limit)| count > limit)
            {
                let cause = format!(
                    "with its prefabs it has {count} {what}, past the limit {name} of {limit}"
                );
                faults.push(Error::new(ErrorKind::TooLarge, cause).in_file(&file.path));
                size = Size::default();
            }
            marks[index] = Mark::Measured(size);
            trail.pop();
        }
    }
    (if let Mark::Measured(size) = marks[0] { size.entities as u32 } else { 0 }, faults)
}

hitchless_core::__opaque_debug!(SceneSettings);
