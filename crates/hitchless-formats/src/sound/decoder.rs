//! Decodes a sound file packet by packet, from any frame.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Error, ErrorKind, OpenFile, Result};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::well_known::{FORMAT_ID_MP3, FORMAT_ID_OGG};
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::units::Timestamp;

use crate::cut_off;

/// About what reading the headers and building a codec's tables takes.
pub(super) const OPENING: Duration = Duration::from_millis(1);
/// A packet depends on those before it, so decoding starts this many frames early.
const RUN_UP: u64 = 16 << 10;

pub(super) struct Decoder {
    pub(super) sample_rate: u32,
    pub(super) channels: usize,
    /// As the file says, or as its size suggests.
    pub(super) frames: Option<u64>,
    /// The frame that comes next.
    pub(super) position: u64,
    /// Packets that could not be decoded.
    pub(super) damaged: u32,
    length_is_exact: bool,
    /// Whether `position` is only where a seek is to end.
    is_seeking: bool,
    /// The timestamp of frame 0.
    origin: i64,
    file: Arc<dyn OpenFile>,
    format: Box<dyn FormatReader>,
    codec: Box<dyn AudioDecoder>,
    track_id: u32,
    samples: Vec<f32>,
}

fn explain(fault: Fault) -> Error {
    match fault {
        Fault::IoError(error) => error.into(),
        Fault::Unsupported(what) if what.contains("no suitable format") => {
            Error::malformed("this is not a sound of any format that this build reads")
        }
        Fault::Unsupported(what) => {
            Error::new(ErrorKind::Unsupported, format_args!("this sound cannot be read: {what}"))
        }
        other => Error::malformed(format_args!("bad sound: {other}")),
    }
}

impl Decoder {
    pub(super) fn open(file: Arc<dyn OpenFile>) -> Result<Self> {
        let mut head = vec![0; file.size().min(40) as usize];
        file.read_at(0, &mut head)?;
        let begins_as = |magic: &&[u8]| magic.iter().zip(&head).all(|(a, b)| a == b);
        if head.len() < 40
            && [&b"RIFF"[..], b"OggS", b"fLaC", b"ID3", b"\xff"].iter().any(begins_as)
        {
            return Err(cut_off("it ends in its header"));
        }
        let stream = MediaSourceStream::new(Box::new(Cursor(file.clone(), 0)), Default::default());
        let probe = symphonia::default::get_probe();
        let format = probe
            .probe(&Default::default(), stream, Default::default(), Default::default())
            .map_err(explain)?;
        let silent =
            || Error::new(ErrorKind::Unsupported, "the file has no sound that this build reads");
        let track = format.default_track(TrackType::Audio).ok_or_else(silent)?;
        let parameters =
            track.codec_params.as_ref().and_then(|all| all.audio()).ok_or_else(silent)?;
        let sample_rate = parameters.sample_rate.filter(|&rate| rate > 0).ok_or_else(silent)?;
        let channels = parameters
            .channels
            .as_ref()
            .map(|all| all.count())
            .filter(|&count| count > 0)
            .ok_or_else(silent)?;
        let codec = symphonia::default::get_codecs()
            .make_audio_decoder(parameters, &AudioDecoderOptions::default());
        let kind = format.format_info().format;
        if kind == FORMAT_ID_OGG {
            check_last_page(&*file)?;
        }
        Ok(Self {
            sample_rate,
            channels,
            frames: track.num_frames,
            position: 0,
            damaged: 0,
            length_is_exact: kind != FORMAT_ID_MP3 || track.delay.is_some(),
            is_seeking: false,
            origin: if kind == FORMAT_ID_OGG {
                track.start_ts.get() + i64::from(track.delay.unwrap_or(0))
            } else {
                0
            },
            track_id: track.id,
            codec: codec.map_err(explain)?,
            file,
            format,
            samples: Vec::new(),
        })
    }

