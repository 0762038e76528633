//! How an embedded asset is made, so that it can be loaded again without the loader around it.

use std::ops::Range;
use std::sync::Arc;

use super::registry::AnyLoader;
use crate::base::bytes::Bytes;
use crate::base::path::AssetPath;
use crate::graph::slot::Identity;

#[derive(Clone)]
pub(super) enum Recipe {
    /// Its bytes lie in a file as they are, like those of a picture in a GLB.
    InFile(FilePart),
    Bytes(Bytes),
    Loader(Arc<dyn AnyLoader>),
}

#[derive(Clone)]
pub(super) struct FilePart {
    pub(super) path: AssetPath,
    pub(super) file_len: usize,
    pub(super) range: Range<usize>,
}

impl Recipe {
    pub(super) fn keep_in(self, identity: &Identity) {
        identity.recipe.store(Some(Arc::new(Box::new(self))));
    }

    pub(super) fn of(identity: &Identity) -> Option<Self> {
        identity.recipe.load().as_ref()?.downcast_ref().cloned()
    }
}
