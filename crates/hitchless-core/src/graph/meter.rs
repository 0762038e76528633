//! How far one attempt has come, and sums of that.

use std::ops::{Add, Sub};
use std::sync::{Arc, OnceLock};

use super::builds::Period;
use crate::base::sync::{AtomicFraction, AtomicU64, SeqCst};

/// The share of an attempt's progress that reading and decoding stand for; the rest is its uploads.
pub(crate) const DECODE_SHARE: f64 = 0.8;
/// What a file costs whatever its size, as bytes.
const OVERHEAD: u64 = 4096;
/// A file weighs no more than this, whatever it is said to be.
const HEAVIEST: u64 = 1 << 40;

/// One attempt's part in a sum of progress, or the sum of many.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Share {
    /// Bytes of work where they are known, how many of them are done, and in how many attempts.
    pub(super) weight: f64,
    pub(super) done: f64,
    pub(super) weighed: f64,
    /// Attempts of unknown size, which are taken to be average ones, and how many of them are done.
    pub(super) unweighed: f64,
    pub(super) unweighed_done: f64,
}

impl Share {
    pub(super) fn of(file_bytes: Option<u64>, fraction: f64) -> Self {
        match file_bytes {
            None => Self { unweighed: 1.0, unweighed_done: fraction, ..Self::default() },
            Some(bytes) => {
                let weight = (bytes.min(HEAVIEST) + OVERHEAD) as f64;
                Self { weight, done: weight * fraction, weighed: 1.0, ..Self::default() }
            }
        }
    }

    /// What is done comes last, so that it is written after its weight and read before it.
    fn to_array(self) -> [f64; 5] {
        [self.weight, self.weighed, self.unweighed, self.done, self.unweighed_done]
    }

    fn from_array([weight, weighed, unweighed, done, unweighed_done]: [f64; 5]) -> Self {
        Self { weight, done, weighed, unweighed, unweighed_done }
    }
}

impl Add for Share {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (own, other) = (self.to_array(), other.to_array());
        Self::from_array(std::array::from_fn(|field| own[field] + other[field]))
    }
}

impl Sub for Share {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let (own, other) = (self.to_array(), other.to_array());
        Self::from_array(std::array::from_fn(|index| own[index] - other[index]))
    }
}

/// A share in whole numbers, which threads can add to.
#[derive(Default)]
pub(super) struct AtomicShare([AtomicU64; 5]);

impl AtomicShare {
    /// For each field. Only the last is a fraction that matters.
    const SCALES: [f64; 5] = [1.0, 1.0, 1.0, 1.0, (1_u64 << 32) as f64];

    pub(super) fn get(&self) -> Share {
        let mut fields = [0.0; 5];
        for field in (0..5).rev() {
            fields[field] = self.0[field].load(SeqCst).cast_signed() as f64 / Self::SCALES[field];
        }
        Share::from_array(fields)
    }

    /// Sets this, which is a part of `sum`.
    fn set_within(&self, sum: &Self, share: Share) {
        for (field, value) in share.to_array().into_iter().enumerate() {
            let new = (value * Self::SCALES[field]) as u64;
            let old = self.0[field].swap(new, SeqCst);
            if new != old {
                sum.0[field].fetch_add(new.wrapping_sub(old), SeqCst);
            }
        }
    }
}

/// How far one attempt has come, without its dependencies. Any thread.
#[derive(Default)]
pub(crate) struct Meter {
    /// One more than the size of the files that it reads, or 0 until any is known.
    file_bytes: AtomicU64,
    /// From 0 to 1.
    fraction: AtomicFraction,
    /// The fraction when it last finished reading a file.
    after_reading: AtomicFraction,
    /// The tracker's period that it counts in, and what it has added to that.
    period: OnceLock<Arc<Period>>,
    reported: AtomicShare,
}

impl Meter {
    pub(super) fn count_in(&self, period: Arc<Period>) {
        self.period.get_or_init(|| period);
        self.report();
    }

    pub(super) fn period(&self) -> Option<&Arc<Period>> {
        self.period.get()
    }

    pub(crate) fn file_bytes(&self) -> Option<u64> {
        self.file_bytes.load(SeqCst).checked_sub(1)
    }

    pub(crate) fn fraction(&self) -> f64 {
        self.fraction.get()
    }

    pub(super) fn share(&self) -> Share {
        Share::of(self.file_bytes(), self.fraction())
    }

    /// Says that its files have at least this many bytes.
    pub(crate) fn weigh(&self, bytes: u64) {
        self.file_bytes.fetch_max(bytes.saturating_add(1), SeqCst);
        self.report();
    }

    /// Adds a further file, without counting any of it as done.
    pub(crate) fn add_unread_bytes(&self, bytes: u64) {
        let before = self.file_bytes().unwrap_or(0).saturating_add(OVERHEAD) as f64;
        self.fraction.set(self.fraction() * before / (before + bytes as f64));
        let more = |known: u64| Some(known.max(1).saturating_add(bytes));
        _ = self.file_bytes.fetch_update(SeqCst, SeqCst, more);
        self.report();
    }

    pub(crate) fn end_reading(&self, at_least: f64) {
        self.advance(at_least);
        self.after_reading.set(self.fraction());
    }

    /// Advances by `share` of the way from the end of reading to `end`.
    pub(crate) fn advance_towards(&self, end: f64, share: f64) {
        let start = self.after_reading.get();
        self.advance(start + (end - start) * share);
    }

    pub(crate) fn advance(&self, fraction: f64) {
        if fraction > self.fraction() {
            self.fraction.raise(fraction.min(1.0));
            self.report();
        }
    }

    fn report(&self) {
        if let Some(period) = self.period.get() {
            self.reported.set_within(period.sum(), self.share());
        }
    }
}
