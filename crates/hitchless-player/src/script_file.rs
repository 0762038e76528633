//! A Lua file as an asset.

use std::sync::Arc;

use hitchless::scene::Mention;
use hitchless::{Asset, LoadContext, Loader, Result};

/// The text of a Lua file.
pub struct Script {
    pub(crate) text: Arc<str>,
    /// The scenes that it names, and each text in it that may be a path.
    pub mentions: Vec<Mention>,
}

impl Asset for Script {
    type Settings = ();
}

pub(crate) struct ScriptLoader {
    /// Whether the player is to run it. It is compiled then, and what it requires is loaded with it.
    pub(crate) is_for_player: bool,
}

impl Loader for ScriptLoader {
    type Asset = Script;

    fn extensions(&self) -> &[&str] {
        &["lua"]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Script> {
        let text: Arc<str> = hitchless::decode_text_file(ctx, &ctx.read().await?)?.into();
        #[cfg(not(target_family = "wasm"))]
        if self.is_for_player {
            return Ok(Script { mentions: crate::scripts::review(ctx, &text).await?, text });
        }
        Ok(Script { text, mentions: Vec::new() })
    }
}

hitchless::__opaque_debug!(Script);
