//! The codecs of symphonia: PCM, ADPCM, MP3 and FLAC.

use hitchless_core::{Error, ErrorKind, Result};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error as Fault;
use symphonia::core::packet::PacketRef;
use symphonia::core::units::{Duration, Timestamp};

use crate::sound::track::Step;

pub(in crate::sound) struct Symphonia {
    decoder: Box<dyn AudioDecoder>,
    channels: usize,
}

impl Symphonia {
    pub(in crate::sound) fn new(
        parameters: &AudioCodecParameters,
        channels: usize,
    ) -> Result<Self> {
        let codecs = symphonia::default::get_codecs();
        let decoder = codecs.make_audio_decoder(parameters, &Default::default());
        Ok(Self { decoder: decoder.map_err(explain)?, channels })
    }

    /// Replaces `samples` by the `frames` of `packet`.
    pub(in crate::sound) fn decode(
        &mut self,
        packet: &[u8],
        frames: u64,
        samples: &mut Vec<f32>,
    ) -> Step {
        let len = frames as usize * self.channels;
        if self.try_decode(packet, frames, samples) && samples.len() == len {
            return Step::Sound;
        }
        samples.clear();
        samples.resize(len, 0.0);
        Step::Damage
    }

    /// Replaces `samples` by all that `packet` holds, unless it is damaged. Only ADPCM needs `frames`.
    pub(in crate::sound) fn try_decode(
        &mut self,
        packet: &[u8],
        frames: u64,
        samples: &mut Vec<f32>,
    ) -> bool {
        let packet = PacketRef::new(0, Timestamp::ZERO, Duration::new(frames), packet);
        let audio = self.decoder.decode_ref(&packet);
        audio.map(|audio| audio.copy_to_vec_interleaved(samples)).is_ok()
    }

    /// Forgets the packets so far.
    #[cfg(feature = "mp3")]
    pub(in crate::sound) fn reset(&mut self) {
        self.decoder.reset();
    }
}

pub(in crate::sound) fn explain(fault: Fault) -> Error {
    match fault {
        Fault::IoError(error) => error.into(),
        Fault::Unsupported(what) => {
            Error::new(ErrorKind::Unsupported, format_args!("this sound cannot be read: {what}"))
        }
        other => Error::malformed(format_args!("bad sound: {other}")),
    }
}
