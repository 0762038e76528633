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
    // Writers get the size field wrong, so it only explains a failure, unless rows are run-length
    // coded: the decoder takes their end for the picture's.
    let is_short = word(2).is_none_or(|declared| declared > bytes.len());
    let explain = |error| match error {
        BmpDecoderErrors::IoErrors(_) => cut_off("the BMP ends before its last row"),
        _ if is_short => cut_off("the BMP is shorter than its header says"),
        other => Error::malformed(format_args!("bad BMP: {}", format!("{other:?}").trim())),
    };
    if is_short && word(14) >= Some(40) && matches!(word(30), Some(1 | 2)) {
        return Err(explain(BmpDecoderErrors::OverFlowOccurred));
    }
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
