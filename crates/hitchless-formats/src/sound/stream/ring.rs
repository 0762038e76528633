//! A fixed number of blocks of samples, which go to the audio thread and come back to be filled.

use std::sync::atomic::{Ordering, fence};

use rtrb::{Consumer, Producer, RingBuffer};

/// Both queues have room for all blocks, so a push never fails and never drops one.
const BLOCKS: usize = 16;
pub(super) const BLOCK_FRAMES: usize = 4096;

#[derive(Default)]
pub(super) struct Block {
    pub(super) epoch: u64,
    pub(super) first_frame: u64,
    /// Whole frames. An empty block marks the end of the music.
    pub(super) samples: Vec<f32>,
}

/// The feeder's end.
pub(super) struct WriteEnd {
    filled: Producer<Block>,
    spare: Consumer<Block>,
}

/// The audio thread's end. Its methods are wait-free, and neither allocate nor free.
pub(super) struct ReadEnd {
    filled: Consumer<Block>,
    spare: Producer<Block>,
}

/// An empty ring. Whichever end is dropped last frees it.
pub(super) fn ring() -> (WriteEnd, ReadEnd) {
    let (push_filled, pop_filled) = RingBuffer::new(BLOCKS);
    let (mut push_spare, pop_spare) = RingBuffer::new(BLOCKS);
    while push_spare.push(Block::default()).is_ok() {}
    (
        WriteEnd { filled: push_filled, spare: pop_spare },
        ReadEnd { filled: pop_filled, spare: push_spare },
    )
}

impl WriteEnd {
    /// Has `fill` overwrite a spare block, and sends that. Returns false if no block is spare.
    pub(super) fn send(&mut self, fill: impl FnOnce(&mut Block)) -> bool {
        let Ok(mut block) = self.spare.pop() else { return false };
        fill(&mut block);
        let pushed = self.filled.push(block);
        debug_assert!(pushed.is_ok());
        true
    }

    /// Whether the other end is dropped, and with it all that its thread dropped before.
    pub(super) fn is_last(&self) -> bool {
        let is_last = self.filled.is_abandoned() && self.spare.is_abandoned();
        fence(Ordering::Acquire);
        is_last
    }
}

impl ReadEnd {
    /// The oldest filled block.
    pub(super) fn front(&self) -> Option<&Block> {
        self.filled.peek().ok()
    }

    /// Gives the oldest filled block back to the feeder.
    pub(super) fn recycle_front(&mut self) {
        if let Ok(block) = self.filled.pop() {
            let pushed = self.spare.push(block);
            debug_assert!(pushed.is_ok());
        }
    }

    /// Whether so little is left that the feeder should run.
    pub(super) fn is_low(&self) -> bool {
        self.filled.slots() <= BLOCKS / 2
    }
}
