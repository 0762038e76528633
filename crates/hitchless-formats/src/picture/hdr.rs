//! Radiance HDR, row by row, as half floats.

use hitchless_core::{
    Error, ErrorKind, LoadContext, Result, Texture, TextureDesc, TextureFormat, TextureSettings,
};

use super::surfaces::{Surface, Surfaces, assemble};
use super::texels::to_half;
use crate::cut_off;

const LONGEST_HEADER: usize = 64 << 10;

struct Rows<'a> {
    rest: &'a [u8],
    from_top: bool,
}

fn ended() -> Error {
    cut_off("the HDR ends before its last row")
}

pub(super) async fn load(
    ctx: &LoadContext,
    bytes: &[u8],
    settings: &TextureSettings,
) -> Result<Texture> {
    let head = &bytes[..bytes.len().min(LONGEST_HEADER)];
    let lines = head.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let (mut header_len, mut after_blank, mut shape) = (0, false, None);
    for line in lines {
        header_len += line.len();
        let line = String::from_utf8_lossy(line.trim_ascii());
        if after_blank {
            shape = Some(line);
            break;
        }
        if line.strip_prefix("FORMAT=").is_some_and(|format| format != "32-bit_rle_rgbe") {
            return Err(Error::new(ErrorKind::Unsupported, "only an HDR of RGBE pixels is read"));
        }
        after_blank = line.is_empty();
    }
    let shape = shape.ok_or_else(ended)?;
    let (from_top, width, height) = match shape.split_whitespace().collect::<Vec<_>>()[..] {
        [y @ ("-Y" | "+Y"), height, "+X", width] => (y == "-Y", width.parse(), height.parse()),
        _ => return Err(Error::new(ErrorKind::Unsupported, "the HDR is rotated or mirrored")),
    };
    let (Ok(width), Ok(height)) = (width, height) else {
        return Err(Error::malformed("bad HDR: its size is not two numbers"));
    };
    let desc = TextureDesc::new(width, height, TextureFormat::Rgba16Float);
    assemble(ctx, desc, &[], settings, &mut Rows { rest: &bytes[header_len..], from_top }).await
}

impl<'a> Rows<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(ended)
    }

    fn read(&mut self, row: &mut [[u8; 4]]) -> Result<()> {
        let too_long = || Error::malformed("bad HDR: a run does not fit its row");
        let [high, low] = (row.len() as u16).to_be_bytes();
        if (8..32768).contains(&row.len()) && self.rest.starts_with(&[2, 2, high, low]) {
            self.take(4)?;
            for channel in 0..4 {
                let mut left = &mut *row;
                while !left.is_empty() {
                    let head = usize::from(self.take(1)?[0]);
                    let (count, stored) = if head > 128 { (head - 128, 1) } else { (head, head) };
                    let run = left.split_off_mut(..count).filter(|_| count > 0);
                    let run = run.ok_or_else(too_long)?.iter_mut();
                    run.zip(self.take(stored)?.iter().cycle()).for_each(|(to, &v)| to[channel] = v);
                }
            }
            return Ok(());
        }
        // The older coding: whole pixels, of which (1, 1, 1, n) repeats the one before.
        let (mut x, mut shift) = (0, 0);
        while x < row.len() {
            if let [1, 1, 1, count] = *self.rest.get(..4).ok_or_else(ended)?
                && x > 0
            {
                let (pixel, count) = (row[x - 1], usize::from(count) << shift);
                row.get_mut(x..x + count).ok_or_else(too_long)?.fill(pixel);
                (x, shift) = (x + count, (shift + 8).min(16));
                self.take(4)?;
            } else {
                row[x].copy_from_slice(self.take(4)?);
                (x, shift) = (x + 1, 0);
            }
        }
        Ok(())
    }
}

impl Surfaces for Rows<'_> {
    async fn fill(&mut self, ctx: &LoadContext, surface: Surface<'_>) -> Result<()> {
        let (width, height) = (surface.width as usize, surface.height as usize);
        let mut row = vec![[0; 4]; width];
        let scales: [f32; 256] =
            std::array::from_fn(|e| if e == 0 { 0.0 } else { 2_f32.powi(e as i32 - 136) });
        for y in 0..height {
            self.read(&mut row)?;
            let out =
                &mut surface.bytes[8 * width * if self.from_top { y } else { height - 1 - y }..];
            for (out, &[r, g, b, exponent]) in out.chunks_mut(8).zip(&row) {
                let [r, g, b] = [r, g, b].map(|v| f32::from(v) * scales[usize::from(exponent)]);
                out.copy_from_slice([r, g, b, 1.0].map(to_half).as_flattened());
            }
            ctx.checkpoint().await;
        }
        Ok(())
    }
}
