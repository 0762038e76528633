//! The assets that stay loaded across a scene change that takes the old scene down first.

use std::collections::BTreeSet;
use std::sync::Arc;

use hitchless_core::__private::count_work;
use hitchless_core::{AnyHandle, Assets, State};
use hitchless_formats::Model;

use super::LOOKS_AT_ONCE;
use super::groups::Groups;
use crate::file::outline::Outline;
use crate::file::scene::Scene;
use crate::group::Group;

/// How far a walk has come after one step.
#[derive(PartialEq, Eq)]
pub(super) enum Walked {
    Partly,
    /// To an asset that it has to wait for.
    ToAWait,
    ToTheEnd,
}

/// Holds the old scene's assets that the new one names too, until the new one has claimed them.
pub(super) struct KeptAssets {
    handles: Vec<AnyHandle>,
    /// The group that is being compared, and the next of the assets that its scene names.
    group: Group,
    next_old: usize,
    /// The addresses of the scenes that have been compared, since many groups may share one.
    compared: BTreeSet<usize>,
    /// The first of the new scene's assets that is not known to have claimed what it shares.
    next_new: usize,
}

impl KeptAssets {
    pub(super) fn new() -> Self {
        let handles = Vec::new();
        Self { handles, group: Group(0), next_old: 0, compared: BTreeSet::new(), next_new: 0 }
    }

    pub(super) fn keep(&mut self, handle: AnyHandle) {
        self.handles.push(handle);
    }

    /// Looks at the next few assets of the shown groups, and keeps those that `new` names.
    pub(super) fn compare(&mut self, new: &Outline, groups: &Groups) -> Walked {
        for _ in 0..LOOKS_AT_ONCE {
            count_work(1);
            let Some((group, content)) = groups.shown_from(self.group).next() else {
                return Walked::ToTheEnd;
            };
            if group != self.group {
                self.group = group;
                self.next_old = 0;
            }
            let old = content.scene();
            let is_repeat = self.next_old == 0 && !self.compared.insert(Arc::as_ptr(old).addr());
            match old.named().get(self.next_old).filter(|_| !is_repeat) {
                Some(asset) => {
                    if new.places.contains(asset.path()) {
                        self.keep(asset.into());
                    }
                    self.next_old += 1;
                }
                None => {
                    self.group = Group(group.0 + 1);
                    self.next_old = 0;
                }
            }
        }
        Walked::Partly
    }

    /// Looks at the next few assets of the new scene. At the end, all its models are decoded, and
    /// so have claimed the textures that they share with the old one.
    pub(super) fn await_claims(&mut self, new: &Scene) -> Walked {
        for _ in 0..LOOKS_AT_ONCE {
            count_work(1);
            let Some(asset) = new.named().get(self.next_new) else { return Walked::ToTheEnd };
            let is_early =
                matches!(asset.state(), State::Queued | State::Reading | State::Decoding);
            if is_early && asset.typed::<Model>().is_some() {
                return Walked::ToAWait;
            }
            self.next_new += 1;
        }
        Walked::Partly
    }

    pub(super) fn into_handles(self, assets: &Assets) -> Vec<AnyHandle> {
        assets.discard(self.compared);
        self.handles
    }
}
