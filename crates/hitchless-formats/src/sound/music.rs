//! A sound file that is ready to be streamed.

use std::sync::Arc;

use hitchless_core::{Asset, Assets, BuildKind, LoadContext, Loader, OpenFile, Result};

use super::decoder::{Decoder, OPENING};
use super::stream::MusicStream;

/// A long sound, whose headers have been checked. It stays in its file if the source can
/// [open](hitchless_core::Source::open) that, and else in memory as it is compressed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Music {
    /// Frames in a second.
    pub sample_rate: u32,
    /// Samples in a frame.
    pub channels: usize,
    /// Its length, as the file says or as its size suggests.
    pub frames: Option<u64>,
    pub(super) file: Arc<dyn OpenFile>,
    pub(super) path: Arc<str>,
}

impl Music {
    /// Starts decoding it from the beginning, ahead of all loads and tasks of `assets`. Any thread
    /// may call it, and it does not block.
    pub fn stream(&self, assets: &Assets) -> MusicStream {
        MusicStream::start(self, assets)
    }
}

impl Asset for Music {
    type Settings = ();
    const KIND: BuildKind = BuildKind::Sound;
}

impl std::fmt::Debug for Music {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Music").field(&self.path).finish()
    }
}

/// Loads [`Music`], for requests that name that type.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MusicLoader;

impl MusicLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for MusicLoader {
    type Asset = Music;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Music> {
        let file = ctx.open().await?;
        ctx.indivisible(OPENING).await;
        let Decoder { sample_rate, channels, frames, .. } = Decoder::open(file.clone())?;
        Ok(Music { sample_rate, channels, frames, file, path: ctx.path().as_str().into() })
    }
}
