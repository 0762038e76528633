//! Opus, as RFC 7845 puts it into an Ogg.

use hitchless_core::{Error, ErrorKind, Result};
use opus_pure::{ChannelLayout, OpusMSDecoder};

use super::OggCodec;
use crate::sound::speakers;
use crate::sound::track::Step;

/// Opus has this rate, whatever that of its source was.
const RATE: u32 = 48_000;

pub(super) struct Opus {
    decoder: OpusMSDecoder,
    /// For each channel, the one of the decoder that it takes; `None` is silent.
    sources: Vec<Option<usize>>,
    pre_skip: u16,
    gain: f32,
    decoded: Vec<f32>,
}

impl Opus {
    pub(super) fn new(head: &[u8]) -> Result<Self> {
        let bad = || Error::malformed("bad Opus: its header is too short, or of a later version");
        let (fields, table) = head.split_first_chunk::<19>().ok_or_else(bad)?;
        let (version, channels, family) = (fields[8], usize::from(fields[9]), fields[18]);
        let (streams, pairs, mapping) = match (family, table) {
            _ if version > 15 => return Err(bad()),
            (0, _) => (1, usize::from(channels == 2), &[0, 1][..]),
            (_, [streams, pairs, mapping @ ..]) => ((*streams).into(), (*pairs).into(), mapping),
            _ => return Err(bad()),
        };
        // The decoder knows the streams of the usual surround layouts. Any order of them will do.
        let decoded = streams + pairs;
        let layout = ChannelLayout::surround(decoded, 1)
            .ok()
            .filter(|layout| layout.nb_coupled_streams == pairs && matches!(family, 0 | 1 | 255));
        let unread = || {
            let cause = format!(
                "this build cannot read Opus with {channels} channels in {streams} streams, of the \
                 mapping family {family}; encode it as mono, stereo or surround up to 7.1"
            );
            Error::new(ErrorKind::Unsupported, cause)
        };
        let (layout, mapping) = layout.zip(mapping.get(..channels)).ok_or_else(unread)?;
        let order = match family {
            1 => speakers::from_vorbis_order(channels),
            _ => (0..channels).collect(),
        };
        let source = |stored: usize| layout.mapping.iter().position(|&at| at == mapping[stored]);
        let decibels = f32::from(i16::from_le_bytes([fields[16], fields[17]])) / 256.0;
        Ok(Self {
            decoder: OpusMSDecoder::new(RATE as i32, decoded, 1).map_err(|_| unread())?,
            sources: order.into_iter().map(source).collect(),
            pre_skip: u16::from_le_bytes([fields[10], fields[11]]),
            gain: 10_f32.powf(decibels / 20.0),
            decoded: Vec::new(),
        })
    }
}

impl OggCodec for Opus {
    fn sample_rate(&self) -> u32 {
        RATE
    }

    fn channels(&self) -> usize {
        self.sources.len()
    }

    fn delay(&self) -> i64 {
        self.pre_skip.into()
    }

    /// The RFC asks for 80 ms, after which the difference is still about a tenth of the signal.
    fn run_up(&self) -> i64 {
        i64::from(RATE) / 2
    }

    fn frames_in(&mut self, packet: &[u8]) -> Option<i64> {
        let is_header = packet.starts_with(b"Opus");
        opus_pure::packet::samples_48k(packet).ok().filter(|_| !is_header).map(|len| len as i64)
    }

    fn decode(&mut self, packet: &[u8], samples: &mut Vec<f32>) -> Step {
        let Some(frames) = self.frames_in(packet) else { return Step::Damage };
        let (frames, decoded_channels) = (frames as usize, self.decoder.channels());
        samples.resize(frames * self.sources.len(), 0.0);
        self.decoded.resize(frames * decoded_channels, 0.0);
        if self.decoder.decode(packet, frames, &mut self.decoded).ok() != Some(frames) {
            return Step::Damage;
        }
        for (channel, source) in self.sources.iter().enumerate() {
            let Some(source) = *source else { continue };
            let frames = samples.chunks_exact_mut(self.sources.len());
            for (frame, decoded) in frames.zip(self.decoded.chunks_exact(decoded_channels)) {
                frame[channel] = self.gain * decoded[source];
            }
        }
        Step::Sound
    }

    fn reset(&mut self) {
        // It fails only for a rate or a number of channels that `new` has refused.
        _ = self.decoder.reset_state();
    }
}
