//! Which assets hold GPU memory, and how much of it could be given up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::gpu::room::Size;
use crate::graph::detail::{Detail, Levels};
use crate::graph::event::AssetId;
use crate::graph::slot::{Content, Slot};
use crate::graph::version::Version;

/// How many holders an error names.
const NAMED: usize = 3;

/// An asset that holds GPU memory. See [`Streamer::gpu_holders`](crate::Streamer::gpu_holders).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuHolder {
    /// The asset, as events give it.
    pub id: AssetId,
    /// Its path, or `path#part`.
    pub path: Arc<str>,
    /// What its own textures and buffers take.
    pub bytes: u64,
    /// Whether nobody uses it, so that it goes first when room is needed.
    pub is_cached: bool,
    /// Its levels, if it is streamed.
    pub detail: Option<Detail>,
}

pub(super) struct Holder {
    pub(super) slot: Arc<Slot>,
    /// The version that stays whatever level is shown.
    coarsest: Arc<Content>,
    /// The level that is shown, and what it takes beside the coarsest.
    pub(super) level: usize,
    pub(super) detail_bytes: u64,
    pub(super) is_cached: bool,
    /// How many changes of its detail have failed in a row.
    pub(super) failures: u32,
}

impl Holder {
    pub(super) fn coarsest(&self) -> &Version {
        self.coarsest.version().expect("only what has ended holds memory")
    }

    pub(super) fn levels(&self) -> Option<&Arc<Levels>> {
        self.coarsest().levels.as_ref()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.coarsest().gpu_bytes + self.detail_bytes
    }

    pub(super) fn into_garbage(self) -> Arc<Content> {
        self.coarsest
    }
}

/// What the holders take, by what would have to go to free it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    pub(crate) cached: u64,
    pub(crate) detail: u64,
    pub(crate) fixed: u64,
}

#[derive(Default)]
pub(super) struct Holders {
    /// By the id of the slot.
    all: BTreeMap<u64, Holder>,
    by_size: BTreeSet<(u64, u64)>,
    /// Those that are in use and have more than their coarsest level.
    detailed: BTreeSet<u64>,
    sums: Sums,
}

impl Holders {
    pub(super) fn sums(&self) -> Sums {
        self.sums
    }

    pub(super) fn get(&self, id: u64) -> Option<&Holder> {
        self.all.get(&id)
    }

    /// Takes note of the version that a slot has just been given by a load or a reload.
    pub(super) fn add(&mut self, slot: &Arc<Slot>) {
        let coarsest = Arc::clone(&slot.content());
        if let Some(level) = coarsest.version().filter(|it| it.gpu_bytes > 0).map(|it| it.level) {
            let slot = slot.clone();
            self.insert(Holder {
                slot,
                coarsest,
                level,
                detail_bytes: 0,
                is_cached: false,
                failures: 0,
            });
        }
    }

    fn insert(&mut self, holder: Holder) {
        let id = holder.slot.id();
        self.count(&holder, u64::wrapping_add);
        self.by_size.insert((holder.bytes(), id));
        self.detailed.extend((holder.detail_bytes > 0 && !holder.is_cached).then_some(id));
        self.all.insert(id, holder);
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<Holder> {
        let holder = self.all.remove(&id)?;
        self.count(&holder, u64::wrapping_sub);
        self.by_size.remove(&(holder.bytes(), id));
        self.detailed.remove(&id);
        Some(holder)
    }

    fn count(&mut self, holder: &Holder, apply: fn(u64, u64) -> u64) {
        let Sums { cached, detail, fixed } = &mut self.sums;
        if holder.is_cached {
            *cached = apply(*cached, holder.bytes());
        } else {
            *fixed = apply(*fixed, holder.coarsest().gpu_bytes);
            *detail = apply(*detail, holder.detail_bytes);
        }
    }

    /// The only way to change a holder, so that the sums follow.
    pub(super) fn change<T>(
        &mut self,
        id: u64,
        change: impl FnOnce(&mut Holder) -> T,
    ) -> Option<T> {
        let mut holder = self.remove(id)?;
        let result = change(&mut holder);
        self.insert(holder);
        Some(result)
    }

    pub(super) fn any_with_detail(&self) -> Option<u64> {
        self.detailed.first().copied()
    }

    pub(super) fn largest_first(&self) -> impl Iterator<Item = GpuHolder> {
        self.by_size.iter().rev().map(|(bytes, id)| {
            let Holder { slot, is_cached, .. } = &self.all[id];
            let (id, path, detail) = (slot.asset_id(), slot.name().clone(), slot.detail());
            GpuHolder { id, path, bytes: *bytes, is_cached: *is_cached, detail }
        })
    }

    /// The end of a sentence that says that the budget is in use.
    pub(super) fn name_largest(&self) -> String {
        let name = |holder: GpuHolder| format!("{} ({})", holder.path, Size(holder.bytes));
        let names: Vec<String> = self.largest_first().take(NAMED).map(name).collect();
        if names.is_empty() {
            String::new()
        } else {
            format!("; most of it by {}", names.join(", "))
        }
    }
}
