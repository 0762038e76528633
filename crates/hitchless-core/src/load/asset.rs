//! The trait for a value that can be loaded.

use std::hash::Hash;

use crate::gpu::mesh::{Mesh, MeshSettings};
use crate::gpu::texture::{Texture, TextureSettings};
use crate::graph::event::BuildKind;

/// A value that can be loaded.
pub trait Asset: Send + Sync + 'static {
    /// What a load can choose. Loads that differ in it give different assets. Use `()` for none.
    type Settings: Default + Eq + Hash + Send + Sync + 'static;

    /// What the [progress tracker](crate::ProgressTracker) calls its loads.
    const KIND: BuildKind = BuildKind::Other;

    /// The main memory that the value takes, for the cache's limit, without its dependencies,
    /// textures and buffers. `None` counts it as the size of the files that it was read from.
    fn cpu_bytes(&self) -> Option<u64> {
        None
    }
}

impl Asset for Texture {
    type Settings = TextureSettings;
    const KIND: BuildKind = BuildKind::Texture;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(0)
    }
}

impl Asset for Mesh {
    type Settings = MeshSettings;
    const KIND: BuildKind = BuildKind::Model;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(0)
    }
}

impl Asset for String {
    type Settings = ();
}

impl Asset for Vec<u8> {
    type Settings = ();
}
