//! The ways to name a scene.

use std::sync::Arc;

use hitchless_formats::identity::Identity;

use crate::data::SceneData;
use crate::file::outline::Recipe;

/// A scene to load. It is made from a registered name or a path (`&str`), a registered id (`u32`),
/// or a [`SceneData`].
#[derive(Clone)]
pub struct SceneRef(pub(super) Kind);

#[derive(Clone)]
pub(super) enum Kind {
    Text(String),
    Id(u32),
    /// A model's path, and the name or index of one of its scenes.
    OfModel(String, Arc<str>),
    Built(Recipe),
    Function(Arc<dyn Fn() -> SceneData + Send + Sync>),
}

impl SceneRef {
    /// A scene that `make` builds on a worker, anew for each load.
    pub fn function(make: impl Fn() -> SceneData + Send + Sync + 'static) -> Self {
        Self(Kind::Function(Arc::new(make)))
    }

    /// One of the scenes of the model at `path`, by its name or else by its index.
    pub fn of_model(path: &str, scene: &str) -> Self {
        Self(Kind::OfModel(path.to_owned(), scene.into()))
    }

    /// The name or path that it was made from.
    #[doc(hidden)]
    pub fn as_text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.0 { Some(text) } else { None }
    }
}

impl From<&str> for SceneRef {
    fn from(name_or_path: &str) -> Self {
        Self(Kind::Text(name_or_path.to_owned()))
    }
}

impl From<u32> for SceneRef {
    fn from(id: u32) -> Self {
        Self(Kind::Id(id))
    }
}

impl From<SceneData> for SceneRef {
    fn from(data: SceneData) -> Self {
        let data = Arc::new(data);
        Self(Kind::Built(Identity(Arc::new(move || data.clone()))))
    }
}

hitchless_core::__opaque_debug!(SceneRef);
