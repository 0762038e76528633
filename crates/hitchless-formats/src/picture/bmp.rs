//! BMP, in one declared step.

use std::time::Duration;

use hitchless_core::{Error, LoadContext, Result, Texture, TextureSettings};
use zune_bmp::zune_core::bytestream::ZCursor;
use zune_bmp::zune_core::options::DecoderOptions;
use zune_bmp::{BmpDecoder, BmpDecoderErrors};

use crate::cut_off;

const NANOS_PER_PIXEL: u64 = 3;

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let word = |at: usize| bytes.get(at..)?.first_chunk().map(|&b| u32::from_le_bytes(b) as usize);
    let number = |at: usize| (word(at).unwrap_or(0) as i32).unsigned_abs() as u64;
    // The decoder takes the end of the file for the end of the picture. Writers get the size field
    // wrong, so it is trusted only where the rows' size cannot be worked out.
    let (pixels, bits) = match number(14) {
        12 => ([number(18) & 0xffff, number(18) >> 16], number(22) >> 16),
        _ => ([number(18), number(22)], number(26) >> 16),
    };
    let rows =
        (pixels[0] * bits).div_ceil(32).saturating_mul(4 * pixels[1]).saturating_add(number(10));
    let is_run_length = number(14) >= 40 && matches!(number(30), 1 | 2);
    let needed =
        if is_run_length { number(2) } else { rows.saturating_sub(3) }.max(14 + number(14)).max(26);
    if needed > bytes.len() as u64 && pixels[0].max(pixels[1]) <= ctx.limits().picture_side.into() {
        return Err(cut_off(format_args!("it has {} of its {needed} bytes", bytes.len())));
    }
    let explain = |error| match error {
        BmpDecoderErrors::IoErrors(_) => cut_off("the BMP ends before its last row"),
        other => Error::malformed(format_args!("bad BMP: {}", format!("{other:?}").trim())),
    };
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = BmpDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(explain)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let mut picture = ctx.picture(width as u32, height as u32, settings).await?;
    let mut pixels = ctx.buffer(decoder.output_buf_size().unwrap_or_default() as u64).await?;
    ctx.indivisible(Duration::from_nanos(NANOS_PER_PIXEL * width as u64 * height as u64)).await;
    // Run-length coding may skip pixels.
    pixels.fill(0);
    decoder.decode_into(&mut pixels).map_err(explain)?;
    // The fourth byte of a 32-bit pixel is alpha only if the writer has used it.
    if pixels.len() / height == 4 * width && pixels.iter().skip(3).step_by(4).all(|&a| a == 0) {
        pixels.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
    }
    for row in pixels.chunks((pixels.len() / height).max(1)) {
        picture.push_row(row).await?;
    }
    picture.finish().await
}
