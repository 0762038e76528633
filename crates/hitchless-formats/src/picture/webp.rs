//! WebP, in one declared step. Of an animation, the first frame.

use std::io::Cursor;
use std::time::Duration;

use hitchless_core::{Bytes, Error, LoadContext, Result, Texture, TextureSettings};
use image_webp::{DecodingError, WebPDecoder};

use crate::cut_off;

const NANOS_PER_PIXEL: u64 = 25;

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &Bytes,
    settings: &TextureSettings,
) -> Result<Texture> {
    // The decoder would fill what is missing of a lossy picture with grey. Padding may be left out.
    let declared = 8 + u64::from(u32::from_le_bytes([bytes[4], bytes[5], bytes[6], bytes[7]]));
    if declared > bytes.len() as u64 + 1 {
        return Err(cut_off(format_args!("it has {} of its {declared} bytes", bytes.len())));
    }
    let mut decoder = WebPDecoder::new(Cursor::new(&**bytes)).map_err(explain)?;
    let (width, height) = decoder.dimensions();
    let mut picture = ctx.picture(width, height, settings).await?;
    if decoder.num_frames() > 1 {
        ctx.warn(super::ANIMATED);
    }
    #[cfg(target_family = "wasm")]
    if decoder.exif_metadata().is_ok_and(|exif| exif.is_none())
        && super::browser::fill(ctx, bytes.clone(), [width, height], &mut picture).await?
    {
        return picture.finish().await;
    }
    let row_bytes = u64::from(width) * if decoder.has_alpha() { 4 } else { 3 };
    let mut pixels = ctx.buffer(row_bytes * u64::from(height)).await?;
    // The decoder has planes or a canvas of its own.
    ctx.reserve(4 * u64::from(width) * u64::from(height)).await?;
    let nanos = NANOS_PER_PIXEL * u64::from(width) * u64::from(height);
    ctx.indivisible(Duration::from_nanos(nanos)).await;
    decoder.read_image(&mut pixels).map_err(explain)?;
    for row in pixels.chunks(row_bytes as usize) {
        picture.push_row(row).await?;
    }
    picture.finish().await
}

fn explain(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(_) => cut_off("the WebP ends before its last row"),
        other => Error::malformed(format_args!("bad WebP: {other}")),
    }
}
