//! Decodes a sound file packet by packet, from any frame.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Error, ErrorKind, OpenFile, Result};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::well_known::{FORMAT_ID_MP3, FORMAT_ID_OGG};
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::units::Timestamp;

use super::file::SoundFile;
use crate::cut_off;

/// About what reading the headers and building a codec's tables takes.
pub(super) const OPENING: Duration = Duration::from_millis(1);
/// A packet depends on those before it, so decoding starts this many frames early.
const RUN_UP: u64 = 16 << 10;
/// An MP3 has no index, so a seek reads the header of every packet on its way. One step passes this
/// many frames, which takes about a quarter of a millisecond from a folder at the highest bit rate.
const SCAN_STEP: u64 = 512 << 10;
/// The most frames in a packet of an MP3.
const MP3_PACKET: u64 = 1152;

pub(super) struct Decoder {
    pub(super) sample_rate: u32,
    pub(super) channels: usize,
    /// As the file says, or as its size suggests.
    pub(super) frames: Option<u64>,
    /// The frame that comes next.
    pub(super) position: u64,
    /// What is missing of the sound, though the rest can be played.
    pub(super) warning: Option<&'static str>,
    /// By how much a whole file can fall short of `frames`; `None` if that is only an estimate.
    slack: Option<u64>,
    /// The timestamp from which the demuxer trims what is not padding.
    untrimmed_from: Option<u64>,
    /// Whether `position` is only where a seek is to end.
    is_seeking: bool,
    /// Whether the demuxer has yet to get near `position`.
    must_move: bool,
    /// In an MP3, a frame that the demuxer is not past, and at most a few packets short of.
    scanned_to: Option<u64>,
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
        let mended = SoundFile::new(file.clone())?;
        let warning =
            mended.is_open_ended.then_some("the Ogg has no intact end mark, so it may be cut off");
        let last_granule = mended.last_granule;
        let stream = MediaSourceStream::new(Box::new(mended), Default::default());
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
        let origin = if kind == FORMAT_ID_OGG {
            track.start_ts.get().saturating_add(track.delay.unwrap_or(0).into())
        } else {
            0
        };
        // The demuxer takes a damaged page near the end for the end.
        let to_last_page = last_granule.and_then(|end| end.checked_sub(origin)?.try_into().ok());
        Ok(Self {
            sample_rate,
            channels,
            frames: track.num_frames.max(to_last_page),
            position: 0,
            warning,
            slack: match kind {
                FORMAT_ID_MP3 => track.delay.map(|_| MP3_PACKET),
                FORMAT_ID_OGG => Some(4096),
                _ => Some(0),
            },
            untrimmed_from: (kind == FORMAT_ID_MP3).then(|| {
                track
                    .padding
                    .map_or(0, |padding| track.num_frames.unwrap_or(0) + u64::from(padding))
            }),
            is_seeking: false,
            must_move: false,
            scanned_to: (kind == FORMAT_ID_MP3).then_some(0),
            origin,
            track_id: track.id,
            codec: codec.map_err(explain)?,
            file,
            format,
            samples: Vec::new(),
        })
    }

    /// The samples of the next packet; `None` at the end. They may be none, as in the steps of a seek.
    pub(super) fn next(&mut self) -> Result<Option<&[f32]>> {
        if self.must_move {
            self.move_demuxer()?;
            return Ok(Some(&[]));
        }
        let mut packet = match self.format.next_packet() {
            Ok(Some(packet)) if packet.track_id == self.track_id => packet,
            Ok(Some(_)) => return Ok(Some(&[])),
            Ok(None) => return self.check_length().map(|()| None),
            Err(Fault::ResetRequired) => {
                self.warning =
                    Some("the Ogg is a chain of streams, of which only the first is read");
                return Ok(None);
            }
            Err(Fault::IoError(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return self.check_length().map(|()| None);
            }
            Err(fault) => return Err(explain(fault)),
        };
        if let Some(scanned_to) = &mut self.scanned_to {
            *scanned_to = packet.pts.get().max(0) as u64 + MP3_PACKET;
        }
        if self.untrimmed_from.is_some_and(|from| packet.pts.get() >= from as i64) {
            packet.trim_end = Default::default();
        }
        let audio = match self.codec.decode(&packet) {
            Ok(audio) if audio.spec().channels().count() == self.channels => audio,
            Ok(_) | Err(Fault::DecodeError(_) | Fault::IoError(_)) => {
                if !self.is_seeking {
                    (self.warning, self.slack) = (Some("damaged packets are left out"), None);
                }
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
        match (self.frames, self.slack) {
            (Some(frames), Some(slack)) if self.position + slack < frames => Err(cut_off(
                format_args!("it has {} of its {frames} frames, or is damaged", self.position),
            )),
            (frames, _) if self.position == 0 && frames != Some(0) => {
                Err(Error::malformed("no part of the sound can be decoded"))
            }
            _ => Ok(()),
        }
    }

    /// Makes `frame` the next. The calls of [`next`](Self::next) that follow do the work.
    pub(super) fn seek(&mut self, frame: u64) {
        self.position = frame.min(u64::MAX >> 2);
        self.is_seeking = frame > 0;
        self.must_move = true;
    }

    /// Takes the demuxer one step towards the start of the run-up to `position`.
    fn move_demuxer(&mut self) -> Result<()> {
        let goal = self.position.min(self.frames.unwrap_or(u64::MAX)).saturating_sub(RUN_UP);
        let stop = match self.scanned_to {
            Some(here) if here <= goal => goal.min(here + SCAN_STEP),
            // A scan only goes forward, so it starts again from the beginning.
            Some(_) => goal.min(SCAN_STEP),
            None => goal,
        };
        let ts = Timestamp::new(stop as i64 + self.origin);
        let to = SeekTo::Timestamp { ts, track_id: self.track_id };
        if goal > 0 && self.format.seek(SeekMode::Accurate, to).is_ok() {
            self.codec.reset();
            self.scanned_to = self.scanned_to.and(Some(stop));
            self.must_move = stop < goal;
        } else {
            let Self { position, is_seeking, .. } = *self;
            *self = Self { position, is_seeking, ..Self::open(self.file.clone())? };
        }
        Ok(())
    }
}
