//! The scenes that are registered, and those that are preloaded.

use std::sync::Arc;

use hitchless_core::{AssetPath, Error, ErrorKind, Handle, Priority, Result};
use hitchless_formats::identity::Identity;

use super::scene_ref::{Kind, Resolved, SceneRef};
use super::state::Scenes;
use crate::file::scene::{Scene, SceneSettings};

impl Scenes {
    /// Gives a scene a name and an id, by either of which it can be loaded.
    pub fn register(&mut self, id: u32, name: &str, scene: impl Into<SceneRef>) {
        self.ids.insert(id, name.to_owned());
        self.names.insert(name.to_owned(), scene.into());
    }

    pub(super) fn resolve(&self, scene: &SceneRef) -> Result<Resolved> {
        let unknown = |id| {
            Error::new(
                ErrorKind::NotFound,
                format_args!("no scene is registered under the id {id}"),
            )
        };
        let name = match &scene.0 {
            Kind::Text(text) => text.as_str(),
            Kind::Id(id) => self.ids.get(id).ok_or_else(|| unknown(id))?,
            Kind::Built(_) | Kind::Function(_) => "(a scene made in code)",
        };
        let in_code = |address: *const ()| (format!("{address:?}"), name.to_owned());
        let ((key, path), recipe) = match &self.names.get(name).unwrap_or(scene).0 {
            Kind::Text(path) => ((AssetPath::new(path)?.to_string(), path.clone()), None),
            Kind::Id(id) => return Err(unknown(id)),
            Kind::Built(recipe) => (in_code(Arc::as_ptr(&recipe.0).cast()), Some(recipe.clone())),
            Kind::Function(make) => {
                let (address, make) = (Arc::as_ptr(make).cast(), make.clone());
                (in_code(address), Some(Identity(Arc::new(move || Arc::new(make())) as _)))
            }
        };
        // A preloaded function scene is not made again.
        let settings = self.preloads.get(&key).map(|(settings, _)| settings.clone());
        let settings = settings.unwrap_or(SceneSettings {
            recipe,
            models: self.models.clone(),
            keep_going: false,
        });
        Ok(Resolved { name: name.into(), key, path, settings })
    }

    pub(super) fn request(
        &self,
        scene: &Resolved,
        priority: Priority,
        strict: bool,
    ) -> Handle<Scene> {
        let request =
            self.assets.request(&scene.path).settings(scene.settings.clone()).priority(priority);
        if strict { request.strict() } else { request }.load()
    }

    /// Brings in all that a scene names, at low priority, and keeps it until that scene is entered
    /// or the preload is cancelled. A name that cannot be resolved is an error; a scene that fails
    /// shows when it is loaded.
    pub fn preload_scene(&mut self, scene: impl Into<SceneRef>) -> Result<()> {
        let scene = self.resolve(&scene.into())?;
        let handle = self.request(&scene, Priority::LOW, false);
        self.preloads.insert(scene.key, (scene.settings, handle));
        Ok(())
    }

    /// From 0 to 1: exactly 1 when the preload has ended, and 0 if there is none.
    pub fn preload_progress(&self, scene: impl Into<SceneRef>) -> f64 {
        let preload =
            self.resolve(&scene.into()).ok().and_then(|scene| self.preloads.get(&scene.key));
        preload.map_or(0.0, |(_, handle)| handle.progress())
    }

    /// Stops a preload, and lets what it has loaded go to the cache.
    pub fn cancel_preload(&mut self, scene: impl Into<SceneRef>) {
        if let Ok(scene) = self.resolve(&scene.into()) {
            self.preloads.remove(&scene.key);
        }
    }
}
