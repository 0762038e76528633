//! FLAC, whose frames symphonia finds and checks.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Error, OpenFile, Result};
use symphonia::core::checksum::Crc16Ansi;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::FormatReader;
use symphonia::core::io::{MediaSource, MediaSourceStream, Monitor};
use symphonia::core::packet::Packet;
use symphonia::default::formats::FlacReader;

use super::Survey;
use crate::cut_off;
use crate::sound::codecs::{Symphonia, explain};
use crate::sound::decoder::DAMAGED_PACKETS;
use crate::sound::speakers;
use crate::sound::track::{Coding, Part, PartReader, Step};
use crate::sound::window::Window;

/// The most frames of silence that one step gives for a gap.
const SILENCE_STEP: u64 = 8192;
/// How many bytes one step searches for a packet.
const SEARCH_STEP: usize = 16 << 10;
/// Enough for 16,384 frames of 7.1 sound in 24 bits.
const LARGEST_LAST_FRAME: u64 = 400_000;

/// One of FLAC's frames.
struct Block {
    /// The frames of sound that it holds.
    frames: Range<u64>,
    offset: u64,
    len: usize,
}

struct Flac {
    parameters: AudioCodecParameters,
    channels: usize,
    /// In order. A damaged one leaves a gap.
    blocks: Vec<Block>,
}

pub(super) async fn survey(
    survey: &mut Survey<'_>,
    file: Arc<dyn OpenFile>,
    start: u64,
) -> Result<Vec<Part>> {
    let tag = file.size().saturating_sub(128).max(start);
    let end = if survey.window.get(tag, 3)? == b"TAG" { tag } else { file.size() };
    let source = Box::new(Source { file, bytes: start..end, position: 0 });
    let stream = MediaSourceStream::new(source, Default::default());
    let sound_start = skip_metadata(survey, start).await?;
    survey.ctx.indivisible(Duration::from_nanos(sound_start.min(end) - start)).await;
    let mut format = FlacReader::try_new(stream, Default::default()).map_err(explain)?;
    let (parameters, promised) = describe(&format)?;
    let channels = parameters.channels.as_ref().map_or(0, |channels| channels.count());
    let speakers = speakers::stated(channel_mask(&mut format).unwrap_or(0), channels);

    let (mut blocks, mut frames, mut at) = (Vec::new(), 0, sound_start);
    // The number of the first frame of sound. A piece of another file keeps that one's numbers.
    let mut origin = 0;
    while let Some(packet) = next_packet(&mut format)? {
        let (number, len) = (packet.pts.get().max(0) as u64, packet.data.len());
        if number >= origin + frames {
            let offset = locate(survey, at, &packet.data).await?;
            if offset == sound_start {
                origin = number;
            }
            let first = number - origin;
            if first != frames {
                survey.ctx.warn(DAMAGED_PACKETS);
            }
            (frames, at) = (first + packet.dur.get(), offset + len as u64);
            blocks.push(Block { frames: first..frames, offset, len });
        } else {
            survey.ctx.warn(DAMAGED_PACKETS);
        }
        survey.ctx.checkpoint().await;
    }
    let promised = promised.map(|promised| promised.saturating_sub(origin));
    // symphonia finds the end of the last frame only if the file ends there too.
    let rest = survey.window.get(at, end.saturating_sub(at).min(LARGEST_LAST_FRAME) as usize)?;
    if !rest.is_empty() && promised.is_none_or(|promised| frames < promised) {
        let mut samples = Vec::new();
        if has_checksum(rest)
            && Symphonia::new(&parameters, channels)?.try_decode(rest, 0, &mut samples)
        {
            let first = frames;
            frames += (samples.len() / channels.max(1)) as u64;
            blocks.push(Block { frames: first..frames, offset: at, len: rest.len() });
        } else {
            survey.ctx.warn("the last frame of the FLAC is damaged or cut off");
        }
    }
    if let Some(promised) = promised.filter(|&promised| frames < promised) {
        let detail = format!("it has {frames} of its {promised} frames, or its end is damaged");
        return Err(cut_off(detail));
    }
    let sample_rate = parameters.sample_rate.unwrap_or(0);
    let coding = Box::new(Arc::new(Flac { parameters, channels, blocks }));
    Ok(vec![Part { sample_rate, channels, speakers, frames, coding }])
}

