//! How much detail a game wants of an asset, and the list of all that it has said.

use std::sync::{Arc, Weak};

use crossbeam_skiplist::SkipMap;

use super::slot::Slot;
use crate::base::sync::{AtomicBool, AtomicFraction, AtomicU64, SeqCst};

/// How much detail is wanted of a streamed asset, and of all that it depends on.
///
/// ```
/// # use hitchless_core::{Streamer, Want};
/// # let streamer = Streamer::builder().streaming().build();
/// let crane = streamer.assets().load_any("crane.glb");
/// // From here, a metre of it covers 40 pixels.
/// crane.set_want(Want::pixels_per_unit(40.0).with_importance(0.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Want {
    /// The finer of these two counts.
    pub(crate) level: u32,
    pub(crate) pixels: f32,
    pub(crate) importance: f32,
}

/// From 0 up to a number that can still be multiplied.
fn tamed(number: f32) -> f32 {
    if number > 0.0 { number.min(1e15) } else { 0.0 }
}

impl Want {
    /// All of its detail. A request wants this until it says otherwise.
    pub const WHOLE: Self = Self::level(0);
    /// No more than its coarsest level, which is always there.
    pub const COARSEST: Self = Self { level: u32::MAX, pixels: 0.0, importance: 0.0 };

    /// A level by its number. Level 0 is the finest, and each mip level halves a texture's sides.
    pub const fn level(level: u32) -> Self {
        Self { level, pixels: 0.0, importance: 1.0 }
    }

    /// Enough for one unit to cover this many pixels on the screen. A model's unit is a metre of its own
    /// space. That of a texture or a material is the way from 0 to 1 in texture coordinates.
    pub fn pixels_per_unit(pixels: f32) -> Self {
        Self { level: u32::MAX, pixels: tamed(pixels), importance: 1.0 }
    }

    /// Sets how much it matters beside others, such as by its share of the screen. What matters more
    /// sharpens first, and keeps more detail when the budget is short. Default: 1.
    #[must_use]
    pub fn with_importance(self, importance: f32) -> Self {
        Self { importance: tamed(importance), ..self }
    }

    /// Enough for both.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            level: self.level.min(other.level),
            pixels: self.pixels.max(other.pixels),
            importance: self.importance.max(other.importance),
        }
    }

    /// What it asks of a dependency, one of whose units covers `span` of the asset's own.
    pub(crate) fn passed_on(self, span: f32) -> Self {
        if span > 0.0 { Self { pixels: tamed(self.pixels * span), ..self } } else { Self::COARSEST }
    }
}

/// The want of one claim. It is in its graph's [`Wants`] while it lives.
pub(crate) struct StatedWant {
    id: u64,
    slot: Arc<Slot>,
    level: AtomicU64,
    pixels: AtomicFraction,
    importance: AtomicFraction,
}

impl StatedWant {
    pub(super) fn new(slot: &Arc<Slot>) -> Arc<Self> {
        let stated = Arc::new(Self {
            id: slot.graph().next_id(),
            slot: slot.clone(),
            level: AtomicU64::new(u32::MAX.into()),
            pixels: AtomicFraction::default(),
            importance: AtomicFraction::default(),
        });
        slot.graph().wants.stated.insert(stated.id, Arc::downgrade(&stated));
        stated
    }

    fn get(&self) -> Want {
        let [pixels, importance] = [&self.pixels, &self.importance].map(|it| it.get() as f32);
        Want { level: self.level.load(SeqCst) as u32, pixels, importance }
    }

    pub(super) fn set(&self, want: Want) {
        if want != self.get() {
            self.level.store(want.level.into(), SeqCst);
            self.pixels.set(want.pixels.into());
            self.importance.set(want.importance.into());
            self.slot.graph().wants.note_change();
        }
    }
}

impl Drop for StatedWant {
    fn drop(&mut self) {
        let wants = &self.slot.graph().wants;
        wants.stated.remove(&self.id);
        wants.note_change();
    }
}

/// All that the game has said about streaming. Any thread.
pub(crate) struct Wants {
    is_streaming: AtomicBool,
    /// In bytes; `u64::MAX` for none.
    budget: Arc<AtomicU64>,
    stated: SkipMap<u64, Weak<StatedWant>>,
    /// Counts all that calls for a new plan.
    changes: AtomicU64,
    /// That count when a plan began that has since been carried out.
    fulfilled: AtomicU64,
    has_cut: AtomicBool,
}

impl Wants {
    pub(super) fn new() -> Self {
        Self {
            is_streaming: AtomicBool::new(false),
            budget: Arc::new(AtomicU64::new(u64::MAX)),
            stated: SkipMap::new(),
            changes: AtomicU64::new(0),
            fulfilled: AtomicU64::new(0),
            has_cut: AtomicBool::new(false),
        }
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.is_streaming.load(SeqCst)
    }

    pub(crate) fn start_streaming(&self) {
        self.is_streaming.store(true, SeqCst);
    }

    pub(crate) fn budget(&self) -> &Arc<AtomicU64> {
        &self.budget
    }

    pub(crate) fn stated(&self) -> impl Iterator<Item = (Arc<Slot>, Want)> {
        let alive = self.stated.iter().filter_map(|entry| entry.value().upgrade());
        alive.map(|stated| (stated.slot.clone(), stated.get()))
    }

    pub(crate) fn note_change(&self) {
        if self.is_streaming() {
            self.changes.fetch_add(1, SeqCst);
        }
    }

    pub(crate) fn changes(&self) -> u64 {
        self.changes.load(SeqCst)
    }

    pub(crate) fn note_fulfilled(&self, changes: u64) {
        self.fulfilled.store(changes, SeqCst);
    }

    pub(crate) fn are_fulfilled(&self) -> bool {
        self.fulfilled() == self.changes()
    }

    pub(crate) fn fulfilled(&self) -> u64 {
        self.fulfilled.load(SeqCst)
    }

    pub(crate) fn note_cut(&self) {
        self.has_cut.store(true, SeqCst);
        self.note_change();
    }

    /// Whether the view has jumped since the last call.
    pub(crate) fn take_cut(&self) -> bool {
        self.has_cut.swap(false, SeqCst)
    }
}
