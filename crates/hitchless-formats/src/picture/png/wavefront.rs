//! Undoes PNG's filters on eight rows at once with AVX2, and widens RGB on the way.
//!
//! A pixel depends on those to its left, above, and above left, so a row cannot be vectorised. But
//! when each row runs one pixel behind the row above, a pixel of each can be done in one step.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

pub(super) const ROWS: usize = 8;
const SUB: u8 = 1;
const UP: u8 = 2;
const AVERAGE: u8 = 3;
pub(super) const PAETH: u8 = 4;

type Pixel = [u8; 4];

/// Proof that the processor has AVX2.
#[derive(Clone, Copy)]
pub(super) struct Wavefront(());

impl Wavefront {
    pub(super) fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }

    /// `stored` is up to eight rows, each a filter type and then 3 or 4 bytes for each pixel of
    /// `above`. That is the row before, or zeros, and becomes the last row of `out`.
    pub(super) fn unfilter(self, stored: &[u8], above: &mut [Pixel], out: &mut [Pixel]) {
        let rgb = stored.len() / (out.len() / above.len()) == 1 + 3 * above.len();
        // SAFETY: the processor has AVX2.
        unsafe {
            if rgb { unfilter::<3>(stored, above, out) } else { unfilter::<4>(stored, above, out) }
        }
        above.copy_from_slice(&out[out.len() - above.len()..]);
    }
}

#[target_feature(enable = "avx2")]
fn unfilter<const BYTES: usize>(stored: &[u8], above: &[Pixel], out: &mut [Pixel]) {
    let (width, stride) = (above.len(), 1 + BYTES * above.len());
    let rows = out.len() / width;
    let mask = |filters: &[u8]| -> __m256i {
        let uses = |row| stored.get(row * stride).is_some_and(|filter| filters.contains(filter));
        cast(std::array::from_fn::<i32, ROWS, _>(|row| -i32::from(uses(row))))
    };
    // With zeros for the neighbours that a filter ignores, Paeth's rule gives that filter.
    let (uses_left, uses_up, uses_corner) =
        (mask(&[SUB, PAETH]), mask(&[UP, PAETH]), mask(&[PAETH]));
    let averages = mask(&[AVERAGE]);
    let opaque = _mm256_set1_epi32(if BYTES == 3 { 0xff00_0000_u32.cast_signed() } else { 0 });
    let one_row_down = _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6);
    let (mut left, mut corner) = (_mm256_setzero_si256(), _mm256_setzero_si256());

    for x in (0..width + ROWS - 1).step_by(8) {
        // A wide load of RGB reads four bytes past its eight pixels.
        let inside = rows == ROWS && x >= 8 && x + 10 <= width;
        let mut block = [_mm256_setzero_si256(); ROWS];
        let mut top = [[0; 4]; 8];
        if inside {
            for (row, pixels) in block.iter_mut().enumerate() {
                *pixels = load::<BYTES>(&stored[row * stride + 1 + (x - row) * BYTES..]);
            }
            top.copy_from_slice(&above[x..x + 8]);
        } else {
            for (row, pixels) in block.iter_mut().enumerate().take(rows) {
                let (mut padded, (from, skip, count)) = ([0; 32], overlap(x, row, width));
                let bytes = &stored[row * stride + 1 + from * BYTES..][..count * BYTES];
                padded[skip * BYTES..][..bytes.len()].copy_from_slice(bytes);
                *pixels = load::<BYTES>(&padded);
            }
            let (from, _, count) = overlap(x, 0, width);
            top[..count].copy_from_slice(&above[from..][..count]);
        }

        let mut steps = transpose(block);
        for (step, top) in steps.iter_mut().zip(top) {
            let shifted = _mm256_permutevar8x32_epi32(left, one_row_down);
            let up = _mm256_blend_epi32::<1>(shifted, _mm256_set1_epi32(i32::from_ne_bytes(top)));
            let odd = _mm256_and_si256(_mm256_xor_si256(left, up), _mm256_set1_epi8(1));
            let mean = _mm256_and_si256(_mm256_sub_epi8(_mm256_avg_epu8(left, up), odd), averages);
            let nearest = paeth(
                _mm256_and_si256(left, uses_left),
                _mm256_and_si256(up, uses_up),
                _mm256_and_si256(corner, uses_corner),
            );
            (left, corner) = (_mm256_add_epi8(_mm256_add_epi8(*step, mean), nearest), up);
            *step = _mm256_or_si256(left, opaque);
        }

        let block: [[Pixel; 8]; ROWS] = transpose(steps).map(cast);
        if inside {
            for (row, pixels) in block.iter().enumerate() {
                out[row * width + x - row..][..8].copy_from_slice(pixels);
            }
        } else {
            for (row, pixels) in block.iter().enumerate().take(rows) {
                let (from, skip, count) = overlap(x, row, width);
                out[row * width + from..][..count].copy_from_slice(&pixels[skip..][..count]);
            }
        }
    }
}

