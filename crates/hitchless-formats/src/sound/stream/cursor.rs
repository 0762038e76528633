//! Decodes music from a place in its file, in short steps, and finds that place again after a
//! failed read.

use std::io;
use std::sync::{Arc, Mutex};

use hitchless_core::__private::lock;
use hitchless_core::{Error, OpenFile, Result};

use super::ring::{BLOCK_FRAMES, Block};
use crate::sound::Music;
use crate::sound::decoder::Decoder;
use crate::sound::track::Track;

/// Why a step has failed.
pub(super) enum Failure {
    /// The file cannot be read for the moment. The next step tries again.
    Passing,
    Final(Error),
}

pub(super) struct Cursor {
    file: Arc<CheckedFile>,
    track: Arc<Track>,
    /// Its position is the frame after `decoded`. A failure drops it, since its state is then unknown.
    decoder: Option<Decoder>,
    /// The frame with which `decoded` begins.
    first_frame: u64,
    /// Samples that are in no block yet.
    decoded: Vec<f32>,
    is_at_end: bool,
}

impl Cursor {
    pub(super) fn new(music: &Music) -> Self {
        Self {
            file: Arc::new(CheckedFile { file: music.file.clone(), error: Mutex::new(None) }),
            track: music.track.clone(),
            decoder: None,
            first_frame: 0,
            decoded: Vec::new(),
            is_at_end: false,
        }
    }

    /// Makes `frame` the next. The steps that follow do the work.
    pub(super) fn jump(&mut self, frame: u64) {
        self.first_frame = frame;
        self.decoded.clear();
        self.is_at_end = false;
        if let Some(decoder) = &mut self.decoder {
            decoder.seek(frame);
        }
    }

    /// Whether a whole block is decoded, or all that is left.
    pub(super) fn has_block(&self) -> bool {
        self.is_at_end || self.decoded_frames() >= BLOCK_FRAMES
    }

    /// How many decoded frames before the frame `end` the next block can take.
    pub(super) fn frames_before(&self, end: u64) -> usize {
        let most = self.decoded_frames().min(BLOCK_FRAMES);
        end.saturating_sub(self.first_frame).min(most as u64) as usize
    }

    pub(super) fn take(&mut self, frames: usize, block: &mut Block) {
        block.first_frame = self.first_frame;
        block.samples.clear();
        block.samples.extend(self.decoded.drain(..frames * self.track.channels));
        self.first_frame += frames as u64;
    }

    /// Takes one step: opens the file, goes a part of a seek's way, or decodes one packet.
    pub(super) fn advance(&mut self) -> Result<(), Failure> {
        let had = self.decoded.len();
        let result = self.open_or_decode();
        let failure = match (lock(&self.file.error).take(), result) {
            (None, Ok(())) => return Ok(()),
            (None, Err(error)) => Failure::Final(error),
            (Some(error), _) if is_passing(&error) => Failure::Passing,
            (Some(error), _) => Failure::Final(error.into()),
        };
        self.decoder = None;
        self.decoded.truncate(had);
        self.is_at_end = false;
        Err(failure)
    }

    fn open_or_decode(&mut self) -> Result<()> {
        if let Some(decoder) = &mut self.decoder {
            match decoder.next()? {
                Some(samples) => self.decoded.extend_from_slice(samples),
                None => self.is_at_end = true,
            }
        } else {
            let position = self.first_frame + self.decoded_frames() as u64;
            self.decoder.insert(Decoder::new(self.track.clone(), self.file.clone())).seek(position);
        }
        Ok(())
    }

    /// Whether it has given silence for a packet that cannot be decoded.
    pub(super) fn has_met_damage(&self) -> bool {
        self.decoder.as_ref().is_some_and(|decoder| decoder.has_met_damage)
    }

    fn decoded_frames(&self) -> usize {
        self.decoded.len() / self.track.channels
    }
}

/// Remembers a failed read. A demuxer may take one for the end of the file or for damage, and go on.
struct CheckedFile {
    file: Arc<dyn OpenFile>,
    error: Mutex<Option<io::Error>>,
}

impl OpenFile for CheckedFile {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_at(offset, buffer).map_err(|error| {
            lock(&self.error).get_or_insert(error);
            io::ErrorKind::Other.into()
        })
    }
}

fn is_passing(error: &io::Error) -> bool {
    use io::ErrorKind::{Interrupted, OutOfMemory, ResourceBusy, WouldBlock};
    // These have no kind: ENFILE and EMFILE; on Windows, too many open files and a sharing violation.
    let codes: [i32; 2] = if cfg!(windows) { [4, 32] } else { [23, 24] };
    matches!(error.kind(), Interrupted | OutOfMemory | ResourceBusy | WouldBlock)
        || error.raw_os_error().is_some_and(|code| codes.contains(&code))
}
