//! TGA: grey, colour and palettes, raw or run-length coded, from any corner.

use hitchless_core::{Error, ErrorKind, LoadContext, Result, Texture, TextureSettings};

use crate::cut_off;

const HEADER: usize = 18;
/// No run covers more pixels.
const LONGEST_RUN: usize = 128;

pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..])
}

/// The stored pixels, one after another.
struct Pixels<'a> {
    rest: &'a [u8],
    size: usize,
    /// How many are left of the current packet, and the pixel if that is a run.
    packet: (usize, Option<&'a [u8]>),
}

impl<'a> Iterator for Pixels<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        if self.packet.0 == 0 {
            let head = *self.rest.split_off_first()?;
            let run = if head >= 128 { Some(self.rest.split_off(..self.size)?) } else { None };
            self.packet = (usize::from(head & 127) + 1, run);
        }
        self.packet.0 -= 1;
        self.packet.1.or_else(|| self.rest.split_off(..self.size))
    }
}

fn color(pixel: &[u8], is_grey: bool) -> [u8; 4] {
    match *pixel {
        [v, a] if is_grey => [v, v, v, a],
        [low, high] => {
            let bits = u16::from_le_bytes([low, high]);
            let [r, g, b] = [10, 5, 0].map(|shift| (((bits >> shift & 31) * 255 + 15) / 31) as u8);
            [r, g, b, if high >= 128 { 255 } else { 0 }]
        }
        [b, g, r] => [r, g, b, 255],
        [b, g, r, a] => [r, g, b, a],
        _ => [pixel[0], pixel[0], pixel[0], 255],
    }
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let ended = || cut_off("the TGA ends before its last row");
    let header: &[u8; HEADER] = bytes.first_chunk().ok_or_else(ended)?;
    let short = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let (has_palette, kind, is_coded) = (header[1] == 1, header[2] & 7, header[2] >= 8);
    let (width, height, flags) = (short(12), short(14), header[17]);
    let size_of = |bits: u8| match bits {
        8 | 15 | 16 | 24 | 32 => Ok(usize::from(bits.div_ceil(8))),
        _ => Err(Error::new(ErrorKind::Unsupported, format_args!("a TGA of {bits} bits a pixel"))),
    };
    let mut rest = bytes.get(HEADER + usize::from(header[0])..).ok_or_else(ended)?;
    let (size, mut palette) = (size_of(header[16])?, Vec::new());
    if has_palette {
        let entry = size_of(header[7])?;
        let entries = rest.split_off(..short(5) * entry).ok_or_else(ended)?;
        palette.extend(entries.chunks(entry).map(|entry| color(entry, false)));
    }
    let most_pixels = rest.len() / size * if is_coded { LONGEST_RUN } else { 1 };
    if width.max(height) <= ctx.limits().picture_side as usize && width * height > most_pixels {
        return Err(ended());
    }

    let mut picture = ctx.picture(width as u32, height as u32, settings).await?;
    let mut pixels = Pixels { rest, size, packet: (if is_coded { 0 } else { usize::MAX }, None) };
    let all: &mut [[u8; 4]] = picture.rows_mut(height as u32).await?.as_chunks_mut().0;
    let (from_right, from_top, mut any_alpha) = (flags & 16 != 0, flags & 32 != 0, 0);
    for y in 0..height {
        let row = &mut all[if from_top { y } else { height - 1 - y } * width..][..width];
        for out in &mut *row {
            let pixel = pixels.next().ok_or_else(ended)?;
            *out = if kind == 1 {
                let index =
                    pixel.iter().rev().fold(0, |index, &byte| index << 8 | usize::from(byte));
                let entry = index.checked_sub(short(3)).and_then(|index| palette.get(index));
                *entry.ok_or_else(|| Error::malformed("bad TGA: a colour is not in the palette"))?
            } else {
                color(pixel, kind == 3)
            };
            any_alpha |= out[3];
        }
        if from_right {
            row.reverse();
        }
        ctx.checkpoint().await;
    }
    // Writers disagree on the count of alpha bits, so only alpha that is neither declared nor used
    // is taken for padding.
    if any_alpha == 0 && flags & 15 == 0 {
        for row in all.chunks_mut(width) {
            row.iter_mut().for_each(|pixel| pixel[3] = 255);
            ctx.checkpoint().await;
        }
    }
    picture.rows_done(height as u32).await;
    picture.finish().await
}
