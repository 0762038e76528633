//! The table in which requests find their slots. It has no lock, and never stalls to grow.

use std::sync::{Arc, Weak};

use crossbeam_skiplist::SkipMap;
use crossbeam_skiplist::map::Entry;

use super::key::Key;
use super::slot::Slot;

/// The digest of a key, and a number that tells apart keys with the same digest.
type Place = (u64, u32);

/// The map frees its entries late and on any thread, so they hold nothing: the ledger keeps the
/// slots alive.
#[derive(Default)]
pub(crate) struct Table(SkipMap<Place, Weak<Slot>>);

impl Table {
    fn with_digest(&self, digest: u64) -> impl Iterator<Item = Entry<'_, Place, Weak<Slot>>> {
        self.0.range((digest, 0)..=(digest, u32::MAX))
    }

    pub(super) fn find(&self, digest: u64, key: &Key) -> Option<Arc<Slot>> {
        let mut slots = self.with_digest(digest).filter_map(|entry| entry.value().upgrade());
        slots.find(|slot| slot.identity().key == *key)
    }

    /// False if another thread has just added a slot with the same key.
    pub(super) fn insert(&self, slot: &Arc<Slot>) -> bool {
        let identity = slot.identity();
        let Some(digest) = identity.digest else { return true };
        for number in 0.. {
            let entry = self.0.get_or_insert((digest, number), Arc::downgrade(slot));
            if entry.value().as_ptr() == Arc::as_ptr(slot) {
                break;
            }
            if entry.value().upgrade().is_some_and(|other| other.identity().key == identity.key) {
                return false;
            }
        }
        true
    }

    /// Keeps later requests from finding `slot`.
    pub(crate) fn remove(&self, slot: &Arc<Slot>) {
        let Some(digest) = slot.identity().digest else { return };
        let own = self.with_digest(digest).find(|it| it.value().as_ptr() == Arc::as_ptr(slot));
        if let Some(entry) = own {
            entry.remove();
        }
    }

    pub(super) fn clear(&self) {
        self.0.clear();
    }
}
