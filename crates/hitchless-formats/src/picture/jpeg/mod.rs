//! JPEG: baseline by bands of rows, progressive in one declared step.

mod markers;

use std::time::Duration;

use hitchless_core::{
    Bytes, Error, ErrorKind, LoadContext, Picture, Result, Texture, TextureSettings,
};
use markers::Outline;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use crate::cut_off;

/// What a progressive picture is expected to cost for each byte of its file, and for each pixel.
const NANOS_PER_BYTE: u64 = 60;
const NANOS_PER_PIXEL: u64 = 3;
/// The tallest band that the decoder makes at once.
const BAND: u32 = 32;

const DAMAGED: &str = "a part of the picture may be wrong: the JPEG is damaged or ends early";

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &Bytes,
    settings: &TextureSettings,
) -> Result<Texture> {
    let outline = Outline::of(ctx, bytes).await;
    let guarded = guard_end(ctx, bytes, outline.end).await?;
    let mut decoder = open(ctx, &guarded)?;
    let (width, height) = decoder.dimensions().ok_or_else(|| cut_off("the JPEG has no header"))?;
    let mut picture = ctx.picture(width as u32, height as u32, settings).await?;
    if outline.is_turned {
        ctx.warn(super::ifd::TURNED);
    }
    let lacks_scans = outline.end.is_some() && !outline.has_all_scans();
    if lacks_scans {
        ctx.warn(DAMAGED);
    }

    if decoder.buffers_all_coefficients() == Some(true) {
        #[cfg(target_family = "wasm")]
        if let Some(plain) = for_browser(bytes)
            && super::browser::fill(ctx, plain, [width as u32, height as u32], &mut picture).await?
        {
            return picture.finish().await;
        }
        let pixels = width as u64 * height as u64;
        let components = decoder.info().map_or(4, |info| u64::from(info.components));
        ctx.reserve(2 * components * pixels).await?;
        let nanos = NANOS_PER_BYTE * bytes.len() as u64 + NANOS_PER_PIXEL * pixels;
        // Taken first, so that no wait for memory comes between the declaration and the step.
        picture.rows_mut(BAND).await?;
        ctx.indivisible(Duration::from_nanos(nanos)).await;
    }
    // Only a strict decoder notices damage, and only a lenient one gets past it.
    decoder.set_options(options().set_strict_mode(true));
    let mut y = 0;
    if read_rows(ctx, decoder, &mut picture, &mut y).await.is_err() {
        read_rows(ctx, open(ctx, bytes)?, &mut picture, &mut y).await?;
        if !lacks_scans {
            ctx.warn(DAMAGED);
        }
    }
    picture.finish().await
}

/// The file with a run of one bits before its end mark. At an early end mark the decoder makes up
/// zeros and says nothing, but no Huffman code is all ones.
async fn guard_end(ctx: &LoadContext, bytes: &Bytes, end: Option<usize>) -> Result<Bytes> {
    const GUARD: &[u8] = b"\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\xd9";
    let Some(end) = end else { return Ok(bytes.clone()) };
    // Any number of these bytes may stand before a mark.
    let end = end - bytes[..end].iter().rev().take_while(|&&byte| byte == 0xff).count();
    let mut guarded = ctx.buffer((end + GUARD.len()) as u64).await?;
    for (to, from) in guarded[..end].chunks_mut(1 << 20).zip(bytes[..end].chunks(1 << 20)) {
        to.copy_from_slice(from);
        ctx.checkpoint().await;
    }
    guarded[end..].copy_from_slice(GUARD);
    Ok(guarded.freeze())
}

fn options() -> DecoderOptions {
    DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGBA)
}

fn open<'a>(ctx: &LoadContext, bytes: &'a [u8]) -> Result<Decoder<'a>> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options());
    decoder.decode_headers().map_err(explain)?;
    decoder.set_cancel(ctx.cancel_check());
    Ok(decoder)
}

/// Gives `picture` the rows from `y` on, and counts them in `y`.
async fn read_rows(
    ctx: &LoadContext,
    mut decoder: Decoder<'_>,
    picture: &mut Picture<'_>,
    y: &mut usize,
) -> Result<()> {
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let mut session = decoder.scanline_output();
    session.start().map_err(explain)?;
    let count = |status, y| match status {
        Ok(ScanlineReadStatus::RowsProcessed { rows }) if rows > 0 => Ok(rows),
        Ok(_) => Err(cut_off(format_args!("the JPEG ends at row {y} of {height}"))),
        Err(error) => Err(explain(error)),
    };
    let mut skipped = 0;
    while skipped < *y {
        skipped += count(session.skip_scanlines(*y - skipped), skipped)?;
        ctx.checkpoint().await;
    }
    while *y < height {
        let rows = count(session.read_scanlines(picture.rows_mut(BAND).await?, width * 4), *y)?;
        *y += rows;
        picture.rows_done(rows as u32).await;
    }
    Ok(())
}

/// The file without its EXIF, by which a browser would turn it. `None` if it has no end mark, which a
/// browser would not mind.
#[cfg(target_family = "wasm")]
fn for_browser(bytes: &Bytes) -> Option<Bytes> {
    let (mut at, mut copy) = (2, None);
    while let [0xff, kind @ 0xe0..=0xef, high, low] = *bytes.get(at..at + 4)? {
        if kind == 0xe1 {
            // A comment in its place.
            copy.get_or_insert_with(|| bytes.to_vec())[at + 1] = 0xfe;
        }
        at += 2 + usize::from(u16::from_be_bytes([high, low]));
    }
    let has_end = bytes.windows(2).rev().take(4096).any(|mark| mark == [0xff, 0xd9]);
    has_end.then(|| copy.map_or_else(|| bytes.clone(), Bytes::from))
}

fn explain(error: DecodeErrors) -> Error {
    match error {
        error if error.is_recoverable_eof() => cut_off("the JPEG ends before its last row"),
        DecodeErrors::Unsupported(_) => {
            let cause = "this build cannot read a JPEG with arithmetic coding or more than 8 bits";
            Error::new(ErrorKind::Unsupported, cause)
        }
        other => Error::malformed(format_args!("bad JPEG: {}", other.to_string().trim())),
    }
}
