//! What a game is told about assets: their ids, their states, and the events of a pump.

use std::sync::Arc;
use std::time::Duration;

use crate::base::error::Error;

/// Names one load of one asset within a streamer. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AssetId(pub(crate) u64);

impl AssetId {
    /// As a number, for another language or a table.
    pub fn to_bits(self) -> u64 {
        self.0
    }
}

/// How far an asset has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// Waiting for a worker.
    Queued,
    /// Its file is being read.
    Reading,
    /// Its loader is running.
    Decoding,
    /// Decoded, and on its way to the GPU.
    Uploading,
    /// Waiting for its dependencies, or for the next pump.
    Waiting,
    /// Usable, with every dependency ready or replaced by a placeholder.
    Ready,
    /// It will not load; the handle says why.
    Failed,
}

impl State {
    /// Whether the load has ended, either way.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Ready | Self::Failed)
    }
}

/// What happened to an asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// It became ready.
    Ready,
    /// More of an asset that is still loading can be used, at most once in a pump; or something that
    /// it depends on has been reloaded.
    Changed,
    /// It failed or was cancelled.
    Failed,
    /// It left the cache. Drop whatever was built from it, such as bind groups.
    Evicted,
    /// Its file has changed, and its handles now give the new version.
    Reloaded,
    /// It cannot be loaded again: from its changed file, at another level of detail, or for a new device.
    /// Its handles give what they gave before.
    ReloadFailed,
    /// Its handles now give other GPU objects: another level of detail, or those of a new device. Make
    /// anew whatever was built from it, such as bind groups.
    Swapped,
}

/// Something that happened to an asset in the last pump.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// The asset, as [`AnyHandle::id`](crate::AnyHandle::id) gives it.
    pub id: AssetId,
    /// Its path, or `path#part`.
    pub path: Arc<str>,
    /// The time spent so far on reading, decoding and uploading it, without its dependencies.
    pub work: Duration,
    /// Why it failed, or why its reload did.
    pub error: Option<Error>,
}

/// What a load or a job of the game makes, for a loading screen to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BuildKind {
    /// A texture.
    Texture,
    /// A model or a mesh.
    Model,
    /// A sound.
    Sound,
    /// A shader.
    Shader,
    /// A material.
    Material,
    /// A scene.
    Scene,
    /// Terrain.
    Terrain,
    /// Anything else.
    Other,
}
