//! Keeps large buffers for the next decode, since fresh memory costs a page fault every 4 KiB.

use super::sync::{AtomicBool, Mutex, Relaxed};

/// The allocator recycles smaller buffers well enough.
const SMALLEST: usize = 256 << 10;
const MOST_BUFFERS: usize = 32;
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Pool {
    /// Oldest first.
    spare: Mutex<Vec<Vec<u8>>>,
    has_spare: AtomicBool,
}

impl Pool {
    /// A buffer of at least `len` bytes, and not much more: an asset may keep it for good.
    pub(crate) fn take(&self, len: usize) -> Vec<u8> {
        if len < SMALLEST {
            return vec![0; len];
        }
        let mut spare = self.spare.lock();
        let fits = |&i: &usize| (len..=len + len / 4).contains(&spare[i].len());
        if let Some(best) = (0..spare.len()).filter(fits).min_by_key(|&i| spare[i].len()) {
            return spare.remove(best);
        }
        drop(spare);
        let mut fresh = vec![0; len];
        prefer_huge_pages(&mut fresh);
        fresh
    }

    pub(crate) fn give(&self, buffer: Vec<u8>) {
        if !(SMALLEST..=MOST_BYTES).contains(&buffer.len()) {
            return;
        }
        let mut surplus = Vec::new();
        let mut spare = self.spare.lock();
        spare.push(buffer);
        while spare.len() > MOST_BUFFERS || spare.iter().map(Vec::len).sum::<usize>() > MOST_BYTES {
            surplus.push(spare.remove(0));
        }
        self.has_spare.store(true, Relaxed);
        drop(spare);
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_spare.load(Relaxed)
    }

    pub(crate) fn take_all(&self) -> Vec<Vec<u8>> {
        let mut spare = self.spare.lock();
        self.has_spare.store(false, Relaxed);
        std::mem::take(&mut *spare)
    }
}

/// Asks for 2 MiB pages, which makes touching and freeing the buffer several times cheaper.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages(buffer: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skip = buffer.as_ptr().align_offset(HUGE_PAGE);
    let len = buffer.len().saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies inside `buffer`, and this advice changes no content.
        unsafe { libc::madvise(buffer[skip..].as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: &mut [u8]) {}
