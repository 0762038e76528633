//! Chooses the loader for a request.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::sync::Arc;

use super::asset::Asset;
use super::context::LoadContext;
use super::loader::Loader;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::AssetPath;
use crate::graph::event::BuildKind;
use crate::graph::key::{AnySettings, Key, Part};
use crate::graph::version::Value;
use crate::work::job::BoxFuture;

/// A loader with its types erased.
pub(crate) trait AnyLoader: Send + Sync {
    fn asset_type(&self) -> TypeId;
    fn kind(&self) -> BuildKind;
    fn endings(&self) -> &[&str];
    fn serves_parts(&self) -> bool;
    fn serves_as_model(&self) -> bool;
    fn default_settings(&self) -> Arc<dyn AnySettings>;
    /// The value, and the main memory that it takes if it knows.
    fn run<'a>(&'a self, ctx: &'a LoadContext) -> BoxFuture<'a, Result<(Value, Option<u64>)>>;
}

impl<L: Loader> AnyLoader for L {
    fn asset_type(&self) -> TypeId {
        TypeId::of::<L::Asset>()
    }

    fn kind(&self) -> BuildKind {
        L::Asset::KIND
    }

    fn endings(&self) -> &[&str] {
        self.extensions()
    }

    fn serves_parts(&self) -> bool {
        self.loads_parts()
    }

    fn serves_as_model(&self) -> bool {
        self.makes_custom_models()
    }

    fn default_settings(&self) -> Arc<dyn AnySettings> {
        Arc::new(<L::Asset as Asset>::Settings::default())
    }

    fn run<'a>(&'a self, ctx: &'a LoadContext) -> BoxFuture<'a, Result<(Value, Option<u64>)>> {
        Box::pin(async move {
            let settings: &dyn Any = &*ctx.attempt().identity().key.settings;
            let foreign = || Error::new(ErrorKind::Other, "the settings are of another asset type");
            let asset = self.load(ctx, settings.downcast_ref().ok_or_else(foreign)?).await?;
            let bytes = asset.cpu_bytes();
            Ok((Arc::new(asset) as Value, bytes))
        })
    }
}

/// A request with its type erased.
pub(crate) struct Wanted<'a> {
    pub(crate) path: &'a str,
    pub(crate) part: Part,
    /// `None` leaves the type to the file's extension.
    pub(crate) typed: Option<Typed>,
}

pub(crate) struct Typed {
    id: TypeId,
    name: &'static str,
    settings: Arc<dyn AnySettings>,
}

impl<'a> Wanted<'a> {
    pub(crate) fn any(path: &'a str) -> Self {
        Self { path, part: Part::Whole, typed: None }
    }

    pub(crate) fn of<T: Asset>(path: &'a str, part: Part, settings: T::Settings) -> Self {
        let (id, name) = (TypeId::of::<T>(), type_name::<T>());
        Self { path, part, typed: Some(Typed { id, name, settings: Arc::new(settings) }) }
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    /// In the order in which they were added.
    loaders: Vec<Arc<dyn AnyLoader>>,
    /// By asset type, for requests that name none.
    untyped_settings: HashMap<TypeId, Arc<dyn AnySettings>>,
}

impl Registry {
    pub(crate) fn add(&mut self, loader: impl Loader) {
        self.loaders.push(Arc::new(loader));
    }

    pub(crate) fn set_untyped_settings<T: Asset>(&mut self, settings: T::Settings) {
        self.untyped_settings.insert(TypeId::of::<T>(), Arc::new(settings));
    }

    /// The loader that the extension of `path` chooses, if the path is valid.
    pub(crate) fn by_extension_of(&self, path: &str) -> Option<&dyn AnyLoader> {
        self.by_extension(&AssetPath::new(path).ok()?).map(|loader| &**loader)
    }

    pub(crate) fn loads_as<T: Asset>(&self, path: &str) -> bool {
        self.by_extension_of(path).is_some_and(|loader| loader.asset_type() == TypeId::of::<T>())
    }

    /// The loader with the longest matching extension, and of equals the one added last.
    fn best(
        &self,
        path: &AssetPath,
        eligible: impl Fn(&dyn AnyLoader) -> bool,
    ) -> Option<(&Arc<dyn AnyLoader>, usize)> {
        let score = |loader: &dyn AnyLoader| {
            let matching = loader.endings().iter().filter(|ending| path.has_extension(ending));
            matching.map(|ending| ending.len()).max().unwrap_or(0)
        };
        let candidates = self.loaders.iter().filter(|loader| eligible(&***loader));
        candidates.map(|loader| (loader, score(&**loader))).max_by_key(|&(_, score)| score)
    }

    pub(crate) fn by_extension(&self, path: &AssetPath) -> Option<&Arc<dyn AnyLoader>> {
        let best = self.best(path, |loader| !loader.serves_parts());
        best.filter(|&(_, score)| score > 0).map(|(loader, _)| loader)
    }

    /// The identity of a request, and its loader or the reason that it has none.
    pub(crate) fn resolve(&self, wanted: Wanted<'_>) -> (Key, Result<Arc<dyn AnyLoader>>) {
        let Wanted { path, part, typed } = wanted;
        let path = match AssetPath::new(path) {
            Ok(path) => path,
            Err(refusal) => return (Key::unshared(refusal.path()), Err(refusal)),
        };
        let Some(Typed { id, name, settings }) = typed else {
            let Some(loader) = self.by_extension(&path) else {
                return (Key::unshared(path.as_str()), Err(self.unknown_extension()));
            };
            let asset_type = loader.asset_type();
            let chosen = self.untyped_settings.get(&asset_type).cloned();
            let settings = chosen.unwrap_or_else(|| loader.default_settings());
            return (
                Key { path, part, asset_type, settings, kind: loader.kind() },
                Ok(loader.clone()),
            );
        };
        let mut key = Key { path, part, asset_type: id, settings, kind: BuildKind::Other };
        let loader = self.loader_of(&key, name);
        key.kind = loader.as_ref().map_or(key.kind, |loader| loader.kind());
        (key, loader)
    }

    /// `name` is that of the key's type.
    pub(crate) fn loader_of(&self, key: &Key, name: &str) -> Result<Arc<dyn AnyLoader>> {
        let named = matches!(key.part, Part::Named(_));
        let best =
            self.best(&key.path, |l| l.asset_type() == key.asset_type && l.serves_parts() == named);
        best.map(|(loader, _)| loader.clone()).ok_or_else(|| {
            let from = if named { "a part of a file" } else { "a whole file" };
            Error::new(ErrorKind::Unsupported, format_args!("no loader makes a {name} from {from}"))
        })
    }

    fn unknown_extension(&self) -> Error {
        let whole = self.loaders.iter().filter(|loader| !loader.serves_parts());
        let mut known: Vec<&str> = whole.flat_map(|loader| loader.endings()).copied().collect();
        known.sort_unstable();
        known.dedup();
        let cause = format!("no loader knows this kind of file; known are: {}", known.join(", "));
        Error::new(ErrorKind::Unsupported, cause)
    }
}
