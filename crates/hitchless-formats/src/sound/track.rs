//! What a survey of a sound file finds: its length, what is wrong with it, and how to decode it from
//! any frame. A `Sound` and a `Music` start from the same survey, which is why they agree.

use std::sync::Arc;

use hitchless_core::{Error, LoadContext, OpenFile, Result};

use super::speakers;

/// All the sound of a file.
pub(super) struct Track {
    pub(super) sample_rate: u32,
    pub(super) channels: usize,
    pub(super) speakers: u32,
    pub(super) frames: u64,
    /// In order, each with the frame of the track at which it begins.
    pub(super) parts: Vec<(u64, Part)>,
}

/// A stretch with one codec and one set of channels: a link of an Ogg chain, or a whole WAV.
pub(super) struct Part {
    pub(super) sample_rate: u32,
    pub(super) channels: usize,
    pub(super) speakers: u32,
    /// Without the silence that the encoder added.
    pub(super) frames: u64,
    pub(super) coding: Box<dyn Coding>,
}

/// Where a part's packets are, and what decodes them.
pub(super) trait Coding: Send + Sync {
    fn open(&self, file: Arc<dyn OpenFile>) -> Result<Box<dyn PartReader>>;
}

/// Decodes a part in short steps.
pub(super) trait PartReader: Send {
    /// Moves far enough before `frame` that the codec has settled when it gets there. Returns the frame
    /// at which its samples then begin, which is negative within the encoder's delay.
    fn seek(&mut self, frame: u64) -> Result<i64>;

    /// Replaces `samples` by the next ones, which may be none.
    fn next(&mut self, samples: &mut Vec<f32>) -> Result<Step>;
}

/// What a [`PartReader`] has given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Sound,
    /// Silence, for a packet that cannot be decoded.
    Damage,
    End,
}

impl Track {
    /// Joins the parts whose rate and channels fit the first. A mono part fits a stereo one.
    pub(super) fn join(ctx: &LoadContext, parts: Vec<Part>) -> Result<Self> {
        let first = parts.first().ok_or_else(|| Error::malformed("the file has no sound"))?;
        let first = parts.iter().find(|part| part.frames > 0).unwrap_or(first);
        let Part { sample_rate, channels, speakers, .. } = *first;
        if sample_rate == 0 || channels == 0 {
            let cause = format!("its header gives {channels} channels at {sample_rate} Hz");
            return Err(Error::malformed(cause));
        }
        let mut track = Self { sample_rate, channels, speakers, frames: 0, parts: Vec::new() };
        for part in parts.into_iter().filter(|part| part.frames > 0) {
            let fits = part.channels == channels || part.channels + channels == 3;
            if part.sample_rate != sample_rate || !fits {
                ctx.warn(format_args!(
                    "a part with {} channels at {} Hz is left out, as the sound begins with \
                     {channels} at {sample_rate} Hz",
                    part.channels, part.sample_rate,
                ));
                continue;
            }
            if part.channels > track.channels {
                (track.channels, track.speakers) = (2, speakers::usual(2));
            }
            let start = track.frames;
            track.frames += part.frames;
            track.parts.push((start, part));
        }
        Ok(track)
    }
}
