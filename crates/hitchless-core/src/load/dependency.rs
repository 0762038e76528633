//! An asset's reference to another.

use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::asset::Asset;
use crate::base::error::Error;
use crate::base::path::AssetPath;
use crate::graph::detail::Detail;
use crate::graph::event::{AssetId, State};
use crate::graph::key::Part;
use crate::graph::slot::Slot;

/// How one asset refers to another. Usable on any thread; nothing here blocks or takes a lock.
///
/// Unlike a [`Handle`](crate::Handle) it does not count as a use: what it refers to is wanted for
/// as long as the asset that named it is. `Handle::from(&dependency)` makes a use of its own.
pub struct Dependency<T: ?Sized> {
    slot: Arc<Slot>,
    /// The id of the attempt that has an edge to it.
    named_by: u64,
    asset_type: PhantomData<fn(&T)>,
}

impl<T: Asset> Dependency<T> {
    /// The asset, if it is ready.
    pub fn get(&self) -> Option<Arc<T>> {
        self.slot.content().version()?.outcome.clone().ok()?.downcast().ok()
    }

    /// The asset as soon as it is decoded, when its uploads and dependencies may still be coming.
    pub fn partial(&self) -> Option<Arc<T>> {
        self.slot.content().decoded()?.ok()?.downcast().ok()
    }
}

impl<T: Asset> Dependency<T> {
    /// Its file, its label if it is made of that file by another's loader, and its settings.
    #[doc(hidden)]
    pub fn origin(&self) -> Option<(&AssetPath, Option<&str>, &T::Settings)> {
        let key = &self.slot.identity().key;
        let label = if let Part::Embedded(label, _) = &key.part { Some(&**label) } else { None };
        Some((&key.path, label, (&*key.settings as &dyn Any).downcast_ref()?))
    }
}

impl<T: ?Sized> Dependency<T> {
    pub(super) fn new(slot: Arc<Slot>, named_by: u64) -> Self {
        Self { slot, named_by, asset_type: PhantomData }
    }

    pub(crate) fn slot(&self) -> &Arc<Slot> {
        &self.slot
    }

    pub(super) fn named_by(&self) -> u64 {
        self.named_by
    }

    /// A typed reference, if the asset is a `U`.
    pub fn typed<U: Asset>(&self) -> Option<Dependency<U>> {
        let is_of_type = self.slot.identity().key.asset_type == TypeId::of::<U>();
        is_of_type.then(|| Dependency::new(self.slot.clone(), self.named_by))
    }

    /// The same reference, without its type.
    pub fn untyped(&self) -> Dependency<dyn Any> {
        Dependency::new(self.slot.clone(), self.named_by)
    }

    /// How far it has come.
    pub fn state(&self) -> State {
        self.slot.state()
    }

    /// Why it failed, if it has.
    pub fn error(&self) -> Option<Error> {
        self.slot.failure()
    }

    /// Which level of detail it has, if it is ready and streamed.
    pub fn detail(&self) -> Option<Detail> {
        self.slot.detail()
    }

    /// Its id, as events give it.
    pub fn id(&self) -> AssetId {
        self.slot.asset_id()
    }

    /// Its path, or `path#part`.
    pub fn path(&self) -> &str {
        self.slot.name()
    }
}

impl<T: ?Sized> Clone for Dependency<T> {
    fn clone(&self) -> Self {
        Self::new(self.slot.clone(), self.named_by)
    }
}

impl<T: ?Sized> fmt::Debug for Dependency<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dependency").field(&self.path()).field(&self.state()).finish()
    }
}
