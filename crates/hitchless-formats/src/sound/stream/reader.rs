//! The audio thread's end of a stream.

use std::sync::{Mutex, PoisonError};

use hitchless_core::Assets;

use super::control::MusicControl;
use super::feeder::Feeder;
use super::ring::{ReadEnd, ring};
use crate::sound::Music;

/// The reading end of a stream, for an audio thread. It holds about a second and a half of sound,
/// however long the music is.
///
/// Reading it never locks, allocates or frees. Nor does dropping it, while its streamer lives: a
/// worker frees its memory.
///
/// ```no_run
/// # fn example(music: &hitchless_formats::Music, assets: &hitchless_core::Assets) {
/// let mut stream = music.stream(assets);
/// let control = stream.control().clone();
/// let audio_callback = move |out: &mut [f32]| {
///     let samples = stream.read(out) * stream.music().channels;
///     out[samples..].fill(0.0);
/// };
/// control.set_loop(Some(0..u64::MAX));
/// # }
/// ```
pub struct MusicStream {
    control: MusicControl,
    /// How many samples of the ring's front block have been read.
    offset: usize,
    /// This must be dropped last: once it is gone, the feeder takes itself for the last owner.
    /// The mutex is never locked. It only makes the stream `Sync`.
    ring: Mutex<ReadEnd>,
}

impl MusicStream {
    pub(in crate::sound) fn start(music: &Music, assets: &Assets) -> Self {
        let control = MusicControl::new(music.clone());
        let (write_end, read_end) = ring();
        let feeder = Feeder::new(control.clone(), write_end);
        assets.spawn_upkeep(move |ctx| feeder.run(ctx));
        Self { control, offset: 0, ring: Mutex::new(read_end) }
    }

    /// What it plays.
    pub fn music(&self) -> &Music {
        self.control.music()
    }

    /// Steers it. Clone this for another thread.
    pub fn control(&self) -> &MusicControl {
        &self.control
    }

    /// Writes as many whole frames as are decoded and fit, and returns their number. It never waits
    /// for decoding: fewer come just after a start or a seek, and at the end.
    pub fn read(&mut self, out: &mut [f32]) -> usize {
        let channels = self.music().channels;
        let epoch = self.control.epoch();
        let room = out.len() / channels * channels;
        let ring = self.ring.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut written = 0;
        while written < room
            && !self.control.is_finished()
            && let Some(block) = ring.front()
        {
            if block.epoch >= epoch {
                let unread = &block.samples[self.offset..];
                let len = unread.len().min(room - written);
                out[written..][..len].copy_from_slice(&unread[..len]);
                written += len;
                self.offset += len;
                let position = block.first_frame + (self.offset / channels) as u64;
                self.control.note_position(block.epoch, position);
                if block.samples.is_empty() {
                    self.control.note_end(block.epoch);
                } else if len < unread.len() {
                    break;
                }
            }
            ring.recycle_front();
            self.offset = 0;
        }
        if ring.is_low() {
            self.control.ask_for_more();
        }
        written / channels
    }
}

impl Drop for MusicStream {
    fn drop(&mut self) {
        self.control.note_reader_leaving();
    }
}

hitchless_core::__opaque_debug!(MusicStream);
