//! Keeps ready assets that nobody uses, least recently used first out.
//!
//! An asset enters before its dependencies do, since it gives up its leases on them only here. So
//! it also leaves before them, and a cached asset always has all that it depends on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::node::{Inner, Node};

/// What a node weighs apart from its content, so that many tiny assets cannot pile up for ever.
const NODE_BYTES: u64 = 1024;

#[derive(Default)]
pub(crate) struct Cache {
    unused: BTreeMap<u64, Arc<Node>>,
    next_slot: u64,
    bytes: u64,
}

impl Cache {
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn insert(&mut self, node: &Arc<Node>, inner: &mut Inner) {
        self.remove(inner);
        self.next_slot += 1;
        inner.cache_slot = Some(self.next_slot);
        self.unused.insert(self.next_slot, node.clone());
        self.bytes += weight(inner);
    }

    /// The caller holds the node, so it is not dropped here.
    pub(super) fn remove(&mut self, inner: &mut Inner) {
        if let Some(slot) = inner.cache_slot.take() {
            self.unused.remove(&slot);
            self.bytes -= weight(inner);
        }
    }

    pub(super) fn oldest(&self) -> Option<Arc<Node>> {
        self.unused.values().next().cloned()
    }
}

/// Capped, so that no claim by an asset can overflow the sum.
fn weight(inner: &Inner) -> u64 {
    inner.footprint.min(1 << 40) + NODE_BYTES
}
