//! Handles whose load states Bevy's `AssetServer` knows, although it does not load them.

use std::sync::{Arc, Weak};

use bevy::asset::{AssetPath, LoadState, StrongHandle};
use bevy::prelude::*;
use hitchless::__private::{Promise, promise};
use hitchless::{Error, ErrorKind};

/// The server has the handle as loading, until the promise is kept. Bevy logs a failure.
pub(crate) fn pending<A: Asset>(server: &AssetServer) -> (Handle<A>, Promise<A>) {
    let (promise, outcome) = promise(|| Error::new(ErrorKind::Cancelled, "nobody holds it"));
    let handle = server.add_async(async move {
        match outcome.await {
            // The last handle has gone, which is nothing to log.
            Err(error) if error.kind() == ErrorKind::Cancelled => std::future::pending().await,
            result => result,
        }
    });
    (handle, promise)
}

/// The handle to what Bevy's own loader has, or is getting, under `path`.
pub(crate) fn loaded_by_bevy<A: Asset>(server: &AssetServer, path: &str) -> Option<Handle<A>> {
    let handle = server.get_handle(AssetPath::try_parse(path).ok()?)?;
    matches!(server.load_state(&handle), LoadState::Loading | LoadState::Loaded).then_some(handle)
}

/// A handle that does not keep its asset.
pub(crate) struct WeakHandle(Weak<StrongHandle>);

impl WeakHandle {
    pub(crate) fn new<A: Asset>(handle: &Handle<A>) -> Self {
        Self(match handle {
            Handle::Strong(strong) => Arc::downgrade(strong),
            Handle::Uuid(..) => Weak::new(),
        })
    }

    /// `A` must be the type that it was made with.
    pub(crate) fn upgrade<A: Asset>(&self) -> Option<Handle<A>> {
        self.0.upgrade().map(Handle::Strong)
    }
}

/// The ids of the assets whose last handles have gone.
pub(crate) fn unused<A: Asset>(event: &AssetEvent<A>) -> Option<AssetId<A>> {
    if let AssetEvent::Unused { id } = event { Some(*id) } else { None }
}
