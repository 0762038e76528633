//! The box filter in portable code.

use super::Mean;
use super::srgb::TABLES;

type Pixel = [u8; 4];

/// Which source texels along one axis make a target texel, from twice its index on.
pub(super) struct Taps {
    pub(super) count: usize,
    weights: [f32; 3],
}

impl Taps {
    /// An odd side takes three taps weighted by how much of each is covered, so no texel is lost.
    pub(super) fn at(index: usize, source_len: usize) -> Self {
        let half = source_len / 2;
        match source_len {
            1 => Self { count: 1, weights: [1.0, 0.0, 0.0] },
            _ if source_len.is_multiple_of(2) => Self { count: 2, weights: [0.5, 0.5, 0.0] },
            _ => {
                let weights = [half - index, half, index + 1];
                Self { count: 3, weights: weights.map(|w| w as f32 / source_len as f32) }
            }
        }
    }
}

fn quads<'a>(top: &'a [Pixel], bottom: &'a [Pixel]) -> impl Iterator<Item = [Pixel; 4]> + 'a {
    top.as_chunks().0.iter().zip(bottom.as_chunks().0).map(|(&[a, b], &[c, d])| [a, b, c, d])
}

/// Adds two channels at a time in a word, a form that the compiler vectorises on every target.
pub(super) fn halve_linear(top: &[Pixel], bottom: &[Pixel], out: &mut [Pixel], round: u32) {
    const LANES: u32 = 0x00ff_00ff;
    for (quad, out) in quads(top, bottom).zip(out) {
        let words = quad.map(u32::from_le_bytes);
        let mean = |shift: u32| {
            let sum = words.iter().fold(round * 0x0001_0001, |sum, w| sum + ((w >> shift) & LANES));
            ((sum >> 2) & LANES) << shift
        };
        *out = (mean(0) | mean(8)).to_le_bytes();
    }
}

pub(super) fn halve_srgb(mean: Mean, top: &[Pixel], bottom: &[Pixel], out: &mut [Pixel]) {
    let tables = &*TABLES;
    for (quad, out) in quads(top, bottom).zip(out) {
        let alphas = quad.map(|pixel| u32::from(pixel[3]));
        let coverage: u32 = alphas.iter().sum();
        let even = mean == Mean::Light || alphas == [alphas[0]; 4];
        let channel = |c: usize| {
            let lights = quad.map(|pixel| tables.light(pixel[c]));
            tables.byte(if even {
                lights.iter().sum::<u32>() / 4
            } else {
                lights.iter().zip(alphas).map(|(light, alpha)| light * alpha).sum::<u32>()
                    / coverage
            })
        };
        *out = [channel(0), channel(1), channel(2), ((coverage + 2) / 4) as u8];
    }
}

/// The same filter for a level with an odd side.
pub(super) fn shrink_odd(mean: Mean, rows: [&[Pixel]; 3], down: &Taps, out: &mut [Pixel]) {
    // Keeps the colour of a wholly hidden area, which filtering on the GPU can bring into view.
    const LEAST_ALPHA: f32 = 1e-6;
    let tables = &*TABLES;
    let width = rows[0].len();
    let (srgb, is_weighted) = (mean != Mean::Bytes, mean == Mean::VisibleLight);
    let weight_of = |alpha: f32| if is_weighted { alpha } else { 1.0 };
    let value = |[r, g, b, a]: Pixel| {
        if !srgb {
            return [r, g, b, a].map(f32::from);
        }
        let alpha = f32::from(a) + LEAST_ALPHA;
        let [r, g, b] = [r, g, b].map(|byte| tables.light(byte) as f32 * weight_of(alpha));
        [r, g, b, alpha]
    };
    let add = |sum: [f32; 4], value: [f32; 4], weight: f32| -> [f32; 4] {
        std::array::from_fn(|c| sum[c] + value[c] * weight)
    };
    let column = |x: usize| {
        let taps = rows.iter().zip(down.weights).take(down.count);
        taps.fold([0.0; 4], |sum, (row, weight)| add(sum, value(row[x.min(width - 1)]), weight))
    };
    let mut left = column(0);
    for (x, out) in out.iter_mut().enumerate() {
        let [a, b, c] = Taps::at(x, width).weights;
        let right = column(2 * x + 2);
        let sum = add(add(add([0.0; 4], left, a), column(2 * x + 1), b), right, c);
        left = right;
        *out = sum.map(|channel| (channel + 0.5) as u8);
        if srgb {
            (0..3).for_each(|c| out[c] = tables.byte((sum[c] / weight_of(sum[3]) + 0.5) as u32));
        }
    }
}