/// Of the eight pixels from `x - row` on: the first that is in the picture, its place among the
/// eight, and how many are.
fn overlap(x: usize, row: usize, width: usize) -> (usize, usize, usize) {
    let (from, to) = (x.saturating_sub(row).min(width), (x + 8 - row).min(width));
    (from, row.saturating_sub(x), to - from)
}

/// Eight pixels. Those of three bytes get a zero for a fourth.
#[inline]
#[target_feature(enable = "avx2")]
fn load<const BYTES: usize>(bytes: &[u8]) -> __m256i {
    let half = |at: usize| -> __m128i { bytemuck::pod_read_unaligned(&bytes[at..at + 16]) };
    if BYTES == 4 {
        return bytemuck::pod_read_unaligned(&bytes[..32]);
    }
    let spread = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    _mm256_shuffle_epi8(_mm256_set_m128i(half(12), half(0)), _mm256_set_m128i(spread, spread))
}

/// For each byte, whichever of the three is nearest to `left + up - corner`, in that order if equal.
#[inline]
#[target_feature(enable = "avx2")]
fn paeth(left: __m256i, up: __m256i, corner: __m256i) -> __m256i {
    let apart = |a, b| _mm256_or_si256(_mm256_subs_epu8(a, b), _mm256_subs_epu8(b, a));
    let at_most = |a, b| _mm256_cmpeq_epi8(_mm256_min_epu8(a, b), a);
    let (from_left, from_up) = (apart(up, corner), apart(left, corner));
    // With both on one side of the corner, that is the farthest; 255 serves for the sum.
    let one_side = _mm256_cmpeq_epi8(at_most(corner, left), at_most(corner, up));
    let from_corner = _mm256_or_si256(apart(from_left, from_up), one_side);
    let side = _mm256_blendv_epi8(up, left, at_most(from_left, from_up));
    _mm256_blendv_epi8(corner, side, at_most(_mm256_min_epu8(from_left, from_up), from_corner))
}

/// Of eight by eight pixels.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d, e, f, g, h]: [__m256i; 8]) -> [__m256i; 8] {
    let ones = |x, y| (_mm256_unpacklo_epi32(x, y), _mm256_unpackhi_epi32(x, y));
    let twos = |x, y| (_mm256_unpacklo_epi64(x, y), _mm256_unpackhi_epi64(x, y));
    let fours =
        |x, y| (_mm256_permute2x128_si256::<0x20>(x, y), _mm256_permute2x128_si256::<0x31>(x, y));
    let ((a, b), (c, d), (e, f), (g, h)) = (ones(a, b), ones(c, d), ones(e, f), ones(g, h));
    let ((a, b), (c, d), (e, f), (g, h)) = (twos(a, c), twos(b, d), twos(e, g), twos(f, h));
    let ((a, e), (b, f), (c, g), (d, h)) = (fours(a, e), fours(b, f), fours(c, g), fours(d, h));
    [a, b, c, d, e, f, g, h]
}
