//! Keeps the ring of a stream full, and frees the stream when its reader is gone.

use std::future::poll_fn;
use std::task::Poll;

use hitchless_core::{Error, ErrorKind, TaskContext};

use super::control::{MusicControl, Orders};
use super::cursor::{Cursor, Failure};
use super::ring::WriteEnd;

pub(super) struct Feeder {
    control: MusicControl,
    ring: WriteEnd,
    cursor: Cursor,
    orders: Orders,
    phase: Phase,
}

/// How far the feeder is with its orders.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Playing,
    /// It has jumped to the start of the loop, and sent nothing since. An empty loop ends here.
    Looped,
    /// It sends what was decoded before an error, and then the end mark.
    Failed,
    /// The end mark is sent.
    Ended,
}

impl Feeder {
    pub(super) fn new(control: MusicControl, ring: WriteEnd) -> Self {
        let cursor = Cursor::new(control.music());
        Self { control, ring, cursor, orders: Orders::default(), phase: Phase::Playing }
    }

    pub(super) async fn run(mut self, ctx: TaskContext) {
        self.control.set_feeder(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
        while !self.control.is_stopped() {
            if self.step() {
                ctx.checkpoint().await;
            } else {
                next_wake().await;
            }
        }
        self.outlive_reader().await;
    }

    /// Does one short piece of work. Returns false if there is none until the feeder is woken.
    fn step(&mut self) -> bool {
        if self.control.epoch() != self.orders.epoch {
            self.orders = self.control.orders();
            self.cursor.jump(self.orders.from);
            self.phase = Phase::Playing;
        }
        if self.phase == Phase::Ended {
            return false;
        }
        let has_worked = if self.phase == Phase::Failed || self.cursor.has_block() {
            self.send_block()
        } else {
            self.decode()
        };
        if !has_worked {
            self.control.wake_feeder_when_low();
        }
        has_worked
    }

    fn decode(&mut self) -> bool {
        match self.cursor.advance() {
            Ok(()) if self.cursor.has_met_damage() => self.control.note_damage(),
            Ok(()) => {}
            // The reader's calls set the pace of the tries.
            Err(Failure::Passing) => return false,
            Err(Failure::Final(error)) => {
                self.control.note_error(error);
                self.phase = Phase::Failed;
            }
        }
        true
    }

    fn send_block(&mut self) -> bool {
        let end = self.orders.looped.as_ref().map_or(u64::MAX, |looped| looped.end);
        let frames = self.cursor.frames_before(end);
        if frames == 0
            && self.phase == Phase::Playing
            && let Some(looped) = &self.orders.looped
        {
            self.cursor.jump(looped.start);
            self.phase = Phase::Looped;
            return true;
        }
        self.ring.send(|block| {
            block.epoch = self.orders.epoch;
            self.cursor.take(frames, block);
            if frames == 0 {
                self.phase = Phase::Ended;
            } else if self.phase == Phase::Looped {
                self.phase = Phase::Playing;
            }
        })
    }

    /// Waits until the reader is dropped, so that the audio thread is not the one to free the stream.
    async fn outlive_reader(&mut self) {
        while !self.control.is_reader_leaving() {
            next_wake().await;
        }
        // The reader needs its share of the stream to wake the feeder, and lets go a moment later.
        while !self.ring.is_last() {
            std::thread::yield_now();
            self.control.wake_feeder();
            next_wake().await;
        }
    }
}

/// Ends a stream whose feeder is dropped early, which would otherwise be silent for ever.
impl Drop for Feeder {
    fn drop(&mut self) {
        if !self.control.is_finished() {
            self.control.note_error(if std::thread::panicking() {
                Error::new(ErrorKind::Panicked, "decoding the music panicked")
            } else {
                Error::new(ErrorKind::ShutDown, "the streamer was dropped while the music played")
            });
        }
        self.control.stop();
    }
}

/// Pauses until the task is woken, for whatever reason.
async fn next_wake() {
    let mut has_paused = false;
    poll_fn(
        |_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}
