//! The scenes that are registered, and those that are preloaded.

use std::collections::HashMap;
use std::sync::Arc;

use hitchless_core::__private::did_you_mean;
use hitchless_core::{
    Asset, AssetPath, Assets, Error, ErrorKind, Handle, Priority, Request, Result,
};
use hitchless_formats::ModelSettings;
use hitchless_formats::identity::Identity;

use super::scene_ref::{Kind, SceneRef};
use crate::declared::Components;
use crate::file::review::FileSettings;
use crate::file::scene::{Scene, SceneSettings};

/// A scene as the asset system knows it.
#[derive(Clone)]
pub(super) struct Resolved {
    /// The registered name, or else the path.
    name: Arc<str>,
    /// The same for every way to name the scene.
    key: String,
    path: String,
    settings: SceneSettings,
    assets: Assets,
}

impl Resolved {
    pub(super) fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// A request for the scene, or for its outline.
    pub(super) fn request<T: Asset<Settings = SceneSettings>>(
        &self,
        priority: Priority,
    ) -> Request<'_, T> {
        self.assets.request(&self.path).settings(self.settings.clone()).priority(priority)
    }
}

impl Drop for Resolved {
    fn drop(&mut self) {
        // It may be the last owner of a scene that was made in code.
        if let Some(recipe) = self.settings.recipe.take() {
            self.assets.discard(recipe);
        }
    }
}

pub(super) struct Registry {
    assets: Assets,
    files: FileSettings,
    names: HashMap<String, SceneRef>,
    ids: HashMap<u32, String>,
    /// By [`Resolved::key`]. Each has a request of its own, so it falls back to low priority when a
    /// load of the same scene is cancelled.
    preloads: HashMap<String, (Handle<Scene>, Resolved)>,
}

impl Registry {
    pub(super) fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            files: FileSettings::default(),
            names: HashMap::new(),
            ids: HashMap::new(),
            preloads: HashMap::new(),
        }
    }

    pub(super) fn model_settings(&self) -> &ModelSettings {
        &self.files.models
    }

    pub(super) fn set_model_settings(&mut self, settings: ModelSettings) {
        self.files.models = settings;
    }

    /// Equal ones change nothing, so that what is loaded stays shared.
    pub(super) fn set_components(&mut self, components: Components) {
        if self.files.components.as_ref().is_none_or(|known| *known.0 != components) {
            self.files.components = Some(Identity(Arc::new(components)));
        }
    }

    pub(super) fn unregister(&mut self, name: &str) {
        self.names.remove(name);
        self.ids.retain(|_, known| known != name);
    }

    /// The error of a load of `scene`, with a registered name that may have been meant.
    pub(super) fn explain(&self, scene: &str, error: Error) -> Error {
        let is_unknown =
            error.kind() == ErrorKind::NotFound && error.path() == scene && !scene.is_empty();
        if !is_unknown
            || scene.contains('.')
            || self.names.is_empty()
            || self.names.contains_key(scene)
        {
            return error;
        }
        let hint = did_you_mean(scene, self.names.keys().map(String::as_str));
        let cause =
            format!("no scene is registered under this name, and there is no such file{hint}");
        Error::new(ErrorKind::NotFound, cause).in_file(scene)
    }

    pub(super) fn register(&mut self, id: u32, name: &str, scene: SceneRef) {
        self.ids.insert(id, name.to_owned());
        self.names.insert(name.to_owned(), scene);
    }

    pub(super) fn resolve(&self, scene: &SceneRef) -> Result<Resolved> {
        let unknown = |id| {
            let cause = format!("no scene is registered under the id {id}");
            Error::new(ErrorKind::NotFound, cause)
        };
        let name = match &scene.0 {
            Kind::Text(text) | Kind::OfModel(text, _) => text.as_str(),
            Kind::Id(id) => self.ids.get(id).ok_or_else(|| unknown(id))?,
            Kind::Built(_) | Kind::Function(_) => "(a scene made in code)",
        };
        let mut model_scene = None;
        let (key, path, recipe) = match &self.names.get(name).unwrap_or(scene).0 {
            Kind::OfModel(path, scene) => {
                model_scene = Some(scene.clone());
                // No path has this character.
                (format!("{}\0{scene}", AssetPath::new(path)?), path.as_str(), None)
            }
            Kind::Text(path) => (AssetPath::new(path)?.to_string(), path.as_str(), None),
            Kind::Id(id) => return Err(unknown(id)),
            Kind::Built(recipe) => (address(&recipe.0), name, Some(recipe.clone())),
            Kind::Function(make) => {
                let key = address(make);
                let make = make.clone();
                (key, name, Some(Identity(Arc::new(move || Arc::new(make())) as _)))
            }
        };
        let settings = match self.preloads.get(&key) {
            // A function's scene that is preloaded is not made again.
            Some((_, preloaded)) => preloaded.settings.clone(),
            None => SceneSettings { recipe, model_scene, files: self.files.clone() },
        };
        let assets = self.assets.clone();
        Ok(Resolved { name: name.into(), key, path: path.to_owned(), settings, assets })
    }

    pub(super) fn preload(&mut self, scene: Resolved) {
        let handle = scene.request(Priority::LOW).load();
        self.preloads.insert(scene.key.clone(), (handle, scene));
    }

    pub(super) fn preload_progress(&self, scene: &Resolved) -> f64 {
        let Some((handle, _)) = self.preloads.get(&scene.key) else { return 0.0 };
        // The load may fail between the two looks, so the progress comes first.
        let progress = handle.progress();
        if handle.error().is_some() { 0.0 } else { progress }
    }

    pub(super) fn preload_error(&self, scene: &Resolved) -> Option<Error> {
        let error = self.preloads.get(&scene.key)?.0.error()?;
        Some(self.explain(&scene.name, error))
    }

    pub(super) fn end_preload(&mut self, scene: &Resolved) {
        self.preloads.remove(&scene.key);
    }
}

fn address<T: ?Sized>(shared: &Arc<T>) -> String {
    format!("{:?}", Arc::as_ptr(shared).cast::<()>())
}
