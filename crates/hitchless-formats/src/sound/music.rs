//! A sound file that is ready to be streamed.

use std::sync::Arc;

use hitchless_core::{Asset, Assets, BuildKind, LoadContext, Loader, OpenFile, Result};

use super::containers;
use super::stream::MusicStream;
use super::track::Track;

/// A long sound, whose packets have been found and counted. It stays in its file if the source can
/// [open](hitchless_core::Source::open) that, and else in memory as it is compressed.
///
/// ```
/// # use hitchless_formats::Music;
/// # fn run(assets: &hitchless_core::Assets) -> hitchless_core::Result<()> {
/// let theme = assets.load::<Music>("theme.ogg").wait()?;
/// let mut stream = theme.stream(assets);
/// // On the audio thread:
/// let mut samples = [0.0; 1024];
/// let frames = stream.read(&mut samples);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Music {
    /// Frames in a second.
    pub sample_rate: u32,
    /// Samples in a frame.
    pub channels: usize,
    /// The speaker of each channel, as in a [`Sound`](super::Sound).
    pub speakers: u32,
    /// Its length. That of every format which is read today is known.
    pub frames: Option<u64>,
    pub(super) track: Arc<Track>,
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
        let track = containers::survey(ctx, file.clone()).await?;
        let Track { sample_rate, channels, speakers, frames, .. } = *track;
        let path = ctx.path().as_str().into();
        Ok(Music { sample_rate, channels, speakers, frames: Some(frames), track, file, path })
    }
}
