//! Loads a file of a kind that only the game knows. All that can be checked is that it is there.

use hitchless::{Asset, LoadContext, Loader};

pub(super) struct Presence;

impl Asset for Presence {
    type Settings = ();
}

pub(super) struct PresenceLoader;

impl Loader for PresenceLoader {
    type Asset = Presence;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> hitchless::Result<Presence> {
        ctx.open().await.map(|_| Presence)
    }
}
