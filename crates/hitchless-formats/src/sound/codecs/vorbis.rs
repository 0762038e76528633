//! Vorbis.

use std::ops::Range;

use hitchless_core::{Error, Result};
use rusty_vorbis::decode::Decoder;

use super::OggCodec;
use crate::sound::speakers;
use crate::sound::track::Step;

const NO_COMMENTS: &[u8] = b"\x03vorbis\0\0\0\0\0\0\0\0\x01";
const LONGEST_BLOCK: usize = 8192;

pub(super) struct Vorbis {
    decoder: Decoder,
    order: Vec<usize>,
    /// The block size of the packet before.
    previous: Option<usize>,
    /// Samples that the decoder has given early, as it does when a short block follows a long one.
    early: Vec<f32>,
}

impl Vorbis {
    pub(super) fn new(identification: &[u8], setup: &[u8]) -> Result<Self> {
        let decoder = Decoder::new(identification, NO_COMMENTS, setup)
            .map_err(|error| Error::malformed(format_args!("bad Vorbis headers: {error}")))?;
        let order = speakers::from_vorbis_order(decoder.channels());
        Ok(Self { decoder, order, previous: None, early: Vec::new() })
    }

    /// Decodes a packet with none that fits before it. The decoder would give nothing, not even what
    /// it gives early, so it first gets a packet of one byte, of each size. Returns the decoded frames that
    /// lie past the middle of the block.
    fn begin_with(&mut self, packet: &[u8]) -> Option<Range<usize>> {
        let size = self.decoder.packet_blocksize(packet).ok()?;
        let ident = self.decoder.ident();
        for before in [ident.blocksize_1, ident.blocksize_0].map(|power| 1_usize << power) {
            // The highest such byte has the flags for long neighbours. Only its overlap with this one counts.
            let has_size = |byte: &u8| self.decoder.packet_blocksize(&[*byte]).ok() == Some(before);
            let primer = (0..=u8::MAX).rev().find(has_size);
            self.decoder.reset();
            _ = self.decoder.decode(primer.as_slice());
            if let Ok(frames) = self.decoder.decode(packet) {
                return Some(frames.min((before.min(size) + size) / 4)..frames);
            }
        }
        None
    }

    /// Adds these of the frames that were last decoded to `samples`.
    fn interleave(&self, frames: Range<usize>, samples: &mut Vec<f32>) {
        let (had, channels) = (samples.len(), self.order.len());
        samples.resize(had + channels * frames.len(), 0.0);
        let decoded = |channel: usize| &self.decoder.channel(self.order[channel])[frames.clone()];
        if channels == 2 {
            let pairs = decoded(0).iter().zip(decoded(1));
            for (frame, (&left, &right)) in samples[had..].as_chunks_mut().0.iter_mut().zip(pairs) {
                *frame = [left, right];
            }
            return;
        }
        for channel in 0..channels {
            for (frame, &sample) in samples[had..].chunks_exact_mut(channels).zip(decoded(channel))
            {
                frame[channel] = sample;
            }
        }
    }
}

impl OggCodec for Vorbis {
    fn sample_rate(&self) -> u32 {
        self.decoder.sample_rate()
    }

    fn channels(&self) -> usize {
        self.order.len()
    }

    fn run_up(&self) -> i64 {
        LONGEST_BLOCK as i64 / 4
    }

    fn loses_first_packet(&self) -> bool {
        true
    }

    fn frames_in(&mut self, packet: &[u8]) -> Option<i64> {
        let size = self.decoder.packet_blocksize(packet).ok()?;
        Some(self.previous.replace(size).map_or(0, |previous| (previous + size) / 4) as i64)
    }

    fn decode(&mut self, packet: &[u8], samples: &mut Vec<f32>) -> Step {
        let Some(frames) = self.frames_in(packet) else { return Step::Sound };
        let (len, most_early) =
            (frames as usize * self.order.len(), LONGEST_BLOCK / 4 * self.order.len());
        std::mem::swap(samples, &mut self.early);
        // After lost pages a packet may not fit the one before it.
        let fitting = if frames > 0 { self.decoder.decode(packet).ok() } else { None };
        let decoded = fitting.map(|frames| 0..frames).or_else(|| {
            samples.resize(len, 0.0);
            self.begin_with(packet)
        });
        self.interleave(decoded.clone().unwrap_or_default(), samples);
        samples.resize(len.max(samples.len()), 0.0);
        self.early.extend(samples.drain(len..).take(most_early));
        if decoded.is_some() { Step::Sound } else { Step::Damage }
    }

    fn reset(&mut self) {
        self.decoder.reset();
        self.previous = None;
        self.early.clear();
    }
}
