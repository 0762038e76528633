//! The edges of the graph, from both ends, with the claims that they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::graph::claim::Claim;
use crate::graph::message::NewEdge;

/// The id of an attempt, and the index of one of its edges.
pub(super) type EdgeId = (u64, usize);

/// Where a walk over the edges to a slot begins.
pub(super) const FIRST_EDGE: EdgeId = (0, 0);

pub(super) fn after((attempt, index): EdgeId) -> EdgeId {
    (attempt, index + 1)
}

/// Whether the loader has waited for the dependency, and so is to run again when that is reloaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    None,
    SawFailure,
    /// The attempt then also fails if the dependency does.
    SawValue,
}

pub(super) struct Link {
    /// The ids of the two slots.
    pub(super) parent: u64,
    pub(super) child: u64,
    /// A cached parent gives it up, so that its dependencies count as unused.
    pub(super) claim: Option<Claim>,
    /// See [`NewEdge::request`].
    pub(super) request: Option<Arc<Claim>>,
    /// Whether it is one of the attempt's blockers.
    pub(super) is_awaited: bool,
    pub(super) need: Need,
}

/// An edge stays from when its attempt names it until that attempt has failed, or its version is
/// replaced or evicted. Trees, not hash maps, since growing one of those is one long step.
#[derive(Default)]
pub(super) struct Links {
    down: BTreeMap<EdgeId, Link>,
    /// The same edges, under the id of the slot that they lead to.
    up: BTreeSet<(u64, EdgeId)>,
}

impl Links {
    pub(super) fn insert(&mut self, attempt: u64, parent: u64, edge: NewEdge) {
        let NewEdge { index, claim, request, is_awaited } = edge;
        let child = claim.slot().id();
        let link =
            Link { parent, child, claim: Some(claim), request, is_awaited, need: Need::None };
        self.up.insert((child, (attempt, index)));
        let before = self.down.insert((attempt, index), link);
        debug_assert!(before.is_none(), "an edge was announced twice");
    }

    pub(super) fn remove(&mut self, edge: EdgeId) -> Option<Link> {
        let link = self.down.remove(&edge)?;
        self.up.remove(&(link.child, edge));
        Some(link)
    }

    /// The first edge of an attempt, at or after `from`.
    pub(super) fn next_down(&mut self, from: EdgeId) -> Option<(EdgeId, &mut Link)> {
        let (&edge, link) = self.down.range_mut(from..=(from.0, usize::MAX)).next()?;
        Some((edge, link))
    }

    /// The first edge to the slot `child`, at or after `from`.
    pub(super) fn next_up(&mut self, child: u64, from: EdgeId) -> Option<(EdgeId, &mut Link)> {
        let &(_, edge) = self.up.range((child, from)..).next().filter(|(to, _)| *to == child)?;
        Some((edge, self.down.get_mut(&edge)?))
    }

    /// An edge from the attempt to the slot.
    pub(super) fn between(&mut self, attempt: u64, child: u64) -> Option<&mut Link> {
        let ((from, _), link) = self.next_up(child, (attempt, 0))?;
        (from == attempt).then_some(link)
    }

    pub(super) fn has_any_from(&mut self, attempt: u64) -> bool {
        self.next_down((attempt, 0)).is_some()
    }

    pub(super) fn has_any_to(&mut self, child: u64) -> bool {
        self.next_up(child, FIRST_EDGE).is_some()
    }
}
