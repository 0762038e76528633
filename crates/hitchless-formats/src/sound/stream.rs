//! Music on its way from a worker to an audio thread, in a fixed number of recycled blocks.
//!
//! No thread waits for a stream. When half of its blocks are played, its reader starts a task that
//! fills them again.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use crossbeam_queue::ArrayQueue;
use hitchless_core::__private::lock;
use hitchless_core::{Assets, Error, Priority, Result, TaskContext, TaskPool};

use super::decoder::Decoder;
use super::music::Music;

const BLOCKS: usize = 16;
const BLOCK_FRAMES: usize = 4096;
/// Above every load but one that a thread is blocked on.
const PRIORITY: Priority = Priority(i16::MAX - 1);

#[derive(Default)]
struct Block {
    /// That of the orders that it was decoded under.
    epoch: u64,
    first_frame: u64,
    /// Empty at the end of the music.
    samples: Vec<f32>,
}

#[derive(Clone, Default)]
struct Orders {
    epoch: u64,
    from: u64,
    looped: Option<Range<u64>>,
}

struct Shared {
    music: Music,
    tasks: TaskPool,
    filled: ArrayQueue<Block>,
    spare: ArrayQueue<Block>,
    /// The audio thread takes neither lock.
    orders: Mutex<Orders>,
    feed: Mutex<Option<Feed>>,
    epoch: AtomicU64,
    /// One more than the last epoch that was decoded to its end, and played to it.
    decoded_out: AtomicU64,
    played_out: AtomicU64,
    /// The reader's position, the epoch that it is of, and where the latest epoch begins.
    position: [AtomicU64; 3],
    is_filling: AtomicBool,
    is_stopped: AtomicBool,
    error: OnceLock<Error>,
}

/// The reading end of a stream, for an audio thread. It holds about a second and a half of sound,
/// however long the music is.
pub struct MusicStream {
    control: MusicControl,
    /// The block that is playing, and how many of its samples are played.
    current: Option<(Block, usize)>,
}

impl Music {
    /// Starts decoding it from the beginning, on the workers of `assets`. It does not block.
    pub fn stream(&self, assets: &Assets) -> MusicStream {
        MusicStream::start(self, assets.tasks())
    }
}

impl MusicStream {
    fn start(music: &Music, tasks: TaskPool) -> Self {
        let spare = ArrayQueue::new(BLOCKS);
        while spare.push(Block::default()).is_ok() {}
        let (orders, feed, epoch, decoded_out, played_out, position, is_filling, is_stopped, error) =
            Default::default();
        let (music, filled) = (music.clone(), ArrayQueue::new(BLOCKS));
        let shared = Arc::new(Shared {
            music,
            tasks,
            filled,
            spare,
            orders,
            feed,
            epoch,
            decoded_out,
            played_out,
            position,
            is_filling,
            is_stopped,
            error,
        });
        shared.fill_soon();
        Self { control: MusicControl(shared), current: None }
    }

    /// What it plays.
    pub fn music(&self) -> &Music {
        &self.control.0.music
    }

    /// Steers it. Clone this for another thread.
    pub fn control(&self) -> &MusicControl {
        &self.control
    }

    /// Writes as many whole frames as are decoded and fit, and returns their number. It never waits
    /// for decoding: fewer come just after a start or a seek, and at the end.
    pub fn read(&mut self, out: &mut [f32]) -> usize {
        let shared = &self.control.0;
        let (channels, epoch) = (shared.music.channels, shared.epoch.load(SeqCst));
        let (room, mut written) = (out.len() / channels * channels, 0);
        while written < room && !self.control.is_finished() {
            let next = self.current.take().or_else(|| Some((shared.filled.pop()?, 0)));
            let Some((block, played)) = next else { break };
            let len = (block.samples.len() - played).min(room - written);
            if block.epoch >= epoch {
                out[written..][..len].copy_from_slice(&block.samples[played..][..len]);
                written += len;
                shared.position[0]
                    .store(block.first_frame + ((played + len) / channels) as u64, SeqCst);
                shared.position[1].store(block.epoch, SeqCst);
                if block.samples.is_empty() {
                    shared.played_out.store(block.epoch + 1, SeqCst);
                } else if played + len < block.samples.len() {
                    self.current = Some((block, played + len));
                    break;
                }
            }
            drop(shared.spare.push(block));
        }
        if shared.spare.len() >= BLOCKS / 2 {
            shared.fill_soon();
        }
        written / channels
    }
}

impl Drop for MusicStream {
    fn drop(&mut self) {
        self.control.stop();
    }
}

/// Steers a [`MusicStream`] from any thread. Nothing here waits for decoding.
#[derive(Clone)]
pub struct MusicControl(Arc<Shared>);

impl MusicControl {
    /// Goes on from `frame`, exactly.
    pub fn seek(&self, frame: u64) {
        self.order(|orders| orders.from = frame);
    }

