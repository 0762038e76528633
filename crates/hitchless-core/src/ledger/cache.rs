//! The ready assets that nobody claims, least recently used first.
//!
//! An asset enters before its dependencies do, since it gives up its claims on them only here. So
//! it also leaves before them, and a cached asset always has all that it depends on.

use std::collections::BTreeMap;

/// What a slot weighs apart from its content, so that many tiny assets cannot pile up for ever.
const SLOT_BYTES: u64 = 1024;

/// Where an asset is in the cache.
pub(super) struct CachePlace {
    age: u64,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct Cache {
    /// The ids of slots, by age.
    unused: BTreeMap<u64, u64>,
    newest: u64,
    bytes: u64,
}

impl Cache {
    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn insert(&mut self, slot: u64, footprint: u64) -> CachePlace {
        self.newest += 1;
        self.unused.insert(self.newest, slot);
        self.bytes += footprint + SLOT_BYTES;
        CachePlace { age: self.newest, bytes: footprint + SLOT_BYTES }
    }

    pub(super) fn remove(&mut self, place: CachePlace) {
        let removed = self.unused.remove(&place.age);
        debug_assert!(removed.is_some(), "a place was given up twice");
        self.bytes -= place.bytes;
    }

    pub(super) fn oldest(&self) -> Option<u64> {
        self.unused.values().next().copied()
    }
}
