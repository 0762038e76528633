//! Sounds that are decoded whole, and music that is decoded as it plays.
//!
//! Both begin with a survey of the file by one of the `containers`, which yields a `Track`. A `Decoder`
//! then reads that from any frame, through one of the `codecs`.

#![cfg_attr(
    not(any(feature = "flac", feature = "mp3", feature = "ogg", feature = "wav")),
    allow(dead_code, reason = "with no format's feature on")
)]

mod codecs;
mod containers;
mod decoder;
#[cfg(feature = "kira-0_12")]
pub mod kira_0_12;
mod music;
mod speakers;
mod stream;
mod track;
mod window;

use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Asset, BuildKind, Error, LoadContext, Loader, Result};
pub use music::{Music, MusicLoader};
pub use stream::{MusicControl, MusicStream};

use decoder::{DAMAGED_PACKETS, Decoder};

/// About what building a codec's tables takes.
const OPENING: Duration = Duration::from_micros(500);

const EXTENSIONS: &[&str] = &[
    #[cfg(feature = "wav")]
    "wav",
    #[cfg(feature = "ogg")]
    "ogg",
    #[cfg(feature = "ogg")]
    "oga",
    #[cfg(feature = "opus")]
    "opus",
    #[cfg(feature = "mp3")]
    "mp3",
    #[cfg(feature = "flac")]
    "flac",
];

/// A decoded sound, without the silence that its encoder added, where the file says how much.
///
/// ```
/// # use hitchless_formats::Sound;
/// # fn run(assets: &hitchless_core::Assets) -> hitchless_core::Result<()> {
/// let horn = assets.load::<Sound>("horn.ogg").wait()?;
/// let frames = horn.samples.len() / horn.channels;
/// println!("it lasts {} s", frames as f64 / f64::from(horn.sample_rate));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Sound {
    /// Frames in a second.
    pub sample_rate: u32,
    /// Samples in a frame, in the order of WAV: left, right, centre, and so on.
    pub channels: usize,
    /// The speaker of each channel, as the bits of a WAV's channel mask; 0 if they have none.
    pub speakers: u32,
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
        let file = Arc::new(ctx.read().await?);
        let track = containers::survey(ctx, file.clone()).await?;
        let (sample_rate, channels, speakers) = (track.sample_rate, track.channels, track.speakers);
        let len = track.frames.saturating_mul(channels as u64);
        let mut samples = ctx.vec_with_capacity(len).await?;
        let mut decoder = Decoder::new(track, file);
        ctx.indivisible(OPENING).await;
        while let Some(packet) = decoder.next()? {
            samples.extend_from_slice(packet);
            ctx.progress(samples.len() as f64 / len as f64);
            ctx.checkpoint().await;
        }
        match (decoder.has_met_damage, decoder.has_met_sound) {
            (true, false) => return Err(Error::malformed("no part of the sound can be decoded")),
            (true, true) => ctx.warn(DAMAGED_PACKETS),
            (false, _) => {}
        }
        Ok(Sound { sample_rate, channels, speakers, samples })
    }
}
