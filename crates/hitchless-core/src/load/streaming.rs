//! Which levels a texture has when it streams.

use super::context::LoadContext;
use crate::gpu::shape::TextureDesc;
use crate::gpu::texture::{Texture, TextureSettings};
use crate::graph::detail::Level;

/// The longest side of a texture's coarsest level.
const COARSEST_SIDE: u32 = 64;

/// See [`LoadContext::streamed_level`].
pub(super) fn streamed_level(
    ctx: &LoadContext,
    whole: &TextureDesc,
    settings: &TextureSettings,
) -> u32 {
    // A texture inside another kind of asset has no slot of its own to be swapped in.
    let is_the_asset = ctx.attempt().identity().key.asset_type == std::any::TypeId::of::<Texture>();
    if !(ctx.is_streaming() && is_the_asset && settings.allow_streaming()) {
        return 0;
    }
    let mut levels = Vec::new();
    // Each level that can be a block texture's top has whole blocks.
    let tops = (0..whole.levels).map(|level| whole.from_level(level));
    for desc in tops.take_while(|desc| ctx.capabilities().takes_format_of(desc)) {
        let side = desc.width.max(desc.height);
        levels.push(Level { bytes: desc.byte_len(), pixels: side as f32 });
        if side <= COARSEST_SIDE {
            break;
        }
    }
    ctx.choose_level(&levels) as u32
}
