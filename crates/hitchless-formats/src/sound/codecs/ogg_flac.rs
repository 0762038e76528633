//! FLAC inside an Ogg, where each frame is a packet.

use hitchless_core::{Error, Result};
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known::CODEC_ID_FLAC};

use super::{OggCodec, Symphonia};
use crate::sound::track::Step;

pub(super) struct OggFlac {
    codec: Symphonia,
    sample_rate: u32,
    channels: usize,
}

impl OggFlac {
    pub(super) fn new(head: &[u8]) -> Result<Self> {
        let info = head.get(17..51).ok_or_else(|| Error::malformed("bad FLAC: a short header"))?;
        let sample_rate = u32::from_be_bytes([0, info[10], info[11], info[12]]) >> 4;
        let channels = usize::from(info[12] >> 1 & 7) + 1;
        let mut parameters = AudioCodecParameters::new();
        parameters.for_codec(CODEC_ID_FLAC).with_extra_data(info.into());
        Ok(Self { codec: Symphonia::new(&parameters, channels)?, sample_rate, channels })
    }
}

impl OggCodec for OggFlac {
    fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    fn channels(&self) -> usize {
        self.channels
    }

    fn run_up(&self) -> i64 {
        0
    }

    fn frames_in(&mut self, packet: &[u8]) -> Option<i64> {
        let &[0xff, 0xf8 | 0xf9, sizes, _, number, ref rest @ ..] = packet else { return None };
        // The frame's number is coded as UTF-8 is, and an unusual block size follows it.
        let unusual = rest.get(number.leading_ones().saturating_sub(1) as usize..)?;
        Some(match sizes >> 4 {
            0 => return None,
            1 => 192,
            code @ 2..=5 => 144 << code,
            6 => i64::from(*unusual.first()?) + 1,
            7 => i64::from(u16::from_be_bytes(*unusual.first_chunk()?)) + 1,
            code => 1 << code,
        })
    }

    fn decode(&mut self, packet: &[u8], samples: &mut Vec<f32>) -> Step {
        let frames = self.frames_in(packet);
        frames.map_or(Step::Sound, |frames| self.codec.decode(packet, frames as u64, samples))
    }

    fn reset(&mut self) {}
}
