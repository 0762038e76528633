//! Makes a texture of a file's levels and layers: as they are if the device can, else unpacked.

use hitchless_core::{
    ColorSpace, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureKind,
    TextureSettings,
};

use super::shrink::shrink;

/// One layer of one level, to be filled.
#[allow(dead_code, reason = "formats with one surface need little of it")]
pub(super) struct Surface<'a> {
    pub(super) level: u32,
    pub(super) layer: u32,
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) format: TextureFormat,
    pub(super) bytes: &'a mut [u8],
}

/// A file's surfaces. They are asked for in the order of a texture's bytes, from any level on.
pub(super) trait Surfaces: Send {
    /// Whether alpha is from 0 to 1 even in half floats, so that it can weigh colour in the mips.
    fn has_unit_alpha(&self) -> bool {
        false
    }

    fn fill(
        &mut self,
        ctx: &LoadContext,
        surface: Surface<'_>,
    ) -> impl Future<Output = Result<()>> + Send;
}

/// The first of the block formats `packed` in which the device can have a texture of this shape.
pub(super) fn choose_packed(
    ctx: &LoadContext,
    stored: &TextureDesc,
    packed: &[TextureFormat],
    settings: &TextureSettings,
) -> Result<Option<TextureFormat>> {
    let dropped = ctx.halvings_to_fit(stored, settings)?;
    let is_usable = |&format: &TextureFormat| {
        let mut desc = stored.with_usage(settings.usage).from_level(dropped);
        desc.format = format;
        ctx.capabilities().takes_format_of(&desc)
    };
    let may_pack = dropped < stored.levels && !settings.is_in_main_memory();
    Ok(packed.iter().copied().filter(|_| may_pack).find(is_usable))
}

/// `stored` is the file's shape, in the uncompressed format that `surfaces` can give. `packed` are
/// the block formats that it can give too, best first.
pub(super) async fn assemble<S: Surfaces>(
    ctx: &LoadContext,
    stored: TextureDesc,
    packed: &[TextureFormat],
    settings: &TextureSettings,
    surfaces: &mut S,
) -> Result<Texture> {
    let stored = stored.with_usage(settings.usage);
    let dropped = ctx.halvings_to_fit(&stored, settings)?;
    let mut first = dropped.min(stored.levels - 1);
    let mut chain = stored.from_level(first);
    let packed = choose_packed(ctx, &stored, packed, settings)?;
    chain.format = packed.unwrap_or(chain.format);
    let mut in_file = chain.levels;
    if !settings.mips {
        chain.levels = dropped - first + 1;
    } else if packed.is_none() && (stored.levels == 1 || first < dropped) {
        chain.levels = chain.full_levels();
    }

    let (width, height, format) = (chain.width, chain.height, chain.format);
    let is_picture = format == TextureFormat::rgba8(settings.color_space);
    if is_picture && chain.kind == TextureKind::Flat && stored.levels == 1 {
        let mut picture = ctx.picture(width, height, settings).await?;
        let bytes = picture.rows_mut(height).await?;
        surfaces.fill(ctx, Surface { level: 0, layer: 0, width, height, format, bytes }).await?;
        picture.rows_done(height).await;
        return picture.finish().await;
    }

    // The levels that streaming leaves out are not read, unless smaller ones are made of them.
    let dropped = dropped + ctx.streamed_level(&chain.from_level(dropped - first), settings);
    let unread = (dropped - first).min(in_file - 1);
    (chain, first, in_file) = (chain.from_level(unread), first + unread, in_file - unread);

    let is_weighted = settings.alpha_is_coverage
        && settings.color_space == ColorSpace::Srgb
        && (is_picture || surfaces.has_unit_alpha());
    let mut all = ctx.buffer(chain.byte_len()).await?;
    for level in 0..chain.levels {
        let (range, (width, height)) = (chain.level_range(level), chain.level_size(level));
        let (above, below) = all.split_at_mut(range.start);
        let own = &mut below[..range.len()];
        if level >= in_file {
            let source = &above[chain.level_range(level - 1)];
            shrink(ctx, &chain.from_level(level - 1), is_weighted, source, own).await;
            continue;
        }
        let layer_bytes = range.len() / chain.level_layers(level) as usize;
        for (layer, bytes) in (0..).zip(own.chunks_mut(layer_bytes)) {
            let level = first + level;
            surfaces.fill(ctx, Surface { level, layer, width, height, format, bytes }).await?;
            let done = range.start + (layer as usize + 1) * layer_bytes;
            ctx.progress(done as f64 / chain.byte_len() as f64);
            ctx.checkpoint().await;
        }
    }
    let (all, top) = (all.freeze(), dropped - first);
    let kept = match top {
        0 => all,
        _ => all[chain.level_range(top).start..].into(),
    };
    ctx.finish_texture(chain.from_level(top), kept, settings)
}
