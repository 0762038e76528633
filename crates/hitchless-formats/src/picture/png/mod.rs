//! PNG, row by row.

#[cfg(target_arch = "x86_64")]
mod plain;
mod unusual;
#[cfg(target_arch = "x86_64")]
mod wavefront;

use std::io::{BufRead, Cursor, Read, Seek, SeekFrom};

use hitchless_core::{Error, ErrorKind, LoadContext, Result, Texture, TextureSettings};
use png::{BitDepth, Decoder, DecodingError, InterlaceInfo, Reader, Transformations};

use crate::cut_off;

/// No deflate stream expands by more than this.
const MOST_EXPANSION: u64 = 1032;
/// The most input that the decoder is offered at a time.
const SIP: usize = 32 << 10;
const END_IS_CUT_OFF: &str = "the PNG has all its rows, but its end is cut off";

pub(crate) fn decoder(bytes: &[u8], transformations: Transformations) -> Decoder<Sips<'_>> {
    let mut decoder = Decoder::new(Sips(Cursor::new(bytes)));
    decoder.set_transformations(transformations);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    if unusual::is_cgbi(bytes) {
        return Box::pin(unusual::load_cgbi(ctx, bytes, settings)).await;
    }
    let mut decoder = decoder(bytes, Transformations::EXPAND | Transformations::STRIP_16);
    let info = decoder.read_header_info().map_err(explain)?;
    let (width, height, interlaced) = (info.width, info.height, info.interlaced);
    let stored =
        (u64::from(width) * u64::from(height) / 8).saturating_mul(info.bits_per_pixel() as u64);
    let within_limit = width.max(height) <= ctx.limits().picture_side;
    if within_limit && stored / MOST_EXPANSION > bytes.len() as u64 {
        return Err(cut_off(format_args!("{} bytes cannot hold {width} x {height}", bytes.len())));
    }

    if settings.keep_16_bits && info.bit_depth == BitDepth::Sixteen {
        return Box::pin(unusual::load(ctx, bytes, false, settings)).await;
    }

    let mut picture = ctx.picture(width, height, settings).await?;
    let mut reader = begin_rows(ctx, decoder)?;
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = wavefront::Wavefront::detect().filter(|_| plain::suits(reader.info())) {
        plain::read(ctx, kernel, bytes, reader.info(), &mut picture).await?;
        return picture.finish().await;
    }
    if interlaced {
        read_passes(ctx, &mut reader, picture.rows_mut(height).await?).await?;
        picture.rows_done(height).await;
    } else {
        for _ in 0..height {
            let row =
                reader.next_row().map_err(explain)?.ok_or_else(|| cut_off("rows are missing"))?;
            picture.push_row(row.data()).await?;
        }
    }
    // This reaches the checksum of the last data chunk.
    match reader.next_row() {
        Err(DecodingError::IoError(_)) => ctx.warn(END_IS_CUT_OFF),
        end => drop(end.map_err(explain)?),
    }
    picture.finish().await
}

fn begin_rows<'a>(ctx: &LoadContext, decoder: Decoder<Sips<'a>>) -> Result<Reader<Sips<'a>>> {
    let reader = decoder.read_info().map_err(explain)?;
    let info = reader.info();
    if info.frame_control.is_some_and(|frame| (frame.width, frame.height) != info.size()) {
        return Err(Error::malformed("bad PNG: the first frame is not the size of the picture"));
    }
    if info.animation_control.is_some_and(|animation| animation.num_frames > 1) {
        ctx.warn(super::ANIMATED);
    }
    Ok(reader)
}

async fn read_passes(
    ctx: &LoadContext,
    reader: &mut Reader<Sips<'_>>,
    pixels: &mut [u8],
) -> Result<()> {
    let stride = reader.info().width as usize * 4;
    let channels = reader.output_color_type().0.samples();
    let mut rgba = Vec::new();
    while let Some(row) = reader.next_interlaced_row().map_err(explain)? {
        rgba.clear();
        rgba.extend(row.data().chunks_exact(channels).flat_map(|pixel| match *pixel {
            [v] => [v, v, v, 255],
            [v, a] => [v, v, v, a],
            [r, g, b] => [r, g, b, 255],
            _ => [pixel[0], pixel[1], pixel[2], pixel[3]],
        }));
        if let InterlaceInfo::Adam7(pass) = row.interlace() {
            png::expand_interlaced_row(pixels, stride, &rgba, pass, 32);
        }
        ctx.checkpoint().await;
    }
    Ok(())
}

pub(crate) fn explain(error: DecodingError) -> Error {
    match error {
        // The bytes are in memory, so reading fails only at their end.
        DecodingError::IoError(_) => cut_off("the PNG ends before its last row"),
        DecodingError::LimitsExceeded => {
            Error::new(ErrorKind::TooLarge, "the PNG has more than 64 MiB of metadata")
        }
        other if other.to_string().starts_with("CRC error") => {
            Error::malformed("bad PNG: a checksum is wrong, so the file is damaged")
        }
        other => {
            Error::malformed(format_args!("bad PNG: {}", plain_chunk_names(other.to_string())))
        }
    }
}

/// The `png` crate prints a chunk's name as `ChunkType { type: IDAT, critical: true, ... }`.
fn plain_chunk_names(mut text: String) -> String {
    while let Some((before, rest)) = text.split_once("ChunkType { type: ")
        && let Some((name, rest)) = rest.split_once(", critical")
        && let Some((_, after)) = rest.split_once('}')
    {
        text = [before, name, after].concat();
    }
    text
}

/// Offers the decoder a little input at a time, which bounds the work that one row can set off.
pub(crate) struct Sips<'a>(Cursor<&'a [u8]>);

impl BufRead for Sips<'_> {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        self.0.fill_buf().map(|rest| &rest[..rest.len().min(SIP)])
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

impl Read for Sips<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Sips<'_> {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        self.0.seek(to)
    }
}
