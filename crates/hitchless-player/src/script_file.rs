//! A Lua file as an asset.

use std::sync::Arc;

use hitchless::scene::Mention;
use hitchless::{Asset, LoadContext, Loader, Result};

/// The text of a Lua file.
pub struct Script {
    pub(crate) text: Arc<str>,
    /// The path and the text of each module that it requires by a name in quotes, at any depth.
    #[cfg_attr(target_family = "wasm", allow(dead_code))]
    pub(crate) modules: Vec<(String, Arc<str>)>,
    /// The scenes and files that it and those modules name, each after the file that names it.
    pub mentions: Vec<(String, Mention)>,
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
        let text = text_of(ctx, &ctx.read().await?)?;
        #[cfg_attr(target_family = "wasm", allow(unused_mut))]
        let mut script = Script { text, modules: Vec::new(), mentions: Vec::new() };
        #[cfg(not(target_family = "wasm"))]
        if self.is_for_player {
            crate::scripts::review(ctx, &mut script).await?;
        }
        Ok(script)
    }
}

/// As in Lua's own reading of a file, a first line that begins with `#` counts as a comment.
pub(crate) fn text_of(ctx: &LoadContext, bytes: &[u8]) -> Result<Arc<str>> {
    let text = hitchless::decode_text_file(ctx, bytes)?;
    Ok(if text.starts_with('#') { format!("--{text}").into() } else { text.into() })
}

hitchless::__opaque_debug!(Script);
