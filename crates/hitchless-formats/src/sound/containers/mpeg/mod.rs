//! MP3. Files that were joined, or whose channels change, have several parts.

mod frames;

use std::ops::Range;
use std::sync::Arc;

use frames::{Frames, Header, Info, Item, begins_with_header};
use hitchless_core::{OpenFile, Result};
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known::CODEC_ID_MP3};

use super::marks::{Mark, Marks};
use super::{Survey, no_sound, unread};
use crate::cut_off;
use crate::sound::codecs::Symphonia;
use crate::sound::speakers;
use crate::sound::track::{Coding, Part, PartReader, Step};
use crate::sound::window::Window;

/// A frame's data may begin in those before it, so decoding starts this many frames of sound early.
const RUN_UP: i64 = 16 << 10;
/// A file with more junk than this before its first frame is no MP3.
const MOST_LEADING_JUNK: u64 = 1 << 20;
/// This much junk at either end is a tag that we do not know, or a part of a frame.
const HARMLESS_JUNK: u64 = 4096;
const DAMAGED: &str = "a damaged stretch of the MP3 is left out";

/// Frames with the same rate and channels.
struct Run {
    first: Header,
    marks: Marks,
    /// The frames of sound so far, and how many of them to drop at the start and at the end.
    frames: u64,
    delay: u64,
    padding: u64,
}

/// What the encoder has said of the frames that are being walked.
#[derive(Default)]
struct Promise {
    info: Info,
    count: u64,
    has_damage: bool,
}

impl Promise {
    /// Trims the end if the frames end as they were to. Some encoders count their own frame too.
    fn settle(self, last: Option<&mut Run>) -> Result<()> {
        let Self { count, has_damage, .. } = self;
        match (self.info.count, last) {
            (Some(promised), _) if count + 1 < promised && !has_damage => {
                Err(cut_off(format_args!("it has {count} of its {promised} MPEG frames")))
            }
            (Some(promised), Some(last)) if count > 0 && count <= promised => {
                last.padding = self.info.padding;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

pub(super) async fn survey(survey: &mut Survey<'_>, bytes: Range<u64>) -> Result<Vec<Part>> {
    let (mut frames, mut promise) = (Frames::new(bytes.clone()), Promise::default());
    let (mut runs, mut junk, mut zeros) = (Vec::<Run>::new(), 0, 0);
    // Junk that begins as a frame does is a damaged start, however short it is.
    let mut has_lost_start = begins_with_header(survey.window.get(bytes.start, 4)?);
    while let Some(item) = frames.next(&mut survey.window)? {
        survey.ctx.checkpoint().await;
        let (offset, header) = match item {
            Item::Frame(_, Header { layer: 2, .. }) => return Err(unread("MPEG Layer II")),
            Item::Frame(offset, header) => (offset, header),
            Item::CutFrame if runs.is_empty() => return Err(cut_off("it ends in its first frame")),
            Item::CutFrame => {
                survey.ctx.warn("the last frame of the MP3 is cut off");
                continue;
            }
            Item::Junk(_) if runs.is_empty() && junk > MOST_LEADING_JUNK => break,
            Item::Junk(len) => {
                junk += len;
                continue;
            }
            Item::Zeros(len) => {
                zeros += len;
                continue;
            }
            Item::Tag => continue,
        };
        let info = Info::parse(header, survey.window.get(offset, header.len)?);
        let is_at_an_end = promise.count == 0 || info.is_some();
        let (junk, zeros) = (std::mem::take(&mut junk), std::mem::take(&mut zeros));
        let is_damaged = if is_at_an_end { junk > HARMLESS_JUNK } else { junk + zeros > 0 };
        if std::mem::take(&mut has_lost_start) && junk > 0 || is_damaged {
            survey.ctx.warn(DAMAGED);
            promise.has_damage = true;
        }
        if let Some(info) = info {
            let next = Promise { info, ..Promise::default() };
            std::mem::replace(&mut promise, next).settle(runs.last_mut())?;
            continue;
        }
        let shape = |header: Header| (header.sample_rate, header.channels);
        if promise.count == 0 || runs.last().is_none_or(|run| shape(run.first) != shape(header)) {
            let delay = if promise.count == 0 { promise.info.delay } else { 0 };
            runs.push(Run { first: header, marks: Marks::default(), frames: 0, delay, padding: 0 });
        }
        promise.count += 1;
        if let Some(run) = runs.last_mut() {
            run.marks.offer(Mark { frame: run.frames as i64, offset });
            run.frames += header.frames;
        }
    }
    // After all the frames that were promised, zeros are only padding.
    let lost = if promise.info.count.is_none() { junk + zeros } else { junk };
    promise.settle(runs.last_mut())?;
    if runs.is_empty() {
        return Err(no_sound());
    }
    if lost > HARMLESS_JUNK {
        survey.ctx.warn(DAMAGED);
    }
    let part = |run: Run| Part {
        sample_rate: run.first.sample_rate,
        channels: run.first.channels,
        speakers: speakers::usual(run.first.channels),
        frames: run.frames.saturating_sub(run.delay + run.padding),
        coding: Box::new(Mp3 { run: Arc::new(run), end: bytes.end }),
    };
    Ok(runs.into_iter().map(part).collect())
}

struct Mp3 {
    run: Arc<Run>,
    end: u64,
}

impl Coding for Mp3 {
    fn open(&self, file: Arc<dyn OpenFile>) -> Result<Box<dyn PartReader>> {
        let mut parameters = AudioCodecParameters::new();
        Ok(Box::new(Reader {
            run: self.run.clone(),
            window: Window::new(file),
            frames: Frames::new(0..self.end),
            codec: Symphonia::new(parameters.for_codec(CODEC_ID_MP3), self.run.first.channels)?,
        }))
    }
}

struct Reader {
    run: Arc<Run>,
    window: Window,
    frames: Frames,
    codec: Symphonia,
}

impl PartReader for Reader {
    fn seek(&mut self, frame: u64) -> Result<i64> {
        let delay = self.run.delay as i64;
        let mark = self.run.marks.before(frame as i64 + delay - RUN_UP);
        self.frames.jump(&mut self.window, mark.offset)?;
        self.codec.reset();
        Ok(mark.frame - delay)
    }

    fn next(&mut self, samples: &mut Vec<f32>) -> Result<Step> {
        samples.clear();
        Ok(match self.frames.next(&mut self.window)? {
            Some(Item::Frame(offset, header)) => {
                self.codec.decode(self.window.get(offset, header.len)?, header.frames, samples)
            }
            Some(_) => Step::Sound,
            None => Step::End,
        })
    }
}
