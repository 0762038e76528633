//! What an Ogg needs of a codec, and which codec a stream's headers call for.

use hitchless_core::Result;

use crate::sound::track::Step;

pub(in crate::sound) trait OggCodec: Send {
    fn sample_rate(&self) -> u32;

    fn channels(&self) -> usize;

    /// The frames that the encoder has put before the sound.
    fn delay(&self) -> i64 {
        0
    }

    /// How many frames it takes to settle after a [`reset`](Self::reset).
    fn run_up(&self) -> i64;

    /// Whether the first packet after a reset gives no frames.
    fn loses_first_packet(&self) -> bool {
        false
    }

    /// The frames that the stream's next packet gives, in place of decoding it. `None` if it holds no
    /// sound, as a header does.
    fn frames_in(&mut self, packet: &[u8]) -> Option<i64>;

    /// Fills `samples`, which is empty, with as many frames as [`frames_in`](Self::frames_in) tells.
    fn decode(&mut self, packet: &[u8], samples: &mut Vec<f32>) -> Step;

    /// Forgets the packets so far.
    fn reset(&mut self);
}

/// The first packets of a stream, without its comments, which may hold large pictures.
pub(in crate::sound) enum Headers {
    Vorbis {
        identification: Vec<u8>,
        setup: Vec<u8>,
    },
    #[cfg(feature = "opus")]
    Opus(Vec<u8>),
    #[cfg(feature = "flac")]
    Flac(Vec<u8>),
}

impl Headers {
    /// From a stream's first packet; `None` if this build lacks its codec.
    pub(in crate::sound) fn begin(packet: &[u8]) -> Option<Self> {
        match packet.first_chunk()? {
            b"\x01vorb" => Some(Self::Vorbis { identification: packet.into(), setup: Vec::new() }),
            #[cfg(feature = "opus")]
            b"OpusH" => Some(Self::Opus(packet.into())),
            #[cfg(feature = "flac")]
            b"\x7fFLAC" => Some(Self::Flac(packet.into())),
            _ => None,
        }
    }

    /// Takes the stream's next packet. Returns whether the codec has all that it needs.
    pub(in crate::sound) fn add(&mut self, packet: &[u8]) -> bool {
        match self {
            Self::Vorbis { setup, .. } => {
                if packet.starts_with(b"\x05vorbis") {
                    *setup = packet.into();
                }
                !setup.is_empty()
            }
            #[cfg(feature = "opus")]
            Self::Opus(_) => packet.starts_with(b"OpusTags"),
            #[cfg(feature = "flac")]
            Self::Flac(_) => true,
        }
    }

    pub(in crate::sound) fn codec(&self) -> Result<Box<dyn OggCodec>> {
        Ok(match self {
            Self::Vorbis { identification, setup } => {
                Box::new(super::vorbis::Vorbis::new(identification, setup)?)
            }
            #[cfg(feature = "opus")]
            Self::Opus(head) => Box::new(super::opus::Opus::new(head)?),
            #[cfg(feature = "flac")]
            Self::Flac(head) => Box::new(super::ogg_flac::OggFlac::new(head)?),
        })
    }
}
