//! What the game, the audio thread and the feeder of a stream tell each other.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;

use hitchless_core::__private::lock;
use hitchless_core::Error;

use crate::sound::Music;
use crate::sound::decoder::DAMAGED_PACKETS;

/// What the feeder is to decode in one epoch.
#[derive(Clone, Default)]
pub(super) struct Orders {
    pub(super) epoch: u64,
    pub(super) from: u64,
    pub(super) looped: Option<Range<u64>>,
}

/// Steers a [`MusicStream`](super::MusicStream) from any thread. Nothing here waits for decoding.
/// Only [`seek`](Self::seek) and [`set_loop`](Self::set_loop) take a lock, for a moment.
#[derive(Clone)]
pub struct MusicControl(Arc<Shared>);

struct Shared {
    music: Music,
    /// The reader never takes this lock.
    orders: Mutex<Orders>,
    /// The `epoch` of the orders. It is stored after `epoch_start`, under their lock.
    epoch: AtomicU64,
    /// The `from` of the orders.
    epoch_start: AtomicU64,
    /// The epoch of the block that was last read. It is stored after `read_position`.
    read_epoch: AtomicU64,
    read_position: AtomicU64,
    /// One more than the last epoch that was read to its end.
    epochs_ended: AtomicU64,
    is_stopped: AtomicBool,
    is_reader_leaving: AtomicBool,
    has_met_damage: AtomicBool,
    error: OnceLock<Error>,
    feeder: OnceLock<Waker>,
    /// Whether the feeder has more to decode, and sleeps until the reader runs low.
    feeder_awaits_reader: AtomicBool,
}

impl MusicControl {
    /// Goes on from `frame`, exactly.
    pub fn seek(&self, frame: u64) {
        self.begin_epoch(|orders| orders.from = frame);
    }

    /// Jumps to the start of `frames`, with no gap, whenever their end or the music's is reached.
    /// `Some(0..u64::MAX)` loops the whole. Like a seek, it drops what is decoded ahead.
    pub fn set_loop(&self, frames: Option<Range<u64>>) {
        self.begin_epoch(|orders| {
            orders.from = self.position();
            orders.looped = frames;
        });
    }

    /// The frame that is read next.
    pub fn position(&self) -> u64 {
        if self.0.read_epoch.load(SeqCst) < self.epoch() {
            self.0.epoch_start.load(SeqCst)
        } else {
            self.0.read_position.load(SeqCst)
        }
    }

    /// Ends it for good.
    pub fn stop(&self) {
        self.0.is_stopped.store(true, SeqCst);
        self.wake_feeder();
    }

    /// Whether it is stopped, or read to its end or to an error.
    pub fn is_finished(&self) -> bool {
        self.is_stopped() || self.0.epochs_ended.load(SeqCst) > self.epoch()
    }

    /// Why it ended early, if it has.
    pub fn error(&self) -> Option<Error> {
        self.0.error.get().cloned()
    }

    /// The warning for damage that only decoding shows, once the stream has met some. All other
    /// warnings come with the load of the [`Music`].
    pub fn warning(&self) -> Option<&'static str> {
        self.0.has_met_damage.load(SeqCst).then_some(DAMAGED_PACKETS)
    }

    fn begin_epoch(&self, change: impl FnOnce(&mut Orders)) {
        let mut orders = lock(&self.0.orders);
        change(&mut orders);
        orders.epoch += 1;
        self.0.epoch_start.store(orders.from, SeqCst);
        self.0.epoch.store(orders.epoch, SeqCst);
        drop(orders);
        self.wake_feeder();
    }

    pub(super) fn wake_feeder(&self) {
        // With the fence in `set_feeder`: either the waker is there, or the feeder sees the change.
        fence(SeqCst);
        if let Some(feeder) = self.0.feeder.get() {
            feeder.wake_by_ref();
        }
    }
}

// For the reader. None of these but `new` locks, allocates or frees.
impl MusicControl {
    pub(super) fn new(music: Music) -> Self {
        Self(Arc::new(Shared {
            music,
            orders: Mutex::default(),
            epoch: AtomicU64::new(0),
            epoch_start: AtomicU64::new(0),
            read_epoch: AtomicU64::new(0),
            read_position: AtomicU64::new(0),
            epochs_ended: AtomicU64::new(0),
            is_stopped: AtomicBool::new(false),
            is_reader_leaving: AtomicBool::new(false),
            has_met_damage: AtomicBool::new(false),
            error: OnceLock::new(),
            feeder: OnceLock::new(),
            feeder_awaits_reader: AtomicBool::new(false),
        }))
    }

    pub(super) fn music(&self) -> &Music {
        &self.0.music
    }

    pub(super) fn epoch(&self) -> u64 {
        self.0.epoch.load(SeqCst)
    }

    pub(super) fn note_position(&self, epoch: u64, frame: u64) {
        self.0.read_position.store(frame, SeqCst);
        self.0.read_epoch.store(epoch, SeqCst);
    }

    pub(super) fn note_end(&self, epoch: u64) {
        self.0.epochs_ended.store(epoch + 1, SeqCst);
    }

    /// Every read that leaves the ring low calls this, so a feeder that one call misses is woken by
    /// the next.
    pub(super) fn ask_for_more(&self) {
        if self.0.feeder_awaits_reader.swap(false, SeqCst) {
            self.wake_feeder();
        }
    }

    pub(super) fn note_reader_leaving(&self) {
        self.0.is_reader_leaving.store(true, SeqCst);
        self.stop();
    }
}

// For the feeder.
impl MusicControl {
    pub(super) fn set_feeder(&self, waker: Waker) {
        self.0.feeder.get_or_init(|| waker);
        fence(SeqCst);
    }

    pub(super) fn orders(&self) -> Orders {
        lock(&self.0.orders).clone()
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.0.is_stopped.load(SeqCst)
    }

    pub(super) fn is_reader_leaving(&self) -> bool {
        self.0.is_reader_leaving.load(SeqCst)
    }

    pub(super) fn wake_feeder_when_low(&self) {
        self.0.feeder_awaits_reader.store(true, SeqCst);
    }

    pub(super) fn note_damage(&self) {
        self.0.has_met_damage.store(true, SeqCst);
    }

    /// Keeps the first error only.
    pub(super) fn note_error(&self, error: Error) {
        self.0.error.get_or_init(|| error.in_file(&self.0.music.path));
    }
}

hitchless_core::__opaque_debug!(MusicControl);