/// The offset of the first frame.
async fn skip_metadata(survey: &mut Survey<'_>, start: u64) -> Result<u64> {
    let mut at = start + 4;
    while let Some(&[kind, high, middle, low]) = survey.window.get(at, 4)?.first_chunk() {
        at += 4 + u64::from(u32::from_be_bytes([0, high, middle, low]));
        let is_last = kind & 0x80 != 0;
        if is_last {
            break;
        }
        survey.ctx.checkpoint().await;
    }
    Ok(at)
}

/// Whether some start of `bytes` ends with its own checksum, as a frame does.
fn has_checksum(bytes: &[u8]) -> bool {
    let mut checksum = Crc16Ansi::new(0);
    bytes.iter().any(|&byte| {
        checksum.process_byte(byte);
        checksum.crc() == 0
    })
}

/// The offset of a packet, which symphonia does not tell. It is `at`, except after tags or damage.
async fn locate(survey: &mut Survey<'_>, mut at: u64, packet: &[u8]) -> Result<u64> {
    let head = &packet[..packet.len().min(64)];
    loop {
        let bytes = survey.window.get(at, SEARCH_STEP + head.len())?;
        if let Some(found) = (0..bytes.len()).find(|&skipped| bytes[skipped..].starts_with(head)) {
            return Ok(at + found as u64);
        } else if bytes.is_empty() {
            return Err(Error::malformed("the file has changed while it was read"));
        }
        at += SEARCH_STEP as u64;
        survey.ctx.checkpoint().await;
    }
}

/// What the codec needs, and the number of frames if the header gives it.
fn describe(format: &FlacReader<'_>) -> Result<(AudioCodecParameters, Option<u64>)> {
    let described = format
        .tracks()
        .first()
        .and_then(|track| Some((track.codec_params.as_ref()?.audio()?.clone(), track.num_frames)));
    described.ok_or_else(|| Error::malformed("bad FLAC: it has no stream information"))
}

fn channel_mask(format: &mut FlacReader<'_>) -> Option<u32> {
    let metadata = format.metadata();
    let mut tags = metadata.current()?.media.tags.iter().map(|tag| &tag.raw);
    let tag = tags.find(|tag| tag.key.eq_ignore_ascii_case("WAVEFORMATEXTENSIBLE_CHANNEL_MASK"))?;
    u32::from_str_radix(tag.value.to_string().get(2..)?, 16).ok()
}

fn next_packet(format: &mut FlacReader<'_>) -> Result<Option<Packet>> {
    match format.next_packet() {
        Err(Fault::IoError(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        other => other.map_err(explain),
    }
}

impl Coding for Arc<Flac> {
    fn open(&self, file: Arc<dyn OpenFile>) -> Result<Box<dyn PartReader>> {
        let codec = Symphonia::new(&self.parameters, self.channels)?;
        Ok(Box::new(Reader { flac: self.clone(), window: Window::new(file), codec, position: 0 }))
    }
}

struct Reader {
    flac: Arc<Flac>,
    window: Window,
    codec: Symphonia,
    /// The start of a block, or a frame in a gap.
    position: u64,
}

impl Flac {
    /// The block that holds `frame`, or else the next one.
    fn block_at(&self, frame: u64) -> Option<&Block> {
        self.blocks.get(self.blocks.partition_point(|block| block.frames.end <= frame))
    }
}

impl PartReader for Reader {
    fn seek(&mut self, frame: u64) -> Result<i64> {
        self.position =
            self.flac.block_at(frame).map_or(frame, |block| block.frames.start.min(frame));
        Ok(self.position as i64)
    }

    fn next(&mut self, samples: &mut Vec<f32>) -> Result<Step> {
        let Some(Block { frames, offset, len }) = self.flac.block_at(self.position) else {
            return Ok(Step::End);
        };
        if frames.start > self.position {
            let silent = SILENCE_STEP.min(frames.start - self.position);
            samples.clear();
            samples.resize(silent as usize * self.flac.channels, 0.0);
            self.position += silent;
            return Ok(Step::Damage);
        }
        self.position = frames.end;
        Ok(self.codec.decode(self.window.get(*offset, *len)?, frames.end - frames.start, samples))
    }
}

/// A range of a file, as symphonia reads one.
struct Source {
    file: Arc<dyn OpenFile>,
    bytes: Range<u64>,
    position: u64,
}

impl Source {
    fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.len().saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if len > 0 {
            self.file.read_at(self.bytes.start + self.position, &mut buffer[..len])?;
        }
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.len().saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

impl MediaSource for Source {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len())
    }
}
