//! BMP, row by row: palettes, bit fields and run-length coding.

use hitchless_core::{Error, ErrorKind, LoadContext, Result, Texture, TextureSettings};

use crate::cut_off;

fn ended() -> Error {
    cut_off("the BMP ends before its last row")
}

/// The little-endian number in `bytes`.
fn number(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte))
}

/// The bits of `pixel` under `mask`, stretched to a byte.
fn channel(pixel: u32, mask: u32) -> u8 {
    let shift = mask.trailing_zeros() % 32;
    match (u64::from((pixel & mask) >> shift), u64::from(mask >> shift)) {
        (value, 255) => value as u8,
        (value, most) => ((value * 255 + most / 2) / most.max(1)) as u8,
    }
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let field = |at: usize, len: usize| bytes.get(at..at + len).map(number).ok_or_else(ended);
    let (start, header) = (field(10, 4)? as usize, field(14, 4)?.min(1 << 16) as usize);
    let (width, height, bits) = match header {
        12 => (field(18, 2)?, field(20, 2)? as i32, field(24, 2)? as usize),
        16..=124 => (field(18, 4)?, field(22, 4)? as i32, field(28, 2)? as usize),
        _ => return Err(Error::malformed("bad BMP: its header has no known size")),
    };
    let coding = if header >= 40 { field(30, 4)? } else { 0 };
    let masks = match (coding, bits) {
        (0, 16) => [0x7c00, 0x3e0, 0x1f, 0],
        (0, 1 | 2 | 4 | 8 | 24 | 32) | (1, 8) | (2, 4) => [0xff_0000, 0xff00, 0xff, 0xff00_0000],
        (3 | 6, 16 | 32) => [
            field(54, 4)?,
            field(58, 4)?,
            field(62, 4)?,
            if header >= 56 || coding == 6 { field(66, 4)? } else { 0 },
        ],
        _ => {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format_args!("a BMP of {bits} bits with the compression {coding}"),
            ));
        }
    };
    let (colors, data) =
        (bytes.get(14 + header..start).unwrap_or_default(), bytes.get(start..).ok_or_else(ended)?);
    let mut palette = [[0, 0, 0, 255]; 256];
    for (entry, bgr) in
        palette.iter_mut().zip(colors.chunks_exact(if header == 12 { 3 } else { 4 }))
    {
        *entry = [bgr[2], bgr[1], bgr[0], 255];
    }
    let (is_coded, rows) = (matches!(coding, 1 | 2), height.unsigned_abs());
    let row_bytes = (u64::from(width) * bits as u64).div_ceil(8);
    let needed = row_bytes
        .next_multiple_of(4)
        .saturating_mul(rows.saturating_sub(1).into())
        .saturating_add(row_bytes);
    if !is_coded && needed > data.len() as u64 && width.max(rows) <= ctx.limits().picture_side {
        return Err(ended());
    }

    let mut picture = ctx.picture(width, rows, settings).await?;
    let all: &mut [[u8; 4]] = picture.rows_mut(rows).await?.as_chunks_mut().0;
    let (mut runs, mut any_alpha) = (Runs { rest: data, bits, x: 0, skipped_rows: 0 }, 0);
    let (width, stride) = (width as usize, row_bytes.next_multiple_of(4) as usize);
    for y in 0..rows as usize {
        let row = &mut all[if height < 0 { y } else { rows as usize - 1 - y } * width..][..width];
        if is_coded {
            row.fill(palette[0]);
            runs.read_row(|x, index| {
                row.get_mut(x).into_iter().for_each(|out| *out = palette[index])
            })?;
        } else if bits <= 8 {
            row.iter_mut()
                .enumerate()
                .for_each(|(x, out)| *out = palette[index_at(&data[y * stride..], x, bits)]);
        } else {
            let pixels = row.iter_mut().zip(data[y * stride..].chunks(bits / 8).map(number));
            pixels.for_each(|(out, pixel)| *out = masks.map(|mask| channel(pixel, mask)));
        }
        any_alpha = row.iter().fold(any_alpha, |any, pixel| any | pixel[3]);
        ctx.checkpoint().await;
    }
    // What is left over of a pixel is alpha only if the writer has used it.
    for row in all.chunks_mut(width).filter(|_| any_alpha == 0) {
        row.iter_mut().for_each(|pixel| pixel[3] = 255);
        ctx.checkpoint().await;
    }
    picture.rows_done(rows).await;
    picture.finish().await
}

fn index_at(bytes: &[u8], x: usize, bits: usize) -> usize {
    usize::from(bytes[x * bits / 8]) >> (8 - bits - x * bits % 8) & ((1 << bits) - 1)
}

struct Runs<'a> {
    rest: &'a [u8],
    bits: usize,
    x: usize,
    skipped_rows: usize,
}

impl Runs<'_> {
    fn read_row(&mut self, mut put: impl FnMut(usize, usize)) -> Result<()> {
        let mut take = |len: usize| self.rest.split_off(..len).ok_or_else(ended);
        while self.skipped_rows == 0 {
            let (count, pixels, period) = match *take(2)? {
                [0, 0] => {
                    (self.x, self.skipped_rows) = (0, 1);
                    continue;
                }
                [0, 1] => {
                    self.skipped_rows = usize::MAX;
                    continue;
                }
                [0, 2] => {
                    let by = take(2)?;
                    (self.x, self.skipped_rows) = (self.x + usize::from(by[0]), by[1].into());
                    continue;
                }
                [0, count] => {
                    (count, take((usize::from(count) * self.bits).div_ceil(16) * 2)?, usize::MAX)
                }
                ref run => (run[0], &run[1..], 8 / self.bits),
            };
            (0..count.into())
                .for_each(|n: usize| put(self.x + n, index_at(pixels, n % period, self.bits)));
            self.x += usize::from(count);
        }
        self.skipped_rows -= 1;
        Ok(())
    }
}
