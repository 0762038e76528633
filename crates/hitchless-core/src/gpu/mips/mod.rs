//! Makes a mip chain row by row, while the rows above are still in the processor's cache.

mod filter;
mod srgb;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use super::format::TextureFormat;
use super::shape::TextureDesc;

/// Tracks which rows of an RGBA8 chain are made. The caller writes level 0, top row first.
pub(crate) struct MipChain {
    levels: Vec<Level>,
    mean: Mean,
}

/// What is averaged.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mean {
    Bytes,
    Light,
    /// Weighted by alpha, so that hidden colour does not bleed into what shows.
    VisibleLight,
}

struct Level {
    /// Among the levels below level 0.
    offset: usize,
    width: usize,
    height: usize,
    rows_made: usize,
}

impl MipChain {
    pub(crate) fn new(desc: &TextureDesc, alpha_is_coverage: bool) -> Self {
        let level = |level| {
            let (width, height) = desc.level_size(level);
            let offset = desc.level_range(level).start.saturating_sub(desc.level_range(0).end);
            Level { offset, width: width as usize, height: height as usize, rows_made: 0 }
        };
        let mean = match desc.format {
            TextureFormat::Rgba8Srgb if alpha_is_coverage => Mean::VisibleLight,
            TextureFormat::Rgba8Srgb => Mean::Light,
            _ => Mean::Bytes,
        };
        Self { levels: (0..desc.levels).map(level).collect(), mean }
    }

    /// The first row of level 0 that a mip still to be made depends on.
    pub(crate) fn first_needed_row(&self) -> usize {
        let made = self.levels[0].rows_made;
        self.levels.get(1).map_or(made, |next| made.min(2 * next.rows_made))
    }

    /// Makes every row of `below` that `top` allows, which holds these `rows` of level 0.
    pub(crate) fn advance(&mut self, top: &[u8], rows: Range<usize>, below: &mut [u8]) {
        self.levels[0].rows_made = rows.end;
        for index in 1..self.levels.len() {
            let [above, level] = &mut self.levels[index - 1..=index] else { return };
            let (made, target) = below.split_at_mut(level.offset);
            let (source, first) =
                if index == 1 { (top, rows.start) } else { (&made[above.offset..], 0) };
            let source: &[[u8; 4]] = source.as_chunks().0;
            let target: &mut [[u8; 4]] = target.as_chunks_mut().0;
            let row = |y: usize| &source[(y - first) * above.width..][..above.width];
            while level.rows_made < level.height {
                let y = level.rows_made;
                let taps = filter::Taps::at(y, above.height);
                if 2 * y + taps.count > above.rows_made {
                    break;
                }
                let out = &mut target[y * level.width..][..level.width];
                if taps.count == 2 && above.width.is_multiple_of(2) {
                    // Halves round up and down on alternate levels, so that no drift builds up.
                    halve(self.mean, row(2 * y), row(2 * y + 1), out, 2 - index as u32 % 2);
                } else {
                    let rows = [0, 1, 2].map(|tap| row(2 * y + tap.min(taps.count - 1)));
                    filter::shrink_odd(self.mean, rows, &taps, out);
                }
                level.rows_made += 1;
            }
        }
    }
}

fn halve(mean: Mean, top: &[[u8; 4]], bottom: &[[u8; 4]], out: &mut [[u8; 4]], round: u32) {
    #[cfg(target_arch = "x86_64")]
    let done = x86::halve(mean, top, bottom, out, round);
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    let (top, bottom, out) = (&top[2 * done..], &bottom[2 * done..], &mut out[done..]);
    if mean == Mean::Bytes {
        filter::halve_linear(top, bottom, out, round);
    } else {
        filter::halve_srgb(mean, top, bottom, out);
    }
}

/// Widens RGB to opaque RGBA.
pub(crate) fn widen_rgb(rgb: &[u8], rgba: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    let done = x86::widen_rgb(rgb, rgba);
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    let out = rgba[4 * done..].as_chunks_mut().0.iter_mut();
    for (&[r, g, b], out) in rgb[3 * done..].as_chunks().0.iter().zip(out) {
        *out = [r, g, b, 255];
    }
}

/// Builds the tables now.
#[cfg(target_family = "wasm")]
pub(crate) fn prepare() {
    std::sync::LazyLock::force(&srgb::TABLES);
}
