//! Sounds that are decoded whole, and music that is decoded as it plays.

mod decoder;
mod file;
#[cfg(feature = "kira-0_12")]
pub mod kira_0_12;
mod music;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Asset, BuildKind, LoadContext, Loader, Result};
pub use music::{Music, MusicLoader};
pub use stream::{MusicControl, MusicStream};

use decoder::Decoder;

const EXTENSIONS: &[&str] = &[
    #[cfg(feature = "wav")]
    "wav",
    #[cfg(feature = "ogg")]
    "ogg",
    #[cfg(feature = "mp3")]
    "mp3",
    #[cfg(feature = "flac")]
    "flac",
];

/// A decoded sound, without the silence that its encoder added, where the file says how much.
#[derive(Clone)]
#[non_exhaustive]
pub struct Sound {
    /// Frames in a second.
    pub sample_rate: u32,
    /// Samples in a frame, in the order of WAV: left, right, centre, and so on.
    pub channels: usize,
    /// Frame after frame, from -1 to 1.
    pub samples: Vec<f32>,
}

impl Sound {
    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.samples.len() / self.channels
    }

    /// How long it plays.
    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.frames() as f64 / f64::from(self.sample_rate))
    }
}

impl std::fmt::Debug for Sound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Sound({} x {} at {} Hz)", self.frames(), self.channels, self.sample_rate)
    }
}

impl Asset for Sound {
    type Settings = ();
    const KIND: BuildKind = BuildKind::Sound;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(size_of_val(&*self.samples) as u64)
    }
}

/// Loads a [`Sound`]. The content decides the format.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SoundLoader;

impl SoundLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for SoundLoader {
    type Asset = Sound;

    fn extensions(&self) -> &[&str] {
        EXTENSIONS
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Sound> {
        let bytes = ctx.read().await?;
        ctx.indivisible(decoder::OPENING).await;
        // A header may claim any length, and few codecs pack more samples than this into a byte.
        let likely_most = 32 * bytes.len() as u64;
        let mut decoder = Decoder::open(Arc::new(bytes))?;
        let (sample_rate, channels) = (decoder.sample_rate, decoder.channels);
        let expected = decoder.frames.unwrap_or(0).saturating_mul(channels as u64).min(likely_most);
        ctx.reserve(expected.saturating_mul(4)).await?;
        let mut samples = Vec::with_capacity(expected as usize);
        while let Some(packet) = decoder.next()? {
            if samples.len() + packet.len() > samples.capacity() {
                let more = packet.len().max(samples.len() / 2);
                ctx.reserve(4 * more as u64).await?;
                samples.reserve_exact(more);
            }
            samples.extend_from_slice(packet);
            ctx.progress(samples.len() as f64 / samples.capacity().max(1) as f64);
            ctx.checkpoint().await;
        }
        if let Some(warning) = decoder.warning {
            ctx.warn(warning);
        }
        samples.shrink_to_fit();
        Ok(Sound { sample_rate, channels, samples })
    }
}
