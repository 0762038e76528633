//! WAV and RF64: PCM, floats, A-law, µ-law, ADPCM, and MP3 inside.

use std::ops::Range;
use std::sync::Arc;

use hitchless_core::{Error, OpenFile, Result};
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, well_known as ids};

use super::{Survey, unread};
use crate::cut_off;
use crate::sound::codecs::Symphonia;
use crate::sound::speakers;
use crate::sound::track::{Coding, Part, PartReader, Step};
use crate::sound::window::Window;

/// About how many bytes are decoded in a step.
const STEP_BYTES: u64 = 8 << 10;
/// A writer that cannot go back leaves 0, or at least this, where a size belongs.
const UNKNOWN_SIZE: u64 = 0x7fff_0000;
/// This much after the last chunk is a tag or padding.
const HARMLESS_REST: u64 = 4096;
const MP3: u64 = 0x55;

/// The little-endian number at `at`, with zeros for what is past the end.
fn number(bytes: &[u8], at: usize, len: usize) -> u64 {
    let bytes = bytes.iter().skip(at).take(len);
    bytes.rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[derive(Default)]
struct Chunks {
    format: Option<Vec<u8>>,
    data: Option<Range<u64>>,
    /// The number of frames, as the `fact` chunk gives it.
    frames: Option<u64>,
}

/// Walks to the end of the file, since writers often get the RIFF's own size wrong.
async fn find_chunks(survey: &mut Survey<'_>, start: u64) -> Result<Chunks> {
    let size = survey.window.file_size();
    let says_it_is_whole = number(survey.window.get(start, 8)?, 4, 4) == size - start - 8;
    let (mut chunks, mut long_size, mut at) = (Chunks::default(), None, start + 12);
    let is_name = |bytes: &[u8]| bytes.iter().take(4).all(|byte| (b' '..=b'~').contains(byte));
    while let Some((header, body)) = survey.window.get(at, 48)?.split_first_chunk::<8>() {
        let (mut len, rest) = (number(header, 4, 4), size - at - 8);
        match &header[..4] {
            b"ds64" => long_size = Some(number(body, 8, 8)),
            b"fmt " => _ = chunks.format.get_or_insert(body[..body.len().min(len as usize)].into()),
            b"fact" => chunks.frames = Some(number(body, 0, 4)),
            b"data" if chunks.data.is_some() => survey.ctx.warn("a second data chunk is left out"),
            b"data" => {
                let has_chunk_next = is_name(body) && number(body, 4, 4) < rest;
                let is_long = len == u64::from(u32::MAX) && long_size.is_some_and(|len| len > 0);
                if is_long {
                    len = long_size.unwrap_or(len);
                } else if (len == 0 && !(says_it_is_whole && has_chunk_next))
                    || (len >= UNKNOWN_SIZE && len > rest)
                {
                    len = rest;
                }
                if len > rest {
                    return Err(cut_off(format_args!("it has {rest} of its {len} bytes of sound")));
                }
                chunks.data = Some(at + 8..at + 8 + len);
            }
            name if chunks.data.is_some() && (!is_name(name) || len > rest || name == b"RIFF") => {
                if rest > HARMLESS_REST {
                    let warning = format!("{} bytes after the WAV's sound are left out", rest + 8);
                    survey.ctx.warn(warning);
                }
                break;
            }
            _ => {}
        }
        at += 8 + len;
        // Some writers leave out the byte that pads a chunk to an even length.
        if len % 2 == 1 && !is_name(survey.window.get(at, 4)?) {
            at += 1;
        }
        survey.ctx.checkpoint().await;
    }
    Ok(chunks)
}

pub(super) async fn survey(survey: &mut Survey<'_>, start: u64) -> Result<Vec<Part>> {
    let chunks = find_chunks(survey, start).await?;
    let data = chunks.data.ok_or_else(|| cut_off("the WAV has no data chunk"))?;
    let format = chunks.format.filter(|format| format.len() >= 16);
    let format = format.ok_or_else(|| Error::malformed("bad WAV: it has no whole fmt chunk"))?;
    let field = |at: usize, len: usize| number(&format, at, len);
    let (tag, mask) = match field(0, 2) {
        0xfffe => (field(24, 2), field(20, 4) as u32),
        tag => (tag, 0),
    };
    #[cfg(feature = "mp3")]
    if tag == MP3 {
        return super::mpeg::survey(survey, data).await;
    }
    let (channels, sample_rate) = (field(2, 2), field(4, 4) as u32);
    if channels == 0 {
        return Err(Error::malformed("bad WAV: it has no channels"));
    }
    let blocks = Blocks::new(tag, channels, field(12, 2), field(14, 2))?;
    let stored = blocks.frames_in(data.end - data.start);
    // The last block of ADPCM is filled up. A count that says more than that is wrong.
    let is_in_last_block = |frames: &u64| *frames <= stored && stored - frames < blocks.frames;
    Ok(vec![Part {
        sample_rate,
        channels: channels as usize,
        speakers: speakers::stated(mask, channels as usize),
        frames: chunks.frames.filter(is_in_last_block).unwrap_or(stored),
        coding: Box::new(Wav { blocks, sample_rate, data }),
    }])
}

/// How the samples are stored. A block of PCM is one frame.
#[derive(Clone, Copy)]
struct Blocks {
    codec: AudioCodecId,
    channels: u64,
    bytes: u64,
    frames: u64,
}

impl Blocks {
    fn new(tag: u64, channels: u64, block_bytes: u64, bits: u64) -> Result<Self> {
        // The block size is often wrong, so it only tells whether 24 bits are padded.
        let is_padded = bits == 24 && block_bytes == 4 * channels;
        let sample_bytes = if is_padded { 4 } else { bits.div_ceil(8) };
        let codec = match (tag, sample_bytes) {
            (1, 1) => ids::CODEC_ID_PCM_U8,
            (1, 2) => ids::CODEC_ID_PCM_S16LE,
            (1, 3) => ids::CODEC_ID_PCM_S24LE,
            (1, 4) => ids::CODEC_ID_PCM_S32LE,
            (3, 4) => ids::CODEC_ID_PCM_F32LE,
            (3, 8) => ids::CODEC_ID_PCM_F64LE,
            (6, 1) => ids::CODEC_ID_PCM_ALAW,
            (7, 1) => ids::CODEC_ID_PCM_MULAW,
            (2, _) if bits == 4 && channels <= 2 => ids::CODEC_ID_ADPCM_MS,
            (0x11, _) if bits == 4 && channels <= 2 => ids::CODEC_ID_ADPCM_IMA_WAV,
            _ => return Err(unread(describe(tag, channels, bits))),
        };
        let mut blocks = Self { codec, channels, bytes: sample_bytes * channels, frames: 1 };
        if matches!(tag, 2 | 0x11) {
            (blocks.bytes, blocks.frames) = (block_bytes, blocks.frames_in_block(block_bytes));
        }
        if blocks.frames == 0 {
            return Err(Error::malformed("bad WAV: its blocks are too small for their header"));
        }
        Ok(blocks)
    }

    /// The frames in the first `bytes` of a block of ADPCM. Its header holds the first one or two.
    fn frames_in_block(&self, bytes: u64) -> u64 {
        let channels = self.channels;
        match self.codec {
            ids::CODEC_ID_ADPCM_MS if bytes >= 7 * channels => 2 * bytes / channels - 12,
            ids::CODEC_ID_ADPCM_IMA_WAV if bytes >= 4 && channels == 1 => 2 * bytes - 7,
            ids::CODEC_ID_ADPCM_IMA_WAV if bytes >= 8 => bytes / 8 * 8 - 7,
            _ => 0,
        }
    }

    fn frames_in(&self, bytes: u64) -> u64 {
        bytes / self.bytes * self.frames + self.frames_in_block(bytes % self.bytes)
    }
}

fn describe(tag: u64, channels: u64, bits: u64) -> String {
    let coding = match tag {
        1 | 3 | 6 | 7 => &format!("samples of {bits} bits"),
        2 | 0x11 => &format!("{channels} channels of {bits}-bit ADPCM"),
        0x31 => "GSM",
        0x50 => "MPEG Layer II",
        MP3 => "MP3",
        0xff | 0x1610 => "AAC",
        0x160..=0x163 => "WMA",
        0x165 | 0x166 => "XMA",
        0x2000 => "AC-3",
        _ => &format!("the coding {tag:#06x}"),
    };
    format!("a WAV with {coding}")
}

#[derive(Clone)]
struct Wav {
    blocks: Blocks,
    sample_rate: u32,
    data: Range<u64>,
}

impl Wav {
    fn blocks_in_a_step(&self) -> u64 {
        STEP_BYTES.div_ceil(self.blocks.bytes)
    }
}

impl Coding for Wav {
    fn open(&self, file: Arc<dyn OpenFile>) -> Result<Box<dyn PartReader>> {
        let Blocks { codec, channels, frames, .. } = self.blocks;
        let mut parameters = AudioCodecParameters::new();
        parameters
            .for_codec(codec)
            .with_sample_rate(self.sample_rate)
            .with_channels(symphonia::core::audio::Channels::Discrete(channels as u16))
            .with_frames_per_block(frames)
            .with_max_frames_per_packet(frames * self.blocks_in_a_step());
        let codec = Symphonia::new(&parameters, channels as usize)?;
        Ok(Box::new(Reader { wav: self.clone(), window: Window::new(file), codec, at: 0 }))
    }
}

struct Reader {
    wav: Wav,
    window: Window,
    codec: Symphonia,
    at: u64,
}

impl PartReader for Reader {
    fn seek(&mut self, frame: u64) -> Result<i64> {
        let Blocks { bytes, frames, .. } = self.wav.blocks;
        self.at = self.wav.data.start + frame / frames * bytes;
        Ok((frame / frames * frames) as i64)
    }

    fn next(&mut self, samples: &mut Vec<f32>) -> Result<Step> {
        let Blocks { bytes, frames, .. } = self.wav.blocks;
        let len = (self.wav.data.end - self.at).min(bytes * self.wav.blocks_in_a_step());
        if len == 0 {
            return Ok(Step::End);
        }
        let (stored, blocks) = (self.window.get(self.at, len as usize)?, len.div_ceil(bytes));
        self.at += len;
        if len.is_multiple_of(bytes) {
            return Ok(self.codec.decode(stored, blocks * frames, samples));
        }
        let mut filled_up = stored.to_vec();
        filled_up.resize((blocks * bytes) as usize, 0);
        Ok(self.codec.decode(&filled_up, blocks * frames, samples))
    }
}