    /// Jumps to the start of `frames`, with no gap, whenever their end or the music's is reached.
    /// `Some(0..u64::MAX)` loops the whole. Like a seek, it drops what is decoded ahead.
    pub fn set_loop(&self, frames: Option<Range<u64>>) {
        self.order(|orders| (orders.from, orders.looped) = (self.position(), frames));
    }

    fn order(&self, change: impl FnOnce(&mut Orders)) {
        let mut orders = lock(&self.0.orders);
        change(&mut orders);
        orders.epoch += 1;
        self.0.position[2].store(orders.from, SeqCst);
        self.0.epoch.store(orders.epoch, SeqCst);
        drop(orders);
        self.0.fill_soon();
    }

    /// The frame that is read next.
    pub fn position(&self) -> u64 {
        let [read, its_epoch, sought] = &self.0.position;
        if its_epoch.load(SeqCst) < self.0.epoch.load(SeqCst) { sought } else { read }.load(SeqCst)
    }

    /// Ends it for good.
    pub fn stop(&self) {
        self.0.is_stopped.store(true, SeqCst);
    }

    /// Whether it is stopped, or read to its end or to an error.
    pub fn is_finished(&self) -> bool {
        self.0.is_stopped.load(SeqCst) || self.0.played_out.load(SeqCst) > self.0.epoch.load(SeqCst)
    }

    /// Why it ended early, if it has.
    pub fn error(&self) -> Option<Error> {
        self.0.error.get().cloned()
    }
}

/// Lets the next task start, however this one ends.
struct Filling(Arc<Shared>);

impl Drop for Filling {
    fn drop(&mut self) {
        self.0.is_filling.store(false, SeqCst);
    }
}

impl Shared {
    fn fill_soon(self: &Arc<Self>) {
        let has_more = self.decoded_out.load(SeqCst) <= self.epoch.load(SeqCst);
        if has_more && !self.is_stopped.load(SeqCst) && !self.is_filling.swap(true, SeqCst) {
            let filling = Filling(self.clone());
            drop(self.tasks.spawn_async(PRIORITY, |ctx| async move {
                filling.0.fill(&ctx).await;
                drop(filling);
            }));
        }
    }

    async fn fill(&self, ctx: &TaskContext) {
        let mut feed = lock(&self.feed).take();
        while let Some(mut block) = self.spare.pop() {
            let orders = lock(&self.orders).clone();
            block.epoch = orders.epoch;
            if let Err(error) = self.decode(ctx, &mut feed, &orders, &mut block).await {
                self.error.get_or_init(|| error.in_file(&self.music.path));
                block.samples.clear();
            }
            let is_end = block.samples.is_empty();
            drop(self.filled.push(block));
            if is_end {
                self.decoded_out.store(orders.epoch + 1, SeqCst);
                break;
            }
        }
        *lock(&self.feed) = feed;
    }

    async fn decode(
        &self,
        ctx: &TaskContext,
        feed: &mut Option<Feed>,
        orders: &Orders,
        block: &mut Block,
    ) -> Result<()> {
        let feed = match feed {
            Some(feed) => feed,
            None => feed.insert(Feed {
                decoder: Decoder::open(self.music.file.clone())?,
                epoch: 0,
                ahead: Vec::new(),
            }),
        };
        if std::mem::replace(&mut feed.epoch, orders.epoch) != orders.epoch {
            feed.seek(orders.from)?;
        }
        let end = orders.looped.as_ref().map_or(u64::MAX, |looped| looped.end);
        feed.take(ctx, end, block).await?;
        if let Some(looped) = orders.looped.as_ref().filter(|_| block.samples.is_empty()) {
            feed.seek(looped.start)?;
            feed.take(ctx, end, block).await?;
        }
        Ok(())
    }
}

struct Feed {
    decoder: Decoder,
    epoch: u64,
    /// Decoded, and in no block yet.
    ahead: Vec<f32>,
}

impl Feed {
    fn seek(&mut self, frame: u64) -> Result<()> {
        self.ahead.clear();
        self.decoder.seek(frame)
    }

    /// Puts the next frames into `block`, as far as they are before `end`.
    async fn take(&mut self, ctx: &TaskContext, end: u64, block: &mut Block) -> Result<()> {
        let channels = self.decoder.channels;
        while self.ahead.len() < BLOCK_FRAMES * channels
            && let Some(samples) = self.decoder.next()?
        {
            self.ahead.extend_from_slice(samples);
            ctx.checkpoint().await;
        }
        let decoded = self.ahead.len() / channels;
        block.first_frame = self.decoder.position - decoded as u64;
        let frames = end.saturating_sub(block.first_frame).min(decoded.min(BLOCK_FRAMES) as u64);
        block.samples.clear();
        block.samples.extend(self.ahead.drain(..frames as usize * channels));
        Ok(())
    }
}

hitchless_core::__opaque_debug!(MusicControl, MusicStream);
