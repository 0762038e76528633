//! Decodes a track packet by packet, from any frame.

use std::sync::Arc;

use hitchless_core::{Error, OpenFile, Result};

use super::track::{PartReader, Step, Track};

/// The warning for damage that only decoding shows.
pub(super) const DAMAGED_PACKETS: &str = "damaged packets are replaced by silence";

pub(super) struct Decoder {
    track: Arc<Track>,
    file: Arc<dyn OpenFile>,
    /// The frame that comes next.
    position: u64,
    open: Option<OpenPart>,
    samples: Vec<f32>,
    pub(super) has_met_damage: bool,
    pub(super) has_met_sound: bool,
}

struct OpenPart {
    index: usize,
    reader: Box<dyn PartReader>,
    /// The frame of the part that the reader gives next; `None` if it has yet to seek.
    position: Option<i64>,
}

impl Decoder {
    pub(super) fn new(track: Arc<Track>, file: Arc<dyn OpenFile>) -> Self {
        Self {
            track,
            file,
            position: 0,
            open: None,
            samples: Vec::new(),
            has_met_damage: false,
            has_met_sound: false,
        }
    }

    /// Makes `frame` the next. The calls of [`next`](Self::next) that follow do the work.
    pub(super) fn seek(&mut self, frame: u64) {
        self.position = frame;
        if let Some(open) = &mut self.open {
            open.position = None;
        }
    }

    /// The samples of the next packet; `None` at the end. They may be none, as in the steps of a seek.
    pub(super) fn next(&mut self) -> Result<Option<&[f32]>> {
        if self.position >= self.track.frames {
            return Ok(None);
        }
        let index = self.track.parts.partition_point(|(start, _)| *start <= self.position) - 1;
        let (start, part) = &self.track.parts[index];
        let wanted = self.position - start;
        let Some(open) = self.open.as_mut().filter(|open| open.index == index) else {
            let reader = part.coding.open(self.file.clone())?;
            self.open = Some(OpenPart { index, reader, position: None });
            return Ok(Some(&[]));
        };
        let Some(first) = open.position else {
            open.position = Some(open.reader.seek(wanted)?);
            return Ok(Some(&[]));
        };

        let step = open.reader.next(&mut self.samples)?;
        if step == Step::End {
            let (has, needs) = (self.position, self.track.frames);
            let cause = format!("only {has} of its {needs} frames can be decoded");
            return Err(Error::malformed(cause));
        }
        let decoded = (self.samples.len() / part.channels) as i64;
        open.position = Some(first + decoded);
        let within = |frame: u64| (frame as i64 - first).clamp(0, decoded) as usize;
        let kept = within(wanted)..within(part.frames);
        self.position += kept.len() as u64;
        if !kept.is_empty() {
            self.has_met_damage |= step == Step::Damage;
            self.has_met_sound |= step == Step::Sound;
        }
        let channels = self.track.channels;
        if part.channels < channels {
            self.samples = self.samples.iter().flat_map(|&mono| [mono; 2]).collect();
        }
        Ok(Some(&self.samples[kept.start * channels..kept.end * channels]))
    }
}
