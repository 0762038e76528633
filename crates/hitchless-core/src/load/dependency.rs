//! An asset's reference to another.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::asset::Asset;
use crate::base::error::Error;
use crate::graph::event::{AssetId, State};
use crate::graph::node::Node;

/// How one asset refers to another. Usable on any thread; nothing here blocks.
///
/// Unlike a [`Handle`](crate::Handle) it does not count as a use: what it refers to is wanted for
/// as long as the asset that named it is. `Handle::from(&dependency)` makes a use of its own.
pub struct Dependency<T: ?Sized> {
    pub(crate) node: Arc<Node>,
    /// The id of the node that has an edge to it.
    pub(crate) named_by: u64,
    pub(crate) asset_type: PhantomData<fn(&T)>,
}

impl<T: Asset> Dependency<T> {
    /// The asset, if it is ready.
    pub fn get(&self) -> Option<Arc<T>> {
        value_of(&self.node).filter(|_| self.state() == State::Ready)
    }

    /// The asset as soon as it is decoded, when its uploads and dependencies may still be coming.
    pub fn partial(&self) -> Option<Arc<T>> {
        value_of(&self.node)
    }
}

impl<T: ?Sized> Dependency<T> {
    /// A typed reference, if the asset is a `U`.
    pub fn typed<U: Asset>(&self) -> Option<Dependency<U>> {
        (self.node.key.asset_type == std::any::TypeId::of::<U>()).then(|| Dependency {
            node: self.node.clone(),
            named_by: self.named_by,
            asset_type: PhantomData,
        })
    }

    /// The same reference, without its type.
    pub fn untyped(&self) -> Dependency<dyn Any> {
        Dependency { node: self.node.clone(), named_by: self.named_by, asset_type: PhantomData }
    }

    /// How far it has come.
    pub fn state(&self) -> State {
        self.node.state()
    }

    /// Why it failed, if it has.
    pub fn error(&self) -> Option<Error> {
        self.node.failure()
    }

    /// Its id, as events give it.
    pub fn id(&self) -> AssetId {
        self.node.asset_id()
    }

    /// Its path, or `path#part`.
    pub fn path(&self) -> &str {
        &self.node.name
    }
}

pub(crate) fn value_of<T: Asset>(node: &Node) -> Option<Arc<T>> {
    let value = node.inner.lock().value.clone();
    value?.downcast().ok()
}

impl<T: ?Sized> Clone for Dependency<T> {
    fn clone(&self) -> Self {
        Self { node: self.node.clone(), named_by: self.named_by, asset_type: PhantomData }
    }
}

impl<T: ?Sized> fmt::Debug for Dependency<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dependency").field(&self.node.name).field(&self.node.state()).finish()
    }
}
