//! Where in its files a scene names each asset.

use std::collections::BTreeMap;
use std::sync::Arc;

use hitchless_core::Error;

use crate::components::btree_bytes;
use crate::data::{Position, Reference};

/// It holds no asset, so a load that has ended can keep it to word its problems.
#[derive(Default)]
pub(crate) struct Places {
    /// For each path, the file that first names it, and where.
    first: BTreeMap<String, (Arc<str>, Option<Position>)>,
    path_bytes: usize,
}

impl Places {
    pub(crate) fn note(&mut self, reference: &Reference, file: &Arc<str>) {
        if !self.contains(&reference.path) {
            self.first.insert(reference.path.clone(), (file.clone(), reference.position));
            self.path_bytes += reference.path.len();
        }
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.first.contains_key(path)
    }

    /// Adds to an error about one of the assets the line that names the asset.
    pub(crate) fn locate(&self, error: Error) -> Error {
        match self.first.get(error.path()) {
            Some((file, position)) => named_at(error, file, *position),
            None => error,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        btree_bytes(&self.first) + self.path_bytes
    }
}

pub(crate) fn named_at(error: Error, file: &str, position: Option<Position>) -> Error {
    match position {
        Some((line, column)) => error.named_at(file, line, column),
        None => error,
    }
}
