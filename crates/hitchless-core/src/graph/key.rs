//! An asset's identity: its path, part, type and settings.

use std::any::{Any, TypeId};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::event::BuildKind;
use crate::base::path::AssetPath;
use crate::base::spelling::fold;

/// Settings of any asset type, comparable without knowing the type.
pub(crate) trait AnySettings: Any + Send + Sync {
    fn same_as(&self, other: &dyn AnySettings) -> bool;
    fn hash_into(&self, hasher: &mut DefaultHasher);
}

impl<S: Any + Eq + Hash + Send + Sync> AnySettings for S {
    fn same_as(&self, other: &dyn AnySettings) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn hash_into(&self, hasher: &mut DefaultHasher) {
        self.hash(hasher);
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Whole,
    /// Asked for by name; a part loader finds it.
    Named(Arc<str>),
    /// Handed over as bytes by the loader of the file around it. The number is that of the last save
    /// of the files that the bytes come from, so that a saved file has new parts.
    Embedded(Arc<str>, u64),
}

#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) path: AssetPath,
    pub(crate) part: Part,
    pub(crate) asset_type: TypeId,
    pub(crate) settings: Arc<dyn AnySettings>,
    /// Follows from the type.
    pub(crate) kind: BuildKind,
}

impl Key {
    /// The key of something that no request finds.
    pub(crate) fn unshared(name: &str) -> Self {
        let path = AssetPath::verbatim(name);
        Self {
            path,
            part: Part::Whole,
            asset_type: TypeId::of::<()>(),
            settings: Arc::new(()),
            kind: BuildKind::Other,
        }
    }

    pub(crate) fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.path, &self.part, self.asset_type).hash(&mut hasher);
        (*self.settings).hash_into(&mut hasher);
        hasher.finish()
    }

    pub(crate) fn is_embedded(&self) -> bool {
        matches!(self.part, Part::Embedded(..))
    }

    /// `path` or `path#part`, for people to read.
    pub(crate) fn name(&self) -> Arc<str> {
        match &self.part {
            Part::Whole => self.path.shared(),
            Part::Named(part) | Part::Embedded(part, _) => format!("{}#{part}", self.path).into(),
        }
    }
}

/// Stands for a file in all the spellings that can find it. Two files that share one by chance
/// cost only a needless reload.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileId(u64);

impl FileId {
    pub(crate) fn of(path: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        fold(path).hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.part, self.asset_type) == (&other.path, &other.part, other.asset_type)
            && (*self.settings).same_as(&*other.settings)
    }
}
