//! Keeps large buffers for the next decode, since fresh memory costs a page fault every 4 KiB.

use std::ops::{Deref, DerefMut};
use std::panic::AssertUnwindSafe;

use super::error::{Error, ErrorKind, Result};
use super::sync::{AtomicBool, AtomicU64, Mutex, Relaxed};

/// The allocator recycles smaller buffers well enough.
const SMALLEST: usize = 256 << 10;
const LARGEST_ROUNDED: usize = 16 << 20;
const MOST_BUFFERS: usize = 64;

/// Large buffers come straight from the system. The allocator would clear a reused one in a single
/// long step, and would keep what is freed.
#[cfg(any(unix, windows))]
type Pages = memmap2::MmapMut;
#[cfg(not(any(unix, windows)))]
type Pages = Vec<u8>;

pub(crate) enum Storage {
    Heap(Vec<u8>),
    Pages(Pages),
    /// Somebody else's memory, which is never in a buffer that can be written.
    Foreign(AssertUnwindSafe<Box<dyn AsRef<[u8]> + Send + Sync>>),
}

fn room(pages: &Pages) -> usize {
    #[cfg(any(unix, windows))]
    return pages.len();
    #[cfg(not(any(unix, windows)))]
    pages.capacity()
}

fn fresh_pages(size: usize) -> Option<Pages> {
    #[cfg(any(unix, windows))]
    return Pages::map_anon(size).ok();
    #[cfg(not(any(unix, windows)))]
    {
        let mut empty = Vec::new();
        empty.try_reserve_exact(size).ok().map(|()| empty)
    }
}

pub(crate) fn exhausted(bytes: usize) -> Error {
    Error::new(ErrorKind::TooLarge, format_args!("no memory for {bytes} bytes"))
}

/// Tries whether the system would give `bytes`, for a decoder that would abort the process if not.
pub(crate) fn check_available(bytes: usize) -> Result<()> {
    let is_available =
        bytes < LARGEST_ROUNDED || std::hint::black_box(fresh_pages(bytes)).is_some();
    if is_available { Ok(()) } else { Err(exhausted(bytes)) }
}

#[cfg(not(any(unix, windows)))]
impl Storage {
    /// A fresh buffer is cleared a piece at a time. False once it is `len` long.
    pub(crate) fn clear_towards(&mut self, len: usize) -> bool {
        let (Self::Heap(bytes) | Self::Pages(bytes)) = self else { return false };
        bytes.resize(len.clamp(bytes.len(), bytes.len() + SMALLEST), 0);
        bytes.len() < len
    }
}

impl Deref for Storage {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(bytes) => bytes,
            Self::Foreign(owner) => (*owner.0).as_ref(),
        }
    }
}

impl DerefMut for Storage {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(bytes) => bytes,
            Self::Foreign(_) => unreachable!("foreign memory is frozen at once"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Pool {
    stock: Mutex<Stock>,
    has_spare: AtomicBool,
    limit: AtomicU64,
}

#[derive(Default)]
struct Stock {
    /// Oldest first.
    spare: Vec<Pages>,
}

impl Pool {
    pub(crate) fn set_limit(&self, bytes: u64) {
        self.limit.store(bytes, Relaxed);
    }

    /// A buffer of at least `len` bytes. Sizes are rounded up to a power of two, so that few kinds
    /// serve all; the pages past `len` cost nothing until they are touched. `in_use` is what all
    /// decoders hold, this included; spares and that stay within the limit.
    pub(crate) fn take(&self, len: usize, in_use: u64, on_worker: bool) -> Result<Storage> {
        if len < SMALLEST {
            return Ok(Storage::Heap(vec![0; len]));
        }
        let size = if len <= LARGEST_ROUNDED { len.next_power_of_two() } else { len };
        let mut stock = self.stock.lock();
        if let Some(newest) = stock.spare.iter().rposition(|spare| room(spare) == size) {
            return Ok(Storage::Pages(stock.spare.remove(newest)));
        }
        // Only a worker has the time to give memory back.
        let surplus =
            on_worker.then(|| stock.shed(self.limit.load(Relaxed).saturating_sub(in_use)));
        drop((stock, surplus));
        fresh_pages(size).map(Storage::Pages).ok_or_else(|| exhausted(len))
    }

    pub(crate) fn give(&self, buffer: Pages) {
        let mut stock = self.stock.lock();
        stock.spare.push(buffer);
        let surplus = stock.shed(self.limit.load(Relaxed));
        self.has_spare.store(true, Relaxed);
        drop((stock, surplus));
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_spare.load(Relaxed)
    }

    /// Takes out every spare, or none if another thread is using the pool.
    pub(crate) fn try_take_all(&self) -> Vec<Pages> {
        let Some(mut stock) = self.stock.try_lock() else { return Vec::new() };
        self.has_spare.store(false, Relaxed);
        std::mem::take(&mut stock.spare)
    }
}

impl Stock {
    /// Takes out the oldest spares until the rest have at most `bytes`.
    fn shed(&mut self, bytes: u64) -> Vec<Pages> {
        let mut left = bytes;
        let newest_first = self.spare.iter().rev().take(MOST_BUFFERS);
        let kept = newest_first
            .take_while(|spare| {
                left.checked_sub(room(spare) as u64).inspect(|&now| left = now).is_some()
            })
            .count();
        self.spare.drain(..self.spare.len() - kept).collect()
    }
}