    /// The samples of the next packet, which may be none; `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<&[f32]>> {
        let packet = match self.format.next_packet() {
            Ok(Some(packet)) if packet.track_id == self.track_id => packet,
            Ok(Some(_)) => return Ok(Some(&[])),
            // The second is a further stream chained on in an Ogg file.
            Ok(None) | Err(Fault::ResetRequired) => return self.check_length().map(|()| None),
            Err(Fault::IoError(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return self.check_length().map(|()| None);
            }
            Err(fault) => return Err(explain(fault)),
        };
        let audio = match self.codec.decode(&packet) {
            Ok(audio) if audio.spec().channels().count() == self.channels => audio,
            Ok(_) | Err(Fault::DecodeError(_) | Fault::IoError(_)) => {
                self.damaged += u32::from(!self.is_seeking);
                return Ok(Some(&[]));
            }
            Err(fault) => return Err(explain(fault)),
        };
        audio.copy_to_vec_interleaved(&mut self.samples);
        let mut frames = audio.frames() as u64;
        if self.is_seeking {
            let first = packet.pts.get() - self.origin + packet.trim_start.get() as i64;
            frames = frames.saturating_sub(self.position.saturating_sub(first.max(0) as u64));
            self.is_seeking = frames == 0;
        }
        self.position += frames;
        Ok(Some(&self.samples[self.samples.len() - frames as usize * self.channels..]))
    }

    fn check_length(&self) -> Result<()> {
        // Encoders disagree with their own headers by a block or so.
        let slack = |frames: u64| (frames / 8).min(8192);
        match self.frames.filter(|_| self.length_is_exact && self.damaged == 0) {
            Some(frames) if self.position + slack(frames) < frames => {
                Err(cut_off(format_args!("it has {} of its {frames} frames", self.position)))
            }
            None if self.position == 0 => {
                Err(Error::malformed("no part of the sound can be decoded"))
            }
            _ => Ok(()),
        }
    }

    /// Makes `frame` the next.
    pub(super) fn seek(&mut self, frame: u64) -> Result<()> {
        let frame = frame.min(self.frames.unwrap_or(u64::MAX >> 2));
        let ts = Timestamp::new(frame.saturating_sub(RUN_UP) as i64 + self.origin);
        let to = SeekTo::Timestamp { ts, track_id: self.track_id };
        if frame > RUN_UP && self.format.seek(SeekMode::Accurate, to).is_ok() {
            self.codec.reset();
        } else {
            *self = Self::open(self.file.clone())?;
        }
        (self.position, self.is_seeking) = (frame, frame > 0);
        Ok(())
    }
}

/// An Ogg file does not say how long it is, but its last page says how long that is.
fn check_last_page(file: &dyn OpenFile) -> Result<()> {
    const LONGEST_PAGE: u64 = 27 + 255 + 255 * 255;
    let mut tail = vec![0; file.size().min(LONGEST_PAGE) as usize];
    file.read_at(file.size() - tail.len() as u64, &mut tail)?;
    let Some(start) = tail.windows(5).rposition(|bytes| bytes == b"OggS\0") else { return Ok(()) };
    let page = &tail[start..];
    let segments = page.get(26).and_then(|&count| page.get(27..27 + usize::from(count)));
    let len = segments.map(|all| 27 + all.iter().map(|&len| 1 + usize::from(len)).sum::<usize>());
    len.filter(|&len| len <= page.len()).map(drop).ok_or_else(|| cut_off("it ends inside a page"))
}

struct Cursor(Arc<dyn OpenFile>, u64);

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.size().saturating_sub(self.1).min(buffer.len() as u64);
        self.0.read_at(self.1, &mut buffer[..len as usize])?;
        self.1 += len;
        Ok(len as usize)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.1 = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.0.size().saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.1.saturating_add_signed(offset),
        };
        Ok(self.1)
    }
}

impl MediaSource for Cursor {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.0.size())
    }
}
