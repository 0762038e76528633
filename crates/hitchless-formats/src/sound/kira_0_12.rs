//! Hands sounds and music to kira 0.12, with nothing to copy or decode on the engine thread.

use std::time::Duration;

use hitchless_core::{Asset, BuildKind, LoadContext, Loader, Result};
pub use kira;
use kira::sound::SoundData;
use kira::sound::static_sound::StaticSoundData;
use kira::{Frame, interpolate_frame};

use super::speakers::stereo_gains;
use super::{MusicControl, MusicStream, SoundLoader};

/// A sound in kira's form. Cloning its data to play it shares the frames.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KiraSound {
    /// What kira's `play` takes.
    pub data: StaticSoundData,
}

impl Asset for KiraSound {
    type Settings = ();
    const KIND: BuildKind = BuildKind::Sound;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(size_of_val(&*self.data.frames) as u64)
    }
}

/// Loads a [`KiraSound`]. Once it is added to a builder, that is also what a sound becomes when a
/// scene or a batch preloads it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct KiraLoader;

impl KiraLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for KiraLoader {
    type Asset = KiraSound;

    fn extensions(&self) -> &[&str] {
        super::EXTENSIONS
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<KiraSound> {
        let sound = SoundLoader.load(ctx, &()).await?;
        ctx.reserve((sound.frames() * size_of::<Frame>()) as u64).await?;
        ctx.indivisible(Duration::from_nanos(5 * sound.frames() as u64)).await;
        let gains = stereo_gains(sound.speakers, sound.channels);
        let frames =
            sound.samples.chunks_exact(sound.channels).map(|frame| stereo(frame, &gains)).collect();
        let (sample_rate, settings) = (sound.sample_rate, Default::default());
        Ok(KiraSound { data: StaticSoundData { sample_rate, frames, settings, slice: None } })
    }
}

fn stereo(frame: &[f32], gains: &[[f32; 2]]) -> Frame {
    let parts =
        frame.iter().zip(gains).map(|(&sample, &[left, right])| Frame::new(left, right) * sample);
    parts.fold(Frame::ZERO, |sum, part| sum + part)
}

/// Kira plays a stream as it is; its volume, pauses and effects are those of its track.
impl SoundData for MusicStream {
    type Error = std::convert::Infallible;
    type Handle = MusicControl;

    fn into_sound(self) -> Result<(Box<dyn kira::sound::Sound>, MusicControl), Self::Error> {
        let (control, samples) = (self.control().clone(), vec![0.0; 128 * self.music().channels]);
        let playing = Playing {
            gains: stereo_gains(self.music().speakers, self.music().channels),
            stream: self,
            samples,
            unplayed: 0..0,
            window: [Frame::ZERO; 4],
            fraction: 0.0,
        };
        Ok((Box::new(playing), control))
    }
}

/// Resamples a stream to the output's rate.
struct Playing {
    stream: MusicStream,
    gains: Vec<[f32; 2]>,
    samples: Vec<f32>,
    /// Frames of `samples`.
    unplayed: std::ops::Range<usize>,
    /// The output is between the second and the third.
    window: [Frame; 4],
    fraction: f64,
}

impl kira::sound::Sound for Playing {
    fn process(&mut self, out: &mut [Frame], dt: f64, _: &kira::info::Info) {
        let (channels, rate) = (self.stream.music().channels, self.stream.music().sample_rate);
        let mut is_dry = false;
        for out in out {
            let [a, b, c, d] = self.window;
            *out = interpolate_frame(a, b, c, d, self.fraction as f32);
            self.fraction += dt * f64::from(rate);
            while self.fraction >= 1.0 {
                self.fraction -= 1.0;
                if self.unplayed.is_empty() && !is_dry {
                    self.unplayed = 0..self.stream.read(&mut self.samples);
                    is_dry = self.unplayed.is_empty();
                }
                let next = self
                    .unplayed
                    .next()
                    .map(|at| stereo(&self.samples[at * channels..][..channels], &self.gains));
                self.window.rotate_left(1);
                self.window[3] = next.unwrap_or(Frame::ZERO);
            }
        }
    }

    fn finished(&self) -> bool {
        self.unplayed.is_empty() && self.stream.control().is_finished()
    }
}
